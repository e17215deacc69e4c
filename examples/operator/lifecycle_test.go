package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/instance"
)

func TestAClusterBecomesReadySettlesAndLeavesNothing(t *testing.T) {
	s := newSite(t, &first)
	p, d := s.start(), s.demo()
	s.create(d.all()...)
	s.awaitAllReady()
	assert.Equal(t, demoCreates(), s.created())

	c, m := latest(s, d.cluster), latest(s, d.controlPlane)
	built := cluster.Outputs(c.Status.AWS)
	assert.Equal(t, s.cloud.Resources(awstest.KindVPC)[0].ID, c.Status.VPCID)
	assert.Regexp(t, `\.amazonaws\.com$`, c.Spec.LoadBalancers[0].PublishedDNSName)
	assert.Equal(t, built.LoadBalancers["api"].DNSName, c.Spec.LoadBalancers[0].PublishedDNSName)
	assert.Equal(t, built.Machines["tools"].ID, c.Spec.Machines[0].LaunchedID)
	assert.Equal(t, "aws:///us-east-1a/"+m.Spec.Instance.LaunchedID, m.Status.ProviderID)
	assert.Equal(t, instance.Running, m.Status.State)
	assert.Equal(t, map[string]string{m.Spec.Instance.LaunchedID: "registered"}, s.targets())
	s.awaitEvent(d.worker, "Changed", "+ instance worker-0")
	s.awaitEvent(d.cluster, "Ready", "")

	p.awaitPasses(1, d.cluster, d.controlPlane, d.worker) // The new target's health is known by then.
	s.cloud.ResetCalls()
	require.NotEmpty(t, p.takeWrites())
	p.awaitPasses(3, d.cluster, d.controlPlane, d.worker)
	assert.NotEmpty(t, s.cloud.Calls())
	assert.Empty(t, s.cloud.Writes())
	assert.Empty(t, p.takeWrites())

	s.tearDown()
}

func TestAClusterIsBuiltOnceWhenNoStatusCanBeSaved(t *testing.T) {
	s := newSite(t, &statusless)
	p, d := s.start(), s.demo()
	s.create(d.cluster)
	s.awaitEvent(d.cluster, "Unsaved", "the status could not be saved")
	eventually(t, func() error {
		if spec := latest(s, d.cluster).Spec; spec.LoadBalancers[0].PublishedDNSName == "" || spec.Machines[0].LaunchedID == "" {
			return errors.New("the spec is not pinned")
		}
		return nil
	})
	p.awaitPasses(1, d.cluster)
	want := demoCreates()
	want["RunInstances"] = 1
	assert.Equal(t, want, s.created())

	p.stop() // With it goes all that the library remembered.
	s.cloud.ResetCalls()
	p = s.start()
	p.awaitPasses(1, d.cluster)
	assert.Empty(t, s.cloud.Writes())
	assert.Zero(t, latest(s, d.cluster).Status)
	for _, write := range p.takeWrites() {
		assert.Regexp(t, `^(PATCH .*/status$|event Unsaved: )`, write)
	}

	s.tearDown()
}

func TestEachOfManyMachinesIsLaunchedOnceThoughEveryReadLags(t *testing.T) {
	const machines = 200
	s := newSite(t, &first)
	p, d := s.start(), s.demo()
	d.cluster.Spec.Machines = nil
	s.create(d.cluster, d.secret)
	s.awaitAllReady()

	p.stop() // The next operator finds all the machines at once.
	var creating sync.WaitGroup
	for i := range machines {
		m := d.worker.DeepCopy()
		m.Name = fmt.Sprintf("worker-%d", i)
		creating.Go(func() { assert.NoError(t, s.Create(t.Context(), m)) })
	}
	creating.Wait()

	// The cache shows none of the operator's writes until each machine is in its second pass.
	s.cloud.SetLag(awstest.Lag{For: 10 * time.Second})
	p = s.prepare("--resync", "1m")
	p.frozen.Lock()
	thaw := sync.OnceFunc(p.frozen.Unlock)
	defer thaw()
	p.launch()
	eventually(t, func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		for i := range machines {
			if n := p.blank[fmt.Sprintf("worker-%d", i)]; n < 2 {
				return fmt.Errorf("worker-%d has had %d passes without its status", i, n)
			}
		}
		return nil
	})
	thaw()
	s.awaitAllReady()
	p.stop()

	assert.Equal(t, machines, s.created()["RunInstances"])
	running, pinned := map[string]string{}, map[string]string{}
	for _, r := range s.cloud.Resources(awstest.KindInstance) {
		running[r.ID] = r.Tags["awsinfra:part"]
	}
	for _, obj := range s.objects()[1:] {
		pinned[obj.(*v1alpha1.Machine).Spec.Instance.LaunchedID] = obj.GetName()
	}
	assert.Len(t, running, machines)
	assert.Equal(t, running, pinned)
}

