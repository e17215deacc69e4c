package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/smithy-go"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/lists"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// Step is a change, and the way to make it.
type Step struct {
	// Change is what the plan shows. Each key in its After must be on the draft.
	// A step that Destroys also awaits the [Unused] of its ID, and its success
	// drops the status entry.
	plan.Change
	// Calls are the writes that Do may make. The engine refuses any other.
	Calls []awsapi.Call
	// AbsentCodes mean that the resource is gone, besides those that its service has for all kinds.
	AbsentCodes []string
	// Needs are the references that Do resolves. The step waits for those without an ID.
	Needs []plan.Reference
	// Awaits must hold before the step runs, and Enables hold only once it is done.
	Awaits, Enables []Condition
	// Prefers are awaited too, but for the steps behind them that themselves wait for this one.
	Prefers []Condition
	// Intent is set on a step that creates a resource with a status entry.
	Intent *Intent
	Do     Action
	// Batch, if set, takes the place of Do, and lets the step share its write with others.
	Batch *Batch
	// Watch, if set, are all the reads that show the change. While the job
	// then waits, it repeats those, and need not read in full.
	Watch []awsapi.Call

	// fixPaths corrects the field paths in the errors of a nested spec's step.
	fixPaths func(error) error
}

// Interrupt marks the step as one that may cut traffic, and says how.
func (s *Step) Interrupt(format string, args ...any) {
	s.Interrupts, s.Caution = true, fmt.Sprintf(format, args...)
}

// Action makes a change. It returns nil, a failure, or [Wait].
type Action func(ctx context.Context, run *Run) error

// Intent is saved in the status before a create is sent. It stays there if the
// create goes unanswered, and is withdrawn if it is refused or never sent. The
// create must be the first of the step's Calls.
type Intent struct {
	// NotIdempotent marks a create that has neither a unique name nor a client token.
	// The SDK does not retry it, and it is never repeated within the window.
	NotIdempotent bool
	// Attributes are what a repeat must know.
	Attributes map[string]string
}

// Wait is what an action returns when it made no change and should be planned
// again later. It is not a failure. The steps after it do not run. If AWS goes on
// refusing the step's write for two windows, that refusal is the step's error.
func Wait(format string, args ...any) error { return waiting{message: fmt.Sprintf(format, args...)} }

// WaitWhile is [Wait] for a refusal whose cause reads show to be passing, such as an
// instance that is shutting down. That may take longer than lag does. If lasts is not
// nil, then for a window the action is not run again while it reports that the cause is there.
func WaitWhile(lasts Check, format string, args ...any) error {
	return waiting{message: fmt.Sprintf(format, args...), explained: true, lasts: lasts}
}

// Check answers a question by reading AWS.
type Check func(ctx context.Context, r *Reader) (bool, error)

type waiting struct {
	message   string
	explained bool
	lasts     Check
}

func (w waiting) Error() string { return w.message }

// Run is what an action works with.
type Run struct {
	*Reader

	ledger    *ledger
	draft     *Draft
	step      *Step
	clock     clock
	createdID string
	started   bool
	recorded  bool
	settling  string
}

func (r *Run) running() *Run { return r }

// Resolve fills in the ID and the outputs of a reference that was created in this pass.
func (r *Run) Resolve(ref plan.Reference) plan.Reference {
	if ref.ID == "" {
		record := r.ledger.created(recordKey{ref.Kind, ref.Name})
		ref.ID, ref.Outputs = record.ID, record.Attributes
	}
	return ref
}

// ResolveAll is [Run.Resolve] for each of some references.
func (r *Run) ResolveAll(refs []plan.Reference) []plan.Reference { return lists.Map(refs, r.Resolve) }

// ID returns the ID of one of the step's Needs.
func (r *Run) ID(ref plan.Reference) string { return r.Resolve(ref).ID }

// IDs returns the IDs of some of the step's Needs, sorted, since a request with
// a client token must be the same every time. It is nil for none.
func (r *Run) IDs(refs []plan.Reference) []string { return sorted.Set(lists.Map(refs, r.ID)) }

