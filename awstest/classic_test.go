package awstest_test

import (
	"testing"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

func classicListener(protocol string, certificate *string) []types.Listener {
	return []types.Listener{{Protocol: &protocol, LoadBalancerPort: 443, InstancePort: i32(6443), SSLCertificateId: certificate}}
}

func (s *scene) classicInput() *elb.CreateLoadBalancerInput {
	return &elb.CreateLoadBalancerInput{LoadBalancerName: str("api"), Subnets: []string{*s.subnetA}, Listeners: classicListener("tcp", nil)}
}

func (s *scene) newClassic() *string {
	must(s.elb.CreateLoadBalancer(s.ctx, s.classicInput()))(s.t)
	return str("api")
}

func (s *scene) classic() types.LoadBalancerDescription {
	return must(s.elb.DescribeLoadBalancers(s.ctx, nil))(s.t).LoadBalancerDescriptions[0]
}

func TestAClassicCreateRepeatsOnlyIfIdentical(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		name, in := s.newClassic(), s.classicInput()
		assert.Equal(t, s.classic().DNSName, must(s.elb.CreateLoadBalancer(s.ctx, in))(t).DNSName)
		in.Tags = []types.Tag{{Key: str("k"), Value: str("v")}}
		assert.ErrorAs(t, errorOf(s.elb.CreateLoadBalancer(s.ctx, in)), new(*types.DuplicateAccessPointNameException))

		names := []string{*name}
		must(s.elb.AddTags(s.ctx, &elb.AddTagsInput{LoadBalancerNames: names, Tags: in.Tags}))(t)
		assert.Equal(t, in.Tags, must(s.elb.DescribeTags(s.ctx, &elb.DescribeTagsInput{LoadBalancerNames: names}))(t).TagDescriptions[0].Tags)
		must(s.elb.RemoveTags(s.ctx, &elb.RemoveTagsInput{LoadBalancerNames: names, Tags: []types.TagKeyOnly{{Key: str("k")}}}))(t)
		assert.Empty(t, s.resource(*name).Tags)

		must(s.elb.DeleteLoadBalancer(s.ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: name}))(t)
		assert.ErrorAs(t, errorOf(s.elb.DescribeTags(s.ctx, &elb.DescribeTagsInput{LoadBalancerNames: names})), new(*types.AccessPointNotFoundException))
		assert.Empty(t, s.Resources(awstest.KindNetworkInterface))
	})
}

func TestAClassicBalancerKeepsASubnet(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		name, groups := s.newClassic(), []string{*s.newGroup("a")}
		detach := &elb.DetachLoadBalancerFromSubnetsInput{LoadBalancerName: name, Subnets: []string{*s.subnetA}}
		var response *awshttp.ResponseError
		require.ErrorAs(t, errorOf(s.elb.DetachLoadBalancerFromSubnets(s.ctx, detach)), &response)
		assert.Equal(t, 409, response.HTTPStatusCode())
		must(s.elb.AttachLoadBalancerToSubnets(s.ctx, &elb.AttachLoadBalancerToSubnetsInput{LoadBalancerName: name, Subnets: []string{*s.subnetB}}))(t)
		must(s.elb.DetachLoadBalancerFromSubnets(s.ctx, detach))(t)
		assert.Equal(t, []string{"us-east-1b"}, s.classic().AvailabilityZones)
		must(s.elb.ApplySecurityGroupsToLoadBalancer(s.ctx, &elb.ApplySecurityGroupsToLoadBalancerInput{LoadBalancerName: name, SecurityGroups: groups}))(t)
		assert.Equal(t, "DependencyViolation", s.deleteGroup(&groups[0]))
	})
}

func TestClassicListenersAndChecks(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		name, renewed := s.newClassic(), s.AddCertificate()
		assert.Equal(t, "TCP", *s.classic().ListenerDescriptions[0].Listener.InstanceProtocol)
		secure := &elb.CreateLoadBalancerListenersInput{LoadBalancerName: name, Listeners: classicListener("SSL", str(s.AddCertificate()))}
		assert.Equal(t, "DuplicateListener", code(s.elb.CreateLoadBalancerListeners(s.ctx, secure)))
		must(s.elb.DeleteLoadBalancerListeners(s.ctx, &elb.DeleteLoadBalancerListenersInput{LoadBalancerName: name, LoadBalancerPorts: []int32{443}}))(t)
		must(s.elb.CreateLoadBalancerListeners(s.ctx, secure))(t)
		must(s.elb.SetLoadBalancerListenerSSLCertificate(s.ctx, &elb.SetLoadBalancerListenerSSLCertificateInput{LoadBalancerName: name, LoadBalancerPort: 443, SSLCertificateId: &renewed}))(t)
		assert.Equal(t, renewed, s.resource(*name).Config["listener 443 certificate"])

		check := s.classic().HealthCheck
		configure := func(target string, interval int32) string {
			check.Target, check.Interval = &target, &interval
			return code(s.elb.ConfigureHealthCheck(s.ctx, &elb.ConfigureHealthCheckInput{LoadBalancerName: name, HealthCheck: check}))
		}
		assert.Equal(t, "ValidationError", configure("HTTP:80", 10))
		assert.Equal(t, "ValidationError", configure("TCP:6443", 5))
		assert.Equal(t, "ok", configure("TCP:6443", 10))
		assert.Equal(t, check, s.classic().HealthCheck)
	})
}

func TestAClassicInstanceDrainsIfAskedTo(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		name, instances := s.newClassic(), []types.Instance{{InstanceId: str(s.launch(s.launchInput()))}}
		states := func() []types.InstanceState {
			return must(s.elb.DescribeInstanceHealth(s.ctx, &elb.DescribeInstanceHealthInput{LoadBalancerName: name}))(t).InstanceStates
		}
		register := &elb.RegisterInstancesWithLoadBalancerInput{LoadBalancerName: name, Instances: instances}
		assert.Equal(t, "InvalidInstance", code(s.elb.RegisterInstancesWithLoadBalancer(s.ctx, register)))
		time.Sleep(timings.InstanceStart)
		must(s.elb.RegisterInstancesWithLoadBalancer(s.ctx, register))(t)
		assert.Equal(t, "OutOfService", *states()[0].State)
		time.Sleep(timings.TargetHealth)
		assert.Equal(t, "InService", *states()[0].State)

		must(s.elb.ModifyLoadBalancerAttributes(s.ctx, &elb.ModifyLoadBalancerAttributesInput{
			LoadBalancerName: name, LoadBalancerAttributes: &types.LoadBalancerAttributes{ConnectionDraining: &types.ConnectionDraining{Enabled: true, Timeout: i32(20)}},
		}))(t)
		attributes := must(s.elb.DescribeLoadBalancerAttributes(s.ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerName: name}))(t).LoadBalancerAttributes
		assert.EqualValues(t, 60, *attributes.ConnectionSettings.IdleTimeout)
		must(s.elb.DeregisterInstancesFromLoadBalancer(s.ctx, &elb.DeregisterInstancesFromLoadBalancerInput{LoadBalancerName: name, Instances: instances}))(t)
		assert.Empty(t, s.classic().Instances)
		assert.Len(t, states(), 1)
		time.Sleep(20 * time.Second)
		assert.Empty(t, states())
	}, realistic)
}
