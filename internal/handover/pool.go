package handover

import (
	"slices"
	"time"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/plan"
)

// Pool is what targets are registered with: a target group or a classic load balancer.
type Pool struct {
	// Reference has no ID until the pool is created.
	plan.Reference
	// Balancer is the logical name of its load balancer.
	Balancer string
	// Destination is the name by which servers ask to be in it, as in "front" or "front/blue".
	// It is empty for a pool that the spec has dropped, or that takes no instances.
	Destination string
	// Wanted says that the spec sends it traffic.
	Wanted  bool
	Targets []Target
	// Zones are those from which a listener is known to forward to it.
	Zones []string
	// Carried counts the targets that are yet to be copied to it from the pool that it replaces.
	Carried int
	// Flows are the traffic and the health checks that it sends now, and WantedFlows those that it is to send.
	Flows, WantedFlows []Flow
	// CheckTime is how long its health check takes to pass.
	CheckTime time.Duration
	// WaitingSince is when a wait for its targets began, in a status that has no clock for that.
	WaitingSince time.Time
	// Watch are the reads that show its targets' health.
	Watch []awsapi.Call

	// byServer has nil for the targets that are not the pass's.
	byServer map[*Server][]Target
}

// Target is an instance or an address in a pool.
type Target struct {
	ID     string
	Health Health
	// State and Reason are AWS's codes, and Text describes them.
	State, Reason, Text string
}

// Health is how a target is doing.
type Health int

const (
	// Unchecked is a target that gets no traffic and no health checks yet.
	Unchecked Health = iota
	// Starting is one whose first health checks are under way.
	Starting
	// Healthy is one that passes them.
	Healthy
	// Failing is one that does not.
	Failing
	// Stopped is an instance that does not run.
	Stopped
	// Draining is one that has been deregistered.
	Draining
)

func (t Target) isRegistered() bool { return t.Health != Draining }

func (t Target) isHealthy() bool { return t.Health == Healthy }

// serves reports a target that gets traffic, or is about to.
func (t Target) serves() bool { return t.Health == Healthy || t.Health == Starting }

// AddPool states a pool. The caller may go on filling in its Carried until it asks about the pool.
func (m *Map) AddPool(p *Pool) {
	p.byServer = map[*Server][]Target{}
	m.pools = append(m.pools, p)
	for _, t := range p.Targets {
		m.Sends(p.ID, t.ID)
	}
}

// PoolsWith returns the pools in use that the machine with this logical name is to be in.
func (m *Map) PoolsWith(machine string) []*Pool {
	return slices.DeleteFunc(slices.Clone(m.pools), func(p *Pool) bool {
		return !p.Wanted || !slices.ContainsFunc(m.servers, func(s *Server) bool { return !s.isGroup() && s.Name == machine && s.joins(p) })
	})
}

// PoolsOf returns the pools to which the spec sends a load balancer's traffic.
func (m *Map) PoolsOf(balancer string) []*Pool {
	return slices.DeleteFunc(slices.Clone(m.pools), func(p *Pool) bool { return p.Balancer != balancer || !p.Wanted })
}

// Pool returns the one with an ID, or with a logical name until it has an ID. It is nil for a pool that was not stated.
func (m *Map) Pool(label string) *Pool {
	if i := slices.IndexFunc(m.pools, func(p *Pool) bool { return engine.Label(p.Reference) == label }); i >= 0 {
		return m.pools[i]
	}
	return nil
}

// sortTargets gives each pool's targets to their servers. Every question about targets begins with it.
func (m *Map) sortTargets() {
	if m.sortedFor == [2]int{len(m.pools), len(m.servers)} {
		return
	}
	m.sortedFor = [2]int{len(m.pools), len(m.servers)}
	for _, p := range m.pools {
		clear(p.byServer)
		for _, t := range p.Targets {
			s := m.serverOf[t.ID]
			if s != nil && t.Health == Unchecked && slices.Contains(p.Zones, s.Instances[t.ID]) {
				t.Health = Starting // The read of its health lags that of the listener.
			}
			p.byServer[s] = append(p.byServer[s], t)
		}
	}
}

// count returns how many of a server's targets in the pool pass a test.
func (p *Pool) count(s *Server, test func(Target) bool) (n int) {
	for _, t := range p.byServer[s] {
		if test(t) {
			n++
		}
	}
	return n
}

// countStaying is count for all the targets that are not leaving, whoever registered them.
func (p *Pool) countStaying(test func(Target) bool) (n int) {
	for s := range p.byServer {
		if s == nil || !s.leaves(p) {
			n += p.count(s, test)
		}
	}
	return n
}

// countLeaving is count for all the targets that are leaving.
func (p *Pool) countLeaving(test func(Target) bool) (n int) {
	for s := range p.byServer {
		if s != nil && s.leaves(p) {
			n += p.count(s, test)
		}
	}
	return n
}

// worst returns, of some targets, one that is registered and not healthy. By choice it is one that fails.
func worst(targets []Target) (found Target, ok bool) {
	for _, t := range targets {
		if t.isRegistered() && !t.isHealthy() && (!ok || t.Health == Failing && found.Health != Failing) {
			found, ok = t, true
		}
	}
	return found, ok
}

// patience is how long a target may take to turn healthy. The slowest health check alone takes 50 minutes.
func (m *Map) patience(p *Pool) time.Duration {
	return max(Patience, m.d.Window) + p.CheckTime.Truncate(time.Minute)
}

// Flow is one kind of traffic that a load balancer sends to each of its targets.
type Flow struct {
	// Protocol is "tcp" or "udp".
	Protocol string
	Port     int32
	// ListenerPort is where clients send it. A health check has none.
	ListenerPort int32
	IPv6         bool
	// FromClients says that it arrives with the client's address, not the load balancer's.
	FromClients bool
}
