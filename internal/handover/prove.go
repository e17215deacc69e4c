package handover

import (
	"fmt"
	"math"
	"slices"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
)

// Takeover is traffic that is to go to other pools.
type Takeover struct {
	// By is the record, listener or rule that moves it.
	By plan.Reference
	// Old are the IDs or the addresses to which it goes now.
	Old []string
	New []*Pool
	// Unchecked says that AWS checks the new pools' health only after the move. It is then enough that they have their targets.
	Unchecked bool
}

// Proof is how far the new pools of a [Takeover] have got.
type Proof struct {
	// Awaits must hold before the traffic moves.
	Awaits []engine.Condition
	// Held reports that they cannot hold in this pass.
	Held bool
	// Serving reports that the old resources may have traffic to lose, and Empty that the new pools are to have no target.
	Serving, Empty bool
}

// load is what a takeover's old resources serve.
type load struct {
	// serving counts the targets that get traffic, and failing those that would if they worked.
	serving, failing int
	// staying reports that some of them are not on their way out.
	staying bool
}

func (m *Map) loadOf(old []string) (l load) {
	if slices.ContainsFunc(old, func(id string) bool { return m.Pool(id) == nil && !m.Knows(id) }) {
		return load{serving: math.MaxInt} // It was not read, as someone else's is not.
	}
	serving := map[string]bool{}
	for _, id := range m.behind(old...) {
		p := m.Pool(id)
		if p == nil {
			if s := m.serverOf[id]; s != nil && !s.Incomplete && !slices.ContainsFunc(m.pools, s.isIn) {
				serving[id] = true // A record names the machine itself.
			}
			continue
		}
		for _, t := range p.Targets {
			switch s := m.serverOf[t.ID]; {
			case t.serves():
				serving[t.ID] = true
				l.staying = l.staying || s == nil || s.Fate == Listed && !s.leaves(p)
			case t.Health == Failing, t.Health == Stopped:
				l.failing++
			}
		}
	}
	l.serving = len(serving)
	return l
}

// planned returns how many targets a pool is to have, and the servers among them that are yet to be launched.
func (m *Map) planned(p *Pool) (targets int, unlaunched []*Server) {
	inService := func(t Target) bool { return t.isRegistered() && t.Health != Stopped }
	targets = p.Carried + p.count(nil, inService)
	hasListed := m.hasListed(p)
	for _, s := range m.servers {
		switch {
		case s.joins(p):
			targets += s.Size
			if s.ID == "" || s.Incomplete && !s.isGroup() {
				unlaunched = append(unlaunched, s)
			}
		case s.Fate == Unlisted && !hasListed:
			targets += p.count(s, inService)
		}
	}
	return targets, unlaunched
}

// hasListed reports a pool that a listed server is to be in. An unlisted one does
// not get the rules that the spec adds, so it counts only if no other is to serve.
func (m *Map) hasListed(p *Pool) bool {
	return slices.ContainsFunc(m.servers, func(s *Server) bool { return s.joins(p) && s.Size > 0 })
}

// Prove holds a takeover until each new pool serves as much as the old resources do, or all that it is to have.
// If all the old targets fail, nothing is lost, and the traffic moves at once.
func (m *Map) Prove(t Takeover) Proof {
	m.sortTargets()
	old := m.loadOf(t.Old)
	proof := Proof{Awaits: []engine.Condition{Opened{}}, Serving: old.serving > 0}
	proof.Empty = !slices.ContainsFunc(t.New, func(p *Pool) bool { n, _ := m.planned(p); return n > 0 })
	for _, p := range t.New {
		planned, _ := m.planned(p)
		needed := min(old.serving, planned)
		switch {
		case old.serving+old.failing == 0: // A read that lags shows no target in a pool whose first was just registered.
			needed = min(1, planned)
		case proof.Empty && old.staying: // Someone else registers the targets, and has yet to.
			needed = 1
		case planned == 0 && old.serving > 0 && m.hasOnlyDownServers(p):
			needed = 1
		}
		if hold, short := m.awaitTargets(t, p, needed); short {
			m.refuseToStrand(t, p)
			m.d.Hold(hold)
			proof.Awaits, proof.Held, proof.Serving = append(proof.Awaits, engine.Done(hold.Key)), true, true
		}
	}
	return proof
}

// hasOnlyDownServers is for a pool with no target to come. It reports that the spec gives it machines, which have stopped or ended.
func (m *Map) hasOnlyDownServers(p *Pool) bool {
	return slices.ContainsFunc(m.servers, func(s *Server) bool { return s.Down && s.IsFor(p.Destination) })
}

