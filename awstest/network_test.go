package awstest_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

var (
	timings   = awstest.RealisticTimings()
	realistic = awstest.WithTimings(timings)
	on        = &types.AttributeBooleanValue{Value: yes}
)

func (s *scene) natInput() *ec2.CreateNatGatewayInput {
	return &ec2.CreateNatGatewayInput{SubnetId: s.subnetA, AllocationId: must(s.ec2.AllocateAddress(s.ctx, nil))(s.t).AllocationId}
}

func (s *scene) newNAT(in *ec2.CreateNatGatewayInput) *string {
	return must(s.ec2.CreateNatGateway(s.ctx, in))(s.t).NatGateway.NatGatewayId
}

func (s *scene) nat(id *string) types.NatGateway {
	return must(s.ec2.DescribeNatGateways(s.ctx, &ec2.DescribeNatGatewaysInput{NatGatewayIds: []string{*id}}))(s.t).NatGateways[0]
}

func (s *scene) newTable() *string {
	return must(s.ec2.CreateRouteTable(s.ctx, &ec2.CreateRouteTableInput{VpcId: s.vpc}))(s.t).RouteTable.RouteTableId
}

func (s *scene) routes(table *string) []types.Route {
	return must(s.ec2.DescribeRouteTables(s.ctx, &ec2.DescribeRouteTablesInput{RouteTableIds: []string{*table}}))(s.t).RouteTables[0].Routes
}

func (s *scene) detachGateway() string {
	return code(s.ec2.DetachInternetGateway(s.ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: s.gateway, VpcId: s.vpc}))
}

func (s *scene) deleteSubnet(id *string) string {
	return code(s.ec2.DeleteSubnet(s.ctx, &ec2.DeleteSubnetInput{SubnetId: id}))
}

func TestANetworkComesDownOnlyInOrder(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		in := s.natInput()
		nat := s.newNAT(in)
		time.Sleep(timings.NATGatewayCreate)
		steps := []func() string{
			func() string {
				return code(s.ec2.ReleaseAddress(s.ctx, &ec2.ReleaseAddressInput{AllocationId: in.AllocationId}))
			},
			func() string { return s.deleteSubnet(s.subnetA) },
			s.detachGateway,
			func() string {
				return code(s.ec2.DeleteInternetGateway(s.ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: s.gateway}))
			},
			func() string { return code(s.ec2.DeleteVpc(s.ctx, &ec2.DeleteVpcInput{VpcId: s.vpc})) },
		}
		require.Equal(t, "ok", s.deleteSubnet(s.subnetB))
		must(s.ec2.DeleteNatGateway(s.ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: nat}))(t)
		assert.Equal(t, "InvalidIPAddress.InUse", steps[0]())
		for _, step := range steps[1:] {
			assert.Equal(t, "DependencyViolation", step())
		}
		time.Sleep(timings.NATGatewayDelete)
		for _, step := range steps {
			assert.Equal(t, "ok", step())
		}
		assert.Empty(t, s.Resources())
		assert.EqualValues(t, "deleted", s.nat(nat).State)

		time.Sleep(time.Hour)
		assert.Empty(t, must(s.ec2.DescribeNatGateways(s.ctx, nil))(t).NatGateways)
		assert.Equal(t, nat, s.newNAT(in), "the token outlives the gateway")
	}, realistic)
}

func TestNATGatewaysFailLater(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.FailNextNATGateway("InternalError")
		doomed, in := s.newNAT(s.natInput()), s.natInput()
		first := s.newNAT(in)
		in.ClientToken = nil
		second := s.newNAT(in)
		assert.EqualValues(t, "pending", s.nat(doomed).State)
		address := must(s.ec2.DescribeAddresses(s.ctx, &ec2.DescribeAddressesInput{AllocationIds: []string{*in.AllocationId}}))(t).Addresses[0]
		assert.Nil(t, address.AssociationId, "it looks free while its gateway is pending")

		require.Equal(t, "ok", s.detachGateway())
		offline := s.newNAT(s.natInput())
		time.Sleep(timings.NATGatewayCreate)
		assert.Equal(t, address.PublicIp, s.nat(first).NatGatewayAddresses[0].PublicIp)
		for id, want := range map[*string]string{doomed: "InternalError", second: "Resource.AlreadyAssociated", offline: "Gateway.NotAttached"} {
			assert.EqualValues(t, "failed", s.nat(id).State)
			assert.Equal(t, want, *s.nat(id).FailureCode)
		}
		in.SubnetId = s.subnetB
		assert.Equal(t, "IdempotentParameterMismatch", code(s.ec2.CreateNatGateway(s.ctx, in)))
	}, realistic)
}

