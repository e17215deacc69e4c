package securitygroup

import (
	"math"
	"net/netip"
	"slices"

	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lists"
	"github.com/awsinfra/awsinfra/plan"
)

// fact describes a rule of a group to the hand-over.
func (dir direction) fact(group string, g Grant) handover.Rule {
	g = g.Key()
	r := handover.Rule{Group: group, Peer: g.GroupID, Range: g.CIDR, PrefixList: g.PrefixListID, Egress: dir == egress}
	r.FromPort, r.ToPort = g.span()
	if g.Protocol != AllProtocols {
		r.Protocol = string(g.Protocol)
	}
	return r
}

// span returns a canonical grant's ports. Of ICMP, the type is a port's high byte and the code its low one.
func (g Grant) span() (from, to int32) {
	switch {
	case g.Protocol.hasPorts():
		return g.FromPort, g.ToPort
	case g.FromPort == anyPort:
		return 0, math.MaxUint16
	case g.ToPort == anyPort:
		return g.FromPort << 8, g.FromPort<<8 | math.MaxUint8
	}
	return g.FromPort<<8 | g.ToPort, g.FromPort<<8 | g.ToPort
}

func (dir direction) facts(group string, grants []Grant) []handover.Rule {
	return lists.Map(grants, func(g Grant) handover.Rule { return dir.fact(group, g) })
}

// stateWanted tells the hand-over of the rules that a group is to have in one direction.
func (m member) stateWanted(d *engine.Draft, dir direction, want wanted) {
	present := map[Grant]bool{}
	for _, g := range m.observed.grants(dir) {
		present[g.Key()] = true
	}
	grants := slices.Concat(want.known, want.toNewPeers)
	rules := dir.facts(engine.Label(m.ref), grants)
	for i, g := range grants {
		rules[i].Missing = !present[g.Key()]
	}
	handover.Of(d).AddRules(nil, rules)
	if dir == egress && !m.foreign() {
		handover.Of(d).AddGroup(engine.Label(m.ref), m.keepsDefaultEgress())
	}
}

// neededRules are dropped ones that traffic which the spec keeps still goes through.
type neededRules struct {
	grants []ObservedGrant
	until  []engine.Condition
}

// revokeOnceSpare revokes them after that traffic has moved. Launches into the group do not wait for it.
func (p *planner) revokeOnceSpare(s side, needed neededRules) {
	if len(needed.grants) == 0 {
		return
	}
	step := s.interruptingRevoke(needed.grants)
	step.Name, step.Enables = s.name+" (after the move)", engine.AllUnused(peerGroups(needed.grants)...)
	step.Awaits = slices.Concat(needed.until, engine.AllDone(engine.Creating(kind.Rule, s.name)))
	p.Add(step)
}

// withhold plans, in a step of their own, the new grants that would open what neither spec does.
// It returns the rest, and those grants with the condition that they are authorized.
func (p *planner) withhold(m member, s side, grants []Grant) (rest []Grant, withheld neededRules) {
	hasWayOut := len(p.nat.CIDRs) > 0 || p.nat.Incomplete
	if m.foreign() || s.dir == egress && hasWayOut { // The successors may reach the internet too.
		return grants, withheld
	}
	r := &replacement{side: s, partial: true}
	r.name += " (after the move)"
	step := engine.Step{Calls: s.dir.authorizeCalls(), Do: r.authorize}
	var fields []plan.Field
	for _, g := range grants {
		until := handover.Of(p.Draft).Exposure(s.dir.fact(m.ref.ID, g))
		if !hasWayOut {
			until = append(until, handover.Of(p.Draft).ExposureInside(s.dir.fact(m.ref.ID, g))...)
		}
		if len(until) == 0 {
			rest = append(rest, g)
			continue
		}
		rest = append(rest, p.privatePartsOf(m, s.dir, g)...)
		r.add, step.Prefers = append(r.add, g), append(step.Prefers, until...)
		withheld.grants = append(withheld.grants, ObservedGrant{Grant: g})
		fields = append(fields, plan.Field{Name: g.traffic(), To: g.described(g.peer())})
	}
	if len(r.add) > 0 {
		step.Change, step.Enables = r.change(plan.Create, fields), p.admitsNAT(r.add)
		withheld.until = engine.AllDone(step.Key())
		p.Add(step)
	}
	return rest, withheld
}

// fromOldSources returns the grants by which a group's rules for the NAT addresses also admit those that are on their way out.
func (p *planner) fromOldSources(m member, s side) (grants []Grant) {
	if len(p.nat.CIDRs) == 0 && !p.nat.Incomplete {
		return nil
	}
	for _, source := range handover.Of(p.Draft).OldSources(engine.Label(m.ref)) {
		for _, rule := range m.rules(ingress) {
			g, _ := rule.parse(check.Root())
			g.CIDR = netip.PrefixFrom(source.Address, source.Address.BitLen())
			if !rule.NATAddresses || g.needsIPv6() || slices.Contains(p.nat.CIDRs, g.CIDR.String()) {
				continue
			}
			grants = append(grants, g)
			revoke := s.revokeStep([]ObservedGrant{{Grant: g}})
			revoke.Name += " (old NAT addresses)"
			revoke.Interrupt("closes what it admits from them, once no route leads there")
			p.Foresee(revoke.Change, source.Until)
		}
	}
	return distinct(grants)
}

// privateRanges are those from which clients may come without passing the internet.
var privateRanges = []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"}

// privatePartsOf returns the grants that stand in for a withheld one, and that the group lacks. They are revoked after it has come.
func (p *planner) privatePartsOf(m member, dir direction, withheld Grant) (parts []Grant) {
	if !handover.Of(p.Draft).AdmitsInsideFirst(dir.fact(m.ref.ID, withheld)) {
		return nil
	}
	for _, text := range slices.Concat(privateRanges, p.vpc.CIDRs) {
		part := withheld
		part.CIDR = parseRange(text)
		if coveredBy(part, []Grant{withheld}) && !coveredBy(part, slices.Concat(parts, plain(m.observed.grants(dir)))) {
			parts = append(parts, part)
		}
	}
	return parts
}
