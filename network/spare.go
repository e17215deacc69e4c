package network

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lifecycle"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// What the spec drops is deleted, as it can be made again. That is not so of a listed
// Elastic IP, or of anything that was adopted. Without prune those stay, as drift.

// spare keeps the adopted resources that nothing has ensured.
func (k *ec2Kind[Want, Have]) spare(df *differ) {
	for _, have := range working(owned(*k.field(&df.observed)), k.Describe) {
		if r := have.base(); df.spares(r) && !df.Kept(r.ID) {
			k.Spare(df.Planner, have, lifecycle.Unlisted)
		}
	}
}

// spares reports whether a resource stays even if the spec drops it.
func (df *differ) spares(r ObservedResource) bool { return r.adopted() && !df.spec.Prune }

// refuseIfSpared refuses a resource that can be made only in the place of one that stays.
func (df *differ) refuseIfSpared(field string, old ObservedResource) {
	if df.spares(old) {
		df.invalid(field, "cannot exist beside %s (%s), which was adopted; set prune to replace that", old.Name, old.ID)
	}
}

// spareWayOut keeps a dropped route to a NAT gateway, and that gateway, for a server that awaits a prune and may still get traffic.
// It does not if one of the spec's servers may be in the table's subnets, as that is to have no way out.
func (df *differ) spareWayOut(t *desiredTable, table ObservedRouteTable) {
	route, _ := table.routeTo(anywhereIPv4)
	if _, wanted := t.routes[anywhereIPv4]; wanted || idPrefix(route.Target) != "nat" || route.Blackhole || !t.owns(route) {
		return
	}
	server := df.leftAloneIn(t.subnets...)
	if server == "" || df.Dropped(route.Target) {
		return
	}
	t.routes = maps.Clone(t.routes)
	t.routes[anywhereIPv4] = plan.Reference{ID: route.Target}
	why := "is not in the spec, but stays while " + server + " needs it"
	df.Drift(kind.Route, routeName(t.name, anywhereIPv4), table.ID, "%s", why)
	if gateway, _ := withID(df.observed.NATGateways, route.Target); gateway.owned() && !df.Kept(gateway.ID) {
		natGateways.Spare(df.Planner, gateway, why)
	}
}

// leftAloneIn describes a server that awaits a prune in some subnets. It is empty if one of the spec's may be there too.
func (df *differ) leftAloneIn(subnets ...*desiredSubnet) (server string) {
	for _, s := range subnets {
		leadsHere := func(ref scope.Ref) bool {
			return df.places(Tier(ref.Name), s) || ref.Name == s.name || ref.ID == s.ref.ID
		}
		if slices.ContainsFunc(df.tenants.Listed, leadsHere) {
			return ""
		}
		server = cmp.Or(server, df.tenants.Unlisted[s.ref.ID])
	}
	return server
}

// spareEndpoint does for a dropped endpoint what spareWayOut does for a route, unless another is to serve in its place.
func (df *differ) spareEndpoint(old ObservedEndpoint) {
	isSuccessor := func(e Endpoint) bool { return slices.Contains(e.serviceNames(df.Region), old.Service) }
	if slices.ContainsFunc(df.spec.Endpoints, isSuccessor) {
		return
	}
	for _, s := range df.where((*desiredSubnet).owned) {
		have, _ := withID(df.observed.Subnets, s.ref.ID)
		table := tableOf(df.observed, have)
		_, hasWayOut := table.routeTo(anywhereIPv4)
		if server := df.leftAloneIn(s); server != "" && !hasWayOut && (len(old.SubnetIDs) > 0 || slices.Contains(old.RouteTableIDs, table.ID)) {
			endpoints.Spare(df.Planner, old, "is not in the spec, but stays while "+server+" needs it")
			return
		}
	}
}

func (k *elasticIPKind) spare(df *differ) {
	for _, a := range owned(df.observed.Addresses) {
		if !df.spec.Prune && !df.Kept(a.ID) && df.wasListed(a) {
			k.Spare(df.Planner, a, lifecycle.Unlisted)
			df.Annotate(k.Name, a.Name, attrListed, "true")
		}
	}
	for _, a := range df.observed.Addresses {
		switch {
		case df.Selects(a.Tags) && tags.Copied(a.ID, a.Tags):
			lifecycle.LeaveAlone(df.Draft, k.Name, a.Tags[tags.NameKey], a.ID, "has the tags of another address, so someone else allocated it; it is left alone")
		case a.owned() && !df.spec.Prune && !df.Kept(a.ID) && df.mayBeCopy(a):
			k.Spare(df.Planner, a, "has the name of another address, and may be someone's copy; prune releases it")
		}
	}
	k.ec2Kind.spare(df)
}

// mayBeCopy reports a second address of one name that is not known for a duplicate of the library's own making.
// A listed one's has the tag for its ID. A NAT gateway's is swept within minutes of that gateway's create.
func (df *differ) mayBeCopy(a ObservedAddress) bool {
	if slices.ContainsFunc(df.spec.ElasticIPs, func(listed ElasticIP) bool { return listed.Name == a.Name }) {
		return !a.hasIDTag()
	}
	gateway, exists := df.natGatewayOf(a.Name)
	return exists && df.Kept(gateway.ID) && gateway.AllocationID != a.ID && df.Now.Sub(gateway.Created) > time.Hour+df.Window
}

// wasListed tells an address that the spec has dropped from its list from a NAT gateway's, and from a duplicate. With
// the status lost, a NAT gateway's is known by its name: that of its gateway, which AWS lists for an hour more, or of a zone.
func (df *differ) wasListed(a ObservedAddress) bool {
	if slices.ContainsFunc(df.spec.ElasticIPs, func(listed ElasticIP) bool { return listed.Name == a.Name }) {
		return false
	}
	if record, _ := df.Recorded(kind.ElasticIP, a.Name); record.ID == a.ID {
		return record.Attributes[attrListed] != ""
	}
	isNATs := len(named(df.observed.NATGateways, a.Name)) > 0 ||
		slices.ContainsFunc(df.spec.NAT.Gateways, func(g NATGateway) bool { return g.Name == a.Name }) ||
		slices.ContainsFunc(df.observed.Subnets, func(s ObservedSubnet) bool { return s.Zone == a.Name })
	return !isNATs
}
