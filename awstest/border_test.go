package awstest_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

func TestAnAddressIsAssociatedOnlyInItsBorderGroup(t *testing.T) {
	cloud, ctx := awstest.New(), t.Context()
	cloud.AddZone(awstest.Zone{Name: "us-east-1-bos-1a", Type: "local-zone", Parent: "us-east-1a"})
	client := ec2.NewFromConfig(cloud.Config())
	vpc := must(client.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: aws.String("10.0.0.0/16")}))(t).Vpc.VpcId
	gateway := must(client.CreateInternetGateway(ctx, nil))(t).InternetGateway.InternetGatewayId
	must(client.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{VpcId: vpc, InternetGatewayId: gateway}))(t)
	in := &ec2.CreateSubnetInput{VpcId: vpc, CidrBlock: aws.String("10.0.0.0/24"), AvailabilityZone: aws.String("us-east-1-bos-1a")}
	subnet := must(client.CreateSubnet(ctx, in))(t).Subnet.SubnetId
	eni := must(client.CreateNetworkInterface(ctx, &ec2.CreateNetworkInterfaceInput{SubnetId: subnet}))(t).NetworkInterface.NetworkInterfaceId
	associate := func(group string) error {
		address, err := client.AllocateAddress(ctx, &ec2.AllocateAddressInput{NetworkBorderGroup: &group})
		if err == nil {
			_, err = client.AssociateAddress(ctx, &ec2.AssociateAddressInput{AllocationId: address.AllocationId, NetworkInterfaceId: eni})
		}
		return err
	}
	require.ErrorContains(t, associate("us-east-1"), "OperationNotPermitted")
	require.ErrorContains(t, associate("us-east-1-atl-1"), "InvalidParameterValue")
	require.NoError(t, associate("us-east-1-bos-1"))
}

func TestAnACLEntryOfICMPv6WithAnIPv4RangeIgnoresItsType(t *testing.T) {
	cloud, ctx := awstest.New(), t.Context()
	client := ec2.NewFromConfig(cloud.Config())
	vpc := must(client.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: aws.String("10.0.0.0/16")}))(t).Vpc.VpcId
	acl := must(client.CreateNetworkAcl(ctx, &ec2.CreateNetworkAclInput{VpcId: vpc}))(t).NetworkAcl.NetworkAclId
	must(client.CreateNetworkAclEntry(ctx, &ec2.CreateNetworkAclEntryInput{
		NetworkAclId: acl, Egress: aws.Bool(false), RuleNumber: aws.Int32(1), RuleAction: types.RuleActionAllow,
		Protocol: aws.String("58"), CidrBlock: aws.String("0.0.0.0/0"), IcmpTypeCode: &types.IcmpTypeCode{Type: aws.Int32(128), Code: aws.Int32(0)},
	}))(t)
	stored := must(client.DescribeNetworkAcls(ctx, &ec2.DescribeNetworkAclsInput{NetworkAclIds: []string{*acl}}))(t).NetworkAcls[0].Entries[0]
	assert.Equal(t, int32(-1), *stored.IcmpTypeCode.Type)
}
