package cluster_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

func twoZones(edit func(*cluster.Spec)) cluster.Spec {
	spec := cluster.Spec{
		Network:        network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16", IPv6: true}, ZoneCount: 2},
		SecurityGroups: []securitygroup.Group{{Name: "web", Ingress: []securitygroup.Rule{{Protocol: "tcp", Port: 80, CIDRs: []string{"0.0.0.0/0"}}}}},
	}
	edit(&spec)
	return spec
}

func groupRule(protocol securitygroup.Protocol, from, to int32, cidr string) func(*cluster.Spec) {
	return func(s *cluster.Spec) {
		s.SecurityGroups[0].Ingress = []securitygroup.Rule{{Protocol: protocol, FromPort: &from, ToPort: &to, CIDRs: []string{cidr}}}
	}
}

func aclEntries(entries ...network.ACLEntry) func(*cluster.Spec) {
	return func(s *cluster.Spec) {
		for i := range entries {
			entries[i].Number = int32(100 + i)
		}
		all := []network.ACLEntry{{Number: 100, Protocol: "all", CIDR: "0.0.0.0/0"}}
		s.Network.NetworkACLs, s.Network.Private.NetworkACL = []network.ACL{{Name: "guard", Ingress: entries, Egress: all}}, "guard"
	}
}

func routeTo(destination string) func(*cluster.Spec) {
	return func(s *cluster.Spec) {
		s.Network.Private.Routes = []network.Route{{Destination: destination, Target: "tgw-0a1"}}
	}
}

// listenerRules gives each rule without an action an answer of its own.
func listenerRules(rules ...loadbalancer.Rule) func(*cluster.Spec) {
	answer := func(code int) loadbalancer.Action {
		return loadbalancer.Action{FixedResponse: &loadbalancer.FixedResponse{StatusCode: int32(code)}}
	}
	return func(s *cluster.Spec) {
		for i := range rules {
			if rules[i].Name = fmt.Sprint("rule-", i); rules[i].Redirect == nil {
				rules[i].Action = answer(200 + i)
			}
		}
		fallback := answer(404)
		s.LoadBalancers = []loadbalancer.LoadBalancer{{
			Name: "web", Type: loadbalancer.Application, SecurityGroups: []scope.Ref{{Name: "web"}}, Subnets: []scope.Ref{{Name: "public-1"}, {Name: "public-2"}},
			Listeners: []loadbalancer.Listener{{Port: 80, Action: &fallback, Rules: rules}},
		}}
	}
}

func forHost(host string) loadbalancer.Rule { return loadbalancer.Rule{Hosts: []string{host}} }
func forPath(path string) loadbalancer.Rule { return loadbalancer.Rule{Paths: []string{path}} }

func TestARuleThatCannotDoWhatItSeemsToGetsAWarning(t *testing.T) {
	type entry = network.ACLEntry
	toHost := loadbalancer.Action{Redirect: &loadbalancer.Redirect{Host: "www.example.com"}}
	for i, tc := range []struct {
		edit func(*cluster.Spec)
		want string // It is empty where all is as it seems.
	}{
		{groupRule("tcp", 22, 22, "203.0.113.7/0"), "stands for all of 0.0.0.0/0"},
		{groupRule("tcp", 22, 22, "0.0.0.0"), "for everyone, write 0.0.0.0/0"},
		{groupRule("tcp", 0, 0, "10.0.0.0/8"), "only port 0"},
		{groupRule("icmp", 8, 8, "10.0.0.0/8"), "has no code 8"},
		{groupRule("icmpv6", -1, -1, "10.0.0.0/8"), "use icmp"},
		{groupRule("icmp", 8, 0, "10.1.2.3"), ""},
		{aclEntries(entry{Protocol: "all", CIDR: "10.1.2.3/8"}), "stands for all of 10.0.0.0/8"},
		{aclEntries(entry{Protocol: "icmp", CIDR: "::/0"}), "use icmpv6"},
		{aclEntries(entry{Protocol: "icmpv6", CIDR: "0.0.0.0/0"}), "use icmp"},
		{aclEntries(entry{Protocol: "tcp", CIDR: "0.0.0.0/0", FromPort: aws.Int32(0), ToPort: aws.Int32(0)}), "only port 0"},
		{aclEntries(entry{Protocol: "all", CIDR: "0.0.0.0/0"}, entry{Deny: true, Protocol: "tcp", Port: 22, CIDR: "10.0.0.0/8"}), "entry 100"},
		{aclEntries(entry{Deny: true, Protocol: "tcp", Port: 22, CIDR: "10.0.0.0/8"}, entry{Protocol: "all", CIDR: "0.0.0.0/0"}), ""},
		{aclEntries(entry{Protocol: "all", CIDR: "0.0.0.0/0"}, entry{Deny: true, Protocol: "all", CIDR: "::/0"}), ""},
		{routeTo("192.168.1.0/16"), "stands for all of 192.168.0.0/16"},
		{routeTo("0.0.0.0/32"), "write 0.0.0.0/0"},
		{listenerRules(loadbalancer.Rule{SourceCIDRs: []string{"203.0.113.7/8"}}), "stands for all of 203.0.0.0/8"},
		{listenerRules(forPath("/api/*"), forPath("/api/admin/*")), `"rule-0" comes first`},
		{listenerRules(forHost("*.example.com"), forHost("admin.example.com")), `"rule-0" comes first`},
		{listenerRules(forPath("/api/admin/*"), forPath("/api/*"), forPath("/api")), ""},
		{listenerRules(loadbalancer.Rule{Query: []string{"a=1&b=2"}}), "one parameter"},
		{listenerRules(loadbalancer.Rule{Query: []string{"?a=1"}}), "wildcard"},
		{listenerRules(loadbalancer.Rule{Hosts: []string{"*.example.com"}, Action: toHost}), "loop"},
		{listenerRules(loadbalancer.Rule{Hosts: []string{"example.com"}, Action: toHost}), ""},
	} {
		t.Run(fmt.Sprint(i, " ", tc.want), func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				planned, err := a.service.Plan(a.ctx, a.scope, twoZones(tc.edit))
				require.NoError(t, err)
				if tc.want == "" {
					assert.Empty(t, planned.Warnings)
				}
				assert.Contains(t, fmt.Sprint(planned.Warnings), tc.want)
			})
		})
	}
}

