package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

const bostonsGroup = "us-east-1-bos-1"

func inBoston() cluster.Spec {
	return cluster.Spec{
		Network:        network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, Zones: []string{boston}, ElasticIPs: []network.ElasticIP{{Name: "front"}}},
		SecurityGroups: []securitygroup.Group{{Name: "web"}},
	}
}

func withElasticMachine(s *cluster.Spec, address scope.Ref) {
	m := cluster.Machine{Instance: large}
	m.Name, m.Subnet, m.ElasticIP = "web", scope.Ref{Name: "public-1"}, address
	s.Machines = append(s.Machines, m)
}

func withElasticBalancer(s *cluster.Spec, address scope.Ref) {
	subnet := scope.Ref{Name: "public-1"}
	s.LoadBalancers = []loadbalancer.LoadBalancer{{
		Name: "web", Subnets: []scope.Ref{subnet}, SecurityGroups: []scope.Ref{{Name: "web"}}, Listeners: []loadbalancer.Listener{{Port: 80}},
		Addresses: []loadbalancer.Address{{Subnet: subnet, ElasticIP: address}},
	}}
}

func TestAnAddressForALocalZoneComesFromItsBorderGroup(t *testing.T) {
	for _, use := range []func(*cluster.Spec, scope.Ref){withElasticMachine, withElasticBalancer} {
		inAccount(t, func(t *testing.T, a *account) {
			a.AddZone(awstest.Zone{Name: boston})
			spec := inBoston()
			spec.Network.ElasticIPs[0].NetworkBorderGroup = bostonsGroup
			use(&spec, scope.Ref{Name: "front"})
			a.underPolicyOf(spec)
			out := a.settle(spec)
			require.Len(t, a.Resources(awstest.KindAddress), 2, "the listed one and the NAT gateway's")
			for _, address := range a.Resources(awstest.KindAddress) {
				assert.Equal(t, map[string]string{"borderGroup": bostonsGroup, "associated": "true"}, address.Config)
			}

			spec.Network.ElasticIPs[0].NetworkBorderGroup = ""
			_, err := a.pass(spec)()
			assert.Contains(t, passtest.Fields(err), "network.elasticIPs[0].networkBorderGroup")

			imported := must(cluster.New(a.AdminConfig()).Import(a.ctx, owner, cluster.ImportOptions{VPCID: out.Network.VPCID}))
			assert.Equal(t, bostonsGroup, imported.Spec.Network.ElasticIPs[0].NetworkBorderGroup)
		})
	}
}

func TestAnAddressOfAnotherBorderGroupIsRefusedBeforeAnyWrite(t *testing.T) {
	for name, use := range map[string]func(s *cluster.Spec, users string){
		"machine":              func(s *cluster.Spec, _ string) { withElasticMachine(s, scope.Ref{Name: "front"}) },
		"machine, by ID":       func(s *cluster.Spec, users string) { withElasticMachine(s, scope.Ref{ID: users}) },
		"load balancer":        func(s *cluster.Spec, _ string) { withElasticBalancer(s, scope.Ref{Name: "front"}) },
		"load balancer, by ID": func(s *cluster.Spec, users string) { withElasticBalancer(s, scope.Ref{ID: users}) },
		"NAT gateway":          func(s *cluster.Spec, users string) { s.Network.NAT.AllocationIDs = []string{users} },
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				a.AddZone(awstest.Zone{Name: boston})
				spec := inBoston()
				use(&spec, *must(a.console.AllocateAddress(a.ctx, nil)).AllocationId)
				_, err := a.pass(spec)()
				require.ErrorIs(t, err, awserrors.Invalid)
				require.ErrorContains(t, err, "network border group")
				assert.Empty(t, a.Writes())
			})
		})
	}
}
