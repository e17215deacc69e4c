// Package scopetest checks that an implementation of [scope.Scope] keeps the
// interface's contract.
package scopetest

import (
	"context"
	"errors"
	"fmt"

	"github.com/awsinfra/awsinfra/scope"
)

// Check saves and loads statuses through sc, which must start with none, and
// returns every way in which it misbehaves. It leaves an empty status behind.
//
//	if err := scopetest.Check(t.Context(), newScope(t)); err != nil {
//		t.Fatal(err)
//	}
func Check(ctx context.Context, sc scope.Scope) error {
	c := checker{scope: sc}
	owner := sc.Owner()
	c.report("the owner is valid", owner.Validate())
	c.expect(ctx, "a new scope has an empty status", scope.Status{})

	saved := sample()
	c.report("a status can be saved", sc.Save(ctx, saved))
	loaded := c.expect(ctx, "every field is loaded as it was saved", sample())

	scribble(saved)
	c.expect(ctx, "Save keeps no memory of its argument", sample())
	scribble(loaded)
	c.expect(ctx, "Load returns a copy", sample())

	smaller := scope.Status{Version: scope.Version, Resources: []scope.Resource{{Kind: "instance", Name: "worker"}}}
	c.report("a second status can be saved", sc.Save(ctx, *smaller.DeepCopy()))
	c.expect(ctx, "Save replaces the status and does not merge", smaller)

	c.report("an empty status can be saved", sc.Save(ctx, scope.Status{}))
	c.expect(ctx, "an empty status replaces a full one", scope.Status{})

	if now := sc.Owner(); now != owner {
		c.report("the owner stays the same", fmt.Errorf("was %v, is %v", owner, now))
	}
	return errors.Join(c.failures...)
}

type checker struct {
	scope    scope.Scope
	failures []error
}

func (c *checker) report(rule string, err error) {
	if err != nil {
		c.failures = append(c.failures, fmt.Errorf("want that %s: %w", rule, err))
	}
}

func (c *checker) expect(ctx context.Context, rule string, want scope.Status) scope.Status {
	got, err := c.scope.Load(ctx)
	if err == nil && !got.Equal(want) {
		err = fmt.Errorf("loaded %+v, not %+v", got, want)
	}
	c.report(rule, err)
	return got
}

func sample() scope.Status {
	return scope.Status{Version: scope.Version, Resources: []scope.Resource{
		{Kind: "instance", Name: "worker", PendingSince: 1 << 33, Attributes: map[string]string{"zone": "us-east-1a", "blank": ""}},
		{Kind: "kind-of-a-later-release", Name: "a/b c", ID: "x-1", Attributes: map[string]string{"a.b/c": "\"é\"\n<&>"}},
		{Kind: "vpc", Name: "vpc", ID: "vpc-0123456789abcdef0"},
	}}
}

func scribble(status scope.Status) {
	for i := range status.Resources {
		status.Resources[i].ID = "changed"
		clear(status.Resources[i].Attributes)
	}
}
