package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scalinggroup"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

// reviewNetwork warns of the network's fields that do nothing, and of endpoints that no rule admits.
func reviewNetwork(d *engine.Draft, spec Spec, o network.Observed) {
	n := spec.Network
	if !n.Discovery.Enabled { // The preset adds these tags to every network, whether or not it may use them.
		n.Discovery.Tags = withoutPresetTags(n.Discovery.Tags)
		n.Public.Tags, n.Private.Tags = withoutPresetTags(n.Public.Tags), withoutPresetTags(n.Private.Tags)
	}
	o.EndpointGroups = endpointGroups(spec, o.EndpointGroups)
	o.DefaultGroup.HasAllMachines = allInDefaultGroup(spec)
	networks.Review(d, "network.", n, o)
}

// allInDefaultGroup reports whether the spec has machines, and gives none of them a security group.
func allInDefaultGroup(spec Spec) bool {
	return len(spec.Machines)+len(spec.ScalingGroups) > 0 &&
		!slices.ContainsFunc(spec.Machines, func(m Machine) bool { return len(m.SecurityGroups) > 0 }) &&
		!slices.ContainsFunc(spec.ScalingGroups, func(g scalinggroup.Group) bool { return len(g.SecurityGroups) > 0 })
}

func withoutPresetTags(all map[string]string) map[string]string {
	rest := maps.Clone(all)
	maps.DeleteFunc(rest, func(key, _ string) bool {
		return strings.HasPrefix(key, tags.ClusterPrefix) || strings.HasPrefix(key, "kubernetes.io/role/")
	})
	return rest
}

// endpointGroups says what the endpoints' groups will admit once they have the spec's rules.
func endpointGroups(spec Spec, observed []network.ObservedEndpointGroup) (all []network.ObservedEndpointGroup) {
	for _, endpoint := range spec.Network.Endpoints {
		for _, ref := range endpoint.SecurityGroups {
			seen := slices.IndexFunc(observed, func(g network.ObservedEndpointGroup) bool { return g.Ref == ref })
			listed := slices.IndexFunc(spec.SecurityGroups, func(g securitygroup.Group) bool {
				return ref == scope.Ref{Name: cmp.Or(g.Name, g.ID)} || ref == scope.Ref{ID: g.ID}
			})
			switch {
			case listed >= 0 && seen >= 0:
				all = append(all, withRules(observed[seen], spec.SecurityGroups[listed]))
			case listed >= 0 && spec.SecurityGroups[listed].ID == "":
				all = append(all, withRules(network.ObservedEndpointGroup{Ref: ref}, spec.SecurityGroups[listed]))
			case seen >= 0:
				all = append(all, observed[seen])
			}
		}
	}
	return all
}

func withRules(now network.ObservedEndpointGroup, g securitygroup.Group) network.ObservedEndpointGroup {
	keepsOthers := g.Shared || g.ID != ""
	return network.ObservedEndpointGroup{
		Ref:         now.Ref,
		HasIngress:  len(g.Ingress) > 0 || keepsOthers && now.HasIngress,
		AdmitsHTTPS: slices.ContainsFunc(g.Ingress, coversHTTPS) || keepsOthers && now.AdmitsHTTPS,
	}
}

func coversHTTPS(rule securitygroup.Rule) bool { return covers(rule, string(securitygroup.TCP), 443) }