func TestRangesOfVPCsAndSubnets(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		for cidr, want := range map[string]string{
			"10.0.0.0/24": "InvalidSubnet.Conflict", "10.1.0.0/24": "InvalidSubnet.Range", "10.0.200.0/29": "InvalidSubnet.Range", "10.0.200.0": "InvalidParameterValue",
		} {
			assert.Equal(t, want, code(s.ec2.CreateSubnet(s.ctx, &ec2.CreateSubnetInput{VpcId: s.vpc, CidrBlock: &cidr})), cidr)
		}
		for cidr, want := range map[string]string{
			"10.0.0.0/17": "CidrConflict", "192.168.0.0/16": "InvalidVpc.Range", "10.0.0.0/8": "InvalidVpc.Range", "100.64.0.0/16": "ok",
		} {
			assert.Equal(t, want, code(s.ec2.AssociateVpcCidrBlock(s.ctx, &ec2.AssociateVpcCidrBlockInput{VpcId: s.vpc, CidrBlock: &cidr})), cidr)
		}
		assert.Equal(t, "100.64.1.0/24", s.resource(*s.newSubnet("100.64.1.9/24", "us-east-1c")).Config["cidr"])
		assert.Len(t, s.routes(s.newTable()), 2, "a local route for each block")
	})
}

func TestIPv6BlocksTakeTimeAndStayListed(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		associate := &ec2.AssociateVpcCidrBlockInput{VpcId: s.vpc, AmazonProvidedIpv6CidrBlock: yes}
		disassociate := func(id *string) string {
			return code(s.ec2.DisassociateVpcCidrBlock(s.ctx, &ec2.DisassociateVpcCidrBlockInput{AssociationId: id}))
		}
		first := must(s.ec2.AssociateVpcCidrBlock(s.ctx, associate))(t).Ipv6CidrBlockAssociation
		assert.Empty(t, *first.Ipv6CidrBlock)
		time.Sleep(timings.CIDRAssociation)
		require.Equal(t, "ok", disassociate(first.AssociationId))
		must(s.ec2.AssociateVpcCidrBlock(s.ctx, associate))(t)
		time.Sleep(timings.CIDRAssociation)
		blocks := must(s.ec2.DescribeVpcs(s.ctx, nil))(t).Vpcs[0].Ipv6CidrBlockAssociationSet
		require.Len(t, blocks, 2)
		assert.EqualValues(t, "disassociated", blocks[0].Ipv6CidrBlockState.State)
		assert.Len(t, s.group(s.newGroup("a")).IpPermissionsEgress[0].Ipv6Ranges, 1)

		first64 := func(block types.VpcIpv6CidrBlockAssociation) *ec2.AssociateSubnetCidrBlockInput {
			cidr := *block.Ipv6CidrBlock
			return &ec2.AssociateSubnetCidrBlockInput{SubnetId: s.subnetA, Ipv6CidrBlock: str(cidr[:len(cidr)-2] + "64")}
		}
		assign := &ec2.ModifySubnetAttributeInput{SubnetId: s.subnetA, AssignIpv6AddressOnCreation: on}
		assert.Equal(t, "InvalidSubnet.Range", code(s.ec2.AssociateSubnetCidrBlock(s.ctx, first64(blocks[0]))))
		block := must(s.ec2.AssociateSubnetCidrBlock(s.ctx, first64(blocks[1])))(t).Ipv6CidrBlockAssociation
		assert.Equal(t, "InvalidParameterValue", code(s.ec2.ModifySubnetAttribute(s.ctx, assign)))
		time.Sleep(timings.CIDRAssociation)
		assert.Equal(t, "ok", code(s.ec2.ModifySubnetAttribute(s.ctx, assign)))
		assert.NotNil(t, s.instance(s.launch(s.launchInput())).Ipv6Address)
		assert.Equal(t, "InvalidCidrBlock.InUse", disassociate(blocks[1].AssociationId))
		assert.Equal(t, "InvalidCidrBlock.InUse", code(s.ec2.DisassociateSubnetCidrBlock(s.ctx, &ec2.DisassociateSubnetCidrBlockInput{AssociationId: block.AssociationId})))
	}, realistic)
}

