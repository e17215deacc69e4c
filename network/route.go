package network

import (
	"cmp"
	"net/netip"
	"slices"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lifecycle"
	"github.com/awsinfra/awsinfra/internal/lists"
	"github.com/awsinfra/awsinfra/internal/ready"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// ObservedRoute is a route.
type ObservedRoute struct {
	Destination string
	// Target is the ID of whatever the route leads to.
	Target string
	// InstanceID is set if the target is an instance's network interface.
	InstanceID string
	Blackhole  bool
	Propagated bool
}

// routesKey is the tag that holds a digest of the destinations that the spec
// routes, since routes take no tags. It is written before a route is created
// and after one is deleted, so it never lacks a route of the owner's.
const routesKey = tags.Prefix + "routes"

var (
	createRouteCalls  = ec2api.Owned("CreateRoute")
	replaceRouteCalls = ec2api.Owned("ReplaceRoute")
	deleteRouteCalls  = ec2api.Owned("DeleteRoute")
)

// notRunning is the refusal of a route to an instance that is still pending.
const notRunning = "IncorrectInstanceState"

func routeName(table, destination string) string { return table + " " + destination }

// isExtraTarget reports whether a [Route] may lead to the resource with this ID.
func isExtraTarget(id string) bool {
	return isAppliance(id) || slices.Contains([]string{"tgw", "vgw", "pcx"}, idPrefix(id))
}

// isAppliance reports a target inside the VPC, which may also take the traffic to a subnet.
func isAppliance(id string) bool { return slices.Contains([]string{"eni", "i", "vpce"}, idPrefix(id)) }

func (r Route) target() plan.Reference {
	switch {
	case r.Machine != "":
		return plan.Reference{Kind: kind.Instance, Name: r.Machine}
	case r.NATGateway != "":
		return plan.Reference{Kind: kind.NATGateway, Name: r.NATGateway}
	}
	return plan.Reference{ID: r.Target}
}

// eachRoute visits the extra routes of every table, each with its path.
func (s Spec) eachRoute(root check.Path, visit func(check.Path, Route)) {
	each := func(parent check.Path, routes []Route) {
		for i, route := range routes {
			visit(parent.Field("routes").Index(i), route)
		}
	}
	for _, tier := range []Tier{Public, Private, Isolated} {
		each(root.Field(string(tier)), s.settingsOf(tier).Routes)
	}
	for i, subnet := range s.Subnets {
		each(root.Field("subnets").Index(i), subnet.Routes)
	}
	for i, table := range s.RouteTables {
		each(root.Field("routeTables").Index(i), table.Routes)
	}
}

// ofEndpoint reports a route that a gateway endpoint keeps.
func (r ObservedRoute) ofEndpoint() bool {
	return idPrefix(r.Target) == "vpce" && idPrefix(r.Destination) == "pl"
}

func (r ObservedRoute) leadsTo(id string) bool {
	return id != "" && (r.Target == id || r.InstanceID == id)
}

// deleteDroppedRoutes plans to delete the owner's routes that the spec has dropped.
// The conditions hold once they are gone.
func (df *differ) deleteDroppedRoutes(t *desiredTable, table ObservedRouteTable) (deleted []engine.Condition) {
	var others []ObservedRoute
	for _, route := range table.Routes {
		_, wanted := t.routes[route.Destination]
		if wanted || route.Propagated || route.ofEndpoint() {
			continue
		}
		name := routeName(t.name, route.Destination)
		if !t.owns(route) {
			others = append(others, route)
			continue
		}
		step := engine.Step{
			Change: plan.Change{Action: plan.Delete, Kind: kind.Route, Name: name, ID: table.ID, Fields: []plan.Field{{Name: "target", From: route.Target}}},
			Calls:  deleteRouteCalls, Enables: engine.AllUnused(route.Target, route.InstanceID), Do: deleteRoute(table.ID, route.Destination),
		}
		if !route.Blackhole {
			step.Interrupt("the subnet loses its way to %s", route.Destination)
			step.Awaits = append(df.whileNATNeeds(table, route), t.whileDNS64Needs(route)...)
		}
		isWayOut := route.Destination == anywhereIPv4 && !route.Blackhole
		if isWayOut { // An endpoint may be coming to take its place.
			df.droppedWaysOut = append(df.droppedWaysOut, route.Target)
			step.Prefers = []engine.Condition{handover.Idle(route.Target)}
		}
		facts := handover.Of(df.Draft)
		df.Later(func() {
			if isWayOut {
				step.Awaits = append(step.Awaits, df.needOfWayOut(t, step.Key(), route)...)
			}
			facts.Closes(step)
			df.Add(step)
		})
		deleted = append(deleted, engine.Done(step.Key()))
	}
	df.reportOthersRoutes(t, table, others)
	return deleted
}

// needOfWayOut returns what must hold before a table's default route is deleted.
func (df *differ) needOfWayOut(t *desiredTable, deletion plan.Key, route ObservedRoute) []engine.Condition {
	facts := handover.Of(df.Draft)
	conditions := facts.NeedOfWayOut(t.subnetIDs())
	if gateway, ok := withID(df.observed.NATGateways, route.Target); ok && len(conditions) > 0 {
		address, _ := netip.ParseAddr(gateway.PublicIP) // A private gateway has none.
		facts.DropsWayOut(deletion, address)
	}
	for _, id := range t.subnetIDs() { // Servers may be moving to subnets that have a way out.
		conditions = append(conditions, facts.Evacuating(id)...)
	}
	if len(conditions) > 0 {
		facts.KeepsWayOut(deletion)
	}
	return conditions
}

func (t *desiredTable) subnetIDs() []string {
	return lists.Map(t.subnets, func(s *desiredSubnet) string { return s.ref.ID })
}

// reportOthersRoute reports a route that someone has added to a table of the owner's.
func (df *differ) reportOthersRoute(t *desiredTable, table ObservedRouteTable, route ObservedRoute) {
	name := routeName(t.name, route.Destination)
	switch {
	case t.users:
	case t.subnets[0].tier.rulesOut(route):
		df.Fail(kind.Route, name, awserrors.Conflict.Errorf("someone else's route in %s leads to %s, which a subnet of the tier %s must not; "+
			"delete it, or change the tier", table.ID, route.Target, t.subnets[0].tier))
	case route.Blackhole:
		df.Drift(kind.Route, name, table.ID, othersBlackHole, route.Target)
	default:
		df.Drift(kind.Route, name, table.ID, "leads to %s, and is not the owner's", route.Target)
	}
}

// rulesOut reports whether a route would make a subnet one of another tier.
func (t Tier) rulesOut(route ObservedRoute) bool {
	isDefault := route.Destination == anywhereIPv4 || route.Destination == anywhereIPv6
	return isDefault && (t == Isolated || t == Private && idPrefix(route.Target) == "igw")
}

// unseenRoutes returns the routes that the table's tag lists, that the spec has
// dropped, and that the read does not show. They stay listed for a window, or
// one that reads were only lagging would pass for someone else's ever after.
func (df *differ) unseenRoutes(t *desiredTable, table ObservedRouteTable) tags.Digest {
	known := append(sorted.Keys(t.routes), partItem(df.Identity))
	for _, route := range table.Routes {
		known = append(known, route.Destination)
	}
	unseen := t.listed.Without(known...)
	record, _ := df.Recorded(kind.Route, t.name)
	switch {
	case unseen == "":
		df.Forget(kind.Route, t.name, record.ID)
		return ""
	case !df.Expected(record): // The entry stays until the tag is written, or a write that fails would open the window again.
		df.Keep(record)
		df.Hold(engine.Hold{
			Key: engine.Updating(kind.Route, t.name+" (dropped)"), ID: table.ID, Message: "a read has yet to confirm the change",
			After: []plan.Key{lifecycle.Update(t.ref).Key()}, Passive: true,
		})
		return ""
	}
	df.LookFor(scope.Resource{Kind: kind.Route, Name: t.name, ID: table.ID, PendingSince: record.PendingSince}, plan.Delete, "reads do not show a dropped route")
	return unseen
}

func (df *differ) ensureRoutes(t *desiredTable, table ObservedRouteTable) {
	for _, destination := range sorted.Keys(t.routes) {
		if target := t.routes[destination]; target.Kind == kind.Instance {
			df.afterMachines = append(df.afterMachines, func() { df.ensureRoute(t, table, destination, df.Resolve(kind.Instance, scope.Ref{Name: target.Name})) })
		} else {
			df.ensureRoute(t, table, destination, target)
		}
	}
}

func (df *differ) ensureRoute(t *desiredTable, table ObservedRouteTable, destination string, target plan.Reference) {
	name := routeName(t.name, destination)
	old, exists := table.routeTo(destination)
	if old.leadsTo(target.ID) {
		if old.Blackhole && (target.Name == "" || target.Kind == kind.Instance) {
			df.Drift(kind.Route, name, table.ID, "is a black hole, as %s is gone, stopped or detached", target.ID)
		}
		return
	}
	if df.Failed(kind.Instance, target.Name) && target.Kind == kind.Instance { // That has been reported, and it may never run.
		return
	}

	field := plan.Field{Name: "target", To: cmp.Or(target.ID, target.Kind+" "+target.Name), Unknown: target.ID == ""}
	step := engine.Step{
		Change: plan.Change{Action: plan.Create, Kind: kind.Route, Name: name, ID: table.ID, Fields: []plan.Field{field}},
		Needs:  []plan.Reference{t.ref, target},
		// The table's tag must list the route first, and a pending NAT gateway takes no traffic.
		Awaits: []engine.Condition{engine.Done(lifecycle.Update(t.ref).Key()), engine.Done(engine.Creating(target.Kind, target.Name))},
	}
	if target.Kind == kind.InternetGateway {
		step.Awaits = append(step.Awaits, ready.InternetGateway(kind.VPCName))
	}
	if target.Kind == kind.Instance { // Until its source and destination check is off, it would drop the traffic.
		step.Awaits = append(step.Awaits, engine.Done(lifecycle.Update(target).Key()))
	}
	if isIPv6(destination) {
		step.Awaits = append(step.Awaits, cidrAssociated(ipv6CIDRName))
	}
	if !exists {
		step.Calls, step.Do, step.Watch = createRouteCalls, createRoute(t.ref, destination, target), routeTables.ReadCalls()
		handover.Opens(&step)
		for _, s := range t.subnets {
			if s.isRoutedBy(destination, target) {
				step.Enables = append(step.Enables, ready.Routed(s.name))
			}
		}
		if destination == anywhereIPv4 {
			df.addWayOut(t, step)
		} else {
			df.Add(step)
		}
		return
	}

	step.Action, step.Fields[0].From = plan.Update, old.Target
	step.Calls, step.Do = replaceRouteCalls, replaceRoute(t.ref, destination, target)
	if !old.Blackhole {
		step.Interrupt("connections through %s are broken off", old.Target)
		step.Awaits = append(step.Awaits, df.whileNATNeeds(table, old)...)
	}
	if destination == anywhereIPv4 {
		step.Enables = append(step.Enables, handover.WayOut{})
	}
	// A NAT gateway that goes with its subnet may have to go before its successor can come, and so may a machine with a fixed address.
	facts := handover.Of(df.Draft)
	facts.Moves(handover.Move{Change: step.Key(), Old: []string{old.Target, old.InstanceID}, AcrossPasses: df.Dropped(old.Target) || old.InstanceID != ""})
	if gateway, ok := withID(df.observed.NATGateways, old.Target); ok && !old.Blackhole {
		address, _ := netip.ParseAddr(gateway.PublicIP) // A private gateway has none.
		facts.LeavesFrom(step.Key(), address)
		step.Awaits = append(step.Awaits, ready.NATAdmitted(kind.NATAddressesName))
	}
	df.Add(step)
}

// isRoutedBy reports an IPv6 route for which whatever launches in the subnet waits. A dual-stack
// load balancer's node needs the one to the internet gateway, and an IPv6-only machine has no other way out.
func (s *desiredSubnet) isRoutedBy(destination string, target plan.Reference) bool {
	if s.ipv6Only {
		return (destination == anywhereIPv6 || destination == nat64Range) && target.Kind != kind.Instance
	}
	return destination == anywhereIPv6 && target.Kind == kind.InternetGateway
}

// addWayOut adds the step that creates a table's default route.
func (df *differ) addWayOut(t *desiredTable, step engine.Step) {
	routed := lists.Map(t.subnets, func(s *desiredSubnet) engine.Condition { return ready.Routed(s.name) })
	if step.ID == "" { // The table is new.
		step.Enables = append(step.Enables, routed...)
		df.Add(step)
		return
	}
	df.newWays = append(df.newWays, newWay{change: step.Key()})
	step.Enables = append(step.Enables, handover.WayOut{})
	facts := handover.Of(df.Draft)
	df.Later(func() {
		var confined handover.Confinement
		if len(t.subnets) > 0 && t.subnets[0].tier != Public { // A load balancer may need a public subnet's.
			confined = df.confine("nat", handover.WayToInternet(t.subnetIDs()))
		}
		if !confined.Late {
			step.Enables = append(step.Enables, routed...)
		}
		step.Prefers = slices.Concat(step.Prefers, confined.Until, facts.BeforeWayOut(t.subnetIDs()))
		df.Add(step)
	})
}

// whileNATNeeds keeps a public subnet's route to the internet gateway until the routes through its NAT gateways have moved.
func (df *differ) whileNATNeeds(table ObservedRouteTable, route ObservedRoute) (moved []engine.Condition) {
	if route.Destination != anywhereIPv4 || idPrefix(route.Target) != "igw" {
		return nil
	}
	for _, gateway := range df.observed.NATGateways {
		if table.Associations[gateway.SubnetID] != "" {
			moved = append(moved, handover.Idle(gateway.ID))
		}
	}
	return moved
}
