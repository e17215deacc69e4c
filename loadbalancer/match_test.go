package loadbalancer

import (
	"path"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestOverlapsMissesNoRequestAndCoversClaimsNoneTooMany(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patterns := rapid.SliceOfN(rapid.StringMatching(`/[ab*?]{0,3}`), 1, 2)
		a, b := Rule{Paths: patterns.Draw(t, "a")}, Rule{Paths: patterns.Draw(t, "b")}
		for _, request := range []string{"/", "/a", "/b", "/aa", "/ab", "/ba", "/bb", "/aab", "/aba", "/abb", "/bab", "/abab"} {
			matches := func(r Rule) bool {
				return must(path.Match(r.Paths[0], request)) || must(path.Match(r.Paths[len(r.Paths)-1], request))
			}
			require.True(t, a.overlaps(b) || !matches(a) || !matches(b), request)
			require.True(t, !a.covers(b) || matches(a) || !matches(b), request)
		}
	})
}
