package awstest

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/awsinfra/awsinfra/awstest/internal/deep"
)

// What a scaling group has through calls of its own: tags, target groups, hooks, policies, suspensions and protection.

func (g *scalingGroup) tag(list []types.Tag) error {
	for _, t := range list {
		if problem := tagProblem(val(t.Key), val(t.Value)); problem != "" {
			return invalid("%s: '%s'", problem, val(t.Key))
		}
		if g.tags, g.propagated = merged(g.tags, tags{*t.Key: val(t.Value)}), minus(g.propagated, *t.Key); val(t.PropagateAtLaunch) {
			g.propagated = append(g.propagated, *t.Key)
		}
	}
	if len(g.tags) > maxTags {
		return refuse("LimitExceeded", "A group can have at most %d tags", maxTags)
	}
	return nil
}

// retagScalingGroups also works on a group that is being deleted.
func (a *account) retagScalingGroups(list []types.Tag, change func(*scalingGroup, types.Tag) error) error {
	if len(list) > 25 {
		return invalid("A call can have at most 25 tags")
	}
	return cmp.Or(convert(list, func(t types.Tag) error {
		g, err := a.findScalingGroup(t.ResourceId)
		if err != nil || val(t.ResourceType) != "auto-scaling-group" {
			return cmp.Or(err, invalid("The resource type must be auto-scaling-group"))
		}
		return change(a.scalingGroups.Edit(g.id), t)
	})...)
}

func (a *account) createOrUpdateTags(in *autoscaling.CreateOrUpdateTagsInput) (*autoscaling.CreateOrUpdateTagsOutput, error) {
	return &autoscaling.CreateOrUpdateTagsOutput{}, a.retagScalingGroups(in.Tags, func(g *scalingGroup, t types.Tag) error {
		if t.PropagateAtLaunch == nil {
			return invalid("Incomplete tags information for these tags: %s", val(t.Key))
		}
		return g.tag([]types.Tag{t})
	})
}

func (a *account) deleteScalingTags(in *autoscaling.DeleteTagsInput) (*autoscaling.DeleteTagsOutput, error) {
	return &autoscaling.DeleteTagsOutput{}, a.retagScalingGroups(in.Tags, func(g *scalingGroup, t types.Tag) error {
		g.tags = g.tags.without([]string{val(t.Key)})
		return nil
	})
}

func (a *account) attachTargetGroups(g *scalingGroup, arns []string) error {
	for _, arn := range arns {
		if found, err := a.findTargetGroup(arn); err != nil || found.targetType != "instance" {
			return invalid("Provided Target Groups may not be valid. Please ensure they exist, have the target type instance, and try again.")
		}
	}
	for _, m := range keep(g.members, member.inService) {
		a.registerMember(m, minus(arns, g.targetGroups...))
	}
	if g.targetGroups = distinct(plus(g.targetGroups, arns...)); len(g.targetGroups) > 50 {
		return refuse("LimitExceeded", "A group can have at most 50 target groups")
	}
	return nil
}

func (a *account) attachLoadBalancerTargetGroups(in *autoscaling.AttachLoadBalancerTargetGroupsInput) (*autoscaling.AttachLoadBalancerTargetGroupsOutput, error) {
	return &autoscaling.AttachLoadBalancerTargetGroupsOutput{}, a.changeScalingGroup(in.AutoScalingGroupName, func(g *scalingGroup) error {
		return cmp.Or(checkRange("The count of target groups", int32(len(in.TargetGroupARNs)), 1, 10), a.attachTargetGroups(g, in.TargetGroupARNs))
	})
}

func (a *account) detachLoadBalancerTargetGroups(in *autoscaling.DetachLoadBalancerTargetGroupsInput) (*autoscaling.DetachLoadBalancerTargetGroupsOutput, error) {
	return &autoscaling.DetachLoadBalancerTargetGroupsOutput{}, a.changeScalingGroup(in.AutoScalingGroupName, func(g *scalingGroup) error {
		if err := checkRange("The count of target groups", int32(len(in.TargetGroupARNs)), 1, 10); err != nil {
			return err
		}
		if others := minus(in.TargetGroupARNs, g.targetGroups...); len(others) > 0 {
			return invalid("Trying to remove Target Groups that are not part of the group: %q", others)
		}
		for _, m := range g.members {
			a.deregisterMember(m, in.TargetGroupARNs)
		}
		g.targetGroups = minus(g.targetGroups, in.TargetGroupARNs...)
		return nil
	})
}

const terminating = "autoscaling:EC2_INSTANCE_TERMINATING"

var hookName = regexp.MustCompile(`^[\w/-]{1,255}$`)

func (g *scalingGroup) dropHook(name *string) {
	g.hooks = keep(g.hooks, func(hook types.LifecycleHook) bool { return *hook.LifecycleHookName != *name })
}

func (g *scalingGroup) putHook(hook types.LifecycleHook) error {
	if val(hook.LifecycleTransition) != terminating {
		return notSimulated("lifecycle hooks but those on termination")
	}
	if !hookName.MatchString(val(hook.LifecycleHookName)) {
		return invalid("The name '%s' of the lifecycle hook is not valid", val(hook.LifecycleHookName))
	}
	hook.HeartbeatTimeout, hook.DefaultResult = ptr(valOr(hook.HeartbeatTimeout, 3600)), ptr(valOr(hook.DefaultResult, "ABANDON"))
	g.dropHook(hook.LifecycleHookName)
	g.hooks = append(g.hooks, hook)
	return cmp.Or(checkRange("HeartbeatTimeout", *hook.HeartbeatTimeout, 30, 7200), checkOneOf("DefaultResult", *hook.DefaultResult, "CONTINUE", "ABANDON"))
}

