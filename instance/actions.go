package instance

import "slices"

// Actions lists the least IAM actions that planning, reconciling and deleting spec need.
func (component) Actions(spec Spec) []string {
	actions := []string{"ec2:DescribeInstances"}
	if spec.Prune || len(spec.Instances) > 0 {
		actions = append(actions, "ec2:TerminateInstances")
	}
	for i := range spec.Instances {
		actions = append(actions, spec.Instances[i].actions()...)
	}
	slices.Sort(actions)
	return slices.Clone(slices.Compact(actions))
}

func (in *Instance) actions() []string {
	actions := append(in.Image.Actions(),
		"ec2:CreateTags", "ec2:DeleteTags", "ec2:DescribeInstanceTypeOfferings", "ec2:DescribeSubnets",
		"ec2:ModifyInstanceMetadataOptions", "ec2:RunInstances")
	if len(in.SecurityGroups) > 0 {
		actions = append(actions, "ec2:DescribeSecurityGroups", "ec2:ModifyNetworkInterfaceAttribute")
	}
	if in.InstanceProfile != "" {
		actions = append(actions, "iam:PassRole")
	}
	if in.RootVolume.KMSKey != "" || slices.ContainsFunc(in.Volumes, func(v Volume) bool { return v.KMSKey != "" }) {
		// EC2 makes these calls in the caller's name.
		actions = append(actions, "kms:CreateGrant", "kms:Decrypt", "kms:DescribeKey",
			"kms:GenerateDataKeyWithoutPlaintext", "kms:ReEncryptFrom", "kms:ReEncryptTo")
	}
	return actions
}
