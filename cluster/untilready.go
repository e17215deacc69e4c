package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/plan"
)

// RepeatOptions tunes [UntilReady].
type RepeatOptions struct {
	// MaxPause caps the pause between passes. Zero leaves it to each pass.
	MaxPause time.Duration
	// Progress is told of every pass, the last included.
	Progress func(plan.Result, error)
}

// UntilReady repeats a pass, such as any Service's Reconcile or Delete, until
// it is ready, and returns its last result. It is for scripts; an operator
// should requeue instead.
//
// It retries what is transient until ctx ends, and returns at once an error
// that needs a new spec or a person. A delete that is blocked first finishes
// all that it can.
func UntilReady(ctx context.Context, pass func(context.Context) (plan.Result, error), opts RepeatOptions) (plan.Result, error) {
	for {
		result, err := pass(ctx)
		if opts.Progress != nil {
			opts.Progress(result, err)
		}
		if result.Ready || hopeless(result, err) {
			return result, err
		}
		pause := max(result.RequeueAfter, time.Second)
		if opts.MaxPause > 0 {
			pause = min(pause, opts.MaxPause)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if !errors.Is(err, ctx.Err()) {
				err = errors.Join(ctx.Err(), err)
			}
			return result, err
		}
	}
}

func hopeless(result plan.Result, err error) bool {
	return slices.ContainsFunc(awserrors.Split(err), func(e *awserrors.Error) bool {
		if e.Kind == awserrors.Blocked {
			return len(result.Waits) == 0 && len(result.Changes) == 0
		}
		return awserrors.Permanent(e) || awserrors.NeedsPerson(e)
	})
}
