package securitygroup

import (
	"net/netip"
	"slices"
)

// stillAllows reports whether the rules that stay plainly allow all that g does.
func (s side) stillAllows(g Grant) bool {
	openToAll := func(unspecified netip.Addr) bool {
		wide := g.service()
		wide.CIDR = netip.PrefixFrom(unspecified, 0)
		return coveredBy(wide, s.staying)
	}
	noIPv6 := s.ipv4Only && g.GroupID != ""
	return coveredBy(g, s.staying) || openToAll(netip.IPv4Unspecified()) && (noIPv6 || openToAll(netip.IPv6Unspecified()))
}

// coveredBy reports whether one of others allows all that g does.
func coveredBy(g Grant, others []Grant) bool {
	rule := ingress.fact("", g) // Neither the group nor the direction matters.
	return slices.ContainsFunc(others, func(other Grant) bool { return ingress.fact("", other).Covers(rule) })
}

// takesOverFrom reports whether one of some grants may allow a packet that an old one does, peers included.
func (dir direction) takesOverFrom(old Grant, grants []Grant) bool {
	return slices.ContainsFunc(dir.facts("", grants), dir.fact("", old).MayShareTraffic)
}

func overlapsAny(g Grant, others []Grant) bool { return slices.ContainsFunc(others, g.Key().overlaps) }
