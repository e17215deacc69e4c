package conformance

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func networks() []assumption {
	return []assumption{{
		name: "repeat/vpc", statement: "the same request makes a second VPC",
		check: func(t *trial) { t.expect(*t.vpc() != *t.otherVPC(), "both requests gave %s", *t.vpc()) },
	}, {
		name: "repeat/vpc-cidr", statement: "a range that the VPC has gives CidrConflict or InvalidVpc.Range",
		check: func(t *trial) {
			in := &ec2.AssociateVpcCidrBlockInput{VpcId: t.otherVPC(), CidrBlock: aws.String("10.1.0.0/16")}
			must(t, t.ec2.AssociateVpcCidrBlock, in)
			refuses(t, t.ec2.AssociateVpcCidrBlock, in, "CidrConflict", "InvalidVpc.Range")
		},
	}, {
		name: "repeat/subnet", statement: "a range that is taken gives InvalidSubnet.Conflict, and one outside the VPC InvalidSubnet.Range",
		creates: []kind{subnet},
		check: func(t *trial) {
			in := t.subnetInput(0)
			must(t, t.ec2.CreateSubnet, in)
			refuses(t, t.ec2.CreateSubnet, in, "InvalidSubnet.Conflict")
			in.CidrBlock = aws.String("10.9.0.0/24")
			refuses(t, t.ec2.CreateSubnet, in, "InvalidSubnet.Range")
		},
	}, {
		name: "repeat/gateway-attachment", statement: "attaching again gives Resource.AlreadyAssociated, and a second gateway InvalidParameterValue",
		creates: []kind{internetGateway},
		check: func(t *trial) {
			in := &ec2.AttachInternetGatewayInput{InternetGatewayId: t.gateway(), VpcId: t.vpc()}
			refuses(t, t.ec2.AttachInternetGateway, in, "Resource.AlreadyAssociated")
			in.InternetGatewayId = t.newGateway()
			discard(t, t.ec2.DeleteInternetGateway, &ec2.DeleteInternetGatewayInput{InternetGatewayId: in.InternetGatewayId})
			refuses(t, t.ec2.AttachInternetGateway, in, "InvalidParameterValue")
		},
	}, {
		name: "repeat/route", statement: "the same route succeeds, and one with another target gives RouteAlreadyExists",
		creates: []kind{routeTable, internetGateway, egressOnlyGateway},
		check: func(t *trial) {
			vpcID, gateway := t.otherVPC(), t.newGateway()
			must(t, t.ec2.AttachInternetGateway, &ec2.AttachInternetGatewayInput{InternetGatewayId: gateway, VpcId: vpcID})
			egressOnly := must(t, t.ec2.CreateEgressOnlyInternetGateway, &ec2.CreateEgressOnlyInternetGatewayInput{
				VpcId: vpcID, TagSpecifications: t.tags(types.ResourceTypeEgressOnlyInternetGateway),
			}).EgressOnlyInternetGateway.EgressOnlyInternetGatewayId
			table := must(t, t.ec2.CreateRouteTable, &ec2.CreateRouteTableInput{VpcId: vpcID, TagSpecifications: t.tags(types.ResourceTypeRouteTable)}).RouteTable

			in := &ec2.CreateRouteInput{RouteTableId: table.RouteTableId, DestinationIpv6CidrBlock: aws.String("::/0"), GatewayId: gateway}
			must(t, t.ec2.CreateRoute, in)
			accepts(t, t.ec2.CreateRoute, in)
			in.GatewayId, in.EgressOnlyInternetGatewayId = nil, egressOnly
			refuses(t, t.ec2.CreateRoute, in, "RouteAlreadyExists")
		},
	}, {
		name: "repeat/association", statement: "associating a subnet with a second route table gives Resource.AlreadyAssociated",
		creates: []kind{subnet, routeTable, routeTable},
		check: func(t *trial) {
			in := &ec2.AssociateRouteTableInput{SubnetId: t.newSubnet(0), RouteTableId: t.newRouteTable()}
			must(t, t.ec2.AssociateRouteTable, in)
			in.RouteTableId = t.newRouteTable()
			refuses(t, t.ec2.AssociateRouteTable, in, "Resource.AlreadyAssociated")
		},
	}, {
		name: "unknown/same-association", statement: "associating a subnet again with its own route table gives Resource.AlreadyAssociated",
		unknown: "Associating a subnet again", creates: []kind{subnet, routeTable},
		check: func(t *trial) {
			in := &ec2.AssociateRouteTableInput{SubnetId: t.newSubnet(0), RouteTableId: t.newRouteTable()}
			must(t, t.ec2.AssociateRouteTable, in)
			refuses(t, t.ec2.AssociateRouteTable, in, "Resource.AlreadyAssociated")
		},
	}, {
		name: "repeat/endpoint", statement: "a second gateway endpoint for one service and table gives RouteAlreadyExists",
		creates: []kind{routeTable, endpoint},
		check: func(t *trial) {
			in := t.endpointInput()
			in.RouteTableIds = []string{*t.newRouteTable()}
			must(t, t.ec2.CreateVpcEndpoint, in)
			in.ClientToken = t.name()
			refuses(t, t.ec2.CreateVpcEndpoint, in, "RouteAlreadyExists")
		},
	}, {
		name: "repeat/network-acl-entry", statement: "a number that is taken gives NetworkAclEntryAlreadyExists", creates: []kind{networkACL},
		check: func(t *trial) {
			acl := must(t, t.ec2.CreateNetworkAcl, &ec2.CreateNetworkAclInput{VpcId: t.vpc(), TagSpecifications: t.tags(types.ResourceTypeNetworkAcl)}).NetworkAcl
			in := &ec2.CreateNetworkAclEntryInput{
				NetworkAclId: acl.NetworkAclId, RuleNumber: aws.Int32(100), Egress: aws.Bool(false),
				Protocol: aws.String("-1"), CidrBlock: aws.String(vpcCIDR), RuleAction: types.RuleActionDeny,
			}
			must(t, t.ec2.CreateNetworkAclEntry, in)
			refuses(t, t.ec2.CreateNetworkAclEntry, in, "NetworkAclEntryAlreadyExists")
		},
	}, {
		name: "unknown/icmpv6-entry", statement: "an ACL entry of ICMPv6 with an IPv4 range reads back with the type -1",
		unknown: "An ACL entry of ICMPv6 with an IPv4 range", creates: []kind{networkACL},
		check: func(t *trial) {
			acl := must(t, t.ec2.CreateNetworkAcl, &ec2.CreateNetworkAclInput{VpcId: t.vpc(), TagSpecifications: t.tags(types.ResourceTypeNetworkAcl)}).NetworkAcl
			must(t, t.ec2.CreateNetworkAclEntry, &ec2.CreateNetworkAclEntryInput{
				NetworkAclId: acl.NetworkAclId, RuleNumber: aws.Int32(100), Egress: aws.Bool(false), RuleAction: types.RuleActionDeny,
				Protocol: aws.String("58"), CidrBlock: aws.String(vpcCIDR), IcmpTypeCode: &types.IcmpTypeCode{Type: aws.Int32(128), Code: aws.Int32(0)},
			})
			var got types.NetworkAclEntry
			t.await("the entry to be listed", func() bool {
				for _, entry := range must(t, t.ec2.DescribeNetworkAcls, &ec2.DescribeNetworkAclsInput{NetworkAclIds: []string{*acl.NetworkAclId}}).NetworkAcls[0].Entries {
					if aws.ToInt32(entry.RuleNumber) == 100 {
						got = entry
					}
				}
				return got.RuleNumber != nil
			})
			t.expect(got.IcmpTypeCode != nil && aws.ToInt32(got.IcmpTypeCode.Type) == -1, "it kept its type")
		},
	}, {
		name: "code/vpc", statement: "a subnet holds its VPC with DependencyViolation, and each gives its NotFound code once it is gone",
		creates: []kind{vpc, subnet},
		check: func(t *trial) {
			in := t.subnetInput(0)
			in.VpcId = t.newVPC()
			id := must(t, t.ec2.CreateSubnet, in).Subnet.SubnetId
			refuses(t, t.ec2.DeleteVpc, &ec2.DeleteVpcInput{VpcId: in.VpcId}, "DependencyViolation")
			deletesOnce(t, t.ec2.DeleteSubnet, &ec2.DeleteSubnetInput{SubnetId: id}, "InvalidSubnetID.NotFound")
			deletesOnce(t, t.ec2.DeleteVpc, &ec2.DeleteVpcInput{VpcId: in.VpcId}, "InvalidVpcID.NotFound")
		},
	}, {
		name: "code/route-table", statement: "an association holds its table with DependencyViolation, and it and a route give NotFound codes once gone",
		creates: []kind{subnet, routeTable},
		check: func(t *trial) {
			table, anywhere := t.newRouteTable(), aws.String("0.0.0.0/0")
			must(t, t.ec2.CreateRoute, &ec2.CreateRouteInput{RouteTableId: table, DestinationCidrBlock: anywhere, GatewayId: t.gateway()})
			deletesOnce(t, t.ec2.DeleteRoute, &ec2.DeleteRouteInput{RouteTableId: table, DestinationCidrBlock: anywhere}, "InvalidRoute.NotFound")
			id := must(t, t.ec2.AssociateRouteTable, &ec2.AssociateRouteTableInput{SubnetId: t.newSubnet(0), RouteTableId: table}).AssociationId
			refuses(t, t.ec2.DeleteRouteTable, &ec2.DeleteRouteTableInput{RouteTableId: table}, "DependencyViolation")
			deletesOnce(t, t.ec2.DisassociateRouteTable, &ec2.DisassociateRouteTableInput{AssociationId: id}, "InvalidAssociationID.NotFound")
		},
	}, {
		name: "code/internet-gateway", statement: "detaching a detached one gives Gateway.NotAttached, and an absent one InvalidInternetGatewayID.NotFound",
		creates: []kind{internetGateway},
		check: func(t *trial) {
			id := t.newGateway()
			refuses(t, t.ec2.DetachInternetGateway, &ec2.DetachInternetGatewayInput{InternetGatewayId: id, VpcId: t.vpc()}, "Gateway.NotAttached")
			deletesOnce(t, t.ec2.DeleteInternetGateway, &ec2.DeleteInternetGatewayInput{InternetGatewayId: id}, "InvalidInternetGatewayID.NotFound")
		},
	}, {
		name: "code/absent-address", statement: "releasing an Elastic IP again gives InvalidAllocationID.NotFound", creates: []kind{address},
		check: func(t *trial) {
			deletesOnce(t, t.ec2.ReleaseAddress, &ec2.ReleaseAddressInput{AllocationId: t.newAddress()}, "InvalidAllocationID.NotFound")
		},
	}, {
		name: "code/absent-endpoint", statement: "deleting an endpoint again succeeds, with a NotFound code under Unsuccessful", creates: []kind{endpoint},
		check: func(t *trial) {
			id := must(t, t.ec2.CreateVpcEndpoint, t.endpointInput()).VpcEndpoint.VpcEndpointId
			in := &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{*id}}
			t.await("the endpoint to be deleted", func() bool { return len(must(t, t.ec2.DeleteVpcEndpoints, in).Unsuccessful) == 0 })
			t.expect(poll(t.ctx, patience, func() bool {
				failed := accepts(t, t.ec2.DeleteVpcEndpoints, in).Unsuccessful
				return len(failed) == 1 && strings.HasSuffix(*failed[0].Error.Code, "NotFound")
			}), "no reply has such a code")
		},
	}, {
		name: "code/endpoint-service", statement: "an unknown service gives InvalidServiceName",
		check: func(t *trial) {
			in := &ec2.DescribeVpcEndpointServicesInput{ServiceNames: []string{"com.amazonaws." + t.config.Region + "." + t.run}}
			refuses(t, t.ec2.DescribeVpcEndpointServices, in, "InvalidServiceName")
		},
	}}
}

// endpointInput asks for a gateway endpoint, which is free.
func (t *trial) endpointInput() *ec2.CreateVpcEndpointInput {
	return &ec2.CreateVpcEndpointInput{
		ClientToken: t.name(), VpcId: t.vpc(), ServiceName: aws.String("com.amazonaws." + t.config.Region + ".s3"),
		VpcEndpointType: types.VpcEndpointTypeGateway, TagSpecifications: t.tags(types.ResourceTypeVpcEndpoint),
	}
}
