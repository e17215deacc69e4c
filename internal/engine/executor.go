package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/flight"
	"github.com/awsinfra/awsinfra/internal/lists"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
)

const (
	// maxThrottleWait is how long into its writes a pass still waits for a rate limit.
	maxThrottleWait = 2 * time.Second
	// A job with minBacklog or more steps in line for a rate limit, such as a thousand launches, would spend
	// most of its work on reading and deciding. So its passes write for longer, and pause while the bucket refills.
	minBacklog                  = 20
	backlogWait, backlogRequeue = 5 * time.Second, 2 * time.Second
)

// executor carries out a finished draft.
type executor struct {
	reader     *Reader
	ledger     *ledger
	draft      *Draft
	deadline   time.Time
	intendOnce sync.Once
	// outcomes are those of the draft's steps.
	outcomes []outcome
}

// execute returns the outcome of each step. A panic, such as in the caller's Save,
// starts no further step, and is left in panics.
func execute(ctx context.Context, r *Reader, l *ledger, d *Draft, panics *flight.Panics) []outcome {
	patience := maxThrottleWait
	if r.recent.clocks.hasBacklog() {
		patience = backlogWait
	}
	e := &executor{reader: r, ledger: l, draft: d, deadline: time.Now().Add(patience), outcomes: make([]outcome, len(d.steps))}
	walk(d.steps, d.holds, e.inBatches, e.prepare, func(group []int) (done []bool) {
		defer panics.Catch()
		if ctx.Err() == nil && !panics.Caught() {
			e.run(ctx, group)
		}
		return lists.Map(group, func(i int) bool { return e.outcomes[i].done })
	})
	return e.outcomes
}

func newRun(r *Reader, l *ledger, d *Draft, step *Step) *Run {
	return &Run{Reader: r, ledger: l, draft: d, step: step, clock: r.clockOf(step)}
}

func (r *Reader) clockOf(step *Step) clock { return r.recent.clocks[r.clockName(step.Change)] }

// callerOf tells the limiter who is asking.
func callerOf(id tags.Identity) string { return id.Owner + " " + id.Part }

// prepare notes the intent of a create that is not idempotent as it falls due,
// so that those which start together share a save. If it were noted earlier, a
// crash would make the next pass wait a window for a create that was never sent.
func (e *executor) prepare(group []int) {
	for _, i := range group {
		if step := &e.draft.steps[i]; step.Intent != nil && step.Intent.NotIdempotent {
			e.ledger.intend(step)
		}
	}
}

// run runs one step, or the steps of a batch, and notes their outcomes.
func (e *executor) run(ctx context.Context, group []int) {
	var tried []int
	var runs []*Run
	for _, i := range group {
		run := newRun(e.reader, e.ledger, e.draft, &e.draft.steps[i])
		var skipped bool
		if e.outcomes[i], skipped = run.skipped(ctx); !skipped {
			tried, runs = append(tried, i), append(runs, run)
		} else if run.step.Intent != nil {
			e.ledger.withdraw(run.step)
		}
	}
	if len(runs) == 0 {
		return
	}

	first := runs[0]
	sender := &awsapi.Sender{
		Limiter: e.reader.runtime.settings.Limiter, Deadline: e.deadline, Calls: first.step.Calls,
		FirstOnce: first.step.Intent != nil && first.step.Intent.NotIdempotent,
		NoRetries: !first.clock.nextTry().IsZero(),
		Caller:    callerOf(e.reader.Identity),
	}
	err := e.send(ctx, runs, sender)
	if len(runs) > 1 && mayBeOneStepsFault(sender) { // Halving finds the change that AWS refuses, and lets the others through.
		halves := [][]int{tried[:len(tried)/2], tried[len(tried)/2:]}
		_ = flight.Each(halves, func(_ int, half []int) error { e.run(ctx, half); return nil })
		return
	}
	for n, run := range runs {
		e.outcomes[tried[n]] = e.conclude(ctx, run, sender, err)
	}
}

// send saves the intents, if the runs create something, and carries out their action.
func (e *executor) send(ctx context.Context, runs []*Run, sender *awsapi.Sender) error {
	if slices.ContainsFunc(runs, func(run *Run) bool { return run.step.Intent != nil }) {
		if err := sender.Reserve(ctx); err != nil {
			return err
		}
		e.saveIntents(ctx)
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	for _, run := range runs {
		run.started = true
	}
	if batch := runs[0].step.Batch; batch != nil {
		return batch.Do(sender.Attach(ctx), runs)
	}
	return runs[0].step.Do(sender.Attach(ctx), runs[0])
}

func (e *executor) saveIntents(ctx context.Context) {
	// One save covers all the creates that can be repeated.
	e.intendOnce.Do(func() {
		for i := range e.draft.steps {
			if step := &e.draft.steps[i]; step.Intent != nil && !step.Intent.NotIdempotent {
				e.ledger.intend(step)
			}
		}
	})
	e.ledger.saveIntents(ctx)
}

// conclude notes what a run has written, and returns its outcome. It keeps an intent only if the create may have happened unseen.
func (e *executor) conclude(ctx context.Context, run *Run, sender *awsapi.Sender, err error) outcome {
	step := run.step
	switch {
	case step.Intent == nil, run.recorded:
	case run.started && (sender.Unanswered() || mayHaveHappened(err)):
		run.Expect(nil)
	default:
		e.ledger.withdraw(step)
	}
	// An update that went unanswered may have been made, and reads may lag it as any other.
	if step.ID != "" && (err == nil || step.Action == plan.Update && sender.Unanswered()) {
		e.ledger.wrote(step)
	}
	result := run.outcomeOf(err, sender.Refusal())
	if result.made {
		logr.FromContextOrDiscard(ctx).Info("Changed AWS", "action", step.Action, "kind", step.Kind, "logicalName", step.Name, "id", result.id)
	}
	return result
}

func mayHaveHappened(err error) bool {
	var wait waiting
	var judged *awserrors.Error
	return !errors.As(err, &wait) && !errors.As(err, &judged) && awsapi.Unanswered(err)
}
