package cluster_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/internal/test/estatetest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

func actionsOf(calls []awstest.Call) (actions []string) {
	for _, call := range calls {
		actions = append(actions, call.Action)
	}
	return actions
}

func oneZone() cluster.Spec {
	return cluster.Spec{Network: network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, ZoneCount: 1, NAT: network.NAT{Mode: network.NATNone}}, Prune: true}
}

var allowAll = []network.ACLEntry{{Number: 100, Protocol: "all", CIDR: "0.0.0.0/0"}}

func withExtras() cluster.Spec {
	spec := oneZone()
	n := &spec.Network
	n.FlowLogs = []network.FlowLog{{Name: "audit", Destination: logGroup + ":*", RoleARN: logRole}}
	n.NetworkACLs, n.Private.NetworkACL = []network.ACL{{Name: "inner", Ingress: allowAll, Egress: allowAll}}, "inner"
	n.DHCPOptions = &network.DHCPOptions{DomainName: "corp.example"}
	return spec
}

func TestWhatReadsBackInOtherWordsIsNotReplaced(t *testing.T) {
	withRunning(t, withExtras(), func(t *testing.T, r running) {
		out := r.out.Network
		assert.Equal(t, logGroup, r.resource(out.FlowLogIDs["audit"]).Config["destination"])
		assert.Equal(t, "allow -1 0-0 0.0.0.0/0", r.resource(out.NetworkACLIDs["inner"]).Config["ingress 100"])
		assert.Equal(t, out.NetworkACLIDs["inner"], r.resource(out.Subnets["private-1"].ID).Config["networkACL"])
		assert.Equal(t, out.DHCPOptionsID, r.resource(out.VPCID).Config["dhcpOptions"])
		assert.Equal(t, "dhcp-options flow-log network-acl", r.resource(out.VPCID).Tags["awsinfra:kinds"], "a stored format")
		r.restart()
		r.ResetCalls()
		assert.Equal(t, r.out, r.settle(r.spec))
		assert.Empty(t, r.Writes())
	})
}

func TestDroppedExtrasAreUndoneWithTheStatusLost(t *testing.T) {
	withRunning(t, oneZone(), func(t *testing.T, r running) {
		before := estatetest.WithoutOwnership(r.Resources())
		r.ResetCalls()
		must(r.pass(r.spec)())
		idle := actionsOf(r.Calls())
		assert.NotSubset(t, idle, []string{"DescribeFlowLogs"})

		r.underPolicyOf(withExtras())
		r.settle(withExtras())
		time.Sleep(10 * time.Minute)
		r.restart()
		r.settle(r.spec)
		assert.Equal(t, before, estatetest.WithoutOwnership(r.Resources()))
		r.ResetCalls()
		must(r.pass(r.spec)())
		assert.ElementsMatch(t, idle, actionsOf(r.Calls()))
	})
}

func TestAnEditToAnExtraLeavesNoGap(t *testing.T) {
	for name, tc := range map[string]struct {
		edit   func(*network.Spec)
		writes []string
	}{
		"a flow log's destination": {
			func(n *network.Spec) { n.FlowLogs[0] = network.FlowLog{Name: "audit", Destination: bucket} }, []string{"CreateFlowLogs", "DeleteFlowLogs"},
		},
		"its format, as AWS refuses a twin": {
			func(n *network.Spec) { n.FlowLogs[0].Format = "${srcaddr}" }, []string{"CreateFlowLogs", "DeleteFlowLogs", "CreateFlowLogs", "DeleteFlowLogs"},
		},
		"DHCP options": {
			func(n *network.Spec) { n.DHCPOptions.NTPServers = []string{"169.254.169.123"} }, []string{"CreateDhcpOptions", "AssociateDhcpOptions", "DeleteDhcpOptions"},
		},
		"an entry's number": {func(n *network.Spec) { n.NetworkACLs[0].Ingress[0].Number = 50 }, []string{"CreateNetworkAclEntry", "DeleteNetworkAclEntry"}},
		"an ACL's name": {
			func(n *network.Spec) { n.NetworkACLs[0].Name, n.Private.NetworkACL = "other", "other" },
			[]string{"CreateNetworkAcl", "CreateNetworkAclEntry", "CreateNetworkAclEntry", "ReplaceNetworkAclAssociation", "DeleteNetworkAcl"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRunning(t, withExtras(), func(t *testing.T, r running) {
				edited := *r.spec.DeepCopy()
				tc.edit(&edited.Network)
				r.ResetCalls()
				r.settle(edited)
				assert.Equal(t, tc.writes, actionsOf(r.Writes()))
				r.settle(oneZone())
				assert.NotContains(t, r.resource(r.out.Network.VPCID).Config, "dhcpOptions", "it has the region's set again")
			})
		})
	}
}

