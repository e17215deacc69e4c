package network

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// place is a subnet that the spec wants, derived or listed, the owner's or the user's.
type place struct {
	name string
	// usersID is set for the user's subnet.
	usersID string
	tier    Tier
	zone    string
	cidr    netip.Prefix
	// tags leaves out those of the whole spec.
	tags map[string]string
	// routes maps the destinations of extra routes to their targets.
	routes map[string]string
	// zoneField and cidrField are where the spec says so, for errors.
	zoneField, cidrField string

	// The diff fills in these as it decides.
	subnet, table plan.Reference
}

func (p *place) owned() bool { return p.usersID == "" }

// layout is all the subnets that the spec wants, derived ones first.
type layout struct {
	places []*place
	// guessed reports a derived zone that no read and no record confirms. With
	// lagging reads it may be the wrong one, so nothing is removed on its word.
	guessed bool
}

func layOut(d *engine.Draft, spec Spec, o Observed) (layout, error) {
	zones, guessed, err := slotZones(d, spec, o)
	l := layout{guessed: guessed}
	for _, tier := range []Tier{Public, Private} {
		for slot, zone := range zones {
			if zone != "" {
				p := newPlace(spec, Subnet{Name: derivedName(tier, slot), Tier: tier, Zone: zone})
				p.cidr, p.zoneField, p.cidrField = derivedRange(prefixOf(spec.VPC.CIDR), tier, slot), "zones", "vpc.cidr"
				l.places = append(l.places, p)
			}
		}
	}
	errs := []error{err}
	listed := map[string]bool{}
	for i, subnet := range spec.Subnets {
		field := fmt.Sprintf("subnets[%d]", i)
		if subnet.ID != "" {
			if listed[subnet.ID] {
				continue
			}
			listed[subnet.ID] = true
			subnet, err = describeUsers(subnet, field, spec.VPC.ID, o)
			errs = append(errs, err)
		}
		p := newPlace(spec, subnet)
		p.zoneField, p.cidrField = field+".zone", field+".cidr"
		l.places = append(l.places, p)
	}
	return l, errors.Join(errs...)
}

func newPlace(spec Spec, subnet Subnet) *place {
	settings := spec.settingsOf(subnet.Tier)
	p := &place{
		name: subnet.name(), usersID: subnet.ID, tier: subnet.Tier, zone: subnet.Zone, cidr: prefixOf(subnet.CIDR),
		tags: tags.Merge(settings.Tags, subnet.Tags), routes: map[string]string{},
	}
	for _, route := range slices.Concat(settings.Routes, subnet.Routes) {
		p.routes[destinationOf(route.Destination)] = route.Target
	}
	return p
}

// slotZones gives each slot of the derived layout its zone, or "" if unused. A
// slot keeps the zone that its subnets are in, whatever the region now offers.
func slotZones(d *engine.Draft, spec Spec, o Observed) (zones [maxZones]string, guessed bool, err error) {
	var held [maxZones]string
	for slot := range held {
		held[slot] = cmp.Or(zoneOf(d, o, derivedName(Public, slot)), zoneOf(d, o, derivedName(Private, slot)))
	}
	for _, zone := range spec.Zones {
		if slot := slices.Index(held[:], zone); slot >= 0 {
			zones[slot] = zone
		}
	}
	for _, zone := range spec.Zones {
		if slices.Contains(zones[:], zone) {
			continue
		}
		slot := slices.Index(held[:], "")
		if slot < 0 {
			return zones, false, check.Invalid("zones", "%s has no room beside the subnets of dropped zones; prune those first", zone)
		}
		zones[slot], held[slot] = zone, zone
	}
	for slot := range int(spec.ZoneCount) {
		if held[slot] == "" {
			i := slices.IndexFunc(o.Zones, func(zone ObservedZone) bool { return !zone.Edge && !slices.Contains(held[:], zone.Name) })
			if i < 0 {
				return zones, false, check.Invalid("zoneCount", "the region has fewer than %d zones", spec.ZoneCount)
			}
			held[slot], guessed = o.Zones[i].Name, true
		}
		zones[slot] = held[slot]
	}
	return zones, guessed, nil
}

func zoneOf(d *engine.Draft, o Observed, name string) string {
	for _, subnet := range named(o.Subnets, name) {
		return subnet.Zone
	}
	record, _ := d.Recorded(kind.Subnet, name)
	return record.Attributes[engine.AttrZone]
}

// describeUsers fills in a subnet that is named by ID from what AWS shows of it.
func describeUsers(subnet Subnet, field, vpcID string, o Observed) (Subnet, error) {
	found, ok := withID(o.Subnets, subnet.ID)
	switch {
	case !ok || found.VPCID != vpcID:
		return subnet, &awserrors.Error{Kind: awserrors.Conflict, Field: field + ".id", Err: fmt.Errorf("%s is not in %s", subnet.ID, vpcID)}
	case found.owned():
		return subnet, check.Invalid(field+".id", "%s was created as %q; list it as that", subnet.ID, found.Name)
	case subnet.Zone != "" && subnet.Zone != found.Zone:
		return subnet, check.Invalid(field+".zone", "%s is in %s, not in %s", subnet.ID, found.Zone, subnet.Zone)
	case subnet.CIDR != "" && prefixOf(subnet.CIDR) != prefixOf(found.CIDR):
		return subnet, check.Invalid(field+".cidr", "%s has the range %s, not %q", subnet.ID, found.CIDR, subnet.CIDR)
	}
	subnet.Zone, subnet.CIDR = found.Zone, found.CIDR
	subnet.Tier = cmp.Or(subnet.Tier, tierOf(tableOf(o, found)))
	return subnet, nil
}

// tableOf returns the table that routes a subnet. No reply names a subnet in
// the main table, which routes all that have no other.
func tableOf(o Observed, subnet ObservedSubnet) (main ObservedRouteTable) {
	for _, table := range o.RouteTables {
		if _, ok := table.Associations[subnet.ID]; ok {
			return table
		}
		if table.Main && table.VPCID == subnet.VPCID {
			main = table
		}
	}
	return main
}

func tierOf(table ObservedRouteTable) Tier {
	tier := Isolated
	for _, route := range table.Routes {
		switch {
		case route.Destination == anywhereIPv4 && idPrefix(route.Target) == "igw":
			return Public
		case route.Destination == anywhereIPv4, route.Destination == anywhereIPv6:
			tier = Private
		}
	}
	return tier
}

// where returns the places that satisfy keep, in order.
func (l layout) where(keep func(*place) bool) []*place {
	return slices.DeleteFunc(slices.Clone(l.places), func(p *place) bool { return !keep(p) })
}

// Tiers gives package cluster the subnets that a spec wants, by tier. The
// user's are in the order of their zones, so that reordering a list moves nothing.
func (component) Tiers(d *engine.Draft, spec Spec, o Observed) map[Tier][]scope.Ref {
	l, _ := layOut(d, spec, o) // Diff has reported any fault.
	slices.SortStableFunc(l.places, func(a, b *place) int {
		if a.owned() || b.owned() {
			return cmp.Compare(min(len(a.usersID), 1), min(len(b.usersID), 1))
		}
		return cmp.Or(cmp.Compare(a.zone, b.zone), cmp.Compare(a.usersID, b.usersID))
	})
	tiers := map[Tier][]scope.Ref{}
	for _, p := range l.places {
		tiers[p.tier] = append(tiers[p.tier], scope.Ref{Name: p.name})
	}
	return tiers
}
