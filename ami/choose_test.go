package ami_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/awsinfra/awsinfra/ami"
)

func TestChooseTakesTheNewestMatchInAnyOrder(t *testing.T) {
	image := func(id string, day int, edit func(*ami.Image)) ami.Image {
		image := ami.Image{ID: id, Name: "base-1", OwnerID: "1", Architecture: "arm64", State: "available", Created: time.Date(2025, 1, day, 0, 0, 0, 0, time.UTC)}
		if edit != nil {
			edit(&image)
		}
		return image
	}
	images := []ami.Image{
		image("ami-0", 1, nil), image("ami-2", 2, nil), image("ami-1", 2, nil), image("", 9, nil),
		image("ami-stranger", 9, func(i *ami.Image) { i.OwnerID = "2" }),
		image("ami-x86", 9, func(i *ami.Image) { i.Architecture = "x86_64" }),
		image("ami-pending", 9, func(i *ami.Image) { i.State = "pending" }),
		image("ami-other", 9, func(i *ami.Image) { i.Name = "my-base-1" }),
	}
	query := ami.Query{Names: []string{"base-*"}, Owners: []string{"1"}, Architecture: "arm64"}
	for range images {
		images = append(images[1:], images[0])
		before := slices.Clone(images)
		chosen, ok := ami.Choose(images, query)
		assert.True(t, ok)
		assert.Equal(t, "ami-1", chosen.ID)
		assert.Equal(t, before, images)
	}
	for _, query.Owners = range [][]string{nil, {""}} {
		_, ok := ami.Choose(images, query)
		assert.False(t, ok, "without an owner nothing matches")
	}
}

func TestPatternsAreEC2s(t *testing.T) {
	for _, test := range []struct {
		pattern, name string
		want          bool
	}{
		{"a?c", "ac", true}, {"a?c", "abc", true}, {"a?c", "abbc", false}, {"a*", "a/b c", true},
		{`a\*`, "a*", true}, {`a\*`, "ab", false}, {`a\`, `a\`, true}, {"1.3", "1x3", false}, {"[a](", "[a](", true}, {"A", "a", false},
	} {
		_, ok := ami.Choose([]ami.Image{{ID: "ami-1", Name: test.name, OwnerAlias: "amazon", State: "available"}},
			ami.Query{Names: []string{test.pattern}, Owners: []string{"amazon"}})
		assert.Equal(t, test.want, ok, test)
	}
}
