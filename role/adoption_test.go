package role_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/role"
	"github.com/awsinfra/awsinfra/scope"
)

const trustsEC2 = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}]}`

// theirs makes the role "old" in a profile of that name, as the console does. It returns a spec that adopts both.
func (a *account) theirs(in iam.CreateRoleInput) role.Spec {
	if in.RoleName = aws.String("old"); in.AssumeRolePolicyDocument == nil {
		in.AssumeRolePolicyDocument = aws.String(trustsEC2)
	}
	must(a.console.CreateRole(a.ctx, &in))
	profile := must(a.console.CreateInstanceProfile(a.ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: in.RoleName, Path: in.Path}))
	must(a.console.AddRoleToInstanceProfile(a.ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: in.RoleName, RoleName: in.RoleName}))
	return role.Spec{Prune: true, Roles: []role.Role{{Name: "web"}}, Adopt: []scope.Adoption{
		{Kind: "role", Name: "web", ID: "old"}, {Kind: "instance-profile", Name: "web", ID: *profile.InstanceProfile.Arn},
	}}
}

func TestAnAdoptedRoleKeepsItsTrustUntilASpecStatesOne(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := a.theirs(iam.CreateRoleInput{AssumeRolePolicyDocument: aws.String(trust)})
		spec.Adopt = spec.Adopt[:1]
		before := a.role().Config["trustPolicy"]
		a.settle(spec)
		assert.Equal(t, before, a.role().Config["trustPolicy"])

		spec.Roles[0].TrustPolicy = strings.Replace(trust, "o-1", "o-2", 1)
		a.settle(spec)
		assert.Contains(t, a.role().Config["trustPolicy"], "o-2")

		spec.Roles[0].TrustPolicy = ""
		a.restart()
		a.settle(spec)
		assert.NotContains(t, a.role().Config["trustPolicy"], "Condition", "the default returns")
	})
}

func TestARolesOwnProfileIsAdoptedWithItAndFoundWithNeitherEntryNorStatus(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := a.theirs(iam.CreateRoleInput{})
		assert.Equal(t, []string{"TagInstanceProfile", "TagRole"}, a.settle(spec))
		spec.Adopt = nil
		a.restart()
		assert.Empty(t, a.settle(spec))
		a.restart()
		passtest.Ready(t, a.deletion(role.DeleteOptions{}))
		assert.Empty(t, a.Resources())
	})
}

func TestAProfileIsNotAdoptedWithoutItsRole(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := a.theirs(iam.CreateRoleInput{})
		spec.Adopt = spec.Adopt[1:]
		_, err := a.pass(spec)()
		require.ErrorIs(t, err, awserrors.Conflict)
		require.ErrorContains(t, err, "holds the role old")
		assert.Empty(t, a.Writes())
	})
}

func TestWhatASpecLacksOfAnAdoptedRoleOutlastsAnEditAndRefusesARename(t *testing.T) {
	for field, in := range map[string]iam.CreateRoleInput{
		"description":    {Description: aws.String("For the shop")},
		"session length": {MaxSessionDuration: aws.Int32(7200)},
		"path":           {Path: aws.String("/shop/")},
		"trust policy":   {AssumeRolePolicyDocument: aws.String(trust)},
		"boundary":       {PermissionsBoundary: aws.String(ssmCore)},
		"policy":         {},
	} {
		t.Run(field, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				spec := a.theirs(in)
				if field == "policy" {
					must(a.console.AttachRolePolicy(a.ctx, &iam.AttachRolePolicyInput{RoleName: aws.String("old"), PolicyArn: aws.String(ssmCore)}))
				}
				before := a.role().Config
				a.settle(spec)
				spec.Adopt, spec.Tags, spec.Roles[0].InlinePolicies = nil, map[string]string{"a": "b"}, map[string]string{"reads": reads}
				a.settle(spec)
				assert.Subset(t, a.role().Config, before)

				spec.Roles[0].Name = "renamed"
				a.ResetCalls()
				_, err := a.pass(spec)()
				require.ErrorIs(t, err, awserrors.Conflict)
				require.ErrorContains(t, err, field)
				assert.Empty(t, a.Writes())

				a.settle(role.Spec{Roles: spec.Roles}) // The way out that the error gives.
				a.settle(spec)
				assert.Len(t, a.Resources(awstest.KindRole, awstest.KindInstanceProfile), 2)
			})
		})
	}
}

func TestAnAdoptionMakesNoSecondProfileWhateverFailsOrLags(t *testing.T) {
	for name, disturb := range map[string]func(*account){
		"reads lag": func(a *account) { a.SetLag(awstest.Lag{For: time.Minute}) },
		"the role's tags fail": func(a *account) {
			a.Inject(awstest.Fault{Action: "TagRole", Effect: awstest.Effect{Code: "AccessDenied"}})
		},
		"the profile's tags fail": func(a *account) {
			a.Inject(awstest.Fault{Action: "TagInstanceProfile", Effect: awstest.Effect{Code: "AccessDenied"}})
		},
	} {
		for _, deletesAtOnce := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", deleted at once: ", deletesAtOnce), func(t *testing.T) {
				inAccount(t, func(t *testing.T, a *account) {
					spec := a.theirs(iam.CreateRoleInput{})
					disturb(a)
					_, _ = a.pass(spec)() // This one meets the fault.
					must(a.pass(spec)())
					if spec.Adopt = nil; !deletesAtOnce {
						passtest.Ready(t, a.pass(spec))
					}
					passtest.Ready(t, a.deletion(role.DeleteOptions{}))
					assert.NotContains(t, passtest.Actions(a.Writes()), "CreateInstanceProfile")
					assert.Empty(t, a.Resources())
				})
			})
		}
	}
}

func TestADeleteReadsStrangersProfilesOnceAndLeavesACopy(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.settle(a.theirs(iam.CreateRoleInput{}))
		original := must(a.console.GetInstanceProfile(a.ctx, &iam.GetInstanceProfileInput{InstanceProfileName: aws.String("old")})).InstanceProfile
		must(a.console.CreateInstanceProfile(a.ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: aws.String("copy"), Tags: original.Tags}))
		a.restart()
		a.ResetCalls()
		a.Inject(awstest.Fault{Action: "DeleteRole", Count: 3, Effect: awstest.Effect{Code: "DeleteConflict"}})
		passtest.Ready(t, a.deletion(role.DeleteOptions{}))
		reads := 0
		for _, call := range a.Calls() {
			if in, ok := call.Input.(*iam.GetInstanceProfileInput); ok && *in.InstanceProfileName == "copy" {
				reads++
			}
		}
		assert.Equal(t, 1, reads)
		require.Len(t, a.Resources(), 1)
		assert.Equal(t, "copy", a.Resources()[0].Config["name"])
	})
}
