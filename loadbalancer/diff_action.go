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
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// resolvedAction is a wanted action, with the groups that it needs.
type resolvedAction struct {
	// final is canonical, and has logical names in place of the ARNs that are not known yet.
	final Action
	needs []plan.Reference
	// after is what AWS demands before an action has those groups.
	after []plan.Key
}

func (b *balancer) resolve(want Action, from origin) (to resolvedAction) {
	to.final = want.canonical(from).withGroups(func(name string) string {
		to.needs = append(to.needs, b.namedRef(name))
		if group, _ := b.namedGroup(name); group.TargetIPAddressType == IPv6 && b.changesFamily() {
			to.after = []plan.Key{engine.Updating(kind.LoadBalancer, b.Name)}
		}
		return engine.Label(b.namedRef(name))
	})
	return to
}

func forwardingTo(group plan.Reference) resolvedAction {
	return resolvedAction{final: Action{Forward: []Forward{{TargetGroup: engine.Label(group)}}}, needs: []plan.Reference{group}}
}

// defaultOf returns what a listener is to do with the requests that no rule matches.
func (b *balancer) defaultOf(l Listener) resolvedAction {
	if l.Action != nil {
		return b.resolve(*l.Action, l.origin())
	}
	return forwardingTo(b.ownForward(l).group)
}

// shown returns the action as a field of a plan.
func (to resolvedAction) shown(from string) plan.Field {
	return plan.Field{Name: "action", From: from, To: to.final.text(), Unknown: slices.ContainsFunc(to.needs, unresolved)}
}

func (to resolvedAction) need(group string) (plan.Reference, bool) {
	if i := slices.IndexFunc(to.needs, func(ref plan.Reference) bool { return engine.Label(ref) == group }); i >= 0 {
		return to.needs[i], true
	}
	return plan.Reference{}, false
}

// resolved returns an action with ARNs in place of the names of the groups that the pass has created.
func (to resolvedAction) resolved(run *engine.Run, a Action) Action {
	return a.withGroups(func(group string) string {
		if ref, ok := to.need(group); ok {
			return run.ID(ref)
		}
		return group
	})
}

// awaits is what must be done before the groups get traffic: their attributes, and their machines' registration if clients are there already.
func (to resolvedAction) awaits(live bool) []plan.Key {
	keys := slices.Clone(to.after)
	for _, ref := range to.needs {
		keys = append(keys, engine.Updating(kind.TargetGroup, ref.Name))
		if live {
			keys = append(keys, engine.Creating(kind.Target, ref.Name))
		}
	}
	return keys
}

// shift is what it takes to give a listener or a rule the action that is wanted.
type shift struct {
	// takeover has the groups that have the traffic, and those that must prove themselves before they get some.
	takeover handover.Takeover
	// weightless are the groups that the old action first gets with weight 0, and probed those that get a probe.
	weightless, probed []string
	cautions           []string
}

func (e *router) shiftOf(r *route) (s shift) {
	have := r.have.Action
	before, after := have.served(), r.final.served()
	if e.isClosed() || !r.isLive() || len(before) > 0 && !slices.ContainsFunc(before, e.mayServe) && !e.lookForTargets(sorted.Without(before, after)) {
		return s
	}
	if len(after) == 0 && len(before) > 0 {
		s.cautions = []string{"takes the traffic from " + strings.Join(before, ", ")}
	}
	s.takeover.Old, s.takeover.New = before, e.poolsOf(sorted.Without(after, before))
	dropped := sorted.Without(before, after)
	if len(dropped) > 0 && !slices.ContainsFunc(dropped, e.mayServe) && !slices.ContainsFunc(s.takeover.New, handover.Of(e.d).ExpectsTargets) {
		s.takeover.Old = dropped // One empty group takes the place of another, beside those that serve.
	}
	absent := sorted.Without(after, arnsOf(have.forwards()))
	cold := slices.DeleteFunc(slices.Clone(absent), e.hasHealthyTarget)
	fading := slices.DeleteFunc(absent, func(group string) bool { return !e.isFading(group) })
	unchecked := slices.Concat(cold, fading)
	switch obstacle := e.obstacleToWeights(e.wanted.Protocol, arnsOf(have.forwards()), unchecked); {
	case len(unchecked) == 0:
	case e.Type == Application && (len(before) == 0 || obstacle != ""):
		s.probed = unchecked
	case obstacle != "":
		s.cautions = []string{"moves traffic to " + strings.Join(unchecked, ", ") + " before its health is known, as " + obstacle}
		s.takeover.Unchecked = true
	case e.lookForLostForwards(cold):
	case e.Type == Application:
		s.weightless, s.probed = cold, fading
	default:
		s.weightless = unchecked
	}
	return s
}

