package awstest_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

// fleet is a shop that a scaling group serves, with two members in zone a and realistic timings.
type fleet struct {
	*shop
	scaling *autoscaling.Client
	name    *string
	first   []string // the members with which it began
}

func sail(t *testing.T, test func(*testing.T, *fleet)) {
	t.Helper()
	visit(t, func(t *testing.T, s *shop) {
		f := &fleet{shop: s, scaling: autoscaling.NewFromConfig(s.Config()), name: str("web")}
		s.terminate(s.serverA, s.serverB)
		must(s.ec2.CreateLaunchTemplate(s.ctx, &ec2.CreateLaunchTemplateInput{LaunchTemplateName: f.name, LaunchTemplateData: &ec2types.RequestLaunchTemplateData{
			ImageId: str(awstest.ImageAMD64), InstanceType: "t3.large", SecurityGroupIds: []string{*s.serverGroup},
		}}))(t)
		s.SetTimings(awstest.RealisticTimings())
		must(f.scaling.CreateAutoScalingGroup(s.ctx, &autoscaling.CreateAutoScalingGroupInput{
			AutoScalingGroupName: f.name, MinSize: i32(1), MaxSize: i32(2), DesiredCapacity: i32(2), VPCZoneIdentifier: s.privateA,
			LaunchTemplate:  &types.LaunchTemplateSpecification{LaunchTemplateName: f.name},
			TargetGroupARNs: []string{*s.targetGroup}, HealthCheckType: str("ELB"), HealthCheckGracePeriod: i32(600),
		}))(t)
		time.Sleep(5 * time.Minute)
		f.first = f.memberIDs()
		require.Len(t, f.first, 2)
		s.flows(www, f.first...)
		test(t, f)
	})
}

func (f *fleet) members() map[string]types.Instance {
	members := map[string]types.Instance{}
	for _, g := range must(f.scaling.DescribeAutoScalingGroups(f.ctx, nil))(f.t).AutoScalingGroups {
		for _, m := range g.Instances {
			members[*m.InstanceId] = m
		}
	}
	return members
}

func (f *fleet) memberIDs() []string { return slices.Sorted(maps.Keys(f.members())) }

func (f *fleet) update(in autoscaling.UpdateAutoScalingGroupInput) {
	in.AutoScalingGroupName = f.name
	must(f.scaling.UpdateAutoScalingGroup(f.ctx, &in))(f.t)
}

func (f *fleet) attach(arn *string) {
	in := &autoscaling.AttachLoadBalancerTargetGroupsInput{AutoScalingGroupName: f.name, TargetGroupARNs: []string{*arn}}
	must(f.scaling.AttachLoadBalancerTargetGroups(f.ctx, in))(f.t)
}

func (f *fleet) addHook(name string, seconds int32) {
	must(f.scaling.PutLifecycleHook(f.ctx, &autoscaling.PutLifecycleHookInput{
		AutoScalingGroupName: f.name, LifecycleHookName: &name, HeartbeatTimeout: &seconds, LifecycleTransition: str("autoscaling:EC2_INSTANCE_TERMINATING"),
	}))(f.t)
}

func (f *fleet) terminateMember(id string, decrement bool) string {
	in := &autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &id, ShouldDecrementDesiredCapacity: &decrement}
	return code(f.scaling.TerminateInstanceInAutoScalingGroup(f.ctx, in))
}

func TestAScalingGroupLaunchesBeforeItLeavesASubnet(t *testing.T) {
	sail(t, func(t *testing.T, f *fleet) {
		f.update(autoscaling.UpdateAutoScalingGroupInput{VPCZoneIdentifier: f.privateB})
		assert.Len(t, f.members(), 3, "It passes its maximum by a tenth, which is one member.")
		for range 120 {
			time.Sleep(10 * time.Second)
			require.GreaterOrEqual(t, len(f.Reach(www).Instances()), 2)
		}
		require.Len(t, f.members(), 2)
		for _, m := range f.members() {
			assert.Equal(t, "us-east-1b", *m.AvailabilityZone)
		}
	})
}