func TestAttributesChangeOneAtATime(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		assert.Equal(t, "InvalidParameterCombination", code(s.ec2.ModifyVpcAttribute(s.ctx, &ec2.ModifyVpcAttributeInput{VpcId: s.vpc, EnableDnsHostnames: on, EnableDnsSupport: on})))
		assert.Equal(t, "InvalidParameterCombination", code(s.ec2.ModifySubnetAttribute(s.ctx, &ec2.ModifySubnetAttributeInput{SubnetId: s.subnetA, MapPublicIpOnLaunch: on, EnableDns64: on})))
		read := &ec2.DescribeVpcAttributeInput{VpcId: s.vpc, Attribute: "enableDnsHostnames"}
		assert.False(t, *must(s.ec2.DescribeVpcAttribute(s.ctx, read))(t).EnableDnsHostnames.Value)
		must(s.ec2.ModifyVpcAttribute(s.ctx, &ec2.ModifyVpcAttributeInput{VpcId: s.vpc, EnableDnsHostnames: on}))(t)
		assert.True(t, *must(s.ec2.DescribeVpcAttribute(s.ctx, read))(t).EnableDnsHostnames.Value)
	})
}

func TestAVPCHasOneGatewayOfEachKind(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		attach := func(id *string) string {
			return code(s.ec2.AttachInternetGateway(s.ctx, &ec2.AttachInternetGatewayInput{InternetGatewayId: id, VpcId: s.vpc}))
		}
		assert.Equal(t, "Resource.AlreadyAssociated", attach(s.gateway))
		assert.Equal(t, "InvalidParameterValue", attach(must(s.ec2.CreateInternetGateway(s.ctx, nil))(t).InternetGateway.InternetGatewayId))
		attached := must(s.ec2.DescribeInternetGateways(s.ctx, &ec2.DescribeInternetGatewaysInput{Filters: filter("attachment.vpc-id", *s.vpc)}))(t).InternetGateways
		require.Len(t, attached, 1)
		assert.EqualValues(t, "available", attached[0].Attachments[0].State)

		create := &ec2.CreateEgressOnlyInternetGatewayInput{VpcId: s.vpc}
		id := must(s.ec2.CreateEgressOnlyInternetGateway(s.ctx, create))(t).EgressOnlyInternetGateway.EgressOnlyInternetGatewayId
		assert.Equal(t, "Resource.AlreadyAssociated", code(s.ec2.CreateEgressOnlyInternetGateway(s.ctx, create)))
		must(s.ec2.DeleteEgressOnlyInternetGateway(s.ctx, &ec2.DeleteEgressOnlyInternetGatewayInput{EgressOnlyInternetGatewayId: id}))(t)
		byID := &ec2.DescribeEgressOnlyInternetGatewaysInput{EgressOnlyInternetGatewayIds: []string{*id}}
		assert.Empty(t, must(s.ec2.DescribeEgressOnlyInternetGateways(s.ctx, byID))(t).EgressOnlyInternetGateways)
	})
}

