package check_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/scope"
)

func TestEveryFaultIsListedUnderItsPath(t *testing.T) {
	root, nested := check.Root(), check.Root()
	root.Add(nested.Err())
	require.NoError(t, root.Err())

	root.Field("subnets").Index(2).Field("tags").Key("a\n").Errorf("is %s", "bad")
	nested.Errorf("is empty")
	nested.Field("cidr").Errorf("is wrong")
	nested.Index(0).Errorf("is odd")
	root.Field("network").Add(nested.Err())

	assert.EqualError(t, root.Err(), `subnets[2].tags["a\n"]: is bad
network: is empty
network.cidr: is wrong
network[0]: is odd`)
	assert.True(t, awserrors.Permanent(root.Err()))
}

func TestUnderLeavesAloneWhatIsNotAboutAField(t *testing.T) {
	err := errors.Join(awserrors.Quota.Errorf("full"), &awserrors.Error{Kind: awserrors.Invalid, Resource: "vpc main"})
	assert.EqualError(t, check.Under("network", err), "full\nvpc main: invalid")
	assert.NoError(t, check.Under("network", nil))
}

func TestChecks(t *testing.T) {
	for name, tt := range map[string]struct {
		check func(check.Path)
		fault string
	}{
		"a name":              {check: func(p check.Path) { p.Name("0-Web_a.b") }},
		"the longest name":    {check: func(p check.Path) { p.Name(strings.Repeat("a", 253)) }},
		"too long a name":     {func(p check.Path) { p.Name(strings.Repeat("a", 254)) }, "at most 253"},
		"no name":             {func(p check.Path) { p.Name("") }, "f: is required"},
		"a wildcard":          {func(p check.Path) { p.Name("a*") }, `"a*" must be`},
		"a trailing newline":  {func(p check.Path) { p.Name("a\n") }, `"a\n" must be`},
		"a leading hyphen":    {func(p check.Path) { p.Name("-a") }, "starting with"},
		"a new name":          {check: func(p check.Path) { p.UniqueName("a", map[string]bool{"b": true}) }},
		"a repeated name":     {func(p check.Path) { seen := map[string]bool{}; p.UniqueName("a", seen); p.UniqueName("a", seen) }, "used twice"},
		"a ref by name":       {check: func(p check.Path) { p.Ref(scope.Ref{Name: "a"}, "sg-") }},
		"a ref by ID":         {check: func(p check.Path) { p.Ref(scope.Ref{ID: "sg-0abc"}, "sg-") }},
		"an empty ref":        {func(p check.Path) { p.Ref(scope.Ref{}, "sg-") }, "exactly one"},
		"a ref with both":     {func(p check.Path) { p.Ref(scope.Ref{Name: "a", ID: "sg-1"}, "sg-") }, "exactly one"},
		"a ref's bad name":    {func(p check.Path) { p.Ref(scope.Ref{Name: "a b"}, "sg-") }, "f.name: "},
		"another kind's ID":   {func(p check.Path) { p.Ref(scope.Ref{ID: "vpc-1"}, "sg-") }, "f.id: "},
		"a bare prefix":       {func(p check.Path) { p.ID("sg-", "sg-") }, "is not an ID"},
		"a wildcard in an ID": {func(p check.Path) { p.ID("sg-*", "sg-") }, "is not an ID"},
		"unset, or in range":  {check: func(p check.Path) { p.Between(0, 2, 4); p.Between(2, 2, 4); p.Between(4, 2, 4) }},
		"too low":             {func(p check.Path) { p.Between(-1, 2, 4) }, "-1 is not from 2 to 4"},
		"too high":            {func(p check.Path) { p.Between(5, 2, 4) }, "5 is not from 2 to 4"},
		"unset, or allowed":   {check: func(p check.Path) { check.OneOf(p, "", "a"); check.OneOf(p, "a", "a") }},
		"not allowed":         {func(p check.Path) { check.OneOf(p, "c", "a", "b") }, `"c" is not one of ["a" "b"]`},
	} {
		root := check.Root()
		tt.check(root.Field("f"))
		if tt.fault == "" {
			assert.NoError(t, root.Err(), name)
		} else {
			assert.ErrorContains(t, root.Err(), tt.fault, name)
		}
	}
}
