package naming_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsinfra/awsinfra/internal/naming"
	"github.com/awsinfra/awsinfra/scope"
)

// These values are stored in AWS. A release that changes one builds everything again.
func TestNamesAndTokensAreFrozen(t *testing.T) {
	short := scope.Owner{Name: "prod"}
	full := scope.Owner{Namespace: "team", Name: "Prod.EU", ID: "eu", Part: "worker-0"}

	assert.Equal(t, "prod-api-4c7am35lhuecre", naming.Name(short, "api", 32))
	assert.Equal(t, "prod-eu-control-p-zdvlcv54mrc7zn", naming.Name(full, "control_plane", 32, "TCP", "6443"))
	assert.Equal(t, "prod-eu-control-plane-zdvlcv54fa5qlj", naming.Name(full, "control_plane", 255))
	assert.Equal(t, "xinternal-api-ya37rhaehuecre", naming.Name(scope.Owner{Name: "internal"}, "api", 32))
	assert.Equal(t, "x-vjfupot7xj3iwm", naming.Name(scope.Owner{Name: "日本"}, "", 32))
	assert.Equal(t, "488787bef1a4570776bb9537f6c64eed48afd0bcfdcd3d37dae2942757bdde6c", naming.Token(short, "route-table", "public"))
	assert.Equal(t, "08d77c61aed098ea369fd6c1238d229a3a0481029c9f4c7092c4217a1dfd4def", naming.Token(full, "instance", "worker-0", "vpc-1", "0"))
}

func TestEveryFactChangesAToken(t *testing.T) {
	owner := scope.Owner{Name: "a"}
	seen := map[string]bool{}
	for i, token := range []string{
		naming.Token(owner, "k", "n"),
		naming.Token(owner, "k", "n", ""),
		naming.Token(owner, "k", "n", "ab", "c"),
		naming.Token(owner, "k", "n", "a", "bc"),
		naming.Token(owner, "kn", ""),
		naming.Token(scope.Owner{Name: "b"}, "k", "n"),
		naming.Token(scope.Owner{Name: "a", Namespace: "x"}, "k", "n"),
		naming.Token(scope.Owner{Name: "a", ID: "x"}, "k", "n"),
		naming.Token(scope.Owner{Name: "a", Part: "x"}, "k", "n"),
	} {
		assert.False(t, seen[token], "token %d", i)
		seen[token] = true
	}
	assert.True(t, seen[naming.Token(scope.Owner{Name: "a", Namespace: "default"}, "k", "n")])
}

func TestNamesAreLegalDistinctAndMatchTheirOwnerAlone(t *testing.T) {
	texts := []string{"a", "A", "a-", "-", "sg", "sg-1", "Internal", "é", "a b/c", strings.Repeat("a", 16), strings.Repeat("a", 300), strings.Repeat("a", 301)}
	seen := map[string]bool{}
	for _, ownerName := range texts {
		owner := scope.Owner{Name: ownerName}
		for _, logical := range texts {
			name := naming.Name(owner, logical, 32)
			assert.Regexp(t, `^[a-z0-9][a-z0-9-]{0,30}[a-z0-9]$`, name)
			assert.NotRegexp(t, `^sg-|^internal-|--`, name)
			assert.False(t, seen[name], name)
			seen[name] = true

			assert.Equal(t, name, naming.Name(scope.Owner{Namespace: "default", Name: ownerName, Part: "p"}, logical, 32))
			assert.True(t, naming.Matcher(owner)(name), name)
			assert.False(t, naming.Matcher(scope.Owner{Name: ownerName, ID: "namesake"})(name), name)
		}
		assert.False(t, naming.Matcher(owner)("short"))
	}
}
