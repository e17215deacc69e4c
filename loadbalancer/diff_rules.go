package loadbalancer

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/elbapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/inventory"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/resource"
	"github.com/awsinfra/awsinfra/plan"
)

var (
	readRulesCalls  = elbapi.V2.Calls(awsapi.Reads, "DescribeRules")
	modifyRuleCalls = elbapi.V2.Calls(awsapi.Owned, "ModifyRule")
	moveRulesCalls  = elbapi.V2.Calls(awsapi.Owned, "SetRulePriorities")
)

var rules = resource.Kind[ObservedRule]{
	Name: kind.ListenerRule, Tagger: v2API.tagger,
	Item: func(r ObservedRule) resource.Item {
		return resource.Item{ID: r.ARN, Name: r.Name, Tags: r.Tags, Uses: arnsOf(r.forwards())}
	},
	// A priority is unique, but a later pass may choose another.
	CreateCalls: elbapi.V2.Calls(awsapi.NewListenerRules, "CreateRule"), Idempotency: engine.NotIdempotent,
	DeleteCalls: elbapi.V2.Calls(awsapi.Owned, "DeleteRule"),
	Delete: func(ctx context.Context, run *engine.Run, r ObservedRule) error {
		_, err := elbapi.V2Client(run).DeleteRule(ctx, &elbv2.DeleteRuleInput{RuleArn: &r.ARN})
		return err
	},
}

// kindRuleOrder is the kind, in a plan, of the priorities of a listener's rules.
const kindRuleOrder = "listener-rule-order"

func ruleCreates(listener string, l Listener) []plan.Key {
	return each(l.Rules, func(r Rule) plan.Key { return engine.Creating(kind.ListenerRule, listener+"/"+r.Name) })
}

// ruleEditor decides the rules of one listener. So that no request loses its route, it moves
// rules, then creates the new ones, then widens some, then narrows others, and deletes last.
type ruleEditor struct {
	*balancer
	*resource.Planner
	listener plan.Reference
	wanted   Listener
	have     []ObservedRule
}

// rulesWidened holds once the rules of the listener with this logical name match all that they are to.
type rulesWidened string

func (c rulesWidened) Subject() string { return string(c) }

func (b *balancer) decideRules(l Listener) {
	have, _ := b.listener(l.Port)
	e := ruleEditor{b, resource.NewPlanner(b.d), plan.Reference{Kind: kind.Listener, Name: listenerName(b.Name, l.Port), ID: have.ARN}, l, have.Rules}
	wants := each(l.Rules, e.want)
	current := each(wants, func(want resource.Want[ObservedRule]) ObservedRule {
		found, _ := rules.Find(e.Planner, want, e.have)
		return found
	})
	priorities, ok := prioritize(each(current, priorityOf), each(e.have, priorityOf))
	if !ok {
		b.d.Fail(kind.Listener, e.listener.Name, awserrors.Conflict.Errorf("has no free priorities for its rules"))
		return
	}
	e.move(current, priorities)
	last := slices.Concat(ruleCreates(e.listener.Name, l), []plan.Key{engine.Updating(kind.Listener, e.listener.Name), engine.Updating(kind.Listener, later(e.listener.Name))})
	for i, r := range l.Rules {
		e.ensure(r, wants[i], current[i], priorities[i])
	}
	for _, r := range e.have {
		if r.Name == "" {
			b.d.Drift(kind.ListenerRule, e.listener.Name, r.ARN, "has the priority %d, and is not the owner's", r.Priority)
		}
	}
	afterTheRest := rules
	afterTheRest.BeforeDelete = func(_ *resource.Planner, r ObservedRule, step *engine.Step) {
		step.Awaits = append(engine.AllDone(append(last, engine.Creating(kindIndex, b.Name))...), rulesWidened(e.listener.Name))
		if !slices.ContainsFunc(current, func(kept ObservedRule) bool { return kept.Name == r.Name }) { // It is no mere duplicate.
			step.Interrupt("its requests go to a later rule, or to the listener's action")
		}
		b.takesTraffic(step.Key(), arnsOf(r.forwards())...)
	}
	afterTheRest.Prune(e.Planner, e.have)
}

func priorityOf(r ObservedRule) int32 { return r.Priority }

func (e ruleEditor) want(r Rule) resource.Want[ObservedRule] {
	name := e.listener.Name + "/" + r.Name
	return resource.Want[ObservedRule]{Name: name, Tags: e.Identity.Marks(name), InUse: always[ObservedRule]}
}

// move changes all priorities in one call, so that requests meet the old order or the new.
func (e ruleEditor) move(current []ObservedRule, priorities []int32) {
	var fields []plan.Field
	in := &elbv2.SetRulePrioritiesInput{}
	for i, r := range current {
		if r.ARN != "" && r.Priority != priorities[i] {
			fields = resource.Differ(fields, e.wanted.Rules[i].Name, decimal(r.Priority), decimal(priorities[i]))
			in.RulePriorities = append(in.RulePriorities, types.RulePriorityPair{RuleArn: &r.ARN, Priority: &priorities[i]})
		}
	}
	if len(fields) > 0 {
		e.Add(engine.Step{
			Change: change(engine.Updating(kindRuleOrder, e.listener.Name), e.listener.ID, fields), Calls: moveRulesCalls,
			Do: func(ctx context.Context, run *engine.Run) error {
				_, err := elbapi.V2Client(run).SetRulePriorities(ctx, in)
				return unlessStale(run, err, "PriorityInUse")
			},
		})
	}
}

