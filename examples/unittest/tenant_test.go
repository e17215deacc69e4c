package unittest

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang/mock/gomock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
)

// Inside a bubble, the minutes that NAT gateways take pass at once.
func TestALostReplyLeavesOneVPC(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := awstest.New(awstest.WithTimings(awstest.RealisticTimings()))
		cloud.Inject(awstest.Fault{Action: "ec2:CreateVpc", Effect: awstest.Effect{LoseReply: true}})

		id, err := Provision(t.Context(), network.New(cloud.Config()), "acme")

		require.NoError(t, err)
		vpcs := cloud.Resources(awstest.KindVPC)
		require.Len(t, vpcs, 1)
		assert.Equal(t, vpcs[0].ID, id)
	})
}

// A kind is an error, so a mock can return one as it is.
func TestThrottlingIsRetriedAndADenialIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		networks, anything := NewMockNetworks(gomock.NewController(t)), gomock.Any()
		gomock.InOrder(
			networks.EXPECT().Reconcile(anything, anything, anything).Return(plan.Result{RequeueAfter: time.Minute}, awserrors.Throttled),
			networks.EXPECT().Reconcile(anything, anything, anything).Return(plan.Result{}, awserrors.Denied),
		)
		start := time.Now()

		_, err := Provision(t.Context(), networks, "acme")

		require.ErrorIs(t, err, awserrors.Denied)
		assert.Equal(t, time.Minute, time.Since(start))
	})
}
