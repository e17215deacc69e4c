package main

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/examples/operator/controller"
)

// site is one test's namespace on one server, and its AWS account.
type site struct {
	client.Client
	t         *testing.T
	server    *server
	namespace string
	cloud     *awstest.Cloud
}

func newSite(t *testing.T, on *server, opts ...awstest.Option) *site {
	t.Helper()
	t.Parallel()
	return (&site{t: t, namespace: "test-" + strings.ToLower(rand.Text()), cloud: awstest.New(opts...)}).on(on)
}

// on returns the site with the same namespace and account on another server.
func (s *site) on(other *server) *site {
	s.t.Helper()
	other.require(s.t)
	require.NoError(s.t, other.admin.Create(s.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}))
	return &site{Client: client.NewNamespacedClient(other.admin, s.namespace), t: s.t, server: other, namespace: s.namespace, cloud: s.cloud}
}

// demo is the sample manifest. With the cluster's own machine it has three instances.
type demo struct {
	cluster              *v1alpha1.Cluster
	secret               *corev1.Secret
	controlPlane, worker *v1alpha1.Machine
}

func (s *site) demo() demo {
	s.t.Helper()
	text, err := os.ReadFile("config/samples/demo.yaml")
	require.NoError(s.t, err)
	documents := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(string(text))))
	decoder := serializer.NewCodecFactory(s.Scheme(), serializer.EnableStrict).UniversalDeserializer()
	d := demo{new(v1alpha1.Cluster), new(corev1.Secret), new(v1alpha1.Machine), new(v1alpha1.Machine)}
	for _, obj := range d.all() {
		document, err := documents.Read()
		require.NoError(s.t, err)
		_, _, err = decoder.Decode(document, nil, obj)
		require.NoError(s.t, err)
		obj.SetNamespace(s.namespace)
	}
	_, err = documents.Read()
	require.ErrorIs(s.t, err, io.EOF)
	return d
}

func (d demo) all() []client.Object {
	return []client.Object{d.cluster, d.secret, d.controlPlane, d.worker}
}

func (s *site) create(objects ...client.Object) {
	s.t.Helper()
	for _, obj := range objects {
		require.NoError(s.t, s.Create(s.t.Context(), obj, client.FieldValidation(metav1.FieldValidationStrict)))
	}
}

func (s *site) delete(objects ...client.Object) {
	s.t.Helper()
	for _, obj := range objects {
		require.NoError(s.t, s.Delete(s.t.Context(), obj))
	}
}

func (s *site) store() controller.Store { return controller.Store{Client: s, Live: s} }

func (s *site) setPaused(obj v1alpha1.Object, paused bool) {
	s.t.Helper()
	require.NoError(s.t, s.store().Edit(s.t.Context(), obj, func(live v1alpha1.Object) {
		if live.SetAnnotations(nil); paused {
			live.SetAnnotations(map[string]string{v1alpha1.PausedAnnotation: ""})
		}
	}))
}

// objects lists the clusters and then the machines.
func (s *site) objects() (all []v1alpha1.Object) {
	s.t.Helper()
	var clusters v1alpha1.ClusterList
	var machines v1alpha1.MachineList
	require.NoError(s.t, errors.Join(s.List(s.t.Context(), &clusters), s.List(s.t.Context(), &machines)))
	for i := range clusters.Items {
		all = append(all, &clusters.Items[i])
	}
	for i := range machines.Items {
		all = append(all, &machines.Items[i])
	}
	return all
}

// latest returns this site's object with the kind and name of obj.
func latest[T v1alpha1.Object](s *site, obj T) T {
	s.t.Helper()
	for _, found := range s.objects() {
		if found, ok := found.(T); ok && found.GetName() == obj.GetName() {
			return found
		}
	}
	s.t.Fatalf("there is no %s", obj.GetName())
	return obj
}

// lacks returns an error unless obj has the condition with that reason, for its present spec.
func lacks(obj v1alpha1.Object, conditionType, reason string) error {
	all := obj.CommonStatus().Conditions
	if c := meta.FindStatusCondition(all, conditionType); c == nil || c.Reason != reason || c.ObservedGeneration != obj.GetGeneration() {
		return fmt.Errorf("%s at generation %d lacks %s/%s: %+v", obj.GetName(), obj.GetGeneration(), conditionType, reason, all)
	}
	return nil
}

// await waits for a condition with that reason, and with text in its message.
func (s *site) await(obj v1alpha1.Object, conditionType, reason, text string) {
	s.t.Helper()
	eventually(s.t, func() error {
		now := latest(s, obj)
		if err := lacks(now, conditionType, reason); err != nil {
			return err
		}
		if c := meta.FindStatusCondition(now.CommonStatus().Conditions, conditionType); !strings.Contains(c.Message, text) {
			return fmt.Errorf("%s says %q, not %q", obj.GetName(), c.Message, text)
		}
		return nil
	})
}

func (s *site) awaitAllReady() {
	s.t.Helper()
	eventually(s.t, func() error {
		for _, obj := range s.objects() {
			if err := lacks(obj, v1alpha1.Ready, "Ready"); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *site) awaitCount(n int) {
	s.t.Helper()
	eventually(s.t, func() error {
		if left := s.objects(); len(left) != n {
			return fmt.Errorf("there are %d objects, not %d: %+v", len(left), n, left)
		}
		return nil
	})
}

func (s *site) awaitEvent(obj client.Object, reason, text string) {
	s.t.Helper()
	eventually(s.t, func() error {
		var events eventsv1.EventList
		require.NoError(s.t, s.List(s.t.Context(), &events))
		if !slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool {
			return e.Regarding.Name == obj.GetName() && e.Reason == reason && strings.Contains(e.Note, text)
		}) {
			return fmt.Errorf("%s has no event %s with %q", obj.GetName(), reason, text)
		}
		return nil
	})
}

// tearDown deletes every object, and requires that AWS is empty once they have gone.
func (s *site) tearDown() {
	s.t.Helper()
	for _, obj := range s.objects() {
		s.delete(obj)
	}
	s.awaitCount(0)
	require.Empty(s.t, s.cloud.Resources())
}

// created counts, by action, the calls that made a resource, including any since deleted.
func (s *site) created() map[string]int {
	counts := map[string]int{}
	for _, call := range s.cloud.Writes() {
		if len(call.Created) > 0 {
			counts[call.Action]++
		}
	}
	return counts
}

// demoCreates is what [site.created] gives for the demo when nothing is made twice.
func demoCreates() map[string]int {
	return map[string]int{
		"CreateVpc": 1, "CreateInternetGateway": 1, "CreateSubnet": 4, "CreateRouteTable": 4, "AllocateAddress": 2,
		"CreateNatGateway": 2, "CreateSecurityGroup": 2, "CreateTargetGroup": 1, "CreateLoadBalancer": 1, "RunInstances": 3,
	}
}

// targets returns the state of each target of the one target group, by instance ID.
func (s *site) targets() map[string]string {
	states := map[string]string{}
	for _, group := range s.cloud.Resources(awstest.KindTargetGroup) {
		for key, state := range group.Config {
			if target, ok := strings.CutPrefix(key, "target "); ok {
				states[strings.TrimSuffix(target, ":6443")] = state
			}
		}
	}
	return states
}