func (e ruleEditor) ensure(r Rule, want resource.Want[ObservedRule], have ObservedRule, priority int32) {
	from := e.wanted.origin()
	s, differs := e.shiftOf(have.Action.canonical(from), r.Action, from)
	fields, narrows := r.conditionFields(have.Rule)
	want.Create = resource.Creation{
		Fields: append([]plan.Field{{Name: "priority", To: decimal(priority)}, {Name: "action", To: s.final.text(), Unknown: slices.ContainsFunc(s.needs, unresolved)}}, fields...),
		Needs:  append([]plan.Reference{e.listener}, s.needs...),
		Awaits: engine.AllDone(append(s.awaits(e.listener.ID != ""), engine.Updating(kindRuleOrder, e.listener.Name), engine.Creating(kindIndex, e.Name))...),
		Do: func(ctx context.Context, run resource.Run) (resource.Item, error) {
			out, err := elbapi.V2Client(run).CreateRule(ctx, &elbv2.CreateRuleInput{
				ListenerArn: aws.String(run.ID(e.listener)), Priority: &priority, Conditions: r.conditionRequests(),
				Actions: []types.Action{s.resolved(run.Run, s.final).request(from)}, Tags: v2Tags(run.Tags),
			})
			if awsapi.HasCode(err, "PriorityInUse") { // Perhaps by this very rule, from a send whose reply was lost.
				return resource.Item{}, resource.Unconfirmed(run.Run)
			}
			made := each(awsapi.OrZero(out).Rules, func(made types.Rule) string { return aws.ToString(made.RuleArn) })
			return resource.Item{ID: cmp.Or(made...)}, unlessStale(run.Run, err, "TargetGroupAssociationLimit")
		},
	}
	all := e.have
	if record, _ := e.Recorded(kind.ListenerRule, want.Name); record.ID != "" && !isRuleOf(record.ID, e.listener.ID) {
		// It went with an earlier listener, so it need not be looked for.
		all, want.Fits = append(slices.Clip(all), ObservedRule{Rule: Rule{Name: want.Name}, ARN: record.ID}), func(r ObservedRule) bool { return r.ARN != record.ID }
	} else if i := slices.IndexFunc(all, func(r ObservedRule) bool { return r.ARN == record.ID && r.Name == "" }); i >= 0 && !e.Pending(record) {
		inventory.ReportUntagged(e.Draft, kind.ListenerRule, want.Name, record.ID, all[i].Tags)
		return
	}
	ofBalancer := rules
	ofBalancer.Tagger = e.partTagger()
	if _, ref := ofBalancer.Ensure(e.Planner, want, all); ref.ID != "" {
		e.refuseWithoutItsGroups(want.Name, s)
		e.setConditions(ref, r, fields, narrows)
		if differs {
			e.addShift(s, subject{Reference: ref, have: have.Action, calls: modifyRuleCalls, after: ruleCreates(e.listener.Name, e.wanted), set: setRuleAction(ref.ID, from)})
		}
	}
}

func isRuleOf(ruleARN, listenerARN string) bool {
	return listenerARN != "" && strings.HasPrefix(ruleARN, strings.Replace(listenerARN, ":listener/", ":listener-rule/", 1)+"/")
}

func (e ruleEditor) setConditions(ref plan.Reference, r Rule, fields []plan.Field, narrows bool) {
	if len(fields) == 0 {
		return
	}
	step := engine.Step{
		Change: change(engine.Updating(kind.ListenerRule, ref.Name+" (conditions)"), ref.ID, fields), Calls: modifyRuleCalls,
		Awaits: engine.AllDone(append(ruleCreates(e.listener.Name, e.wanted), engine.Updating(kindRuleOrder, e.listener.Name))...),
		Do: func(ctx context.Context, run *engine.Run) error {
			_, err := elbapi.V2Client(run).ModifyRule(ctx, &elbv2.ModifyRuleInput{RuleArn: &ref.ID, Conditions: r.conditionRequests()})
			return unlessStale(run, err)
		},
	}
	if narrows {
		step.Awaits = append(step.Awaits, rulesWidened(e.listener.Name))
		step.Interrupt("some of its requests go to a later rule, or to the listener's action")
	} else {
		step.Enables = []engine.Condition{rulesWidened(e.listener.Name)}
	}
	e.Add(step)
}

func setRuleAction(arn string, from origin) func(context.Context, *engine.Run, Action) error {
	return func(ctx context.Context, run *engine.Run, to Action) error {
		out, err := elbapi.V2Client(run).DescribeRules(ctx, &elbv2.DescribeRulesInput{RuleArns: []string{arn}})
		if err != nil || len(out.Rules) != 1 {
			return cmp.Or(unlessStale(run, err), engine.Wait(partlyShown))
		}
		actions := withFinal(out.Rules[0].Actions, func(types.Action) types.Action { return to.request(from) })
		_, err = elbapi.V2Client(run).ModifyRule(ctx, &elbv2.ModifyRuleInput{RuleArn: &arn, Actions: actions})
		return unlessStale(run, err)
	}
}
