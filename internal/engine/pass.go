package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/flight"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

type pass struct {
	runtime *Runtime
	scope   scope.Scope
	job     Job

	loaded scope.Status
	reader *Reader
	// replies are those of the pass's reads, the oldest of which were made at readAt.
	replies *awsapi.Replies
	readAt  time.Time
	// fingerprint is the job's, once something has asked for it.
	fingerprint fingerprint
}

// Plan reads and decides, and neither writes nor saves.
func (rt *Runtime) Plan(ctx context.Context, sc scope.Scope, job Job) (plan.Plan, error) {
	p := pass{runtime: rt, scope: sc, job: job}
	if err := p.load(ctx); err != nil {
		return plan.Plan{}, err
	}
	_, planned, err := p.decide(ctx)
	return planned, err
}

// Status reads and decides, and returns the status that the reads imply.
func (rt *Runtime) Status(ctx context.Context, sc scope.Scope, job Job) (scope.Status, error) {
	p := pass{runtime: rt, scope: sc, job: job}
	if err := p.load(ctx); err != nil {
		return p.loaded, err
	}
	d, _, err := p.decide(ctx)
	if d == nil {
		return p.loaded, err
	}
	p.reader.addAccount(d.records)
	return d.records.status(), err
}

func (p *pass) validate() error {
	if p.scope == nil {
		return check.Invalid("scope", "is nil")
	}
	owner := p.scope.Owner()
	invalidOwner := owner.Validate()
	if invalidOwner == nil && owner.Canonical().Tag != "" && !p.job.Deleting {
		invalidOwner = check.Invalid("owner.tag", "is a hash, which will do only for a delete or a release; give the owner's name")
	}
	return errors.Join(invalidOwner, p.runtime.checkRegion(), p.job.Invalid)
}

func (rt *Runtime) checkRegion() error {
	if rt.config.Region == "" {
		return check.Invalid("region", "the AWS config has none")
	}
	return nil
}

// Inspect makes reads that belong to no pass, with no status. The zero owner stands for all owners.
func (rt *Runtime) Inspect(ctx context.Context, owner scope.Owner, read func(context.Context, *Reader) error) error {
	if err := rt.checkRegion(); err != nil {
		return err
	}
	p := pass{runtime: rt, scope: scope.NewMemory(owner)}
	r := p.newReader(time.Now())
	if owner == (scope.Owner{}) {
		r.Identity = tags.Identity{}
	}
	return awsapi.OncePerCause(read(ctx, r))
}

// load checks the arguments, loads the status and makes the reader.
func (p *pass) load(ctx context.Context) error {
	if err := p.validate(); err != nil {
		return err
	}
	loaded, err := p.scope.Load(ctx)
	if err != nil {
		return fmt.Errorf("the status could not be loaded: %w", err)
	}
	p.loaded, p.job.awaitsHealth = loaded, ctx.Value(awaitingHealth{}) != nil
	if loaded.Version > scope.Version {
		return awserrors.Conflict.Errorf("the status has format version %d and this release reads up to %d; upgrade", loaded.Version, scope.Version)
	}
	p.reader = p.newReader(time.Now())
	return p.reader.checkRegion()
}

// read makes the job's reads.
func (p *pass) read(ctx context.Context) (Decision, error) {
	decision, err := p.job.Read(p.replies.Attach(ctx), p.reader)
	if err != nil {
		return nil, awsapi.OncePerCause(err)
	}
	var refusals []error
	p.reader.Adopting, refusals = p.reader.claims.settle()
	return decision, cmp.Or(p.reader.checkAccount(), errors.Join(refusals...))
}

// newReader returns a reader for reads that begin at now.
func (p *pass) newReader(now time.Time) *Reader {
	rt, owner := p.runtime, p.scope.Owner().Canonical()
	recent, entries := rt.memory.recall(owner, now, rt.settings.Window), indexRecords(p.loaded)
	recent.mergeInto(entries, p.job.Kinds)
	for key, record := range entries { // Another machine's clock may be ahead, by seconds or by a day.
		record.PendingSince = min(record.PendingSince, now.Unix())
		entries[key] = withAdoptionWindow(record, now, rt.settings.Window)
	}
	basis := plan.Basis{Owner: owner, Region: rt.config.Region, Now: now, Window: rt.settings.Window, Status: entries.status()}
	r := &Reader{
		view: newView(basis, p.job), runtime: rt, recent: recent,
		reads: new(flight.Cache[readKey, any]), account: new(atomic.Pointer[string]), claims: &claims{outcomes: map[string]error{}},
	}
	if recent.clocks == nil {
		r.firstPass, r.recent.clocks = true, r.loadClocks()
	}
	return r
}

// decide returns a nil draft if nothing may be written.
func (p *pass) decide(ctx context.Context) (*Draft, plan.Plan, error) {
	decision, err := p.read(ctx)
	if err != nil {
		return nil, plan.Plan{}, err
	}
	d := newDraft(p.reader.Basis, p.job)
	decision(d)
	planned, err := d.finish()
	if p.job.Deleting || !planned.Settled() || err != nil {
		if err := p.reader.confirmAccount(p.replies.Attach(ctx)); err != nil {
			return nil, plan.Plan{}, err
		}
	}
	if d.Refused() {
		return nil, planned, err
	}
	return d, planned, err
}