func TestRoutes(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		table, transit, anywhere := s.newTable(), str(s.AddTransitGateway()), str("0.0.0.0/0")
		create := func(in ec2.CreateRouteInput) string {
			in.RouteTableId = table
			return code(s.ec2.CreateRoute(s.ctx, &in))
		}
		remove := func(cidr string) string {
			return code(s.ec2.DeleteRoute(s.ctx, &ec2.DeleteRouteInput{RouteTableId: table, DestinationCidrBlock: &cidr}))
		}
		assert.Equal(t, "ok", create(ec2.CreateRouteInput{DestinationCidrBlock: anywhere, GatewayId: s.gateway}))
		assert.Equal(t, "ok", create(ec2.CreateRouteInput{DestinationCidrBlock: anywhere, GatewayId: s.gateway}))
		assert.Equal(t, "RouteAlreadyExists", create(ec2.CreateRouteInput{DestinationCidrBlock: anywhere, TransitGatewayId: transit}))
		assert.Equal(t, "InvalidParameterValue", create(ec2.CreateRouteInput{DestinationCidrBlock: str("10.0.1.0/24"), GatewayId: s.gateway}))
		assert.Equal(t, "InvalidNatGatewayID.NotFound", create(ec2.CreateRouteInput{DestinationCidrBlock: anywhere, NatGatewayId: str("nat-1")}))

		s.detachGateway()
		assert.EqualValues(t, "blackhole", s.routes(table)[1].State)
		assert.Equal(t, *s.gateway+" blackhole", s.resource(*table).Config["route 0.0.0.0/0"])
		must(s.ec2.ReplaceRoute(s.ctx, &ec2.ReplaceRouteInput{RouteTableId: table, DestinationCidrBlock: anywhere, TransitGatewayId: transit}))(t)
		assert.Equal(t, types.Route{DestinationCidrBlock: anywhere, TransitGatewayId: transit, State: "active", Origin: "CreateRoute"}, s.routes(table)[1])

		assert.Equal(t, "InvalidParameterValue", remove("10.0.0.0/16"))
		assert.Equal(t, "ok", remove(*anywhere))
		assert.Equal(t, "InvalidRoute.NotFound", remove(*anywhere))
	})
}

func TestASubnetHasOneRouteTable(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		first, second := s.newTable(), s.newTable()
		old := must(s.ec2.AssociateRouteTable(s.ctx, &ec2.AssociateRouteTableInput{RouteTableId: first, SubnetId: s.subnetA}))(t).AssociationId
		assert.Equal(t, "Resource.AlreadyAssociated", code(s.ec2.AssociateRouteTable(s.ctx, &ec2.AssociateRouteTableInput{RouteTableId: second, SubnetId: s.subnetA})))
		must(s.ec2.ReplaceRouteTableAssociation(s.ctx, &ec2.ReplaceRouteTableAssociationInput{AssociationId: old, RouteTableId: second}))(t)
		assert.Equal(t, "InvalidAssociationID.NotFound", code(s.ec2.DisassociateRouteTable(s.ctx, &ec2.DisassociateRouteTableInput{AssociationId: old})))
		assert.Equal(t, "DependencyViolation", code(s.ec2.DeleteRouteTable(s.ctx, &ec2.DeleteRouteTableInput{RouteTableId: second})))
		s.deleteSubnet(s.subnetA)
		assert.Equal(t, "ok", code(s.ec2.DeleteRouteTable(s.ctx, &ec2.DeleteRouteTableInput{RouteTableId: second})))

		main := must(s.ec2.DescribeRouteTables(s.ctx, &ec2.DescribeRouteTablesInput{Filters: filter("association.main", "true")}))(t).RouteTables[0]
		assert.Equal(t, "InvalidParameterValue", code(s.ec2.DisassociateRouteTable(s.ctx, &ec2.DisassociateRouteTableInput{AssociationId: main.Associations[0].RouteTableAssociationId})))
	})
}

func TestAGatewayEndpointOwnsItsRoutes(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		table, other := s.newTable(), s.newTable()
		in := &ec2.CreateVpcEndpointInput{VpcId: s.vpc, ServiceName: str("com.amazonaws.us-east-1.s3"), RouteTableIds: []string{*table}}
		endpoint := must(s.ec2.CreateVpcEndpoint(s.ctx, in))(t).VpcEndpoint
		assert.EqualValues(t, "available", endpoint.State)
		assert.Equal(t, "RouteAlreadyExists", code(s.ec2.CreateVpcEndpoint(s.ctx, in)))
		list := must(s.ec2.DescribeManagedPrefixLists(s.ctx, &ec2.DescribeManagedPrefixListsInput{Filters: filter("prefix-list-name", *in.ServiceName)}))(t).PrefixLists[0]
		assert.Equal(t, "InvalidParameterValue", code(s.ec2.DeleteRoute(s.ctx, &ec2.DeleteRouteInput{RouteTableId: table, DestinationPrefixListId: list.PrefixListId})))

		must(s.ec2.ModifyVpcEndpoint(s.ctx, &ec2.ModifyVpcEndpointInput{VpcEndpointId: endpoint.VpcEndpointId, AddRouteTableIds: []string{*other}, RemoveRouteTableIds: []string{*table}}))(t)
		assert.Len(t, s.routes(table), 1)
		assert.Equal(t, endpoint.VpcEndpointId, s.routes(other)[1].GatewayId)
		deleted := must(s.ec2.DeleteVpcEndpoints(s.ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{*endpoint.VpcEndpointId, "vpce-1"}}))(t)
		assert.Len(t, deleted.Unsuccessful, 1)
		assert.Len(t, s.routes(other), 1)
	})
}