// poolsOf returns what the hand-over knows of some groups.
func (b *balancer) poolsOf(groups []string) []*handover.Pool {
	return slices.DeleteFunc(each(groups, handover.Of(b.d).Pool), func(p *handover.Pool) bool { return p == nil })
}

// lookForLostForwards holds those of some cold groups that have served before. The traffic may have moved
// to them already, and a step that is planned from reads that lag would send it back.
func (b *balancer) lookForLostForwards(groups []string) (found bool) {
	for _, f := range b.named {
		record := b.groupRecord(f.name)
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
		if record := b.groupRecord(g.Name); hasMachines && len(g.Targets) == 0 && record.ID == g.ARN && b.d.Expected(record) {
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
	return slices.ContainsFunc(groups, func(group string) bool {
		f, _ := b.wantedGroup(group)
		return awsapi.OrZero(b.groupByARN(group)).Attributes[keyStickiness] == "true" || b.groupAttributes(f.Listener)[keyStickiness].value == "true"
	})
}

// subject is a listener or a rule whose action changes.
type subject struct {
	plan.Reference
	calls []awsapi.Call
	// prepared must hold before any step, and awaits before the traffic moves.
	prepared, awaits []engine.Condition
	// set gives it an action whose groups are ARNs.
	set func(context.Context, *engine.Run, Action) error
}

// addShift adds the steps that give a route its action.
func (e *router) addShift(r *route, of subject) {
	prepared := append(engine.AllDone(append(r.awaits(false), engine.Creating(kindIndex, e.Name))...), of.prepared...)
	step := func(name string, from, to Action) engine.Step {
		return engine.Step{
			Change: change(engine.Updating(of.Kind, name), of.ID, []plan.Field{resolvedAction{final: to, needs: r.needs}.shown(from.text())}),
			Calls:  of.calls, Needs: r.needs, Awaits: slices.Clone(prepared),
			Do: func(ctx context.Context, run *engine.Run) error { return of.set(ctx, run, r.resolved(run, to)) },
		}
	}
	s, name, from := e.shiftOf(r), of.Name, r.have.Action
	if len(s.weightless) > 0 {
		interim := e.withWeightless(from, s.weightless)
		first := step(name, from, interim)
		attach := first.Do
		first.Enables = allReferred(s.weightless)
		first.Do = func(ctx context.Context, run *engine.Run) error {
			if run.WroteRecently(of.ID) && !slices.ContainsFunc(r.needs, unresolved) { // On a read that lags, it would send the traffic back.
				return engine.Wait("reads may not show its last change yet")
			}
			return attach(ctx, run)
		}
		e.d.Add(first)
		from = interim
	}
	s.takeover.By = of.Reference
	proof := handover.Of(e.d).Prove(s.takeover)
	if proof.Held || len(s.weightless) > 0 {
		name = later(name)
	}
	last := step(name, from, r.final)
	last.Awaits = slices.Concat(last.Awaits, of.awaits, engine.AllDone(engine.Updating(of.Kind, of.Name)))
	if !e.isClosed() && r.isLive() {
		last.Awaits = append(last.Awaits, proof.Awaits...)
	}
	for _, group := range s.probed {
		if ref, _ := r.need(group); proof.Held || e.isFading(group) {
			last.Awaits = append(last.Awaits, e.probe(ref))
		}
	}
	e.letGo(&last, sorted.Without(arnsOf(r.have.forwards()), arnsOf(r.final.forwards())))
	e.takesTraffic(last.Key(), sorted.Without(r.have.served(), r.final.served())...)
	mark(&last, s.cautions)
	e.d.Add(last)
}

// withWeightless returns a forward with further groups, which get no traffic.
func (b *balancer) withWeightless(a Action, groups []string) Action {
	a.Forward = append(slices.Clone(a.Forward), each(groups, func(group string) Forward { return Forward{group, aws.Int32(0)} })...)
	if b.anySticky(arnsOf(a.forwards())) {
		a.StickinessSeconds = max(a.StickinessSeconds, 1)
	}
	return a
}

// letGo is for a step after which an action no longer refers to some groups.
func (b *balancer) letGo(step *engine.Step, arns []string) {
	step.Awaits = append(step.Awaits, allReferred(arns)...)
	b.takesTraffic(step.Key(), arns...)
}

// decideAction is for a listener that has no target group of its own.
func (e *router) decideAction() {
	r, from := e.fallback, e.wanted.origin()
	f := forward{Listener: e.wanted, name: r.name, have: e.found, exists: e.found.ARN != ""}
	e.partTagger().AdoptPart(e.d, e.listener)
	if !f.exists {
		e.createListener(f, r.shown(""))
		return
	}
	e.refuseWithoutItsGroups(f.name, r.have.Action, r.resolvedAction)
	edit := f.settings()
	before, after := r.have.served(), r.final.served()
	// AWS judges the action by the new protocol, and the protocol by the action.
	if edit.protocol != "" && (len(after) == 0 || !e.suitsProtocol(before)) {
		awaits := e.rulesGained()
		if added := sorted.Without(after, before); len(before) > 0 && len(added) > 0 {
			proof := handover.Of(e.d).Prove(handover.Takeover{By: e.listener, Old: before, New: e.poolsOf(added), Unchecked: true})
			awaits = append(awaits, proof.Awaits...)
		}
		edit.action = func(run *engine.Run) types.Action { return r.resolved(run, r.final).request(from) }
		edit.needs, edit.frees = r.needs, sorted.Without(arnsOf(r.have.forwards()), arnsOf(r.final.forwards()))
		if r.changesAction() {
			edit.fields = append(edit.fields, r.shown(r.have.text()))
		}
		e.updateListener(f, edit, f.name, awaits...)
		return
	}
	e.updateListener(f, edit, f.name)
	if r.changesAction() {
		e.addShift(r, subject{
			Reference: e.listener, calls: modifyListenerCalls, prepared: engine.AllDone(e.beforeForwarding(f)...), awaits: e.rulesGained(),
			set: func(ctx context.Context, run *engine.Run, to Action) error {
				return listenerEdit{have: f.have, action: func(*engine.Run) types.Action { return to.request(from) }}.modify(ctx, run)
			},
		})
	}
}

// suitsProtocol reports whether the listener can take its new protocol while it still forwards to some groups.
func (e *router) suitsProtocol(arns []string) bool {
	overTCP := e.wanted.Protocol == TCP || e.wanted.Protocol == TLS
	return len(arns) > 0 && !slices.ContainsFunc(arns, func(arn string) bool {
		return e.Type != Application && (!overTCP || awsapi.OrZero(e.groupByARN(arn)).Protocol != TCP)
	})
}

// rulesGained holds once only those requests reach the listener's action that the spec leaves to it.
func (e *router) rulesGained() []engine.Condition { return e.gainedAhead(e.fallback, Rule{}) }

// refuseWithoutItsGroups refuses to adopt a load balancer whose traffic would then go to a new, empty group.
func (b *balancer) refuseWithoutItsGroups(name string, have Action, to resolvedAction) {
	foreign := slices.DeleteFunc(arnsOf(have.forwards()), func(arn string) bool { return b.groupByARN(arn) != nil })
	if i := slices.IndexFunc(to.needs, unresolved); i >= 0 && len(foreign) > 0 && b.d.Adopts(b.have.ID) {
		b.d.RefuseAdoption(b.have.ID, "forwards %s to %s; adopt that too, as the target-group %q", name, foreign[0], to.needs[i].Name)
	}
}
