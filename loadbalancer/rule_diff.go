package loadbalancer

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/elbapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/importer"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lifecycle"
	"github.com/awsinfra/awsinfra/internal/lists"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/resource"
)

var (
	readRulesCalls  = elbapi.V2.Calls(awsapi.Reads, "DescribeRules")
	modifyRuleCalls = elbapi.V2.Calls(awsapi.Owned, "ModifyRule")
	moveRulesCalls  = elbapi.V2.Calls(awsapi.Owned, "SetRulePriorities")
)

var rules = lifecycle.Kind[newRule, ObservedRule]{
	Kind: resource.Kind[newRule, ObservedRule]{
		Name: kind.ListenerRule,
		// A priority is unique, but a later pass may choose another.
		Idempotency: resource.NotIdempotent,
		Actions:     actions("Rule"),
		// The priority may be this very rule's, from a send whose reply was lost.
		Codes: resource.Codes{Exists: []string{"PriorityInUse"}},
		Describe: func(r ObservedRule) resource.Item {
			return resource.Item{ID: r.ARN, Name: r.Name, Tags: r.Tags, Uses: arnsOf(r.forwards())}
		},
		Create: createRule, Tag: tagV2, Untag: untagV2,
		Delete: func(ctx context.Context, env resource.Env, r ObservedRule) error {
			_, err := elbapi.V2Client(env).DeleteRule(ctx, &elbv2.DeleteRuleInput{RuleArn: &r.ARN})
			return err
		},
	},
	API: elbapi.V2, Limits: map[string]awsapi.Limit{"elasticloadbalancing:CreateRule": awsapi.NewListenerRules},
}

// newRule is a rule to create.
type newRule struct {
	conditions Rule
	to         resolvedAction
	priority   int32
	listener   Listener
	// isProbe marks one that only keeps health checks going. A later pass moves the traffic, and deletes it.
	isProbe bool
}

// kindRuleOrder is the kind, in a plan, of the priorities of a listener's rules.
const kindRuleOrder = "listener-rule-order"

// decideRules plans the wanted rules. route.go gives the order.
func (e *router) decideRules() {
	e.move()
	for _, r := range e.rules {
		e.refuseToLoseRule(r)
		e.ensure(r)
	}
	for _, r := range e.foreign {
		e.d.Drift(kind.ListenerRule, e.listener.Name, r.have.ARN, "has the priority %d, and is not the owner's", r.priority)
	}
	for _, r := range append(slices.Clone(e.rules), e.fallback) {
		for _, key := range r.changes() {
			e.d.Enable(key, handover.Built(e.Name), handover.Ruled(importer.If(!e.isClosed(), e.Name)))
		}
	}
	e.d.Later(e.keepRoutesOfLeavingName)
	e.d.Later(e.closeBeforeOpening)
}

// closeBeforeOpening orders the routes that answer by themselves, as one that denies a path does, with the other ways
// of the edit. Else those whom a security group is to shut out could reach the path meanwhile, or those whom it is to admit.
func (e *router) closeBeforeOpening() {
	if e.isClosed() {
		return
	}
	all := slices.Concat(e.rules, e.dropped, []*route{e.fallback})
	denies := func(r *route) bool { return r.isLive() && r.have.FixedResponse != nil }
	hasDenial := slices.ContainsFunc(all, denies)
	for _, r := range all {
		isToDeny := r.want != nil && r.final.FixedResponse != nil
		for _, key := range r.changes() {
			switch {
			case hasDenial && (!isToDeny || r.loses()):
				e.d.Prefer(key, handover.Closed{}, handover.Narrowed{}, handover.Guarded{})
			case isToDeny && (r.gains() || !denies(r)) && !handover.Of(e.d).IsLeaving(e.have.ID):
				e.d.Enable(key, handover.Guarded{})
			}
		}
	}
}

// keepRoutesOfLeavingName lets the clients of a name that leaves the load balancer keep the routes that they have.
// If another name is to lead there, its clients must get the new ones.
func (e *router) keepRoutesOfLeavingName() {
	if handover.Of(e.d).IsNamed(e.ref()) {
		return
	}
	for _, r := range slices.Concat(e.rules, e.dropped) {
		for _, key := range r.changes() {
			if !e.onlyStartsChecks(r, key) { // The name's successor may be waiting for those.
				e.d.Prefer(key, handover.Idle(e.have.ID))
			}
		}
	}
}

