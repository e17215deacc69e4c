// Package kindtest runs a kind of resource through the trials that every kind must pass. A [Row] says
// what is particular to one kind, and its own test has a row for each of the library's.
package kindtest

import (
	"runtime/debug"
	"testing"
	"testing/synctest"
)

// Trial is something that happens to a resource in a real account.
type Trial string

// The trials.
const (
	LostOwnerTag  Trial = "lost owner tag"
	LostNameTag   Trial = "lost name tag"
	CopiedTags    Trial = "copied tags"
	Adoption      Trial = "adoption"
	Release       Trial = "release"
	DeletedByHand Trial = "deleted by hand"
	OddOwner      Trial = "odd owner"
)

var trials = map[Trial]func(*testing.T, Row){
	LostOwnerTag:  loseOwnerTag,
	LostNameTag:   loseNameTag,
	CopiedTags:    copyTags,
	Adoption:      adopt,
	Release:       release,
	DeletedByHand: deleteByHand,
	OddOwner:      haveOddOwners,
}

// Fate is what becomes of a resource with copied tags.
type Fate int

// The fates.
const (
	// Duplicate is for a kind whose copy passes for a duplicate of the library's own making. Any pass may delete it.
	Duplicate Fate = iota
	// KeptUntilDelete is for a kind whose copy passes for another of the owner's resources, which the spec does not list.
	KeptUntilDelete
	// Kept is for a kind whose name or client token shows who made it. Not even a delete takes the copy.
	Kept
)

// Row is one kind of resource, as the trials need to know it.
type Row struct {
	// Kind is the kind's name in a status or a plan. Variant tells several rows of one kind apart.
	Kind, Variant string
	// Spec is the JSON of a small cluster that has one. The trials take the first of the kind.
	Spec string
	// Given, if set, makes what the user has beforehand. The ID that it returns replaces $GIVEN in Spec.
	Given func(c *Console) (id string)

	// Tags reads and writes its tags by hand.
	Tags Tagger
	// Another makes a second resource of the kind by hand, beside the one with this ID.
	Another func(c *Console, id string) (otherID string)
	// Delete deletes it by hand, after whatever AWS wants gone first.
	Delete func(c *Console, id string)

	// Part marks a kind that is known by what holds it, as a listener is, so that it can do without its tags.
	Part bool
	// EndsWithParent marks a kind that AWS deletes with what holds it, so that a lost tag cannot block a delete.
	EndsWithParent bool
	// TagsUnread marks a kind whose tags an idle pass does not read, so that only a delete finds one missing.
	TagsUnread bool
	// Copy is what becomes of another resource that is given its tags.
	Copy Fate
	// StaysGone marks a kind of which a pass makes no new one unasked.
	StaysGone bool

	// Skip says why a trial cannot apply to the kind.
	Skip map[Trial]string
}

// Run runs the row through every trial, each in a simulated account of its own.
func (row Row) Run(t *testing.T) {
	for trial, run := range trials {
		t.Run(string(trial), func(t *testing.T) {
			if why := row.Skip[trial]; why != "" {
				t.Log("does not apply: " + why)
				return
			}
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				defer reportPanic(t)
				run(t, row)
			})
		})
	}
}

// reportPanic keeps one row's panic from hiding how the others fare.
func reportPanic(t *testing.T) {
	if cause := recover(); cause != nil {
		t.Errorf("%v\n%s", cause, debug.Stack())
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
