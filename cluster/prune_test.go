package cluster_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// launchInPart launches a machine as its own controller would.
func (a *account) launchInPart(part, subnet string) (id string) {
	in := large
	in.Name, in.Subnet = "guest", scope.Ref{Name: subnet}
	service, sc := instance.New(a.AdminConfig()), scope.NewMemory(scope.Owner{Name: owner.Name, Part: part})
	result := passtest.Ready(a.t, func() (plan.Result, error) {
		return service.Reconcile(a.ctx, sc, instance.Spec{Instances: []instance.Instance{in}})
	})
	return instance.Outputs(result.Status).Instances[in.Name].ID
}

func TestAPruneLeavesTheZoneOfAMachineThatStays(t *testing.T) {
	spec := twoBehindOne(loadbalancer.Network)
	spec.Machines = spec.Machines[:1]
	spec.Network.Endpoints = []network.Endpoint{{Service: "s3"}, {Service: "sts"}}

	withRunning(t, spec, func(t *testing.T, r running) {
		guest := r.launchInPart("other", "private-2")
		before := r.Resources()

		spec.Network.ZoneCount = 1
		_, err := r.keepTrying(spec, 15*time.Minute)
		assert.ErrorIs(t, err, awserrors.Blocked)
		assert.ErrorContains(t, err, guest)
		assert.Empty(t, r.Writes())
		assert.Equal(t, before, r.Resources())

		require.NoError(t, r.KillInstance(guest, "Client.UserInitiatedShutdown"))
		assert.Len(t, r.settle(spec).Network.Subnets, 2)
		assert.Len(t, r.Resources(awstest.KindNATGateway), 1)
	})
}

func TestAnOldMachineKeepsItsRouteUntilItIsTerminated(t *testing.T) {
	withRunning(t, twoBehindOne(loadbalancer.Network), func(t *testing.T, r running) {
		next := editMachines(r.spec, newUID)
		next.Network.ZoneCount = 1
		old, table := r.out.Machines["web-1"].ID, r.out.Network.Subnets["private-2"].RouteTableID

		stranded := r.watch(func() int {
			routed := slices.ContainsFunc(r.Resources(awstest.KindRouteTable), func(t awstest.Resource) bool { return t.ID == table })
			if slices.Contains(r.instanceIDs(), old) && !routed {
				return 1
			}
			return 0
		})
		healthy := r.watch(r.healthy)
		assert.Len(t, r.settle(next).Network.Subnets, 2)
		assert.Zero(t, slices.Max(stranded()))
		assert.Equal(t, 2, slices.Min(healthy()))
	})
}

func TestASubnetThatWasGivenAnotherTableIsMovedBack(t *testing.T) {
	tables := map[string]func(r running) string{
		"one of the owner's": func(r running) string { return r.out.Network.Subnets["public-1"].RouteTableID },
		"someone else's": func(r running) string {
			return *must(r.console.CreateRouteTable(r.ctx, &ec2.CreateRouteTableInput{VpcId: &r.out.Network.VPCID})).RouteTable.RouteTableId
		},
	}
	for name, tableOf := range tables {
		t.Run(name, func(t *testing.T) {
			withRunning(t, cluster.Spec{Network: twoBehindOne("").Network}, func(t *testing.T, r running) {
				subnet, other := r.out.Network.Subnets["private-1"], tableOf(r)
				before := r.Resources()
				own := must(r.console.DescribeRouteTables(r.ctx, &ec2.DescribeRouteTablesInput{RouteTableIds: []string{subnet.RouteTableID}})).RouteTables[0]
				must(r.console.ReplaceRouteTableAssociation(r.ctx, &ec2.ReplaceRouteTableAssociationInput{
					AssociationId: own.Associations[0].RouteTableAssociationId, RouteTableId: aws.String(other),
				}))

				planned := must(r.service.Plan(r.ctx, r.scope, r.spec))
				require.Equal(t, []string{"update route-table-association private-1"}, passtest.Summary(planned.Changes))
				assert.Equal(t, []plan.Field{{Name: "routeTable", From: other, To: subnet.RouteTableID}}, planned.Changes[0].Fields)
				assert.Equal(t, name == "one of the owner's", planned.Changes[0].Interrupts, "only a table with routes has any to lose")

				r.settle(r.spec)
				assert.Len(t, r.Writes(), 1)
				assert.Equal(t, before, r.Resources())
			})
		})
	}
}

func TestAGatewayStaysWhileSomeoneElsesTableLeadsToIt(t *testing.T) {
	withRunning(t, cluster.Spec{Network: twoBehindOne("").Network}, func(t *testing.T, r running) {
		gateway := r.out.Network.NATGateways["us-east-1b"].ID
		table := must(r.console.CreateRouteTable(r.ctx, &ec2.CreateRouteTableInput{VpcId: &r.out.Network.VPCID})).RouteTable.RouteTableId
		must(r.console.CreateRoute(r.ctx, &ec2.CreateRouteInput{RouteTableId: table, DestinationCidrBlock: aws.String("0.0.0.0/0"), NatGatewayId: &gateway}))

		r.spec.Network.NAT.Mode = network.NATSingle
		_, err := r.keepTrying(r.spec, 10*time.Minute)
		assert.ErrorIs(t, err, awserrors.Blocked)
		assert.ErrorContains(t, err, *table)
		assert.Len(t, r.Resources(awstest.KindNATGateway), 2)
	})
}

func TestATableStaysWhileSomeoneElsesSubnetUsesIt(t *testing.T) {
	withRunning(t, cluster.Spec{Network: twoBehindOne("").Network, Prune: true}, func(t *testing.T, r running) {
		table := r.out.Network.Subnets["public-2"].RouteTableID
		subnet := must(r.console.CreateSubnet(r.ctx, &ec2.CreateSubnetInput{VpcId: &r.out.Network.VPCID, CidrBlock: aws.String("10.0.250.0/24")})).Subnet
		must(r.console.AssociateRouteTable(r.ctx, &ec2.AssociateRouteTableInput{RouteTableId: &table, SubnetId: subnet.SubnetId}))

		r.spec.Network.ZoneCount = 1
		assert.Contains(t, fmt.Sprint(passtest.Settle(t, r.pass(r.spec)).Plan.Drift), table)
		assert.Contains(t, fmt.Sprint(r.resource(table).Config), *subnet.SubnetId)
	})
}
