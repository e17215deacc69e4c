package keypair_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/keypair"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/resource"
	"github.com/awsinfra/awsinfra/scope"
)

func specOf(key string) keypair.Spec {
	return keypair.Spec{KeyPairs: []keypair.KeyPair{{Name: "admin", PublicKey: key}}}
}

func inAccount(t *testing.T, test func(t *testing.T, cloud *awstest.Cloud, reconcile func(keypair.Spec) passtest.Pass)) {
	synctest.Test(t, func(t *testing.T) {
		cloud, sc := awstest.New(), scope.NewMemory(scope.Owner{Name: "demo"})
		service := keypair.New(cloud.Config())
		test(t, cloud, func(spec keypair.Spec) passtest.Pass {
			return func() (plan.Result, error) { return service.Reconcile(t.Context(), sc, spec) }
		})
		passtest.Ready(t, func() (plan.Result, error) {
			return service.Delete(t.Context(), scope.NewMemory(sc.Owner()), keypair.DeleteOptions{})
		})
		assert.Empty(t, cloud.Resources())
	})
}

func TestAKeyAsUsersPasteItIsTheSameKey(t *testing.T) {
	key := passtest.PublicKey(1)
	inAccount(t, func(t *testing.T, cloud *awstest.Cloud, reconcile func(keypair.Spec) passtest.Pass) {
		out := keypair.Outputs(passtest.Settle(t, reconcile(specOf(key))).Status)["admin"]
		assert.Equal(t, "demo-admin-yabepnhviun4ef", out.AWSName, "the name is a stored format")
		cloud.ResetCalls()
		for _, text := range []string{key + " me@laptop", key + " a b\r\n", "\ufeff" + key + "\n", "  " + strings.Replace(key, " ", "\t", 1)} {
			passtest.Settle(t, reconcile(specOf(text)))
		}
		assert.Empty(t, cloud.Writes())
	})
}

func TestABadKeyIsNamedButNeverQuoted(t *testing.T) {
	key := passtest.PublicKey(1)
	for text, cause := range map[string]string{
		"": "is required",
		"-----BEGIN OPENSSH PRIVATE KEY-----\nSECRET":     "is a private key",
		"PuTTY-User-Key-File-3: ssh-rsa\nSECRET":          "is a private key",
		"-----BEGIN PUBLIC KEY-----\nSECRET":              "ssh-keygen -i",
		"~/.ssh/SECRET.pub":                               "is the name of a file",
		"ecdsa-sha2-nistp256 SECRET":                      "must begin with ssh-rsa or ssh-ed25519",
		key + "\n" + key:                                  "has several lines",
		key[:len(key)-8]:                                  "is cut short",
		strings.Replace(key, "ssh-ed25519", "ssh-rsa", 1): "is cut short or damaged",
	} {
		inAccount(t, func(t *testing.T, cloud *awstest.Cloud, reconcile func(keypair.Spec) passtest.Pass) {
			_, ofPass := reconcile(specOf(text))()
			for _, err := range []error{specOf(text).Validate(), ofPass} {
				require.ErrorIs(t, err, awserrors.Invalid)
				require.ErrorContains(t, err, cause)
				assert.NotContains(t, err.Error(), "SECRET")
				assert.Equal(t, []string{"keyPairs[0].publicKey"}, passtest.Fields(err))
			}
			assert.Empty(t, cloud.Calls())
		})
	}
}

func TestAnotherKeyMakesAnotherPairAndTheFirstAwaitsAPrune(t *testing.T) {
	inAccount(t, func(t *testing.T, cloud *awstest.Cloud, reconcile func(keypair.Spec) passtest.Pass) {
		first := keypair.Outputs(passtest.Settle(t, reconcile(specOf(passtest.PublicKey(1)))).Status)["admin"]
		spec := specOf(passtest.PublicKey(2))
		second := keypair.Outputs(passtest.Ready(t, reconcile(spec)).Status)["admin"]
		assert.NotEqual(t, first.AWSName, second.AWSName)
		assert.Len(t, cloud.Resources(), 2)

		spec.Prune = true
		passtest.Settle(t, reconcile(spec))
		require.Len(t, cloud.Resources(), 1)
		assert.Equal(t, second.ID, cloud.Resources()[0].ID)
	})
}

func TestDiffTakesAnObservationByHand(t *testing.T) {
	pair := keypair.Kind.Found("admin", keypair.ObservedKeyPair{ID: "key-1", AWSName: "any", PublicKey: passtest.PublicKey(1) + " any"})
	observed := keypair.Observed{Basis: plan.Basis{Owner: scope.Owner{Name: "demo"}, Region: "us-east-1"}, Found: []resource.Found{pair}}
	planned, err := keypair.Diff(specOf(passtest.PublicKey(1)), observed)
	require.NoError(t, err)
	assert.Empty(t, planned.Changes)

	planned, err = keypair.Diff(specOf(passtest.PublicKey(2)), observed)
	require.NoError(t, err)
	assert.Equal(t, []string{"create key-pair admin"}, passtest.Summary(planned.Changes))
}
