package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/clone"
	"github.com/awsinfra/awsinfra/internal/flight"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/pace"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// lastSaveTimeout bounds the save that ends a pass, which outlives the pass's
// context so that an interrupted pass still records what it made.
const lastSaveTimeout = 10 * time.Second

// Run makes one pass: it reads, decides, carries out the plan and saves.
func (rt *Runtime) Run(ctx context.Context, sc scope.Scope, job Job) (plan.Result, error) {
	p := pass{runtime: rt, scope: sc, job: job}
	if err := p.validate(); err != nil {
		return plan.Result{}, err
	}
	release, err := rt.memory.takeTurn(ctx, sc.Owner().Canonical())
	if err != nil {
		return plan.Result{RequeueAfter: retryAfterFailure}, err
	}
	defer release()

	if err := p.load(ctx); err != nil {
		return p.failed(err)
	}
	return p.run(ctx)
}

// run makes the cheapest reads that will do. Only after full ones does it carry out a plan.
func (p *pass) run(ctx context.Context) (plan.Result, error) {
	s := p.usableSnapshot()
	if s == nil {
		return p.runInFull(ctx, new(awsapi.Replies))
	}
	reads := s.dueReads()
	done, retryAfter := p.admit(awsapi.ThrottledReads(reads))
	if retryAfter > 0 {
		return p.putOff(retryAfter), nil
	}
	defer done()
	l, t := p.poll(ctx, s, reads)
	done()
	if t != nil {
		return p.finishWithoutWrites(ctx, l, t)
	}
	p.runtime.memory.update(p.reader.Owner, func(recent *recentWrites) { recent.snapshot = nil })
	p.reader = p.newReader(time.Now())
	return p.runInFull(ctx, p.replies.Only(reads))
}

// runInFull makes all the reads but for the fresh ones, and carries out the plan.
func (p *pass) runInFull(ctx context.Context, fresh *awsapi.Replies) (plan.Result, error) {
	p.replies, p.readAt = fresh, time.Now()
	expected := p.expectedReads()
	resumed := p.resume()
	if resumed {
		expected = nil // It has had its turn.
	}
	done, retryAfter := p.admit(expected)
	if retryAfter > 0 {
		return p.putOff(retryAfter), nil
	}
	defer done()
	p.limitReads(resumed)
	if p.mayJoinFleet() {
		if l, t := p.confirm(ctx); t != nil && !p.replies.CutShort() {
			done()
			return p.finishWithoutWrites(ctx, l, t)
		}
		p.reader = p.newReader(p.readAt)
	}
	d, planned, err := p.decide(ctx)
	done()
	if p.replies.CutShort() {
		return p.pause(), nil
	}
	if d == nil {
		return p.failed(err)
	}
	if veto := p.askGuard(ctx, planned); veto != nil {
		return p.vetoed(planned, errors.Join(veto, err))
	}

	var panics flight.Panics
	defer panics.Resume(ctx)
	l := newLedger(p, d.records)
	return p.finish(ctx, l, tallyOf(d, planned, execute(ctx, p.reader, l, d, &panics), p.reader.recent.clocks))
}

func (p *pass) finishWithoutWrites(ctx context.Context, l *ledger, t *tally) (plan.Result, error) {
	if veto := p.askGuard(ctx, t.result.Plan); veto != nil {
		return p.vetoed(t.result.Plan, errors.Join(veto, errors.Join(t.failures...)))
	}
	return p.finish(ctx, l, t)
}

// expectedReads guesses at the actions of a full read. A job that keeps no status
// has other arguments from call to call, so the last pass tells nothing of it.
func (p *pass) expectedReads() []string {
	if last := p.reader.recent.reads; last != nil && len(p.job.Kinds) > 0 {
		return last
	}
	if p.job.Calls == nil {
		return nil
	}
	return awsapi.ThrottledReads(p.job.Calls())
}

// admit asks the limiter whether the pass may make some reads. Defer done too,
// in case a read panics; only its first call counts.
func (p *pass) admit(actions []string) (done func(), retryAfter time.Duration) {
	done, retryAfter = pace.Of(p.runtime.settings.Limiter).Admit(callerOf(p.reader.Identity), actions, maxThrottleWait)
	return sync.OnceFunc(done), retryAfter
}

