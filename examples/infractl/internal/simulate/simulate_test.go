package simulate_test

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/examples/infractl/internal/simulate"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

func TestTheCloudHasWhatTheSpecNames(t *testing.T) {
	spec := cluster.Spec{Network: network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, ZoneCount: 6}}
	for i, m := range []instance.Instance{
		{Type: "m8g.large", Image: ami.Selector{ID: "ami-1"}, KeyName: "ops", Placement: instance.Placement{Group: "near"}},
		{Type: "g6.xlarge", Image: ami.Selector{ID: "ami-2"}, InstanceProfile: "arn:aws:iam::111122223333:instance-profile/a/nodes"},
		{Type: "t3.large", Image: ami.Selector{Parameter: "/golden"}, InstanceProfile: "nodes", KeyName: "ops"},
		{Type: "a1.large", Image: ami.Selector{Name: "golden-?1-*", Owners: []string{"self"}}},
		{Type: "t3.large", Image: ami.Selector{Name: "amzn-*", Owners: []string{"amazon"}}},
		{Type: "t4g.large", Image: ami.Selector{Family: ami.ClusterAPI, KubernetesVersion: "1.31.4"}},
		{Type: "t3.large", Image: ami.Selector{Family: ami.Flatcar, Release: "beta"}},
		{Type: "t3.large", Image: ami.Selector{Family: ami.Bottlerocket, KubernetesVersion: "1.31"}},
	} {
		m.Name = "m-" + strconv.Itoa(i)
		spec.Machines = append(spec.Machines, cluster.Machine{Instance: m})
	}
	synctest.Test(t, func(t *testing.T) {
		cloud, err := simulate.New(t.Context(), "us-east-1", spec)
		require.NoError(t, err)
		service, sc := cluster.New(cloud.Config()), scope.NewMemory(scope.Owner{Name: "c"})
		_, err = cluster.UntilReady(t.Context(), func(ctx context.Context) (plan.Result, error) {
			return service.Reconcile(ctx, sc, spec)
		}, cluster.RepeatOptions{Progress: func(_ plan.Result, err error) { require.NoError(t, err) }})
		require.NoError(t, err)
		assert.Len(t, cloud.Resources(awstest.KindInstance), len(spec.Machines))
	})
}
