package awstest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// What a load balancer's node does with a connection that has entered it.

const (
	crossZone      = "load_balancing.cross_zone.enabled"
	noTarget       = "no target is healthy"
	noTargetInZone = "no target in the node's zone is healthy, and cross-zone load balancing is off"
)

func (t *tracer) balance(c connection, b *balancer) {
	hop := Hop{KindLoadBalancer, b.id, c.to.nic.zone}
	i := b.listenerOn(c.port)
	switch {
	case b.state != "active":
		t.stop(hop, "the load balancer is %s", b.state)
	case c.from.nic == nil && c.to.addr.Is6() && b.schema().valueOf(b.attributes, denyGatewayTraffic) == "true":
		t.stop(hop, "the load balancer denies IPv6 traffic from an internet gateway")
	case i < 0 || !b.listeners[i].takes(c.protocol):
		t.stop(hop, "no listener takes %s %d", c.protocol, c.port)
	default:
		l := &b.listeners[i]
		t.pass(hop)
		hop, actions := Hop{KindListener, l.arn, strconv.Itoa(int(l.port))}, l.actions
		if r := t.matchingRule(l, c); r != nil {
			t.pass(hop)
			hop, actions = Hop{KindListenerRule, r.arn, strconv.Itoa(int(r.priority))}, r.actions
		}
		t.act(c, b, hop, actions)
	}
}

func (l *listener) takes(protocol string) bool {
	return l.protocol == types.ProtocolEnumTcpUdp || (l.protocol == types.ProtocolEnumUdp) == (protocol == udp)
}

// act performs the actions of a listener or a rule, which is the hop. Logins come first.
func (t *tracer) act(c connection, b *balancer, hop Hop, actions []types.Action) {
	var last *types.Action
	for i := range actions {
		action := &actions[i]
		if !strings.HasPrefix(string(action.Type), "authenticate-") {
			last = action
			continue
		}
		t.pass(hop)
		hop = Hop{KindLogin, hop.ID, string(action.Type)}
		if status := loginStatus(action); status != 0 && !t.request.LoggedIn {
			t.end(hop, Path{Outcome: Stopped, Reason: "the client has not logged in", Status: status})
			return
		}
	}
	switch {
	case last.RedirectConfig != nil:
		t.answerWith(hop, strings.TrimPrefix(string(last.RedirectConfig.StatusCode), "HTTP_"))
	case last.FixedResponseConfig != nil:
		t.answerWith(hop, val(last.FixedResponseConfig.StatusCode))
	default:
		weighted := keep(last.ForwardConfig.TargetGroups, func(g types.TargetGroupTuple) bool { return val(g.Weight) > 0 })
		if len(weighted) == 0 {
			t.stop(hop, "no target group has a weight")
		}
		t.pass(hop)
		branch(t, weighted, func(g types.TargetGroupTuple) {
			t.forward(c, b, t.targetGroups.Get(targetGroupName(*g.TargetGroupArn)))
		})
	}
}

// loginStatus returns the answer to a client without a session, or zero if the login lets it pass.
func loginStatus(action *types.Action) int {
	oidc, cognito := val(action.AuthenticateOidcConfig), val(action.AuthenticateCognitoConfig)
	switch cmp.Or(string(oidc.OnUnauthenticatedRequest), string(cognito.OnUnauthenticatedRequest)) {
	case "allow":
		return 0
	case "deny":
		return 401
	default:
		return 302
	}
}

func (t *tracer) answerWith(hop Hop, code string) {
	status, _ := strconv.Atoi(code) // It was checked when it was stored.
	t.end(hop, Path{Outcome: Answered, Status: status})
}

func (b *balancer) crossesZones(g *targetGroup) bool {
	if own := g.attributes[crossZone]; own == "true" || own == "false" {
		return own == "true"
	}
	return !b.isNetwork() || b.attributes[crossZone] == "true"
}

func (g *targetGroup) isIPv6() bool { return g.addressType == types.TargetGroupIpAddressTypeEnumIpv6 }

