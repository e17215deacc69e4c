package loadbalancer

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/resource"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// shift is what it takes to give a listener or a rule the action that is wanted.
//
// AWS checks a group's targets only once an action has the group. So one that is to get
// traffic and has no healthy target is first added with weight 0, and the rest waits for its health.
type shift struct {
	// final is canonical, and has logical names in place of the ARNs that are not known yet.
	final Action
	// interim, if not nil, comes first.
	interim *Action
	// takeover has the groups that have the traffic, and those that must prove themselves before they get some.
	takeover handover.Takeover
	needs    []plan.Reference
	cautions []string
	// frees are the ARNs of the groups that final lets go, and quiets those that it takes all traffic from.
	frees, quiets []string
}

func (b *balancer) shiftOf(have, want Action, from origin) (s shift, differs bool) {
	s.final = want.canonical(from).withGroups(func(name string) string {
		s.needs = append(s.needs, b.namedRef(name))
		return label(b.namedRef(name))
	})
	if s.final.text() == have.text() {
		return s, false
	}
	before, after := arnsOf(weighted(have.forwards())), arnsOf(weighted(s.final.forwards()))
	s.frees, s.quiets = without(arnsOf(have.forwards()), arnsOf(s.final.forwards())), without(before, after)
	if !slices.ContainsFunc(before, b.mayServe) && !b.lookForTargets(s.quiets) {
		return s, true
	}
	if len(after) == 0 {
		s.cautions = []string{"takes the traffic from " + strings.Join(before, ", ")}
	}
	gaining := without(after, before)
	s.takeover.Old = before
	for _, group := range gaining {
		if p := handover.Of(b.d).Pool(group); p != nil {
			s.takeover.New = append(s.takeover.New, p)
		}
	}
	absent := without(slices.DeleteFunc(gaining, b.hasHealthyTarget), arnsOf(have.forwards()))
	switch {
	case len(absent) > 0 && (b.Type != Application || len(have.Forward)+len(absent) > maxForwards):
		s.cautions = []string{"moves traffic to " + strings.Join(absent, ", ") + " before its health is known; add it with weight 0 first"}
		s.takeover.Unchecked = true
	case len(absent) > 0 && b.lookForLostForwards(absent):
	case len(absent) > 0:
		s.interim = &Action{Forward: slices.Clone(have.Forward), StickinessSeconds: have.StickinessSeconds}
		for _, group := range absent {
			s.interim.Forward = append(s.interim.Forward, Forward{group, aws.Int32(0)})
		}
		if b.anySticky(arnsOf(s.interim.forwards())) {
			s.interim.StickinessSeconds = max(s.interim.StickinessSeconds, 1)
		}
	}
	return s, true
}

// lookForLostForwards holds those of some cold groups that have served before. The traffic may have moved
// to them already, and a step that is planned from reads that lag would send it back.
func (b *balancer) lookForLostForwards(groups []string) (found bool) {
	for _, f := range b.named {
		record, _ := b.d.Recorded(kind.TargetGroup, f.name)
		if slices.Contains(groups, f.group.ID) && b.wasAttached(record) {
			b.d.LookFor(record, plan.Update, "reads no longer show its healthy targets")
			found = true
		}
	}
	return found
}

// lookForTargets holds, for a window, those of some groups that show no target though the owner has machines. Reads may lag their registration.
func (b *balancer) lookForTargets(arns []string) (found bool) {
	hasMachines := slices.ContainsFunc(b.d.Status.Resources, func(record scope.Resource) bool { return record.Kind == kind.Instance })
	for _, g := range each(arns, b.groupByARN) {
		if record, _ := b.d.Recorded(kind.TargetGroup, g.Name); hasMachines && len(g.Targets) == 0 && record.ID == g.ARN && b.d.Expected(record) {
			b.d.LookFor(record, plan.Update, "reads show none of its targets")
			found = true
		}
	}
	return found
}

func (b *balancer) groupByARN(arn string) *ObservedTargetGroup {
	if i := slices.IndexFunc(b.groups, func(g ObservedTargetGroup) bool { return g.ARN == arn }); i >= 0 {
		return &b.groups[i]
	}
	return nil
}

// mayServe is true of a group that was not read, such as someone else's.
func (b *balancer) mayServe(arn string) bool {
	g := b.groupByARN(arn)
	return g == nil || g.Partial || slices.ContainsFunc(g.Targets, ObservedTarget.serves)
}

func (b *balancer) hasHealthyTarget(arn string) bool {
	return slices.ContainsFunc(awsapi.OrZero(b.groupByARN(arn)).Targets, func(t ObservedTarget) bool { return t.State == healthy })
}

// anySticky reports whether a group has or is to get target stickiness. Beside others, AWS then demands group stickiness.
func (b *balancer) anySticky(groups []string) bool {
	return slices.ContainsFunc(groups, func(arn string) bool { return awsapi.OrZero(b.groupByARN(arn)).Attributes[keyStickiness] == "true" }) ||
		slices.ContainsFunc(b.named, func(f forward) bool {
			return slices.Contains(groups, label(f.group)) && f.TargetGroupAttributes[keyStickiness] == "true"
		})
}

