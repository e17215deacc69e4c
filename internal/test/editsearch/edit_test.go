package editsearch

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/faults"
	"github.com/awsinfra/awsinfra/plan"
)

const (
	// glance is the time between two samples of the traffic while passes are made, and rest once they are ready.
	glance, rest = 5 * time.Second, 20 * time.Second
	// aftermath is longer than a TTL, and than a drain with its lifecycle hook and the shutdown after it.
	aftermath = 9 * time.Minute
	// refusalTime is how long a refused write stays refused.
	refusalTime = 10 * time.Minute
)

// edit takes the account to one spec.
type edit struct {
	// name is that of its phase.
	name string
	spec cluster.Spec
	// from has the builds that the account may be between as it begins, and to is the one that it must end as.
	from    []*build
	to      *build
	isFirst bool
	// wasAdopted reports that the account was released and adopted before.
	wasAdopted bool

	// The rest is as it begins.
	plan      plan.Plan
	before    survey
	inventory inventory
	writes    int64
	// alarm is the first error of a pass that tells its caller to give up.
	alarm error
}

// editAll makes the scenario's edits, and then a prune if those had none.
func (r *run) editAll(builds []*build) {
	first := &edit{name: "edit", spec: r.spec(1, r.scene), from: builds[:1], to: builds[1], isFirst: true}
	last, ready := first, false
	switch r.twist {
	case thirdSpec:
		last = &edit{name: "second edit", spec: r.spec(2, r.scene), from: builds[:2], to: builds[2]}
		ready = r.perform(first, r.beginOnly) && r.perform(last, r.finish)
	case sickSuccessor:
		last = &edit{name: "edit back", spec: r.spec(0, r.scene), from: builds, to: builds[0]}
		last.spec.Prune = true
		r.cloud.FailHealthChecks(r.scene.otherImage)
		ready = r.perform(first, r.endureSickness) && r.perform(last, r.finish)
	case hurriedPrune:
		ready = r.perform(first, r.converge)
	default:
		ready = r.perform(first, r.finishTwisted)
	}
	if ready && !last.spec.Prune {
		prune := &edit{name: "prune", spec: last.spec, from: []*build{last.to}, to: last.to}
		prune.spec.Prune = true
		r.perform(prune, r.finish)
	}
}

// perform judges an edit while drive makes its passes. It reports whether another edit can follow.
func (r *run) perform(e *edit, drive func(*edit) bool) bool {
	r.phase, e.wasAdopted = e.name, r.adopted
	r.injector.Begin("plan")
	e.plan, _ = r.plan(e.spec) // The first pass gives any error again.
	e.before, e.inventory, e.writes = takeSurvey(r.cloud, r.probes), r.inventory(), r.writes.Load()
	r.tracef("%s, whose first plan is:\n%s", strings.ToUpper(e.name), e.plan)
	r.noteMarks(e)
	r.injector.Begin(e.name)
	if e.isFirst {
		r.arrangeTwist(e)
	}
	r.watch = r.newWatch(e)
	r.onPass = func(result plan.Result, err error) {
		r.locked(func() {
			r.tracePass(result, err)
			r.checkChanges(e, result.Changes)
			if e.alarm == nil && len(alarms(err)) > 0 {
				e.alarm = err
			}
		})
	}
	goesOn := drive(e)
	r.watch = nil
	r.checkLosses(e)
	return goesOn && every(r.failures, func(f failure) bool { return f.check == checkMarks })
}

// watching samples the traffic at intervals while do runs.
func (r *run) watching(interval time.Duration, do func()) {
	done := make(chan struct{})
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				r.locked(r.watch.sample)
			case <-done:
				return
			}
		}
	})
	defer sampler.Wait()
	defer close(done)
	do()
}

func (r *run) reconcile(e *edit, limit time.Duration) (result plan.Result, err error) {
	r.watching(glance, func() { result, err = r.repeat(limit, r.reconciling(e.spec)) })
	return result, err
}

func (r *run) wait(d time.Duration) { r.watching(rest, func() { time.Sleep(d) }) }

// converge reports whether the edit gets ready. If not, it was refused or has failed.
func (r *run) converge(e *edit) bool {
	result, err := r.reconcile(e, patience)
	if !result.Ready {
		r.judgeEnd(e, result, err)
	} else if e.alarm != nil {
		r.fail(checkEnds, "on the way, "+subjectOf(plan.Result{}, e.alarm), "a pass tells its caller to give up: %v", e.alarm)
	}
	return result.Ready
}

