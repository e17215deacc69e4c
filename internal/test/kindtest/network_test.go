package kindtest

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsinfra/awsinfra/internal/kind"
)

func vpcID(c *Console) *string { return aws.String(c.ID(kind.VPC)) }

func anotherVPC(c *Console, _ string) string {
	return *must(c.EC2.CreateVpc(c.Ctx, &ec2.CreateVpcInput{CidrBlock: aws.String("10.0.0.0/16")})).Vpc.VpcId
}

func deleteVPC(c *Console, id string) {
	deleteRouteTable(c, c.ID(kind.RouteTable))
	deleteSubnet(c, c.ID(kind.Subnet))
	must(c.EC2.DeleteVpc(c.Ctx, &ec2.DeleteVpcInput{VpcId: &id}))
}

func disassociateIPv6(c *Console, _ string) {
	for _, subnet := range must(c.EC2.DescribeSubnets(c.Ctx, &ec2.DescribeSubnetsInput{SubnetIds: []string{c.ID(kind.Subnet)}})).Subnets {
		deleteSubnet(c, *subnet.SubnetId)
	}
	found := must(c.EC2.DescribeVpcs(c.Ctx, &ec2.DescribeVpcsInput{VpcIds: []string{c.ID(kind.VPC)}})).Vpcs[0]
	in := &ec2.DisassociateVpcCidrBlockInput{AssociationId: found.Ipv6CidrBlockAssociationSet[0].AssociationId}
	must(c.EC2.DisassociateVpcCidrBlock(c.Ctx, in))
}

func anotherSubnet(c *Console, _ string) string {
	in := &ec2.CreateSubnetInput{VpcId: vpcID(c), CidrBlock: aws.String("10.0.9.0/24"), AvailabilityZone: aws.String("us-east-1a")}
	return *must(c.EC2.CreateSubnet(c.Ctx, in)).Subnet.SubnetId
}

func deleteSubnet(c *Console, id string) {
	must(c.EC2.DeleteSubnet(c.Ctx, &ec2.DeleteSubnetInput{SubnetId: &id}))
}

func anotherInternetGateway(c *Console, _ string) string {
	return *must(c.EC2.CreateInternetGateway(c.Ctx, &ec2.CreateInternetGatewayInput{})).InternetGateway.InternetGatewayId
}

func deleteInternetGateway(c *Console, id string) {
	must(c.EC2.DetachInternetGateway(c.Ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: &id, VpcId: vpcID(c)}))
	must(c.EC2.DeleteInternetGateway(c.Ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: &id}))
}

// anotherEgressOnlyGateway is in a copy of the VPC, as a VPC can have only one.
func anotherEgressOnlyGateway(c *Console, _ string) string {
	other := anotherVPC(c, "")
	ec2Tags.Set(c, other, listedTags(c, c.ID(kind.VPC)))
	in := &ec2.CreateEgressOnlyInternetGatewayInput{VpcId: &other}
	return *must(c.EC2.CreateEgressOnlyInternetGateway(c.Ctx, in)).EgressOnlyInternetGateway.EgressOnlyInternetGatewayId
}

func deleteEgressOnlyGateway(c *Console, id string) {
	must(c.EC2.DeleteEgressOnlyInternetGateway(c.Ctx, &ec2.DeleteEgressOnlyInternetGatewayInput{EgressOnlyInternetGatewayId: &id}))
}

func anotherAddress(c *Console, _ string) string {
	return *must(c.EC2.AllocateAddress(c.Ctx, &ec2.AllocateAddressInput{})).AllocationId
}

func releaseAddress(c *Console, id string) {
	must(c.EC2.ReleaseAddress(c.Ctx, &ec2.ReleaseAddressInput{AllocationId: &id}))
}

func disassociateAddress(c *Console, _ string) {
	address := must(c.EC2.DescribeAddresses(c.Ctx, &ec2.DescribeAddressesInput{})).Addresses[0]
	must(c.EC2.DisassociateAddress(c.Ctx, &ec2.DisassociateAddressInput{AssociationId: address.AssociationId}))
}

// anotherNATGateway has an address with copied tags too.
func anotherNATGateway(c *Console, _ string) string {
	address := anotherAddress(c, "")
	ec2Tags.Set(c, address, listedTags(c, c.ID(kind.ElasticIP)))
	in := &ec2.CreateNatGatewayInput{SubnetId: aws.String(c.ID(kind.Subnet)), AllocationId: &address}
	return *must(c.EC2.CreateNatGateway(c.Ctx, in)).NatGateway.NatGatewayId
}

func deleteNATGateway(c *Console, id string) {
	must(c.EC2.DeleteNatGateway(c.Ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: &id}))
}

func anotherRouteTable(c *Console, _ string) string {
	return *must(c.EC2.CreateRouteTable(c.Ctx, &ec2.CreateRouteTableInput{VpcId: vpcID(c)})).RouteTable.RouteTableId
}