func TestMembersStayInADroppedSubnet(t *testing.T) {
	for name, hold := range map[string]func(*fleet){
		"while their successors cannot launch": func(f *fleet) { f.SetQuotas(awstest.Quotas{Instances: 1}) },
		"while rebalancing is suspended": func(f *fleet) {
			must(f.scaling.SuspendProcesses(f.ctx, &autoscaling.SuspendProcessesInput{AutoScalingGroupName: f.name, ScalingProcesses: []string{"AZRebalance"}}))(f.t)
		},
		"while they are protected": func(f *fleet) {
			must(f.scaling.SetInstanceProtection(f.ctx, &autoscaling.SetInstanceProtectionInput{AutoScalingGroupName: f.name, InstanceIds: f.first, ProtectedFromScaleIn: yes}))(f.t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			sail(t, func(t *testing.T, f *fleet) {
				hold(f)
				f.update(autoscaling.UpdateAutoScalingGroupInput{VPCZoneIdentifier: f.privateB})
				time.Sleep(time.Hour)
				assert.Equal(t, f.first, f.memberIDs())
				f.flows(www, f.first...)
			})
		})
	}
}

func TestAMemberDrainsAndWaitsForItsHooks(t *testing.T) {
	for name, shrink := range map[string]func(*fleet){
		"at a scale-in":    func(f *fleet) { f.update(autoscaling.UpdateAutoScalingGroupInput{DesiredCapacity: i32(1)}) },
		"when it is named": func(f *fleet) { require.Equal(f.t, "ok", f.terminateMember(f.first[0], true)) },
	} {
		t.Run(name, func(t *testing.T) {
			sail(t, func(t *testing.T, f *fleet) {
				f.addHook("long", 600)
				f.addHook("short", 30)
				shrink(f)
				staying := f.Reach(www).Instances()
				require.Len(t, staying, 1)
				leaving := f.first[1-slices.Index(f.first, staying[0])]

				time.Sleep(299 * time.Second)
				assert.Equal(t, "draining", f.resource(*f.targetGroup).Config["target "+leaving+":8080"])
				time.Sleep(600 * time.Second)
				assert.EqualValues(t, "Terminating:Wait", f.members()[leaving].LifecycleState)
				assert.Equal(t, "running", f.resource(leaving).State)
				assert.Equal(t, "ScalingActivityInProgress", f.terminateMember(leaving, false))
				time.Sleep(time.Minute)
				assert.Equal(t, staying, f.memberIDs())

				assert.Equal(t, "ValidationError", f.terminateMember(staying[0], true), "The group is at its minimum.")
				assert.Equal(t, "ValidationError", f.terminateMember(f.bastion, false))
				f.flows(www, staying...)
			})
		})
	}
}

func TestAForcedDeleteWaitsForNoDrainOrHook(t *testing.T) {
	sail(t, func(t *testing.T, f *fleet) {
		f.addHook("long", 600)
		must(f.scaling.DeleteAutoScalingGroup(f.ctx, &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: f.name, ForceDelete: yes}))(t)
		for _, id := range f.first {
			assert.Equal(t, "shutting-down", f.resource(id).State)
		}
	})
}

func TestADeletedTargetGroupFailsLaunchesUntilItIsDetached(t *testing.T) {
	sail(t, func(t *testing.T, f *fleet) {
		gone := f.newTargets("gone", "HTTP", 8080)
		f.attach(gone)
		must(f.elbv2.DeleteTargetGroup(f.ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: gone}))(t)
		f.terminate(f.first[0])
		time.Sleep(10 * time.Minute)
		f.flows(www, f.first[1])
		last := must(f.scaling.DescribeScalingActivities(f.ctx, &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: f.name}))(t).Activities[0]
		assert.Contains(t, *last.StatusMessage, *gone)

		must(f.scaling.DetachLoadBalancerTargetGroups(f.ctx, &autoscaling.DetachLoadBalancerTargetGroupsInput{AutoScalingGroupName: f.name, TargetGroupARNs: []string{*gone}}))(t)
		time.Sleep(5 * time.Minute)
		assert.Len(t, f.Reach(www).Instances(), 2)
	})
}