// onlyStartsChecks reports the change that gives a rule a group with weight 0, or creates it parked. Another then moves the requests.
func (e *router) onlyStartsChecks(r *route, key plan.Key) bool {
	return key == engine.Updating(kind.ListenerRule, r.name) && e.d.Plans(engine.Updating(kind.ListenerRule, later(r.name))) ||
		key == engine.Creating(kind.ListenerRule, r.name) && e.d.Plans(r.conditionsKey())
}

// move changes all priorities in one call, so that requests meet the old order or the new.
func (e *router) move() {
	step := engine.Step{Change: change(engine.Updating(kindRuleOrder, e.listener.Name), e.listener.ID, nil), Calls: moveRulesCalls}
	in := &elbv2.SetRulePrioritiesInput{}
	for _, r := range e.rules {
		if r.moves() {
			step.Fields = lifecycle.Differ(step.Fields, r.want.Name, decimal(r.have.Priority), decimal(r.priority))
			in.RulePriorities = append(in.RulePriorities, types.RulePriorityPair{RuleArn: &r.have.ARN, Priority: &r.priority})
		}
		if passed := r.overtakes(slices.Concat(e.rules, e.dropped)); len(passed) > 0 {
			step.Awaits = append(step.Awaits, e.takeOver(passed, r, step.Key()).Awaits...)
		}
	}
	step.Do = func(ctx context.Context, run *engine.Run) error {
		_, err := elbapi.V2Client(run).SetRulePriorities(ctx, in)
		return unlessStale(run, err, "PriorityInUse")
	}
	if len(step.Fields) > 0 {
		e.d.Add(step)
	}
}

// takeOver states that changes give a route some requests of others. The proof is of the groups that are new to those.
func (e *router) takeOver(donors []*route, r *route, changes ...plan.Key) handover.Proof {
	if e.isClosed() {
		return handover.Proof{}
	}
	e.refusePastLogin(r, donors)
	old := lists.Distinct(slices.Concat(lists.Map(donors, func(donor *route) []string { return donor.have.served() })...))
	for _, change := range changes {
		e.takesTraffic(change, sorted.Without(old, r.final.served())...)
	}
	return handover.Of(e.d).Prove(handover.Takeover{
		By: plan.Reference{Kind: changes[0].Kind, Name: changes[0].Name, ID: r.have.ARN}, Old: old, New: e.poolsOf(sorted.Without(r.final.served(), old)),
	})
}

// inOrder holds once the requests that meet some conditions reach a rule only as the spec wants.
func (e *router) inOrder(r *route, conditions Rule) []engine.Condition {
	return append(e.gainedAhead(r, conditions), engine.Done(engine.Updating(kindRuleOrder, e.listener.Name)))
}

// ensure plans one wanted rule. A new one whose groups are yet to prove themselves is created parked, which starts their health checks.
func (e *router) ensure(r *route) {
	var open []engine.Condition // What must hold before it gains requests.
	parks := false
	if r.gains() {
		proof := e.takeOver(e.donors(r), r, r.conditionsKey(), engine.Creating(kind.ListenerRule, r.name))
		if r.final.FixedResponse != nil { // It needs no way to be open, and may guard the ones that are about to be.
			proof.Awaits = nil
		}
		open = slices.Concat(e.inOrder(r, *r.want), proof.Awaits, engine.AllDone(r.awaits(!e.isClosed())...))
		parks = r.have.ARN == "" && (proof.Held || !e.isClosed() && slices.ContainsFunc(r.final.served(), e.isFading))
	}
	creation := e.creation(*r.want, r.resolvedAction, r.priority, open)
	if parks {
		creation = e.creation(parked, r.resolvedAction, r.priority, nil)
	}
	if parks || e.isClosed() {
		creation.Enables = allReferred(r.final.served())
	}
	ref, ok := e.ensureRule(r.name, r.have.ARN, creation)
	switch {
	case !ok:
	case parks:
		e.setConditions(r, ref, parked, open)
	case ref.ID != "":
		e.refuseWithoutItsGroups(r)
		e.setConditions(r, ref, r.have.Rule, open)
		e.setAction(r, ref)
	}
}