func TestAnInterfaceEndpointHoldsItsSubnet(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		in := &ec2.CreateVpcEndpointInput{VpcId: s.vpc, VpcEndpointType: "Interface", ServiceName: str("com.amazonaws.us-east-1.sts"), SubnetIds: []string{*s.subnetA}}
		assert.Equal(t, "InvalidParameter", code(s.ec2.CreateVpcEndpoint(s.ctx, in)), "private DNS needs hostnames")
		in.PrivateDnsEnabled = new(bool)
		id := *must(s.ec2.CreateVpcEndpoint(s.ctx, in))(t).VpcEndpoint.VpcEndpointId
		assert.EqualValues(t, "pending", must(s.ec2.DescribeVpcEndpoints(s.ctx, nil))(t).VpcEndpoints[0].State)
		time.Sleep(timings.EndpointCreate)
		assert.Equal(t, "available", s.resource(id).State)

		must(s.ec2.DeleteVpcEndpoints(s.ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{id}}))(t)
		time.Sleep(timings.EndpointDelete)
		assert.Empty(t, s.Resources(awstest.KindEndpoint))
		assert.Equal(t, "DependencyViolation", s.deleteSubnet(s.subnetA))
		time.Sleep(timings.InterfaceLinger)
		assert.Equal(t, "ok", s.deleteSubnet(s.subnetA))
	}, realistic)
}

func TestASharedVPCCanBeUsedButNotChanged(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		vpc, subnets, err := s.AddSharedVPC(awstest.SharedVPC{OwnerID: "999999999999", CIDR: "10.9.0.0/16", Subnets: []awstest.SharedSubnet{
			{Zone: "us-east-1a", CIDR: "10.9.0.0/24", Public: true},
		}})
		require.NoError(t, err)
		s.vpc, s.subnetA = &vpc, &subnets[0]
		assert.Equal(t, "999999999999", *must(s.ec2.DescribeSubnets(s.ctx, &ec2.DescribeSubnetsInput{SubnetIds: subnets}))(t).Subnets[0].OwnerId)
		tables := must(s.ec2.DescribeRouteTables(s.ctx, &ec2.DescribeRouteTablesInput{Filters: filter("association.subnet-id", subnets...)}))(t).RouteTables
		assert.Contains(t, *tables[0].Routes[1].GatewayId, "igw-")
		assert.Equal(t, "UnauthorizedOperation", s.writeVPC(&vpc)())
		assert.Equal(t, "UnauthorizedOperation", s.deleteSubnet(s.subnetA))

		in := s.launchInput()
		assert.Equal(t, "InvalidGroup.NotFound", code(s.ec2.RunInstances(s.ctx, in)), "the default group is the owner's")
		in.SecurityGroupIds = []string{*s.newGroup("a")}
		assert.Equal(t, "ok", code(s.ec2.RunInstances(s.ctx, in)))
	})
}

func TestLocalZonesAreListedUnlessFiltered(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.AddZone(awstest.Zone{Name: "us-east-1-atl-1a", Type: "local-zone", Parent: "us-east-1a"})
		assert.Len(t, must(s.ec2.DescribeAvailabilityZones(s.ctx, nil))(t).AvailabilityZones, 5)
		standard := &ec2.DescribeAvailabilityZonesInput{Filters: filter("zone-type", "availability-zone")}
		assert.Len(t, must(s.ec2.DescribeAvailabilityZones(s.ctx, standard))(t).AvailabilityZones, 4)
	})
}