// awaitTargets returns the hold for a new pool that has fewer targets than it needs.
func (m *Map) awaitTargets(t Takeover, p *Pool, needed int) (_ engine.Hold, short bool) {
	counts, state := Target.isHealthy, "healthy"
	if t.Unchecked {
		counts, state = Target.isRegistered, "registered"
	}
	hasListed := m.hasListed(p)
	has := p.countStaying(func(target Target) bool {
		return counts(target) && (!hasListed || !m.IsUnlisted(target.ID) || m.admits(m.serverOf[target.ID], p))
	})
	if has >= needed {
		return engine.Hold{}, false
	}
	aside := ""
	trouble, troubled := worst(slices.DeleteFunc(slices.Clone(p.Targets), func(target Target) bool {
		s := m.serverOf[target.ID]
		return s != nil && s.leaves(p)
	}))
	if troubled {
		aside = "; " + trouble.ID + " is " + trouble.Text
	} else if len(p.Targets) == 0 {
		aside = "; it has no target"
	}
	hold := engine.Hold{
		Key: engine.Creating(kind.Successor, t.By.Name+" to "+p.Name), ID: t.By.ID, Watch: p.Watch, Passive: true,
		Message: fmt.Sprintf("keeps its traffic until %s has %d %s targets, and it has %d%s", p.Name, needed, state, has, aside),
	}
	planned, unlaunched := m.planned(p)
	launching := slices.ContainsFunc(m.servers, func(s *Server) bool { return s.joins(p) && slices.Contains(s.Attached, p.ID) })
	for _, s := range unlaunched {
		planned -= s.Size
	}
	switch {
	case len(unlaunched) > 0 && planned < needed: // It waits for steps, which have errors of their own.
		hold.ForSuccessor = true
		for _, s := range unlaunched {
			hold.After = append(hold.After, s.creating())
		}
	case p.ID != "" && (troubled || launching || planned == 0):
		hold.Patience, hold.Since = m.patience(p), p.WaitingSince
		hold.Overdue = overdue(p.Reference,
			"has %d of the %d %s targets that it needs after %v%s; %s %s keeps its traffic where it is until they pass the health check, or the edit is taken back",
			has, needed, state, hold.Patience, aside, t.By.Kind, t.By.Name)
	}
	return hold, true
}

// overdue returns the error for a successor that does not come to serve.
func overdue(successor plan.Reference, format string, args ...any) error {
	return &awserrors.Error{Kind: awserrors.Stuck, Resource: successor.Kind + " " + successor.Name, Err: fmt.Errorf(format, args...)}
}

// Built says that the load balancer with this logical name is active, and has its listeners and rules as the spec wants them.
type Built string

// Subject returns the load balancer's name.
func (c Built) Subject() string { return string(c) }

// Ruled says that the open listeners of the load balancer with this logical name have their rules as the spec wants them.
type Ruled string

// Subject returns the load balancer's name.
func (c Ruled) Subject() string { return string(c) }

// ProveMembers reports whether a scaling group's instances with some IDs are healthy in each of its
// pools that is in use, and holds the pass if not. It leaves out those that fail wherever others pass.
func (m *Map) ProveMembers(s *Server, ids []string) bool {
	m.sortTargets()
	health := func(p *Pool, id string) Target {
		if i := slices.IndexFunc(p.byServer[s], func(t Target) bool { return t.ID == id }); i >= 0 {
			return p.byServer[s][i]
		}
		return Target{ID: id, Health: Starting, Text: "not registered"}
	}
	for _, p := range m.pools {
		if !s.joins(p) {
			continue
		}
		for _, id := range ids {
			t := health(p, id)
			serves := slices.ContainsFunc(m.pools, func(other *Pool) bool { return health(other, id).isHealthy() })
			broken := t.Health == Failing && !serves && p.count(s, Target.isHealthy) > 0
			if t.isHealthy() || broken || t.Health == Unchecked && !p.Wanted {
				continue
			}
			if slices.ContainsFunc(m.fronts, func(f Front) bool { return f.Name == p.Balancer && f.ID == "" }) { // No clock runs yet.
				m.d.Hold(engine.Hold{
					Key: engine.Creating(kind.Successor, s.Name+" behind "+p.Balancer), ID: s.ID, Passive: true,
					Message: "waits for " + p.Balancer + " to check its members",
				})
				return false
			}
			m.d.Hold(engine.Hold{
				Key: engine.Creating(kind.Successor, s.Name+" in "+p.Name), ID: s.ID, Watch: p.Watch, Patience: m.patience(p),
				Message: fmt.Sprintf("waits for its members to be healthy; %s is %s", id, t.Text),
				Overdue: overdue(s.Reference, "has members that are not healthy in %s after %v; %s is %s; make them pass the health check, or take the edit back",
					p.Name, m.patience(p), id, t.Text),
			})
			return false
		}
	}
	return true
}

// ExpectsTargets reports whether a pool has targets that stay, or is to get some.
func (m *Map) ExpectsTargets(p *Pool) bool {
	m.sortTargets()
	planned, _ := m.planned(p)
	return planned > 0
}
