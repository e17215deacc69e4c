package awstest_test

import (
	"cmp"
	"net/netip"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

const anywhere, anywhereIPv6 = "0.0.0.0/0", "::/0"

// shop is a dual-stack web service. The name www.example.com is an alias of an application load
// balancer in the scene's two subnets, which are public. It forwards port 80 to port 8080 of a
// server in a private subnet of each zone. A bastion with a public address admits port 22.
type shop struct {
	*scene
	dns                       *route53.Client
	privateA, privateB        *string
	publicTable, privateTable *string
	nat                       *string
	frontGroup, serverGroup   *string
	bastionGroup              *string
	serverA, serverB, bastion string
	front                     types.LoadBalancer
	targetGroup, listener     *string
	zone                      *string
}

// visit runs a test on a shop, in simulated time.
func visit(t *testing.T, test func(*testing.T, *shop)) {
	t.Helper()
	play(t, func(t *testing.T, s *scene) { test(t, newShop(s)) })
}

func newShop(scene *scene) *shop {
	s := &shop{scene: scene, dns: route53.NewFromConfig(scene.Config())}
	s.buildNetwork()
	s.frontGroup, s.serverGroup, s.bastionGroup = s.newGroup("front"), s.newGroup("server"), s.newGroup("bastion")
	s.admit(s.frontGroup, 80, anywhere, anywhereIPv6)
	s.admit(s.serverGroup, 8080, *s.frontGroup, *s.bastionGroup)
	s.admit(s.bastionGroup, 22, anywhere, anywhereIPv6)
	s.serverA, s.serverB = s.newServer(s.privateA, s.serverGroup, false), s.newServer(s.privateB, s.serverGroup, false)
	s.bastion = s.newServer(s.subnetA, s.bastionGroup, true)
	s.front = s.newFront("front", func(in *elbv2.CreateLoadBalancerInput) { in.IpAddressType = "dualstack" })
	s.targetGroup = s.newTargets("web", "HTTP", 8080, s.serverA, s.serverB)
	s.listener = s.addListener(s.front, "HTTP", forwardAction(s.targetGroup))
	s.zone = s.newZone("example.com", nil)
	s.change(s.zone, "CREATE", alias("www.example.com", "A", s.front), alias("www.example.com", "AAAA", s.front))
	return s
}

func (s *shop) buildNetwork() {
	s.privateA, s.privateB = s.newSubnet("10.0.128.0/24", "us-east-1a"), s.newSubnet("10.0.129.0/24", "us-east-1b")
	must(s.ec2.ModifyVpcAttribute(s.ctx, &ec2.ModifyVpcAttributeInput{VpcId: s.vpc, EnableDnsHostnames: &ec2types.AttributeBooleanValue{Value: yes}}))(s.t)
	must(s.ec2.AssociateVpcCidrBlock(s.ctx, &ec2.AssociateVpcCidrBlockInput{VpcId: s.vpc, AmazonProvidedIpv6CidrBlock: yes}))(s.t)
	vpc := must(s.ec2.DescribeVpcs(s.ctx, nil))(s.t).Vpcs[0]
	block := netip.MustParsePrefix(*vpc.Ipv6CidrBlockAssociationSet[0].Ipv6CidrBlock).Addr().As16()
	s.publicTable, s.privateTable = s.newTable(), s.newTable()
	for i, subnet := range []*string{s.subnetA, s.subnetB, s.privateA, s.privateB} {
		block[7] = byte(i)
		cidr, table := netip.PrefixFrom(netip.AddrFrom16(block), 64).String(), []*string{s.publicTable, s.privateTable}[i/2]
		must(s.ec2.AssociateSubnetCidrBlock(s.ctx, &ec2.AssociateSubnetCidrBlockInput{SubnetId: subnet, Ipv6CidrBlock: &cidr}))(s.t)
		must(s.ec2.AssociateRouteTable(s.ctx, &ec2.AssociateRouteTableInput{SubnetId: subnet, RouteTableId: table}))(s.t)
	}
	s.nat = s.natIn(s.subnetB)
	egress := must(s.ec2.CreateEgressOnlyInternetGateway(s.ctx, &ec2.CreateEgressOnlyInternetGatewayInput{VpcId: s.vpc}))(s.t).EgressOnlyInternetGateway
	for _, route := range []ec2.CreateRouteInput{
		{RouteTableId: s.publicTable, DestinationCidrBlock: str(anywhere), GatewayId: s.gateway},
		{RouteTableId: s.publicTable, DestinationIpv6CidrBlock: str(anywhereIPv6), GatewayId: s.gateway},
		{RouteTableId: s.privateTable, DestinationCidrBlock: str(anywhere), NatGatewayId: s.nat},
		{RouteTableId: s.privateTable, DestinationIpv6CidrBlock: str(anywhereIPv6), EgressOnlyInternetGatewayId: egress.EgressOnlyInternetGatewayId},
	} {
		must(s.ec2.CreateRoute(s.ctx, &route))(s.t)
	}
}

func (s *shop) newTable() *string {
	return must(s.ec2.CreateRouteTable(s.ctx, &ec2.CreateRouteTableInput{VpcId: s.vpc}))(s.t).RouteTable.RouteTableId
}

func (s *shop) allocate() *ec2.AllocateAddressOutput {
	return must(s.ec2.AllocateAddress(s.ctx, nil))(s.t)
}

func (s *shop) natIn(subnet *string) *string {
	in := &ec2.CreateNatGatewayInput{SubnetId: subnet, AllocationId: s.allocate().AllocationId}
	return must(s.ec2.CreateNatGateway(s.ctx, in))(s.t).NatGateway.NatGatewayId
}

// reroute changes the default route of the private subnets.
func (s *shop) reroute(in ec2.ReplaceRouteInput) {
	in.RouteTableId, in.DestinationCidrBlock = s.privateTable, str(anywhere)
	must(s.ec2.ReplaceRoute(s.ctx, &in))(s.t)
}

func (s *shop) dropDefaultRoute(table *string) {
	must(s.ec2.DeleteRoute(s.ctx, &ec2.DeleteRouteInput{RouteTableId: table, DestinationCidrBlock: str(anywhere)}))(s.t)
}

func (s *shop) newServer(subnet, group *string, public bool) string {
	in := s.launchInput()
	in.SubnetId, in.NetworkInterfaces = nil, []ec2types.InstanceNetworkInterfaceSpecification{{
		DeviceIndex: i32(0), SubnetId: subnet, Groups: []string{*group}, AssociatePublicIpAddress: &public, Ipv6AddressCount: i32(1),
	}}
	return s.launch(in)
}

func portRule(protocol string, port int32, peers ...string) []ec2types.IpPermission {
	p := ec2types.IpPermission{IpProtocol: &protocol, FromPort: &port, ToPort: &port}
	for _, peer := range peers {
		switch {
		case strings.HasPrefix(peer, "sg-"):
			p.UserIdGroupPairs = append(p.UserIdGroupPairs, ec2types.UserIdGroupPair{GroupId: &peer})
		case strings.HasPrefix(peer, "pl-"):
			p.PrefixListIds = append(p.PrefixListIds, ec2types.PrefixListId{PrefixListId: &peer})
		case strings.Contains(peer, ":"):
			p.Ipv6Ranges = append(p.Ipv6Ranges, ec2types.Ipv6Range{CidrIpv6: &peer})
		default:
			p.IpRanges = append(p.IpRanges, ec2types.IpRange{CidrIp: &peer})
		}
	}
	return []ec2types.IpPermission{p}
}

func (s *scene) admit(group *string, port int32, peers ...string) {
	in := &ec2.AuthorizeSecurityGroupIngressInput{GroupId: group, IpPermissions: portRule("tcp", port, peers...)}
	must(s.ec2.AuthorizeSecurityGroupIngress(s.ctx, in))(s.t)
}

func (s *shop) shutOut(group *string, port int32, peers ...string) {
	in := &ec2.RevokeSecurityGroupIngressInput{GroupId: group, IpPermissions: portRule("tcp", port, peers...)}
	must(s.ec2.RevokeSecurityGroupIngress(s.ctx, in))(s.t)
}

func (s *shop) shutIn(group *string) {
	in := &ec2.RevokeSecurityGroupEgressInput{GroupId: group, IpPermissions: portRule("-1", -1, anywhere, anywhereIPv6)}
	must(s.ec2.RevokeSecurityGroupEgress(s.ctx, in))(s.t)
}

const inbound, outbound = false, true

// deny puts an entry for some TCP ports before those that allow everything, in a new ACL of a subnet.
func (s *shop) deny(subnet *string, egress bool, cidr string, from, to int32) {
	acl := must(s.ec2.CreateNetworkAcl(s.ctx, &ec2.CreateNetworkAclInput{VpcId: s.vpc}))(s.t).NetworkAcl.NetworkAclId
	for _, entry := range []ec2.CreateNetworkAclEntryInput{
		{Egress: new(bool), RuleNumber: i32(100), RuleAction: "allow", Protocol: str("-1"), CidrBlock: str(anywhere)},
		{Egress: yes, RuleNumber: i32(100), RuleAction: "allow", Protocol: str("-1"), CidrBlock: str(anywhere)},
		{Egress: &egress, RuleNumber: i32(90), RuleAction: "deny", Protocol: str("6"), CidrBlock: &cidr, PortRange: &ec2types.PortRange{From: &from, To: &to}},
	} {
		entry.NetworkAclId = acl
		must(s.ec2.CreateNetworkAclEntry(s.ctx, &entry))(s.t)
	}
	old := must(s.ec2.DescribeNetworkAcls(s.ctx, &ec2.DescribeNetworkAclsInput{Filters: filter("association.subnet-id", *subnet)}))(s.t)
	for _, as := range old.NetworkAcls[0].Associations {
		if *as.SubnetId == *subnet {
			must(s.ec2.ReplaceNetworkAclAssociation(s.ctx, &ec2.ReplaceNetworkAclAssociationInput{AssociationId: as.NetworkAclAssociationId, NetworkAclId: acl}))(s.t)
		}
	}
}

func (s *shop) newFront(name string, change func(*elbv2.CreateLoadBalancerInput)) types.LoadBalancer {
	in := &elbv2.CreateLoadBalancerInput{Name: &name, Subnets: []string{*s.subnetA, *s.subnetB}, SecurityGroups: []string{*s.frontGroup}}
	if change != nil {
		change(in)
	}
	return must(s.elbv2.CreateLoadBalancer(s.ctx, in))(s.t).LoadBalancers[0]
}

func (s *shop) newTargets(name string, protocol types.ProtocolEnum, port int32, ids ...string) *string {
	in := &elbv2.CreateTargetGroupInput{Name: &name, VpcId: s.vpc, Protocol: protocol, Port: &port}
	if len(ids) > 0 && !strings.HasPrefix(ids[0], "i-") {
		in.TargetType = "ip"
	}
	arn := must(s.elbv2.CreateTargetGroup(s.ctx, in))(s.t).TargetGroups[0].TargetGroupArn
	for _, id := range ids {
		must(s.elbv2.RegisterTargets(s.ctx, &elbv2.RegisterTargetsInput{TargetGroupArn: arn, Targets: []types.TargetDescription{{Id: &id}}}))(s.t)
	}
	return arn
}

func (s *shop) setTargetAttribute(arn *string, key, value string) string {
	attributes := []types.TargetGroupAttribute{{Key: &key, Value: &value}}
	return code(s.elbv2.ModifyTargetGroupAttributes(s.ctx, &elbv2.ModifyTargetGroupAttributesInput{TargetGroupArn: arn, Attributes: attributes}))
}

func forwardAction(arn *string) types.Action {
	return types.Action{Type: "forward", TargetGroupArn: arn}
}

func weightedAction(first *string, firstWeight int32, second *string, secondWeight int32) types.Action {
	return types.Action{Type: "forward", ForwardConfig: &types.ForwardActionConfig{TargetGroups: []types.TargetGroupTuple{
		{TargetGroupArn: first, Weight: &firstWeight}, {TargetGroupArn: second, Weight: &secondWeight},
	}}}
}

func fixedAction(status string) types.Action {
	return types.Action{Type: "fixed-response", FixedResponseConfig: &types.FixedResponseActionConfig{StatusCode: &status}}
}

// addListener listens on port 80.
func (s *shop) addListener(lb types.LoadBalancer, protocol types.ProtocolEnum, actions ...types.Action) *string {
	in := &elbv2.CreateListenerInput{LoadBalancerArn: lb.LoadBalancerArn, Protocol: protocol, Port: i32(80), DefaultActions: actions}
	return must(s.elbv2.CreateListener(s.ctx, in))(s.t).Listeners[0].ListenerArn
}

func (s *shop) setActions(actions ...types.Action) {
	must(s.elbv2.ModifyListener(s.ctx, &elbv2.ModifyListenerInput{ListenerArn: s.listener, DefaultActions: actions}))(s.t)
}

func (s *shop) addRule(priority int32, action types.Action, conditions ...types.RuleCondition) {
	in := &elbv2.CreateRuleInput{ListenerArn: s.listener, Priority: &priority, Conditions: conditions, Actions: []types.Action{action}}
	must(s.elbv2.CreateRule(s.ctx, in))(s.t)
}

// newZone makes a private zone if it is given a VPC.
func (s *shop) newZone(domain string, vpc *string) *string {
	in := &route53.CreateHostedZoneInput{Name: &domain, CallerReference: str(domain + *cmp.Or(vpc, str("")))}
	if vpc != nil {
		in.VPC = &dnstypes.VPC{VPCId: vpc, VPCRegion: awstest.DefaultRegion}
	}
	return must(s.dns.CreateHostedZone(s.ctx, in))(s.t).HostedZone.Id
}

func alias(name string, recordType dnstypes.RRType, lb types.LoadBalancer) dnstypes.ResourceRecordSet {
	target := &dnstypes.AliasTarget{DNSName: str("dualstack." + *lb.DNSName), HostedZoneId: lb.CanonicalHostedZoneId}
	return dnstypes.ResourceRecordSet{Name: &name, Type: recordType, AliasTarget: target}
}

// record has a TTL of five minutes.
func record(name string, recordType dnstypes.RRType, value string) dnstypes.ResourceRecordSet {
	ttl := int64(300)
	return dnstypes.ResourceRecordSet{Name: &name, Type: recordType, TTL: &ttl, ResourceRecords: []dnstypes.ResourceRecord{{Value: &value}}}
}

func (s *shop) change(zone *string, action dnstypes.ChangeAction, records ...dnstypes.ResourceRecordSet) {
	batch := &dnstypes.ChangeBatch{}
	for _, r := range records {
		batch.Changes = append(batch.Changes, dnstypes.Change{Action: action, ResourceRecordSet: &r})
	}
	must(s.dns.ChangeResourceRecordSets(s.ctx, &route53.ChangeResourceRecordSetsInput{HostedZoneId: zone, ChangeBatch: batch}))(s.t)
}

func (s *shop) publicIP(id string) string  { return *s.instance(id).PublicIpAddress }
func (s *shop) privateIP(id string) string { return *s.instance(id).PrivateIpAddress }

var www = awstest.Request{To: "www.example.com", Port: 80}

// flows asserts that a request arrives, at exactly these instances.
func (s *shop) flows(r awstest.Request, instances ...string) awstest.Trace {
	s.t.Helper()
	trace := s.Reach(r)
	require.True(s.t, trace.Flows(), "%s", trace)
	assert.False(s.t, trace.Denied())
	assert.ElementsMatch(s.t, instances, trace.Instances(), "%s", trace)
	return trace
}

// stops asserts that every path of a request stops at a kind of hop, for a reason that has a text.
func (s *shop) stops(r awstest.Request, kind awstest.Kind, reason string) awstest.Trace {
	s.t.Helper()
	trace := s.Reach(r)
	require.True(s.t, trace.Denied(), "%s", trace)
	assert.False(s.t, trace.Flows())
	for _, p := range trace.Paths {
		assert.Equal(s.t, kind, p.Last().Kind, "%s", p)
		assert.Contains(s.t, p.Reason, reason)
	}
	return trace
}

// falters asserts that some paths of a request arrive, and that others stop for a reason that has a text.
func (s *shop) falters(r awstest.Request, reason string) {
	s.t.Helper()
	trace := s.Reach(r)
	assert.False(s.t, trace.Flows() || trace.Denied(), "%s", trace)
	assert.Contains(s.t, trace.String(), reason)
}

func kindsOf(p awstest.Path) (kinds []awstest.Kind) {
	for _, hop := range p.Hops {
		kinds = append(kinds, hop.Kind)
	}
	return kinds
}
