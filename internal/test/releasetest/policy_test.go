package releasetest

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
)

// policiesFor returns the policies that this checkout generates for a spec.
func policiesFor(spec cluster.Spec) (policy, rolePolicy cluster.Policy) {
	opts := cluster.PolicyOptions{Region: awstest.DefaultRegion}
	return must(cluster.IAMPolicy(owner, spec, opts)), must(cluster.RolePolicy(owner, spec, opts))
}

// allow denies every call that none of the policies allows.
func allow(t *testing.T, cloud *awstest.Cloud, policies ...cluster.Policy) {
	var documents [][]byte
	for _, policy := range policies {
		if len(policy.Statement) > 0 {
			documents = append(documents, must(json.Marshal(policy)))
		}
	}
	require.NoError(t, cloud.SetPolicies(documents...))
}

// changesSince returns the sections of the changelog above that of a recording's release.
func changesSince(t *testing.T, dir string) string {
	heading := "\n## Release " + strings.TrimPrefix(filepath.Base(filepath.Dir(dir)), "release") + " "
	later, _, found := strings.Cut(read(t, "../../..", "CHANGELOG.md"), heading)
	require.True(t, found, "CHANGELOG.md has no heading that starts with %q", heading)
	return later
}

// unannounced returns the actions that a released policy lacks and the changes do not name.
func unannounced(today, released cluster.Policy, changes string) []string {
	return slices.DeleteFunc(today.Actions(), func(action string) bool {
		return slices.Contains(released.Actions(), action) || strings.Contains(changes, "`"+action+"`")
	})
}

func TestTheChangelogNamesEachActionThatAReleasesPolicyLacks(t *testing.T) {
	const advice = "name these in backticks under Unreleased in CHANGELOG.md, as users must generate the policy again"
	forEachRecording(t, func(t *testing.T, dir string) {
		r, changes := restore(t, dir), changesSince(t, dir)
		policy, rolePolicy := policiesFor(r.spec)
		assert.Empty(t, unannounced(policy, decode[cluster.Policy](t, read(t, dir, policyFile)), changes), advice)
		if len(r.spec.Roles) > 0 {
			released := decode[cluster.Policy](t, read(t, dir, rolePolicyFile))
			assert.Empty(t, unannounced(rolePolicy, released, changes), advice)
		}
	})
}

func TestAnActionIsAnnouncedOnlyByItsWholeName(t *testing.T) {
	policyOf := func(actions ...string) cluster.Policy {
		return cluster.Policy{Statement: []cluster.Statement{{Action: actions}}}
	}
	today := policyOf("ec2:CreateVpc", "ec2:CreateRoute", "ec2:CreateRouteTable")
	got := unannounced(today, policyOf("ec2:CreateVpc"), "The policy needs `ec2:CreateRouteTable`.")
	assert.Equal(t, []string{"ec2:CreateRoute"}, got)
}
