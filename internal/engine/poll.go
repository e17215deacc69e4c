package engine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync/atomic"
	"time"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/flight"
	"github.com/awsinfra/awsinfra/scope"
)

// maxSnapshotAge is how often a job that only waits still reads in full.
const maxSnapshotAge = time.Minute

// snapshot is what a pass read, if it then only waited. The next passes poll: they
// decide as any pass does, but make anew only the reads that the holds watch.
type snapshot struct {
	replies *awsapi.Replies
	read    time.Time
	watch   []awsapi.Call
	// job and status are those that the replies are good for.
	job    [sha256.Size]byte
	status scope.Status
}

func (j Job) fingerprint() [sha256.Size]byte {
	text, _ := json.Marshal(struct { // Specs are plain data, as they embed in a CRD.
		Spec     Spec
		Deleting bool
	}{j.Spec, j.Deleting})
	return sha256.Sum256(text)
}

// usableSnapshot returns nil if the pass must read in full.
func (p *pass) usableSnapshot() *snapshot {
	s := p.reader.recent.snapshot
	if s == nil || time.Since(s.read) >= maxSnapshotAge || !s.status.Equal(p.loaded) || s.job != p.job.fingerprint() {
		return nil
	}
	return s
}

// poll returns the tally of a pass that still only waits, or else nil.
func (p *pass) poll(ctx context.Context, s *snapshot) (*ledger, *tally) {
	p.replies, p.readAt, p.reader.polling = s.replies.Without(s.watch), s.read, true
	d, planned, _ := p.decide(ctx)
	if d == nil || !watchesAll(d.holds) {
		return nil, nil
	}

	var due atomic.Bool
	var panics flight.Panics
	defer panics.Resume(ctx)
	l, outcomes := newLedger(p, d.records), make([]outcome, len(d.steps))
	walk(d.steps, d.holds, func(int) {}, func(i int) bool {
		defer panics.Catch()
		var skipped bool
		outcomes[i], skipped = newRun(p.reader, l, d, &d.steps[i]).skipped(ctx)
		due.CompareAndSwap(false, !skipped)
		return false
	})
	t := tallyOf(d, planned, outcomes, p.reader.recent.clocks)
	if due.Load() || len(t.result.Waits) == 0 {
		return nil, nil
	}
	return l, t
}

func watchesAll(holds []Hold) bool {
	return !slices.ContainsFunc(holds, func(hold Hold) bool { return len(hold.Watch) == 0 && !hold.Passive && hold.Until.IsZero() })
}

// snapshotAfter returns nil unless the pass has only waited, for what it can watch.
func (p *pass) snapshotAfter(t *tally, stored scope.Status) *snapshot {
	if len(p.job.Kinds) == 0 || t.mayHaveChanged || len(t.result.Waits) == 0 || !watchesAll(t.draft.holds) {
		return nil
	}
	s := &snapshot{replies: p.replies, read: p.readAt, job: p.job.fingerprint(), status: *stored.DeepCopy()}
	for _, hold := range t.draft.holds {
		for _, call := range hold.Watch {
			if !slices.Contains(s.watch, call) {
				s.watch = append(s.watch, call)
			}
		}
	}
	return s
}
