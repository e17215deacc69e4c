package capi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/examples/infractl/internal/document"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

const (
	secondaryKey    = "secondaryControlPlaneLoadBalancer"
	secondarySuffix = "-secondary"
)

// writtenBalancers includes those that are disabled. The first need not be written.
func (c *converter) writtenBalancers() []*document.Value {
	specs := []*document.Value{c.awsSpec.Get("controlPlaneLoadBalancer")}
	if secondary := c.awsSpec.Get(secondaryKey); secondary.Present() {
		specs = append(specs, secondary)
	}
	return specs
}

// balancerSpecs lists the balancers that are wanted.
func (c *converter) balancerSpecs() []*document.Value {
	return slices.DeleteFunc(c.writtenBalancers(), isDisabled)
}

func isDisabled(balancer *document.Value) bool {
	return strings.EqualFold(balancer.Get("loadBalancerType").Text(), "disabled")
}

func (c *converter) balancers() {
	c.Spec.LoadBalancers = nil
	for _, v := range c.writtenBalancers() {
		if isDisabled(v) {
			c.ignoreUnread(v, "the balancer is disabled")
		}
	}
	if i := c.group(cluster.APIBalancer); i >= 0 {
		c.Spec.SecurityGroups[i].Ingress = nil // Each balancer adds its own.
	}
	for i, v := range c.balancerSpecs() {
		path := index("loadBalancers", i)
		lb := c.balancer(path, v)
		c.admit(lb, path, v)
		c.Spec.LoadBalancers = append(c.Spec.LoadBalancers, lb)
	}
}

func (c *converter) balancer(path string, v *document.Value) loadbalancer.LoadBalancer {
	kind := c.from(path+".type", c.from(path, v).Get("loadBalancerType"))
	preset := c.preset
	preset.API.Type = cmp.Or(choose(kind, map[string]loadbalancer.Type{
		"classic": loadbalancer.Classic, "elb": loadbalancer.Classic, "nlb": loadbalancer.Network, "alb": loadbalancer.Application,
	}), loadbalancer.Classic)
	if preset.API.Type == loadbalancer.Application {
		kind.Errorf("an application balancer needs a certificate, which a manifest cannot give; use nlb, or convert with nlb and edit the spec")
	}
	preset.API.Scheme = choose(v.Get("scheme"), map[string]loadbalancer.Scheme{
		"internet-facing": loadbalancer.InternetFacing, "internal": loadbalancer.Internal,
	})

	lb := preset.Spec().LoadBalancers[0]
	if v.Key() == secondaryKey {
		lb.Name += secondarySuffix
	}
	lb.CrossZone = c.from(path+".crossZone", v.Get("crossZoneLoadBalancing")).Bool()
	lb.PreserveClientIP = v.Get("preserveClientIP").Bool()
	if lb.Type == loadbalancer.Network && c.Spec.Network.VPC.IPv6 {
		lb.IPAddressType = loadbalancer.DualStack
	}
	for _, id := range v.Get("subnets").Texts() {
		lb.Subnets = append(lb.Subnets, c.subnetRef(id))
	}
	for _, id := range v.Get("additionalSecurityGroups").Items() {
		c.from(index(path+".securityGroups", len(lb.SecurityGroups)), id)
		lb.SecurityGroups = append(lb.SecurityGroups, scope.Ref{ID: id.Text()})
	}

	api := index(path+".listeners", 0)
	if c.core != nil {
		c.from(api+".port", c.core.Get("spec", "clusterNetwork", "apiServerPort"))
	}
	c.tune(&lb.Listeners[0], api, v, v.Get("healthCheckProtocol"))
	if check := &lb.Listeners[0].HealthCheck; check.Protocol == loadbalancer.HTTP || check.Protocol == loadbalancer.HTTPS {
		check.Path = "/readyz"
	}
	for _, extra := range v.Get("additionalListeners").Items() {
		at, check := index(path+".listeners", len(lb.Listeners)), extra.Get("healthCheck")
		listener := loadbalancer.Listener{
			Port: c.from(at+".port", extra.Get("port")).Int(), Protocol: loadbalancer.Protocol(c.from(at+".protocol", extra.Get("protocol")).Text()),
		}
		c.tune(&listener, at, extra, check.Get("protocol"))
		listener.HealthCheck.Port = c.from(at+".healthCheck.port", check.Get("port")).Int()
		listener.HealthCheck.Path = c.from(at+".healthCheck.path", check.Get("path")).Text()
		lb.Listeners = append(lb.Listeners, listener)
	}
	return lb
}

// tune reads what the API's listener and the additional ones have in common.
func (c *converter) tune(listener *loadbalancer.Listener, path string, v, checkProtocol *document.Value) {
	family := c.from(path+".targetIPAddressType", c.from(path, v).Get("targetGroupIPType"))
	listener.TargetIPAddressType = loadbalancer.IPAddressType(family.Text())
	check := v.Get("healthCheck")
	listener.HealthCheck = loadbalancer.HealthCheck{
		Protocol:           loadbalancer.Protocol(strings.ToUpper(c.from(path+".healthCheck.protocol", checkProtocol).Text())),
		IntervalSeconds:    c.from(path+".healthCheck.intervalSeconds", check.Get("intervalSeconds")).Int(),
		TimeoutSeconds:     c.from(path+".healthCheck.timeoutSeconds", check.Get("timeoutSeconds")).Int(),
		HealthyThreshold:   c.from(path+".healthCheck.healthyThreshold", check.Get("thresholdCount")).Int(),
		UnhealthyThreshold: c.from(path+".healthCheck.unhealthyThreshold", check.Get("unhealthyThresholdCount")).Int(),
	}
}

// admit adds the rules that let clients reach a balancer, and the balancer its targets.
func (c *converter) admit(lb loadbalancer.LoadBalancer, path string, v *document.Value) {
	custom, internal := v.Get("ingressRules"), lb.Scheme == loadbalancer.Internal
	restricted := c.group(cluster.APIBalancer) >= 0 && len(custom.Items()) > 0
	for i, listener := range lb.Listeners {
		if listener.Port == 0 { // The listener's own error says so.
			continue
		}
		origin := c.Locate(index(path+".listeners", i) + ".port")
		rule := tcp("Kubernetes API", listener.Port, listener.Port)
		if i > 0 {
			rule.Description = "additional listener"
			for _, port := range slices.Compact([]int32{listener.Port, cmp.Or(listener.HealthCheck.Port, listener.Port)}) {
				behind := tcp(rule.Description, port, port)
				behind.Groups = []securitygroup.GroupRef{{Name: cluster.APIBalancer}}
				c.addRule(cluster.ControlPlaneGroup, behind, origin)
			}
		}
		switch {
		case internal:
			rule.VPCRanges = true
		case i == 0 && !restricted:
			rule.CIDRs = []string{"0.0.0.0/0"}
			if lb.IPAddressType == loadbalancer.DualStack {
				rule.CIDRs = append(rule.CIDRs, "::/0")
			}
		case c.ownsVPC():
			rule.NATAddresses = true // The cluster's machines come from outside.
		default:
			continue
		}
		c.addRule(cluster.APIBalancer, rule, origin)
	}
	// Two balancers share their group, so each admits whomever the other does.
	if internal && !restricted && c.group(cluster.APIBalancer) >= 0 && len(c.balancerSpecs()) == 1 {
		c.keepClosed(custom, "the internal balancer admits only the VPC; Cluster API would let everyone in")
	}
	c.addRules(cluster.APIBalancer, custom)
}
