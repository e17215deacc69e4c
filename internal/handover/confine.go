package handover

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
)

// Servers may move to a narrower security group in an edit that gives their subnets a NAT gateway, an endpoint or a
// laxer ACL. The old group keeps its rules, as anyone may be in it. So the new way opens once they have left it:
//
//	They leave it                      Nothing needs the way first      A launch or a move may need it
//	In place, at once                  The way waits                    The way waits, and they wait for the way
//	By a rollout, or after a move      The way waits                    The edit is refused
//
// New members that have the old ones' software do not need the way in order to come up, as those run without it.

// Way is a default route, an endpoint or a laxer network ACL that some subnets are to get.
type Way struct {
	SubnetIDs []string
	// Opens reports whether some traffic that a rule allows passes only once the way is there.
	Opens func(Rule) bool
	// Closes reports the reverse, for an ACL that also denies more. It may be nil.
	Closes func(Rule) bool
	// Inbound marks a way that lets traffic in as well as out.
	Inbound bool
}

// WayToInternet returns the default route of some subnets.
func WayToInternet(subnetIDs []string) Way {
	return Way{SubnetIDs: subnetIDs, Opens: func(r Rule) bool { return r.Egress && r.isForPublicIPv4() }}
}

// WayToEndpoint returns an endpoint that some subnets do not reach yet.
func WayToEndpoint(subnetIDs []string) Way {
	return Way{SubnetIDs: subnetIDs, Opens: func(r Rule) bool { return r.Egress }}
}

// Confinement says when a [Way] may open.
type Confinement struct {
	// Until holds once the servers have left their wider groups.
	Until []engine.Condition
	// Late says that this may take a launch or a move, which therefore must not wait for the way.
	Late bool
	// Obstacle says why no order is safe, and what the user can do. It is empty if one is.
	Obstacle string
}

// Confine returns when a way may open.
func (m *Map) Confine(way Way) (c Confinement) {
	leavers := m.leaversOfWiderGroups(way)
	if len(leavers) == 0 {
		return c
	}
	need := m.needOfWay(way)
	for _, l := range leavers {
		held := m.NeedOfGroups(l.ID, l.groups)
		isLate := l.Fate == Retired || l.Kind == kind.ScalingGroup || held.Any()
		var obstacle string
		switch {
		case l.Fate == Unlisted:
			obstacle = "it stays as it is until a prune; set prune"
		case held.KeptFor != "":
			obstacle = held.KeptFor + " needs that; set prune"
		case m.needsGuard(l.Occupant, way):
			obstacle = "its new groups need the new ACL first" + twoEdits
		case isLate && need != "":
			obstacle = need + twoEdits
		}
		switch {
		case obstacle == "" && l.Fate == Retired:
			c.Until, c.Late = append(c.Until, engine.Done(engine.Removing(l.Kind, l.Name))), true
		case obstacle == "":
			c.Until, c.Late = append(c.Until, engine.AllUnused(l.groups...)...), c.Late || isLate
		case l.counts && m.knowsRulesOf(l.Wants):
			c.Obstacle = fmt.Sprintf("would open for %s %s what only %s allows, which it cannot leave first: %s",
				l.Kind, l.Name, summary(l.groups), obstacle)
		}
	}
	return c
}

const twoEdits = "; change the security groups in one edit, and the rest in another"

// needsGuard reports an occupant that is to join a group with a rule of which the way denies some traffic.
func (m *Map) needsGuard(o Occupant, way Way) bool {
	return way.Closes != nil && slices.ContainsFunc(o.Lacks, func(group string) bool {
		return slices.ContainsFunc(m.wantedRulesOf[group], way.Closes)
	})
}

// leaver is a server, with the groups that it is to leave and whose rules a way would bring to life.
type leaver struct {
	Occupant
	groups []string
	// counts is false for one that is dropped and serves nothing, of whose traffic the spec says nothing.
	counts bool
}

// leaversOfWiderGroups leaves out the members that the user keeps as they are. Those are drift.
func (m *Map) leaversOfWiderGroups(way Way) (leavers []leaver) {
	m.sortTargets()
	for _, s := range m.servers {
		subnetIDs := s.Subnets
		if s.Fate == Retired {
			subnetIDs = s.Leaves
		}
		if s.ID == "" || len(sorted.Common(subnetIDs, way.SubnetIDs)) == 0 {
			continue
		}
		hasOrDrains := func(p *Pool) bool { return s.isIn(p) || len(p.byServer[s]) > 0 }
		o, serves := m.occupantOf(s), slices.ContainsFunc(m.pools, hasOrDrains) || m.losesAName(s.ID)
		if s.Fate != Listed {
			o.Wants = m.groupsOfHeirs(s, serves)
		}
		if groups := m.widerGroupsOf(o, way); len(groups) > 0 && len(o.Wants) > 0 && (!o.Frozen || len(o.Lacks) == 0) {
			leavers = append(leavers, leaver{o, groups, s.Fate == Listed || serves})
		}
	}
	return leavers
}

