package awstest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsinfra/awsinfra/awstest/internal/deep"
)

func templateOf(config types.DesiredConfiguration) types.LaunchTemplateSpecification {
	return val(cmp.Or(config.LaunchTemplate, val(val(config.MixedInstancesPolicy).LaunchTemplate).LaunchTemplateSpecification))
}

// typesOf lists the instance types in their order.
func typesOf(config types.DesiredConfiguration, in *ec2.RunInstancesInput) []string {
	if overrides := val(val(config.MixedInstancesPolicy).LaunchTemplate).Overrides; len(overrides) > 0 {
		return convert(overrides, func(o types.LaunchTemplateOverrides) string { return val(o.InstanceType) })
	}
	return []string{string(in.InstanceType)}
}

func (a *account) versionOf(config types.DesiredConfiguration) (ec2types.LaunchTemplateVersion, error) {
	named := templateOf(config)
	if named.LaunchTemplateId != nil {
		named.LaunchTemplateName = nil
	}
	t, err := a.findTemplate(named.LaunchTemplateId, named.LaunchTemplateName)
	if err != nil {
		return ec2types.LaunchTemplateVersion{}, err
	}
	return t.version(val(named.Version))
}

// launchOf returns the launch of one instance from a configuration's template.
func (a *account) launchOf(config types.DesiredConfiguration) (*ec2.RunInstancesInput, error) {
	v, err := a.versionOf(config)
	in := recast[ec2.RunInstancesInput](v.LaunchTemplateData)
	in.MinCount, in.MaxCount = ptr[int32](1), ptr[int32](1)
	return &in, err
}

func placed(in ec2.RunInstancesInput, subnetID, instanceType string) *ec2.RunInstancesInput {
	if in.InstanceType = ec2types.InstanceType(instanceType); len(in.NetworkInterfaces) == 0 {
		in.SubnetId = &subnetID
	}
	in.NetworkInterfaces = slices.Clone(in.NetworkInterfaces)
	for i := range in.NetworkInterfaces {
		in.NetworkInterfaces[i].SubnetId = &subnetID
	}
	return &in
}

// rehearse makes the checks of a launch that need no capacity.
func (a *account) rehearse(in *ec2.RunInstancesInput) error {
	l := &launch{in: in}
	for _, step := range []func(*launch) error{a.placeLaunch, a.chooseHardware, a.chooseIdentity} {
		if err := step(l); err != nil {
			return err
		}
	}
	if a.freeAddresses(l.subnet) == 0 {
		return refuse("InsufficientFreeAddressesInSubnet", "There are not enough free addresses in subnet '%s'.", l.subnet.id)
	}
	return a.checkGroups(l.interfaces[0].Groups, l.subnet.vpc)
}

// acceptConfiguration checks one as it was sent, and returns it as AWS shows it.
func (a *account) acceptConfiguration(g *scalingGroup, config types.DesiredConfiguration) (types.DesiredConfiguration, error) {
	if named := templateOf(config); (config.LaunchTemplate == nil) == (config.MixedInstancesPolicy == nil) || (named.LaunchTemplateId == nil) == (named.LaunchTemplateName == nil) {
		return config, invalid("Valid requests must contain either a launch template or a mixed instances policy, with either the template's ID or its name.")
	}
	in, err := a.launchOf(config)
	if config.MixedInstancesPolicy != nil && err == nil {
		if err := checkMixedPolicy(*config.MixedInstancesPolicy, in); err != nil {
			return config, err
		}
	}
	for _, instanceType := range typesOf(config, in) {
		var refused *refusal
		if err = cmp.Or(err, a.rehearse(placed(*in, g.subnets[0], instanceType))); errors.As(err, &refused) && refused.code == "Unsupported" {
			err = nil // Another of the group's zones may have it.
		} else if err != nil {
			return config, invalid("You must use a valid fully-formed launch template. %s", refused.message)
		}
	}
	config = deep.Copy(config)
	v, _ := a.versionOf(config)
	named := cmp.Or(config.LaunchTemplate, val(val(config.MixedInstancesPolicy).LaunchTemplate).LaunchTemplateSpecification)
	named.LaunchTemplateId, named.LaunchTemplateName, named.Version = v.LaunchTemplateId, v.LaunchTemplateName, ptr(valOr(named.Version, "$Default"))
	if mixed := config.MixedInstancesPolicy; mixed != nil {
		d := val(mixed.InstancesDistribution)
		d.OnDemandBaseCapacity, d.OnDemandPercentageAboveBaseCapacity = ptr(val(d.OnDemandBaseCapacity)), ptr(valOr(d.OnDemandPercentageAboveBaseCapacity, 100))
		d.OnDemandAllocationStrategy, d.SpotAllocationStrategy = ptr(valOr(d.OnDemandAllocationStrategy, "prioritized")), ptr(valOr(d.SpotAllocationStrategy, "lowest-price"))
		if *d.SpotAllocationStrategy == "lowest-price" {
			d.SpotInstancePools = ptr(valOr(d.SpotInstancePools, 2))
		}
		mixed.InstancesDistribution = &d
	}
	return config, nil
}

