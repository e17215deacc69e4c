package cluster_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

const (
	stsName    = "sts.us-east-1.amazonaws.com"
	s3Name     = "s3.us-east-1.amazonaws.com"
	onInternet = "203.0.113.9"
)

// withAClient has a machine in the subnet app, and a group for endpoints. It has no way out.
func withAClient(edits ...func(*network.Spec)) cluster.Spec {
	client := cluster.Machine{Instance: large}
	client.Name, client.Subnet.Name, client.SecurityGroups = "client", "app", []scope.Ref{{Name: "client"}}
	spec := cluster.Spec{
		Network: network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, NAT: network.NAT{Mode: network.NATNone}, Subnets: []network.Subnet{
			{Name: "edge", Tier: network.Public, Zone: "us-east-1a", CIDR: "10.0.0.0/24"},
			{Name: "app", Tier: network.Private, Zone: "us-east-1a", CIDR: "10.0.1.0/24"},
			{Name: "other", Tier: network.Private, Zone: "us-east-1b", CIDR: "10.0.2.0/24"},
		}},
		SecurityGroups: []securitygroup.Group{
			{Name: "client"}, {Name: "endpoints", Ingress: []securitygroup.Rule{{Protocol: securitygroup.TCP, Port: 443, VPCRanges: true}}},
		},
		Machines: []cluster.Machine{client}, Prune: true,
	}
	for _, edit := range edits {
		edit(&spec.Network)
	}
	return spec
}

func withNAT(n *network.Spec) { n.NAT = network.NAT{} }

func withS3(n *network.Spec) { n.Endpoints = []network.Endpoint{{Service: "s3"}} }

func withSTS(n *network.Spec) {
	n.Endpoints = []network.Endpoint{{Service: "sts", PrivateDNS: true, Subnets: []string{"app"}, SecurityGroups: []scope.Ref{{Name: "endpoints"}}}}
}

func (r running) clientReaches(to string) awstest.Trace {
	return r.Reach(awstest.Request{From: r.out.Machines["client"].ID, To: to, Port: 443})
}

func TestTrafficOutOfASubnetFlowsThroughAnEditOfTheNetwork(t *testing.T) {
	renamed := func(n *network.Spec) { n.Endpoints[0].Name = "renamed" }
	ownTable := func(n *network.Spec) { n.Subnets[1].RouteTable = "renamed" }
	newEdge := func(n *network.Spec) { n.Subnets[0].Name, n.Subnets[0].CIDR = "new-edge", "10.0.9.0/24" }
	secondEdge := func(n *network.Spec) {
		n.Subnets = append(n.Subnets, network.Subnet{Name: "edge-b", Tier: network.Public, Zone: "us-east-1b", CIDR: "10.0.8.0/24"})
	}
	for name, tc := range map[string]struct {
		from, to cluster.Spec
		reaches  string
		marked   bool
	}{
		"an endpoint is added":         {withAClient(withNAT), withAClient(withNAT, withSTS), stsName, false},
		"an endpoint is dropped":       {withAClient(withNAT, withSTS), withAClient(withNAT), stsName, true},
		"an endpoint is renamed":       {withAClient(withNAT, withSTS), withAClient(withNAT, withSTS, renamed), stsName, true},
		"an endpoint gives way to NAT": {withAClient(withSTS), withAClient(withNAT), stsName, true},
		"NAT gives way to an endpoint": {withAClient(withNAT), withAClient(withSTS), stsName, true},
		"the NAT gateway's tier changes": {
			withAClient(withNAT), withAClient(withNAT, secondEdge, func(n *network.Spec) { n.Subnets[0].Tier = network.Isolated }), onInternet, true,
		},
		"S3's endpoint gives way to NAT":   {withAClient(withS3), withAClient(withNAT), s3Name, true},
		"a table with an endpoint is new":  {withAClient(withS3), withAClient(withS3, ownTable), s3Name, false},
		"a table with a NAT route is new":  {withAClient(withNAT), withAClient(withNAT, ownTable), onInternet, false},
		"the NAT gateway's subnet is new":  {withAClient(withNAT), withAClient(withNAT, newEdge), onInternet, true},
		"a zone gets a gateway of its own": {withAClient(withNAT), withAClient(withNAT, secondEdge), onInternet, true},
		"an endpoint changes zones": {
			withAClient(withSTS), withAClient(withSTS, func(n *network.Spec) { n.Endpoints[0].Subnets = []string{"other"} }), stsName, true,
		},
		"the gateways are listed": {
			withAClient(withNAT, secondEdge),
			withAClient(secondEdge, func(n *network.Spec) {
				n.NAT = network.NAT{Gateways: []network.NATGateway{{Name: "out", Subnet: "edge-b"}}}
			}),
			onInternet, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRunning(t, tc.from, func(t *testing.T, r running) {
				assert.Equal(t, tc.marked, slices.ContainsFunc(must(r.service.Plan(r.ctx, r.scope, tc.to)).Changes, interrupts))
				r.AfterCall(func(_ context.Context, call awstest.Call) {
					trace := r.clientReaches(tc.reaches)
					assert.True(t, trace.Flows(), "after %s: %s", call, trace)
				})
				r.settle(tc.to)
			})
		})
	}
}

