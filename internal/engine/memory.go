package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/awsinfra/awsinfra/scope"
)

// unsavedRetention is how long a window that could not be saved is remembered
// between passes. Were it forgotten it would open anew each time, and never close.
const unsavedRetention = time.Hour

// memory is what a Service knows of its own recent writes, which a stale
// status and lagging reads may both lack. It forgets an owner that goes quiet.
type memory struct {
	mu      sync.Mutex
	owners  map[scope.Owner]*ownerMemory
	sweepAt int
}

type ownerMemory struct {
	turn    chan struct{}
	users   int
	expires time.Time
	recollection
}

// recollection is the memory of one owner. Its maps are replaced, never modified.
type recollection struct {
	pending      map[recordKey]remembered
	touched      map[string]touch // By ID.
	lastWrite    time.Time
	stalledSince time.Time
	deleting     bool // The last pass was a delete.
	// dropped are the entries that a pass loaded and did not keep. Were they
	// believed when a stale status brings them back, their windows would reopen
	// in turn and a delete would never end.
	dropped map[recordKey]scope.Resource
}

type remembered struct {
	record  scope.Resource
	expires time.Time
}

// touch is the latest change to a resource.
type touch struct {
	key     recordKey
	at      time.Time
	deleted bool
}

// takeTurn waits until no other pass of this Service writes for the owner.
func (m *memory) takeTurn(ctx context.Context, owner scope.Owner) (release func(), err error) {
	m.mu.Lock()
	m.sweep()
	o := m.owners[owner]
	if o == nil {
		o = &ownerMemory{turn: make(chan struct{}, 1)}
		m.owners[owner] = o
	}
	o.users++
	m.mu.Unlock()

	leave := func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		o.users--
	}
	select {
	case o.turn <- struct{}{}:
		return func() { <-o.turn; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}

func (m *memory) sweep() {
	if m.owners == nil {
		m.owners = map[scope.Owner]*ownerMemory{}
	}
	if len(m.owners) >= m.sweepAt {
		now := time.Now()
		maps.DeleteFunc(m.owners, func(_ scope.Owner, o *ownerMemory) bool { return o.users == 0 && now.After(o.expires) })
		m.sweepAt = 2*len(m.owners) + 64
	}
}

// recall returns a copy of what is remembered of the owner and has not expired.
func (m *memory) recall(owner scope.Owner, now time.Time, window time.Duration) recollection {
	m.mu.Lock()
	defer m.mu.Unlock()
	o := m.owners[owner]
	if o == nil || now.After(o.expires) {
		return recollection{}
	}
	r := o.recollection
	r.pending, r.touched = maps.Clone(r.pending), maps.Clone(r.touched)
	maps.DeleteFunc(r.pending, func(_ recordKey, entry remembered) bool { return now.After(entry.expires) })
	maps.DeleteFunc(r.touched, func(_ string, t touch) bool { return now.Sub(t.at) > window })
	return r
}

// store replaces what is remembered of an owner whose turn the caller holds.
func (m *memory) store(owner scope.Owner, r recollection, window time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	o := m.owners[owner]
	o.recollection = r
	o.expires = time.Now().Add(max(window, unsavedRetention))
}

// mergeInto corrects the loaded entries of some kinds by the recent writes.
func (r recollection) mergeInto(records map[recordKey]scope.Resource, kinds []string) {
	for key, old := range r.dropped {
		if record := records[key]; slices.Contains(kinds, key.kind) && record.ID == old.ID && record.PendingSince == old.PendingSince {
			delete(records, key)
		}
	}
	for id, t := range r.touched {
		record, ok := records[t.key]
		if ok && t.deleted && slices.Contains(kinds, t.key.kind) && (record.ID == id || record.ID == "" && record.PendingSince < t.at.Unix()) {
			delete(records, t.key)
		}
	}
	for key, entry := range r.pending {
		if slices.Contains(kinds, key.kind) {
			records[key] = entry.record
		}
	}
}

// withRecords returns the recollection after a pass that left records. A
// resource that a read has shown is still remembered for the rest of its
// window, since a later read may miss it again.
func (r recollection) withRecords(records map[recordKey]scope.Resource, kinds []string, window, retention time.Duration) recollection {
	pending := map[recordKey]remembered{}
	for key, entry := range r.pending {
		record, ok := records[key]
		switch {
		case !slices.Contains(kinds, key.kind):
			pending[key] = entry
		case ok && record.PendingSince == 0 && (record.ID == entry.record.ID || entry.record.ID == ""):
			if record.PendingSince = entry.record.PendingSince; entry.record.ID == "" {
				record.PendingSince = time.Now().Unix() // Another writer may have made it long after the intent.
			}
			pending[key] = remembered{record, windowEnd(record, window)}
		}
	}
	expires := time.Now().Add(retention)
	for key, record := range records {
		if record.PendingSince != 0 && slices.Contains(kinds, key.kind) {
			pending[key] = remembered{record, expires}
		}
	}
	r.pending = pending
	return r
}

// droppedAfter returns the dropped entries after a pass that took loaded to records.
func (r recollection) droppedAfter(loaded scope.Status, records map[recordKey]scope.Resource, kinds []string) map[recordKey]scope.Resource {
	dropped := map[recordKey]scope.Resource{}
	for key, record := range r.dropped {
		if !slices.Contains(kinds, key.kind) {
			dropped[key] = record
		}
	}
	for _, record := range loaded.Resources {
		if _, kept := records[keyOf(record)]; !kept && slices.Contains(kinds, record.Kind) {
			dropped[keyOf(record)] = record
		}
	}
	return dropped
}
