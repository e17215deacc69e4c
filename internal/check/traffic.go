package check

import (
	"fmt"
	"net/netip"

	"github.com/awsinfra/awsinfra/scope"
)

// InterfaceGroups checks that a network interface can have so many security groups, at the highest quota.
func (p Path) InterfaceGroups(groups []scope.Ref) {
	const most = 16
	distinct := map[scope.Ref]bool{}
	for _, group := range groups {
		distinct[group] = true
	}
	if len(distinct) > most {
		p.Errorf("has %d groups; the most is %d", len(distinct), most)
	}
}

// The functions below are for warnings. Each says how AWS reads something that is
// legal, if that is unlikely to be what was meant. Otherwise it returns "".

// MisreadRange looks at a range, or a bare address, as it was written.
func MisreadRange(text string) string {
	prefix, err := netip.ParsePrefix(text)
	if address, notAddress := netip.ParseAddr(text); notAddress == nil {
		prefix, err = netip.PrefixFrom(address, address.BitLen()), nil
	}
	switch address := prefix.Addr(); {
	case err != nil:
		return ""
	case address.IsUnspecified() && prefix.IsSingleIP():
		return fmt.Sprintf("%s is one address, which nobody has; for everyone, write %s/0", text, address)
	case prefix != prefix.Masked():
		return fmt.Sprintf("%s stands for all of %s, as AWS clears its host bits; for one address, write %s/%d",
			text, prefix.Masked(), address, address.BitLen())
	}
	return ""
}

// MisreadPorts looks at the ports of TCP or UDP.
func MisreadPorts(from, to int32) string {
	if from == 0 && to == 0 {
		return "the ports 0 to 0 are only port 0, which nothing uses; for all ports, set toPort to 65535"
	}
	return ""
}

// MisreadICMP looks at ICMP, or ICMPv6 if v6 is set, with a range that may be invalid for a peer of another sort.
func MisreadICMP(v6 bool, icmpType, code int32, peer netip.Prefix) string {
	isEcho := !v6 && (icmpType == 0 || icmpType == 8) || v6 && (icmpType == 128 || icmpType == 129)
	switch {
	case !v6 && peer.Addr().Is6():
		return "icmp with an IPv6 range allows no ICMPv6; use icmpv6"
	case v6 && peer.Addr().Is4():
		return "icmpv6 with an IPv4 range allows no ICMP; use icmp"
	case isEcho && code > 0:
		return fmt.Sprintf("the ICMP type %d has no code %d; toPort is the code, so leave it out", icmpType, code)
	}
	return ""
}
