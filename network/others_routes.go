package network

import (
	"context"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/importer"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/scope"
)

// mayLeadToNode reports a route such as Kubernetes keeps for each node's pods. Once the node has ended, it is a black hole.
func (r ObservedRoute) mayLeadToNode() bool {
	toInstance := r.InstanceID != "" || r.Blackhole && isAppliance(r.Target) && idPrefix(r.Target) != "vpce"
	return toInstance && prefixOf(r.Destination).Bits() > 0
}

// reportOthersRoutes reports those that someone has added to a table. Several to instances get one note.
func (df *differ) reportOthersRoutes(t *desiredTable, table ObservedRouteTable, routes []ObservedRoute) {
	rest := slices.DeleteFunc(slices.Clone(routes), ObservedRoute.mayLeadToNode)
	if n := len(routes) - len(rest); n > 1 && !t.users {
		df.Drift(kind.RouteTable, t.name, table.ID, "has %d routes to instances that are not the owner's routes, as Kubernetes keeps for its nodes", n)
		routes = rest
	}
	for _, route := range routes {
		df.reportOthersRoute(t, table, route)
	}
}

func hasClusterTag(all map[string]string) bool {
	return slices.ContainsFunc(sorted.Keys(all), func(key string) bool {
		return strings.HasPrefix(key, tags.ClusterPrefix) || key == "KubernetesCluster"
	})
}

// readNodes returns, for an import, the IDs of the instances that routes lead to and that Kubernetes or a controller has.
func (ob *observer) readNodes(ctx context.Context) (nodeIDs []string, err error) {
	var ids []string
	for _, table := range ob.into.RouteTables {
		for _, route := range table.Routes {
			if route.InstanceID != "" && route.mayLeadToNode() {
				ids = append(ids, route.InstanceID)
			}
		}
	}
	reservations, err := ec2api.Matching(ctx, ob, ec2api.Reservations, "instance-id", ids...)
	for _, reservation := range reservations {
		for _, in := range reservation.Instances {
			if all := ec2api.TagMap(in.Tags); hasClusterTag(all) || (importer.Found{Tags: all}).Controller() != "" {
				nodeIDs = append(nodeIDs, firstSet(in.InstanceId))
			}
		}
	}
	return nodeIDs, err
}

// isControllers reports a route that a controller keeps, and moves when it replaces the instance.
func (ds *describer) isControllers(table ObservedRouteTable, route ObservedRoute) bool {
	if !route.mayLeadToNode() || ds.Identity.Manages(table.Tags) && tags.Digest(table.Tags[routesKey]).Has(route.Destination) {
		return false
	}
	return hasClusterTag(table.Tags) || slices.Contains(ds.nodeIDs, route.InstanceID) || route.Blackhole && len(ds.nodeIDs) > 0
}

// attrEndedGateways is the attribute of the VPC's entry that has the IDs of the owner's NAT gateways which have
// ended while others' tables lead to them. A pass reads those tables only while it is set. It is a stored format.
const attrEndedGateways = "endedNATGateways"

// endedGateways lists the NAT gateways that the status has and that no longer work. With all, it adds those that only reads show.
func (o *Observed) endedGateways(status scope.Status, all bool) (ids []string) {
	for _, record := range status.Resources {
		ids = append(ids, strings.Fields(record.Attributes[attrEndedGateways])...)
		gateway, shown := withID(o.NATGateways, record.ID)
		if record.Kind == kind.NATGateway && record.ID != "" && (gateway.isDeleted() || !shown && record.PendingSince == 0) {
			ids = append(ids, record.ID)
		}
	}
	if all {
		ids = append(ids, idsOf(filter(owned(o.NATGateways), ObservedNATGateway.isDeleted))...)
	}
	return sorted.Set(ids)
}

func (g ObservedNATGateway) isDeleted() bool {
	return g.State == stateDeleting || g.State == stateDeleted
}

// readStranded reads anyone's tables that lead to a NAT gateway which has ended. In the user's VPC all are read anyway.
func (k *routeTableKind) readStranded(ctx context.Context, ob *observer) error {
	if !ob.spec.ownsVPC() {
		return nil
	}
	replacing := slices.ContainsFunc(ob.first.NATGateways, ObservedNATGateway.isDeleted) && ob.lacksNATGateway()
	return k.readMatching(ctx, ob, "route.nat-gateway-id", ob.first.endedGateways(ob.Status, replacing)...)
}

// reportStranded reports the routes, in others' tables, to a NAT gateway of the owner's that has ended.
func (df *differ) reportStranded() {
	var routedTo []string
	ended := df.observed.endedGateways(df.Status, true)
	for _, table := range named(df.observed.RouteTables, "") {
		for _, route := range table.Routes {
			gateway, _ := withID(df.observed.NATGateways, route.Target)
			if slices.Contains(ended, route.Target) && (route.Blackhole || gateway.isDeleted()) {
				df.Drift(kind.Route, routeName(table.ID, route.Destination), table.ID, othersBlackHole, route.Target)
				routedTo = append(routedTo, route.Target)
			}
		}
	}
	df.Annotate(kind.VPC, kind.VPCName, attrEndedGateways, strings.Join(sorted.Set(routedTo), " "))
}

const othersBlackHole = "is a black hole, as %s is gone, stopped or detached; it is not the owner's, so mend or delete it by hand"