func checkMixedPolicy(mixed types.MixedInstancesPolicy, in *ec2.RunInstancesInput) error {
	overrides, d := mixed.LaunchTemplate.Overrides, val(mixed.InstancesDistribution)
	weighted := len(keep(overrides, func(o types.LaunchTemplateOverrides) bool { return o.WeightedCapacity != nil }))
	switch {
	case slices.ContainsFunc(overrides, func(o types.LaunchTemplateOverrides) bool { return o.InstanceRequirements != nil }):
		return notSimulated("instance requirements in a scaling group")
	case len(overrides) > 40, len(distinct(convert(overrides, func(o types.LaunchTemplateOverrides) string { return val(o.InstanceType) }))) < len(overrides):
		return invalid("A mixed instances policy can have at most 40 instance types, each once")
	case weighted > 0 && weighted < len(overrides):
		return invalid("Either all instance types must have a weight, or none")
	case in.InstanceMarketOptions != nil:
		return invalid("Incompatible launch template: a mixed instances policy cannot use one that requests Spot Instances")
	case d.SpotInstancePools != nil && valOr(d.SpotAllocationStrategy, "lowest-price") != "lowest-price":
		return invalid("SpotInstancePools is valid only with the allocation strategy lowest-price")
	case val(d.OnDemandBaseCapacity) < 0, val(d.OnDemandPercentageAboveBaseCapacity) < 0, val(d.OnDemandPercentageAboveBaseCapacity) > 100:
		return invalid("The on-demand base cannot be negative, and the percentage must be from 0 to 100")
	}
	return nil
}

// needsSpot reports whether the next of the members is to be a spot instance.
func needsSpot(config types.DesiredConfiguration, members []member) bool {
	if config.MixedInstancesPolicy == nil {
		return false
	}
	d := config.MixedInstancesPolicy.InstancesDistribution
	base := int(*d.OnDemandBaseCapacity)
	onDemand := base + percentOf(max(0, len(members)+1-base), *d.OnDemandPercentageAboveBaseCapacity)
	return len(keep(members, func(m member) bool { return !m.spot })) >= onDemand
}

// percentOf rounds up.
func percentOf(n int, percent int32) int { return (n*int(percent) + 99) / 100 }

// launchMember tries each type in each subnet, the emptiest first. It returns the last refusal if none works.
func (a *account) launchMember(g *scalingGroup, config types.DesiredConfiguration) error {
	in, err := a.launchOf(config)
	if err != nil {
		return err
	}
	for _, arn := range g.targetGroups {
		if _, err := a.findTargetGroup(arn); err != nil {
			return invalid("Target group '%s' not found. Validating load balancer configuration failed.", arn)
		}
	}
	version, _ := a.versionOf(config)
	peers := keep(g.members, func(m member) bool {
		return m.active() && !g.isStranded(m) && (g.activeRefresh() == nil || !g.activeRefresh().replaces(m))
	})
	m := member{state: types.LifecycleStatePending, protected: g.protectsNewcomers, spot: needsSpot(config, peers), template: types.LaunchTemplateSpecification{
		LaunchTemplateId: version.LaunchTemplateId, LaunchTemplateName: version.LaunchTemplateName, Version: ptr(fmt.Sprint(*version.VersionNumber)),
	}}
	if m.spot {
		in.InstanceMarketOptions = &ec2types.InstanceMarketOptionsRequest{MarketType: ec2types.MarketTypeSpot}
	}
	crowd := func(subnetID string) int {
		return len(keep(peers, func(m member) bool { return m.subnet == subnetID }))
	}
	for _, m.subnet = range slices.SortedStableFunc(slices.Values(g.subnets), func(x, y string) int { return cmp.Compare(crowd(x), crowd(y)) }) {
		for _, m.instanceType = range typesOf(config, in) {
			var out *ec2.RunInstancesOutput
			try := placed(*in, m.subnet, m.instanceType)
			if err = cmp.Or(a.rehearse(try), a.checkKeysEnabled(try)); err != nil {
				continue
			}
			if out, err = a.runInstances(try); err != nil {
				continue
			}
			i := a.instances.Edit(*out.Instances[0].InstanceId)
			i.tags = merged(i.tags, tags{groupNameKey: g.id, "aws:ec2launchtemplate:id": *m.template.LaunchTemplateId, "aws:ec2launchtemplate:version": *m.template.Version})
			i.tags = merged(i.tags, g.tags.without(minus(slices.Collect(maps.Keys(g.tags)), g.propagated...)))
			m.id, m.zone = i.id, i.zone
			g.members = plus(g.members, m)
			return nil
		}
	}
	return err
}

func (a *account) checkKeysEnabled(in *ec2.RunInstancesInput) error {
	if slices.ContainsFunc(inputStrings(in, "BlockDeviceMappings.Ebs.KmsKeyId"), func(key string) bool { return a.disabledKeys[key] }) {
		return refuse("Client.InvalidKMSKey.InvalidState", "Client.InvalidKMSKey.InvalidState: The KMS key provided is in an incorrect state.")
	}
	return nil
}

// DenyKeyToScalingGroups makes the launches of scaling groups fail if a volume has this KMS key, as they
// do while its policy does not admit Auto Scaling's role. It returns a function that admits the role.
func (c *Cloud) DenyKeyToScalingGroups(key string) (restore func()) {
	c.with(func(a *account) { a.disabledKeys[key] = true })
	return func() { c.with(func(a *account) { delete(a.disabledKeys, key) }) }
}
