package wildcard_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsinfra/awsinfra/awstest/internal/wildcard"
)

func TestHas(t *testing.T) {
	for _, tc := range []struct {
		value, text string
		want        bool
	}{
		{"abc", "abc", true},
		{"abc", "ABC", false},
		{"a*", "a\nb", true},
		{"a?c", "ac", true},
		{"a?c", "abc", true},
		{"a?c", "abbc", false},
		{`a\*`, "a*", true},
		{`a\*`, "ab", false},
		{`a\\*`, `a\b`, true},
		{`a\`, `a\`, true},
		{"[a].*", "[a].b", true},
		{"[a].*", "ab", false},
	} {
		assert.Equal(t, tc.want, wildcard.Compile([]string{tc.value}).Has(tc.text), "%q against %q", tc.value, tc.text)
	}
}
