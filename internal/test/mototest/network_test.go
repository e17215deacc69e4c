package mototest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsinfra/awsinfra/internal/test/mototest"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

func TestNetworkLifecycle(t *testing.T) {
	cfg := mototest.Config(t)
	before := mototest.Resources(t, cfg)
	// Each pass is a new process with no status.
	pass := func(owner string, spec network.Spec) passtest.Pass {
		return func() (plan.Result, error) {
			return network.New(cfg).Reconcile(t.Context(), scope.NewMemory(scope.Owner{Name: owner}), spec)
		}
	}
	remove := func(owner string) {
		passtest.Ready(t, func() (plan.Result, error) {
			return network.New(cfg).Delete(t.Context(), scope.NewMemory(scope.Owner{Name: owner}), network.DeleteOptions{})
		})
	}

	spec := network.Spec{
		VPC: network.VPC{CIDR: "10.0.0.0/16", IPv6: true, SecondaryCIDRs: []string{"100.64.0.0/16"}}, ZoneCount: 2, MapPublicIPs: true,
		Subnets:   []network.Subnet{{Name: "pods", Tier: network.Isolated, Zone: "us-east-1a", CIDR: "100.64.0.0/18"}},
		Endpoints: []network.Endpoint{{Service: "s3"}, {Service: "sts"}},
		Tags:      map[string]string{"team": "a"},
	}
	assert.Len(t, network.Outputs(passtest.Settle(t, pass("host", spec)).Status).NATGateways, 2)

	spec.NAT.Mode, spec.Tags = network.NATSingle, nil
	host := network.Outputs(passtest.Settle(t, pass("host", spec)).Status)
	assert.Len(t, host.NATGateways, 1)

	guest := network.Spec{
		VPC: network.VPC{ID: host.VPCID}, Subnets: []network.Subnet{{ID: host.Subnets["public-2"].ID}},
		Discovery: network.Discovery{Enabled: true, Tags: map[string]string{"kubernetes.io/cluster/guest": "shared"}},
	}
	assert.Len(t, network.Outputs(passtest.Settle(t, pass("guest", guest)).Status).SubnetIDs(network.Public), 1)
	mototest.TakeWrites(t)
	remove("guest")
	assert.Equal(t, []string{"DeleteTags"}, mototest.TakeWrites(t))

	remove("host")
	assert.Equal(t, before, mototest.Resources(t, cfg))
}
