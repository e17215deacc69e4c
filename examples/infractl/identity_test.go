package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/internal/test/estatetest"
)

// chained reaches its account through a role in another.
func chained(t *testing.T) string {
	t.Helper()
	return testdata(t, "identity-ref", `role/capa"}`, `role/capa", externalID: shared, sessionName: ci, durationSeconds: 1200,
  allowedNamespaces: {list: [team]}, sourceIdentityRef: {kind: AWSClusterRoleIdentity, name: hub}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSClusterRoleIdentity
metadata: {name: hub}
spec: {roleARN: "arn:aws:iam::888888888888:role/hub", sourceIdentityRef: {kind: AWSClusterControllerIdentity, name: default}}`)
}

func TestEveryCommandWorksAsTheManifestsIdentity(t *testing.T) {
	inWorld(t, func(w *world) {
		// The caller's own credentials are counted, and so are known to sign the first call alone.
		cfg, signed := w.cloud.Config(), 0
		own := cfg.Credentials
		cfg.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
			if len(w.cloud.Calls()) > 0 {
				signed++
			}
			return own.Retrieve(ctx)
		})
		w.sys.loadConfig = func(context.Context, string) (aws.Config, error) { return cfg, nil }

		file := w.file(chained(t))
		w.run(exitOK, "convert", "-f", file, "--strict")
		for _, input := range []string{file, w.file(w.stdout)} {
			for _, command := range [][]string{{"plan"}, {"apply", "--yes"}, {"outputs"}, {"plan", "--release"}, {"destroy", "--yes"}} {
				w.run(exitOK, append(command, "-f", input)...)
				var assumed []string
				for _, call := range w.cloud.Calls() {
					if in, ok := call.Input.(*sts.AssumeRoleInput); ok {
						assumed = append(assumed, fmt.Sprint(*in.RoleArn, " ", *in.RoleSessionName, " ", *in.DurationSeconds, " ", aws.ToString(in.ExternalId)))
					}
				}
				require.Equal(w, []string{
					"arn:aws:iam::888888888888:role/hub infractl 900 ", "arn:aws:iam::999999999999:role/capa ci 1200 shared",
				}, assumed, command)
				assert.Zero(w, signed, command)
			}
			assert.Contains(w, w.stdout, "team/prod in us-east-1 as arn:aws:iam::999999999999:role/capa")
		}
	})
}

func TestAnImportKeepsTheManifestsIdentity(t *testing.T) {
	withEstate(t, func(w *world, ids estatetest.Estate) {
		dump, err := os.ReadFile(runningCluster(w, ids, "paused: true"))
		require.NoError(w, err)
		_, identity, _ := strings.Cut(testdata(t, "identity-ref"), "---")
		text := strings.Replace(string(dump), "{name: default}", "{kind: AWSClusterRoleIdentity, name: other-account}", 1)
		w.run(exitOK, "import", "-f", w.file(text+"---"+identity))
		assert.Equal(w, "AssumeRole", w.cloud.Calls()[0].Action)
		assert.Contains(w, w.stdout, "assumeRoles:\n  - roleARN: arn:aws:iam::999999999999:role/capa\n")
	})
}

func TestARoleThatCannotBeAssumedEndsTheRun(t *testing.T) {
	inWorld(t, func(w *world) {
		w.cloud.Inject(awstest.Fault{Action: "AssumeRole", Count: awstest.Always, Effect: awstest.Effect{Code: "AccessDenied"}})
		for _, command := range []string{"apply", "destroy", "release"} {
			w.run(exitFailed, command, "-f", "testdata/identity-ref.yaml", "--yes")
			assert.Regexp(w, "role/capa could not be assumed.*AccessDenied", w.stderr)
			assert.Len(w, w.cloud.Calls(), 1)
		}
	})
}

func TestAnIdentityThatCannotBeFollowedIsRefused(t *testing.T) {
	const spec = `role/capa"`
	for want, edit := range map[string][]string{
		`identityRef.name: the input has no AWSClusterRoleIdentity "gone"`: {"Identity, name: other-account", "Identity, name: gone"},
		"identityRef.kind: an AWSClusterStaticIdentity":                    {"{kind: AWSClusterRoleIdentity", "{kind: AWSClusterStaticIdentity"},
		"identityRef.kind: is required":                                    {"{kind: AWSClusterRoleIdentity, ", "{"},
		"spec.identityref: ":                                               {"identityRef", "identityref"},
		"(AWSCluster prod): identityRef: ":                                 {"  identityRef", "identityRef", "  network", "#"},
		"spec.externalId: ":                                                {spec, spec + ", externalId: x"},
		`spec.roleARN: "arn:aws:iam::999999999999:user/capa" is not`:       {"role/", "user/"},
		"spec.durationSeconds: 60 is not":                                  {spec, spec + ", durationSeconds: 60"},
		`spec.allowedNamespaces: does not list the namespace "team"`:       {spec, spec + ", allowedNamespaces: {list: [other]}"},
		"sourceIdentityRef: leads back": {
			spec, spec + ", sourceIdentityRef: {kind: AWSClusterRoleIdentity, name: other-account}",
		},
	} {
		t.Run(want, func(t *testing.T) {
			inWorld(t, func(w *world) {
				for _, command := range []string{"apply", "destroy"} {
					w.run(exitFailed, command, "-f", w.file(testdata(t, "identity-ref", edit...)), "--yes")
					assert.Contains(w, w.stderr, want)
					assert.Empty(w, w.cloud.Calls())
				}
			})
		})
	}
}
