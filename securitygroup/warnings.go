package securitygroup

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/scope"
)

// warnOfIgnoredFields points at the fields, rules aside, that are legal but do nothing.
func (p *planner) warnOfIgnoredFields() {
	for _, g := range p.spec.Groups {
		if g.foreign() && g.Shared {
			p.Warn(kind.SecurityGroup, g.name(), "shared has no effect, as others' rules always stay in a group given by id")
		}
	}
	if p.Handles(kind.VPC) { // A cluster fills in the fields below from its own.
		return
	}
	if p.spec.VPC != (scope.Ref{}) && !p.spec.needsVPC() {
		p.Warn(kind.VPC, p.spec.VPC.String(), "vpc has no effect, as no group is created and no rule has vpcRanges")
	}
	if len(p.spec.Tags) > 0 && !p.spec.ownsGroups() {
		p.Warn(kind.VPC, p.spec.vpc().String(), "tags has no effect, as no group is created")
	}
}

// warnOfRules points at rules that EC2 accepts, but that do not do what they seem to.
func (p *planner) warnOfRules(s side, rules []Rule, grants []Grant) {
	warnings := lostDescriptions(grants)
	for _, rule := range rules {
		g := rule.parseService(check.Root())
		warnings = slices.Concat(warnings, serviceWarnings(rule, g), rangeWarnings(rule, g), p.peerWarnings(s, rule, g))
	}
	for _, warning := range sorted.NonEmpty(sorted.Set(warnings)...) {
		p.Warn(kind.Rule, s.name, "%s", warning)
	}
}

func serviceWarnings(rule Rule, g Grant) []string {
	switch {
	case g.Protocol == AllProtocols && rule.narrowsPorts():
		return []string{"a rule for all protocols opens every port; the ports given are ignored"}
	case !g.Protocol.hasPorts() && !g.Protocol.hasTypes() && rule.narrowsPorts():
		return []string{"a rule for " + g.traffic() + " allows all of it; the ports given are ignored"}
	case g.Protocol.hasPorts():
		return []string{check.MisreadPorts(g.FromPort, g.ToPort)}
	case g.Protocol.hasTypes():
		return []string{check.MisreadICMP(g.Protocol == ICMPv6, g.FromPort, g.ToPort, netip.Prefix{})}
	}
	return nil
}

// rangeWarnings has an empty one for each range that is as it seems.
func rangeWarnings(rule Rule, g Grant) (warnings []string) {
	for _, cidr := range rule.CIDRs {
		warnings = append(warnings, check.MisreadRange(cidr))
		if g.Protocol.hasTypes() {
			warnings = append(warnings, check.MisreadICMP(g.Protocol == ICMPv6, g.FromPort, g.ToPort, parseRange(cidr)))
		}
	}
	return warnings
}

func (p *planner) peerWarnings(s side, rule Rule, g Grant) (warnings []string) {
	if rule.NATAddresses && p.nat.ID != "" && len(p.nat.CIDRs) == 0 && !p.nat.Incomplete {
		warnings = append(warnings, "natAddresses has no effect on "+g.traffic()+", as no subnet routes to a NAT gateway with a public address")
	}
	if !s.ipv4Only || p.vpc.Incomplete {
		return warnings
	}
	if rule.VPCRanges && g.needsIPv6() {
		warnings = append(warnings, "vpcRanges has no effect on "+g.traffic()+", as the VPC has no IPv6 range")
	}
	for _, cidr := range rule.CIDRs {
		// A rule for everyone commonly lists ::/0 beside 0.0.0.0/0, and loses nothing by it.
		if isIPv6(cidr) && parseRange(cidr).Bits() > 0 && g.Protocol != ICMP {
			warnings = append(warnings, parseRange(cidr).Masked().String()+" has no effect, as the VPC has no IPv6 range")
		}
	}
	return warnings
}

func isIPv6(cidr string) bool { return parseRange(cidr).Addr().Is6() }

// lostDescriptions names the descriptions of repeated rules that another one displaces.
func lostDescriptions(grants []Grant) (warnings []string) {
	standing := map[Grant]string{}
	for _, g := range grants {
		if g.Description != "" {
			standing[g.Key()] = firstSet(standing[g.Key()], g.Description)
		}
	}
	for _, g := range grants {
		if g.Description != "" && g.Description != standing[g.Key()] {
			warnings = append(warnings, fmt.Sprintf("the description %q has no effect, as the same rule also has %q", g.Description, standing[g.Key()]))
		}
	}
	return warnings
}
