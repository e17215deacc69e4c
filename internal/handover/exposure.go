package handover

import (
	"net/netip"
	"slices"

	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lists"
	"github.com/awsinfra/awsinfra/plan"
)

// Exposure returns what should hold before a group gets a rule, which would open what neither spec does.
func (m *Map) Exposure(r Rule) []engine.Condition {
	if m.Allows(r) {
		return nil
	}
	return slices.Concat(m.exposureOfServers(r), m.exposureOfNames(r), m.exposureOfEndpoints(r), m.exposureOfPublicPart(r))
}

// exposureOfPublicPart is for a rule whose private ranges would open nothing.
func (m *Map) exposureOfPublicPart(r Rule) []engine.Condition {
	return slices.Concat(m.exposureOfFronts(r), m.exposureToWaysOut(r), m.exposureByWaysOut(r))
}

// DropsWayOut states the step that deletes a route to the NAT gateway with an address, once no name needs that.
func (m *Map) DropsWayOut(deletion plan.Key, source netip.Addr) {
	m.LeavesFrom(deletion, source)
	m.droppedWaysOut = append(m.droppedWaysOut, neededFlow{source: source, until: deletion})
}

// exposureToWaysOut is for servers with public addresses, which clients inside would reach by a NAT gateway that is dropped.
func (m *Map) exposureToWaysOut(r Rule) (until []engine.Condition) {
	if len(m.droppedWaysOut) == 0 || r.Egress {
		return nil
	}
	isPublic := func(o Occupant) bool {
		return o.Public && slices.Contains(o.Has, r.Group) || o.WantsPublic && slices.Contains(o.Wants, r.Group)
	}
	if m.provesThrough(r) || !slices.ContainsFunc(m.occupants, isPublic) || m.isNamedFromOutside(r.Group) {
		return nil
	}
	for _, way := range m.droppedWaysOut {
		if r.Range.Contains(way.source) {
			until = append(until, engine.Done(way.until))
		}
	}
	return until
}

// KeepsWayOut states the step that deletes a default route, once servers have moved or a name has.
func (m *Map) KeepsWayOut(deletion plan.Key) { m.keptWaysOut = append(m.keptWaysOut, deletion) }

// exposureByWaysOut is for an outbound rule of servers that are to have no way out, and still have one.
func (m *Map) exposureByWaysOut(r Rule) []engine.Condition {
	needsRule := func(o Occupant) bool { return o.WantsPublic || o.Kind == kind.LoadBalancer }
	if len(m.keptWaysOut) == 0 || !r.Egress || !r.isForPublicIPv4() || !m.isOccupied(r.Group) || m.isWantedBy(r.Group, needsRule) {
		return nil
	}
	return engine.AllDone(m.keptWaysOut...)
}

// isNamedFromOutside reports whether a record is to give the public address of something in a group.
func (m *Map) isNamedFromOutside(group string) bool {
	return slices.ContainsFunc(m.names, func(name Name) bool {
		return !m.leadsInside(name) && m.isWantedBy(group, func(o Occupant) bool { return name.isFor(o.Reference) })
	})
}

// AdmitsInsideFirst reports a rule that waits for a route or a load balancer to go, and whose private ranges the name that moves inside needs at once.
func (m *Map) AdmitsInsideFirst(r Rule) bool { return len(m.exposureOfPublicPart(r)) > 0 }

// DropsEndpoint states the step that deletes an interface endpoint.
func (m *Map) DropsEndpoint(deletion plan.Key) {
	m.droppedEndpoints = append(m.droppedEndpoints, deletion)
}

// exposureOfEndpoints is for a group that could reach no endpoint on a port so far. It would reach one that is dropped.
func (m *Map) exposureOfEndpoints(r Rule) []engine.Condition {
	if len(m.droppedEndpoints) == 0 || !r.Egress || !r.Range.IsValid() {
		return nil
	}
	wasOpen := slices.ContainsFunc(m.rulesOf[r.Group], r.overlaps)
	if wasOpen || m.isOfBalancer(r.Group) {
		return nil
	}
	return engine.AllDone(m.droppedEndpoints...)
}

// isOfBalancer reports a group that a load balancer is to be in. That reaches its targets by the group's outbound rules.
func (m *Map) isOfBalancer(group string) bool {
	return m.isWantedBy(group, func(o Occupant) bool { return o.Kind == kind.LoadBalancer })
}

// isWantedBy reports whether an occupant that passes a test is to be in a group.
func (m *Map) isWantedBy(group string, test func(Occupant) bool) bool {
	return slices.ContainsFunc(m.occupants, func(o Occupant) bool { return slices.Contains(o.Wants, group) && test(o) })
}

// exposureOfNames is for a load balancer that a name is leaving, or that is replaced. Clients would reach its new ports by that name.
func (m *Map) exposureOfNames(r Rule) (until []engine.Condition) {
	if r.Egress || !r.Range.IsValid() || m.provesThrough(r) {
		return nil
	}
	for _, o := range m.occupants {
		switch {
		case slices.Contains(o.Wants, r.Group) && m.IsNamed(o.Reference):
			return nil
		case r.Range.IsSingleIP() && r.isForPublicIPv4() && !m.facesInternet(o): // No such client reaches it, and a route may await the rule.
		case o.Kind == kind.LoadBalancer && slices.Contains(o.Has, r.Group) && m.losesAName(o.ID):
			until = append(until, Idle(o.ID))
		case o.Kind == kind.LoadBalancer && slices.Contains(o.Has, r.Group) && o.Fate == Retired:
			until = append(until, engine.Done(engine.Removing(o.Kind, o.Name)))
		}
	}
	return until
}

