package awstest_test

import (
	"context"
	"net/netip"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

const ssmName, bucketName = "ssm.us-east-1.amazonaws.com", "logs.s3.us-east-1.amazonaws.com"

func TestATraceHasAPathByEachNodeToEachTarget(t *testing.T) {
	visit(t, func(t *testing.T, s *shop) {
		for _, ipv6 := range []bool{false, true} {
			trace := s.flows(awstest.Request{To: "WWW.example.com.", Port: 80, IPv6: ipv6}, s.serverA, s.serverB)
			require.Len(t, trace.Paths, 4)
			assert.Equal(t, []awstest.Kind{
				"internet", "record", "internet-gateway", "route-table", "network-acl", "security-group", "load-balancer", "listener",
				"target-group", "target", "security-group", "network-acl", "network-acl", "security-group", "instance",
			}, kindsOf(trace.Paths[0]))
			assert.EqualValues(t, 8080, trace.Paths[0].Port)
			assert.Contains(t, trace.String(), "delivered to port 8080: internet ")
		}
	})
}

func TestABadRequestNeitherFlowsNorIsDenied(t *testing.T) {
	visit(t, func(t *testing.T, s *shop) {
		public := netip.MustParseAddr("192.0.2.1")
		for problem, request := range map[string]awstest.Request{
			`To is ""`:             {Port: 80},
			`To is "http://a.com"`: {To: "http://a.com", Port: 80},
			`To is "i-0123"`:       {To: "i-0123", Port: 80},
			`From is "sg-0123"`:    {From: "sg-0123", To: "a.com", Port: 80},
			"Port is 0":            {To: "a.com"},
			"Port is 65536":        {To: "a.com", Port: 65536},
			`Protocol is "icmp"`:   {To: "a.com", Port: 80, Protocol: "icmp"},
			`Path is "api"`:        {To: "a.com", Port: 80, Path: "api"},
			"Source is 10.0.0.1":   {To: "a.com", Port: 80, Source: netip.MustParseAddr("10.0.0.1")},
			"From names":           {From: s.bastion, To: "a.com", Port: 80, Source: public},
			"disagree":             {To: "2001:db8::1", Port: 80, Source: public},
			"address family":       {To: "192.0.2.1", Port: 80, IPv6: true},
		} {
			trace := s.Reach(request)
			assert.ErrorContains(t, trace.Err, problem)
			assert.Contains(t, trace.String(), problem)
			assert.False(t, trace.Flows() || trace.Denied(), problem)
		}
	})
}

func TestReachSeesWhatLagHidesAndWorksInAHook(t *testing.T) {
	visit(t, func(t *testing.T, s *shop) {
		s.SetLag(awstest.Lag{For: time.Hour, Hidden: true})
		var denied []bool
		s.AfterCall(func(context.Context, awstest.Call) { denied = append(denied, s.Reach(www).Denied()) })
		s.shutOut(s.frontGroup, 80, anywhere)
		s.admit(s.frontGroup, 80, anywhere)
		assert.Equal(t, []bool{true, false}, denied)
	})
}

func TestReachLeavesTheSeededChoicesAlone(t *testing.T) {
	var orders [2][]string
	for probes := range orders {
		visit(t, func(t *testing.T, s *shop) {
			for range 5 {
				for range probes {
					s.Reach(www)
				}
				for _, subnet := range must(s.ec2.DescribeSubnets(s.ctx, nil))(t).Subnets {
					orders[probes] = append(orders[probes], *subnet.SubnetId)
				}
			}
		})
	}
	assert.Equal(t, orders[0], orders[1])
}

// cases runs each on a shop of its own.
func cases(t *testing.T, all map[string]func(*shop)) {
	t.Helper()
	for name, test := range all {
		t.Run(name, func(t *testing.T) { visit(t, func(_ *testing.T, s *shop) { test(s) }) })
	}
}

func (s *shop) ssh() awstest.Request { return awstest.Request{To: s.bastion, Port: 22} }

func TestTrafficFromTheInternetToAnInstance(t *testing.T) {
	cases(t, map[string]func(*shop){
		"arrives by its ID, its addresses and its name": func(s *shop) {
			i := s.instance(s.bastion)
			for _, to := range []string{s.bastion, *i.PublicIpAddress, *i.PublicDnsName, *i.NetworkInterfaces[0].Ipv6Addresses[0].Ipv6Address} {
				s.flows(awstest.Request{To: to, Port: 22}, s.bastion)
			}
		},
		"needs a public address": func(s *shop) {
			s.stops(awstest.Request{To: s.serverA, Port: 8080}, awstest.KindInstance, "no public address")
			s.stops(awstest.Request{To: s.privateIP(s.bastion), Port: 22}, awstest.KindAddress, "private address")
		},
		"needs a route to an internet gateway": func(s *shop) {
			s.stops(awstest.Request{To: s.newServer(s.privateA, s.bastionGroup, true), Port: 22}, awstest.KindRouteTable, "by an internet gateway")
			s.dropDefaultRoute(s.publicTable)
			s.stops(s.ssh(), awstest.KindRouteTable, "no route")
		},
		"does not pass an egress-only gateway": func(s *shop) {
			s.admit(s.serverGroup, 22, anywhereIPv6)
			s.stops(awstest.Request{To: s.serverA, Port: 22, IPv6: true}, awstest.KindRouteTable, "by an internet gateway")
		},
		"needs a rule for its port, protocol and source": func(s *shop) {
			s.stops(awstest.Request{To: s.bastion, Port: 23}, awstest.KindSecurityGroup, "tcp 23 from 198.51.100.7")
			s.stops(awstest.Request{To: s.bastion, Port: 22, Protocol: "udp"}, awstest.KindSecurityGroup, "udp 22")
			s.admit(s.bastionGroup, 23, "192.0.2.0/24")
			s.flows(awstest.Request{To: s.bastion, Port: 23, Source: netip.MustParseAddr("192.0.2.9")}, s.bastion)
			s.stops(awstest.Request{To: s.bastion, Port: 23, IPv6: true}, awstest.KindSecurityGroup, "2001:db8::7")
		},
		"is admitted by the entries of a prefix list": func(s *shop) {
			list := s.AddPrefixList(awstest.PrefixList{Name: "offices"})
			s.admit(s.bastionGroup, 23, list)
			s.stops(awstest.Request{To: s.bastion, Port: 23}, awstest.KindSecurityGroup, "no rule")
			require.NoError(s.t, s.SetPrefixListEntries(list, netip.MustParsePrefix("198.51.100.0/24")))
			assert.ErrorContains(s.t, s.SetPrefixListEntries(list, netip.MustParsePrefix(anywhereIPv6)), "address family")
			assert.ErrorContains(s.t, s.SetPrefixListEntries("pl-0"), "does not exist")
			s.flows(awstest.Request{To: s.bastion, Port: 23}, s.bastion)
		},
		"is answered whatever the group's egress": func(s *shop) {
			s.shutIn(s.bastionGroup)
			s.flows(s.ssh(), s.bastion)
		},
		"meets the lowest entry of an ACL": func(s *shop) {
			s.deny(s.subnetA, inbound, anywhere, 22, 22)
			s.stops(s.ssh(), awstest.KindNetworkACL, "denies tcp 22 from")
		},
		"meets the closing entry of an ACL": func(s *shop) {
			s.deny(s.subnetA, inbound, anywhere, 1, 1)
			s.flows(s.ssh(), s.bastion)
			s.stops(awstest.Request{To: s.bastion, Port: 22, IPv6: true}, awstest.KindNetworkACL, "denies tcp 22 from")
		},
		"needs an ACL to let the reply out": func(s *shop) {
			s.deny(s.subnetA, outbound, anywhere, 1024, 65535)
			s.stops(s.ssh(), awstest.KindNetworkACL, "denies the reply")
		},
		"is not denied while some replies get out": func(s *shop) {
			s.deny(s.subnetA, outbound, anywhere, 2000, 3000)
			s.falters(s.ssh(), "some of ports 1024-65535")
		},
		"needs it to be running": func(s *shop) {
			address := s.publicIP(s.bastion)
			s.SetTimings(awstest.RealisticTimings())
			s.terminate(s.bastion)
			s.stops(awstest.Request{To: address, Port: 22}, awstest.KindInstance, "shutting-down")
			time.Sleep(time.Minute)
			assert.True(s.t, s.stops(awstest.Request{To: address, Port: 22}, awstest.KindAddress, "no longer has").Paths[0].Dangling)
		},
		"follows an Elastic IP": func(s *shop) {
			e := s.allocate()
			request := awstest.Request{To: *e.PublicIp, Port: 22}
			assert.False(s.t, s.stops(request, awstest.KindAddress, "associated with no").Paths[0].Dangling)
			association := must(s.ec2.AssociateAddress(s.ctx, &ec2.AssociateAddressInput{AllocationId: e.AllocationId, InstanceId: &s.bastion}))(s.t)
			s.flows(request, s.bastion)
			must(s.ec2.DisassociateAddress(s.ctx, &ec2.DisassociateAddressInput{AssociationId: association.AssociationId}))(s.t)
			must(s.ec2.ReleaseAddress(s.ctx, &ec2.ReleaseAddressInput{AllocationId: e.AllocationId}))(s.t)
			assert.True(s.t, s.stops(request, awstest.KindAddress, "no longer has").Paths[0].Dangling)
		},
		"must be for the account": func(s *shop) {
			s.stops(awstest.Request{To: "192.0.2.1", Port: 22}, awstest.KindInternet, "not the account's")
			s.stops(awstest.Request{To: "example.org", Port: 22}, awstest.KindInternet, "not the account's")
		},
	})
}

func TestTrafficBetweenInstances(t *testing.T) {
	cases(t, map[string]func(*shop){
		"is admitted by the sender's group": func(s *shop) {
			for _, to := range []string{s.serverA, s.privateIP(s.serverA), *s.instance(s.serverA).PrivateDnsName} {
				s.flows(awstest.Request{From: s.bastion, To: to, Port: 8080}, s.serverA)
			}
			s.flows(awstest.Request{From: s.bastion, To: s.serverA, Port: 8080, IPv6: true}, s.serverA)
			s.stops(awstest.Request{From: s.serverB, To: s.serverA, Port: 8080}, awstest.KindSecurityGroup, "tcp 8080 from 10.0.129.")
		},
		"loses the sender's group at a public address": func(s *shop) {
			s.admit(s.bastionGroup, 23, *s.serverGroup)
			s.flows(awstest.Request{From: s.serverA, To: s.bastion, Port: 23}, s.bastion)
			s.stops(awstest.Request{From: s.serverA, To: s.publicIP(s.bastion), Port: 23}, awstest.KindSecurityGroup, "from 54.")
		},
		"needs the sender's egress": func(s *shop) {
			s.shutIn(s.bastionGroup)
			s.stops(awstest.Request{From: s.bastion, To: s.serverA, Port: 8080}, awstest.KindSecurityGroup, "tcp 8080 to")
		},
		"meets no ACL within a subnet": func(s *shop) {
			s.deny(s.privateA, inbound, anywhere, 8080, 8080)
			s.flows(awstest.Request{From: s.newServer(s.privateA, s.bastionGroup, false), To: s.serverA, Port: 8080}, s.serverA)
			s.stops(awstest.Request{From: s.bastion, To: s.serverA, Port: 8080}, awstest.KindNetworkACL, *s.privateA)
		},
		"needs a reply only on the ports of Linux": func(s *shop) {
			request := awstest.Request{From: s.bastion, To: s.serverA, Port: 8080}
			s.deny(s.subnetA, inbound, anywhere, 0, 32767)
			s.flows(request, s.serverA)
			s.deny(s.subnetA, inbound, anywhere, 32768, 60999)
			s.stops(request, awstest.KindNetworkACL, "denies the reply from")
		},
		"needs a running sender and an address in use": func(s *shop) {
			s.stops(awstest.Request{From: s.bastion, To: "10.0.200.1", Port: 8080}, awstest.KindAddress, "nothing in")
			address := s.privateIP(s.serverA)
			s.terminate(s.serverA)
			s.stops(awstest.Request{From: s.bastion, To: address, Port: 8080}, awstest.KindAddress, "no longer has")
			s.stops(awstest.Request{From: s.serverA, To: s.bastion, Port: 22}, awstest.KindInstance, "terminated")
		},
	})
}

func (s *shop) call(name string) awstest.Request {
	return awstest.Request{From: s.serverA, To: name, Port: 443}
}

// passes asserts that a request arrives somewhere other than an instance, by a kind of hop.
func (s *shop) passes(r awstest.Request, by, last awstest.Kind) {
	s.t.Helper()
	for _, p := range s.flows(r).Paths {
		assert.Contains(s.t, kindsOf(p), by)
		assert.Equal(s.t, last, p.Last().Kind)
	}
}

func TestTrafficFromAnInstanceToTheInternet(t *testing.T) {
	cases(t, map[string]func(*shop){
		"leaves by a gateway": func(s *shop) {
			s.passes(s.call("example.org"), awstest.KindNATGateway, awstest.KindInternet)
			s.passes(s.call("2001:db8::1"), awstest.KindEgressOnlyGateway, awstest.KindInternet)
			s.passes(awstest.Request{From: s.bastion, To: "192.0.2.1", Port: 443}, awstest.KindInternetGateway, awstest.KindInternet)
		},
		"needs a public address at an internet gateway": func(s *shop) {
			s.reroute(ec2.ReplaceRouteInput{GatewayId: s.gateway})
			s.stops(s.call("example.org"), awstest.KindInternetGateway, "no public address")
		},
		"needs a route": func(s *shop) {
			s.dropDefaultRoute(s.privateTable)
			s.stops(s.call("example.org"), awstest.KindRouteTable, *s.privateA+" has no route")
		},
		"needs the NAT gateway to have a route": func(s *shop) {
			s.dropDefaultRoute(s.publicTable)
			s.stops(s.call("example.org"), awstest.KindRouteTable, *s.subnetB+" has no route")
		},
		"meets the ACL of the NAT gateway's subnet": func(s *shop) {
			s.deny(s.subnetB, inbound, "10.0.0.0/16", 443, 443)
			s.stops(s.call("example.org"), awstest.KindNetworkACL, "denies tcp 443 from 10.0.128.")
			s.deny(s.subnetB, inbound, "203.0.113.0/24", 1024, 65535)
			s.stops(s.call("example.org"), awstest.KindNetworkACL, "denies the reply")
		},
		"needs the NAT gateway to be available": func(s *shop) {
			s.SetTimings(awstest.RealisticTimings())
			nat := s.natIn(s.subnetA)
			s.reroute(ec2.ReplaceRouteInput{NatGatewayId: nat})
			s.stops(s.call("example.org"), awstest.KindNATGateway, "pending")
			time.Sleep(2 * time.Minute)
			s.flows(s.call("example.org"))
			must(s.ec2.DeleteNatGateway(s.ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: nat}))(s.t)
			s.stops(s.call("example.org"), awstest.KindNATGateway, "deleting")
			time.Sleep(time.Minute)
			s.stops(s.call("example.org"), awstest.KindRouteTable, "blackhole")
		},
		"circles at a NAT gateway in a private subnet": func(s *shop) {
			s.reroute(ec2.ReplaceRouteInput{NatGatewayId: s.natIn(s.privateB)})
			s.stops(s.call("example.org"), awstest.KindNATGateway, "circle")
		},
		"passes an instance that acts as a NAT": func(s *shop) {
			s.reroute(ec2.ReplaceRouteInput{InstanceId: &s.bastion})
			s.stops(s.call("example.org"), awstest.KindNetworkInterface, "source and destination check")
			off := &types.AttributeBooleanValue{Value: new(bool)}
			nic := s.instance(s.bastion).NetworkInterfaces[0].NetworkInterfaceId
			must(s.ec2.ModifyNetworkInterfaceAttribute(s.ctx, &ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: nic, SourceDestCheck: off}))(s.t)
			s.stops(s.call("example.org"), awstest.KindSecurityGroup, "tcp 443 from")
			s.admit(s.bastionGroup, 443, "10.0.0.0/16")
			s.passes(s.call("example.org"), awstest.KindNetworkInterface, awstest.KindInternet)
		},
		"takes the most specific route": func(s *shop) {
			s.stops(s.call("172.16.0.1"), awstest.KindAddress, "private address")
			route := &ec2.CreateRouteInput{RouteTableId: s.privateTable, DestinationCidrBlock: str("172.16.0.0/12"), TransitGatewayId: str(s.AddTransitGateway())}
			must(s.ec2.CreateRoute(s.ctx, route))(s.t)
			s.passes(s.call("172.16.0.1"), awstest.KindRouteTable, awstest.KindRemoteNetwork)
		},
	})
}

