package awstest_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/assert"

	"github.com/awsinfra/awsinfra/awstest"
)

const passing, timingOut = "healthy ", "unhealthy Target.Timeout"

// hasHealth asserts the state and the reason of a target.
func (s *shop) hasHealth(group *string, id, want string) {
	s.t.Helper()
	in := &elbv2.DescribeTargetHealthInput{TargetGroupArn: group, Targets: []types.TargetDescription{{Id: &id}}}
	health := must(s.elbv2.DescribeTargetHealth(s.ctx, in))(s.t).TargetHealthDescriptions[0].TargetHealth
	assert.Equal(s.t, want, string(health.State)+" "+string(health.Reason))
}

func TestAHealthCheckTimesOut(t *testing.T) {
	for name, block := range map[string]func(*shop){
		"at the target's group":        func(s *shop) { s.shutOut(s.serverGroup, 8080, *s.frontGroup) },
		"at the load balancer's group": func(s *shop) { s.shutIn(s.frontGroup) },
		"at an ACL":                    func(s *shop) { s.deny(s.privateA, inbound, anywhere, 8080, 8080) },
		"when an ACL stops its reply":  func(s *shop) { s.deny(s.privateA, outbound, anywhere, 1024, 65535) },
		"on a port of its own": func(s *shop) {
			must(s.elbv2.ModifyTargetGroup(s.ctx, &elbv2.ModifyTargetGroupInput{TargetGroupArn: s.targetGroup, HealthCheckPort: str("8081")}))(s.t)
		},
		"when the target changes groups": func(s *shop) {
			nic := s.instance(s.serverA).NetworkInterfaces[0].NetworkInterfaceId
			must(s.ec2.ModifyNetworkInterfaceAttribute(s.ctx, &ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: nic, Groups: []string{*s.bastionGroup}}))(s.t)
		},
		"when the load balancer changes groups": func(s *shop) {
			must(s.elbv2.SetSecurityGroups(s.ctx, &elbv2.SetSecurityGroupsInput{LoadBalancerArn: s.front.LoadBalancerArn, SecurityGroups: []string{*s.newGroup("other")}}))(s.t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			visit(t, func(_ *testing.T, s *shop) {
				s.hasHealth(s.targetGroup, s.serverA, passing)
				block(s)
				s.hasHealth(s.targetGroup, s.serverA, timingOut)
			})
		})
	}
}

func TestHealthFollowsTheChecks(t *testing.T) {
	cases(t, map[string]func(*shop){
		"after their thresholds": func(s *shop) {
			s.SetTimings(awstest.RealisticTimings())
			time.Sleep(time.Hour)
			s.shutOut(s.serverGroup, 8080, *s.frontGroup)
			time.Sleep(59 * time.Second)
			s.hasHealth(s.targetGroup, s.serverA, passing)
			s.stops(www, awstest.KindSecurityGroup, "tcp 8080 from")
			time.Sleep(time.Second)
			s.hasHealth(s.targetGroup, s.serverA, timingOut)

			s.admit(s.serverGroup, 8080, *s.frontGroup)
			time.Sleep(149 * time.Second)
			s.stops(www, awstest.KindTargetGroup, "no target is healthy")
			time.Sleep(time.Second)
			s.flows(www, s.serverA, s.serverB)
		},
		"but not through a short gap": func(s *shop) {
			s.SetTimings(awstest.RealisticTimings())
			time.Sleep(time.Hour)
			s.shutOut(s.serverGroup, 8080, *s.frontGroup)
			time.Sleep(59 * time.Second)
			s.admit(s.serverGroup, 8080, *s.frontGroup)
			time.Sleep(10 * time.Second)
			s.flows(www, s.serverA, s.serverB)
		},
		"of a new target from the start": func(s *shop) {
			s.SetTimings(awstest.RealisticTimings())
			late, never := s.newTargets("late", "HTTP", 81, s.serverA), s.newTargets("never", "HTTP", 82, s.serverA)
			s.setActions(weightedAction(late, 1, never, 0))
			time.Sleep(179 * time.Second)
			s.hasHealth(never, s.serverA, "initial Elb.RegistrationInProgress")
			s.admit(s.serverGroup, 81, *s.frontGroup)
			time.Sleep(time.Second)
			s.hasHealth(late, s.serverA, passing)
			s.hasHealth(never, s.serverA, timingOut)
		},
		"whatever the load balancer admits": func(s *shop) {
			s.shutOut(s.frontGroup, 80, anywhere, anywhereIPv6)
			s.hasHealth(s.targetGroup, s.serverA, passing)
		},
		"of an address whose instance has gone": func(s *shop) {
			address := s.privateIP(s.serverA)
			group := s.newTargets("addresses", "HTTP", 8080, address)
			s.setActions(forwardAction(group))
			s.hasHealth(group, address, passing)
			s.terminate(s.serverA)
			s.hasHealth(group, address, timingOut)
		},
		"of a classic load balancer": func(s *shop) {
			request := s.newClassicFront("HTTP:8081/health")
			health := must(s.elb.DescribeInstanceHealth(s.ctx, &elb.DescribeInstanceHealthInput{LoadBalancerName: str("classic")}))(s.t)
			assert.Equal(s.t, "OutOfService", *health.InstanceStates[0].State)
			s.admit(s.serverGroup, 8081, *s.frontGroup)
			s.flows(request, s.serverA, s.serverB)
		},
	})
}

func TestAScalingGroupReplacesMembersThatFailAnyTargetGroup(t *testing.T) {
	sail(t, func(t *testing.T, f *fleet) {
		closed := f.newTargets("closed", "HTTP", 81)
		f.update(autoscaling.UpdateAutoScalingGroupInput{HealthCheckGracePeriod: i32(1800)})
		f.attach(closed)
		time.Sleep(5 * time.Minute)
		f.hasHealth(closed, f.first[0], "unused Target.NotInUse")
		f.setActions(weightedAction(f.targetGroup, 1, closed, 0))
		time.Sleep(20 * time.Minute)
		f.hasHealth(closed, f.first[0], timingOut)
		f.flows(www, f.first...)

		time.Sleep(time.Minute) // The grace period ends.
		f.stops(www, awstest.KindTargetGroup, "no target is healthy")
		time.Sleep(10 * time.Minute)
		assert.NotContains(t, f.memberIDs(), f.first[0])
		assert.NotContains(t, f.memberIDs(), f.first[1])
	})
}

func TestAScalingGroupWaitsForTheUnhealthyThreshold(t *testing.T) {
	sail(t, func(t *testing.T, f *fleet) {
		time.Sleep(time.Hour)
		f.shutOut(f.serverGroup, 8080, *f.frontGroup)
		time.Sleep(59 * time.Second)
		assert.Equal(t, f.first, f.memberIDs())
		time.Sleep(time.Second)
		assert.EqualValues(t, "Terminating", f.members()[f.first[0]].LifecycleState)
	})
}
