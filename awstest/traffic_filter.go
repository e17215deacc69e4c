package awstest

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Security groups and network ACLs. A group remembers a connection and lets its replies pass. An ACL does not.

// leave takes a connection out of the interface and the subnet of its sender.
func (t *tracer) leave(c connection) bool {
	return t.passGroups(c, c.from.nic, c.to, true) && t.passACL(c, c.from.nic, c.to, true)
}

// enter takes a connection into the subnet and the interface of its receiver.
func (t *tracer) enter(c connection) bool {
	return t.passACL(c, c.to.nic, c.from, false) && t.passGroups(c, c.to.nic, c.from, false)
}

func direction(egress bool) string {
	if egress {
		return "egress"
	}
	return "ingress"
}

func toOrFrom(egress bool) string {
	if egress {
		return "to"
	}
	return "from"
}

func (t *tracer) passGroups(c connection, n *networkInterface, peer host, egress bool) bool {
	if len(n.groups) == 0 { // A NAT gateway has none, and a network load balancer need not.
		return true
	}
	for _, id := range n.groups {
		g := t.groups.Get(id)
		if g == nil {
			continue
		}
		for i := range g.rules {
			if r := &g.rules[i]; r.egress == egress && r.covers(c) && t.isPeer(r.ruleKey, peer) {
				return t.pass(Hop{KindSecurityGroup, id, direction(egress)})
			}
		}
	}
	return t.stop(Hop{KindSecurityGroup, n.groups[0], direction(egress)}, "no rule of %s allows %s %d %s %s",
		strings.Join(n.groups, " or "), c.protocol, c.port, toOrFrom(egress), peer.addr)
}

func (t traffic) covers(c connection) bool {
	return t.protocol == "-1" || t.protocol == c.protocol && t.from <= c.port && c.port <= t.to
}

func (a *account) isPeer(r ruleKey, peer host) bool {
	if r.peerKind() == groupPeer {
		return peer.nic != nil && slices.Contains(peer.nic.groups, r.peer)
	}
	return a.matchLength(r.peer, peer.addr) >= 0
}

// matchLength returns the length of the longest prefix by which a range or a prefix list has an address, or -1.
func (a *account) matchLength(rangeOrList string, addr netip.Addr) int {
	entries := a.prefixListEntries[rangeOrList]
	if prefixOf(rangeOrList) != "pl" {
		cidr, _ := netip.ParsePrefix(rangeOrList) // It was checked when it was stored.
		entries = []netip.Prefix{cidr}
	}
	longest := -1
	for _, cidr := range entries {
		if cidr.Contains(addr) {
			longest = max(longest, cidr.Bits())
		}
	}
	return longest
}

// passACL judges a connection and its replies at the edge of an interface's subnet. If only some of the
// client's ports get a reply, then one path stops here and another goes on.
func (t *tracer) passACL(c connection, n *networkInterface, peer host, egress bool) bool {
	if peer.nic != nil && peer.nic.subnet == n.subnet {
		return true
	}
	s := t.subnets.Get(n.subnet)
	acl := t.networkACLs.Get(s.aclID())
	hop := Hop{KindNetworkACL, acl.id, direction(egress)}
	if !acl.allows(egress, c.protocol, c.port, peer.addr) {
		return t.stop(hop, "the ACL of %s denies %s %d %s %s", s.id, c.protocol, c.port, toOrFrom(egress), peer.addr)
	}
	some, all := acl.allowsRange(!egress, c.protocol, c.replyPorts, peer.addr)
	if !all {
		ports := fmt.Sprintf("ports %d-%d", c.replyPorts.from, c.replyPorts.to)
		if some {
			ports = "some of " + ports
		}
		t.stop(Hop{KindNetworkACL, acl.id, direction(!egress)}, "the ACL of %s denies the reply %s %s on %s",
			s.id, toOrFrom(!egress), peer.addr, ports)
	}
	return some && t.pass(hop)
}

var protocolNumbers = map[string]int{tcp: 6, udp: 17}

// allows follows the matching entry that has the lowest number.
func (n *networkACL) allows(egress bool, protocol string, port int32, peer netip.Addr) bool {
	first := aclEntry{number: closingDeny}
	for _, e := range n.entries {
		covers := e.protocol == -1 || e.protocol == protocolNumbers[protocol] && e.from <= port && port <= e.to
		if e.egress == egress && e.number < first.number && covers && e.cidr.Contains(peer) {
			first = e
		}
	}
	return first.action == types.RuleActionAllow
}

// allowsRange tries the first port, and each one at which an entry begins or ceases to apply.
func (n *networkACL) allowsRange(egress bool, protocol string, ports portRange, peer netip.Addr) (some, all bool) {
	some = n.allows(egress, protocol, ports.from, peer)
	all = some
	for _, e := range n.entries {
		for _, port := range [...]int32{e.from, e.to + 1} {
			if ports.from < port && port <= ports.to {
				allowed := n.allows(egress, protocol, port, peer)
				some, all = some || allowed, all && allowed
			}
		}
	}
	return some, all
}

// SetPrefixListEntries replaces the ranges that a prefix list stands for in rules and routes.
// A list from [Cloud.AddPrefixList] starts with none.
func (c *Cloud) SetPrefixListEntries(id string, entries ...netip.Prefix) (err error) {
	c.with(func(a *account) {
		var list *prefixList
		if list, err = a.findPrefixList(id); err != nil {
			return
		}
		for _, entry := range entries {
			if !entry.IsValid() || entry.Addr().Is6() != list.IPv6 {
				err = invalidValue("The entry '%s' is not a range of the list's address family", entry)
				return
			}
		}
		a.prefixListEntries[id] = slices.Clone(entries)
	})
	if err != nil {
		return fmt.Errorf("awstest: setting the entries of a prefix list: %w", err)
	}
	return nil
}
