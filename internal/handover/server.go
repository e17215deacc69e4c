package handover

import (
	"slices"
	"time"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
)

// Fate is what the pass does with a resource.
type Fate int

const (
	// Listed is a resource that the spec has.
	Listed Fate = iota
	// Retired is one that the pass deletes, now or later.
	Retired
	// Unlisted is one that the spec lacks, and that stays as it is until a prune.
	Unlisted
)

// Server is a machine or a scaling group.
type Server struct {
	// Reference has no ID until the server is created. It is Incomplete unless all its instances run.
	plan.Reference
	Fate Fate
	// Created is zero until it is.
	Created time.Time
	// Instances has the zone of each of its instances, by ID.
	Instances map[string]string
	// Size is how many instances it is to have or, unless it is listed, how many it has been asked for.
	Size int
	// Destinations are the pools that a listed one is to be in. See [Pool.Destination].
	Destinations []string
	// Subnets are the IDs of those that a listed one is to be in.
	Subnets []string
	// Leaves are the IDs of the subnets that it is in, and is not to stay in.
	Leaves []string
	// Attached are the IDs of the pools in which AWS registers a scaling group's members now.
	Attached []string
	// Shrinks marks a listed scaling group that is to lose members.
	Shrinks bool
	// Down marks a listed machine that has stopped or ended, so that no pool waits for it.
	Down bool
	// Stopped says what is wrong with a machine that is down and past its [Patience].
	Stopped string
	// Watch are the reads that show its instances coming up.
	Watch []awsapi.Call

	// Successors are the logical names of the machines that take a retired machine's place.
	Successors []string
	// InTurn marks a member of a quorum, such as etcd's. It waits for healthy
	// successors even if its own health checks fail.
	InTurn bool
	// After are the changes that must be done before it is drained.
	After []plan.Key
}

// AddServer states a server. The caller may go on filling it in until the first question is asked.
func (m *Map) AddServer(s *Server) {
	m.servers = append(m.servers, s)
	for id := range s.Instances {
		m.serverOf[id] = s
	}
	for _, pool := range s.Attached {
		m.Sends(pool, s.ID)
	}
}

// Servers returns those of a kind, in the order in which they were stated.
func (m *Map) Servers(serverKind string) []*Server {
	return slices.DeleteFunc(slices.Clone(m.servers), func(s *Server) bool { return s.Kind != serverKind })
}

// IsFor reports whether a server is to be in the pools of a destination.
func (s *Server) IsFor(destination string) bool {
	return s.Fate == Listed && destination != "" && slices.Contains(s.Destinations, destination)
}

func (s *Server) isGroup() bool { return s.Kind == kind.ScalingGroup }

func (s *Server) creating() plan.Key { return engine.Creating(s.Kind, s.Name) }

func (s *Server) joins(p *Pool) bool { return !s.Down && (s.IsFor(p.Destination) || s.IsFor(p.ID)) }

// leaves reports whether the pass takes all of a server's instances out of a pool, should they be in it.
func (s *Server) leaves(p *Pool) bool {
	return s.Fate == Retired || s.Fate == Listed && !s.Down && (!s.joins(p) || s.Size == 0)
}

func (s *Server) detachesFrom(p *Pool) bool { return slices.Contains(s.Attached, p.ID) && !s.joins(p) }

// Spreading returns what must hold before a scaling group gains some zones. A
// pool that it is yet to leave would get nothing from members in a zone that it lacks.
func (m *Map) Spreading(s *Server, zones []string) (conditions []engine.Condition) {
	for _, p := range m.pools {
		if len(s.Instances) > 0 && s.detachesFrom(p) && len(Without(zones, p.Zones)) > 0 {
			conditions = append(conditions, Detached(p.ID))
		}
	}
	return conditions
}

func (s *Server) isIn(p *Pool) bool {
	return slices.Contains(s.Attached, p.ID) || p.count(s, Target.isRegistered) > 0
}

// Capacity returns the size of what a new scaling group for some destinations takes over from, or 0. An
// autoscaler may have grown that far beyond the new group's minimum, and the load is still there.
func (m *Map) Capacity(destinations []string) int {
	m.sortTargets()
	successor := &Server{Destinations: destinations}
	var inItsPools, elsewhere []*Server
	for _, s := range m.servers {
		pools := slices.DeleteFunc(slices.Clone(m.pools), func(p *Pool) bool { return !s.isIn(p) })
		goes := s.Fate != Listed || s.Shrinks
		switch {
		case slices.ContainsFunc(pools, func(p *Pool) bool { return successor.joins(p) && (goes || s.leaves(p)) }):
			inItsPools = append(inItsPools, s)
		case len(pools) == 0 && goes && (len(destinations) == 0) == (len(s.Attached) == 0):
			elsewhere = append(elsewhere, s)
		case len(destinations) > 0 && slices.ContainsFunc(pools, func(p *Pool) bool { return !p.Wanted }):
			elsewhere = append(elsewhere, s)
		}
	}
	if len(inItsPools) == 0 {
		inItsPools = elsewhere
	}
	machines, largestGroup := 0, 0
	for _, s := range inItsPools {
		switch {
		case !s.isGroup():
			machines++
		case s.Shrinks:
			largestGroup = max(largestGroup, len(s.Instances))
		default:
			largestGroup = max(largestGroup, s.Size)
		}
	}
	return max(machines, largestGroup)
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
			conditions = append(append(conditions, Idle(s.ID)), m.awaitListed(s, zone)...)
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
func (m *Map) awaitListed(s *Server, zone string) (conditions []engine.Condition) {
	m.sortTargets()
	for _, p := range m.pools {
		listed := slices.DeleteFunc(slices.Clone(m.servers), func(next *Server) bool { return !next.joins(p) || next.Size == 0 })
		serves := func(next *Server) bool { return p.count(next, Target.isHealthy) > 0 }
		if !p.Wanted || p.count(s, Target.isHealthy) == 0 || len(listed) == 0 || slices.ContainsFunc(listed, serves) {
			continue
		}
		hold := engine.Hold{
			Key: engine.Creating(kind.Successor, "of "+s.ID+" in "+p.Name+" in "+zone), ID: s.ID, Watch: p.Watch, ForSuccessor: true,
			Message: p.Balancer + " stays in " + zone + " while " + p.describe(listed[0], 1), After: []plan.Key{listed[0].creating()},
		}
		m.setClock(&hold, s, listed[0], p, 1)
		m.d.Hold(hold)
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

// Abandoning returns what must hold before a subnet loses a guard, if no server is to stay in it.
func (m *Map) Abandoning(subnetID string) []engine.Condition {
	if slices.ContainsFunc(m.servers, func(s *Server) bool { return s.Fate == Listed && slices.Contains(s.Subnets, subnetID) }) {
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
		m.d.Hold(hold)
		conditions = append(conditions, engine.Done(hold.Key))
	}
	return conditions
}

// IsUnlisted reports an instance that is of an unlisted server, and so gets none of the settings that the spec asks for.
func (m *Map) IsUnlisted(instanceID string) bool {
	s := m.serverOf[instanceID]
	return s != nil && s.Fate == Unlisted
}
