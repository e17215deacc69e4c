package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/scope/scopetest"
)

func TestTheScopeKeepsTheContract(t *testing.T) {
	s := newSite(t, &first)
	d := s.demo()
	s.create(d.cluster, d.worker)
	for _, obj := range []v1alpha1.Object{d.cluster, d.worker} {
		sc := s.store().Scope(obj, d.cluster.Owner())
		assert.NoError(t, scopetest.Check(t.Context(), sc))
		assert.NoError(t, scopetest.Check(t.Context(), reloading{sc, s, obj}))
	}

	outdated := s.store().Scope(d.worker, d.cluster.Owner())
	s.delete(d.worker)
	s.create(s.demo().worker)
	assert.ErrorContains(t, outdated.Save(t.Context(), scope.Status{Version: scope.Version}), "replaced")
}

// reloading loads as the next pass would, from what the API server has stored.
type reloading struct {
	scope.Scope
	site *site
	obj  v1alpha1.Object
}

func (r reloading) Load(ctx context.Context) (scope.Status, error) {
	return r.site.store().Scope(latest(r.site, r.obj), r.Owner()).Load(ctx)
}

func TestThePresetIsStoredAsItIs(t *testing.T) {
	s := newSite(t, &first)
	d := s.demo()
	pool := cluster.Pool{Count: 2, Template: d.cluster.Spec.Machines[0].Instance}
	want := cluster.Kubernetes{
		Name: "demo", ControlPlane: pool, Workers: pool, NodePortCIDRs: []string{"198.51.100.0/24"},
		Bastion: cluster.KubernetesBastion{Enabled: true},
	}.Spec()
	d.cluster.Spec.Spec = *want.DeepCopy()
	s.create(d.cluster)
	got := latest(s, d.cluster).Spec.Spec
	assert.True(t, equality.Semantic.DeepEqual(want, got), "sent %+v\ngot  %+v", want, got)
}

func TestTheSchemaRefusesUserDataAndAChangeOfIdentity(t *testing.T) {
	s := newSite(t, &first)
	d := s.demo()
	s.create(d.cluster, d.worker)
	for _, c := range []struct {
		obj        client.Object
		spec, want string
	}{
		{d.worker, `{"instance": {"userData": "secret"}}`, "userData is not allowed"},
		{d.worker, `{"instance": {"name": "other"}}`, "name is not allowed"},
		{d.worker, `{"instance": {"uid": "other"}}`, "uid is immutable"},
		{d.worker, `{"clusterRef": {"name": "other"}}`, "name is immutable"},
		{d.worker, `{"loadBalancers": ["api"]}`, "loadBalancers is immutable"},
		{d.worker, `{"userDataSecret": {"name": "../other"}}`, "spec.userDataSecret.name"},
		{d.cluster, `{"machines": [{"type": "t3.large", "image": {}, "userData": "secret"}]}`, "userData is not allowed"},
		{d.cluster, `{"scalingGroups": [{"name": "a", "types": ["t3.large"], "image": {}, "userData": "secret"}]}`, "userData is not allowed"},
		{d.cluster, `{"ownerID": "other"}`, "ownerID is immutable"},
	} {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"spec": `+c.spec+`}`))
		assert.ErrorContains(t, s.Patch(t.Context(), c.obj, patch), c.want, c.spec)
	}
	d.controlPlane.Spec.Instance.UserData = "secret"
	require.ErrorContains(t, s.Create(t.Context(), d.controlPlane), "userData is not allowed")
}

func TestAMachineCannotJoinAnotherNamespacesCluster(t *testing.T) {
	s := newSite(t, &first)
	s.start()
	m := s.demo().worker
	m.Spec.ClusterRef.Namespace = "other"
	s.create(m)
	s.await(m, v1alpha1.Failed, "Invalid", "clusterRef.namespace")
	s.tearDown()
	assert.Empty(t, s.cloud.Calls())
}
