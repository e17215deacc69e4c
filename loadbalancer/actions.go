package loadbalancer

import (
	"slices"
)

// Actions lists the IAM actions that planning, reconciling and deleting spec
// need, and registering targets with its balancers.
func (component) Actions(spec Spec) []string {
	var all []string
	elb := func(operations ...string) {
		all = append(all, each(operations, func(operation string) string { return "elasticloadbalancing:" + operation })...)
	}
	elb("DescribeLoadBalancers", "DescribeTargetGroups")
	if spec.Prune || len(spec.LoadBalancers) > 0 {
		elb("DescribeTags", "DescribeLoadBalancerAttributes", "DescribeTargetGroupAttributes", "DeleteLoadBalancer", "DeleteTargetGroup")
		// A balancer that the status has and the spec does not is read in full.
		elb("DescribeListeners", "DescribeListenerCertificates")
		all = append(all, "ec2:DescribeSubnets")
	}
	for _, lb := range spec.LoadBalancers {
		all = append(all, "ec2:DescribeSecurityGroups", "ec2:DescribeInstances")
		// ELB makes these calls for the caller, and the EC2 calls of each type below.
		all = append(all, "ec2:DescribeAccountAttributes", "ec2:DescribeInternetGateways", "ec2:DescribeVpcs")
		elb("CreateLoadBalancer", "ModifyLoadBalancerAttributes", "AddTags", "RemoveTags")
		encrypted := slices.ContainsFunc(lb.Listeners, func(l Listener) bool { return len(l.Certificates) > 0 })
		if lb.Type == Classic {
			all = append(all, "ec2:DescribeClassicLinkInstances", "ec2:DescribeVpcClassicLink")
			elb("ConfigureHealthCheck", "AttachLoadBalancerToSubnets", "DetachLoadBalancerFromSubnets", "ApplySecurityGroupsToLoadBalancer",
				"CreateLoadBalancerListeners", "DeleteLoadBalancerListeners",
				"DescribeInstanceHealth", "RegisterInstancesWithLoadBalancer", "DeregisterInstancesFromLoadBalancer")
			if encrypted {
				elb("SetLoadBalancerListenerSSLCertificate")
			}
			continue
		}
		all = append(all, "ec2:GetSecurityGroupsForVpc")
		elb("SetSubnets", "SetSecurityGroups", "SetIpAddressType", "CreateTargetGroup", "ModifyTargetGroup", "ModifyTargetGroupAttributes",
			"CreateListener", "ModifyListener", "DeleteListener", "DescribeTargetHealth", "RegisterTargets", "DeregisterTargets")
		if encrypted {
			elb("AddListenerCertificates", "RemoveListenerCertificates")
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
