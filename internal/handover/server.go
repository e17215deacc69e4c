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
	// Subnets are the IDs of those that a listed one is to be in, or that an unlisted one stays in.
	Subnets []string
	// Leaves are the IDs of the subnets that it is in, and is not to stay in.
	Leaves []string
	// Attached are the IDs of the pools in which AWS registers a scaling group's members now.
	Attached []string
	// Shrinks marks a listed scaling group that is to lose members.
	Shrinks bool
	// NewSoftware marks a listed scaling group whose members are to get another image, or other user data.
	NewSoftware bool
	// Down marks a listed machine that has stopped or ended, so that no pool waits for it.
	Down bool
	// Stopped says what is wrong with a machine that is down and past its [Patience].
	Stopped string
	// Watch are the reads that show its instances coming up.
	Watch []awsapi.Call

	// Successors are the logical names of the machines that take a retired machine's place.
	Successors []string
	// GoesFirst marks a retired machine that has what a successor needs in order to be launched, such as its private IP.
	GoesFirst bool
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
	if len(inItsPools) == 0 { // A group may be renamed as it gets its first load balancer, or loses its last.
		inItsPools = slices.DeleteFunc(m.Servers(kind.ScalingGroup), func(s *Server) bool { return s.Fate == Listed })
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

// IsUnlisted reports an instance that is of an unlisted server, and so gets none of the settings that the spec asks for.
func (m *Map) IsUnlisted(instanceID string) bool {
	s := m.serverOf[instanceID]
	return s != nil && s.Fate == Unlisted
}
