package loadbalancer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// AWS's limits on a forward action.
const (
	maxForwards = 5
	maxWeight   = 999
)

// forward is a wanted listener of a network or application balancer, and where it sends traffic now.
//
// When its target group is replaced, the weights tell a pass how far that has got:
//
//	old: 1          register the old group's targets with the new one, and add that with weight 0
//	old: 1, new: 0  wait for the new group's targets to be healthy, then move the traffic
//	new: 1          drain the machines that leave the old group, then delete it
type forward struct {
	Listener
	name   string
	have   ObservedListener
	exists bool
	// group is the wanted target group.
	group plan.Reference

	// own, old and others divide what the listener forwards to: the wanted group,
	// the balancer's other ones, and the rest.
	own, old, others []ObservedForward
	// unseen says that it may also forward to a group of ours that reads do not show in full.
	unseen bool
	// sources are the retired groups whose targets and attributes the wanted one takes over.
	sources []ObservedTargetGroup
}

// forwards returns the groups that a listener forwards to, be they one or several.
func (l ObservedListener) forwards() []ObservedForward {
	if l.TargetGroupARN != "" {
		return []ObservedForward{{TargetGroupARN: l.TargetGroupARN, Weight: 1}}
	}
	return l.Forwards
}

// action returns the listener's default one, also for an observation that has only its groups.
func (l ObservedListener) action() Action {
	a := l.Action
	if len(a.Forward) == 0 {
		a.Forward = each(l.forwards(), func(to ObservedForward) Forward { return Forward{to.TargetGroupARN, &to.Weight} })
	}
	return a.canonical(origin{l.Protocol, l.Port})
}

// ownForward returns what is decided about a listener that has a group of its own.
func (b *balancer) ownForward(l Listener) forward {
	return b.forwards[slices.IndexFunc(b.forwards, func(f forward) bool { return f.Port == l.Port })]
}

// wantedGroup returns the group that has an ARN, or has a logical name and is yet to be created.
func (b *balancer) wantedGroup(group string) (forward, bool) {
	all := slices.Concat(b.forwards, b.named)
	if i := slices.IndexFunc(all, func(f forward) bool { return engine.Label(f.group) == group }); i >= 0 {
		return all[i], true
	}
	return forward{}, false
}

func arnsOf(forwards []ObservedForward) []string {
	return each(forwards, func(to ObservedForward) string { return to.TargetGroupARN })
}

func weighted(forwards []ObservedForward) []ObservedForward {
	return slices.DeleteFunc(slices.Clone(forwards), func(to ObservedForward) bool { return to.Weight == 0 })
}

func (b *balancer) forwardOf(l Listener) forward {
	f := forward{Listener: l, name: listenerName(b.Name, l.Port)}
	f.have, f.exists = b.listener(l.Port)
	name := groupName(b.Name, l)
	wanted, awsName := b.group(name), b.awsNameOfGroup(name)
	for _, to := range f.have.forwards() {
		arn := to.TargetGroupARN
		switch {
		case awsNameOf(arn) == awsName && (wanted == nil || wanted.ARN == arn):
			f.own = append(f.own, to)
		case slices.ContainsFunc(b.retired.visible, func(g ObservedTargetGroup) bool { return g.ARN == arn }),
			slices.ContainsFunc(b.named, func(named forward) bool { return named.group.ID == arn }):
			f.old = append(f.old, to)
		case awsNameOf(arn) == awsName, slices.Contains(b.retired.unseen, awsNameOf(arn)):
			f.unseen = true
		default:
			f.others = append(f.others, to)
		}
	}

	serving := arnsOf(weighted(f.old))
	for _, g := range b.retired.visible {
		// Someone may have deleted the listener, or sent its traffic elsewhere.
		idle := len(serving)+len(f.own) == 0 && strings.HasPrefix(g.Name, f.name+"/")
		if b.have.ID != "" && (idle || slices.Contains(serving, g.ARN)) {
			f.sources = append(f.sources, g)
		}
	}
	return f
}

// readPredatesMove reports whether the listener's read lacks a group that an earlier read
// showed, within the window. Acting on such a read would send the traffic back to the old group.
func (b *balancer) readPredatesMove(f forward, groupRecord scope.Resource) bool {
	return b.wasAttached(groupRecord) && len(f.own) == 0 && (len(f.old) > 0 || f.unseen)
}

func (b *balancer) wasAttached(groupRecord scope.Resource) bool {
	return groupRecord.Attributes[attrAttached] != "" && b.d.Expected(groupRecord)
}

// decideForward decides about a listener, and about the targets that its group takes over.
func (e *router) decideForward(f forward, own members) {
	stranded := e.carryTargets(f, own)
	if !f.exists {
		e.createListener(f, plan.Field{Name: "targetGroup", To: engine.Label(f.group), Unknown: f.group.ID == ""})
		return
	}
	edit := f.settings()
	var awaits []engine.Condition
	switch {
	case f.unseen:
		key := engine.Updating(kind.Listener, later(f.name))
		e.d.Hold(engine.Hold{Key: key, ID: f.have.ARN, Message: "waits for reads to agree on its target groups", Patience: lagPatience(e.d)})
		e.takesTraffic(key, arnsOf(f.old)...)
	case len(f.old) > 0:
		e.moveTraffic(f, edit, stranded)
		return
	case len(f.own) == 0:
		edit.forwardTo([]ObservedForward{{Weight: 1}})
		edit.frees, awaits = arnsOf(f.others), e.rulesGained()
		switch m := handover.Of(e.d); {
		case e.isClosed():
		case e.Type == Application && len(f.others) == 0 && m.ExpectsTargets(m.Pool(engine.Label(f.group))):
			proof := m.Prove(handover.Takeover{By: e.listener, New: e.poolsOf([]string{engine.Label(f.group)})})
			if awaits = append(awaits, proof.Awaits...); proof.Held {
				awaits = append(awaits, e.probe(f.group))
			}
		default:
			edit.cautions = append(edit.cautions, "takes the traffic from "+describeAction(f.have))
		}
	case len(f.others) > 0:
		e.d.Drift(kind.Listener, f.name, f.have.ARN, "also forwards to %s", describeForwards(f.others))
	}
	e.updateListener(f, edit, f.name, awaits...)
}

