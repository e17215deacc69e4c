package scope_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/scope/scopetest"
)

func TestMemoryKeepsTheContract(t *testing.T) {
	require.NoError(t, scopetest.Check(t.Context(), scope.NewMemory(goldenOwner())))
}

func TestAnEmptyNamespaceIsDefault(t *testing.T) {
	assert.Equal(t, scope.Owner{Namespace: "default", Name: "a"}, scope.Owner{Name: "a"}.Canonical())
	assert.Equal(t, scope.Owner{Namespace: "team", Name: "a"}, scope.Owner{Namespace: "team", Name: "a"}.Canonical())
}

func TestOwnerValidate(t *testing.T) {
	require.NoError(t, scope.Owner{Name: "any text: é/*"}.Validate())
	for want, owner := range map[string]scope.Owner{
		"owner.name: is required":   {Namespace: "team"},
		"owner: is not valid UTF-8": {Name: "a\xc3", ID: "\xa9"},
	} {
		assert.EqualError(t, owner.Validate(), want)
		assert.ErrorIs(t, owner.Validate(), awserrors.Invalid)
	}
}

func TestOwnersAndRefsAsText(t *testing.T) {
	assert.Equal(t, "default/a", scope.Owner{Name: "a"}.String())
	assert.Equal(t, "n/a (id i)", scope.Owner{Namespace: "n", Name: "a", ID: "i"}.String())
	assert.Equal(t, "default/a (part p)", scope.Owner{Name: "a", Part: "p"}.String())
	assert.Equal(t, "default/a (id i, part p)", scope.Owner{Name: "a", ID: "i", Part: "p"}.String())
	assert.Equal(t, "web", scope.Ref{Name: "web"}.String())
	assert.Equal(t, "sg-1", scope.Ref{ID: "sg-1"}.String())
}

func TestStatusesDifferByEveryField(t *testing.T) {
	for name, change := range map[string]func(*scope.Status){
		"version":   func(s *scope.Status) { s.Version++ },
		"length":    func(s *scope.Status) { s.Resources = s.Resources[:1] },
		"kind":      func(s *scope.Status) { s.Resources[0].Kind = "x" },
		"name":      func(s *scope.Status) { s.Resources[0].Name = "x" },
		"ID":        func(s *scope.Status) { s.Resources[0].ID = "x" },
		"pending":   func(s *scope.Status) { s.Resources[0].PendingSince = 1 },
		"attribute": func(s *scope.Status) { s.Resources[0].Attributes["region"] = "x" },
	} {
		original := goldenStatus()
		changed := original.DeepCopy()
		change(changed)
		assert.False(t, original.Equal(*changed), name)
		assert.Equal(t, goldenStatus(), original, "the copy shares its %s", name)
	}
}

func TestNilAndEmptyAreTheSameStatus(t *testing.T) {
	assert.True(t, scope.Status{}.Equal(scope.Status{Resources: []scope.Resource{}}))
	assert.True(t, scope.Status{Resources: []scope.Resource{{}}}.Equal(scope.Status{Resources: []scope.Resource{{Attributes: map[string]string{}}}}))
	assert.Nil(t, (*scope.Status)(nil).DeepCopy())

	data, err := json.Marshal(scope.Status{})
	require.NoError(t, err)
	assert.Equal(t, "{}", string(data))
}
