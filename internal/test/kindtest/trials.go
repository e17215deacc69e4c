package kindtest

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/scope"
)

const (
	tagPrefix = "awsinfra:"
	ownerTag  = tagPrefix + "owner"
	nameTag   = tagPrefix + "name"
)

// notAdopted are the kinds that a release lists and a spec cannot adopt. An adopted machine's volumes
// are not tagged, and a scaling group gets a new template.
var notAdopted = []string{kind.Volume, kind.LaunchTemplate, "hosted-zone-comment"}

var demo = scope.Owner{Name: "demo"}

// loseOwnerTag stands for a tool that strips tags, or a team that has taken the resource over. Nobody can
// tell which, so the resource is neither made again nor deleted, and the errors name it until the tag is back.
func loseOwnerTag(t *testing.T, row Row) {
	a := build(t, row, demo)
	had, built := a.tags(), a.census()
	row.Tags.Remove(a.Console, a.id, ownerTag)

	if row.Part {
		passtest.Settle(t, a.reconcile)
		assert.Equal(t, built, a.census())
		a.requireCleanDelete()
		return
	}
	if row.TagsUnread {
		passtest.Settle(t, a.reconcile)
	} else {
		a.requireLastingError(a.reconcile, awserrors.Conflict)
	}
	assert.Empty(t, a.created(), "nothing is made in its place")
	assert.Equal(t, built, a.census())
	if !row.EndsWithParent {
		a.requireLastingError(a.delete, awserrors.Blocked)
		row.Tags.Set(a.Console, a.id, had) // This fails if it was deleted.
	}
	a.requireCleanDelete()
}

// loseNameTag leaves the status to say which resource it is. A delete needs neither.
func loseNameTag(t *testing.T, row Row) {
	a := build(t, row, demo)
	had, built := a.tags(), a.census()
	row.Tags.Remove(a.Console, a.id, nameTag)

	passtest.Settle(t, a.reconcile)
	assert.Empty(t, a.created(), "nothing is made in its place")
	assert.Equal(t, built, a.census())
	if !row.Part && !row.TagsUnread {
		assert.Equal(t, had, a.tags(), "the tag is put back")
	}

	row.Tags.Remove(a.Console, a.id, nameTag)
	a.restart(demo)
	a.requireCleanDelete()
}

// copyTags stands for a restored backup, or the console's "create more like this". The copy never displaces the original.
func copyTags(t *testing.T, row Row) {
	a := build(t, row, demo)
	had := a.tags()
	copyID := row.Another(a.Console, a.id)
	row.Tags.Set(a.Console, copyID, had)
	withCopy := a.census()

	passtest.Settle(t, a.reconcile)
	assert.Empty(t, a.created())
	assert.Equal(t, had, a.tags())
	if !row.Part {
		assert.True(t, a.records(a.id), "the status keeps the original")
	}
	if row.Copy == Duplicate {
		a.requireCleanDelete()
		return
	}
	assert.Equal(t, withCopy, a.census(), "both stay")

	a.requireFoundWithNoStatus(demo)
	if row.Copy == KeptUntilDelete {
		a.requireCleanDelete()
		return
	}
	assert.True(t, a.records(a.id), "a new status has the original")

	if _, err := passtest.Run(t, a.delete); err != nil { // The copy may be in the owner's VPC.
		require.ErrorIs(t, err, awserrors.Blocked)
	}
	assert.Equal(t, had, row.Tags.Get(a.Console, copyID), "a delete leaves the copy")
	assert.False(t, a.exists(a.id), "a delete takes the original")
}

// adopt has one owner release its cluster, and another take it over.
func adopt(t *testing.T, row Row) {
	a := build(t, row, scope.Owner{Name: "former"})
	for _, change := range must(a.service.PlanRelease(t.Context(), a.scope, cluster.ReleaseOptions{})).Changes {
		if !slices.Contains(notAdopted, change.Kind) {
			a.spec.Adopt = append(a.spec.Adopt, scope.Adoption{Kind: change.Kind, Name: change.Name, ID: change.ID})
		}
	}
	passtest.Ready(t, a.release)

	a.restart(demo)
	for _, change := range must(a.service.Plan(t.Context(), a.scope, a.spec)).Changes {
		assert.False(t, change.Destroys || change.Interrupts, "an adoption plans %s", change)
	}
	passtest.Settle(t, a.reconcile)
	assert.Equal(t, a.id, a.ID(row.Kind))
	assert.Equal(t, "default/demo", a.tags()[ownerTag])
	a.outlastWindow()

	a.spec.Adopt = nil
	a.requireFoundWithNoStatus(demo)
	passtest.Ready(t, a.delete)
	assert.False(t, a.exists(a.id), "a delete takes it")
	for _, left := range a.Cloud.Resources() {
		assert.NotContains(t, left.Tags, ownerTag, "a delete leaves %s", left.ID)
	}
}

// release takes the library's tags and nothing else, and a delete then finds nothing.
func release(t *testing.T, row Row) {
	a := build(t, row, demo)
	want := a.tags()
	require.Contains(t, want, ownerTag)
	for key := range want {
		if strings.HasPrefix(key, tagPrefix) {
			delete(want, key)
		}
	}

	a.restart(demo)
	passtest.Ready(t, a.release)
	assert.Equal(t, want, a.tags())

	released := a.Cloud.Resources()
	a.restart(demo)
	passtest.Ready(t, a.delete)
	assert.Equal(t, released, a.Cloud.Resources())
}

// deleteByHand ends with the cluster as it was built, or with an error that says what is gone.
func deleteByHand(t *testing.T, row Row) {
	a := build(t, row, demo)
	built := a.census()
	row.Delete(a.Console, a.id)
	require.NotEqual(t, built, a.census(), "the row's Delete has no effect")

	if row.StaysGone {
		a.requireLastingError(a.reconcile, awserrors.Gone)
		assert.Empty(t, a.created())
	} else {
		passtest.Settle(t, a.reconcile)
		assert.Equal(t, built, a.census())
	}
	a.requireCleanDelete()
}

// haveOddOwners takes names that a tag, a path or an AWS name cannot hold as they are.
func haveOddOwners(t *testing.T, row Row) {
	for _, owner := range []scope.Owner{{Name: "team/web"}, {Name: "my app"}, {Namespace: "é*", Name: strings.Repeat("long", 70)}} {
		a := build(t, row, owner)
		a.requireFoundWithNoStatus(owner)
		a.restart(owner)
		a.requireCleanDelete()
	}
}