func TestAFullACLIsRenumbered(t *testing.T) {
	numberedFrom := func(first int32) cluster.Spec {
		spec := withExtras()
		acl := &spec.Network.NetworkACLs[0]
		acl.Ingress = nil
		for i := range int32(19) {
			acl.Ingress = append(acl.Ingress, network.ACLEntry{Number: first + i, Protocol: "tcp", Port: 1 + i, CIDR: "10.0.0.0/8"})
		}
		return spec
	}
	withRunning(t, numberedFrom(1), func(t *testing.T, r running) {
		r.settle(numberedFrom(101))
		assert.Equal(t, "allow 6 19-19 10.0.0.0/8", r.resource(r.out.Network.NetworkACLIDs["inner"]).Config["ingress 119"])
	})
}

func TestADeleteNeverOpensAGuardedSubnet(t *testing.T) {
	withRunning(t, withExtras(), func(t *testing.T, r running) {
		r.restart()
		r.ResetCalls()
		r.delete()
		assert.NotContains(t, actionsOf(r.Writes()), "ReplaceNetworkAclAssociation")
		assert.Empty(t, r.Resources())
	})
}

func TestSomeoneElsesTwinOfAFlowLogIsAnErrorAndCanBeAdopted(t *testing.T) {
	withRunning(t, oneZone(), func(t *testing.T, r running) {
		must(r.console.CreateFlowLogs(r.ctx, &ec2.CreateFlowLogsInput{
			ResourceType: "VPC", ResourceIds: []string{r.out.Network.VPCID}, TrafficType: "ALL", LogGroupName: aws.String("vpc"), DeliverLogsPermissionArn: aws.String(logRole),
		}))
		_, err := cluster.UntilReady(r.ctx, func(context.Context) (plan.Result, error) { return r.pass(withExtras())() }, cluster.RepeatOptions{})
		require.ErrorContains(t, err, "FlowLogAlreadyExists")

		imported := r.importVPC(r.out.Network.VPCID).Spec
		assert.Equal(t, logGroup, imported.Network.FlowLogs[0].Destination, "it was made by the group's name")
		r.ResetCalls()
		r.settle(imported)
		assert.Empty(t, r.writesBesidesTags())
	})
}

func TestARouteFollowsItsMachine(t *testing.T) {
	for _, fixedIP := range []string{"", "10.0.0.9"} {
		spec := oneZone()
		router := cluster.Machine{Instance: large}
		router.Name, router.UID, router.Subnet, router.PrivateIP, router.SourceDestCheck = "router", "v1", scope.Ref{Name: "public"}, fixedIP, aws.Bool(false)
		spec.Machines, spec.Network.Private.Routes = []cluster.Machine{router}, []network.Route{{Destination: "0.0.0.0/0", Machine: "router"}}
		withRunning(t, spec, func(t *testing.T, r running) {
			defaultRoute := func() types.Route {
				in := &ec2.DescribeRouteTablesInput{RouteTableIds: []string{r.out.Network.Subnets["private-1"].RouteTableID}}
				return must(r.console.DescribeRouteTables(r.ctx, in)).RouteTables[0].Routes[1]
			}
			spec.Machines[0].UID = "v2"
			assert.Equal(t, fixedIP != "", slices.ContainsFunc(must(r.service.Plan(r.ctx, r.scope, spec)).Changes, func(c plan.Change) bool { return c.Destroys && c.Interrupts }))
			stop := r.AfterCall(func(_ context.Context, call awstest.Call) {
				if call.Write && fixedIP == "" {
					route := defaultRoute()
					assert.Equal(t, types.RouteStateActive, route.State, "after %s", call)
					assert.Equal(t, "false", r.resource(*route.NetworkInterfaceId).Config["sourceDestCheck"], "after %s", call)
				}
			})
			out := r.settle(spec)
			stop()
			assert.Equal(t, out.Machines["router"].ID, aws.ToString(defaultRoute().InstanceId))
		})
	}
}

