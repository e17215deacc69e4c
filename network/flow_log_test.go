package network_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
)

func TestAFlowLogStaysIfAWSRefusesItsNewFormat(t *testing.T) {
	const unknownField = "${colour}"
	for _, traffic := range []string{"all", "reject"} {
		inAccount(t, func(t *testing.T, a *account) {
			spec := zones(1)
			spec.FlowLogs = []network.FlowLog{{Name: "audit", Destination: "arn:aws:s3:::logs", Traffic: traffic}}
			a.settle(spec)
			before := a.Resources(awstest.KindFlowLog)
			a.BeforeCall(func(_ context.Context, call awstest.Call) (effect awstest.Effect) {
				if in, ok := call.Input.(*ec2.CreateFlowLogsInput); ok && *in.LogFormat == unknownField {
					effect.Code = "InvalidParameter"
				}
				return effect
			})
			a.AfterCall(func(_ context.Context, call awstest.Call) {
				assert.NotZero(t, a.count(awstest.KindFlowLog), "after %s", call)
			})

			spec.FlowLogs[0].Format = unknownField
			_, err := passtest.Persist(20*time.Minute, a.pass(spec))
			require.ErrorContains(t, err, "InvalidParameter")
			assert.Equal(t, before, a.Resources(awstest.KindFlowLog))

			spec.FlowLogs[0].Format = "${srcaddr}"
			a.settle(spec)
			after := a.Resources(awstest.KindFlowLog)
			require.Len(t, after, 1)
			assert.Equal(t, "${srcaddr}", after[0].Config["format"])
			assert.Equal(t, before[0].Config["traffic"], after[0].Config["traffic"])
		})
	}
}

func TestAFlowLogNeverCostsABucketItsPolicy(t *testing.T) {
	const theirs = `{"Effect":"Deny","Principal":"*","Action":"s3:DeleteObject","Resource":"arn:aws:s3:::logs/*"}`
	policyOf := func(statements string) string { return `{"Version":"2012-10-17","Statement":[` + statements + `]}` }
	for _, mayChangeBuckets := range []bool{true, false} {
		inAccount(t, func(t *testing.T, a *account) {
			spec := zones(1)
			spec.FlowLogs = []network.FlowLog{{Name: "audit", Destination: "arn:aws:s3:::logs/vpc/"}}
			current := func() string {
				return *must(s3.NewFromConfig(a.AdminConfig()).GetBucketPolicy(a.ctx, &s3.GetBucketPolicyInput{Bucket: aws.String("logs")})).Policy
			}
			a.SetBucketPolicy("logs", policyOf(theirs))
			if !mayChangeBuckets {
				require.NoError(t, a.SetPolicies([]byte(policyOf(`{"Effect":"Allow","Action":["ec2:*","logs:*"],"Resource":"*"}`))))
			}

			_, err := passtest.Persist(10*time.Minute, a.pass(spec))
			require.ErrorIs(t, err, awserrors.Conflict)
			assert.Zero(t, a.count(awstest.KindFlowLog))
			assert.JSONEq(t, policyOf(theirs), current())

			_, advice, _ := strings.Cut(err.Error(), "as ACCOUNT: ")
			mended := policyOf(theirs + "," + strings.ReplaceAll(advice, "ACCOUNT", "123456789012"))
			a.SetBucketPolicy("logs", mended)
			a.settle(spec)
			assert.Equal(t, 1, a.count(awstest.KindFlowLog))
			assert.JSONEq(t, mended, current())
		})
	}
}

func TestABucketWithNoPolicyGetsAWSs(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := zones(1)
		spec.FlowLogs = []network.FlowLog{{Name: "audit", Destination: "arn:aws:s3:::logs"}}
		a.SetBucketPolicy("logs", "")
		a.settle(spec)
		assert.Equal(t, 1, a.count(awstest.KindFlowLog))
	})
}
