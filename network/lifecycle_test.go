package network_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
)

func everything(a *account) network.Spec {
	spec := zones(2)
	spec.VPC.IPv6, spec.VPC.SecondaryCIDRs, spec.MapPublicIPs = true, []string{"100.64.0.0/16"}, true
	spec.Subnets = []network.Subnet{{
		Name: "pods", Tier: network.Isolated, Zone: "us-east-1a", CIDR: "100.64.0.0/18", Tags: map[string]string{"use": "pods"},
		Routes: []network.Route{{Destination: a.AddPrefixList(awstest.PrefixList{Name: "office"}), Target: a.AddVPNGateway()}},
	}}
	spec.Private.Routes = []network.Route{{Destination: "172.16.5.9/12", Target: a.AddTransitGateway()}}
	spec.Endpoints = []network.Endpoint{{Service: "s3"}, {Service: "ecr.api"}}
	spec.Tags = map[string]string{"team": "a*b?"}
	return spec
}

func TestBuildsEverythingSettlesAndDeletesFromTagsAlone(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := everything(a)
		a.AllowOnly(awsapi.Actions(engine.ComponentOf(a.service).Calls(spec))...)
		out := a.settle(spec)

		assert.Equal(t, map[string]string{"0.0.0.0/0": out.InternetGatewayID, "::/0": out.InternetGatewayID},
			withoutEndpoints(a.routes(out.Subnets["public-2"].RouteTableID)))
		assert.Equal(t, map[string]string{
			"0.0.0.0/0": out.NATGateways["us-east-1b"].ID, "::/0": out.EgressOnlyGatewayID, "172.16.0.0/12": spec.Private.Routes[0].Target,
		}, withoutEndpoints(a.routes(out.Subnets["private-2"].RouteTableID)))
		assert.Len(t, a.routes(out.Subnets["pods"].RouteTableID), 2, "the extra route and the endpoint's")
		assert.Equal(t, "pods", a.tagsOf(out.Subnets["pods"].ID)["use"])
		assert.Len(t, out.CIDRs, 3)
		assert.Len(t, out.Endpoints, 2)

		status := must(a.scope.Load(a.ctx))
		a.restart()
		a.ResetCalls()
		assert.Equal(t, status, must(a.service.Status(a.ctx, a.scope, spec)))
		result := must(a.pass(spec)())
		assert.True(t, result.Ready)
		assert.Empty(t, a.Writes())
		assert.Equal(t, status, result.Status, "the status is rebuilt as it was")

		a.restart()
		planned := must(a.service.PlanDelete(a.ctx, a.scope, network.DeleteOptions{}))
		assert.Contains(t, passtest.Summary(planned.Changes), "delete vpc main")
		assert.Empty(t, a.Writes())
		a.delete()
		assert.Empty(t, a.Resources())
	}, awstest.WithTimings(awstest.RealisticTimings()), awstest.WithPageSize(2))
}

func withoutEndpoints(routes map[string]string) map[string]string {
	for destination, target := range routes {
		if target[:4] == "vpce" {
			delete(routes, destination)
		}
	}
	return routes
}

func TestAddingAZoneMovesNoSubnet(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, Zones: []string{"us-east-1a", "us-east-1c"}}
		before := a.settle(spec)
		a.restart()
		spec.Zones = []string{"us-east-1a", "us-east-1b", "us-east-1c"}
		after := a.settle(spec)
		assert.Subset(t, after.Subnets, before.Subnets)
		assert.Equal(t, "us-east-1b", after.Subnets["private-3"].Zone)
	})
}

func TestChoosesStandardZonesAndKeepsTheChoice(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.AddZone(awstest.Zone{Name: "us-east-1-atl-1a", Type: "local-zone", Parent: "us-east-1a"})
		out := a.settle(zones(3))
		for name, zone := range map[string]string{"public-1": "us-east-1a", "private-2": "us-east-1b", "private-3": "us-east-1c"} {
			assert.Equal(t, zone, out.Subnets[name].Zone)
		}
		a.AddZone(awstest.Zone{Name: "us-east-1-0"})
		a.restart()
		a.ResetCalls()
		assert.Equal(t, out, a.settle(zones(3)))
		assert.Empty(t, a.Writes())
	})
}

