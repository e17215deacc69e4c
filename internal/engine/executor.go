package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/plan"
)

// patience is how long into its writes a pass still waits for a rate limit.
const patience = 2 * time.Second

// executor carries out a finished draft.
type executor struct {
	reader   *Reader
	ledger   *ledger
	draft    *Draft
	deadline time.Time
	intend   sync.Once
}

// outcome is how a step ended. The zero value is a step that did not run.
type outcome struct {
	ran  bool
	made bool
	// done lets the steps after this one run.
	done bool
	id   string
	wait string
	// turn is when a deferred write may be sent.
	turn time.Time
	err  error
}

func execute(ctx context.Context, r *Reader, l *ledger, d *Draft) []outcome {
	e := &executor{reader: r, ledger: l, draft: d, deadline: time.Now().Add(patience)}
	outcomes := make([]outcome, len(d.steps))
	walk(d.steps, d.holds, e.prepare, func(i int) bool {
		if ctx.Err() == nil {
			outcomes[i] = e.run(ctx, &d.steps[i])
		}
		return outcomes[i].done
	})
	return outcomes
}

// prepare notes the intent of an unguarded create as it falls due, so that
// those which start together share a save. Noted any earlier, a crash would make
// a later pass wait out the window for a create that was never sent.
func (e *executor) prepare(i int) {
	if step := &e.draft.steps[i]; step.Intent != nil && step.Intent.Guard == Unguarded {
		e.ledger.intend(step)
	}
}

func (e *executor) run(ctx context.Context, step *Step) outcome {
	run := &Run{Reader: e.reader, ledger: e.ledger, step: step}
	for _, ref := range step.Needs {
		if run.ID(ref) == "" {
			return outcome{wait: "needs " + ref.Kind + " " + ref.Name}
		}
	}
	sender := &awsapi.Sender{
		Limiter: e.reader.runtime.settings.Limiter, Deadline: e.deadline,
		Caller: e.reader.Identity.Owner + " " + e.reader.Identity.Part,
	}
	var err error
	if step.Intent != nil {
		err = e.create(ctx, run, sender)
	} else {
		err = step.Do(sender.Attach(ctx), run)
	}
	// What is gone has no tags, so a policy that asks for the owner's denies a resent delete.
	if step.Action == plan.Delete && sender.Unanswered() && errors.Is(awserrors.Classify(err), awserrors.Denied) {
		err = Wait("was denied after an unanswered attempt, so it may be gone already")
	}
	result := e.judge(run, err)
	if result.made {
		logr.FromContextOrDiscard(ctx).Info("Changed AWS", "action", step.Action, "kind", step.Kind, "logicalName", step.Name, "id", result.id)
	}
	return result
}

// create saves the step's intent, sends the create, and keeps the intent only
// if the create may have happened unseen.
func (e *executor) create(ctx context.Context, run *Run, sender *awsapi.Sender) error {
	step := run.step
	if err := sender.Prepay(ctx, step.Intent.Call); err != nil {
		e.ledger.withdraw(step)
		return err
	}
	// One save covers all the creates that can be repeated.
	e.intend.Do(func() {
		for i := range e.draft.steps {
			if other := &e.draft.steps[i]; other.Intent != nil && other.Intent.Guard != Unguarded {
				e.ledger.intend(other)
			}
		}
	})
	e.ledger.saveIntents(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}

	err := step.Do(sender.Attach(ctx), run)
	switch {
	case run.recorded:
	case run.unconfirmed, sender.Unanswered(), mayHaveHappened(err):
		e.ledger.put(intentOf(step), false)
	default:
		e.ledger.withdraw(step)
	}
	return err
}

func mayHaveHappened(err error) bool {
	var wait waiting
	var judged *awserrors.Error
	return !errors.As(err, &wait) && !errors.As(err, &judged) && awsapi.Unanswered(err)
}

func (e *executor) judge(run *Run, err error) outcome {
	step := run.step
	result := outcome{ran: true, id: step.ID}
	if run.createdID != "" {
		result.made, result.id = true, run.createdID
	}
	var wait waiting
	var deferred *awsapi.Deferred
	switch {
	case err == nil:
		result.made, result.done, result.wait = true, run.settling == "", run.settling
		if step.ID != "" {
			e.ledger.touch(step)
		}
	case errors.As(err, &wait):
		result.wait = string(wait)
	case errors.As(err, &deferred):
		result.wait, result.turn = "waits for "+deferred.Error(), deferred.Until
	case step.Action == plan.Delete && awsapi.NotFound(err):
		// The status entry stays, because a new ID can give NotFound too.
		result.done, result.wait = true, "seems to be gone already"
	case awsapi.NotFound(err) && awserrors.Split(err)[0].Kind == "" && e.mayLag():
		result.wait = "AWS does not know a new ID yet (" + awsapi.Code(err) + ")"
	default:
		if result.err = about(step.Kind, step.Name, err); step.respell != nil {
			result.err = step.respell(result.err)
		}
	}
	return result
}

// mayLag reports whether some resource is so new that AWS may not know its ID everywhere.
func (e *executor) mayLag() bool {
	for _, entry := range e.reader.recent.pending {
		if e.draft.Pending(entry.record) {
			return true
		}
	}
	return e.ledger.anyRecord(e.draft.Pending)
}