func (s *shop) addInterfaceEndpoint(service string, groups ...string) *types.VpcEndpoint {
	return must(s.ec2.CreateVpcEndpoint(s.ctx, &ec2.CreateVpcEndpointInput{
		VpcId: s.vpc, VpcEndpointType: "Interface", ServiceName: str("com.amazonaws.us-east-1." + service),
		SubnetIds: []string{*s.privateA, *s.privateB}, SecurityGroupIds: groups, PrivateDnsEnabled: yes,
	}))(s.t).VpcEndpoint
}

func TestTrafficFromAnInstanceToAService(t *testing.T) {
	cases(t, map[string]func(*shop){
		"crosses the internet without an endpoint": func(s *shop) {
			s.passes(s.call(ssmName), awstest.KindNATGateway, awstest.KindService)
		},
		"takes the route of a gateway endpoint": func(s *shop) {
			in := &ec2.CreateVpcEndpointInput{VpcId: s.vpc, ServiceName: str("com.amazonaws.us-east-1.s3"), RouteTableIds: []string{*s.privateTable}}
			must(s.ec2.CreateVpcEndpoint(s.ctx, in))(s.t)
			s.passes(s.call(bucketName), awstest.KindEndpoint, awstest.KindService)
			s.passes(s.call("dynamodb.us-east-1.amazonaws.com"), awstest.KindNATGateway, awstest.KindService)
		},
		"goes to an interface endpoint once that is available": func(s *shop) {
			s.SetTimings(awstest.RealisticTimings())
			s.admit(s.frontGroup, 443, *s.serverGroup)
			e := s.addInterfaceEndpoint("ssm", *s.frontGroup)
			s.addInterfaceEndpoint("ecr.dkr", *s.frontGroup)
			s.passes(s.call(ssmName), awstest.KindNATGateway, awstest.KindService)
			time.Sleep(2 * time.Minute)
			for _, name := range []string{ssmName, *e.DnsEntries[1].DnsName, *e.DnsEntries[2].DnsName, "123456789012.dkr.ecr.us-east-1.amazonaws.com"} {
				s.passes(s.call(name), awstest.KindEndpoint, awstest.KindService)
			}
			s.passes(s.call("ssmmessages.us-east-1.amazonaws.com"), awstest.KindNATGateway, awstest.KindService)
		},
		"is shut out by an endpoint that has only the default group": func(s *shop) {
			e := s.addInterfaceEndpoint("ssm")
			require.Equal(s.t, "default", *e.Groups[0].GroupName)
			s.stops(s.call(ssmName), awstest.KindSecurityGroup, *e.Groups[0].GroupId)
			s.passes(awstest.Request{From: s.launch(s.launchInput()), To: ssmName, Port: 443}, awstest.KindEndpoint, awstest.KindService)
		},
	})
}

func BenchmarkReach(b *testing.B) {
	s := newShop(newScene(b))
	s.flows(www, s.serverA, s.serverB)
	b.ReportAllocs()
	for b.Loop() {
		s.Reach(www)
	}
}
