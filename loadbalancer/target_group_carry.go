package loadbalancer

import (
	"cmp"
	"slices"
	"strings"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lifecycle"
	"github.com/awsinfra/awsinfra/internal/lists"
	"github.com/awsinfra/awsinfra/plan"
)

// carrying is the key of the step that registers an old group's targets with its successor.
func carrying(group string) plan.Key { return engine.Creating(kind.Target, group+" (carried over)") }

// carryTargets registers the targets of a listener's old group with the new one, whoever registered them. It
// leaves out the owner's machines that join or leave, and returns the targets that the new group cannot take.
func (b *balancer) carryTargets(f forward, own members) (stranded []string) {
	if len(f.sources) == 0 {
		return nil
	}
	type endpoint struct {
		id   string
		port int32
	}
	p, known := b.poolOf(f), map[endpoint]bool{}
	for id, targets := range p.members {
		for _, t := range targets {
			known[endpoint{id, t.Port}] = true
		}
	}
	for _, machine := range own.join {
		known[endpoint{machine.ID, p.port}] = known[endpoint{machine.ID, p.port}] || p.takes(machine.ID)
	}

	var carried []ObservedTarget
	pool := handover.Of(b.d).Pool(engine.Label(f.group))
	for _, g := range f.sources {
		for _, t := range g.Targets {
			if t.Port == g.Port {
				t.Port = p.port
			}
			switch at := (endpoint{t.ID, t.Port}); {
			case t.State == draining, known[at], own.leaves(t.ID):
			case b.isMember(t.ID, handover.Listed, handover.Retired): // Its scaling group registers it wherever it belongs.
			case b.isOthersMember(t): // Only its scaling group would keep the new group filled, so the traffic waits for that.
				pool.Carried++
			case t.Reason == invalidState:
				b.d.Warn(kind.Target, t.ID, "is not running, so it cannot be registered with %s; register it once it runs", p.name)
			case !p.takes(t.ID), f.TargetIPAddressType == IPv6 && g.IPAddressType != IPv6 && handover.Of(b.d).IsUnlisted(t.ID):
				stranded = append(stranded, t.ID)
			default:
				known[at] = true
				carried = append(carried, t)
			}
		}
	}
	if len(carried) > 0 {
		pool.Carried += len(carried)
		names := lists.Map(carried, func(t ObservedTarget) string { return t.ID + " on port " + decimal(t.Port) })
		b.d.Add(engine.Step{
			Change: change(carrying(p.name), "", []plan.Field{{Name: "targets", To: strings.Join(names, ", ")}}),
			Calls:  v2API.register, Needs: []plan.Reference{p.ref}, Do: register(p.ref, carried),
			Enables: lists.Map(f.sources, func(g ObservedTargetGroup) engine.Condition { return engine.Unused(g.ARN) }),
		})
	}
	return stranded
}

// isMember reports whether an instance is in one of the pass's scaling groups, and that has one of some fates.
func (b *balancer) isMember(id string, fates ...handover.Fate) bool {
	return slices.ContainsFunc(handover.Of(b.d).Servers(kind.ScalingGroup), func(group *handover.Server) bool {
		_, has := group.Instances[id]
		return has && slices.Contains(fates, group.Fate)
	})
}

// isOthersMember reports a registered target that is in someone else's scaling group.
func (b *balancer) isOthersMember(t ObservedTarget) bool {
	return t.ScalingGroup != "" && t.State != draining && !b.isMember(t.ID, handover.Listed, handover.Retired, handover.Unlisted)
}

// keepForOthers holds the delete of a retired group to which someone else's scaling group may be attached. That could launch no more.
func (b *balancer) keepForOthers(g ObservedTargetGroup) {
	if i := slices.IndexFunc(g.Targets, b.isOthersMember); i >= 0 {
		b.d.Hold(engine.Hold{
			Key: engine.Updating(kind.TargetGroup, later(g.Name)), ID: g.ARN, Enables: engine.AllUnused(g.ARN),
			Message: "stays for the scaling group " + g.Targets[i].ScalingGroup,
		})
		b.d.Fail(kind.TargetGroup, g.Name, awserrors.Blocked.Errorf(
			"%s has members of the scaling group %s, which is not the owner's; "+
				"attach that to the new target group, and detach it from this one once the traffic has moved",
			g.ARN, g.Targets[i].ScalingGroup))
	}
}

// holdForStranded fails a move that would leave the targets of a listener or a rule behind, with none in their place.
func (b *balancer) holdForStranded(by plan.Reference, f forward) engine.Condition {
	facts, stranded := handover.Of(b.d), lists.Distinct(b.stranded[f.group.Name])
	switch {
	case b.missesGroup(f): // It may have targets.
	case !slices.ContainsFunc(stranded, func(id string) bool { return !facts.IsUnlisted(id) }):
		facts.RefuseMove(by, f.group.Name, "that cannot take "+strings.Join(stranded, ", "))
	default:
		b.d.Fail(by.Kind, by.Name, awserrors.Conflict.Errorf(
			"its new target group cannot take %s; register %s targets (%s) with %s, or deregister the old ones",
			strings.Join(stranded, ", "), f.TargetType, f.TargetIPAddressType,
			cmp.Or(f.group.ID, b.awsNameOfGroup(f.group.Name))))
	}
	key := engine.Creating(kind.Successor, by.Name)
	b.d.Hold(engine.Hold{Key: key, ID: by.ID, Watch: targetWatch, Message: "keeps its traffic until " + f.group.Name + " has a target"})
	return engine.Done(key)
}

// missesGroup reports a wanted group that is known to have existed, and that reads do not show in full.
func (b *balancer) missesGroup(f forward) bool {
	return f.group.ID == "" && (b.groupRecord(f.group.Name).ID != "" || len(f.own) > 0 || b.group(f.group.Name) != nil)
}

// inheritedAttributes returns the attributes of a listener's old group that no
// spec has set. Another type of target has other attributes, and so has another protocol but for HTTP and HTTPS.
func (b *balancer) inheritedAttributes(f forward) map[string]string {
	i := slices.IndexFunc(f.sources, func(g ObservedTargetGroup) bool {
		return (g.Protocol == f.TargetProtocol || g.Protocol.web() && f.TargetProtocol.web()) && cmp.Or(g.TargetType, InstanceTargets) == f.TargetType
	})
	if i < 0 {
		return nil
	}
	inherited, set := map[string]string{}, b.groupAttributes(f.Listener)
	for key, value := range f.sources[i].Attributes {
		if _, ok := set[key]; !ok && !lifecycle.Listed(f.sources[i].Tags, key) {
			inherited[key] = value
		}
	}
	return inherited
}