// ExposureInside returns what should hold before a group gets a rule in a VPC that is to have no way out. A name
// may move from a private address there to a public one. Clients inside would reach the rule's port only by the old answer.
func (m *Map) ExposureInside(r Rule) (until []engine.Condition) {
	if r.Egress || !r.Range.IsValid() || m.Allows(r) || m.provesThrough(r) {
		return nil
	}
	for _, name := range m.names {
		for _, o := range m.occupants {
			isLeft := func(address string) bool { return !m.isPublic(address) && slices.Contains(m.links[address], o.ID) }
			if len(m.BeforeMove(name)) > 0 && slices.Contains(o.Has, r.Group) && slices.ContainsFunc(name.Left, isLeft) {
				until = append(until, lists.Map(name.Left, func(address string) engine.Condition { return Idle(address) })...)
			}
		}
	}
	return until
}

// exposureOfFronts is for an internet-facing load balancer whose group is to have only private members.
func (m *Map) exposureOfFronts(r Rule) (until []engine.Condition) {
	if r.Egress || !r.Range.IsValid() || r.Range.Addr().IsPrivate() || m.provesThrough(r) {
		return nil
	}
	if m.isWantedBy(r.Group, func(o Occupant) bool { return m.facesInternet(o) || o.WantsPublic }) {
		return nil
	}
	for _, o := range m.occupants {
		switch {
		case !slices.Contains(o.Has, r.Group) || !m.facesInternet(o):
		case o.Fate == Retired:
			until = append(until, engine.Done(engine.Removing(o.Kind, o.Name)))
		case o.Fate == Unlisted:
			until = append(until, m.untilPruned(o, r))
		}
	}
	return until
}

func (m *Map) facesInternet(o Occupant) bool {
	return o.Kind == kind.LoadBalancer && slices.ContainsFunc(m.fronts, func(f Front) bool { return !f.Internal && f.Name == o.Name && f.ID == o.ID })
}

// exposureOfServers is for old servers with public addresses that their successors lack.
func (m *Map) exposureOfServers(r Rule) (until []engine.Condition) {
	if !r.isForPublicIPv4() || m.provesThrough(r) {
		return nil
	}
	// A name that comes from elsewhere needs the rule before it moves. One that comes from such a server has what it needs.
	passesName := slices.ContainsFunc(m.occupants, func(o Occupant) bool {
		return o.Public && slices.Contains(o.Has, r.Group) && m.losesAName(o.ID)
	})
	needsRule := func(o Occupant) bool {
		getsName := func(name Name) bool { return name.isFor(o.Reference) && len(name.Left) > 0 }
		return o.WantsPublic || o.Kind == kind.LoadBalancer || slices.ContainsFunc(m.names, getsName) && !passesName
	}
	if m.isWantedBy(r.Group, needsRule) {
		return nil
	}
	for _, o := range m.occupants {
		switch {
		case !o.Public || !slices.Contains(o.Has, r.Group):
		case o.Fate == Retired:
			until = append(until, engine.Done(engine.Removing(o.Kind, o.Name)))
		case o.Fate == Unlisted:
			until = append(until, m.untilPruned(o, r))
		case o.Kind == kind.ScalingGroup:
			until = append(until, Replaced{})
		default:
			until = append(until, engine.AllDone(engine.Updating(kind.Interface, o.Name), engine.Removing(kind.AddressAssociation, o.Name))...)
		}
	}
	return until
}

// untilPruned fails a rule that would open the internet to something which stays until a prune, and is meant only for private members.
func (m *Map) untilPruned(o Occupant, r Rule) engine.Condition {
	key := engine.Creating(kind.Successor, "of "+o.Name+" in "+r.Group)
	if !m.d.Enables(engine.Done(key)) {
		m.d.Hold(engine.Hold{Key: key, ID: o.ID, Passive: true, Message: r.Group + " gets its rules for public ranges after a prune"})
		m.d.Fail(o.Kind, o.Name, check.Invalid("prune",
			"a rule of %s for %s would also apply to %s, which is public and not in the spec; set prune, or use another group", r.Group, r.Range, o.Name))
	}
	return engine.Done(key)
}

// ExposureOfAddress returns what should hold before a machine in some groups gets an Elastic IP.
// Those may still have a rule for a public range that the spec drops, and that only an old server needs.
func (m *Map) ExposureOfAddress(groups []string) (until []engine.Condition) {
	for _, r := range m.rules {
		if !r.Egress && r.isForPublicIPv4() && slices.Contains(groups, r.Group) && !slices.Contains(m.wantedRules, r) {
			until = append(until, m.NeedOfRule(r).Until...)
		}
	}
	return until
}

func (r Rule) isForPublicIPv4() bool { return r.Range.Addr().Is4() && !r.Range.Addr().IsPrivate() }

// provesThrough reports whether successors may need a rule in order to pass their health checks.
func (m *Map) provesThrough(r Rule) bool {
	return !r.Egress && slices.ContainsFunc(m.pools, func(p *Pool) bool { return slices.ContainsFunc(p.WantedFlows, r.carries) })
}
