package awstest

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/awsinfra/awsinfra/awstest/internal/store"
)

// Health checks are traffic too. They are traced again after each change that may stop or free them,
// so the account knows since when a target has failed or passed, though nobody asked in between.

// checker is what runs health checks: a target group with its load balancer, or a classic load balancer.
type checker struct {
	id           string
	sites        sites
	targets      targets
	attached     time.Time // no checks run before it
	port         int32     // zero for the target's own
	ipv6         bool
	crossesZones bool
	// toFail and toRecover are the thresholds, times the interval.
	toFail, toRecover time.Duration
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

// checker takes the group's load balancer. If that is nil, no target is in use.
func (g *targetGroup) checker(b *balancer) checker {
	port, _ := strconv.Atoi(g.check.port) // zero for "traffic-port"
	return checker{
		id: g.id, sites: val(b).sites, targets: g.targets, attached: g.attached,
		port: int32(port), ipv6: g.isIPv6(), crossesZones: b != nil && b.crossesZones(g),
		toFail: seconds(g.check.unhealthy * g.check.interval), toRecover: seconds(g.check.healthy * g.check.interval),
	}
}

func (c *classic) checker() checker {
	_, portAndPath, _ := strings.Cut(c.check.target, ":")
	digits, _, _ := strings.Cut(portAndPath, "/")
	port, _ := strconv.Atoi(digits) // It was checked when it was set.
	return checker{
		id: c.id, sites: c.sites, targets: c.targets, port: int32(port), crossesZones: c.attributes.crossZone,
		toFail: seconds(c.check.unhealthy * c.check.interval), toRecover: seconds(c.check.healthy * c.check.interval),
	}
}

// balancerOf returns the true load balancer of a target group, or nil.
func (a *account) balancerOf(g *targetGroup) *balancer {
	return a.balancers.first(func(b *balancer) bool { return b.id == g.balancer })
}

// began returns when the checks of a target began.
func (c checker) began(t target) time.Time {
	if t.registered.Before(c.attached) {
		return c.attached
	}
	return t.registered
}

type checkKey struct {
	checker, target string
	port            int32
}

func (c checker) key(t target) checkKey { return checkKey{c.id, t.id, t.port} }

// checkRecord is how the checks of a target have gone. The zero value is that all of them got through.
type checkRecord struct {
	began   time.Time
	blocked bool
	// The target's health follows blocked from settles on. Until then it stays as it was.
	settles      time.Time
	wasUnhealthy bool
}

func (r checkRecord) unhealthy(now time.Time) bool {
	if now.Before(r.settles) {
		return r.wasUnhealthy
	}
	return r.blocked
}

// recheckAfter traces the health checks that a transaction may have stopped or freed.
func (a *account) recheckAfter(changes []store.Change) {
	var vpcs, checkers, targets []string
	for _, change := range changes {
		switch changed := change.After.(type) {
		case *group, *networkACL, *subnet:
			if change.Before != nil { // Nothing uses a new one yet.
				vpcs = append(vpcs, changed.(resource).head().vpc)
			}
		case *balancer, *targetGroup, *classic:
			checkers = append(checkers, changed.(resource).head().id)
		case *instance:
			for _, id := range changed.interfaces {
				targets = append(targets, targetIDs(a.interfaces.Get(id))...)
			}
		case *networkInterface:
			targets = append(targets, targetIDs(changed)...)
		case nil:
			removed, _ := change.Before.(*networkInterface)
			targets = append(targets, targetIDs(removed)...)
		}
	}
	if len(vpcs)+len(checkers)+len(targets) == 0 {
		return
	}
	recheck := func(c checker, all bool) {
		for _, t := range c.targets {
			if all || slices.Contains(targets, t.id) {
				a.recheck(c, t)
			}
		}
	}
	for g := range a.targetGroups.All() {
		if b := a.balancerOf(g); b != nil {
			recheck(g.checker(b), slices.Contains(vpcs, g.vpc) || slices.Contains(checkers, g.id) || slices.Contains(checkers, b.id))
		}
	}
	for c := range a.classics.All() {
		recheck(c.checker(), slices.Contains(vpcs, c.vpc) || slices.Contains(checkers, c.id))
	}
}

// targetIDs returns the IDs by which an interface, if it is not nil, may be a target.
func targetIDs(n *networkInterface) []string {
	if n == nil {
		return nil
	}
	return plus(n.ipv6, n.attachment.instance, n.privateIP)
}

func (a *account) recheck(c checker, t target) {
	if t.draining() || isInstanceID(t.id) && val(a.instances.Get(t.id)).state != "running" {
		return
	}
	now, began := a.db.Now(), c.began(t)
	was := a.checks[c.key(t)]
	if !was.began.Equal(began) {
		was = checkRecord{}
		delete(a.checks, c.key(t))
	}
	r := checkRecord{began: began, blocked: a.isBlocked(c, t), wasUnhealthy: was.unhealthy(now)}
	switch judged := began.Add(a.timings.TargetHealth); {
	case r.blocked == was.blocked:
		return
	case now.Before(judged) || now.Equal(began): // A new target has no health to lose, and one pass is enough for it.
		r.settles, r.wasUnhealthy = judged, r.blocked
	case r.blocked:
		r.settles = now.Add(min(c.toFail, a.timings.HealthChange))
	default:
		r.settles = now.Add(min(c.toRecover, a.timings.HealthChange))
	}
	a.checks[c.key(t)] = r
	a.nudge(a.scalingGroupOf(t.id))
}

// isBlocked reports whether some nodes check a target, and none of them gets through.
func (a *account) isBlocked(c checker, to target) (blocked bool) {
	check := connection{protocol: tcp, port: c.port, replyPorts: ephemeralPorts}
	if check.port == 0 {
		check.port = to.port
	}
	for _, s := range c.sites {
		node := a.interfaces.Get(s.networkInterface)
		if !c.crossesZones && !a.isInZone(to, node) {
			continue
		}
		t := tracer{account: a}
		check.from = a.hostOf(node, c.ipv6)
		if t.sendToTarget(check, to, host{}); slices.ContainsFunc(t.paths, Path.Arrives) {
			return false
		}
		blocked = true
	}
	return blocked
}