func TestOnlyTheOwnersRoutesInTheUsersTableAreChanged(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		users := a.usersNetwork(1)
		table, transit, vpn := users.Subnets["private-1"].RouteTableID, a.AddTransitGateway(), a.AddVPNGateway()
		must(a.console.CreateRoute(a.ctx, &ec2.CreateRouteInput{RouteTableId: &table, DestinationCidrBlock: aws.String("172.16.0.0/12"), TransitGatewayId: &transit}))
		time.Sleep(10 * time.Minute)
		before := a.Resources()

		spec := cluster.Spec{Network: byID(users, "private-1")}
		spec.Network.Endpoints = []network.Endpoint{{Service: "s3"}}
		spec.Network.RouteTables = []network.RouteTable{{ID: table, Routes: []network.Route{
			{Destination: "172.16.0.0/12", Target: transit}, {Destination: "192.168.0.0/16", Target: transit},
		}}}
		a.underPolicyOf(spec)
		endpoint := a.settle(spec).Network.Endpoints["s3"].ID
		assert.Contains(t, a.resource(endpoint).Config, "routeTable "+table)
		spec.Network.RouteTables[0].Routes[1].Target = vpn
		a.settle(spec)
		assert.Equal(t, vpn, a.resource(table).Config["route 192.168.0.0/16"])

		clash := *spec.DeepCopy()
		clash.Network.RouteTables[0].Routes[0].Target = vpn
		a.ResetCalls()
		_, err := a.pass(clash)()
		require.ErrorIs(t, err, awserrors.Conflict)
		assert.Empty(t, a.Writes())

		a.restart()
		a.settle(cluster.Spec{Network: byID(users, "private-1")})
		assert.Equal(t, before, a.Resources(), "once they are dropped")
		a.settle(spec)
		a.restart()
		a.delete()
		assert.Equal(t, before, a.Resources(), "after a delete")
	})
}

func TestAReservedSubnetTakesOnlyWhatNamesIt(t *testing.T) {
	k := reference(6)
	k.Network = network.Spec{
		VPC: network.VPC{SecondaryCIDRs: []string{"100.64.0.0/16"}}, ZoneCount: 1, Endpoints: []network.Endpoint{{Service: "sts"}},
		Subnets: []network.Subnet{{Name: "pods", Tier: network.Private, Zone: "us-east-1b", CIDR: "100.64.0.0/18", Reserved: true}},
	}
	k.API.Scheme = loadbalancer.Internal
	spec := k.Spec()
	spec.Prune = true
	withRunning(t, spec, func(t *testing.T, r running) {
		pods := r.out.Network.Subnets["pods"]
		assert.NotContains(t, r.out.Network.SubnetIDs(network.Private), pods.ID)
		assert.Equal(t, r.out.Network.NATGateways["us-east-1a"].ID, r.resource(pods.RouteTableID).Config["route 0.0.0.0/0"])
		for key := range r.resource(pods.ID).Tags {
			assert.NotContains(t, key, "kubernetes.io")
		}
		for _, n := range r.Resources(awstest.KindNetworkInterface) {
			assert.NotEqual(t, pods.ID, n.Config["subnet"], n.Config["description"])
		}
		named := webMachine("named")
		named.Subnet, named.SecurityGroups, named.LoadBalancers = scope.Ref{Name: "pods"}, nil, nil
		spec.Machines = append(spec.Machines, named)
		assert.Equal(t, pods.ID, r.settle(spec).Machines["named"].SubnetID)
	})
}

