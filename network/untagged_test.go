package network_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
)

func (a *account) stripOwnerTag(ids ...string) {
	must(a.console.DeleteTags(a.ctx, &ec2.DeleteTagsInput{Resources: ids, Tags: []types.Tag{{Key: aws.String(tags.OwnerKey)}}}))
}

// cron is a pass with a new Service each time.
func (a *account) cron(spec network.Spec) passtest.Pass {
	return func() (plan.Result, error) { return network.New(a.Config()).Reconcile(a.ctx, a.scope, spec) }
}

// keepTrying makes a pass every two minutes for a while, and returns the last one's error.
func (a *account) keepTrying(spec network.Spec, d time.Duration) (err error) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(2 * time.Minute) {
		_, err = a.cron(spec)()
	}
	return err
}

func TestResourceThatLostTheOwnersTagIsAConflictAndIsNotMadeAgain(t *testing.T) {
	for name, pick := range map[string]func(network.Output) string{
		"vpc":                 func(out network.Output) string { return out.VPCID },
		"public subnet":       func(out network.Output) string { return out.Subnets["public-1"].ID },
		"private subnet":      func(out network.Output) string { return out.Subnets["private-1"].ID },
		"internet gateway":    func(out network.Output) string { return out.InternetGatewayID },
		"egress-only gateway": func(out network.Output) string { return out.EgressOnlyGatewayID },
		"elastic ip":          func(out network.Output) string { return out.NATGateways["us-east-1a"].AllocationID },
		"nat gateway":         func(out network.Output) string { return out.NATGateways["us-east-1a"].ID },
		"route table":         func(out network.Output) string { return out.Subnets["private-1"].RouteTableID },
		"endpoint":            func(out network.Output) string { return out.Endpoints["s3"].ID },
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				spec := zones(1)
				spec.VPC.IPv6, spec.Prune, spec.Endpoints = true, true, []network.Endpoint{{Service: "s3"}, {Service: "sts"}}
				out := a.settle(spec)
				id := pick(out)
				a.stripOwnerTag(id)
				a.ResetCalls()

				for range 4 {
					_, err := a.cron(spec)()
					require.ErrorIs(t, err, awserrors.Conflict)
					require.ErrorContains(t, err, id+" is in the status but lacks the tag awsinfra:owner=default/demo")
					require.Len(t, awserrors.Split(err), 1)
					time.Sleep(time.Hour)
				}
				a.tag(id, tags.OwnerKey, "default/demo")
				assert.Equal(t, out, a.settle(spec))
				assert.Empty(t, a.Writes())
			})
		})
	}
}

func TestTagStrippedJustAfterTheCreateIsAConflictOnceTheWindowEnds(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		id := a.settle(zones(1)).Subnets["private-1"].ID
		a.stripOwnerTag(id)
		a.ResetCalls()
		_, err := passtest.Run(t, a.pass(zones(1)))
		require.ErrorIs(t, err, awserrors.Conflict)
		require.ErrorContains(t, err, id)
		assert.Empty(t, a.Writes())
	})
}

func TestVPCThatLostTheOwnersTagIsNamedWithNoStatus(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		id := a.settle(zones(1)).VPCID
		a.stripOwnerTag(id)
		a.restart()
		_, err := passtest.Run(t, a.cron(zones(1)))
		require.ErrorIs(t, err, awserrors.Conflict)
		require.ErrorContains(t, err, id)
		require.ErrorContains(t, err, tags.OwnerKey)
		assert.Equal(t, 1, a.count(awstest.KindVPC))
	})
}

func TestUntaggedResourceThatTheSpecDropsIsLetGo(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := zones(1)
		spec.Endpoints = []network.Endpoint{{Service: "s3"}}
		a.stripOwnerTag(a.settle(spec).Endpoints["s3"].ID)
		time.Sleep(time.Hour)
		assert.Empty(t, a.settle(zones(1)).Endpoints)
		assert.Equal(t, 1, a.count(awstest.KindEndpoint))
	})
}

func TestASubnetThatLostTheOwnersTagKeepsItsWayOutInADelete(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		private := a.settle(zones(1)).Subnets["private-1"]
		time.Sleep(10 * time.Minute)
		routes := a.routes(private.RouteTableID)
		must(a.console.DeleteTags(a.ctx, &ec2.DeleteTagsInput{Resources: []string{private.ID}, Tags: []types.Tag{{Key: aws.String("awsinfra:owner")}}}))

		_, err := passtest.Persist(20*time.Minute, a.deletePass)
		require.ErrorIs(t, err, awserrors.Blocked)
		assert.Equal(t, 1, a.count(awstest.KindNATGateway))
		assert.Equal(t, routes, a.routes(private.RouteTableID))
	})
}
