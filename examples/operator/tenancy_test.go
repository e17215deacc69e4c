package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/role"
	"github.com/awsinfra/awsinfra/scope"
)

func TestWhatReachesBeyondItsNamespaceIsRefusedBeforeAnyCall(t *testing.T) {
	s := newSite(t, &first)
	s.start("--allow-references=other", "--allow-roles=other")
	d := s.demo()
	d.cluster.Spec.Roles = []role.Role{{Name: "admin"}}
	d.worker.Spec.Instance.Subnet = scope.Ref{ID: "subnet-0123456789abcdef0"}
	s.create(d.all()...)

	s.await(d.cluster, v1alpha1.Failed, "Invalid", "roles: ")
	s.await(d.cluster, v1alpha1.Failed, "Invalid", "--allow-roles="+s.namespace)
	s.await(d.worker, v1alpha1.Failed, "Invalid", "instance.subnet.id: ")
	s.await(d.worker, v1alpha1.Failed, "Invalid", "--allow-references="+s.namespace)
	s.tearDown()
	assert.Empty(t, s.cloud.Calls())
}

func TestWithAPermissionWithdrawnAllStaysAndCanBeDeleted(t *testing.T) {
	s := newSite(t, &first)
	allowing := s.start("--allow-references=" + s.namespace)
	d := s.demo()
	s.cloud.AddKeyPair("admin")
	d.cluster.Spec.Machines[0].KeyName, d.worker.Spec.Instance.KeyName = "admin", "admin"
	s.create(d.cluster, d.secret, d.worker)
	s.awaitAllReady()
	allowing.stop()

	s.start()
	s.create(d.controlPlane)
	s.await(d.cluster, v1alpha1.Failed, "Invalid", "machines[0].keyName")
	s.await(d.worker, v1alpha1.Failed, "Invalid", "instance.keyName")
	s.await(d.controlPlane, v1alpha1.Ready, "Waiting", "is refused")
	require.Len(t, s.cloud.Resources(awstest.KindInstance), 2)
	s.tearDown()
}

func TestAPinDoesNotReachAnotherNamespacesInstance(t *testing.T) {
	s := newSite(t, &first)
	s.start()
	d := s.demo()
	s.create(d.cluster, d.secret, d.worker)
	s.awaitAllReady()
	theirs := latest(s, d.worker).Spec.Instance.LaunchedID

	other := (&site{t: t, namespace: s.namespace + "-other", cloud: s.cloud}).on(&first)
	other.start("--window", "1s")
	o := other.demo()
	other.create(o.cluster, o.secret)
	other.awaitAllReady()
	o.worker.Spec.Instance.LaunchedID = theirs
	other.create(o.worker)
	other.await(o.worker, v1alpha1.Ready, "Conflict", theirs)
	other.delete(o.worker, o.cluster)
	other.awaitCount(0)

	require.Len(t, s.cloud.Resources(awstest.KindInstance), 2)
	s.awaitAllReady()
	s.tearDown()
}