// resolved returns an action with ARNs in place of the names of the groups that the pass has created.
func (s shift) resolved(run *engine.Run, a Action) Action {
	return a.withGroups(func(group string) string {
		if i := slices.IndexFunc(s.needs, func(ref plan.Reference) bool { return label(ref) == group }); i >= 0 {
			return run.ID(s.needs[i])
		}
		return group
	})
}

// awaits is what must be done before the groups get traffic: their attributes, and their machines' registration if clients are there already.
func (s shift) awaits(live bool) (keys []plan.Key) {
	for _, ref := range s.needs {
		keys = append(keys, engine.Updating(kind.TargetGroup, ref.Name))
		if live {
			keys = append(keys, engine.Creating(kind.Target, ref.Name))
		}
	}
	return keys
}

// subject is a listener or a rule whose action changes.
type subject struct {
	plan.Reference
	have  Action
	calls []awsapi.Call
	after []plan.Key
	// set gives it an action whose groups are ARNs.
	set func(context.Context, *engine.Run, Action) error
}

// addShift adds the steps of a shift.
func (b *balancer) addShift(s shift, of subject) {
	step := func(name string, from, to Action, after ...plan.Key) engine.Step {
		return engine.Step{
			Change: change(engine.Updating(of.Kind, name), of.ID, []plan.Field{{Name: "action", From: from.text(), To: to.text(), Unknown: slices.ContainsFunc(s.needs, unresolved)}}),
			Calls:  of.calls, Needs: s.needs, Awaits: engine.AllDone(append(after, engine.Creating(kindIndex, b.Name))...),
			Do: func(ctx context.Context, run *engine.Run) error { return of.set(ctx, run, s.resolved(run, to)) },
		}
	}
	name, from, after := of.Name, of.have, slices.Concat(of.after, s.awaits(false))
	if s.interim != nil {
		first := step(name, from, *s.interim, s.awaits(false)...)
		attach := first.Do
		first.Do = func(ctx context.Context, run *engine.Run) error {
			if run.WroteRecently(of.ID) && !slices.ContainsFunc(s.needs, unresolved) { // On a read that lags, it would send the traffic back.
				return engine.Wait("reads may not show its last change yet")
			}
			return attach(ctx, run)
		}
		b.d.Add(first)
		from = *s.interim
	}
	s.takeover.By = of.Reference
	proof := handover.Of(b.d).Prove(s.takeover)
	if proof.Held || s.interim != nil {
		name, after = later(name), append(after, engine.Updating(of.Kind, name))
	}
	last := step(name, from, s.final, after...)
	last.Awaits = append(last.Awaits, proof.Awaits...)
	mark(&last, s.cautions)
	b.d.Add(last)
	b.takesTraffic(last.Key(), slices.Concat(s.frees, s.quiets)...)
}

// decideAction is for a listener that has no target group of its own.
func (b *balancer) decideAction(l Listener) {
	f := forward{Listener: l, name: listenerName(b.Name, l.Port)}
	f.have, f.exists = b.listener(l.Port)
	b.partTagger().AdoptPart(b.d, plan.Reference{Kind: kind.Listener, Name: f.name, ID: f.have.ARN})
	have := f.have.Action.canonical(l.origin())
	s, differs := b.shiftOf(have, *l.Action, l.origin())
	if !f.exists {
		b.createListener(f, plan.Field{Name: "action", To: s.final.text(), Unknown: slices.ContainsFunc(s.needs, unresolved)}, s.needs,
			func(run *engine.Run) types.Action { return s.resolved(run, s.final).request(l.origin()) })
		return
	}
	b.refuseWithoutItsGroups(f.name, s)
	edit := f.settings()
	if edit.protocol != "" { // AWS judges the action by the new protocol, and the protocol by the action.
		edit.action = func(run *engine.Run) types.Action { return s.resolved(run, s.final).request(l.origin()) }
		edit.needs, edit.frees = s.needs, s.frees
		edit.fields, differs = resource.Differ(edit.fields, "action", have.text(), s.final.text()), false
	}
	b.updateListener(f, edit, f.name)
	if differs {
		b.addShift(s, subject{
			Reference: plan.Reference{Kind: kind.Listener, Name: f.name, ID: f.have.ARN}, have: have, calls: modifyListenerCalls,
			after: append(b.beforeForwarding(f), ruleCreates(f.name, l)...), // They may take over requests that the old action served.
			set: func(ctx context.Context, run *engine.Run, to Action) error {
				return listenerEdit{have: f.have, action: func(*engine.Run) types.Action { return to.request(l.origin()) }}.modify(ctx, run)
			},
		})
	}
}

// refuseWithoutItsGroups refuses to adopt a load balancer whose traffic would then go to a new, empty group.
func (b *balancer) refuseWithoutItsGroups(name string, s shift) {
	foreign := slices.DeleteFunc(slices.Clone(s.frees), func(arn string) bool { return b.groupByARN(arn) != nil })
	if i := slices.IndexFunc(s.needs, unresolved); i >= 0 && len(foreign) > 0 && b.d.Adopts(b.have.ID) {
		b.d.RefuseAdoption(b.have.ID, "forwards %s to %s; adopt that too, as the target-group %q", name, foreign[0], s.needs[i].Name)
	}
}