// moveTraffic takes a listener from the balancer's other groups to its own. Other people's keep their weights.
// stranded are the old targets that the wanted group cannot take.
func (e *router) moveTraffic(f forward, edit listenerEdit, stranded []string) {
	var obstacle string
	switch {
	case len(f.own) > 0:
	case f.have.Protocol != f.Protocol && !e.suitsProtocol(arnsOf(slices.Concat(f.old, f.others))):
		obstacle = "the listener's protocol changes with it"
	default:
		obstacle = e.obstacleToWeights(f.Protocol, arnsOf(slices.Concat(weighted(f.old), f.others)), []string{engine.Label(f.group)})
	}
	probes := obstacle != "" && e.Type == Application
	unchecked := obstacle != "" && !probes
	proof := handover.Of(e.d).Prove(handover.Takeover{
		By: e.listener, New: e.poolsOf([]string{engine.Label(f.group)}), Unchecked: unchecked,
		Old: distinct(append(each(f.sources, func(g ObservedTargetGroup) string { return g.ARN }), arnsOf(weighted(f.old))...)),
	})
	if len(stranded) > 0 && proof.Empty {
		e.reportStranded(f, stranded)
		hold := engine.Hold{Key: engine.Creating(kind.Successor, f.name), ID: f.have.ARN, Watch: targetWatch}
		hold.Message = "keeps its traffic until " + f.group.Name + " has a target"
		e.d.Hold(hold)
		proof.Awaits, proof.Held = append(proof.Awaits, engine.Done(hold.Key)), true
	}

	name := f.name
	if proof.Held && !unchecked {
		// AWS checks the health of a group's targets only once a listener has the group.
		if probes {
			e.probe(f.group)
		} else if len(f.own) == 0 {
			edit.forwardTo(slices.Concat(weighted(f.old), f.others, []ObservedForward{{Weight: 0}}))
			edit.mayUndoMove = f.group.ID != "" || e.missesGroup(f)
		}
		e.updateListener(f, edit, name)
		edit, name = listenerEdit{have: f.have, group: f.group}, later(name)
	}

	var weight int32
	for _, to := range slices.Concat(f.own, f.old) {
		weight += to.Weight
	}
	edit.forwardTo(append(slices.Clone(f.others), ObservedForward{Weight: min(weight, maxWeight)}))
	edit.frees = arnsOf(f.old)
	switch {
	case proof.Serving && unchecked:
		edit.cautions = append(edit.cautions, "moves the traffic before the new group's health is known, as "+obstacle)
	case proof.Serving && proof.Empty && !proof.Held:
		edit.cautions = append(edit.cautions, "moves the traffic to a group with no targets")
	}
	prepared := engine.AllDone(engine.Updating(kind.Listener, f.name), carrying(f.group.Name))
	e.updateListener(f, edit, name, slices.Concat(proof.Awaits, prepared, e.rulesGained())...)
}

// obstacleToWeights says why wanted groups cannot be added to those of an action, or is empty if they can.
func (b *balancer) obstacleToWeights(protocol Protocol, have, added []string) string {
	all := slices.Concat(have, added)
	var forms []string
	for _, group := range all {
		if f, wanted := b.wantedGroup(group); wanted {
			forms = append(forms, string(f.TargetProtocol)+string(f.TargetIPAddressType))
		} else if g := b.groupByARN(group); g != nil && g.Protocol != "" {
			forms = append(forms, string(g.Protocol)+string(cmp.Or(g.IPAddressType, IPv4)))
		}
	}
	switch partition := awsapi.Partition(b.d.Region); {
	case len(all) > maxForwards:
		return "the listener has no room for another target group"
	case b.Type != Network:
		return ""
	case partition != "aws" && partition != "aws-us-gov":
		return "a network load balancer may lack weights in this partition"
	case len(distinct(forms)) > 1:
		return "the target groups of a network load balancer's listener must share a protocol and an IP address type"
	case protocol == TLS && b.anySticky(all):
		return "a TLS listener cannot have several target groups with stickiness"
	}
	return ""
}

func describeAction(l ObservedListener) string {
	switch {
	case l.Action.Redirect != nil:
		return "redirect"
	case l.Action.FixedResponse != nil:
		return "fixed-response"
	}
	return cmp.Or(describeForwards(l.forwards()), "an unknown action")
}

func describeForwards(forwards []ObservedForward) string {
	if len(forwards) == 1 {
		return forwards[0].TargetGroupARN
	}
	return strings.Join(each(forwards, func(to ObservedForward) string { return fmt.Sprintf("%s (weight %d)", to.TargetGroupARN, to.Weight) }), ", ")
}