func TestTheNextLeaderFinishesACreate(t *testing.T) {
	for _, action := range []string{"CreateVpc", "AllocateAddress", "CreateLoadBalancer", "RunInstances"} {
		t.Run(action, func(t *testing.T) {
			s := newSite(t, &first)
			d := s.demo()
			d.cluster.Spec.Machines = nil // So that the launch that is interrupted is a Machine's.
			// A create that was recorded and never sent is waited for until the window ends.
			leader := s.start("--window", "2s")
			eventually(t, func() error { return elected(leader) })
			standby := s.start("--window", "2s")

			// AWS carries out the call, and the leader dies without having heard of it.
			removeFault := s.cloud.Inject(awstest.Fault{Action: action, Effect: awstest.Effect{LoseReply: true}})
			var once sync.Once
			s.cloud.AfterCall(func(ctx context.Context, call awstest.Call) {
				if call.Action != action || !call.Unanswered {
					return
				}
				once.Do(func() {
					assert.NotEmpty(t, call.Created)
					assert.Empty(t, standby.passCounts(), "the standby worked without the lease")
					removeFault()
					leader.cut.Store(true)
					leader.interrupt()
					<-ctx.Done()
				})
			})
			s.create(d.all()...)
			eventually(t, func() error { return elected(standby) })
			s.awaitAllReady()

			want := demoCreates()
			want["RunInstances"] = 2
			assert.Equal(t, want, s.created())
			assert.NotEmpty(t, standby.takeWrites())
		})
	}
}

func elected(p *process) error {
	select {
	case <-p.Elected():
		return nil
	default:
		return errors.New("it is not the leader")
	}
}

func TestAControlPlaneIsRegisteredOnceRunningAndDrainedFirst(t *testing.T) {
	s := newSite(t, &first, awstest.WithTimings(awstest.Timings{InstanceStart: 1500 * time.Millisecond, TargetDrain: 1500 * time.Millisecond}))
	s.cloud.BeforeCall(func(_ context.Context, call awstest.Call) awstest.Effect {
		switch call.Action {
		case "RegisterTargets":
			assert.Equal(t, "running", s.cloud.Resources(awstest.KindInstance)[0].State)
		case "TerminateInstances":
			assert.Empty(t, s.targets(), "it was terminated while registered or draining")
		}
		return awstest.Effect{}
	})
	s.start()
	d := s.demo()
	d.cluster.Spec.Machines = nil
	s.create(d.cluster, d.secret, d.controlPlane)
	s.awaitAllReady()
	require.Len(t, s.targets(), 1)

	// A copied manifest has the original's pin, and deleting it must not drain the original.
	copied := s.demo().controlPlane
	copied.Name, copied.Spec = "copied", latest(s, d.controlPlane).Spec
	s.create(copied)
	s.await(copied, v1alpha1.Ready, "Waiting", "reads do not show it")
	s.cloud.ResetCalls()
	s.delete(copied, d.cluster)
	s.await(copied, v1alpha1.Ready, "Deleting", "")
	s.await(d.cluster, v1alpha1.Ready, "Deleting", "its machines must be deleted first")
	s.create(d.worker)
	s.await(d.worker, v1alpha1.Ready, "Waiting", "is being deleted")
	assert.Empty(t, s.cloud.Writes())

	// The copy would look for its instance for a whole window.
	require.NoError(t, s.store().Edit(t.Context(), copied, func(live v1alpha1.Object) { live.SetFinalizers(nil) }))
	s.delete(d.controlPlane, d.worker)
	s.awaitCount(0)
	assert.Equal(t, "DeregisterTargets", s.cloud.Writes()[0].Action)
	assert.Empty(t, s.cloud.Resources())
}

func TestUserDataIsNeededOnlyForTheLaunch(t *testing.T) {
	s := newSite(t, &first)
	p, d := s.start(), s.demo()
	d.cluster.Spec.Machines = nil
	s.create(d.worker)
	s.await(d.worker, v1alpha1.Ready, "Waiting", "cluster demo: does not exist")
	s.create(d.cluster)
	s.await(d.worker, v1alpha1.Ready, "Waiting", "its user data is not ready")

	const secret = "kubeadm join --token s3cr3t"
	d.secret.StringData = map[string]string{"misnamed": secret}
	s.create(d.secret)
	s.await(d.worker, v1alpha1.Ready, "Error", `secret demo-boot has no key "value"`)
	assert.Empty(t, s.cloud.Resources(awstest.KindInstance))

	d.secret.StringData = map[string]string{"value": secret}
	require.NoError(t, s.Update(t.Context(), d.secret))
	s.awaitAllReady()
	encoded := base64.StdEncoding.EncodeToString([]byte(secret))
	var sent []string
	for _, call := range s.cloud.Writes() {
		if launch, ok := call.Input.(*ec2.RunInstancesInput); ok {
			sent = append(sent, aws.ToString(launch.UserData))
		}
	}
	assert.Equal(t, []string{encoded}, sent)

	s.delete(d.secret)
	p.awaitPasses(2, d.worker)
	assert.NoError(t, lacks(latest(s, d.worker), v1alpha1.Ready, "Ready"))
	visible, err := json.Marshal([]any{s.objects(), p.takeWrites()})
	require.NoError(t, err)
	assert.NotContains(t, string(visible), "s3cr3t")
	assert.NotContains(t, string(visible), encoded)
}

