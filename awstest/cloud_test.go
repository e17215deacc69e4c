package awstest_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

func TestLostReplyMakesTheSDKCreateTwice(t *testing.T) {
	cloud := awstest.New()
	cloud.Inject(awstest.Fault{Action: "CreateVpc", Effect: awstest.Effect{LoseReply: true}})
	client := ec2.NewFromConfig(cloud.Config())
	_, err := client.CreateVpc(t.Context(), &ec2.CreateVpcInput{CidrBlock: aws.String("10.0.0.0/16")})
	require.NoError(t, err)
	out, err := client.DescribeVpcs(t.Context(), nil)
	require.NoError(t, err)
	require.Len(t, out.Vpcs, 2)
}
