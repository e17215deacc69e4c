package loadbalancer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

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
	// retired ones, and the rest.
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
		case slices.ContainsFunc(b.retired.visible, func(g ObservedTargetGroup) bool { return g.ARN == arn }):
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
func (b *balancer) decideForward(f forward, own members) {
	stranded := b.carryTargets(f, own)
	if !f.exists {
		b.createListener(f, plan.Field{Name: "targetGroup", To: label(f.group), Unknown: f.group.ID == ""}, []plan.Reference{f.group},
			func(run *engine.Run) types.Action {
				return Action{Forward: []Forward{{TargetGroup: run.ID(f.group)}}}.request(f.origin())
			})
		return
	}
	edit := f.settings()
	switch {
	case f.unseen:
		key := engine.Updating(kind.Listener, later(f.name))
		b.d.Hold(engine.Hold{Key: key, ID: f.have.ARN, Message: "waits for reads to agree on its target groups", Patience: lagPatience(b.d)})
		b.takesTraffic(key, arnsOf(f.old)...)
	case len(f.old) > 0:
		b.moveTraffic(f, edit, stranded)
		return
	case len(f.own) == 0:
		edit.forwardTo([]ObservedForward{{Weight: 1}})
		edit.cautions = append(edit.cautions, "takes the traffic from "+describeAction(f.have))
		edit.frees = arnsOf(f.others)
	case len(f.others) > 0:
		b.d.Drift(kind.Listener, f.name, f.have.ARN, "also forwards to %s", describeForwards(f.others))
	}
	b.updateListener(f, edit, f.name)
}

// moveTraffic takes a listener from retired groups to the wanted one. Other groups keep their weights.
// stranded are the old targets that the wanted group cannot take.
func (b *balancer) moveTraffic(f forward, edit listenerEdit, stranded []string) {
	m, obstacle := handover.Of(b.d), b.obstacleToWeights(f)
	proof := m.Prove(handover.Takeover{
		By:  plan.Reference{Kind: kind.Listener, Name: f.name, ID: f.have.ARN},
		Old: each(f.sources, func(g ObservedTargetGroup) string { return g.ARN }),
		New: []*handover.Pool{m.Pool(label(f.group))}, Unchecked: obstacle != "",
	})
	if len(stranded) > 0 && proof.Empty {
		b.reportStranded(f, stranded)
		hold := engine.Hold{Key: engine.Creating(kind.Successor, f.name), ID: f.have.ARN, Watch: targetWatch}
		hold.Message = "keeps its traffic until " + f.group.Name + " has a target"
		b.d.Hold(hold)
		proof.Awaits, proof.Held = append(proof.Awaits, engine.Done(hold.Key)), true
	}

	name := f.name
	if proof.Held && obstacle == "" {
		// AWS checks the health of a group's targets only once a listener has the group.
		if len(f.own) == 0 {
			edit.forwardTo(slices.Concat(weighted(f.old), f.others, []ObservedForward{{Weight: 0}}))
			edit.mayUndoMove = f.group.ID != "" || b.missesGroup(f)
		}
		b.updateListener(f, edit, name)
		edit, name = listenerEdit{have: f.have, group: f.group}, later(name)
	}

	var weight int32
	for _, to := range slices.Concat(f.own, f.old) {
		weight += to.Weight
	}
	edit.forwardTo(append(slices.Clone(f.others), ObservedForward{Weight: min(weight, maxWeight)}))
	edit.frees = arnsOf(f.old)
	switch {
	case proof.Serving && obstacle != "":
		edit.cautions = append(edit.cautions, "moves the traffic before the new group's health is known, as "+obstacle)
	case proof.Serving && proof.Empty && !proof.Held:
		edit.cautions = append(edit.cautions, "moves the traffic to a group with no targets")
	}
	b.updateListener(f, edit, name, append(proof.Awaits, engine.AllDone(engine.Updating(kind.Listener, f.name), carrying(f.group.Name))...)...)
}

// obstacleToWeights says why the wanted group cannot stand beside the old ones, or is empty if it can.
func (b *balancer) obstacleToWeights(f forward) string {
	differs := slices.ContainsFunc(f.sources, func(g ObservedTargetGroup) bool {
		return cmp.Or(g.Protocol, f.TargetProtocol) != f.TargetProtocol || cmp.Or(g.IPAddressType, IPv4) != f.TargetIPAddressType
	})
	switch partition := awsapi.Partition(b.d.Region); {
	case len(f.own) > 0:
		return ""
	case f.have.Protocol != f.Protocol:
		return "the listener's protocol changes with it"
	case len(weighted(f.old))+len(f.others) >= maxForwards:
		return "the listener has no room for another target group"
	case b.Type != Network:
		return ""
	case partition != "aws" && partition != "aws-us-gov":
		return "a network load balancer may lack weights in this partition"
	case differs:
		return "the target groups of a network load balancer's listener must share a protocol and an IP address type"
	case f.Protocol == TLS && b.sticky(f):
		return "a TLS listener cannot have several target groups with stickiness"
	}
	return ""
}

// sticky reports whether the wanted group or an old one keeps each client on one target.
func (b *balancer) sticky(f forward) bool {
	return b.groupAttributes(f.Listener)[keyStickiness].value == "true" || slices.ContainsFunc(b.groups, func(g ObservedTargetGroup) bool {
		return g.Attributes[keyStickiness] == "true" && (g.ARN == f.group.ID || slices.Contains(arnsOf(f.old), g.ARN))
	})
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