func (r *run) judgeEnd(e *edit, result plan.Result, err error) {
	wrote := r.writes.Load() > e.writes
	switch row := refusalOf(err, func(row *allowedRefusal) bool { return (!wrote || row.afterWrites) && row.only(e) }); {
	case row != nil:
		r.refused = row.reason
	case !wrote && !errors.Is(err, context.DeadlineExceeded):
		r.fail(checkRefusal, subjectOf(result, err), "%v", err)
	default:
		r.fail(checkEnds, subjectOf(result, err), "it waits for %v, with the error: %v", result.Waits, err)
	}
}

func (r *run) finish(e *edit) bool { return r.converge(e) && r.checkEnd(e) }

// beginOnly makes the passes of an edit's first minutes.
func (r *run) beginOnly(e *edit) bool {
	limit := pick(r.random, []time.Duration{time.Second, 45 * time.Second, 2 * time.Minute, 4 * time.Minute, 7 * time.Minute})
	result, err := r.reconcile(e, limit)
	if !result.Ready && !errors.Is(err, context.DeadlineExceeded) {
		r.judgeEnd(e, result, err)
		return false
	}
	return true
}

// endureSickness expects an error, if the service that both specs have depends on the health of the successor.
func (r *run) endureSickness(e *edit) bool {
	result, err := r.reconcile(e, patience)
	isBalanced := func(d duty) bool {
		return d.least == delivered && slices.ContainsFunc(e.before[d.probe].paths(), isBalancedPath)
	}
	switch {
	case !result.Ready && r.writes.Load() == e.writes:
		r.judgeEnd(e, result, err)
		return false
	case errors.Is(err, context.DeadlineExceeded):
		r.fail(checkSick, subjectOf(result, err), "after %v it waits for %v, with the error: %v", patience, result.Waits, err)
	case result.Ready && (e.to.isEKS() || slices.ContainsFunc(r.watch.duties, isBalanced)):
		r.fail(checkSick, "ready", "it is ready, though no successor is healthy")
	}
	r.wait(aftermath)
	return true
}

func isBalancedPath(p awstest.Path) bool {
	return slices.ContainsFunc(p.Hops, func(h awstest.Hop) bool {
		return h.Kind == awstest.KindLoadBalancer || h.Kind == awstest.KindClassicLoadBalancer
	})
}

// arrangeTwist sets the scene for the twists that strike during the first edit.
func (r *run) arrangeTwist(e *edit) {
	var actions []string
	for _, change := range e.plan.Changes {
		for _, action := range change.IAMActions {
			actions = appendNew(actions, action[strings.Index(action, ":")+1:])
		}
	}
	switch {
	case r.twist == lagging:
		r.cloud.SetLag(faults.Lag(window))
	case r.twist == lostStatus:
		r.loseStatus(e.name, pick(r.random, []int{0, 0, 1, 2, 4, 8, 16, 24}))
	case r.twist == newServices:
		r.restarts = true
	case r.twist == oneFault:
		r.scheduleFault(e, pick(r.random, append(actions, faults.Load, faults.Save)))
	case r.twist == refusedWrite && len(actions) > 0:
		r.refuse(pick(r.random, actions))
	}
}

func (r *run) scheduleFault(e *edit, action string) {
	visit := faults.Visit{Point: faults.Point{Phase: e.name, Operation: action}}
	if !visit.IsCall() {
		visit.N = r.random.IntN(4)
		r.schedule[visit.Point] = pick(r.random, visit.Faults(window))
		return
	}
	visit.Writes, visit.Creates = true, strings.HasPrefix(action, "Create") || action == "RunInstances" || action == "AllocateAddress"
	choice := r.random.IntN(len(visit.Faults(window)))
	// An IAM action does not say which of the two load balancing APIs has it.
	services := []awstest.Service{awstest.EC2, awstest.ELB, awstest.ELBv2, awstest.AutoScaling, awstest.IAM, awstest.Route53, awstest.EKS}
	for _, service := range services {
		visit.Operation = faults.Operation(awstest.Call{Service: service, Action: action})
		r.schedule[visit.Point] = visit.Faults(window)[choice]
	}
}

func (r *run) refuse(action string) {
	r.tracef("AWS refuses %s for %v", action, refusalTime)
	until := time.Now().Add(refusalTime)
	r.cloud.BeforeCall(func(_ context.Context, call awstest.Call) awstest.Effect {
		return when(call.Action == action && time.Now().Before(until), awstest.Effect{Code: "InternalError", Status: 500}, awstest.Effect{})
	})
	// A wide rule that gives way to the NAT addresses carries the old gateway's traffic until the routes have moved.
	holdsNAT := r.models[1].Source == "office" && slices.Contains([]string{"AllocateAddress", "CreateNatGateway", "ReplaceRoute"}, action)
	r.delayOfRules = when(strings.Contains(action, "SecurityGroup") || holdsNAT, refusalTime+window, 0)
}