func TestUnlistedSubnetsStayWithTheirGatewayUntilPruned(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.settle(zones(2))
		a.ResetCalls()
		spec := zones(1)
		result := passtest.Settle(t, a.pass(spec))
		assert.Empty(t, a.Writes())
		assert.Len(t, result.Plan.Drift, 6, "two subnets, their tables, a gateway and its address")

		spec.Prune = true
		assert.Len(t, a.settle(spec).Subnets, 2)
		assert.Equal(t, 2, a.count(awstest.KindSubnet))
		assert.Equal(t, 1, a.count(awstest.KindAddress))
	}, awstest.WithTimings(awstest.RealisticTimings()))
}

func TestNATModeChangesInPlace(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := zones(3)
		first := a.settle(spec).NATGateways["us-east-1a"]

		spec.NAT.Mode = network.NATSingle
		out := a.settle(spec)
		assert.Equal(t, map[string]network.NATGatewayOutput{"us-east-1a": first}, out.NATGateways)
		assert.Equal(t, first.ID, a.routes(out.Subnets["private-3"].RouteTableID)["0.0.0.0/0"])
		assert.Equal(t, 1, a.count(awstest.KindAddress))

		spec.NAT.Mode = network.NATNone
		a.settle(spec)
		assert.Empty(t, a.routes(out.Subnets["private-1"].RouteTableID))
		assert.Empty(t, a.Resources(awstest.KindNATGateway, awstest.KindAddress))

		spec.NAT.Mode = ""
		assert.Len(t, a.settle(spec).NATGateways, 3, "the tokens move past the deleted gateways")
	}, awstest.WithTimings(awstest.RealisticTimings()))
}

func TestUsersAddressesAreUsedAndNeverReleased(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := zones(2)
		for range 2 {
			spec.NAT.AllocationIDs = append(spec.NAT.AllocationIDs, *must(a.console.AllocateAddress(a.ctx, &ec2.AllocateAddressInput{})).AllocationId)
		}
		before := a.Resources()
		out := a.settle(spec)
		assert.Equal(t, spec.NAT.AllocationIDs, []string{out.NATGateways["us-east-1a"].AllocationID, out.NATGateways["us-east-1b"].AllocationID})

		spec.NAT.AllocationIDs[0], spec.NAT.AllocationIDs[1] = spec.NAT.AllocationIDs[1], spec.NAT.AllocationIDs[0]
		assert.Equal(t, out, a.settle(spec), "the order does not matter once they are in use")

		spec.NAT.AllocationIDs[0] = "eipalloc-0123456789abcdef0"
		_, err := a.pass(spec)()
		require.ErrorIs(t, err, awserrors.Invalid)
		a.delete()
		assert.Equal(t, before, a.Resources())
	})
}

func TestRoutesOfOthersStayAndDroppedOnesGoWithoutAStatus(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec, transit := zones(1), a.AddTransitGateway()
		spec.Private.Routes = []network.Route{{Destination: "192.168.0.0/16", Target: transit}}
		out := a.settle(spec)
		table := out.Subnets["private-1"].RouteTableID
		must(a.console.CreateRoute(a.ctx, &ec2.CreateRouteInput{RouteTableId: &table, DestinationCidrBlock: aws.String("172.20.0.0/16"), TransitGatewayId: &transit}))

		a.restart()
		peering := a.AddPeeringConnection()
		spec.Private.Routes = []network.Route{{Destination: "10.9.0.0/16", Target: peering}}
		result := passtest.Settle(t, a.pass(spec))
		assert.Equal(t, map[string]string{"0.0.0.0/0": out.NATGateways["us-east-1a"].ID, "172.20.0.0/16": transit, "10.9.0.0/16": peering}, a.routes(table))
		assert.Equal(t, "private-1 172.20.0.0/16", result.Plan.Drift[0].Name)
	})
}

func TestDroppedTagGoesAndAnotherToolsStaysWithoutAStatus(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := zones(1)
		spec.Tags = map[string]string{"team": "a"}
		out := a.settle(spec)
		a.tag(out.VPCID, "cost-centre", "7")
		a.restart()
		a.settle(zones(1))
		assert.Equal(t, "7", a.tagsOf(out.VPCID)["cost-centre"])
		for _, resource := range a.Resources() {
			assert.NotContains(t, resource.Tags, "team", resource.ID)
		}
	})
}