func (t *tracer) forward(c connection, b *balancer, g *targetGroup) {
	onward := connection{from: t.hostOf(c.to.nic, g.isIPv6()), protocol: c.protocol, replyPorts: ephemeralPorts}
	var client host
	if b.isNetwork() && c.from.addr.Is6() == g.isIPv6() && g.schema().valueOf(g.attributes, preserveClientIP) == "true" {
		client, onward.replyPorts = c.from, c.replyPorts
	}
	targets := t.choose(Hop{KindTargetGroup, g.id, ""}, g.checker(b), c.to.nic)
	branch(t, targets, func(to target) {
		onward.port = to.port
		t.sendToTarget(onward, to, client)
	})
}

func (t *tracer) balanceClassic(c connection, lb *classic) {
	hop := Hop{KindClassicLoadBalancer, lb.id, c.to.nic.zone}
	i, listens := lb.listenerOn(c.port)
	if !listens || c.protocol != tcp {
		t.stop(hop, "no listener takes %s %d", c.protocol, c.port)
		return
	}
	onward := connection{from: t.hostOf(c.to.nic, false), protocol: tcp, port: lb.listeners[i].instancePort, replyPorts: ephemeralPorts}
	branch(t, t.choose(hop, lb.checker(), c.to.nic), func(to target) { t.sendToTarget(onward, to, host{}) })
}

// choose passes the hop that has the targets, and returns those to which a node sends.
func (t *tracer) choose(hop Hop, c checker, node *networkInterface) []target {
	healthy := t.healthyTargets(c)
	if len(healthy) == 0 {
		t.stop(hop, noTarget)
		return nil
	}
	if !c.crossesZones {
		healthy = slices.DeleteFunc(healthy, func(to target) bool { return !t.isInZone(to, node) })
	}
	if len(healthy) == 0 {
		t.stop(hop, noTargetInZone)
	}
	t.pass(hop)
	return healthy
}

// isInZone reports whether a target is in a node's zone. An address outside the VPC's subnets is in every zone.
func (a *account) isInZone(to target, node *networkInterface) bool {
	if i := a.instances.Get(to.id); i != nil {
		return i.zone == node.zone
	}
	addr := addressOf(to.id)
	s := a.subnets.inVPC(node.vpc).First(func(s *subnet) bool {
		return s.cidr.Contains(addr) || slices.ContainsFunc(s.ipv6, func(b block) bool { return b.held() && b.cidr.Contains(addr) })
	})
	return s == nil || s.zone.Name == node.zone
}

// sendToTarget follows a connection from a node. If there is a client, the target sees its address and not the node's.
func (t *tracer) sendToTarget(c connection, to target, client host) {
	t.pass(Hop{KindTarget, to.id, strconv.Itoa(int(c.port))})
	if i := t.instances.Get(to.id); i != nil {
		c.to = t.hostOf(t.interfaces.Get(i.interfaces[0]), c.from.addr.Is6())
	} else {
		c.to.addr = addressOf(to.id)
		c.to.nic = t.interfaceAt(c.from.vpcID(), c.to.addr)
	}
	hop := Hop{KindAddress, to.id, ""}
	switch {
	case !t.leave(c):
	case c.to.nic == nil && t.pastAddresses[scopedAddress{c.from.vpcID(), c.to.addr}]:
		t.dangle(hop)
	case c.to.nic == nil: // It is a pod's, or lies in another network. Neither is simulated.
		t.deliver(hop, c.port)
	case c.to.nic == client.nic:
		t.stop(Hop{KindNetworkInterface, c.to.nic.id, ""}, "the client is the target, and its address is preserved")
	default:
		if c.from.addr = cmp.Or(client.addr, c.from.addr); t.enter(c) {
			t.receiveAsTarget(c)
		}
	}
}

// receiveAsTarget is receive, but for an address that leads back to a load balancer.
func (t *tracer) receiveAsTarget(c connection) {
	if n := c.to.nic; strings.HasPrefix(n.description, "ELB ") && n.managed {
		t.stop(Hop{KindNetworkInterface, n.id, n.description}, "a load balancer as a target is not simulated")
		return
	}
	t.receive(c)
}
