package dns

import (
	"cmp"
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
)

// recordWrite is what one step sends to a zone. The steps of a zone that fall due
// together share a call, so a thousand records take a few calls and not a thousand.
type recordWrite struct {
	zone   plan.Reference
	change func(run *engine.Run) (recordChange, error)
	// then, if set, is called once Route 53 has taken the change.
	then func(run *engine.Run) error
	// size is the most that the change counts towards the limits of a batch.
	size batchSize
	// alone marks a change whose values are not known yet. It may still have to wait, which must not hold up others.
	alone bool
}

// write returns the write of a change to an entry that is known in advance.
func (e entry) write(c recordChange) recordWrite {
	return recordWrite{
		zone:   plan.Reference{Kind: kind.HostedZone, ID: e.zone.ID},
		change: func(*engine.Run) (recordChange, error) { return c, nil },
		size:   sizeOf(c.old...).plus(sizeOf(c.fresh...)),
	}
}

// batch has writes to one zone that together fit one call.
type batch struct {
	engine.Batch

	writes map[plan.Key]recordWrite
	size   batchSize
}

func newBatch() *batch {
	b := &batch{writes: map[plan.Key]recordWrite{}}
	b.Do = b.send
	return b
}

// assign makes a write the action of a step.
func (df *differ) assign(step *engine.Step, w recordWrite) {
	zone := cmp.Or(w.zone.ID, w.zone.Name)
	b := df.batches[zone]
	switch {
	case w.alone, df.Plans(step.Key()):
		b = newBatch()
	case b == nil, !b.size.plus(w.size).fits():
		b = newBatch()
		df.batches[zone] = b
	}
	b.writes[step.Key()], b.size = w, b.size.plus(w.size)
	step.Batch = &b.Batch
}

// send makes the writes of some of the batch's steps in one call.
func (b *batch) send(ctx context.Context, runs []*engine.Run) error {
	var changes []types.Change
	for _, run := range runs {
		c, err := b.writes[run.Key()].change(run)
		if err != nil {
			return err
		}
		changes = append(changes, c.request()...)
	}
	first := runs[0]
	if err := send(ctx, first, first.ID(b.writes[first.Key()].zone), changes); err != nil {
		return err
	}
	var errs []error
	for _, run := range runs {
		if then := b.writes[run.Key()].then; then != nil {
			errs = append(errs, then(run))
		}
	}
	return errors.Join(errs...)
}