func (a *account) putLifecycleHook(in *autoscaling.PutLifecycleHookInput) (*autoscaling.PutLifecycleHookOutput, error) {
	return &autoscaling.PutLifecycleHookOutput{}, a.changeScalingGroup(in.AutoScalingGroupName, func(g *scalingGroup) error { return g.putHook(recast[types.LifecycleHook](in)) })
}

func (a *account) deleteLifecycleHook(in *autoscaling.DeleteLifecycleHookInput) (*autoscaling.DeleteLifecycleHookOutput, error) {
	return &autoscaling.DeleteLifecycleHookOutput{}, a.changeScalingGroup(in.AutoScalingGroupName, func(g *scalingGroup) error {
		before := len(g.hooks)
		if g.dropHook(in.LifecycleHookName); len(g.hooks) == before {
			return invalid("No Lifecycle Hook found with name %s for group %s", *in.LifecycleHookName, g.id)
		}
		return nil
	})
}

func (a *account) describeLifecycleHooks(in *autoscaling.DescribeLifecycleHooksInput) (*autoscaling.DescribeLifecycleHooksOutput, error) {
	g, err := a.findScalingGroup(in.AutoScalingGroupName)
	return &autoscaling.DescribeLifecycleHooksOutput{LifecycleHooks: keep(deep.Copy(val(g).hooks), func(hook types.LifecycleHook) bool {
		return len(in.LifecycleHookNames) == 0 || slices.Contains(in.LifecycleHookNames, *hook.LifecycleHookName)
	})}, err
}

// changeMembers refuses an ID that is not a member's.
func (a *account) changeMembers(group *string, ids []string, change func(*member) error) error {
	return a.changeScalingGroup(group, func(g *scalingGroup) error {
		g.members = slices.Clone(g.members)
		return cmp.Or(convert(ids, func(id string) error {
			if i := slices.IndexFunc(g.members, func(m member) bool { return m.id == id }); i >= 0 {
				return change(&g.members[i])
			}
			return invalid("The instance %s is not part of Auto Scaling group %s.", id, g.id)
		})...)
	})
}

func (a *account) completeLifecycleAction(in *autoscaling.CompleteLifecycleActionInput) (*autoscaling.CompleteLifecycleActionOutput, error) {
	return &autoscaling.CompleteLifecycleActionOutput{}, a.changeMembers(in.AutoScalingGroupName, []string{val(in.InstanceId)}, func(m *member) error {
		if m.state != types.LifecycleStateTerminatingWait {
			return invalid("No active Lifecycle Action found with instance ID %s", m.id)
		}
		m.until = a.db.Now()
		return nil
	})
}

func (a *account) setInstanceProtection(in *autoscaling.SetInstanceProtectionInput) (*autoscaling.SetInstanceProtectionOutput, error) {
	return &autoscaling.SetInstanceProtectionOutput{}, a.changeMembers(in.AutoScalingGroupName, in.InstanceIds, func(m *member) error {
		m.protected = *in.ProtectedFromScaleIn
		return nil
	})
}

func (a *account) suspendProcesses(in *autoscaling.SuspendProcessesInput) (*autoscaling.SuspendProcessesOutput, error) {
	return &autoscaling.SuspendProcessesOutput{}, a.changeScalingGroup(in.AutoScalingGroupName, func(g *scalingGroup) error {
		if len(in.ScalingProcesses) == 0 || len(minus(in.ScalingProcesses, "Launch", "Terminate", "AZRebalance")) > 0 {
			return notSimulated("suspending processes but Launch, Terminate and AZRebalance")
		}
		g.suspended = distinct(plus(g.suspended, in.ScalingProcesses...))
		return nil
	})
}

func (g *scalingGroup) dropPolicy(name *string) {
	g.policies = keep(g.policies, func(p types.ScalingPolicy) bool { return *p.PolicyName != *name })
}

// putScalingPolicy stores a policy, which never acts, as there are no metrics.
func (a *account) putScalingPolicy(in *autoscaling.PutScalingPolicyInput) (*autoscaling.PutScalingPolicyOutput, error) {
	return &autoscaling.PutScalingPolicyOutput{}, a.changeScalingGroup(in.AutoScalingGroupName, func(g *scalingGroup) error {
		p := recast[types.ScalingPolicy](in)
		if val(p.PolicyType) != "TargetTrackingScaling" || p.TargetTrackingConfiguration == nil {
			return notSimulated("scaling policies but target tracking")
		}
		p.Enabled, p.TargetTrackingConfiguration.DisableScaleIn = ptr(valOr(p.Enabled, true)), ptr(val(p.TargetTrackingConfiguration.DisableScaleIn))
		g.dropPolicy(p.PolicyName)
		g.policies = append(g.policies, p)
		return nil
	})
}

func (a *account) deletePolicy(in *autoscaling.DeletePolicyInput) (*autoscaling.DeletePolicyOutput, error) {
	return &autoscaling.DeletePolicyOutput{}, a.changeScalingGroup(in.AutoScalingGroupName, func(g *scalingGroup) error {
		before := len(g.policies)
		if g.dropPolicy(in.PolicyName); len(g.policies) == before {
			return invalid("Policy %s not found", *in.PolicyName)
		}
		return nil
	})
}

func (a *account) describePolicies(in *autoscaling.DescribePoliciesInput) (*autoscaling.DescribePoliciesOutput, error) {
	g, err := a.findScalingGroup(in.AutoScalingGroupName)
	return &autoscaling.DescribePoliciesOutput{ScalingPolicies: keep(deep.Copy(val(g).policies), func(p types.ScalingPolicy) bool {
		return len(in.PolicyNames) == 0 || slices.Contains(in.PolicyNames, *p.PolicyName)
	})}, err
}
