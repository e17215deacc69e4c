package cluster_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
)

// everyMinute makes passes, each in a new process, until one fails or half an hour is over.
func (a *account) everyMinute(spec cluster.Spec) (err error) {
	for range 30 {
		a.service = cluster.New(a.Config())
		if _, err = a.pass(spec)(); err != nil {
			break
		}
		time.Sleep(time.Minute)
	}
	return err
}

func TestASuccessorThatNeverServesBecomesAnError(t *testing.T) {
	failCheck := func(r running, id string) { r.FailHealthChecks(id) }
	stop := func(r running, id string) {
		must(r.console.StopInstances(r.ctx, &ec2.StopInstancesInput{InstanceIds: []string{id}}))
	}
	for _, tc := range []struct {
		balancer loadbalancer.Type
		fail     func(r running, id string)
		reason   string
	}{
		{loadbalancer.Network, failCheck, "Target.FailedHealthChecks: Health checks failed"},
		{loadbalancer.Classic, failCheck, "UnhealthyThreshold"},
		{loadbalancer.Application, stop, "Target.InvalidState"},
	} {
		t.Run(fmt.Sprint(tc.balancer), func(t *testing.T) {
			withRunning(t, twoBehindOne(tc.balancer), func(t *testing.T, r running) {
				next := *r.spec.DeepCopy()
				newUID(&next.Machines[0])
				successor := cluster.Outputs(must(r.pass(next)()).Status).Machines["web-0"].ID
				time.Sleep(time.Minute)
				must(r.pass(next)())
				tc.fail(r, successor)
				start := time.Now()

				err := r.everyMinute(next)
				assert.ErrorIs(t, err, awserrors.Stuck)
				assert.Len(t, awserrors.Split(err), 1)
				for _, part := range []string{"web-0", successor, "load balancer front", tc.reason} {
					assert.ErrorContains(t, err, part)
				}
				assert.Greater(t, time.Since(start), 10*time.Minute, "a machine may take its time to boot")
				assert.Equal(t, 2, r.healthy())
				assert.Equal(t, r.out, r.settle(r.spec), "the edit can be taken back")
			})
		})
	}
}

func TestTheLastHealthyTargetDoesNotWaitForEverToLeave(t *testing.T) {
	withRunning(t, twoBehindOne(loadbalancer.Network), func(t *testing.T, r running) {
		r.FailHealthChecks(r.out.Machines["web-1"].ID)
		next := *r.spec.DeepCopy()
		next.Machines[0].LoadBalancers = nil

		err := r.everyMinute(next)
		assert.ErrorIs(t, err, awserrors.Stuck)
		assert.ErrorContains(t, err, "web-1")
		assert.Equal(t, 1, r.healthy())
	})
}

func TestAClusterIsBuiltAgainAfterAnInterruptedDelete(t *testing.T) {
	spec := editMachines(twoBehindOne(loadbalancer.Network), func(m *cluster.Machine) { m.UID = "" })
	withRunning(t, spec, func(t *testing.T, r running) {
		r.SetLag(awstest.Lag{For: 2 * time.Minute, Hidden: true})
		must(r.deleting(r.ctx))
		must(r.deleting(r.ctx))
		r.SetLag(awstest.Lag{})

		r.service = cluster.New(r.Config())
		result, err := r.keepTrying(spec, 25*time.Minute)
		require.NoError(t, err)
		assert.True(t, result.Ready)
		assert.Equal(t, machineIDs(cluster.Outputs(result.Status)), r.instanceIDs())
		assert.Len(t, r.Resources(awstest.KindLoadBalancer), 1)
	})
}

func TestAMachineInAnIPv6TargetGroupNeedsAPrimaryIPv6Address(t *testing.T) {
	spec := twoBehindOne(loadbalancer.Network)
	spec.Network.VPC.IPv6, spec.LoadBalancers[0].IPAddressType = true, loadbalancer.DualStack
	ipv6 := *spec.DeepCopy()
	ipv6.LoadBalancers[0].Listeners[0].TargetIPAddressType = loadbalancer.IPv6
	primary := editMachines(ipv6, func(m *cluster.Machine) { m.PrimaryIPv6 = true })

	inAccount(t, func(t *testing.T, a *account) {
		_, err := a.pass(ipv6)()
		assert.ErrorIs(t, err, awserrors.Invalid)
		assert.ErrorContains(t, err, "machines[0].primaryIPv6")
		assert.Empty(t, a.Writes())
		a.settle(primary)
	})
	withRunning(t, spec, func(t *testing.T, r running) {
		primary.SecurityGroups[0].Ingress[0].CIDRs = []string{"0.0.0.0/0", "::/0"}
		assert.Equal(t, machineIDs(r.out), machineIDs(r.settle(primary)), "they get it in place")
		time.Sleep(5 * time.Minute)
		assert.Equal(t, 2, r.healthy())
	})
}

func TestTrafficStaysOnAGroupWhoseTargetsLagHides(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.SetTimings(awstest.Timings{TargetHealth: time.Minute})
		a.Inject(awstest.Fault{Action: "RegisterTargets", Effect: awstest.Effect{Lag: awstest.Lag{For: 4 * time.Minute, Hidden: true}}})
		spec := twoBehindOne(loadbalancer.Application)
		r := running{a, spec, cluster.Outputs(passtest.Ready(t, a.pass(spec)).Status)}
		time.Sleep(2 * time.Minute)

		healthy := r.watch(r.healthy)
		moveTargetPort(&spec)
		a.settle(spec)
		assert.Positive(t, slices.Min(healthy()))
	})
}

func TestAMachineThatLagHidesFromItsTargetGroupWaitsForAHealthySuccessor(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.SetTimings(awstest.Timings{TargetHealth: time.Minute})
		a.Inject(awstest.Fault{Action: "RegisterTargets", Effect: awstest.Effect{Lag: awstest.Lag{For: 4 * time.Minute, Hidden: true}}})
		spec := twoBehindOne(loadbalancer.Network)
		r := running{a, spec, cluster.Outputs(passtest.Ready(t, a.pass(spec)).Status)}
		time.Sleep(2 * time.Minute)

		healthy := r.watch(r.healthy)
		passtest.Ready(t, a.pass(editMachines(spec, newUID)))
		assert.Positive(t, slices.Min(healthy()))
	})
}

func TestAMoveOfTrafficIsSavedBeforeItIsMade(t *testing.T) {
	withRunning(t, twoBehindOne(loadbalancer.Application), func(t *testing.T, r running) {
		moveTargetPort(&r.spec)
		must(r.pass(r.spec)())
		time.Sleep(10 * time.Minute)

		var attached string
		r.BeforeCall(func(_ context.Context, call awstest.Call) (none awstest.Effect) {
			for _, entry := range must(r.scope.Load(r.ctx)).Resources {
				if call.Action == "ModifyListener" && entry.Name == "front/80/http:8081" {
					attached = entry.Attributes["attached"]
				}
			}
			return none
		})
		must(r.pass(r.spec)())
		assert.Equal(t, "true", attached)
	})
}
