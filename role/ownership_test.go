package role_test

import (
	"path"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/role"
	"github.com/awsinfra/awsinfra/scope"
)

func TestAnOwnerWithAnOddNameHasRoles(t *testing.T) {
	for _, name := range []string{"team/web", "my app", "équipe"} {
		inAccount(t, func(t *testing.T, a *account) {
			a.scope = scope.NewMemory(scope.Owner{Name: name})
			a.settle(web())
			assert.Len(t, a.Resources(), 2)
			passtest.Ready(t, a.deletion(role.DeleteOptions{}))
			assert.Empty(t, a.Resources())
		})
	}
}

func TestWhatHasLostTheOwnersTagIsReportedAndKept(t *testing.T) {
	ownerTag := []string{"awsinfra:owner"}
	stripRole := func(a *account, name string) {
		must(a.console.UntagRole(a.ctx, &iam.UntagRoleInput{RoleName: &name, TagKeys: ownerTag}))
	}
	stripProfile := func(a *account, name string) {
		must(a.console.UntagInstanceProfile(a.ctx, &iam.UntagInstanceProfileInput{InstanceProfileName: &name, TagKeys: ownerTag}))
	}
	for name, strip := range map[string]func(a *account, name string){
		"the role":    stripRole,
		"the profile": stripProfile,
		"both":        func(a *account, name string) { stripRole(a, name); stripProfile(a, name) },
		"an empty profile": func(a *account, name string) {
			must(a.console.RemoveRoleFromInstanceProfile(a.ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: &name, RoleName: &name}))
			stripProfile(a, name)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				a.settle(web())
				time.Sleep(10 * time.Minute)
				awsName := path.Base(a.role().ID)
				strip(a, awsName)
				a.ResetCalls()

				// An idle pass does not read the tags of a profile that holds its role, and an edit of tags does.
				spec := web()
				if name == "the profile" {
					spec.Tags = map[string]string{"team": "web"}
				}
				_, err := passtest.Persist(25*time.Minute, a.pass(spec))
				require.ErrorIs(t, err, awserrors.Conflict)
				require.ErrorContains(t, err, "lacks the tag awsinfra:owner")
				assert.Empty(t, a.Writes())

				_, err = passtest.Persist(25*time.Minute, a.deletion(role.DeleteOptions{}))
				require.ErrorIs(t, err, awserrors.Blocked)
				require.ErrorContains(t, err, awsName)
				assert.Len(t, a.Resources(awstest.KindInstanceProfile), 1)
				if name != "an empty profile" {
					assert.Empty(t, a.Writes(), "instances may have the two")
				}
			})
		})
	}
}
