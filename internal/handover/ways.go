package handover

import (
	"net/netip"
	"slices"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lists"
	"github.com/awsinfra/awsinfra/plan"
)

// An old way and a new one may together let through what neither spec does, as an old route and a new rule can.
// So what the spec simply drops is closed before anything is opened. A way that a successor takes over is another matter:
//
//	The edit                                                  What waits
//	Servers lose their public addresses, and get a wide rule  The rule, until the old ones are gone
//	A name leaves a load balancer, which is to admit more     The rule, until no client has that name
//	A name leaves a public address, and a subnet gets a NAT   The route, until no client has that address
//	A name moves inside the VPC, and a subnet loses its NAT   The same, and so does a rule that admits the NAT gateway

// Closed says that the ways which the spec simply drops are closed.
type Closed struct{}

// Subject returns the same for every pass.
func (Closed) Subject() string { return "all" }

// Narrowed says the same of the rules that are revoked as soon as others of their group are authorized.
type Narrowed struct{}

// Subject returns the same for every pass.
func (Narrowed) Subject() string { return "all" }

// Guarded says the same of the closings that take some steps: a network ACL that is to deny more, and a route
// that is deleted once an endpoint serves in its place. Those may need an opening themselves, so it is only preferred.
type Guarded struct{}

// Subject returns the same for every pass.
func (Guarded) Subject() string { return "all" }

// Opens makes a step that opens a way wait for those that close one. A rule cannot wait for [Narrowed], so it does not use this.
func Opens(step *engine.Step) {
	step.Awaits, step.Prefers = append(step.Awaits, Closed{}, Narrowed{}), append(step.Prefers, Guarded{})
}

// Closes states a step that closes a way. Unless it has something to wait for, it comes before [Closed].
func (m *Map) Closes(step engine.Step) { m.closings = append(m.closings, step) }

// ClosesMoreThanRules reports whether some opening may have to wait for a route, an address or a network ACL.
func (m *Map) ClosesMoreThanRules() bool {
	return slices.ContainsFunc(m.closings, func(step engine.Step) bool { return step.Kind != kind.Rule }) || m.d.Enables(Guarded{})
}

func (m *Map) judgeClosings() {
	for _, step := range m.closings {
		switch {
		case slices.ContainsFunc(step.Awaits, m.d.Enables):
		case slices.ContainsFunc(step.Prefers, m.d.Enables):
			m.d.Enable(step.Key(), Guarded{})
		default:
			m.d.Enable(step.Key(), Closed{})
		}
	}
}

// Front is a load balancer.
type Front struct {
	plan.Reference
	Internal bool
	// Deletion is the key of the step that prunes it, if there is one.
	Deletion plan.Key
}

// AddFront states a load balancer that exists, or is to be created.
func (m *Map) AddFront(front Front) { m.fronts = append(m.fronts, front) }

// Unreachable says that the load balancers which are pruned no longer send anything to the resource with this ID.
type Unreachable string

// Subject returns the ID.
func (c Unreachable) Subject() string { return string(c) }

// Name is a DNS record that is to lead to a machine or a load balancer.
type Name struct {
	Target plan.Reference
	// Public says that it gives the machine's public address.
	Public bool
	// Left are the addresses and DNS names that it leaves, or that clients may still have.
	Left []string
}

// AddName states a record.
func (m *Map) AddName(name Name) { m.names = append(m.names, name) }

func (m *Map) leadsInside(name Name) bool {
	if name.Target.Kind == kind.Instance {
		return !name.Public
	}
	if name.Target.Kind == kind.Endpoint {
		return true
	}
	return slices.ContainsFunc(m.fronts, func(f Front) bool { return f.Internal && f.Name == name.Target.Name && f.ID == name.Target.ID })
}

func (m *Map) isPublic(address string) bool {
	if ip, err := netip.ParseAddr(address); err == nil {
		return !ip.IsPrivate()
	}
	return slices.ContainsFunc(m.fronts, func(f Front) bool { return !f.Internal && slices.Contains(m.links[address], f.ID) })
}

// publicLeft returns the conditions that no client has a public address which some of the names leave.
func (m *Map) publicLeft(counts func(Name) bool) (conditions []engine.Condition) {
	for _, name := range m.names {
		for _, address := range name.Left {
			if m.isPublic(address) && counts(name) {
				conditions = append(conditions, Idle(address))
			}
		}
	}
	return conditions
}

// NeedOfWayOut returns what must hold before some subnets lose their default route. Their clients reach a name that moves
// inside the VPC by that route, for as long as they have the old answer. A new server must not get the route, though.
func (m *Map) NeedOfWayOut(subnetIDs []string) []engine.Condition {
	if slices.ContainsFunc(m.servers, func(s *Server) bool { return s.Incomplete && s.isToBeIn(subnetIDs) }) {
		return nil
	}
	return m.publicLeft(m.leadsInside)
}