func TestIPv6IsAddedInPlaceAndWaitedFor(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := zones(1)
		before := a.settle(spec)
		spec.VPC.IPv6 = true
		start := time.Now()
		out := network.Outputs(passtest.Ready(t, a.pass(spec)).Status)

		assert.GreaterOrEqual(t, time.Since(start), 2*20*time.Second, "the VPC's range, then the subnets'")
		assert.Equal(t, out.EgressOnlyGatewayID, a.routes(out.Subnets["private-1"].RouteTableID)["::/0"])
		assert.Equal(t, before.Subnets["private-1"].ID, out.Subnets["private-1"].ID)
		assert.Equal(t, 1, a.calls("AssociateVpcCidrBlock"))
		assert.Equal(t, 2, a.calls("AssociateSubnetCidrBlock"))
	}, awstest.WithTimings(awstest.Timings{CIDRAssociation: 20 * time.Second}))
}

func TestEndpointsFollowTheSpec(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := zones(1)
		spec.Endpoints = []network.Endpoint{{Service: "s3"}, {Service: "sts"}}
		before := a.settle(spec)
		a.openDefaultGroup()

		spec.ZoneCount, spec.Endpoints[1].PrivateDNS = 2, true
		out := a.settle(spec)
		sts := before.Endpoints["sts"]
		assert.Equal(t, sts.ID+".sts.us-east-1.vpce.amazonaws.com", sts.DNSName)
		assert.NotEmpty(t, sts.HostedZoneID)
		sts.PrivateDNSName = "sts.us-east-1.amazonaws.com"
		assert.Equal(t, map[string]network.EndpointOutput{"s3": {ID: before.Endpoints["s3"].ID}, "sts": sts}, out.Endpoints)
		found := must(a.console.DescribeVpcEndpoints(a.ctx, &ec2.DescribeVpcEndpointsInput{VpcEndpointIds: []string{out.Endpoints["sts"].ID}})).VpcEndpoints[0]
		assert.ElementsMatch(t, []string{out.Subnets["private-1"].ID, out.Subnets["private-2"].ID}, found.SubnetIds)
		assert.True(t, *found.PrivateDnsEnabled)
		assert.Len(t, a.routes(out.Subnets["public-2"].RouteTableID), 2)

		spec.Endpoints = nil
		a.settle(spec)
		assert.Zero(t, a.count(awstest.KindEndpoint))
	}, awstest.WithTimings(awstest.RealisticTimings()))
}

func TestRepairsWhatIsChangedByHand(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		out := a.settle(zones(1))
		public, private := out.Subnets["public-1"], out.Subnets["private-1"]
		associationOf := func(table string) *string {
			return must(a.console.DescribeRouteTables(a.ctx, &ec2.DescribeRouteTablesInput{RouteTableIds: []string{table}})).RouteTables[0].Associations[0].RouteTableAssociationId
		}
		other := must(a.console.CreateRouteTable(a.ctx, &ec2.CreateRouteTableInput{VpcId: &out.VPCID})).RouteTable.RouteTableId
		must(a.console.ReplaceRouteTableAssociation(a.ctx, &ec2.ReplaceRouteTableAssociationInput{AssociationId: associationOf(public.RouteTableID), RouteTableId: other}))
		must(a.console.DisassociateRouteTable(a.ctx, &ec2.DisassociateRouteTableInput{AssociationId: associationOf(private.RouteTableID)}))
		must(a.console.DeleteRouteTable(a.ctx, &ec2.DeleteRouteTableInput{RouteTableId: &private.RouteTableID}))
		must(a.console.DeleteNatGateway(a.ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: aws.String(out.NATGateways["us-east-1a"].ID)}))

		a.restart()
		repaired := a.settle(zones(1))
		assert.NotNil(t, associationOf(public.RouteTableID))
		assert.Equal(t, repaired.NATGateways["us-east-1a"].ID, a.routes(repaired.Subnets["private-1"].RouteTableID)["0.0.0.0/0"])
		assert.Equal(t, out.NATGateways["us-east-1a"].PublicIP, repaired.NATGateways["us-east-1a"].PublicIP)
	})
}

func TestS3InterfaceEndpointGetsPrivateDNSWithoutAGatewayEndpoint(t *testing.T) {
	for name, stages := range map[string][]bool{"from the start": {true, false}, "later": {false, true}} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				spec := zones(1)
				a.settle(spec)
				a.openDefaultGroup()
				for _, privateDNS := range stages {
					spec.Endpoints = []network.Endpoint{{Service: "s3", Type: network.InterfaceEndpoint, PrivateDNS: privateDNS}}
					a.settle(spec)
					assert.Equal(t, &privateDNS, must(a.console.DescribeVpcEndpoints(a.ctx, nil)).VpcEndpoints[0].PrivateDnsEnabled)
				}
			})
		})
	}
}
