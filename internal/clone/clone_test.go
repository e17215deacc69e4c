package clone_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsinfra/awsinfra/internal/clone"
)

type spec struct {
	Name     string
	Enabled  *bool
	Nested   struct{ Zones []string }
	Children []spec
	ByName   map[string][]int32
	Next     *spec
}

func sample() *spec {
	s := &spec{
		Name: "a", Enabled: new(bool),
		Children: []spec{{Enabled: new(bool), Children: []spec{}}},
		ByName:   map[string][]int32{"ports": {1}},
		Next:     &spec{ByName: map[string][]int32{}},
	}
	s.Nested.Zones = []string{"a"}
	return s
}

func TestACopyIsEqualAndSharesNothing(t *testing.T) {
	original := sample()
	copied := clone.Of(original)
	assert.Equal(t, original, copied, "nil and empty stay as they are")

	copied.Name = "b"
	*copied.Enabled = true
	copied.Nested.Zones[0] = "b"
	*copied.Children[0].Enabled = true
	copied.ByName["ports"][0] = 2
	copied.Next.ByName["new"] = nil

	assert.Equal(t, sample(), original)
}

func TestTheCopyOfNilIsNil(t *testing.T) {
	assert.Nil(t, clone.Of[spec](nil))
}
