// Package store keeps records in tables whose reads can lag their writes.
//
// All access happens in a transaction, which is committed or rolled back as a
// whole. Time passes only when Advance is called. Nothing here is safe for
// concurrent use.
package store

import (
	"container/heap"
	"time"
)

// View is how much of the recent past a transaction may miss.
type View int

const (
	// Exact misses nothing.
	Exact View = iota
	// Reading may miss any write that lags.
	Reading
	// Writing may miss only that a record exists, while its creation lags.
	Writing
)

// Lag delays the visibility of a transaction. The zero value delays nothing.
type Lag struct {
	Until     time.Time
	Hidden    bool // Reading always misses it, rather than sometimes
	ReadsOnly bool // Writing never misses it
}

// lagging is the Lag of one particular transaction.
type lagging struct {
	Lag
	tx uint64
}

// Change is what a transaction did to one record. Each side is a pointer to
// the record, or nil if there was none.
type Change struct{ Before, After any }

// touched is a row that the current transaction wrote.
type touched interface {
	commit(lagging) Change
	rollback()
}

// DB holds the transaction and the timeline that a set of tables share.
type DB struct {
	seed    uint64
	now     time.Time
	tx      uint64
	view    View
	journal []touched
	planned []event // become events if the transaction commits
	events  eventQueue
	serial  uint64
	watch   func([]Change)
}

// New returns an empty DB whose choices follow from seed.
func New(seed uint64) *DB { return &DB{seed: seed} }

// Watch has f called at the end of each transaction that changed something.
// It may read, and may call After, but must not write.
func (db *DB) Watch(f func([]Change)) { db.watch = f }

// Now returns the time of the current transaction.
func (db *DB) Now() time.Time { return db.now }

// Begin starts a transaction.
func (db *DB) Begin(now time.Time, view View) {
	db.tx++
	db.now, db.view = now, view
}

// Look catches up with the clock for exact reads outside a transaction. Unlike
// Begin, it has no effect on the choices of later transactions.
func (db *DB) Look(now time.Time) {
	db.Advance(now)
	db.now, db.view = now, Exact
}

// Commit keeps the transaction's writes and returns them.
func (db *DB) Commit(lag Lag) []Change { return db.commit(lagging{lag, db.tx}) }

func (db *DB) commit(lag lagging) []Change {
	var changes []Change
	for _, row := range db.journal {
		changes = append(changes, row.commit(lag))
	}
	db.journal = db.journal[:0]
	if db.watch != nil && len(changes) > 0 {
		db.watch(changes)
	}
	for _, e := range db.planned {
		e.lag = lag
		heap.Push(&db.events, &e)
	}
	db.planned = db.planned[:0]
	return changes
}

// Rollback undoes the transaction's writes and drops its events.
func (db *DB) Rollback() {
	for _, row := range db.journal {
		row.rollback()
	}
	db.journal, db.planned = db.journal[:0], db.planned[:0]
}

// After arranges for run to be called in a transaction of its own, d after
// this one. Its writes lag together with this transaction's.
func (db *DB) After(d time.Duration, run func()) {
	db.serial++
	db.planned = append(db.planned, event{at: db.now.Add(d), serial: db.serial, run: run})
}

// Advance runs, in order, the events that are due by now.
func (db *DB) Advance(now time.Time) {
	for len(db.events) > 0 && !db.events[0].at.After(now) {
		e := db.events[0]
		heap.Pop(&db.events)
		db.Begin(e.at, Exact)
		e.run()
		db.commit(e.lag)
	}
}

// Random returns a number that depends on the seed, the transaction and salt.
func (db *DB) Random(salt uint64) uint64 { return Mix(Mix(Mix(db.seed)+db.tx) + salt) }

// misses reports whether the current transaction fails to see a lagging one.
// A third of them see everything and a third nothing, so that both extremes
// stay likely however many writes are lagging.
func (db *DB) misses(lag lagging) bool {
	if lag.Hidden && db.view == Reading {
		return true
	}
	switch db.Random(0) % 3 {
	case 0:
		return false
	case 1:
		return true
	default:
		return db.Random(lag.tx)%2 == 0
	}
}

// Mix scrambles x, one to one. It is the SplitMix64 step.
func Mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

type event struct {
	at     time.Time
	serial uint64
	lag    lagging
	run    func()
}

// eventQueue is a heap with the earliest event first.
type eventQueue []*event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)   { *q = append(*q, e.(*event)) }

func (q eventQueue) Less(i, j int) bool {
	if order := q[i].at.Compare(q[j].at); order != 0 {
		return order < 0
	}
	return q[i].serial < q[j].serial
}

func (q *eventQueue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	*q = (*q)[:last]
	return e
}