// groupsOfHeirs returns the groups of the listed servers that are to be in a dropped one's pools, or that are newer and as much in service.
func (m *Map) groupsOfHeirs(s *Server, serves bool) (groups []string) {
	for _, next := range m.servers {
		isNewer := next.ID == "" || next.Created.After(s.Created)
		isToServe := slices.ContainsFunc(m.pools, next.joins) || m.IsNamed(next.Reference)
		takesOver := func(p *Pool) bool { return s.isIn(p) && next.joins(p) }
		if next.Fate == Listed && (isNewer && isToServe == serves || slices.ContainsFunc(m.pools, takesOver)) {
			groups = append(groups, m.occupantOf(next).Wants...)
		}
	}
	return sorted.Set(groups)
}

// widerGroupsOf returns the groups that an occupant is to leave, and that keep a rule for a range which its wanted ones lack.
func (m *Map) widerGroupsOf(o Occupant, way Way) (groups []string) {
	for _, group := range o.Has {
		isWider := func(r Rule) bool {
			wants := func(group string) bool { return m.isToAllow(group, r) }
			isKept := !m.knowsRulesOf([]string{group}) || wants(group)
			return r.Range.IsValid() && isKept && !slices.ContainsFunc(o.Wants, wants) && way.Opens(r)
		}
		if !slices.Contains(o.Wants, group) && slices.ContainsFunc(m.rulesOf[group], isWider) {
			groups = append(groups, group)
		}
	}
	return groups
}

func (m *Map) isToAllow(group string, r Rule) bool {
	return r.Egress && m.letsAllOut[group] || allows(m.wantedRulesOf[group], r)
}

// knowsRulesOf reports whether the spec has all the rules of some groups.
func (m *Map) knowsRulesOf(groups []string) bool {
	return !slices.ContainsFunc(groups, func(group string) bool { _, listed := m.letsAllOut[group]; return !listed })
}

// needOfWay says what may need a way before servers can leave their groups. It is empty if nothing does.
func (m *Map) needOfWay(way Way) string {
	if slices.ContainsFunc(m.d.Keys(), func(key plan.Key) bool { return key.Kind == kind.EKSNodeGroup }) {
		return "new nodes may need the way"
	}
	launches := false
	for _, s := range m.servers {
		if s.bootsNewSoftware() && s.isToBeIn(way.SubnetIDs) && m.goesOutBy(s, way) {
			return s.Kind + " " + s.Name + " may need the way to boot"
		}
		launches = launches || s.bootsNewSoftware()
	}
	movesTraffic := len(m.exits)+len(m.redirections) > 0
	if way.Inbound && (launches || movesTraffic) && m.comesInBy(way) {
		return "the traffic of its successors may need the way"
	}
	if !way.Inbound && slices.ContainsFunc(m.names, func(name Name) bool { return len(m.BeforeMove(name)) > 0 }) {
		return "a name that moves outside may need the way"
	}
	return ""
}

// bootsNewSoftware reports a listed server with an instance on its way whose needs are unknown.
func (s *Server) bootsNewSoftware() bool {
	return s.Fate == Listed && (s.ID == "" || s.NewSoftware || s.Incomplete && !s.isGroup() && !s.Down)
}

// goesOutBy reports whether a server's wanted groups let anything out by a way.
func (m *Map) goesOutBy(s *Server, way Way) bool {
	groups := m.occupantOf(s).Wants
	if len(groups) == 0 || !m.knowsRulesOf(groups) {
		return way.opensAnyEgress()
	}
	return slices.ContainsFunc(groups, func(group string) bool {
		return m.letsAllOut[group] && way.opensAnyEgress() ||
			slices.ContainsFunc(m.wantedRulesOf[group], func(r Rule) bool { return r.Egress && way.Opens(r) })
	})
}

func (w Way) opensAnyEgress() bool {
	allTo := func(unspecified netip.Addr) Rule { return Rule{Egress: true, Range: netip.PrefixFrom(unspecified, 0)} }
	return w.Opens(allTo(netip.IPv4Unspecified())) || w.Opens(allTo(netip.IPv6Unspecified()))
}

// comesInBy reports whether a way opens what a wanted rule admits, or what a load balancer is to send.
func (m *Map) comesInBy(way Way) bool {
	opensFlow := func(flow Flow) bool {
		r := Rule{Protocol: flow.Protocol, FromPort: flow.Port, ToPort: flow.Port}
		sent := r
		sent.Egress = true
		return way.Opens(r) || way.Opens(sent)
	}
	return slices.ContainsFunc(m.wantedRules, func(r Rule) bool { return !r.Egress && way.Opens(r) }) ||
		slices.ContainsFunc(m.pools, func(p *Pool) bool { return slices.ContainsFunc(p.WantedFlows, opensFlow) })
}
