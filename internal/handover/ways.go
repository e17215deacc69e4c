package handover

import (
	"net/netip"
	"slices"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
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

func (n Name) isFor(ref plan.Reference) bool {
	return n.Target.Kind == ref.Kind && n.Target.Name == ref.Name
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

// IsNamed reports whether a record is to lead to a machine or a load balancer.
func (m *Map) IsNamed(ref plan.Reference) bool {
	return slices.ContainsFunc(m.names, func(name Name) bool { return name.isFor(ref) })
}