func TestAnEndpointHasTheServicesNameOnlyWhileItServes(t *testing.T) {
	withRunning(t, withAClient(withNAT), func(t *testing.T, r running) {
		var mu sync.Mutex
		var lastNamed time.Time
		r.AfterCall(func(_ context.Context, call awstest.Call) {
			mu.Lock()
			defer mu.Unlock()
			for _, e := range r.Resources(awstest.KindEndpoint) {
				if e.Config["privateDNS"] == "true" {
					lastNamed = time.Now()
					assert.Equal(t, "available", e.State, "after %s", call)
				}
			}
			if call.Action == "DeleteVpcEndpoints" {
				assert.GreaterOrEqual(t, time.Since(lastNamed), time.Minute, "clients keep its addresses for their TTL")
			}
		})
		r.settle(withAClient(withNAT, withSTS))
		assert.NotZero(t, lastNamed)
		r.restart()
		r.settle(r.spec)
		assert.Empty(t, r.Resources(awstest.KindEndpoint))
	})
}

func TestAnEndpointGainsAZoneBeforeItLosesOne(t *testing.T) {
	withRunning(t, withAClient(withSTS), func(t *testing.T, r running) {
		r.settle(withAClient(withSTS, func(n *network.Spec) { n.Endpoints[0].Subnets = []string{"other"} }))
		calls := r.calls("ModifyVpcEndpoint")
		require.Len(t, calls, 2)
		first, _ := calls[0].Input.(*ec2.ModifyVpcEndpointInput)
		assert.Empty(t, first.RemoveSubnetIds)
	})
}

func TestAnEndpointThatWouldTakeANameAndAdmitNobodyIsRefused(t *testing.T) {
	noGroups := func(n *network.Spec) { n.Endpoints[0].SecurityGroups = nil }
	for name, from := range map[string]cluster.Spec{"a new one": withAClient(withNAT), "one that drops its groups": withAClient(withSTS)} {
		t.Run(name, func(t *testing.T) {
			withRunning(t, from, func(t *testing.T, r running) {
				_, err := r.pass(withAClient(withSTS, noGroups))()
				require.ErrorIs(t, err, awserrors.Invalid)
				assert.Equal(t, []string{"network.endpoints[0].securityGroups"}, fieldsOf(err))
				assert.Empty(t, r.Writes())
			})
		})
	}

	t.Run("but not for machines in the default group", func(t *testing.T) {
		spec := withAClient(withSTS, noGroups)
		spec.Machines[0].SecurityGroups = nil
		withRunning(t, spec, func(t *testing.T, r running) {
			assert.True(t, r.clientReaches(stsName).Flows())
			spec.Machines = nil
			r.settle(spec) // It has the name already.
		})
	})
}

func TestWhatASpecDropsFromAnEndpointReturnsToItsDefault(t *testing.T) {
	plain := withAClient(func(n *network.Spec) { n.Endpoints = []network.Endpoint{{Service: "sts"}} })
	withRunning(t, plain, func(t *testing.T, r running) {
		id := r.out.Network.Endpoints["sts"].ID
		fresh := r.resource(id).Config
		users := must(r.console.CreateSecurityGroup(r.ctx, &ec2.CreateSecurityGroupInput{
			VpcId: &r.out.Network.VPCID, GroupName: &id, Description: &id,
		})).GroupId
		const policy = `{"Statement": [{"Effect": "Allow", "Principal": "*", "Action": "sts:GetCallerIdentity", "Resource": "*"}]}`
		edited := *plain.DeepCopy()
		edited.Network.Endpoints[0].SecurityGroups, edited.Network.Endpoints[0].Policy = []scope.Ref{{Name: "endpoints"}, {ID: *users}}, policy
		r.settle(edited)
		r.restart()
		r.settle(plain)
		assert.Equal(t, fresh, r.resource(id).Config)

		byHand := policy
		must(r.console.ModifyVpcEndpoint(r.ctx, &ec2.ModifyVpcEndpointInput{VpcEndpointId: &id, PolicyDocument: &byHand, AddSecurityGroupIds: []string{*users}}))
		r.ResetCalls()
		r.settle(plain)
		assert.Empty(t, r.Writes(), "what someone else has set stays")
	})
}

func TestASubnetStopsAssigningIPv6WhenTheSpecDropsIt(t *testing.T) {
	spec := oneZone()
	spec.Network.VPC.IPv6 = true
	withRunning(t, spec, func(t *testing.T, r running) {
		r.restart()
		r.settle(oneZone())
		for _, subnet := range must(r.console.DescribeSubnets(r.ctx, &ec2.DescribeSubnetsInput{})).Subnets {
			assert.False(t, *subnet.AssignIpv6AddressOnCreation)
		}
	})
}

func TestAGatewayThatNeedsTheOldOnesAddressFollowsIt(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		address := *must(a.console.AllocateAddress(a.ctx, &ec2.AllocateAddressInput{})).AllocationId
		named := func(name string) cluster.Spec {
			return withAClient(func(n *network.Spec) {
				n.NAT = network.NAT{Gateways: []network.NATGateway{{Name: name, Subnet: "edge", AllocationID: address}}}
			})
		}
		r := start(a, named("old"))
		deletes := deletesOf(must(r.service.Plan(r.ctx, r.scope, named("new"))), "nat-gateway")
		require.Len(t, deletes, 1)
		assert.True(t, deletes[0].Interrupts)
		r.settle(named("new"))
		assert.True(t, r.clientReaches(onInternet).Flows())
	})
}