func (p *pass) putOff(retryAfter time.Duration) plan.Result {
	wait := plan.Note{Kind: kind.Account, Name: accountName, Message: "waits for its turn under the rate limit of reads"}
	return plan.Result{PutOff: true, Status: p.knownStatus(), Waits: []plan.Note{wait}, RequeueAfter: retryAfter}
}

func (p *pass) failed(err error) (plan.Result, error) {
	return plan.Result{Status: p.knownStatus(), RequeueAfter: requeueAfterFailure(err)}, err
}

func (p *pass) vetoed(planned plan.Plan, err error) (plan.Result, error) {
	return plan.Result{Plan: planned, Status: p.knownStatus(), RequeueAfter: retryAfterPerson}, err
}

// finish saves and remembers what the pass has done, and returns its result.
func (p *pass) finish(ctx context.Context, l *ledger, t *tally) (plan.Result, error) {
	defer p.remember(l, t) // Also if the last save panics, so that nothing is created twice.
	if t.unfinished {
		t.fail(ctx.Err())
	}
	t.result.Ready = len(t.failures) == 0 && !t.unfinished && len(t.result.Waits) == 0
	t.result.Status = p.closeLedger(ctx, l, t)
	t.fail(l.saveErr)
	t.result.RequeueAfter = t.requeueAfter()

	logr.FromContextOrDiscard(ctx).V(1).Info("Finished a pass", "owner", p.reader.Owner.String(),
		"changes", len(t.result.Changes), "waits", len(t.result.Waits), "ready", t.result.Ready)
	return t.result, awsapi.OncePerCause(errors.Join(t.failures...))
}

func (p *pass) askGuard(ctx context.Context, planned plan.Plan) error {
	guard := p.runtime.settings.Guard
	if guard == nil {
		return nil
	}
	if err := guard(ctx, p.reader.Owner, *clone.Of(&planned)); err != nil {
		return awserrors.Vetoed.Errorf("the guard stopped the pass: %w", err)
	}
	return nil
}

// knownStatus is the status of a pass that wrote nothing: the loaded one, with
// the recent creates that it lacks.
func (p *pass) knownStatus() scope.Status {
	if p.reader == nil {
		return p.loaded
	}
	entries := indexRecords(p.loaded)
	for key, record := range p.reader.prior {
		if record.ID != "" && entries[key].ID != record.ID {
			entries[key] = record
		}
	}
	return entries.status()
}

// closeLedger saves the status that the pass leaves, if that differs from the stored one.
func (p *pass) closeLedger(ctx context.Context, l *ledger, t *tally) scope.Status {
	if len(p.job.Kinds) == 0 {
		return p.loaded
	}
	p.reader.storeClocks(l.records, t.clocks, len(l.made) > 0)
	p.reader.addAccount(l.records)
	// Keep the account entry until the delete is done, so that a pass with other credentials is refused.
	if account := p.reader.recordedAccount(); !l.records.anyResource() && account.Kind != "" && !t.result.Ready {
		l.records[keyOf(account)] = account
	}
	status := l.records.status()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTimeout)
	defer cancel()
	l.save(ctx, status)
	return status
}

// remember stores what the Service knows of the owner after the pass.
func (p *pass) remember(l *ledger, t *tally) {
	now, window := time.Now(), p.runtime.settings.Window
	retention := window
	if l.saveFailed {
		retention = max(window, unsavedRetention)
	}
	recent := p.reader.recent.withRecords(l.records, p.job.Kinds, window, retention)
	recent.writes = l.writes
	recent.dropped = recent.droppedAfter(p.loaded, l.records, p.job.Kinds)
	if t.wrote {
		recent.lastWrite = now
	}
	if len(p.job.Kinds) > 0 {
		recent.reads = p.replies.Actions()
	}
	recent.paused = nil
	recent.clocks, recent.polling, recent.snapshot = t.clocks, t.polling, p.snapshotAfter(t, l.stored)
	p.runtime.memory.store(p.reader.Owner, recent, max(window, p.runtime.settings.MaxFleetReadAge))
}