func deleteRouteTable(c *Console, id string) {
	found := must(c.EC2.DescribeRouteTables(c.Ctx, &ec2.DescribeRouteTablesInput{RouteTableIds: []string{id}})).RouteTables[0]
	for _, association := range found.Associations {
		must(c.EC2.DisassociateRouteTable(c.Ctx, &ec2.DisassociateRouteTableInput{AssociationId: association.RouteTableAssociationId}))
	}
	must(c.EC2.DeleteRouteTable(c.Ctx, &ec2.DeleteRouteTableInput{RouteTableId: &id}))
}

func deleteRoute(c *Console, _ string) {
	in := &ec2.DeleteRouteInput{RouteTableId: aws.String(c.ID(kind.RouteTable)), DestinationCidrBlock: aws.String("172.16.0.0/12")}
	must(c.EC2.DeleteRoute(c.Ctx, in))
}

func anotherEndpoint(c *Console, _ string) string {
	in := &ec2.CreateVpcEndpointInput{VpcId: vpcID(c), ServiceName: aws.String("com.amazonaws.us-east-1.s3")}
	return *must(c.EC2.CreateVpcEndpoint(c.Ctx, in)).VpcEndpoint.VpcEndpointId
}

func deleteEndpoint(c *Console, id string) {
	must(c.EC2.DeleteVpcEndpoints(c.Ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{id}}))
}

func anotherFlowLog(c *Console, _ string) string {
	return must(c.EC2.CreateFlowLogs(c.Ctx, &ec2.CreateFlowLogsInput{
		ResourceType: types.FlowLogsResourceTypeVpc, ResourceIds: []string{c.ID(kind.VPC)}, TrafficType: types.TrafficTypeAll,
		LogDestinationType: types.LogDestinationTypeS3, LogDestination: aws.String("arn:aws:s3:::other"),
	})).FlowLogIds[0]
}

func deleteFlowLog(c *Console, id string) {
	must(c.EC2.DeleteFlowLogs(c.Ctx, &ec2.DeleteFlowLogsInput{FlowLogIds: []string{id}}))
}

func anotherDHCPOptions(c *Console, _ string) string {
	options := []types.NewDhcpConfiguration{{Key: aws.String("domain-name"), Values: []string{"corp.example"}}}
	return *must(c.EC2.CreateDhcpOptions(c.Ctx, &ec2.CreateDhcpOptionsInput{DhcpConfigurations: options})).DhcpOptions.DhcpOptionsId
}

func deleteDHCPOptions(c *Console, id string) {
	must(c.EC2.AssociateDhcpOptions(c.Ctx, &ec2.AssociateDhcpOptionsInput{VpcId: vpcID(c), DhcpOptionsId: aws.String("default")}))
	must(c.EC2.DeleteDhcpOptions(c.Ctx, &ec2.DeleteDhcpOptionsInput{DhcpOptionsId: &id}))
}

func anotherACL(c *Console, _ string) string {
	return *must(c.EC2.CreateNetworkAcl(c.Ctx, &ec2.CreateNetworkAclInput{VpcId: vpcID(c)})).NetworkAcl.NetworkAclId
}

func deleteACL(c *Console, id string) {
	var defaultID, associationID *string
	for _, acl := range must(c.EC2.DescribeNetworkAcls(c.Ctx, &ec2.DescribeNetworkAclsInput{})).NetworkAcls {
		if *acl.NetworkAclId == id {
			associationID = acl.Associations[0].NetworkAclAssociationId
		} else if *acl.VpcId == c.ID(kind.VPC) {
			defaultID = acl.NetworkAclId
		}
	}
	in := &ec2.ReplaceNetworkAclAssociationInput{AssociationId: associationID, NetworkAclId: defaultID}
	must(c.EC2.ReplaceNetworkAclAssociation(c.Ctx, in))
	must(c.EC2.DeleteNetworkAcl(c.Ctx, &ec2.DeleteNetworkAclInput{NetworkAclId: &id}))
}

func anotherGroup(c *Console, _ string) string {
	in := &ec2.CreateSecurityGroupInput{VpcId: vpcID(c), GroupName: aws.String("copy"), Description: aws.String("copy")}
	return *must(c.EC2.CreateSecurityGroup(c.Ctx, in)).GroupId
}

func deleteGroup(c *Console, id string) {
	must(c.EC2.DeleteSecurityGroup(c.Ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id}))
}

func anotherRule(c *Console, _ string) string {
	return *must(c.EC2.AuthorizeSecurityGroupIngress(c.Ctx, &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId: aws.String(c.ID(kind.SecurityGroup)), IpProtocol: aws.String("-1"), CidrIp: aws.String("192.0.2.0/24"),
	})).SecurityGroupRules[0].SecurityGroupRuleId
}

func revokeRule(c *Console, id string) {
	in := &ec2.RevokeSecurityGroupIngressInput{GroupId: aws.String(c.ID(kind.SecurityGroup)), SecurityGroupRuleIds: []string{id}}
	must(c.EC2.RevokeSecurityGroupIngress(c.Ctx, in))
}
