package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// Draft is a plan being written, with the steps that carry it out and the
// status that the reads imply. Nothing on it does I/O or reads the clock.
type Draft struct {
	Owner    scope.Owner
	Identity tags.Identity
	Region   string
	Now      time.Time
	Window   time.Duration

	job        Job
	prior      map[recordKey]scope.Resource
	records    map[recordKey]scope.Resource
	accounted  map[recordKey]bool
	failed     map[recordKey]bool
	references references

	steps    []Step
	holds    []Hold
	drift    []plan.Note
	warnings []plan.Note
	failures []error
	refusals []error
}

// Hold is an earlier change that AWS has not finished, or that no read shows.
// The pass is not ready, and the steps after Key do not run.
type Hold struct {
	Key     plan.Key
	ID      string
	Message string
	// Frees is as for a [Step].
	Frees []string
}

func newDraft(basis plan.Basis, job Job) *Draft {
	d := &Draft{
		Owner: basis.Owner.Canonical(), Identity: tags.Identify(basis.Owner),
		Region: basis.Region, Now: basis.Now, Window: windowOrDefault(basis.Window),
		job: job, prior: indexRecords(basis.Status),
		records: map[recordKey]scope.Resource{}, accounted: map[recordKey]bool{}, failed: map[recordKey]bool{}, references: references{},
	}
	d.Learn(basis.References)
	return d
}

// Creating returns the key of the create of a resource.
func Creating(kind, name string) plan.Key {
	return plan.Key{Action: plan.Create, Kind: kind, Name: name}
}

// Add appends a step.
func (d *Draft) Add(step Step) { d.steps = append(d.steps, step) }

// Remove appends a step that deletes the whole resource with this ID. It runs
// after all that frees the ID, and its success drops the status entry. If AWS
// answers NotFound, the steps after it run all the same.
func (d *Draft) Remove(kind, name, id string, frees []string, do Action) {
	d.Seen(kind, name, id)
	d.Add(Step{
		Change: plan.Change{Action: plan.Delete, Kind: kind, Name: name, ID: id},
		Frees:  frees, Awaits: []string{id}, Do: do, removes: true,
	})
}

// Leaving notes a resource that AWS is deleting, and that holds others until it is gone.
func (d *Draft) Leaving(kind, name, id string, frees []string) {
	d.Forget(kind, name, id)
	d.Hold(Hold{Key: plan.Key{Action: plan.Delete, Kind: kind, Name: name}, ID: id, Message: "is being deleted", Frees: frees})
}

// Hold appends something to wait for.
func (d *Draft) Hold(hold Hold) { d.holds = append(d.holds, hold) }

// Drift notes a difference that is left alone.
func (d *Draft) Drift(kind, name, id, format string, args ...any) {
	d.drift = append(d.drift, plan.Note{Kind: kind, Name: name, ID: id, Message: fmt.Sprintf(format, args...)})
}

// Unlisted notes an owned resource that the spec does not list and does not prune.
func (d *Draft) Unlisted(kind, name, id string) {
	d.Drift(kind, name, id, "is not in the spec; prune deletes it")
}

// Warn notes a part of the spec that may not do what was meant.
func (d *Draft) Warn(kind, name, format string, args ...any) {
	d.warnings = append(d.warnings, plan.Note{Kind: kind, Name: name, Message: fmt.Sprintf(format, args...)})
}

// Fail reports a fault of one resource. The rest of the plan is still carried out.
func (d *Draft) Fail(kind, name string, err error) {
	d.failures = append(d.failures, about(kind, name, err))
	d.failed[recordKey{kind, name}] = true
}

// Failed reports whether [Draft.Fail] was called for a resource.
func (d *Draft) Failed(kind, name string) bool { return d.failed[recordKey{kind, name}] }

// Refuse reports a fault that stops the whole pass before any write or save.
func (d *Draft) Refuse(err error) { d.refusals = append(d.refusals, err) }

// Within runs the decision for a nested spec, and has respell correct the
// paths in its faults, and in those that its steps will meet.
func (d *Draft) Within(respell func(error) error, decide func()) {
	failures, refusals, steps := len(d.failures), len(d.refusals), len(d.steps)
	decide()
	for i := steps; i < len(d.steps); i++ {
		d.steps[i].respell = respell
	}
	for _, added := range [][]error{d.failures[failures:], d.refusals[refusals:]} {
		for i, err := range added {
			added[i] = respell(err)
		}
	}
}

// Refused reports whether [Draft.Refuse] was called.
func (d *Draft) Refused() bool { return len(d.refusals) > 0 }

// about names the resource in each failure of err that names none.
func about(kind, name string, err error) error {
	var all []error
	for _, e := range awserrors.Split(err) {
		if e.Resource == "" {
			e.Resource = kind + " " + name
		}
		all = append(all, e)
	}
	return errors.Join(all...)
}

// finish closes the draft. The plan is valid beside a failure, and empty beside a refusal.
func (d *Draft) finish() (plan.Plan, error) {
	if d.Refused() {
		d.steps, d.holds = nil, nil
		return plan.Plan{}, errors.Join(d.refusals...)
	}
	d.carryRecords()
	d.link()
	p := plan.Plan{Drift: d.drift, Warnings: d.warnings}
	for _, step := range d.steps {
		p.Changes = append(p.Changes, step.Change)
	}
	for _, hold := range d.holds {
		p.Waits = append(p.Waits, plan.Note{Kind: hold.Key.Kind, Name: hold.Key.Name, ID: hold.ID, Message: hold.Message})
	}
	return p, errors.Join(d.failures...)
}

// link makes each step's After the exact list of what on the draft it waits for.
func (d *Draft) link() {
	present := make(map[plan.Key]bool, len(d.steps))
	freedBy := map[string][]plan.Key{}
	note := func(key plan.Key, frees []string) {
		present[key] = true
		for _, id := range frees {
			freedBy[id] = append(freedBy[id], key)
		}
	}
	for _, step := range d.steps {
		note(step.Key(), step.Frees)
	}
	for _, hold := range d.holds {
		note(hold.Key, hold.Frees)
	}
	for i := range d.steps {
		step := &d.steps[i]
		var after []plan.Key
		for _, ref := range step.Needs {
			if ref.ID != "" {
				continue
			}
			key := Creating(ref.Kind, ref.Name)
			if !present[key] {
				present[key] = true
				d.Hold(Hold{Key: key, Message: d.references.whyUnresolved(ref)})
			}
			after = append(after, key)
		}
		after = append(after, step.After...)
		for _, id := range step.Awaits {
			after = append(after, freedBy[id]...)
		}
		seen := map[plan.Key]bool{step.Key(): true}
		after = slices.DeleteFunc(after, func(key plan.Key) bool {
			drop := seen[key] || !present[key]
			seen[key] = true
			return drop
		})
		step.After = append([]plan.Key(nil), after...)
	}
}