func TestZonesAreGivenByID(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.AddZone(awstest.Zone{Name: "us-east-1f", ID: "use1-az9"})
		spec := twoBehindOne(loadbalancer.Network)
		spec.Network.ZoneCount, spec.Network.Zones = 0, []string{"us-east-1a", "use1-az9"}
		spec.Machines[0].Zone = "use1-az9"
		for zone, cause := range map[string]string{"use1-az8": "has no zone use1-az8", "us-east-1f": "listed twice"} {
			bad := *spec.DeepCopy()
			bad.Network.Zones[0] = zone
			_, err := a.pass(bad)()
			require.ErrorContains(t, err, cause)
			assert.Contains(t, awserrors.Split(err)[0].Field, "network.zones")
		}
		require.Empty(t, a.Writes())
		assert.Equal(t, "us-east-1f", a.settle(spec).Machines["web-0"].Zone)
		a.ResetCalls()
		must(a.pass(spec)())
		assert.NotContains(t, actionsOf(a.Calls()), "DescribeAvailabilityZones")
	})
}

func fieldsOf(err error) (fields []string) {
	for _, e := range awserrors.Split(err) {
		fields = append(fields, e.Field)
	}
	return fields
}

func TestBadProductionFieldsAreNamed(t *testing.T) {
	spec := twoBehindOne(loadbalancer.Network)
	n := &spec.Network
	n.FlowLogs = []network.FlowLog{
		{Name: "a", Destination: "my-logs", Traffic: "denied", Format: "srcaddr", AggregationSeconds: 5},
		{Name: "a", Destination: logGroup}, {Name: "c", Destination: bucket, RoleARN: logRole}, {Name: "d", Destination: bucket + "/"},
	}
	n.DHCPOptions = &network.DHCPOptions{DomainName: "a,b", DomainNameServers: []string{"::1", "::2", "::3", "::4", "::5"}, NTPServers: []string{"pool.ntp.org"}}
	n.NetworkACLs = []network.ACL{{Name: "acl", Ingress: []network.ACLEntry{
		{Protocol: "http", CIDR: "10.0.0.1"}, {Number: 1, Protocol: "tcp", CIDR: "::/0"}, {Number: 1, Protocol: "all", Port: 22, CIDR: "::/0"},
		{Number: 2, Protocol: "icmp", ToPort: aws.Int32(4), CIDR: "::/0"},
	}}}
	n.Public.NetworkACL, n.RouteTables = "acls", []network.RouteTable{{ID: "rtb-1"}}
	n.Private.Routes = []network.Route{
		{Destination: "10.0.0.0/17", Target: "eni-1"}, {Destination: "pl-1", Target: "vpce-1"},
		{Destination: "10.1.0.0/16", Machine: "web-9"}, {Destination: "10.2.0.0/16", Target: "i-1", Machine: "web-0"},
		{Destination: "10.0.0.0/22", Target: "vpce-1"},
	}
	n.Endpoints = []network.Endpoint{{Service: "s3", Policy: "{"}, {Service: "sts", Policy: `{"Statement": [{"Effect": "allow"}]}`}}
	n.ElasticIPs = []network.ElasticIP{{Name: "a b"}}
	spec = editMachines(spec, func(m *cluster.Machine) { m.ElasticIP = scope.Ref{Name: "none"} })
	spec.Machines[0].Market, spec.Machines[0].TerminationProtection = instance.Spot, aws.Bool(true)

	var want []string
	for field := range strings.FieldsSeq(`flowLogs[0].destination flowLogs[0].traffic flowLogs[0].format flowLogs[0].aggregationSeconds
		flowLogs[1].name flowLogs[1].roleARN flowLogs[2].roleARN flowLogs[3].destination
		dhcpOptions.domainName dhcpOptions.domainNameServers dhcpOptions.ntpServers[0]
		networkACLs[0].ingress[0].number networkACLs[0].ingress[0].cidr networkACLs[0].ingress[0].protocol networkACLs[0].ingress[1]
		networkACLs[0].ingress[2].number networkACLs[0].ingress[2].protocol networkACLs[0].ingress[3] public.networkACL routeTables[0].id
		private.routes[0].destination private.routes[1].target private.routes[2].machine private.routes[3].target
		endpoints[0].policy endpoints[1].policy elasticIPs[0].name`) {
		want = append(want, "network."+field)
	}
	want = append(want, "machines[0].elasticIP.name", "machines[1].elasticIP.name", "machines[1].elasticIP", "machines[0].terminationProtection")
	assert.ElementsMatch(t, want, fieldsOf(spec.Validate()))
}
