package cluster_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/dns"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scalinggroup"
	"github.com/awsinfra/awsinfra/scope"
)

// withGate adds a machine with a public address, and a public name for that.
func withGate(spec *cluster.Spec) {
	gate := shopMachine("gate")
	gate.LoadBalancers, gate.Subnet, gate.PublicIP = nil, scope.Ref{Name: "public"}, true
	spec.Machines = []cluster.Machine{gate}
	spec.DNS.Records = append(spec.DNS.Records, dns.Record{Zone: spec.DNS.Records[0].Zone, Name: "gate.example.com", Machine: "gate", PublicIP: true})
}

func (s *shop) hasRecord(name string) bool {
	return strings.Contains(fmt.Sprint(s.Resources(awstest.KindHostedZone)), name)
}

func TestARecordIsWithdrawnOnceItsAddressIsLost(t *testing.T) {
	for name, pass := range map[string]func(*shop) passtest.Pass{
		"listed": func(s *shop) passtest.Pass { return s.pass(s.spec) },
		"unlisted": func(s *shop) passtest.Pass {
			s.spec.DNS.Records, s.spec.Prune = s.spec.DNS.Records[:1], false
			s.settle(s.spec)
			return s.pass(s.spec)
		},
		"by package dns alone": func(s *shop) passtest.Pass {
			return func() (plan.Result, error) {
				return dns.New(s.Config()).Reconcile(s.ctx, scope.NewMemory(owner), dns.Spec{Records: s.spec.DNS.Records[1:]})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			withShop(t, withGate, func(t *testing.T, s *shop) {
				pass := pass(s)
				require.True(t, s.hasRecord("gate.example.com"))
				must(s.console.TerminateInstances(s.ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{s.out.Machines["gate"].ID}}))
				time.Sleep(5 * time.Minute)
				result, _ := pass() // In a cluster the machine is an error.
				assert.False(t, s.hasRecord("gate.example.com"), "%s", result.Plan)
				assert.True(t, s.hasRecord(shopName))
			})
		})
	}
}

func TestNoAddressIsReleasedUnderARecord(t *testing.T) {
	withShop(t, func(spec *cluster.Spec) { spec.Network.ElasticIPs = []network.ElasticIP{{Name: "spare"}} }, func(t *testing.T, s *shop) {
		address := s.out.Network.ElasticIPs["spare"].PublicIP
		s.spec.DNS.Records = append(s.spec.DNS.Records, dns.Record{Zone: s.zone, Name: "spare.example.com", Values: []string{address}})
		s.apply()

		s.ResetCalls()
		s.spec.Network.ElasticIPs = nil
		_, err := s.pass(s.spec)()
		assert.Equal(t, []string{"dns.records[1].values[0]"}, passtest.Fields(err))
		assert.Empty(t, s.Writes())

		s.spec.DNS.Records, s.spec.Prune, s.spec.Network.Prune = s.spec.DNS.Records[:1], false, true
		s.apply()
		assert.False(t, s.hasRecord("spare.example.com"))
		assert.GreaterOrEqual(t, s.callTime("ReleaseAddress").Sub(s.calls("ChangeResourceRecordSets")[0].Start), 5*time.Minute)
	})
}

func TestAScriptSoonLearnsOfARecordThatBlocksADelete(t *testing.T) {
	withShop(t, func(spec *cluster.Spec) { spec.DNS.Zones = []dns.Zone{{Name: "inside", Domain: "shop.internal"}} }, func(t *testing.T, s *shop) {
		theirs := dns.Record{Zone: scope.Ref{ID: s.out.DNS.ZoneIDs["inside"]}, Name: "theirs.shop.internal", Values: []string{"10.0.0.9"}}
		passtest.Ready(t, func() (plan.Result, error) {
			return dns.New(s.AdminConfig()).Reconcile(s.ctx, scope.NewMemory(scope.Owner{Name: "other"}), dns.Spec{Records: []dns.Record{theirs}})
		})
		start := time.Now()
		_, err := cluster.UntilReady(s.ctx, s.deleting, cluster.RepeatOptions{})
		assert.ErrorIs(t, err, awserrors.Blocked)
		assert.Less(t, time.Since(start), 20*time.Minute)
		assert.Empty(t, s.Resources(awstest.KindInstance, awstest.KindLoadBalancer, awstest.KindNATGateway))
	})
}

func TestAWaitForHealthCoversMembersAndListenersWithNoTarget(t *testing.T) {
	withShop(t, nil, func(t *testing.T, s *shop) {
		await := func(pass func(context.Context) (plan.Result, error)) error {
			ctx, cancel := context.WithTimeout(s.ctx, 4*time.Minute)
			defer cancel()
			_, err := cluster.UntilReady(ctx, pass, cluster.RepeatOptions{AwaitHealthy: true})
			return err
		}
		whole := func(ctx context.Context) (plan.Result, error) { return s.service.Reconcile(ctx, s.scope, s.spec) }
		require.NoError(t, await(whole))

		s.spec.LoadBalancers[0].Listeners = append(s.spec.LoadBalancers[0].Listeners, loadbalancer.Listener{Port: 81})
		assert.ErrorContains(t, await(whole), "front/81")

		s.spec.LoadBalancers[0].Listeners = s.spec.LoadBalancers[0].Listeners[:1]
		s.spec.ScalingGroups[0].IgnoreTargetHealth = true
		s.settle(s.spec)
		s.FailHealthChecks(awstest.ImageAMD64)
		time.Sleep(time.Minute)
		assert.ErrorContains(t, await(whole), "target web of front is unhealthy")

		alone, groups := scalinggroup.New(s.Config()), s.spec.DeepCopy().ScalingGroups
		groups[0].Subnets = []scope.Ref{{Name: "private-1"}, {Name: "private-2"}}
		assert.ErrorContains(t, await(func(ctx context.Context) (plan.Result, error) {
			return alone.Reconcile(ctx, scope.NewMemory(owner), scalinggroup.Spec{Groups: groups})
		}), "is unhealthy")
	})
}
