package main

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/examples/operator/move"
)

// moveTo moves the demo cluster.
func (s *site) moveTo(target *site) error { return s.moveWith(s, target) }

func (s *site) moveWith(from, to client.Client) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	return move.Cluster(ctx, from, to, client.ObjectKey{Namespace: s.namespace, Name: "demo"})
}

// awaitResumed waits until every object has had a pass that left it ready.
func (s *site) awaitResumed(p *process, d demo) {
	s.t.Helper()
	s.awaitAllReady()
	p.awaitPasses(1, d.cluster, d.controlPlane, d.worker)
}

func TestAMoveWritesNothingToAWS(t *testing.T) {
	source := newSite(t, &first)
	target := source.on(&second)
	source.start()
	p, d := target.start(), source.demo()
	d.cluster.Spec.OwnerID = "eu-fleet"
	d.controlPlane.Spec.ClusterRef.Namespace = source.namespace // The worker's reference omits it.
	source.create(d.all()...)
	source.awaitAllReady()
	originals, resources := source.objects(), source.cloud.Resources()
	source.cloud.ResetCalls()

	for range 2 {
		require.NoError(t, source.moveTo(target))
		target.awaitResumed(p, d)
		assert.Empty(t, source.objects())
		copies := target.objects()
		require.Len(t, copies, len(originals))
		for i, moved := range copies {
			assert.NotEqual(t, originals[i].GetUID(), moved.GetUID())
			assert.Equal(t, originals[i].CommonStatus().AWS, moved.CommonStatus().AWS, "the status was not rebuilt as it was")
		}
	}
	assert.NoError(t, target.Get(t.Context(), client.ObjectKeyFromObject(d.secret), new(corev1.Secret)))
	assert.Empty(t, source.cloud.Writes())
	assert.Equal(t, resources, source.cloud.Resources())

	target.tearDown()
}

// interrupter lets a number of writes through, and then stops a move.
type interrupter struct{ writesLeft int }

var errInterrupted = errors.New("interrupted")

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (i *interrupter) client(s *site) client.Client {
	config := rest.CopyConfig(s.server.env.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Method != http.MethodGet {
				if i.writesLeft--; i.writesLeft < 0 {
					return nil, errInterrupted
				}
			}
			return next.RoundTrip(request)
		})
	})
	c, err := client.New(config, client.Options{Scheme: s.Scheme(), Mapper: s.RESTMapper()})
	require.NoError(s.t, err)
	return c
}

// The cluster goes back and forth, and each move stops one write later than the one before.
func TestAMoveMayStopAnywhereAndRunAgain(t *testing.T) {
	source := newSite(t, &first)
	target := source.on(&second)
	processes := map[*site]*process{source: source.start(), target: target.start()}
	d := source.demo()
	source.create(d.all()...)
	source.awaitAllReady()
	source.cloud.ResetCalls()

	for writes := 1; ; writes++ {
		stop := &interrupter{writesLeft: writes}
		err := source.moveWith(stop.client(source), stop.client(target))
		if err == nil {
			// Each of three objects is paused, copied, released, deleted and resumed.
			assert.GreaterOrEqual(t, writes, 3*5)
			break
		}
		require.ErrorIs(t, err, errInterrupted)
		require.False(t, active(source) && active(target), "both sides are active after %d writes", writes)

		require.NoError(t, source.moveTo(target), "after %d writes", writes)
		target.awaitResumed(processes[target], d)
		require.Empty(t, source.objects())
		require.Len(t, target.objects(), 3)
		for _, obj := range target.objects() {
			require.Contains(t, obj.GetFinalizers(), v1alpha1.Finalizer)
		}
		require.Empty(t, source.cloud.Writes(), "after %d writes", writes)
		source, target = target, source
	}
}

func active(s *site) bool {
	return slices.ContainsFunc(s.objects(), func(obj v1alpha1.Object) bool { return !v1alpha1.IsPaused(obj) })
}

func TestAMoveRefusesWhatItWouldHarm(t *testing.T) {
	source := newSite(t, &first)
	target := source.on(&second)
	require.ErrorContains(t, source.moveTo(target), "is on neither server")
	d, other := source.demo(), target.demo()
	d.worker.Finalizers = []string{v1alpha1.Finalizer}
	source.create(d.all()...)
	assert.ErrorContains(t, source.moveTo(source), "checking demo: the target has another object")

	other.secret.StringData["value"] = "another cluster's"
	target.create(other.cluster, other.secret)
	assert.ErrorContains(t, source.moveTo(target), "checking demo: the target has another object")
	target.delete(other.cluster)
	assert.ErrorContains(t, source.moveTo(target), "the target has another secret demo-boot")
	target.delete(other.secret)
	source.delete(d.worker)
	assert.ErrorContains(t, source.moveTo(target), "checking worker-0: it is being deleted")

	assert.Empty(t, target.objects())
	for _, obj := range source.objects() {
		assert.False(t, v1alpha1.IsPaused(obj), obj.GetName())
	}
}

func TestSomeoneElsesPauseMovesAlong(t *testing.T) {
	source := newSite(t, &first)
	target := source.on(&second)
	source.start()
	d := source.demo()
	d.cluster.Annotations = map[string]string{v1alpha1.PausedAnnotation: "until Monday"}
	source.create(d.cluster, d.worker)

	require.NoError(t, source.moveTo(target))
	assert.Equal(t, "until Monday", latest(target, d.cluster).Annotations[v1alpha1.PausedAnnotation])
	assert.False(t, v1alpha1.IsPaused(latest(target, d.worker)))
	assert.Empty(t, source.cloud.Calls())
}

func TestATerminatedMachineFailsAndIsNotLaunchedAgain(t *testing.T) {
	for name, listed := range map[string]time.Duration{"while AWS lists it": time.Hour, "once AWS has forgotten it": time.Nanosecond} {
		t.Run(name, func(t *testing.T) {
			source := newSite(t, &first, awstest.WithTimings(awstest.Timings{DeadListed: listed}))
			target := source.on(&second)
			source.start("--window", "2s")
			p, d := target.start("--window", "2s"), source.demo()
			source.create(d.all()...)
			source.awaitAllReady()
			before, after := latest(source, d.worker), latest(source, d.controlPlane)
			source.cloud.ResetCalls()
			kill := func(m *v1alpha1.Machine) {
				require.NoError(t, source.cloud.KillInstance(m.Spec.Instance.LaunchedID, "Server.SpotInstanceTermination"))
			}
			awaitFailed := func(s *site, m *v1alpha1.Machine) {
				s.await(m, v1alpha1.Failed, "Gone", m.Spec.Instance.LaunchedID)
				s.await(m, v1alpha1.Ready, "Gone", "is not launched again")
				assert.True(t, latest(s, m).Status.State.Gone())
			}

			kill(before)
			awaitFailed(source, before)
			source.awaitEvent(before, "Gone", before.Spec.Instance.LaunchedID)
			require.NoError(t, source.moveTo(target))
			awaitFailed(target, before)
			target.await(after, v1alpha1.Ready, "Ready", "")
			kill(after)
			awaitFailed(target, after)

			p.awaitPasses(3, d.cluster)
			assert.Empty(t, source.cloud.Writes())
			assert.Len(t, source.cloud.Resources(awstest.KindInstance), 1)

			// A new Machine of the same name is the way to a replacement.
			target.delete(before)
			target.awaitCount(2)
			target.create(target.demo().worker)
			target.await(before, v1alpha1.Ready, "Ready", "")
			assert.Equal(t, map[string]int{"RunInstances": 1}, source.created())
			target.tearDown()
		})
	}
}
