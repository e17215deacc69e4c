package awstest

import (
	"cmp"
	"slices"
	"strings"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// balancer is a network or application load balancer.
type balancer struct {
	header
	frontage
	kind        types.LoadBalancerTypeEnum
	addressType types.IpAddressType
	sourceNAT   types.EnablePrefixForIpv6SourceNatEnum
	attributes  map[string]string // those that were set
	listeners   []listener
	fixed       map[string]fixedAddress // by subnet
	// privateLink says whether the groups' inbound rules apply to PrivateLink traffic, if it was set.
	privateLink string
}

// fixedAddress is what a subnet mapping asked for.
type fixedAddress struct{ allocation, private string }

func (b *balancer) isNetwork() bool { return b.kind == types.LoadBalancerTypeEnumNetwork }

// path is the end of the ARN, such as net/api/0123456789abcdef.
func (b *balancer) path() string {
	_, path, _ := strings.Cut(b.id, "/")
	return path
}

func (b *balancer) report(_ *account, config, generated facts) {
	b.frontage.report(config, generated)
	config["type"], config["addressType"] = string(b.kind), string(b.addressType)
	config["attribute "+denyGatewayTraffic] = "false" // Replies have it only on a dual-stack balancer.
	config.entries("attribute", b.schema().fill(b.attributes))
	if b.hasSourceNAT() {
		config["ipv6SourceNAT"] = "on"
	}
	config.text("enforceOnPrivateLink", b.privateLink)
	for subnet, address := range b.fixed {
		config.text("address "+subnet, cmp.Or(address.allocation, address.private))
	}
	for _, l := range b.listeners {
		l.report(config)
	}
}

// arnParts splits the resource of an ARN, such as targetgroup/api/0123, if it
// is of the wanted type and has that many parts.
func arnParts(arn, resourceType string, count int) ([]string, error) {
	parts := strings.Split(arn[strings.LastIndex(arn, ":")+1:], "/")
	if !strings.HasPrefix(arn, "arn:") || parts[0] != resourceType || len(parts) != count {
		return nil, invalid("'%s' is not a valid %s ARN", arn, resourceType)
	}
	return parts, nil
}

func (a *account) elbARN(resource string) string {
	return a.arn("elasticloadbalancing", a.accountID, resource)
}

func (a *account) findBalancer(arn string) (*balancer, error) {
	parts, err := arnParts(arn, "loadbalancer", 4)
	if err != nil {
		return nil, err
	}
	if b := a.balancers.Seen(parts[2]); b != nil && b.id == arn {
		return b, nil
	}
	return nil, refuse(a.balancers.notFound, "Load balancer '%s' not found", arn)
}

func (a *account) changeBalancer(arn *string) (*balancer, error) {
	b, err := a.findBalancer(val(arn))
	if err != nil {
		return nil, err
	}
	return a.balancers.Edit(b.name), nil
}

func mappedSubnets(ids []string, mappings []types.SubnetMapping) ([]string, error) {
	if len(ids) > 0 && len(mappings) > 0 {
		return nil, invalid("Only one of subnets or subnet mappings can be specified")
	}
	for _, m := range mappings {
		if m.IPv6Address != nil {
			return nil, notSimulated("fixed IPv6 addresses for load balancers")
		}
		ids = plus(ids, val(m.SubnetId))
	}
	return ids, nil
}

// fixAddresses notes the addresses in mappings. A subnet that stays cannot change or lose its own.
func (b *balancer) fixAddresses(subnetIDs []string, mappings []types.SubnetMapping) error {
	fixed := map[string]fixedAddress{}
	for _, m := range mappings {
		switch {
		case m.AllocationId == nil && m.PrivateIPv4Address == nil:
			continue
		case !b.isNetwork(), m.AllocationId != nil && b.scheme == internal, m.PrivateIPv4Address != nil && b.scheme != internal:
			return misconfigured("This kind of address is not supported for a load balancer of this type and scheme")
		}
		fixed[val(m.SubnetId)] = fixedAddress{val(m.AllocationId), val(m.PrivateIPv4Address)}
	}
	for _, id := range b.sites.subnets() {
		if slices.Contains(subnetIDs, id) && fixed[id] != b.fixed[id] {
			return misconfigured("The address of the load balancer in %s cannot be changed", id)
		}
	}
	b.fixed = fixed
	return nil
}

func (a *account) createLoadBalancer(in *elbv2.CreateLoadBalancerInput) (*elbv2.CreateLoadBalancerOutput, error) {
	b := &balancer{
		header:   header{state: "provisioning"},
		frontage: frontage{name: val(in.Name), scheme: cmp.Or(string(in.Scheme), internetFacing), groups: distinct(in.SecurityGroups)},
		kind:     cmp.Or(in.Type, types.LoadBalancerTypeEnumApplication), addressType: cmp.Or(in.IpAddressType, types.IpAddressTypeIpv4),
		sourceNAT: cmp.Or(in.EnablePrefixForIpv6SourceNat, types.EnablePrefixForIpv6SourceNatEnumOff),
	}
	if b.kind == types.LoadBalancerTypeEnumGateway {
		return nil, notSimulated("gateway load balancers")
	}
	if strings.HasPrefix(b.name, "internal-") {
		return nil, invalid("The load balancer name '%s' cannot begin with 'internal-'", b.name)
	}
	subnetIDs, err := mappedSubnets(in.Subnets, in.SubnetMappings)
	if err := cmp.Or(err, b.fixAddresses(subnetIDs, in.SubnetMappings), checkBalancingName(b.name),
		checkOneOf("Type", b.kind, b.kind.Values()...), checkOneOf("Scheme", b.scheme, internetFacing, internal)); err != nil {
		return nil, err
	}
	if b.tags, err = withELB(nil, in.Tags, elbv2Tag); err != nil {
		return nil, err
	}
	subnets, err := a.balancerSubnets(subnetIDs, "", b.scheme)
	if err != nil {
		return nil, err
	}
	b.vpc = subnets[0].vpc
	if len(b.groups) == 0 && !b.isNetwork() {
		b.groups = []string{a.vpcs.Get(b.vpc).defaultGroup}
	}
	if err := a.checkBalancerGroups(b.groups, b.vpc); err != nil {
		return nil, err
	}

	// A repeat succeeds whoever made the first, and its tags are dropped.
	if old := a.balancers.Get(b.name); old != nil {
		if old.kind != b.kind || old.scheme != b.scheme || old.addressType != b.addressType ||
			!slices.Equal(old.groups, b.groups) || !slices.Equal(distinct(old.sites.subnets()), distinct(subnetIDs)) {
			return nil, refuse("DuplicateLoadBalancerName", "A load balancer with the same name '%s' exists, but with different settings", b.name)
		}
		b = old
	} else if err := a.addBalancer(b, subnets); err != nil {
		return nil, err
	}
	return &elbv2.CreateLoadBalancerOutput{LoadBalancers: []types.LoadBalancer{b.reply()}}, nil
}

func (a *account) addBalancer(b *balancer, subnets []*subnet) error {
	if a.balancers.full(a.quotas.LoadBalancers) {
		return refuse("TooManyLoadBalancers", "The quota for the number of load balancers has been reached")
	}
	suffix := a.newHex()
	b.dnsName = b.name + "-" + suffix + ".elb." + a.region + "." + a.domain()
	if !b.isNetwork() {
		b.dnsName = a.proxyDNSName(b.name, b.scheme)
	}
	a.balancers.addAs(b.name, a.elbARN("loadbalancer/"+string(b.kind[:3])+"/"+b.name+"/"+suffix), b)
	a.balancers.advance(b.name, a.timings.BalancerCreate, "active")
	return a.placeBalancer(b, subnets)
}

func (a *account) placeBalancer(b *balancer, subnets []*subnet) error {
	if !b.isNetwork() && len(subnets) < 2 {
		return invalid("At least two subnets in two different Availability Zones must be specified")
	}
	if err := cmp.Or(checkOneOf("IpAddressType", b.addressType, b.addressType.Values()...), a.checkFamilies(b)); err != nil {
		return err
	}
	if b.isDualStack() && slices.ContainsFunc(subnets, func(s *subnet) bool { return !s.ipv6.hasIPv6() }) {
		return refuse("InvalidSubnet", "A dual-stack load balancer needs subnets with an associated IPv6 CIDR block")
	}
	kind := "interface"
	if b.isNetwork() {
		kind = "network_load_balancer"
	}
	if err := a.occupy(&b.frontage, subnets, kind, "ELB "+b.path()); err != nil {
		return err
	}
	return cmp.Or(convert(b.sites, func(s site) error { return a.bindAddress(s, b.fixed[s.subnet]) })...)
}

// bindAddress gives the interface of a site its fixed address, unless it has that.
func (a *account) bindAddress(s site, want fixedAddress) error {
	switch n := a.interfaces.Get(s.networkInterface); {
	case want.private != "" && want.private != n.privateIP:
		if _, err := a.lease(a.subnets.Get(s.subnet), want.private); err != nil {
			return misconfigured("The private address %s is not available in %s", want.private, s.subnet)
		}
		a.endLease(s.subnet, n.privateIP)
		a.interfaces.Edit(n.id).privateIP = want.private
	case want.allocation != "" && want.allocation != n.allocation:
		e, err := a.addresses.own(want.allocation)
		if err != nil {
			return refuse("AllocationIdNotFound", "The allocation ID '%s' does not exist", want.allocation)
		}
		if a.addressUses.Get(e.id) != nil {
			return refuse("ResourceInUse", "The allocation IDs are not available for use")
		}
		if !a.reaches(e, s.subnet) {
			return misconfigured("The allocation ID '%s' is not in the network border group of the subnet '%s'", e.id, s.subnet)
		}
		a.associateAddress(e, a.interfaces.Edit(n.id))
	}
	return nil
}

func (a *account) deleteLoadBalancer(in *elbv2.DeleteLoadBalancerInput) (*elbv2.DeleteLoadBalancerOutput, error) {
	parts, err := arnParts(val(in.LoadBalancerArn), "loadbalancer", 4)
	if err != nil {
		return nil, err
	}
	if b := a.balancers.Get(parts[2]); b != nil && b.id == *in.LoadBalancerArn {
		if b.attributes["deletion_protection.enabled"] == "true" {
			return nil, refuse("OperationNotPermitted", "Load balancer '%s' cannot be deleted because deletion protection is enabled", b.id)
		}
		for _, arn := range b.targetGroups() {
			g := a.editTargetGroup(arn)
			g.balancer, g.inUseUntil = "", a.db.Now().Add(a.timings.TargetGroupLinger)
		}
		a.vacate(b.sites)
		a.balancers.Delete(b.name)
	}
	return &elbv2.DeleteLoadBalancerOutput{}, nil
}

func (a *account) setSubnets(in *elbv2.SetSubnetsInput) (*elbv2.SetSubnetsOutput, error) {
	b, err := a.changeBalancer(in.LoadBalancerArn)
	if err != nil {
		return nil, err
	}
	ids, err := mappedSubnets(in.Subnets, in.SubnetMappings)
	if err != nil {
		return nil, err
	}
	subnets, err := a.balancerSubnets(ids, b.vpc, b.scheme)
	if err := cmp.Or(err, b.fixAddresses(ids, in.SubnetMappings)); err != nil {
		return nil, err
	}
	for _, s := range subnets {
		if i := slices.Index(b.sites.zones(), s.zone.Name); b.isNetwork() && i >= 0 && b.sites[i].subnet != s.id {
			return nil, misconfigured("The subnet in %s must be removed before another is added there", s.zone.Name)
		}
	}
	b.addressType, b.sourceNAT = cmp.Or(in.IpAddressType, b.addressType), cmp.Or(in.EnablePrefixForIpv6SourceNat, b.sourceNAT)
	err = a.placeBalancer(b, subnets)
	return &elbv2.SetSubnetsOutput{AvailabilityZones: b.reply().AvailabilityZones, IpAddressType: b.addressType}, err
}

func (a *account) setIPAddressType(in *elbv2.SetIpAddressTypeInput) (*elbv2.SetIpAddressTypeOutput, error) {
	b, err := a.changeBalancer(in.LoadBalancerArn)
	if err != nil {
		return nil, err
	}
	b.addressType = in.IpAddressType
	return &elbv2.SetIpAddressTypeOutput{IpAddressType: b.addressType}, a.placeBalancer(b, convert(b.sites.subnets(), a.subnets.Get))
}

func (a *account) setSecurityGroups(in *elbv2.SetSecurityGroupsInput) (*elbv2.SetSecurityGroupsOutput, error) {
	b, err := a.changeBalancer(in.LoadBalancerArn)
	switch {
	case err != nil:
		return nil, err
	case len(b.groups) == 0:
		return nil, misconfigured("You cannot set security groups on a Network Load Balancer which was created without any")
	case len(in.SecurityGroups) == 0:
		return nil, invalid("A security group must be specified")
	}
	b.groups, b.privateLink = distinct(in.SecurityGroups), string(in.EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic)
	a.regroup(b.sites, b.groups)
	return &elbv2.SetSecurityGroupsOutput{SecurityGroupIds: slices.Clone(b.groups)}, a.checkBalancerGroups(b.groups, b.vpc)
}

func (a *account) describeLoadBalancers(in *elbv2.DescribeLoadBalancersInput) (*elbv2.DescribeLoadBalancersOutput, error) {
	keys, find := in.Names, a.balancers.named
	if len(in.LoadBalancerArns) > 0 {
		if len(keys) > 0 {
			return nil, invalid("Load balancer names and load balancer ARNs cannot be specified at the same time")
		}
		keys, find = in.LoadBalancerArns, a.findBalancer
	}
	page, next, err := a.balancers.list(keys, find, in.PageSize, in.Marker)
	return &elbv2.DescribeLoadBalancersOutput{LoadBalancers: convert(page, (*balancer).reply), NextMarker: next}, err
}

func (b *balancer) reply() types.LoadBalancer {
	return types.LoadBalancer{
		LoadBalancerArn: ptr(b.id), LoadBalancerName: ptr(b.name), VpcId: ptr(b.vpc), CreatedTime: ptr(b.created),
		State: &types.LoadBalancerState{Code: types.LoadBalancerStateEnum(b.state)},
		Type:  b.kind, Scheme: types.LoadBalancerSchemeEnum(b.scheme), IpAddressType: b.addressType, EnablePrefixForIpv6SourceNat: b.sourceNAT,
		DNSName: ptr(b.dnsName), CanonicalHostedZoneId: ptr(elbZoneID), SecurityGroups: slices.Clone(b.groups),
		EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic: optional(b.privateLink),
		AvailabilityZones: convert(b.sites, func(s site) types.AvailabilityZone {
			zone := types.AvailabilityZone{ZoneName: &s.zone, SubnetId: &s.subnet, LoadBalancerAddresses: []types.LoadBalancerAddress{}}
			if address, ok := b.fixed[s.subnet]; ok {
				zone.LoadBalancerAddresses = []types.LoadBalancerAddress{{AllocationId: optional(address.allocation), PrivateIPv4Address: optional(address.private)}}
			}
			return zone
		}),
	}
}
