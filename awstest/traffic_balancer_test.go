package awstest_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

func TestTrafficThroughAnApplicationLoadBalancer(t *testing.T) {
	cases(t, map[string]func(*shop){
		"needs its group and a listener": func(s *shop) {
			request := awstest.Request{To: www.To, Port: 81}
			s.stops(request, awstest.KindSecurityGroup, *s.frontGroup)
			s.admit(s.frontGroup, 81, anywhere)
			s.stops(request, awstest.KindLoadBalancer, "no listener takes tcp 81")
		},
		"needs it to be active, and a target to be healthy": func(s *shop) {
			s.SetTimings(awstest.RealisticTimings())
			lb := s.newFront("new", nil)
			s.addListener(lb, "HTTP", forwardAction(s.newTargets("new", "HTTP", 8080, s.serverA)))
			request := awstest.Request{To: *lb.DNSName, Port: 80}
			s.stops(request, awstest.KindLoadBalancer, "provisioning")
			time.Sleep(150 * time.Second)
			s.stops(request, awstest.KindTargetGroup, "no target is healthy")
			time.Sleep(30 * time.Second)
			s.flows(request, s.serverA)
			s.stops(awstest.Request{To: *lb.DNSName, Port: 80, IPv6: true}, awstest.KindLoadBalancer, "no IPv6 address")
		},
		"is lost at a node in a private subnet": func(s *shop) {
			must(s.elbv2.SetSubnets(s.ctx, &elbv2.SetSubnetsInput{LoadBalancerArn: s.front.LoadBalancerArn, Subnets: []string{*s.subnetA, *s.privateB}}))(s.t)
			s.falters(www, *s.privateB+" has no route")
		},
		"comes from the VPC alone, if it is internal": func(s *shop) {
			lb := s.newFront("inner", func(in *elbv2.CreateLoadBalancerInput) { in.Scheme, in.IpAddressType = "internal", "dualstack" })
			s.addListener(lb, "HTTP", fixedAction("200"))
			s.flows(awstest.Request{From: s.serverA, To: *lb.DNSName, Port: 80})
			s.flows(awstest.Request{From: s.serverA, To: *lb.DNSName, Port: 80, IPv6: true})
			s.stops(awstest.Request{To: *lb.DNSName, Port: 80}, awstest.KindAddress, "private address")
			s.stops(awstest.Request{To: *lb.DNSName, Port: 80, IPv6: true}, awstest.KindLoadBalancer, "denies IPv6")
		},
		"goes to each group that has a weight": func(s *shop) {
			empty := s.newTargets("empty", "HTTP", 8080)
			s.setActions(weightedAction(s.targetGroup, 1, empty, 0))
			s.flows(www, s.serverA, s.serverB)
			s.setActions(weightedAction(s.targetGroup, 999, empty, 1))
			s.falters(www, "no target is healthy")
			s.setActions(weightedAction(s.targetGroup, 0, empty, 0))
			s.stops(www, awstest.KindListener, "no target group has a weight")
		},
		"avoids targets that drain or fail": func(s *shop) {
			s.SetTimings(awstest.Timings{TargetDrain: time.Hour})
			must(s.elbv2.DeregisterTargets(s.ctx, &elbv2.DeregisterTargetsInput{TargetGroupArn: s.targetGroup, Targets: []types.TargetDescription{{Id: &s.serverA}}}))(s.t)
			s.flows(www, s.serverB)
			s.FailHealthChecks(s.serverB)
			s.stops(www, awstest.KindTargetGroup, "no target is healthy")
		},
		"avoids a target in a zone that it lacks": func(s *shop) {
			far := s.newSubnet("10.0.130.0/24", "us-east-1c")
			in := s.launchInput()
			in.SubnetId, in.SecurityGroupIds = far, []string{*s.serverGroup}
			s.setActions(forwardAction(s.newTargets("far", "HTTP", 8080, s.serverA, s.launch(in))))
			s.flows(www, s.serverA)
		},
		"goes to addresses as targets": func(s *shop) {
			s.setActions(forwardAction(s.newTargets("pods", "HTTP", 8080, s.privateIP(s.serverA), "10.0.128.200")))
			assert.Contains(s.t, s.flows(www, s.serverA).String(), "address 10.0.128.200")
		},
		"arrives at an answer below 400": func(s *shop) {
			s.setActions(types.Action{Type: "redirect", RedirectConfig: &types.RedirectActionConfig{Protocol: str("HTTPS"), StatusCode: "HTTP_301"}})
			assert.Equal(s.t, 301, s.flows(www).Paths[0].Status)
			s.setActions(fixedAction("403"))
			p := s.stops(www, awstest.KindListener, "").Paths[0]
			assert.Equal(s.t, []any{awstest.Answered, 403}, []any{p.Outcome, p.Status})
		},
		"needs a login, unless that is optional": func(s *shop) {
			login := &types.AuthenticateOidcActionConfig{
				Issuer: str("a"), AuthorizationEndpoint: str("a"), TokenEndpoint: str("a"), UserInfoEndpoint: str("a"), ClientId: str("a"), ClientSecret: str("a"),
			}
			s.admit(s.frontGroup, 443, anywhere)
			secure := &elbv2.ModifyListenerInput{ListenerArn: s.listener, Protocol: "HTTPS", Port: i32(443), Certificates: []types.Certificate{{CertificateArn: str(s.AddCertificate())}}}
			must(s.elbv2.ModifyListener(s.ctx, secure))(s.t)
			s.setActions(types.Action{Type: "authenticate-oidc", AuthenticateOidcConfig: login}, forwardAction(s.targetGroup))
			request := awstest.Request{To: www.To, Port: 443}
			assert.Equal(s.t, 302, s.stops(request, awstest.KindLogin, "not logged in").Paths[0].Status)
			s.flows(awstest.Request{To: www.To, Port: 443, LoggedIn: true}, s.serverA, s.serverB)
			login.OnUnauthenticatedRequest = "allow"
			s.setActions(types.Action{Type: "authenticate-oidc", AuthenticateOidcConfig: login}, forwardAction(s.targetGroup))
			s.flows(request, s.serverA, s.serverB)
		},
	})
}