// finishTwisted is finish for the first edit, in which a twist may excuse some errors and more passes.
func (r *run) finishTwisted(e *edit) bool {
	if r.twist == refusedWrite {
		// An error is right while the refusal lasts, and an operator would try again after it.
		for until := time.Now().Add(refusalTime + window); time.Now().Before(until); r.wait(window) {
			if result, _ := r.reconcile(e, time.Until(until)); result.Ready || r.writes.Load() == e.writes {
				break
			}
		}
		e.alarm = nil
	}
	ready := r.converge(e)
	r.injector.Begin("aftermath")
	r.cloud.SetLag(awstest.Lag{})
	if r.twist == lagging || r.twist == oneFault { // What lag hid until now may need more work.
		r.wait(window)
		ready = ready && r.converge(e)
	}
	return ready && r.checkEnd(e)
}

// checkEnd lets all that is under way end, and compares the account with the fresh build.
func (r *run) checkEnd(e *edit) bool {
	r.wait(aftermath)
	for until := time.Now().Add(time.Hour); r.isBusy() && time.Now().Before(until); {
		r.wait(aftermath)
	}
	writes, saves := r.writes.Load(), r.saves.Load()
	switch result, err := r.reconciling(e.spec)(r.ctx); {
	case r.writes.Load() > writes && len(result.Changes) > 0:
		r.fail(checkSettles, string(result.Changes[0].Action)+" "+result.Changes[0].Kind, "after it was ready, a pass makes %v", result.Changes)
	case r.writes.Load() > writes || !result.Ready:
		r.fail(checkSettles, subjectOf(result, err), "after it was ready, a pass waits for %v, with the error: %v", result.Waits, err)
	case r.saves.Load() > saves:
		r.fail(checkSettles, "saves", "after it was ready, a pass saves the status:\n%s", gocmp.Diff(r.lastSaves[0].Resources, r.lastSaves[1].Resources))
	}
	r.checkAccount(e)
	r.checkTraffic(e)
	return true
}

// isBusy reports whether AWS is still replacing members, as it does after a group has lost a zone.
func (r *run) isBusy() bool {
	members, desired := 0, 0
	for _, resource := range r.cloud.Resources(awstest.KindInstance, awstest.KindScalingGroup) {
		if resource.Kind == awstest.KindScalingGroup {
			desired += must(strconv.Atoi(resource.Config["desired"]))
		} else if groupOf(resource) != "" {
			members++
		}
	}
	return members != desired
}

func (r *run) checkAccount(e *edit) {
	history := append(slices.Clone(r.models), e.to.model)
	found := r.inventory().describe(history).differences(e.to.inventory.describe(history))
	if r.adopted {
		found = slices.DeleteFunc(found, r.isLeftByAdoption)
	}
	if !e.spec.Prune {
		found = withoutPrunable(found, r.adopted)
	}
	if len(found) > 0 {
		var lines []string
		for _, d := range found[:min(len(found), 12)] {
			lines = append(lines, d.String())
		}
		r.fail(checkEquals, found[0].subject(), "it is ready, but has:\n%s", strings.Join(lines, "\n"))
	}
}

func (r *run) checkTraffic(e *edit) {
	now := takeSurvey(r.cloud, r.probes)
	for _, p := range r.probes {
		got, want := now.verdict(p), e.to.survey.verdict(p)
		// Until a prune, what the spec no longer lists serves on as it did.
		mayDiffer := !e.spec.Prune && (got > want || p.from.place == serving || want < answered)
		if got != want && !mayDiffer {
			r.fail(checkEquals, "traffic", "it is ready, but %s is %s, and %s in a fresh build:\n%s", p, got, want, now[p])
		}
	}
}

// alarms returns the errors that tell a caller to give up.
func alarms(err error) []*awserrors.Error {
	return keep(awserrors.Split(err), func(e *awserrors.Error) bool { return awserrors.Permanent(e) || awserrors.NeedsPerson(e) })
}

// subjectOf says in general words why a pass is not ready.
func subjectOf(result plan.Result, err error) string {
	others := keep(awserrors.Split(err), func(e *awserrors.Error) bool { return !errors.Is(e, context.DeadlineExceeded) })
	switch all := append(alarms(err), others...); {
	case len(all) > 0:
		kind, _, _ := strings.Cut(all[0].Resource, " ")
		return strings.Join(strings.Fields(strings.Join([]string{string(all[0].Kind), kind, fieldOf(all[0]), all[0].Code}, " ")), " ")
	case len(result.Waits) > 0:
		return "waits for " + result.Waits[0].Kind
	case len(result.Changes) > 0:
		return "keeps making " + string(result.Changes[0].Action) + " " + result.Changes[0].Kind
	}
	return "no reason given"
}