func (e *router) creation(conditions Rule, to resolvedAction, priority int32, awaits []engine.Condition) *lifecycle.Creation[newRule] {
	return &lifecycle.Creation[newRule]{
		Want:   newRule{conditions: conditions, to: to, priority: priority, listener: e.wanted},
		Fields: append([]plan.Field{{Name: "priority", To: decimal(priority)}, to.shown("")}, conditions.conditionFields(Rule{})...),
		Needs:  append([]plan.Reference{e.listener}, to.needs...),
		Awaits: append(engine.AllDone(append(to.awaits(false), indexing(e.Name))...), awaits...),
	}
}

func createRule(ctx context.Context, env resource.Env, req resource.Request[newRule]) (resource.Item, error) {
	rule, run := req.Want, engine.RunOf(env)
	out, err := elbapi.V2Client(env).CreateRule(ctx, &elbv2.CreateRuleInput{
		ListenerArn: &req.Needs[0].ID, Priority: &rule.priority, Conditions: rule.conditions.conditionRequests(),
		Actions: []types.Action{rule.to.resolved(run, rule.to.final).request(rule.listener.origin())}, Tags: v2Tags(req.Tags),
	})
	made := resource.Item{ID: cmp.Or(lists.Map(awsapi.OrZero(out).Rules, func(r types.Rule) string { return aws.ToString(r.RuleArn) })...)}
	if rule.isProbe {
		made.Phase = resource.Coming
	}
	return made, unlessStale(run, err, "TargetGroupAssociationLimit")
}

// ensureRule keeps the rule with an ARN or, given none, creates one. It reports false for one that has lost its tags.
func (e *router) ensureRule(name, arn string, creation *lifecycle.Creation[newRule]) (_ plan.Reference, ok bool) {
	all := e.found.Rules
	if record, _ := e.d.Recorded(kind.ListenerRule, name); record.ID != "" && !isRuleOf(record.ID, e.listener.ID) {
		// It went with an earlier listener, so it need not be looked for.
		all = append(slices.Clip(all), ObservedRule{Rule: Rule{Name: name}, ARN: record.ID})
	}
	k := rules
	k.AdoptionAwaits = e.partTagger().AdoptionAwaits
	want := lifecycle.Wanted[ObservedRule]{Name: name, Tags: e.d.Identity.Marks(name), Fits: func(r ObservedRule) bool { return r.ARN == arn }}
	if k.ReportUntagged(e.planner, want, all) {
		return plan.Reference{}, false
	}
	_, ref := k.Ensure(e.planner, want, creation, all)
	return ref, true
}

func isRuleOf(ruleARN, listenerARN string) bool {
	return listenerARN != "" && strings.HasPrefix(ruleARN, strings.Replace(listenerARN, ":listener/", ":listener-rule/", 1)+"/")
}

func (e *router) setConditions(r *route, ref plan.Reference, have Rule, open []engine.Condition) {
	step := engine.Step{
		Change: change(r.conditionsKey(), ref.ID, r.want.conditionFields(have)), Calls: modifyRuleCalls, Needs: []plan.Reference{ref}, Awaits: open,
		Do: func(ctx context.Context, run *engine.Run) error {
			in := &elbv2.ModifyRuleInput{RuleArn: aws.String(run.ID(ref)), Conditions: r.want.conditionRequests()}
			_, err := elbapi.V2Client(run).ModifyRule(ctx, in)
			return unlessStale(run, err)
		},
	}
	if len(step.Fields) == 0 {
		return
	}
	if r.loses() {
		e.giveUp(r, &step, "some of its requests go")
	} else {
		step.Awaits = append(step.Awaits, engine.AllDone(actionKeys(kind.ListenerRule, r.name)...)...)
	}
	e.d.Add(step)
}