func TestTheFirstRuleWhoseConditionsHoldAnswers(t *testing.T) {
	visit(t, func(t *testing.T, s *shop) {
		path := func(patterns ...string) types.RuleCondition {
			return types.RuleCondition{Field: str("path-pattern"), Values: patterns}
		}
		s.addRule(10, fixedAction("210"), path("/api/*"))
		s.addRule(2, fixedAction("202"), path("/api/v?", "/old"))
		s.addRule(3, fixedAction("203"), types.RuleCondition{Field: str("host-header"), HostHeaderConfig: &types.HostHeaderConditionConfig{Values: []string{"*.Example.org"}}})
		s.addRule(4, fixedAction("204"), path("/form"),
			types.RuleCondition{Field: str("http-request-method"), HttpRequestMethodConfig: &types.HttpRequestMethodConditionConfig{Values: []string{"POST"}}})
		s.addRule(5, fixedAction("205"), types.RuleCondition{Field: str("http-header"), HttpHeaderConfig: &types.HttpHeaderConditionConfig{HttpHeaderName: str("X-Canary"), Values: []string{"y*"}}})
		s.addRule(6, fixedAction("206"), types.RuleCondition{Field: str("query-string"), QueryStringConfig: &types.QueryStringConditionConfig{
			Values: []types.QueryStringKeyValuePair{{Key: str("v"), Value: str("2")}, {Value: str("beta")}},
		}})
		s.addRule(7, fixedAction("207"), types.RuleCondition{Field: str("source-ip"), SourceIpConfig: &types.SourceIpConditionConfig{Values: []string{"192.0.2.0/24"}}})
		s.addRule(8, fixedAction("208"), types.RuleCondition{Field: str("path-pattern"), RegexValues: []string{`^/\d+$`}})
		s.addRule(9, fixedAction("209"), path("/www"), types.RuleCondition{Field: str("host-header"), Values: []string{www.To}})
		const forwarded = 0
		for _, test := range []struct {
			request awstest.Request
			status  int
		}{
			{awstest.Request{Path: "/api/v1"}, 202},
			{awstest.Request{Path: "/old"}, 202},
			{awstest.Request{Path: "/api/v"}, 210},
			{awstest.Request{Path: "/api/v1/a"}, 210},
			{awstest.Request{Path: "/API/v1"}, forwarded},
			{awstest.Request{Host: "A.example.org:80"}, 203},
			{awstest.Request{Host: "example.org"}, forwarded},
			{awstest.Request{Path: "/form", Method: "POST"}, 204},
			{awstest.Request{Path: "/form"}, forwarded},
			{awstest.Request{Headers: map[string]string{"x-canary": "Yes"}}, 205},
			{awstest.Request{Headers: map[string]string{"x-other": "yes"}}, forwarded},
			{awstest.Request{Query: map[string]string{"V": "2"}}, 206},
			{awstest.Request{Query: map[string]string{"any": "beta"}}, 206},
			{awstest.Request{Query: map[string]string{"w": "2"}}, forwarded},
			{awstest.Request{Source: netip.MustParseAddr("192.0.2.1")}, 207},
			{awstest.Request{Path: "/12"}, 208},
			{awstest.Request{Path: "/www"}, 209},
		} {
			test.request.To, test.request.Port = www.To, www.Port
			trace := s.Reach(test.request)
			require.True(t, trace.Flows(), "%s", trace)
			assert.Equal(t, test.status, trace.Paths[0].Status, "%+v", test.request)
		}
	})
}

