package awstest_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

// scene is a Cloud with clients, and a VPC that has an internet gateway and a
// subnet in each of two zones.
type scene struct {
	*awstest.Cloud
	t                              testing.TB
	ctx                            context.Context
	ec2                            *ec2.Client
	elb                            *elb.Client
	elbv2                          *elbv2.Client
	vpc, gateway, subnetA, subnetB *string
}

// play runs a test on a scene, in simulated time.
func play(t *testing.T, test func(*testing.T, *scene), opts ...awstest.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newScene(t, opts...)) })
}

func newScene(t testing.TB, opts ...awstest.Option) *scene {
	cloud := awstest.New(opts...)
	cfg := cloud.Config()
	s := &scene{Cloud: cloud, t: t, ctx: t.Context(), ec2: ec2.NewFromConfig(cfg), elb: elb.NewFromConfig(cfg), elbv2: elbv2.NewFromConfig(cfg)}
	s.vpc = s.newVPC()
	s.gateway = must(s.ec2.CreateInternetGateway(s.ctx, nil))(t).InternetGateway.InternetGatewayId
	must(s.ec2.AttachInternetGateway(s.ctx, &ec2.AttachInternetGatewayInput{InternetGatewayId: s.gateway, VpcId: s.vpc}))(t)
	s.subnetA, s.subnetB = s.newSubnet("10.0.0.0/18", cfg.Region+"a"), s.newSubnet("10.0.64.0/24", cfg.Region+"b")
	cloud.ResetCalls()
	return s
}

var (
	str = aws.String
	i32 = aws.Int32
	yes = aws.Bool(true)
)

// must takes the results of a call, and fails the test if the call failed.
func must[T any](out T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return out
	}
}

// code takes the results of a call, and returns its error code or "ok".
func code[T any](_ T, err error) string {
	var api smithy.APIError
	switch {
	case err == nil:
		return "ok"
	case errors.As(err, &api):
		return api.ErrorCode()
	default:
		return err.Error()
	}
}

func errorOf[T any](_ T, err error) error { return err }

func noRetry(o *ec2.Options) { o.Retryer = aws.NopRetryer{} }

func filter(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

func tagged(resource types.ResourceType, key, value string) []types.TagSpecification {
	return []types.TagSpecification{{ResourceType: resource, Tags: []types.Tag{{Key: &key, Value: &value}}}}
}

func vpcInput() *ec2.CreateVpcInput { return &ec2.CreateVpcInput{CidrBlock: str("10.0.0.0/16")} }

func (s *scene) newVPC() *string { return must(s.ec2.CreateVpc(s.ctx, vpcInput()))(s.t).Vpc.VpcId }

func (s *scene) newSubnet(cidr, zone string) *string {
	return must(s.ec2.CreateSubnet(s.ctx, &ec2.CreateSubnetInput{VpcId: s.vpc, CidrBlock: &cidr, AvailabilityZone: &zone}))(s.t).Subnet.SubnetId
}

func (s *scene) groupInput(name string) *ec2.CreateSecurityGroupInput {
	return &ec2.CreateSecurityGroupInput{VpcId: s.vpc, GroupName: &name, Description: str("test")}
}

func (s *scene) newGroup(name string) *string {
	return must(s.ec2.CreateSecurityGroup(s.ctx, s.groupInput(name)))(s.t).GroupId
}

func (s *scene) deleteGroup(id *string) string {
	return code(s.ec2.DeleteSecurityGroup(s.ctx, &ec2.DeleteSecurityGroupInput{GroupId: id}))
}

func (s *scene) launchInput() *ec2.RunInstancesInput {
	return &ec2.RunInstancesInput{MinCount: i32(1), MaxCount: i32(1), ImageId: str(awstest.ImageAMD64), InstanceType: "t3.large", SubnetId: s.subnetA}
}

func (s *scene) launch(in *ec2.RunInstancesInput) string {
	return *must(s.ec2.RunInstances(s.ctx, in))(s.t).Instances[0].InstanceId
}

func (s *scene) instance(id string) types.Instance {
	return must(s.ec2.DescribeInstances(s.ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{id}}))(s.t).Reservations[0].Instances[0]
}

func (s *scene) terminate(ids ...string) string {
	return code(s.ec2.TerminateInstances(s.ctx, &ec2.TerminateInstancesInput{InstanceIds: ids}))
}

// resource returns the true state of a resource, or zero if it does not live.
func (s *scene) resource(id string) awstest.Resource {
	for _, r := range s.Resources() {
		if r.ID == id {
			return r
		}
	}
	return awstest.Resource{}
}