// Created records the resource that the step made, and resolves references to
// it. The action returns its error, which is for a reply without an ID.
func (r *Run) Created(id string, outputs map[string]string) error {
	if id == "" {
		r.Expect(nil)
		return errors.New("AWS's reply has no ID")
	}
	r.createdID = id
	r.Record(scope.Resource{ID: id, PendingSince: time.Now().Unix(), Attributes: outputs})
	return nil
}

// Made resolves references to what the step made, for a kind that the status does not hold.
func (r *Run) Made(id string) {
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	r.ledger.made[recordKey{r.step.Kind, r.step.Name}] = scope.Resource{ID: id}
}

// Expect records that the step's resource may exist though no reply gave its
// ID, so that later passes look for it for a window. The attributes are added to the intent's.
func (r *Run) Expect(attributes map[string]string) {
	r.Record(scope.Resource{PendingSince: time.Now().Unix(), Attributes: tags.Merge(r.step.Intent.Attributes, attributes)})
}

// Record replaces the status entry of the step's resource, whose kind and name it fills in.
func (r *Run) Record(record scope.Resource) {
	record.Kind, record.Name = r.step.Kind, r.step.Name
	r.recorded = true
	r.ledger.put(record, r.createdID != "")
}

// Intend replaces the step's intent and saves it, before a create that differs from the one which was planned.
func (r *Run) Intend(ctx context.Context, attributes map[string]string) {
	r.step.Intent.Attributes, r.recorded = attributes, false
	r.ledger.intend(r.step)
	r.ledger.saveIntents(ctx)
}

// Save stores the status now, for a write that a later process must not undo
// should this one die. A failure is the pass's, and does not stop the step.
func (r *Run) Save(ctx context.Context) {
	r.ledger.mu.Lock()
	r.ledger.unsaved = true
	r.ledger.mu.Unlock()
	r.ledger.saveIntents(ctx)
}

// Settling says that the change is made but takes time, so the steps after it must wait.
func (r *Run) Settling(message string) { r.settling = message }

// Stays is [Draft.Stays].
func (r *Run) Stays(id string) bool { return r.draft.Stays(id) }

// Deleted is [Reader.Deleted], and counts this pass too.
func (r *Run) Deleted(id string) bool { return r.ledger.lastWrite(id).deleted }

// WroteRecently reports whether this Service changed a resource, or may have, so
// recently that reads may not show it.
func (r *Run) WroteRecently(id string) bool { return r.ledger.lastWrite(id) != write{} }

// Stalled reports whether the step has been tried in vain for a whole window.
// What lag could explain until then is now a fault.
func (r *Run) Stalled() bool { return r.age() > r.Window }

// stalledOn is Stalled, but allows a second window once AWS's answer has changed. A VPC
// may be unknown for a window, say, and then have a CIDR that reads miss for another.
// So it does for "not found": a duplicate may be unknown for a window, and then be
// swept by another writer, which reads miss for a second one.
func (r *Run) stalledOn(err error) bool {
	if r.clock.codeChanged(awsapi.Code(err)) || r.step.meansAbsent(err) {
		return r.age() > 2*r.Window
	}
	return r.Stalled()
}

// minPause is the first [Run.Pause].
const minPause = 5 * time.Second

// Pause is [Wait] for a refusal that soon passes, with no sign that a read could
// follow. The action is left out for as long again as it has been refused.
func (r *Run) Pause(format string, args ...any) error {
	until := time.Now().Add(min(max(r.age(), minPause), maxLagBackoff))
	return WaitWhile(func(context.Context, *Reader) (bool, error) { return time.Now().Before(until), nil }, format, args...)
}

// WaitOut turns an error with one of the codes, which a stale read or a resent
// call can cause, into a [Wait]. Once the step has stalled it is an error again.
func (r *Run) WaitOut(err error, codes ...string) error {
	var reply smithy.APIError
	if errors.As(err, &reply) && awsapi.HasCode(err, codes...) && !r.stalledOn(err) {
		return Wait("AWS refuses for now (%s: %s)", reply.ErrorCode(), reply.ErrorMessage())
	}
	return err
}
