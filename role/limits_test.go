package role_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/role"
)

func TestADocumentIsSentInAFormThatIAMTakes(t *testing.T) {
	for name, respell := range map[string]func(statement string) string{
		"a raw string":      func(s string) string { return "\n\t{\"Version\": \"2012-10-17\", \"Statement\": [" + s + "]}\n" },
		"a marshalled map":  func(s string) string { return `{"Statement":` + s + `,"Version":"2012-10-17"}` },
		"beyond Latin text": func(s string) string { return `{"Statement":` + strings.Replace(s, "blue", "青 🙂 <é>", 1) + `}` },
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				for _, key := range []string{"team", "colour"} { // A create, and then an update.
					shared := `{"Effect": "Allow", "Condition": {"StringEquals": {"aws:PrincipalTag/` + key + `": "blue"}}, `
					spec := role.Spec{Roles: []role.Role{{
						Name: "web", TrustPolicy: respell(shared + `"Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}`),
						InlinePolicies: map[string]string{"reads": respell(shared + `"Action": "s3:GetObject", "Resource": "*"}`)},
					}}}
					a.settle(spec)
					assert.Contains(t, a.role().Config["trustPolicy"], key)
					assert.Contains(t, a.role().Config["inlinePolicy reads"], key)
				}
			})
		})
	}
}

func TestTheDefaultNameTagGivesWayToTheSpecsInAnyCase(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := web()
		for _, key := range []string{"name", "Name", "NAME"} {
			spec.Tags = map[string]string{key: "mine"}
			a.settle(spec)
			assert.Equal(t, "mine", a.role().Tags[key])
		}
		a.settle(web())
		assert.Equal(t, "demo-web", a.role().Tags["Name"])
	})
}

func TestTagKeysThatDifferOnlyInCaseAreRefused(t *testing.T) {
	spec := web()
	spec.Tags, spec.Roles[0].Tags = map[string]string{"env": "a", "team": "a"}, map[string]string{"Env": "b", "team": "b"}
	assert.Equal(t, []string{`roles[0].tags["Env"]`}, passtest.Fields(spec.Validate()))
	spec.Tags, spec.Roles[0].Tags = map[string]string{"env": "a", "ENV": "a"}, nil
	assert.Equal(t, []string{`tags["env"]`}, passtest.Fields(spec.Validate()))
}

// withPolicies returns a role with so many policies of each sort, whose names begin with a prefix.
func withPolicies(prefix string, attached, inline int) role.Spec {
	r := role.Role{Name: "web", InlinePolicies: map[string]string{}}
	for i := range attached {
		r.AttachedPolicies = append(r.AttachedPolicies, fmt.Sprint(ssmCore, prefix, i))
	}
	for i := range inline {
		r.InlinePolicies[fmt.Sprint(prefix, i)] = reads
	}
	return role.Spec{Roles: []role.Role{r}}
}

func TestTheNumberOfManagedPoliciesIsLeftToTheAccountsQuota(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		_, err := passtest.Run(t, a.pass(withPolicies("a", 11, 0)))
		require.ErrorIs(t, err, awserrors.Quota)

		a.SetQuotas(awstest.Quotas{PoliciesPerRole: 25})
		a.settle(withPolicies("a", 25, 15))
		a.settle(withPolicies("b", 25, 15)) // One tag cannot list the old and the new ones.
		assert.Equal(t, 40, strings.Count(fmt.Sprint(a.role().Config), "Policy "))
		assert.NotContains(t, fmt.Sprint(a.role().Config), ssmCore+"a")

		assert.Equal(t, []string{"roles[0].attachedPolicies"}, passtest.Fields(withPolicies("a", 26, 0).Validate()))
	})
}

func TestAPolicyThatCannotMeanWhatItSaysIsRefusedWithTheCause(t *testing.T) {
	inline := func(pairs ...string) role.Role {
		return role.Role{InlinePolicies: map[string]string{"reads": strings.NewReplacer(pairs...).Replace(reads)}}
	}
	trusting := func(from, to string) role.Role {
		return role.Role{TrustPolicy: strings.Replace(trustsEC2, from, to, 1)}
	}
	for cause, r := range map[string]role.Role{
		`"Conditions"`:          inline(`"Effect"`, `"Conditions": {}, "Effect"`),
		`"effect"`:              inline("Effect", "effect"),
		`"Action" twice`:        inline(`"Effect"`, `"Action": "s3:PutObject", "Effect"`),
		"Action and NotAction":  inline(`"Effect"`, `"NotAction": "s3:PutObject", "Effect"`),
		`"2024-01-01"`:          inline("2012-10-17", "2024-01-01"),
		`"GetObject"`:           inline("s3:GetObject", "GetObject"),
		`"s3:GetObject, s3:Put`: inline("s3:GetObject", "s3:GetObject, s3:PutObject"),
		"needs a Resource":      inline(`, "Resource": ["*"]`, ""),
		`"my-bucket"`:           inline(`"*"`, `"my-bucket"`),
		`"StringEqual"`:         inline(`"Effect"`, `"Condition": {"StringEqual": {"a": "b"}}, "Effect"`),
		"Sid":                   inline(`"Effect"`, `"Sid": "read assets", "Effect"`),
		"has a Principal":       inline(`}]}`, `}, {"Effect": "Deny", "Action": "*", "Resource": "*", "Principal": "*"}]}`),
		"${aws:userid} is":      inline(`"Version": "2012-10-17", `, "", `"*"`, `"arn:aws:s3:::home/${aws:userid}"`),
		"${AWS::AccountId}":     inline(`"*"`, `"arn:aws:s3:::logs-${AWS::AccountId}"`),
		"${var.bucket}":         inline(`"*"`, `"arn:aws:s3:::${var.bucket}"`),
		"has a Resource":        trusting(`"Effect"`, `"Resource": "*", "Effect"`),
		`{"AWS": "*"}`:          trusting(`{"Service": "ec2.amazonaws.com"}`, `"*"`),
		`"Services"`:            trusting("Service", "Services"),
		`"s3:GetObject"`:        trusting("sts:AssumeRole", "s3:GetObject"),
		"8192":                  trusting("ec2", strings.Repeat("e", 9000)),
	} {
		r.Name = "web"
		err := role.Spec{Roles: []role.Role{r}}.Validate()
		assert.ErrorIs(t, err, awserrors.Invalid, cause)
		assert.ErrorContains(t, err, cause)
	}
}
