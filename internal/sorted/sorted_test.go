package sorted_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsinfra/awsinfra/internal/sorted"
)

func TestKeysAreInOrder(t *testing.T) {
	assert.Equal(t, []string{"a", "b", "c"}, sorted.Keys(map[string]int{"c": 1, "a": 2, "b": 3}))
}

func TestSetDropsRepeatsFromACopy(t *testing.T) {
	values := []string{"b", "a", "b"}
	assert.Equal(t, []string{"a", "b"}, sorted.Set(values))
	assert.Equal(t, []string{"b", "a", "b"}, values)
	assert.Nil(t, sorted.Set([]string{}))
}

func TestByKeepsTheOrderOfEqualKeys(t *testing.T) {
	items := []string{"b2", "a9", "b1", "a1"}
	sorted.By(items, func(item string) string { return item[:1] })
	assert.Equal(t, []string{"a9", "a1", "b2", "b1"}, items)
}
