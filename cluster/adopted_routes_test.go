package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/test/estatetest"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
)

// routingToNodes gives each instance a range for its pods, and some resources a Kubernetes cluster's tag.
func routingToNodes(tagged ...string) func(takeover) {
	return func(o takeover) {
		for _, name := range tagged {
			o.tag(o.ids[name], "kubernetes.io/cluster/shop", "owned")
		}
		for i := range 4 {
			must(o.console.CreateRoute(o.ctx, &ec2.CreateRouteInput{
				RouteTableId: o.id("private"), DestinationCidrBlock: aws.String(fmt.Sprintf("100.96.%d.0/24", i)), InstanceId: o.id(fmt.Sprint("app-", i%2)),
			}))
		}
	}
}

func TestKubernetesRoutesToItsNodesAreLeftAloneAndReportedAsOne(t *testing.T) {
	for _, tagged := range [][]string{{"private"}, {"app-0", "app-1"}} {
		withChangedEstate(t, routingToNodes(tagged...), func(t *testing.T, o takeover, leftAlone string) {
			assert.Empty(t, subnetIn(&o.spec, "app-a").Routes)
			assert.Equal(t, 1, strings.Count(leftAlone, "Kubernetes"), leftAlone)
			assert.NotContains(t, leftAlone, "100.96")
			o.adopt()

			must(o.console.ReplaceRoute(o.ctx, &ec2.ReplaceRouteInput{
				RouteTableId: o.id("private"), DestinationCidrBlock: aws.String("100.96.0.0/24"), InstanceId: o.id("app-1"),
			}))
			drift := passtest.Settle(t, o.pass(o.spec)).Plan.Drift
			assert.Empty(t, o.Writes())
			require.Len(t, drift, 1)
			assert.Contains(t, drift[0].Message, "4 routes")
		})
	}
}

func TestARouteToAnApplianceIsImported(t *testing.T) {
	withChangedEstate(t, routingToNodes(), func(t *testing.T, o takeover, leftAlone string) {
		assert.Len(t, subnetIn(&o.spec, "app-a").Routes, 4)
		assert.Equal(t, "[]", leftAlone)
	})
}

func TestAnAdoptedVPCWhosePublicTableIsTheMainOneIsDeletedWhole(t *testing.T) {
	for _, variant := range []string{"the first main table stays", "it is not adopted", "it is deleted", "no subnet is associated"} {
		t.Run(variant, func(t *testing.T) {
			makeMain := func(o takeover) {
				filters := []types.Filter{ec2api.Filter("vpc-id", o.ids["shop"]), ec2api.Filter("association.main", "true")}
				first := must(o.console.DescribeRouteTables(o.ctx, &ec2.DescribeRouteTablesInput{Filters: filters})).RouteTables[0]
				must(o.console.ReplaceRouteTableAssociation(o.ctx, &ec2.ReplaceRouteTableAssociationInput{
					AssociationId: first.Associations[0].RouteTableAssociationId, RouteTableId: o.id("public"),
				}))
				if variant == "it is deleted" {
					must(o.console.DeleteRouteTable(o.ctx, &ec2.DeleteRouteTableInput{RouteTableId: first.RouteTableId}))
				}
				public := must(o.console.DescribeRouteTables(o.ctx, &ec2.DescribeRouteTablesInput{Filters: filters})).RouteTables[0]
				for _, association := range public.Associations {
					if variant == "no subnet is associated" && association.SubnetId != nil {
						must(o.console.DisassociateRouteTable(o.ctx, &ec2.DisassociateRouteTableInput{AssociationId: association.RouteTableAssociationId}))
					}
				}
			}
			withChangedEstate(t, makeMain, func(t *testing.T, o takeover, leftAlone string) {
				assert.Equal(t, "[]", leftAlone)
				o.SetTimings(awstest.RealisticTimings())
				if variant == "it is not adopted" { // The policy then allows no write to it.
					o.spec.Adopt = slices.DeleteFunc(o.spec.Adopt, func(entry scope.Adoption) bool { return entry.Name == "former-main" })
				} else {
					o.underPolicyOf(o.spec)
				}
				before := o.Resources()
				o.adopt()
				assert.Equal(t, before, estatetest.WithoutOwnership(o.Resources()))
				o.restart()
				o.delete()
				assert.Empty(t, o.Resources())
			})
		})
	}
}

func TestSomeonesRouteToAReplacedNATGatewayIsReportedUntilItIsMended(t *testing.T) {
	for _, variant := range []string{"in their table", "in the owner's table", "in the owner's table, after an edit"} {
		t.Run(variant, func(t *testing.T) {
			withAdopted(t, func(t *testing.T, o takeover) {
				table, destination := o.id("private"), aws.String("192.0.2.0/24")
				if variant == "in their table" {
					table = must(o.console.CreateRouteTable(o.ctx, &ec2.CreateRouteTableInput{VpcId: o.id("shop")})).RouteTable.RouteTableId
				}
				must(o.console.CreateRoute(o.ctx, &ec2.CreateRouteInput{RouteTableId: table, DestinationCidrBlock: destination, NatGatewayId: o.id("nat")}))
				if strings.HasSuffix(variant, "edit") {
					o.spec.Prune, o.spec.Network.NAT.Gateways = true, []network.NATGateway{{Name: "new", Subnet: "public-a"}}
				} else {
					must(o.console.DeleteNatGateway(o.ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: o.id("nat")}))
				}
				o.spec.Adopt = nil
				time.Sleep(10 * time.Minute)
				o.settle(o.spec)
				time.Sleep(3 * time.Hour)

				drift := passtest.Settle(t, o.pass(o.spec)).Plan.Drift
				require.Len(t, drift, 1)
				assert.Equal(t, *table, drift[0].ID)
				assert.Contains(t, drift[0].Message, "black hole")
				assert.Contains(t, drift[0].Message, o.ids["nat"])

				must(o.console.DeleteRoute(o.ctx, &ec2.DeleteRouteInput{RouteTableId: table, DestinationCidrBlock: destination}))
				assert.Empty(t, passtest.Settle(t, o.pass(o.spec)).Plan.Drift)
				o.ResetCalls()
				must(o.pass(o.spec)())
				assert.Len(t, o.calls("DescribeRouteTables"), 1)
			})
		})
	}
}
