package network

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/inventory"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
)

// catalog is one kind of resource: where to read it, and how to turn it into plain data.
type catalog[T any, O resource] struct {
	inventory.Source[T]
	convert func(ObservedResource, T) O
}

func vpcs(r *engine.Reader) catalog[types.Vpc, ObservedVPC] {
	return catalog[types.Vpc, ObservedVPC]{inventory.VPCs(r), func(base ObservedResource, vpc types.Vpc) ObservedVPC {
		base.VPCID = base.ID
		o := ObservedVPC{ObservedResource: base, CIDRs: inventory.VPCReference(inventory.Item[types.Vpc]{AWS: vpc}).CIDRs}
		note := func(cidr string, state *types.VpcCidrBlockState) {
			if state != nil && state.State == types.VpcCidrBlockStateCodeAssociating && !slices.Contains(o.CIDRs, cidr) {
				o.AssociatingCIDRs = append(o.AssociatingCIDRs, cidr)
			}
		}
		for _, block := range vpc.CidrBlockAssociationSet {
			note(aws.ToString(block.CidrBlock), block.CidrBlockState)
		}
		for _, block := range vpc.Ipv6CidrBlockAssociationSet {
			note(cmp.Or(aws.ToString(block.Ipv6CidrBlock), anywhereIPv6), block.Ipv6CidrBlockState)
		}
		return o
	}}
}

func subnets(r *engine.Reader) catalog[types.Subnet, ObservedSubnet] {
	return catalog[types.Subnet, ObservedSubnet]{inventory.Subnets(r), subnetFrom}
}

func subnetFrom(base ObservedResource, subnet types.Subnet) ObservedSubnet {
	base.VPCID = aws.ToString(subnet.VpcId)
	o := ObservedSubnet{
		ObservedResource: base, Zone: aws.ToString(subnet.AvailabilityZone), CIDR: aws.ToString(subnet.CidrBlock),
		AssignsIPv6: aws.ToBool(subnet.AssignIpv6AddressOnCreation), MapsPublicIPs: aws.ToBool(subnet.MapPublicIpOnLaunch),
	}
	for _, block := range subnet.Ipv6CidrBlockAssociationSet {
		if block.Ipv6CidrBlockState == nil {
			continue
		}
		switch state := block.Ipv6CidrBlockState.State; state {
		case types.SubnetCidrBlockStateCodeAssociated, types.SubnetCidrBlockStateCodeAssociating:
			o.IPv6CIDR, o.IPv6Associating = aws.ToString(block.Ipv6CidrBlock), state == types.SubnetCidrBlockStateCodeAssociating
		}
	}
	return o
}

func gatewayFrom(base ObservedResource, attachments []types.InternetGatewayAttachment) ObservedGateway {
	for _, attachment := range attachments {
		if attachment.State != types.AttachmentStatusDetached {
			base.VPCID = aws.ToString(attachment.VpcId)
		}
	}
	return ObservedGateway{base}
}

func internetGateways(r *engine.Reader) catalog[types.InternetGateway, ObservedGateway] {
	return catalog[types.InternetGateway, ObservedGateway]{
		inventory.Source[types.InternetGateway]{
			Kind: kind.InternetGateway, List: r.InternetGateways,
			Describe: func(g types.InternetGateway) (*string, []types.Tag, *string) { return g.InternetGatewayId, g.Tags, nil },
		},
		func(base ObservedResource, g types.InternetGateway) ObservedGateway {
			return gatewayFrom(base, g.Attachments)
		},
	}
}

func egressOnlyGateways(r *engine.Reader) catalog[types.EgressOnlyInternetGateway, ObservedGateway] {
	return catalog[types.EgressOnlyInternetGateway, ObservedGateway]{
		inventory.Source[types.EgressOnlyInternetGateway]{
			Kind: kind.EgressOnlyGateway, List: r.EgressOnlyGateways,
			Describe: func(g types.EgressOnlyInternetGateway) (*string, []types.Tag, *string) {
				return g.EgressOnlyInternetGatewayId, g.Tags, nil
			},
		},
		func(base ObservedResource, g types.EgressOnlyInternetGateway) ObservedGateway {
			return gatewayFrom(base, g.Attachments)
		},
	}
}

func addresses(r *engine.Reader) catalog[types.Address, ObservedAddress] {
	return catalog[types.Address, ObservedAddress]{
		inventory.Source[types.Address]{
			Kind: kind.ElasticIP, List: r.Addresses,
			Describe: func(a types.Address) (*string, []types.Tag, *string) { return a.AllocationId, a.Tags, nil },
		},
		func(base ObservedResource, a types.Address) ObservedAddress {
			return ObservedAddress{ObservedResource: base, PublicIP: aws.ToString(a.PublicIp), Associated: aws.ToString(a.AssociationId) != ""}
		},
	}
}

