package cluster_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

func TestDeleteFindsWhatWasDroppedWithTheStatusLost(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := cluster.Spec{Network: byID(a.usersNetwork(1), "public-1", "private-1")}
		before := a.Resources()
		spec.Network.ElasticIPs = []network.ElasticIP{{Name: "spare"}}
		spec.Network.FlowLogs = []network.FlowLog{{Name: "all", Destination: "arn:aws:s3:::logs"}}
		spec.SecurityGroups = []securitygroup.Group{{Name: "front"}}
		spec.LoadBalancers = []loadbalancer.LoadBalancer{{
			Name: "front", SecurityGroups: []scope.Ref{{Name: "front"}},
			Listeners: []loadbalancer.Listener{{Port: 80}}, TargetGroups: []loadbalancer.TargetGroup{{Name: "idle", Port: 80}},
		}}
		a.settle(spec)
		spec.Network.ElasticIPs, spec.Network.FlowLogs, spec.LoadBalancers[0].TargetGroups = nil, nil, nil
		a.restart()
		a.settle(spec)
		a.restart()
		a.delete()
		assert.Equal(t, before, a.Resources())
	})
}

func TestALaunchTemplateThatLosesTheOwnersTagIsNeitherUsedNorLeftInSilence(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := scaledService()
		a.settle(spec)
		time.Sleep(10 * time.Minute)
		id := a.Resources(awstest.KindLaunchTemplate)[0].ID
		ownerTag := []types.Tag{{Key: aws.String("awsinfra:owner"), Value: aws.String(a.resource(id).Tags["awsinfra:owner"])}}
		must(a.console.DeleteTags(a.ctx, &ec2.DeleteTagsInput{Resources: []string{id}, Tags: ownerTag}))
		a.ResetCalls()

		_, err := passtest.Persist(25*time.Minute, a.pass(spec))
		require.ErrorIs(t, err, awserrors.Conflict)
		require.ErrorContains(t, err, id)
		assert.Empty(t, a.Writes())

		_, err = passtest.Persist(25*time.Minute, a.deletePass(cluster.DeleteOptions{}))
		require.ErrorIs(t, err, awserrors.Blocked)
		require.ErrorContains(t, err, id)

		must(a.console.CreateTags(a.ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: ownerTag}))
		a.delete()
		assert.Empty(t, a.Resources())
	})
}
