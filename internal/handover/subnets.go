package handover

import (
	"slices"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// A zone or a subnet that the spec takes from some servers keeps serving them until they have left it.

// Spreading returns what must hold before a scaling group gains some zones. A
// pool that it is yet to leave would get nothing from members in a zone that it lacks.
func (m *Map) Spreading(s *Server, zones []string) (conditions []engine.Condition) {
	for _, p := range m.pools {
		if len(s.Instances) > 0 && s.detachesFrom(p) && len(sorted.Without(zones, p.Zones)) > 0 {
			conditions = append(conditions, Detached(p.ID))
		}
	}
	return conditions
}

// Vacated says that the scaling group with this ID has no member left in a zone that it gives up.
type Vacated string

// Subject returns the group's ID.
func (c Vacated) Subject() string { return string(c) }

// Vacating returns what must hold before a load balancer leaves a zone, for the sake of the scaling groups behind it.
func (m *Map) Vacating(balancerID, zone string) (conditions []engine.Condition) {
	var seen []*Server
	for _, id := range m.behind(balancerID) {
		s := m.serverOf[id]
		if s == nil || !s.isGroup() || s.Instances[id] != zone || slices.Contains(seen, s) {
			continue
		}
		if seen = append(seen, s); s.Fate == Unlisted { // It stays in the zone, so others must have the traffic.
			conditions = append(append(conditions, Idle(s.ID)), m.awaitListed(s, "stays in "+zone)...)
			continue
		}
		conditions = append(conditions, Vacated(s.ID))
		for _, pool := range s.Attached {
			conditions = append(conditions, Detached(pool))
		}
	}
	return conditions
}

// awaitListed holds until each pool that an unlisted server shares with listed ones has a healthy target among those.
// The load balancer meanwhile does something, such as "stays in us-east-1a".
func (m *Map) awaitListed(s *Server, meanwhile string) (conditions []engine.Condition) {
	m.sortTargets()
	for _, p := range m.pools {
		listed := slices.DeleteFunc(slices.Clone(m.servers), func(next *Server) bool { return !next.joins(p) || next.Size == 0 })
		serves := func(next *Server) bool { return p.count(next, Target.isHealthy) > 0 }
		if !p.Wanted || p.count(s, Target.isHealthy) == 0 || len(listed) == 0 || slices.ContainsFunc(listed, serves) {
			continue
		}
		hold := engine.Hold{
			Key: engine.Creating(kind.Successor, "of "+s.ID+" in "+p.Name+", which "+meanwhile), ID: s.ID, Watch: p.Watch, ForSuccessor: true,
			Message: p.Balancer + " " + meanwhile + " while " + p.describe(listed[0], 1), After: []plan.Key{listed[0].creating()},
		}
		if !m.d.Enables(engine.Done(hold.Key)) { // Several changes may ask.
			m.setClock(&hold, s, listed[0], p, 1)
			m.d.Hold(hold)
		}
		conditions = append(conditions, engine.Done(hold.Key))
	}
	return conditions
}

// Replaced says that the members which a rollout replaces have ended.
type Replaced struct{}

// Subject returns the same for every pass.
func (Replaced) Subject() string { return "all" }

// Evacuating is [Map.Abandoning] for a subnet that is to lose its way out. That waits only for servers which may be leaving it.
func (m *Map) Evacuating(subnetID string) []engine.Condition {
	if !slices.ContainsFunc(m.servers, func(s *Server) bool { return slices.Contains(s.Leaves, subnetID) || s.mayBeMoving() }) {
		return nil
	}
	return m.Abandoning(subnetID)
}

// mayBeMoving goes by a group's size, as AWS tells a member's zone but not its subnet. It moves one by launching another first.
func (s *Server) mayBeMoving() bool {
	return s.Fate == Listed && s.isGroup() && len(s.Instances) > s.Size
}

// movesOutOf reports whether a server is to leave a subnet for another, or to give way to servers that are all elsewhere.
func (m *Map) movesOutOf(s *Server, subnetID string) bool {
	leaves := slices.Contains(s.Leaves, subnetID)
	if s.Fate == Listed {
		return leaves || s.mayBeMoving() && !slices.Contains(s.Subnets, subnetID)
	}
	if s.Fate != Retired || !leaves {
		return false
	}
	successors := m.successorsOf(s)
	if len(s.Successors) > 0 { // A newer group may have nothing to do with a machine that others replace.
		successors = slices.DeleteFunc(successors, (*Server).isGroup)
	}
	mayBeIn := func(next *Server) bool { return len(next.Subnets) == 0 || slices.Contains(next.Subnets, subnetID) }
	return len(successors) > 0 && !slices.ContainsFunc(successors, mayBeIn)
}

// Abandoning returns what must hold before a subnet loses a guard. If servers
// are to stay in it, that is nothing, unless others are moving out.
func (m *Map) Abandoning(subnetID string) []engine.Condition {
	stays := func(s *Server) bool { return s.Fate == Listed && slices.Contains(s.Subnets, subnetID) }
	movesOut := func(s *Server) bool { return m.movesOutOf(s, subnetID) }
	if slices.ContainsFunc(m.servers, stays) && !slices.ContainsFunc(m.servers, movesOut) {
		return nil
	}
	conditions := []engine.Condition{Replaced{}}
	for _, s := range m.servers {
		if s.Fate == Retired {
			conditions = append(conditions, engine.Done(engine.Removing(s.Kind, s.Name)))
		} else if s.isGroup() {
			conditions = append(conditions, Vacated(s.ID))
		}
		hold := engine.Hold{Key: engine.Updating(s.Kind, s.Name+" (leaving "+subnetID+")"), ID: s.ID}
		switch {
		case s.mayBeMoving():
			hold.Message, hold.Watch, hold.Patience = "waits for AWS to move its members", s.Watch, MaxDrain
		case s.Fate == Listed && !s.isGroup() && slices.Contains(s.Leaves, subnetID): // Its own error says to replace it.
			hold.Message, hold.Passive = subnetID+" stays as it is while the machine is in it", true
		default:
			continue
		}
		if !m.d.Enables(engine.Done(hold.Key)) { // Both an ACL and a route may ask.
			m.d.Hold(hold)
		}
		conditions = append(conditions, engine.Done(hold.Key))
	}
	return conditions
}

// Tenants tells the network, which is decided before the servers are, whom its subnets hold.
type Tenants struct {
	// Unlisted describes, by the ID of its subnet, a server that awaits a prune.
	Unlisted map[string]string
	// Listed are the subnets and tiers that the spec's servers name.
	Listed []scope.Ref
}
