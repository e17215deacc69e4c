package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/scope"
)

// ledger is the status while a pass runs: the entries that the draft made,
// under the intents of creates whose outcome is open.
type ledger struct {
	scope scope.Scope
	// stamp adds the region and account to entries that are about to be saved.
	stamp func(map[recordKey]scope.Resource)

	mu      sync.Mutex
	records map[recordKey]scope.Resource
	intents map[recordKey]scope.Resource
	made    map[recordKey]scope.Resource
	touched map[string]touch
	unsaved bool // Some intent has not been through a save.

	turn    chan struct{} // Held during a save, and guards the fields below.
	stored  scope.Status
	doubt   bool // The last save failed, so the store may hold anything.
	saveErr error
}

func newLedger(sc scope.Scope, stored scope.Status, records map[recordKey]scope.Resource) *ledger {
	return &ledger{
		scope: sc, stored: stored, records: records, turn: make(chan struct{}, 1),
		intents: map[recordKey]scope.Resource{}, made: map[recordKey]scope.Resource{}, touched: map[string]touch{},
	}
}

func (l *ledger) put(record scope.Resource, created bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records[keyOf(record)] = record
	delete(l.intents, keyOf(record))
	if created {
		l.made[keyOf(record)] = record
	}
}

// created returns the entry of a resource that this pass made, or a zero one.
func (l *ledger) created(key recordKey) scope.Resource {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.made[key]
}

// touch notes a step that succeeded on an existing resource.
func (l *ledger) touch(step *Step) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := recordKey{step.Kind, step.Name}
	l.touched[step.ID] = touch{key, time.Now(), step.removes}
	if step.removes && l.records[key].ID == step.ID {
		delete(l.records, key)
	}
}

func (l *ledger) anyRecord(matches func(scope.Resource) bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, record := range l.records {
		if matches(record) {
			return true
		}
	}
	return false
}

func intentOf(step *Step) scope.Resource {
	return scope.Resource{Kind: step.Kind, Name: step.Name, PendingSince: time.Now().Unix(), Attributes: step.Intent.Attributes}
}

func (l *ledger) intend(step *Step) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.intents[recordKey{step.Kind, step.Name}] = intentOf(step)
	l.unsaved = true
}

func (l *ledger) withdraw(step *Step) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.intents, recordKey{step.Kind, step.Name})
}

// saveIntents returns once every intent so far has been through a save.
// Concurrent callers share one.
func (l *ledger) saveIntents(ctx context.Context) {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	l.mu.Lock()
	if !l.unsaved {
		l.mu.Unlock()
		return
	}
	l.unsaved = false
	all := maps.Clone(l.records)
	maps.Copy(all, l.intents)
	l.mu.Unlock()
	l.stamp(all)
	l.save(ctx, statusOf(all))
}

// save writes status unless the store holds it. The first failure is kept in saveErr.
func (l *ledger) save(ctx context.Context, status scope.Status) {
	if !l.doubt && (status.Equal(l.stored) || len(status.Resources)+len(l.stored.Resources) == 0) {
		return
	}
	err := l.scope.Save(ctx, *status.DeepCopy())
	l.stored, l.doubt = status, err != nil
	if err != nil {
		l.saveErr = cmp.Or[error](l.saveErr, &awserrors.Error{
			Kind: awserrors.Unsaved, Err: fmt.Errorf("the status could not be saved: %w", err),
		})
	}
}