func TestErrorsAreRetriedByTheirKind(t *testing.T) {
	s := newSite(t, &first)
	p, d := s.start(), s.demo()
	d.cluster.Spec.Machines = nil
	s.create(d.cluster, d.secret)
	s.awaitAllReady()

	invalid, denied := d.controlPlane, d.worker
	invalid.Spec.Instance.Type = "large"
	s.cloud.Inject(awstest.Fault{Action: "RunInstances", Count: awstest.Always, Effect: awstest.Effect{Code: "UnauthorizedOperation"}})
	began := time.Now()
	s.create(invalid, denied)
	s.await(invalid, v1alpha1.Failed, "Invalid", `instance.type: "large"`)
	s.await(denied, v1alpha1.Ready, "Denied", "ec2:RunInstances")
	s.awaitEvent(denied, "Denied", "ec2:RunInstances")
	assert.Nil(t, meta.FindStatusCondition(latest(s, denied).Status.Conditions, v1alpha1.Failed))

	p.awaitPasses(1, d.cluster) // The news that the cluster is ready has reached the machines by then.
	before := p.passCounts()
	p.awaitPasses(8, d.cluster)
	after := p.passCounts()
	assert.Equal(t, before[invalid.Name], after[invalid.Name])
	assert.LessOrEqual(t, after[denied.Name]-before[denied.Name], int(time.Since(began).Minutes()))

	require.NoError(t, s.store().Edit(t.Context(), invalid, func(live v1alpha1.Object) {
		live.(*v1alpha1.Machine).Spec.Instance.Type = "t3.large"
	}))
	s.await(invalid, v1alpha1.Ready, "Denied", "")
	assert.Nil(t, meta.FindStatusCondition(latest(s, invalid).Status.Conditions, v1alpha1.Failed))
}

func TestAPausedClusterAndItsMachinesAreLeftAlone(t *testing.T) {
	s := newSite(t, &first)
	s.start()
	d := s.demo()
	s.create(d.cluster, d.secret, d.worker)
	s.awaitAllReady()

	s.setPaused(d.cluster, true)
	s.await(d.cluster, v1alpha1.Paused, "Annotated", "")
	s.await(d.worker, v1alpha1.Paused, "Annotated", "")
	s.cloud.ResetCalls()
	s.delete(d.worker)
	s.create(d.controlPlane)
	s.await(d.worker, v1alpha1.Paused, "Annotated", "")
	s.await(d.controlPlane, v1alpha1.Paused, "Annotated", "")
	assert.Empty(t, s.cloud.Calls())

	s.setPaused(d.cluster, false)
	s.awaitCount(2)
	s.awaitAllReady()
	eventually(t, func() error {
		for _, obj := range s.objects() {
			if meta.FindStatusCondition(obj.CommonStatus().Conditions, v1alpha1.Paused) != nil {
				return fmt.Errorf("%s is still paused", obj.GetName())
			}
		}
		return nil
	})
	assert.Len(t, s.cloud.Resources(awstest.KindInstance), 2)
}

func TestAStoppedMachineIsNotReady(t *testing.T) {
	s := newSite(t, &first)
	s.start()
	d := s.demo()
	s.create(d.cluster, d.secret, d.worker)
	s.awaitAllReady()

	_, err := ec2.NewFromConfig(s.cloud.AdminConfig()).StopInstances(t.Context(), &ec2.StopInstancesInput{
		InstanceIds: []string{latest(s, d.worker).Spec.Instance.LaunchedID},
	})
	require.NoError(t, err)
	s.await(d.worker, v1alpha1.Ready, "Waiting", "is stopped")
	s.await(d.worker, v1alpha1.Drifted, "LeftAlone", "is not started again")
}

func TestTheSampleRunsOnASimulatedAccount(t *testing.T) {
	s := newSite(t, &first)
	require.ErrorContains(t, s.settings("--simulate", "--resync", "0s").run(t.Context(), s.server.operator), "must be positive")

	settings := s.settings("--simulate", "--resync", "1m")
	s.background(func(ctx context.Context) error { return settings.run(ctx, s.server.operator) })
	d := s.demo()
	s.create(d.all()...)
	s.awaitAllReady()
	s.delete(d.all()...)
	s.awaitCount(0)
}
