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
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

const (
	// maxSnapshotAge is how often a job that only waits still reads in full, unless the window is shorter.
	maxSnapshotAge = defaultWindow
	// maxFailureAge is the same for a job that also reports a failure, which someone may be mending.
	maxFailureAge = time.Minute
	// sideWatchInterval is how often a hold that no step waits for is watched, while steps wait for other holds.
	sideWatchInterval = 30 * time.Second
	// A read that takes one call for each of many resources is repeated less often: by
	// intervalPerCall for each further call, and at least once in maxWatchInterval.
	intervalPerCall, maxWatchInterval = 2 * time.Second, 2 * time.Minute
)

// snapshot is what a pass read, if it then had only to wait. The next passes poll: they
// decide as any pass does, but make anew only the reads that the holds watch.
type snapshot struct {
	replies *awsapi.Replies
	// read is when the full read was made, and expires when the next is due.
	read, expires time.Time
	// watch has, for each read that the holds watch, how old its replies may get.
	watch   map[awsapi.Call]time.Duration
	subject subject
}

// subject is the job and the status for which some replies were read.
type subject struct {
	job    fingerprint
	status scope.Status
}

func (p *pass) subjectWith(status scope.Status) subject {
	return subject{job: p.jobFingerprint(), status: *status.DeepCopy()}
}

func (p *pass) isAbout(s subject) bool {
	return s.status.Equal(p.loaded) && s.job == p.jobFingerprint()
}

type fingerprint [sha256.Size]byte

func (p *pass) jobFingerprint() fingerprint {
	if p.fingerprint == (fingerprint{}) {
		text, _ := json.Marshal(struct { // Specs are plain data, as they embed in a CRD.
			Spec     Spec
			Deleting bool
		}{p.job.Spec, p.job.Deleting})
		p.fingerprint = sha256.Sum256(text)
	}
	return p.fingerprint
}

// usableSnapshot returns nil if the pass must read in full.
func (p *pass) usableSnapshot() *snapshot {
	s := p.reader.recent.snapshot
	if s == nil || !time.Now().Before(s.expires) || !p.isAbout(s.subject) {
		return nil
	}
	return s
}

// dueReads returns the watched reads that a poll must make now.
func (s *snapshot) dueReads() (due []awsapi.Call) {
	for call, interval := range s.watch {
		if _, oldest := s.replies.To(call); time.Since(oldest) >= interval {
			due = append(due, call)
		}
	}
	return due
}

// poll returns the tally of a pass that still only waits, or else nil.
func (p *pass) poll(ctx context.Context, s *snapshot, reads []awsapi.Call) (*ledger, *tally) {
	p.replies, p.readAt, p.reader.polling = s.replies.Without(reads), s.read, true
	d, planned, _ := p.decide(ctx)
	if d == nil || !watchesAll(d.holds) {
		return nil, nil
	}

	var due atomic.Bool
	var panics flight.Panics
	defer panics.Resume(ctx)
	l, outcomes := newLedger(p, d.records), make([]outcome, len(d.steps))
	isUrgent := d.urgentRetries()
	walk(d.steps, d.holds, alone, func([]int) {}, func(steps []int) (done []bool) {
		defer panics.Catch()
		i := steps[0]
		run := newRun(p.reader, l, d, &d.steps[i])
		if c := run.clock; c.cause.lasts != nil && !run.Stalled() && !isUrgent(run.Key()) {
			outcomes[i] = outcome{id: run.step.ID, wait: c.cause.message, clock: c}
			return nil
		}
		var skipped bool
		outcomes[i], skipped = run.skipped(ctx)
		due.CompareAndSwap(false, !skipped)
		return nil
	})
	t := tallyOf(d, planned, outcomes, p.reader.recent.clocks)
	mayHaveEnded := t.overdue && len(reads) < len(s.watch) // An error must not rest on a reply that was not renewed.
	if due.Load() || len(t.result.Waits) == 0 || mayHaveEnded {
		return nil, nil
	}
	return l, t
}

// urgentRetries tells which refused steps are worth a full read of their own, once their cause has passed. In a delete,
// the others go with the next one: a target group that is free again can wait while its VPC waits for instances to end.
func (d *Draft) urgentRetries() func(plan.Key) bool {
	var watched []plan.Key
	for _, hold := range d.holds {
		if hold.isWatched() {
			watched = append(watched, hold.Key)
		}
	}
	if !d.Deleting || len(watched) == 0 {
		return func(plan.Key) bool { return true }
	}
	held, urgent := d.edges.reversed().behind(watched...), map[plan.Key]bool{}
	for i := range d.steps {
		for _, key := range d.steps[i].After {
			urgent[key] = urgent[key] || !held[d.steps[i].Key()]
		}
	}
	return func(key plan.Key) bool { return urgent[key] }
}

func (h Hold) isWatched() bool { return len(h.Watch) > 0 && !h.Passive }

func watchesAll(holds []Hold) bool {
	return !slices.ContainsFunc(holds, func(hold Hold) bool { return len(hold.Watch) == 0 && !hold.Passive && hold.Until.IsZero() })
}

// snapshotAfter returns nil unless the job now only waits, for what it can watch.
func (p *pass) snapshotAfter(t *tally, stored scope.Status) *snapshot {
	if len(p.job.Kinds) == 0 || t.needsFullRead || len(t.result.Waits) == 0 || !watchesAll(t.draft.holds) {
		return nil
	}
	watch := t.draft.watchIntervals(p.replies)
	if t.overdue {
		for call := range watch {
			watch[call] = 0
		}
	}
	for _, call := range t.outdated {
		watch[call] = 0
	}
	maxAge := min(maxSnapshotAge, p.reader.Window)
	if len(t.failures) > 0 {
		maxAge = min(maxAge, maxFailureAge)
	}
	expires := p.readAt.Add(maxAge)
	for _, hold := range t.draft.holds { // What a read missed within a window must not pass for gone because time has passed since.
		if !hold.Until.IsZero() && hold.Until.Before(expires) {
			expires = hold.Until
		}
	}
	return &snapshot{replies: p.replies, read: p.readAt, expires: expires, watch: watch, subject: p.subjectWith(stored)}
}

// watchIntervals says how often each read that the holds watch is worth making. While launches wait for a
// NAT gateway, say, the end of a load balancer's provisioning can be noticed late at no cost.
func (d *Draft) watchIntervals(replies *awsapi.Replies) map[awsapi.Call]time.Duration {
	var after []plan.Key
	for i := range d.steps {
		after = append(after, d.steps[i].After...)
	}
	awaited := d.edges.behind(after...)
	hasLead := slices.ContainsFunc(d.holds, func(hold Hold) bool { return hold.isWatched() && awaited[hold.Key] })

	leads := map[awsapi.Call]bool{}
	for _, hold := range d.holds {
		for _, call := range hold.Watch {
			leads[call] = leads[call] || awaited[hold.Key] || !hasLead
		}
	}
	intervals := map[awsapi.Call]time.Duration{}
	for call, isLead := range leads {
		count, _ := replies.To(call)
		intervals[call] = min(time.Duration(count-1)*intervalPerCall, maxWatchInterval)
		if !isLead {
			intervals[call] = max(intervals[call], sideWatchInterval)
		}
	}
	return intervals
}
