package loadbalancer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
)

// The states and reasons of targets that matter here.
const (
	initial      = "initial"
	healthy      = "healthy"
	unhealthy    = "unhealthy"
	draining     = "draining"
	notInUse     = "Target.NotInUse"
	invalidState = "Target.InvalidState"
)

// serves reports a target that gets traffic, or is about to.
func (t ObservedTarget) serves() bool { return t.State == healthy || t.State == initial }

func (t ObservedTarget) describe() string {
	return t.State + " (" + t.why() + ")"
}

func (t ObservedTarget) why() string {
	if t.Reason != "" && t.Description != "" {
		return t.Reason + ": " + t.Description
	}
	return cmp.Or(t.Reason, t.Description, "no reason given")
}

// pool is what targets are registered with: a target group or a classic balancer.
type pool struct {
	// name and balancer are for plans.
	name, balancer string
	ref            plan.Reference
	// after is what must be there before a target can get traffic.
	after      []plan.Key
	port       int32
	targetType TargetType
	family     IPAddressType
	members    map[string][]ObservedTarget
	// zones are those from which a listener is known to forward to the group.
	zones []string
	// idle marks a named group to which the spec sends no traffic, so that its targets need not be healthy.
	idle bool
	// retiring holds the ARN of a retired group, whose delete waits for the leavers to drain.
	retiring []string
}

func groupPool(g ObservedTargetGroup) pool {
	return pool{
		name: awsNameOf(g.ARN), ref: plan.Reference{Kind: kind.TargetGroup, ID: g.ARN}, port: g.Port,
		targetType: cmp.Or(g.TargetType, InstanceTargets), family: cmp.Or(g.IPAddressType, IPv4), members: byTarget(g.Targets),
	}
}

func classicPool(balancer plan.Reference, targets []ObservedTarget) pool {
	return pool{name: balancer.Name, balancer: balancer.Name, ref: balancer, targetType: InstanceTargets, members: byTarget(targets)}
}

func (p pool) api() *writes {
	if p.ref.Kind == kind.LoadBalancer {
		return &classicAPI
	}
	return &v2API
}

func byTarget(targets []ObservedTarget) map[string][]ObservedTarget {
	members := make(map[string][]ObservedTarget, len(targets))
	for _, target := range targets {
		members[target.ID] = append(members[target.ID], target)
	}
	return members
}

// isAddress tells a valid target's address from an instance's ID.
func isAddress(id string) bool { return strings.ContainsAny(id, ".:") }

func (p pool) takes(id string) bool {
	if !isAddress(id) {
		return p.targetType == InstanceTargets
	}
	return p.targetType == IPTargets && strings.Contains(id, ":") == (p.family == IPv6)
}

// member returns the entry of a target that is registered on the pool's port.
func (p pool) member(id string) (ObservedTarget, bool) {
	for _, target := range p.members[id] {
		if target.State != draining && (target.Port == p.port || target.Port == 0 || p.port == 0) {
			return target, true
		}
	}
	return ObservedTarget{}, false
}

// has reports whether a target is registered on any port.
func (p pool) has(id string) bool {
	return slices.ContainsFunc(p.members[id], func(t ObservedTarget) bool { return t.State != draining })
}

func anyHas(pools []pool, id string) bool {
	return slices.ContainsFunc(pools, func(p pool) bool { return p.has(id) })
}
