package scopetest_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/scope/scopetest"
)

// flawed is a sound scope until one of its fields is replaced.
type flawed struct {
	owner  scope.Owner
	stored scope.Status
	load   func() (scope.Status, error)
	save   func(scope.Status) error
}

func newFlawed() *flawed {
	f := &flawed{owner: scope.Owner{Name: "prod"}}
	f.load = func() (scope.Status, error) { return *f.stored.DeepCopy(), nil }
	f.save = func(s scope.Status) error { s.DeepCopyInto(&f.stored); return nil }
	return f
}

func (f *flawed) Owner() scope.Owner                           { return f.owner }
func (f *flawed) Load(context.Context) (scope.Status, error)   { return f.load() }
func (f *flawed) Save(_ context.Context, s scope.Status) error { return f.save(s) }

// storing changes each status on its way into the store.
func storing(change func(f *flawed, s *scope.Status)) func(*flawed) {
	return func(f *flawed) {
		f.save = func(s scope.Status) error {
			stored := s.DeepCopy()
			change(f, stored)
			f.stored = *stored
			return nil
		}
	}
}

func storingEach(change func(*scope.Resource)) func(*flawed) {
	return storing(func(_ *flawed, s *scope.Status) {
		for i := range s.Resources {
			change(&s.Resources[i])
		}
	})
}

func TestCheckPassesASoundScopeAndLeavesItEmpty(t *testing.T) {
	sound := newFlawed()
	require.NoError(t, scopetest.Check(t.Context(), sound))
	assert.Empty(t, sound.stored)
}

func TestCheckCatchesBrokenScopes(t *testing.T) {
	const lossy = "every field is loaded as it was saved"
	for name, tt := range map[string]struct {
		breakIt func(*flawed)
		rule    string
	}{
		"no owner":       {func(f *flawed) { f.owner.Name = "" }, "the owner is valid"},
		"a moving owner": {storing(func(f *flawed, _ *scope.Status) { f.owner.ID += "x" }), "the owner stays the same"},
		"none is an error": {func(f *flawed) {
			f.load = func() (scope.Status, error) { return scope.Status{}, errors.New("not found") }
		}, "a new scope has an empty status: not found"},
		"Save fails":           {func(f *flawed) { f.save = func(scope.Status) error { return errors.New("denied") } }, "a status can be saved: denied"},
		"Save does nothing":    {func(f *flawed) { f.save = func(scope.Status) error { return nil } }, lossy},
		"drops the version":    {storing(func(_ *flawed, s *scope.Status) { s.Version = 0 }), lossy},
		"drops attributes":     {storingEach(func(r *scope.Resource) { r.Attributes = nil }), lossy},
		"keeps time in 32 bit": {storingEach(func(r *scope.Resource) { r.PendingSince = int64(int32(r.PendingSince)) }), lossy},
		"Save aliases":         {func(f *flawed) { f.save = func(s scope.Status) error { f.stored = s; return nil } }, "Save keeps no memory"},
		"Load aliases":         {func(f *flawed) { f.load = func() (scope.Status, error) { return f.stored, nil } }, "Load returns a copy"},
		"merges": {storing(func(f *flawed, s *scope.Status) {
			s.Resources = append(s.Resources, f.stored.Resources...)
		}), "does not merge"},
		"ignores an empty status": {storing(func(f *flawed, s *scope.Status) {
			if len(s.Resources) == 0 {
				*s = f.stored
			}
		}), "an empty status replaces a full one"},
	} {
		broken := newFlawed()
		tt.breakIt(broken)
		assert.ErrorContains(t, scopetest.Check(t.Context(), broken), tt.rule, name)
	}
}