// newNetworkFront returns a request to a network load balancer without a group, and its target group.
func (s *shop) newNetworkFront(scheme types.LoadBalancerSchemeEnum, targets ...string) (awstest.Request, *string) {
	lb := s.newFront("net", func(in *elbv2.CreateLoadBalancerInput) {
		in.Type, in.Scheme, in.SecurityGroups = "network", scheme, nil
	})
	group := s.newTargets("net", "TCP", 9000, targets...)
	s.addListener(lb, "TCP", forwardAction(group))
	s.admit(s.serverGroup, 9000, "10.0.0.0/16")
	return awstest.Request{To: *lb.DNSName, Port: 80}, group
}

func TestTrafficThroughANetworkLoadBalancer(t *testing.T) {
	cases(t, map[string]func(*shop){
		"shows the target the client's address": func(s *shop) {
			request, group := s.newNetworkFront("internet-facing", s.serverA, s.serverB)
			s.stops(request, awstest.KindSecurityGroup, "tcp 9000 from 198.51.100.7")
			require.Equal(s.t, "ok", s.setTargetAttribute(group, "preserve_client_ip.enabled", "false"))
			s.flows(request, s.serverA, s.serverB)
			request.Protocol = "udp"
			s.stops(request, awstest.KindLoadBalancer, "no listener takes udp 80")
		},
		"is admitted by its group, whatever address the target sees": func(s *shop) {
			lb := s.newFront("net", func(in *elbv2.CreateLoadBalancerInput) { in.Type = "network" })
			s.addListener(lb, "TCP", forwardAction(s.newTargets("net", "TCP", 8080, s.serverA)))
			request := awstest.Request{To: *lb.DNSName, Port: 80}
			s.flows(request, s.serverA)
			s.deny(s.privateA, inbound, "198.51.100.0/24", 8080, 8080)
			s.stops(request, awstest.KindNetworkACL, "from 198.51.100.7")
		},
		"cannot turn back to its client": func(s *shop) {
			request, group := s.newNetworkFront("internal", s.serverA, s.serverB)
			request.From = s.serverA
			s.falters(request, "the client is the target")
			require.Equal(s.t, "ok", s.setTargetAttribute(group, "preserve_client_ip.enabled", "false"))
			s.flows(request, s.serverA, s.serverB)
		},
		"stays in a node's zone": func(s *shop) {
			request, group := s.newNetworkFront("internal", s.serverA)
			request.From = s.bastion
			assert.Len(s.t, s.flows(request, s.serverA).Paths, 1, "The name leaves out the node that has no target.")
			nodes := must(s.ec2.DescribeNetworkInterfaces(s.ctx, &ec2.DescribeNetworkInterfacesInput{
				Filters: append(filter("interface-type", "network_load_balancer"), filter("subnet-id", *s.subnetB)...),
			}))(s.t)
			idle := awstest.Request{From: s.bastion, To: *nodes.NetworkInterfaces[0].PrivateIpAddress, Port: 80}
			s.stops(idle, awstest.KindTargetGroup, "cross-zone")
			require.Equal(s.t, "ok", s.setTargetAttribute(group, "load_balancing.cross_zone.enabled", "true"))
			s.flows(idle, s.serverA)
			assert.Len(s.t, s.flows(request, s.serverA).Paths, 2)
		},
	})
}

