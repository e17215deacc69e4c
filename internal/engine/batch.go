package engine

import (
	"context"
	"errors"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/plan"
)

// Batch makes the changes of several steps in one write, which AWS applies wholly or not at all.
// The steps that point to the same Batch share it when they fall due together. They must declare the same Calls.
type Batch struct {
	// Do is the [Action] of all the runs at once.
	Do func(ctx context.Context, runs []*Run) error
}

// Key returns that of the run's step.
func (r *Run) Key() plan.Key { return r.step.Key() }

// inBatches is the grouping in which the steps of a [Batch] run as one. A step that AWS
// has refused runs alone, so that it backs off by itself and fails no others.
func (e *executor) inBatches(steps []Step, due []int) (groups [][]int) {
	places := map[*Batch]int{}
	for _, i := range due {
		batch := steps[i].Batch
		if batch == nil || e.wasRefused(&steps[i]) {
			groups = append(groups, []int{i})
			continue
		}
		if _, ok := places[batch]; !ok {
			places[batch], groups = len(groups), append(groups, nil)
		}
		groups[places[batch]] = append(groups[places[batch]], i)
	}
	return groups
}

func (e *executor) wasRefused(step *Step) bool {
	c := e.reader.clockOf(step)
	return c.code != "" && !errors.Is(c.err, awserrors.Throttled)
}

// mayBeOneStepsFault reports whether a batch's write surely changed nothing, for a cause that may lie in a single change.
func mayBeOneStepsFault(sender *awsapi.Sender) bool {
	refusal := sender.Refusal()
	return refusal != nil && !sender.Unanswered() && awserrors.Split(refusal)[0].Kind != awserrors.Throttled
}