func (s *Server) isToBeIn(subnetIDs []string) bool {
	return s.Fate == Listed && slices.ContainsFunc(s.Subnets, func(id string) bool { return slices.Contains(subnetIDs, id) })
}

// BeforeWayOut returns what should hold before some subnets get a default route. Their clients would reach
// what a name is leaving, which may admit more than its successor. Servers that must prove themselves get theirs at once.
func (m *Map) BeforeWayOut(subnetIDs []string) []engine.Condition {
	if slices.ContainsFunc(m.servers, func(s *Server) bool { return s.isToBeIn(subnetIDs) && (s.Incomplete || len(s.Destinations) > 0) }) {
		return nil
	}
	return m.publicLeft(func(Name) bool { return true })
}

// WayOut says that the subnets which are to get a default route, or another one, have it.
type WayOut struct{}

// Subject returns the same for every pass.
func (WayOut) Subject() string { return "all" }

// BeforeMove returns what should hold before a name leaves some addresses.
// Clients in the VPC reach a private one with no route, and need a way out once the name leads outside.
func (m *Map) BeforeMove(name Name) []engine.Condition {
	if name.Target.Kind == "" || m.leadsInside(name) || !slices.ContainsFunc(name.Left, func(address string) bool { return !m.isPublic(address) }) {
		return nil
	}
	return []engine.Condition{WayOut{}}
}

// Exposure returns what should hold before a group gets a rule, which would open what neither spec does.
func (m *Map) Exposure(r Rule) []engine.Condition {
	if m.Allows(r) {
		return nil
	}
	return slices.Concat(m.exposureOfServers(r), m.exposureOfFronts(r), m.exposureOfNames(r), m.exposureOfEndpoints(r), m.exposureToWaysOut(r))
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

// isNamedFromOutside reports whether a record is to give the public address of something in a group.
func (m *Map) isNamedFromOutside(group string) bool {
	return slices.ContainsFunc(m.names, func(name Name) bool {
		return !m.leadsInside(name) && slices.ContainsFunc(m.occupants, func(o Occupant) bool {
			return o.Kind == name.Target.Kind && o.Name == name.Target.Name && slices.Contains(o.Wants, group)
		})
	})
}

// AdmitsInsideFirst reports a rule that waits for a route or a load balancer to go, and whose private ranges the name that moves inside needs at once.
func (m *Map) AdmitsInsideFirst(r Rule) bool {
	return len(m.exposureToWaysOut(r))+len(m.exposureOfFronts(r)) > 0
}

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
	return slices.ContainsFunc(m.occupants, func(o Occupant) bool {
		return o.Kind == kind.LoadBalancer && slices.Contains(o.Wants, group)
	})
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
	for _, o := range m.occupants {
		facesInternet := slices.ContainsFunc(m.fronts, func(f Front) bool { return !f.Internal && f.Name == o.Name && f.ID == o.ID })
		switch facesInternet = facesInternet && o.Kind == kind.LoadBalancer; {
		case o.Fate == Listed && slices.Contains(o.Wants, r.Group) && (facesInternet || o.WantsPublic):
			return nil
		case !facesInternet || !slices.Contains(o.Has, r.Group):
		case o.Fate == Retired:
			until = append(until, engine.Done(engine.Removing(o.Kind, o.Name)))
		case o.Fate == Unlisted && m.losesAName(o.ID):
			until = append(until, Idle(o.ID))
		}
	}
	return until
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
	for _, o := range m.occupants {
		needsRule := o.WantsPublic || o.Kind == kind.LoadBalancer || m.IsNamed(o.Reference) && !passesName
		switch {
		case o.Fate == Listed && slices.Contains(o.Wants, r.Group) && needsRule:
			return nil
		case !o.Public || !slices.Contains(o.Has, r.Group):
		case o.Fate == Retired:
			until = append(until, engine.Done(engine.Removing(o.Kind, o.Name)))
		case o.Fate == Listed && o.Kind == kind.ScalingGroup:
			until = append(until, Replaced{})
		case o.Fate == Listed:
			until = append(until, engine.Done(engine.Updating(kind.Interface, o.Name)))
		}
	}
	return until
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

// IsNamed reports whether a record is to lead to a machine or a load balancer.
func (m *Map) IsNamed(ref plan.Reference) bool {
	return slices.ContainsFunc(m.names, func(name Name) bool { return name.Target.Kind == ref.Kind && name.Target.Name == ref.Name })
}
