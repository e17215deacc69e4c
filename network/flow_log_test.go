package network_test

import (
	"context"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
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
