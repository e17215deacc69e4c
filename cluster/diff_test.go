package cluster_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/clone"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

func emptyAccount() cluster.Observed {
	return cluster.Observed{
		Basis:   plan.Basis{Owner: owner, Region: "us-east-1"},
		Network: network.Observed{Zones: []network.ObservedZone{{Name: "za"}, {Name: "zb"}, {Name: "zc"}}},
	}
}

func subnetsOf(p plan.Plan) map[string]string {
	subnets := map[string]string{}
	for _, change := range p.Changes {
		for _, field := range change.Fields {
			if change.Kind == "instance" && field.Name == "subnet" || change.Kind == "load-balancer" && field.Name == "subnets" {
				subnets[change.Name] = field.To
			}
		}
	}
	return subnets
}

// Placement is a stored format: a machine that moved while its launch was unanswered would be launched twice.
func TestDiffPlacesByTier(t *testing.T) {
	machine := func(name, subnet, zone string, balancers ...string) cluster.Machine {
		m := cluster.Machine{Instance: large, Zone: zone, LoadBalancers: balancers}
		m.Name, m.Subnet.Name = name, subnet
		return m
	}
	const public, private = "public-1, public-2, public-3", "private-1, private-2, private-3"
	tests := map[string]struct {
		machines []cluster.Machine
		edit     func(*cluster.Spec)
		want     map[string]string
		err      string
	}{
		"by the number that ends a name": {
			machines: []cluster.Machine{machine("a-0", "", ""), machine("a-1", "", ""), machine("b5", "public", "")},
			want:     map[string]string{"api": public, "a-0": "private-1", "a-1": "private-2", "b5": "public-3"},
		},
		"by a hash": {
			machines: []cluster.Machine{machine("bastion", "public", ""), machine("db", "", "")},
			want:     map[string]string{"api": public, "bastion": "public-1", "db": "private-3"},
		},
		"by zone and by name": {
			machines: []cluster.Machine{machine("a-0", "", "zc"), machine("a-1", "public-1", "")},
			want:     map[string]string{"api": public, "a-0": "private-3", "a-1": "public-1"},
		},
		"in the zones of its balancer": {
			machines: []cluster.Machine{machine("a-0", "", "", "api"), machine("a-1", "", "", "api")},
			edit:     func(s *cluster.Spec) { s.LoadBalancers[0].Subnets = []scope.Ref{{Name: "public-3"}} },
			want:     map[string]string{"api": "public-3", "a-0": "private-3", "a-1": "private-3"},
		},
		"internal balancer": {edit: func(s *cluster.Spec) { s.LoadBalancers[0].Scheme = loadbalancer.Internal }, want: map[string]string{"api": private}},
		"empty tier":        {machines: []cluster.Machine{machine("a", "isolated", "")}, err: "machines[0].subnet: the network has no isolated subnet"},
		"empty zone":        {machines: []cluster.Machine{machine("a", "", "zd")}, err: `machines[0].zone: "private" has no subnet in "zd"`},
		"empty tier of a balancer": {
			edit: func(s *cluster.Spec) { s.LoadBalancers[0].Subnets = []scope.Ref{{Name: "isolated"}} },
			err:  "loadBalancers[0].subnets: the network has no isolated subnet",
		},
		"fault of the network": {edit: func(s *cluster.Spec) { s.Network.ZoneCount = 4 }, err: "network.zoneCount: the region has fewer than 4 zones"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			spec, observed := cluster.Kubernetes{Name: "demo"}.Spec(), emptyAccount()
			if spec.Machines = test.machines; test.edit != nil {
				test.edit(&spec)
			}
			specBefore, observedBefore := spec.DeepCopy(), clone.Of(&observed)
			got, err := cluster.Diff(spec, observed)
			if test.err != "" {
				require.EqualError(t, err, test.err)
				assert.Empty(t, got.Changes)
			} else {
				require.NoError(t, err)
				assert.Empty(t, cmp.Diff(test.want, subnetsOf(got)))
			}
			again, _ := cluster.Diff(spec, observed)
			assert.Equal(t, got, again)
			assert.Equal(t, *specBefore, spec)
			assert.Equal(t, *observedBefore, observed)
		})
	}
}

func TestGroupsInASecondVPCAreTheConflictOfTwoVPCs(t *testing.T) {
	observed := emptyAccount()
	observed.Network.VPCs = []network.ObservedVPC{{ObservedResource: network.ObservedResource{Name: "main", ID: "vpc-1"}}}
	observed.Network.Subnets = []network.ObservedSubnet{{ObservedResource: network.ObservedResource{Name: "public-1", ID: "subnet-1", VPCID: "vpc-1"}}}
	observed.SecurityGroups.Groups = []securitygroup.ObservedGroup{{Name: "node", ID: "sg-1", VPCID: "vpc-2"}}
	_, err := cluster.Diff(reference(0).Spec(), observed)
	require.ErrorIs(t, err, awserrors.Conflict)
	require.ErrorContains(t, err, "several VPCs in use (vpc-1, vpc-2)")
}

func TestInvalidSpecListsEveryBadFieldOnceAndCallsNothing(t *testing.T) {
	spec := reference(1).Spec()
	spec.Tags = map[string]string{"aws:x": ""}
	spec.Network = network.Spec{VPC: network.VPC{ID: "10.0.0.0/16"}, Subnets: []network.Subnet{{ID: "subnet-1"}}}
	spec.SecurityGroups[0].Ingress[0].Protocol = securitygroup.Protocol("tpc")
	spec.LoadBalancers[0].Listeners[0].Port = 70000
	spec.Machines[1].Type, spec.Machines[2].LoadBalancers = "", []string{"nope"}

	a := newAccount(t)
	_, err := a.pass(spec)()
	assert.True(t, awserrors.Permanent(err))
	var fields []string
	for _, fault := range awserrors.Split(err) {
		fields = append(fields, fault.Field)
	}
	assert.Equal(t, []string{
		`tags["aws:x"]`, "network.vpc.id", "securityGroups[0].ingress[0].protocol", "loadBalancers[0].listeners[0].port",
		"machines[1].type", "machines[2].loadBalancers[0]",
	}, fields)
	assert.Empty(t, a.Calls())
	require.ErrorIs(t, cluster.Spec{}.Validate(), awserrors.Invalid)
}
