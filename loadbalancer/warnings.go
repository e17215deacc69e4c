package loadbalancer

import (
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
)

// warn names the fields that have no effect, or not the one that may be meant.
func (b *balancer) warn() {
	warn := func(format string, args ...any) { b.d.Warn(kind.LoadBalancer, b.Name, format, args...) }
	groups := append(b.withOwnGroups(), each(b.TargetGroups, func(g TargetGroup) Listener { return g.settings(b.Type) })...)
	switch {
	case !slices.ContainsFunc(groups, b.preservesClientIP):
	case !slices.ContainsFunc(groups, func(l Listener) bool { return b.preservesClientIP(l) && !l.Protocol.carriesUDP() }):
		warn("preserveClientIP has no effect, as it is only for TCP and TLS listeners")
	case b.Scheme == Internal:
		warn("with preserveClientIP, a target that calls an internal balancer hangs when it is routed to itself")
	}
	if _, set := b.Attributes[keyDenyGatewayTraffic]; set && b.IPAddressType == IPv4 {
		warn("the attribute %s has no effect, as the balancer is not dual-stack", keyDenyGatewayTraffic)
	}
	switch {
	case b.ReplaceDNSName == "" || b.fate != toUpdate:
	case b.mayLose(b.have.DNSName):
		warn("replaceDNSName has no effect, as the balancer can be made to match the spec")
	case b.have.DNSName != "":
		warn("replaceDNSName has no effect, as the balancer is %s", b.have.DNSName)
	}
	for _, l := range b.Listeners {
		b.warnOfRules(l)
	}
	given := tags.Merge(b.specTags, b.Tags)
	for _, key := range sorted.Keys(given) {
		if key != strings.TrimSpace(key) || given[key] != strings.TrimSpace(given[key]) {
			warn("the tag %q is set without the spaces around its key or value, which load balancers do not take", key)
		}
	}
}