func numbered[T any](n int, item func(i int) T) (items []T) {
	for i := range n {
		items = append(items, item(i))
	}
	return items
}

func TestWhatAWSCannotTakeIsRefusedWithItsFieldAndCause(t *testing.T) {
	const rule = "loadBalancers[0].listeners[0].rules[0]"
	groups := numbered(17, func(i int) scope.Ref { return scope.Ref{ID: fmt.Sprint("sg-0a", i)} })
	machine := func(edit func(*instance.Instance)) func(*cluster.Spec) {
		return func(s *cluster.Spec) {
			withElasticMachine(s, scope.Ref{})
			edit(&s.Machines[0].Instance)
		}
	}
	balancer := func(t loadbalancer.Type, attributes map[string]string) func(*cluster.Spec) {
		return func(s *cluster.Spec) {
			withElasticBalancer(s, scope.Ref{})
			lb := &s.LoadBalancers[0]
			lb.Type, lb.Addresses, lb.Attributes = t, nil, attributes
		}
	}
	many := map[string]string{}
	for i := range 52 {
		many[fmt.Sprint("key", i)] = "1"
	}
	for _, tc := range []struct {
		edit         func(*cluster.Spec)
		field, cause string
	}{
		{aclEntries(network.ACLEntry{Protocol: "icmpv6", CIDR: "0.0.0.0/0", FromPort: aws.Int32(128)}), "network.networkACLs[0].ingress[0].cidr", "ignore"},
		{listenerRules(forHost("https://example.com")), rule + ".hosts", "scheme"},
		{listenerRules(forHost("example.com:8443")), rule + ".hosts", "has a port"},
		{listenerRules(forHost("example.com/api")), rule + ".hosts", "under paths"},
		{listenerRules(forHost("example.com.")), rule + ".hosts", "ends with a dot"},
		{listenerRules(forPath("/search?q=1")), rule + ".paths", "under query"},
		{listenerRules(forPath("^/api/(v1|v2)")), rule + ".paths", "regular expression"},
		{listenerRules(forPath("api/*")), rule + ".paths", "starts with /"},
		{machine(func(in *instance.Instance) { in.SecurityGroups = groups }), "machines[0].securityGroups", "the most is 16"},
		{machine(func(in *instance.Instance) { in.ReplaceWithout = []string{"userdata"} }), "machines[0].replaceWithout[0]", "userData"},
		{machine(func(in *instance.Instance) {
			in.Volumes = numbered(20, func(i int) instance.Volume {
				return instance.Volume{Device: fmt.Sprintf("/dev/sd%c", 'b'+i), SizeGiB: 1, KMSKey: "alias/data", Retain: true}
			})
		}), "machines[0].volumes", "tag"},
		{func(s *cluster.Spec) {
			s.Network.Endpoints = []network.Endpoint{{Service: "sts", SecurityGroups: groups}}
		}, "network.endpoints[0].securityGroups", "the most is 16"},
		{func(s *cluster.Spec) {
			s.Network.VPC.SecondaryCIDRs = numbered(50, func(i int) string { return fmt.Sprintf("10.%d.0.0/16", i+1) })
		}, "network.vpc.secondaryCIDRs", "the most is 49"},
		{func(s *cluster.Spec) {
			s.Network.VPC.ID, s.Network.Endpoints = "vpc-0a1", []network.Endpoint{{Service: "s3"}}
			s.Network.RouteTables = numbered(52, func(i int) network.RouteTable { return network.RouteTable{ID: fmt.Sprint("rtb-0a", i)} })
		}, "network.endpoints[0].routeTables", "the most is 51"},
		{func(s *cluster.Spec) {
			s.Network.ElasticIPs = []network.ElasticIP{{Name: "front", NetworkBorderGroup: boston}}
		}, "network.elasticIPs[0].networkBorderGroup", "letter"},
		{balancer(loadbalancer.Network, many), "loadBalancers[0].attributes", "the most is 51"},
		{balancer(loadbalancer.Classic, map[string]string{"access_logs.s3.enabled": "true"}), `loadBalancers[0].attributes["access_logs.s3.enabled"]`, "classic"},
	} {
		t.Run(tc.field+" "+tc.cause, func(t *testing.T) {
			err := twoZones(tc.edit).Validate()
			assert.Equal(t, []string{tc.field}, passtest.Fields(err))
			assert.ErrorContains(t, err, tc.cause)
		})
	}
}