func natGateways(r *engine.Reader) catalog[types.NatGateway, ObservedNATGateway] {
	return catalog[types.NatGateway, ObservedNATGateway]{inventory.NATGateways(r), func(base ObservedResource, g types.NatGateway) ObservedNATGateway {
		base.VPCID = aws.ToString(g.VpcId)
		o := ObservedNATGateway{
			ObservedResource: base, State: stateOf(r, base.ID, string(g.State)), Created: aws.ToTime(g.CreateTime), SubnetID: aws.ToString(g.SubnetId),
			Reason: strings.Trim(aws.ToString(g.FailureCode)+": "+aws.ToString(g.FailureMessage), ": "),
		}
		for i, address := range g.NatGatewayAddresses {
			if i == 0 || aws.ToBool(address.IsPrimary) {
				o.AllocationID, o.PublicIP = aws.ToString(address.AllocationId), aws.ToString(address.PublicIp)
			}
		}
		return o
	}}
}

// stateOf corrects a read that has not caught up with this Service's delete.
func stateOf(r *engine.Reader, id, state string) string {
	state = strings.ToLower(state)
	if !ended(state) && r.Deleted(id) {
		return stateDeleting
	}
	return state
}

func routeTables(r *engine.Reader) catalog[types.RouteTable, ObservedRouteTable] {
	return catalog[types.RouteTable, ObservedRouteTable]{
		inventory.Source[types.RouteTable]{
			Kind: kind.RouteTable, List: r.RouteTables,
			Describe: func(t types.RouteTable) (*string, []types.Tag, *string) { return t.RouteTableId, t.Tags, nil },
		},
		routeTableFrom,
	}
}

func routeTableFrom(base ObservedResource, table types.RouteTable) ObservedRouteTable {
	base.VPCID = aws.ToString(table.VpcId)
	o := ObservedRouteTable{ObservedResource: base, Associations: map[string]string{}}
	for _, association := range table.Associations {
		if state := association.AssociationState; state != nil && strings.HasPrefix(string(state.State), "disassociat") {
			continue
		}
		o.Main = o.Main || aws.ToBool(association.Main)
		if association.SubnetId != nil {
			o.Associations[*association.SubnetId] = aws.ToString(association.RouteTableAssociationId)
		}
	}
	for _, route := range table.Routes {
		if aws.ToString(route.GatewayId) == "local" {
			continue
		}
		o.Routes = append(o.Routes, ObservedRoute{
			Destination: destinationOf(firstSet(route.DestinationCidrBlock, route.DestinationIpv6CidrBlock, route.DestinationPrefixListId)),
			Target: firstSet(route.NatGatewayId, route.EgressOnlyInternetGatewayId, route.TransitGatewayId, route.VpcPeeringConnectionId,
				route.GatewayId, route.NetworkInterfaceId, route.InstanceId, route.CarrierGatewayId, route.LocalGatewayId, route.CoreNetworkArn),
			Blackhole:  route.State == types.RouteStateBlackhole,
			Propagated: route.Origin != "" && route.Origin != types.RouteOriginCreateRoute,
		})
	}
	sorted.By(o.Routes, func(route ObservedRoute) string { return route.Destination })
	return o
}

func firstSet(values ...*string) string { return cmp.Or(aws.ToStringSlice(values)...) }

func endpoints(r *engine.Reader) catalog[types.VpcEndpoint, ObservedEndpoint] {
	return catalog[types.VpcEndpoint, ObservedEndpoint]{
		inventory.Source[types.VpcEndpoint]{
			Kind: kind.Endpoint, List: r.Endpoints,
			Describe: func(e types.VpcEndpoint) (*string, []types.Tag, *string) { return e.VpcEndpointId, e.Tags, nil },
		},
		func(base ObservedResource, e types.VpcEndpoint) ObservedEndpoint {
			base.VPCID = aws.ToString(e.VpcId)
			o := ObservedEndpoint{
				ObservedResource: base, State: stateOf(r, base.ID, string(e.State)), Created: aws.ToTime(e.CreationTimestamp),
				Service: aws.ToString(e.ServiceName), Type: EndpointType(strings.ToLower(string(e.VpcEndpointType))),
				RouteTableIDs: slices.Sorted(slices.Values(e.RouteTableIds)), SubnetIDs: slices.Sorted(slices.Values(e.SubnetIds)),
				PrivateDNS: aws.ToBool(e.PrivateDnsEnabled),
			}
			for _, group := range e.Groups {
				o.SecurityGroupIDs = append(o.SecurityGroupIDs, aws.ToString(group.GroupId))
			}
			slices.Sort(o.SecurityGroupIDs)
			return o
		},
	}
}
