package awstest

import (
	"slices"
	"time"
)

// target is an instance or an address behind a load balancer of any type.
type target struct {
	id         string
	port       int32 // zero on a classic balancer
	outside    bool  // an address outside the VPC, whose zone is "all"
	registered time.Time
	drained    time.Time // zero until it is deregistered
}

func (t target) draining() bool { return !t.drained.IsZero() }

type targets []target

// current returns the targets that have not drained, and are not instances
// that EC2 has forgotten.
func (a *account) current(all targets) targets {
	return keep(all, func(t target) bool {
		return (!t.draining() || t.drained.After(a.db.Now())) && (prefixOf(t.id) != "i" || a.instances.Get(t.id) != nil)
	})
}

func (ts targets) index(id string, port int32) int {
	return slices.IndexFunc(ts, func(t target) bool { return t.id == id && t.port == port })
}

func (a *account) register(all targets, fresh target) targets {
	fresh.registered = a.db.Now()
	switch i := all.index(fresh.id, fresh.port); {
	case i < 0:
		return plus(all, fresh)
	case all[i].draining():
		return replaced(all, i, fresh)
	default:
		return all
	}
}

func (a *account) deregister(all targets, id string, port int32, delay time.Duration) targets {
	i := all.index(id, port)
	if i < 0 || all[i].draining() {
		return all
	}
	t := all[i]
	t.drained = a.db.Now().Add(min(delay, a.timings.TargetDrain))
	return replaced(all, i, t)
}

// drainEverywhere deregisters a terminated instance, as AWS does by itself.
func (a *account) drainEverywhere(instanceID string) {
	for _, g := range slices.Collect(a.targetGroups.All()) {
		for _, t := range g.targets {
			if t.id == instanceID {
				edited := a.targetGroups.Edit(g.name)
				edited.targets = a.deregister(edited.targets, t.id, t.port, g.drainTime())
			}
		}
	}
	for _, c := range slices.Collect(a.classics.All()) {
		if c.targets.index(instanceID, 0) >= 0 {
			a.classics.Edit(c.name).targets = a.deregister(c.targets, instanceID, 0, c.drainTime())
		}
	}
}

// canRegister reports whether an instance is running in a VPC.
func (a *account) canRegister(instanceID, vpcID string) bool {
	i := val(a.instances.Seen(instanceID))
	return i.state == "running" && i.vpc == vpcID
}

// condition is why a target is or is not in service.
type condition int

const (
	healthy condition = iota
	notRegistered
	draining
	notRunning
	notInUse
	initial
	timingOut
	failingChecks
)

func (a *account) conditionOf(c checker, t target) condition {
	i := a.instances.Get(t.id)
	switch {
	case t.draining():
		return draining
	case i != nil && i.state != "running":
		return notRunning
	case len(c.sites) == 0 || i != nil && !slices.ContainsFunc(c.sites, func(s site) bool { return s.zone == i.zone }):
		return notInUse
	case a.db.Now().Sub(c.began(t)) < a.timings.TargetHealth:
		return initial
	case a.checks[c.key(t)].unhealthy(a.db.Now()):
		return timingOut
	case a.failsHealthChecks(t.id):
		return failingChecks
	default:
		return healthy
	}
}

func (a *account) healthyTargets(c checker) targets {
	return keep(a.current(c.targets), func(t target) bool { return a.conditionOf(c, t) == healthy })
}

// reportTargets leaves out terminated instances, which AWS drops by itself.
func (a *account) reportTargets(all targets, config facts, name func(target) string) {
	for _, t := range a.current(all) {
		if val(a.instances.Get(t.id)).life == dead {
			continue
		}
		config["target "+name(t)] = "registered"
		if t.draining() {
			config["target "+name(t)] = "draining"
		}
	}
}

func (a *account) failsHealthChecks(id string) bool {
	i := a.instances.Get(id)
	return a.unhealthy[id] || i != nil && a.unhealthy[i.image]
}