// newClassicFront returns a request to a classic load balancer that forwards to the servers, and checks them on a port.
func (s *shop) newClassicFront(check string) awstest.Request {
	lb := must(s.elb.CreateLoadBalancer(s.ctx, &elb.CreateLoadBalancerInput{
		LoadBalancerName: str("classic"), Subnets: []string{*s.subnetA, *s.subnetB}, SecurityGroups: []string{*s.frontGroup},
		Listeners: []classictypes.Listener{{Protocol: str("TCP"), LoadBalancerPort: 80, InstancePort: i32(8080)}},
	}))(s.t)
	must(s.elb.ConfigureHealthCheck(s.ctx, &elb.ConfigureHealthCheckInput{LoadBalancerName: str("classic"), HealthCheck: &classictypes.HealthCheck{
		Target: &check, Interval: i32(10), Timeout: i32(5), HealthyThreshold: i32(3), UnhealthyThreshold: i32(2),
	}}))(s.t)
	must(s.elb.RegisterInstancesWithLoadBalancer(s.ctx, &elb.RegisterInstancesWithLoadBalancerInput{
		LoadBalancerName: str("classic"), Instances: []classictypes.Instance{{InstanceId: &s.serverA}, {InstanceId: &s.serverB}},
	}))(s.t)
	return awstest.Request{To: *lb.DNSName, Port: 80}
}

func TestTrafficThroughAClassicLoadBalancer(t *testing.T) {
	visit(t, func(t *testing.T, s *shop) {
		request := s.newClassicFront("TCP:8080")
		assert.Len(t, s.flows(request, s.serverA, s.serverB).Paths, 2)
		s.admit(s.frontGroup, 81, anywhere)
		s.stops(awstest.Request{To: request.To, Port: 81}, awstest.KindClassicLoadBalancer, "no listener")
		s.FailHealthChecks(s.serverA)
		s.flows(request, s.serverB)
		s.FailHealthChecks(s.serverB)
		s.stops(request, awstest.KindClassicLoadBalancer, "no target is healthy")
	})
}

func TestAWeightedTargetGroupIsStickyOnlyBehindAStickyAction(t *testing.T) {
	visit(t, func(t *testing.T, s *shop) {
		other := s.newTargets("other", "HTTP", 8080)
		weighted := weightedAction(s.targetGroup, 1, other, 0)
		s.addRule(1, weighted, types.RuleCondition{Field: str("path-pattern"), Values: []string{"/a"}})
		assert.Equal(t, "InvalidConfigurationRequest", s.setTargetAttribute(other, "stickiness.enabled", "true"))
		rule := must(s.elbv2.DescribeRules(s.ctx, &elbv2.DescribeRulesInput{ListenerArn: s.listener}))(t).Rules[0]
		must(s.elbv2.DeleteRule(s.ctx, &elbv2.DeleteRuleInput{RuleArn: rule.RuleArn}))(t)

		s.setActions(weighted)
		assert.Equal(t, "InvalidConfigurationRequest", s.setTargetAttribute(other, "stickiness.enabled", "true"))
		weighted.ForwardConfig.TargetGroupStickinessConfig = &types.TargetGroupStickinessConfig{Enabled: yes, DurationSeconds: i32(60)}
		s.setActions(weighted)
		assert.Equal(t, "ok", s.setTargetAttribute(other, "stickiness.enabled", "true"))
	})
}