// setAction changes the action of a rule once that has no request which the spec sends elsewhere.
func (e *router) setAction(r *route, ref plan.Reference) {
	if !r.changesAction() {
		return
	}
	if len(r.have.Forward) == 0 && r.isLive() {
		e.refusePastLogin(r, e.donors(r))
	}
	awaits := e.inOrder(r, *r.want)
	if r.loses() {
		awaits = append(awaits, engine.Done(r.conditionsKey()))
	}
	e.addShift(r, subject{Reference: ref, calls: modifyRuleCalls, awaits: awaits, set: setRuleAction(ref.ID, e.wanted.origin())})
}

// giveUp makes a step that takes requests from a rule wait until they will get their new route, and that serves.
func (e *router) giveUp(r *route, step *engine.Step, which string) {
	heirs := e.heirs(r)
	step.Awaits = append(step.Awaits, e.inOrder(r, r.have.Rule)...)
	for _, other := range e.behind(r) {
		isInTheWay := !other.isDefault && other.isLive() && other.have.overlaps(r.have.Rule) && other.name != r.name
		if isInTheWay || slices.Contains(heirs, other) {
			step.Awaits = append(step.Awaits, other.settled()...)
		}
	}
	if e.isClosed() {
		return
	}
	e.refuseToDropLogin(r, heirs)
	m, old := handover.Of(e.d), r.have.served()
	groups := lists.Distinct(slices.Concat(lists.Map(heirs, func(heir *route) []string { return heir.final.served() })...))
	// A rule that the spec drops is not kept for the sake of a group that is to stay empty.
	pools := slices.DeleteFunc(e.poolsOf(sorted.Without(groups, old)), func(p *handover.Pool) bool { return !m.ExpectsTargets(p) })
	proof := m.Prove(handover.Takeover{By: plan.Reference{Kind: step.Kind, Name: step.Name + " (old)", ID: r.have.ARN}, Old: old, New: pools})
	step.Awaits = append(step.Awaits, proof.Awaits...)
	e.takesTraffic(step.Key(), old...)

	if len(heirs) > 0 && !slices.ContainsFunc(heirs, func(heir *route) bool { return heir.name == r.name }) {
		step.Caution = which + " to a later rule, or to the listener's action"
	}
	if slices.ContainsFunc(heirs, func(heir *route) bool { return len(heir.final.Forward) == 0 && heir.final.text() != r.have.text() }) {
		step.Interrupt("%s to a later rule, or to the listener's action", which)
	}
}

// dropRules deletes the owner's rules that are not wanted, and those that have been replaced.
func (e *router) dropRules() {
	afterTheRest := rules
	afterTheRest.BeforeDelete = func(_ *lifecycle.Planner, have ObservedRule, step *engine.Step) {
		step.Awaits = append(allReferred(arnsOf(have.forwards())), engine.Done(indexing(e.Name)))
		for _, r := range append(slices.Clone(e.rules), e.fallback) {
			if r.name == have.Name || have.isParked() { // A parked rule keeps the health checks going for one of these.
				step.Awaits = append(step.Awaits, r.settled()...)
			}
		}
		if i := slices.IndexFunc(e.dropped, func(r *route) bool { return r.have.ARN == have.ARN }); i >= 0 && e.dropped[i].isLive() {
			e.giveUp(e.dropped[i], step, "its requests go")
			step.Enables = append(step.Enables, handover.Built(e.Name))
		}
		if have.isParked() { // It never had a request, so nothing is lost.
			step.Destroys = false
			e.d.Forget(kind.ListenerRule, have.Name, have.ARN)
		}
	}
	afterTheRest.Prune(e.planner, e.found.Rules)
}

func setRuleAction(arn string, from origin) func(context.Context, *engine.Run, Action) error {
	return func(ctx context.Context, run *engine.Run, to Action) error {
		out, err := elbapi.V2Client(run).DescribeRules(ctx, &elbv2.DescribeRulesInput{RuleArns: []string{arn}})
		if err != nil || len(out.Rules) != 1 {
			return cmp.Or(unlessStale(run, err), engine.Wait(partlyShown))
		}
		actions := withFinal(out.Rules[0].Actions, to.request(from))
		_, err = elbapi.V2Client(run).ModifyRule(ctx, &elbv2.ModifyRuleInput{RuleArn: &arn, Actions: actions})
		return unlessStale(run, err)
	}
}
