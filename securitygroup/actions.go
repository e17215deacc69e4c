package securitygroup

import "slices"

// Actions lists the IAM actions that a plan, a reconcile and a delete of spec need.
func (component) Actions(spec Spec) []string {
	actions := []string{"ec2:DescribeSecurityGroups", "ec2:DescribeSecurityGroupRules"}
	owns := spec.ownsGroups()
	if spec.needsVPC() {
		actions = append(actions, "ec2:DescribeVpcs")
	}
	if spec.needsNAT() {
		actions = append(actions, "ec2:DescribeNatGateways")
	}
	if owns {
		actions = append(actions, "ec2:CreateSecurityGroup", "ec2:DeleteTags")
	}
	if owns || spec.Prune {
		actions = append(actions, "ec2:DeleteSecurityGroup",
			// These tell what holds a group that cannot be deleted, and whether it is on its way out.
			"ec2:DescribeNetworkInterfaces", "ec2:DescribeInstances", "ec2:DescribeNatGateways",
			"ec2:DescribeVpcEndpoints", "ec2:DescribeVpcs", "elasticloadbalancing:DescribeLoadBalancers")
	}
	for _, dir := range directions() {
		listed := slices.ContainsFunc(spec.Groups, func(g Group) bool { return len(g.rules(dir)) > 0 })
		restoresDefault := dir == egress && slices.ContainsFunc(spec.Groups, Group.keepsDefaultEgress)
		if listed {
			actions = append(actions, dir.action("UpdateSecurityGroupRuleDescriptions"))
		}
		if listed || restoresDefault {
			actions = append(actions, dir.action("AuthorizeSecurityGroup"))
		}
		if listed || owns {
			actions = append(actions, "ec2:CreateTags")
		}
		if listed || owns || spec.Prune || spec.EmptyDefaultGroup {
			actions = append(actions, dir.action("RevokeSecurityGroup"))
		}
	}
	slices.Sort(actions)
	return slices.Compact(actions)
}

// action returns the IAM action of a call that EC2 has for each direction.
func (dir direction) action(stem string) string {
	if dir == egress {
		return "ec2:" + stem + "Egress"
	}
	return "ec2:" + stem + "Ingress"
}
