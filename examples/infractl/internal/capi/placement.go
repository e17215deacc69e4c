package capi

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/examples/infractl/internal/document"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
)

var numbered = regexp.MustCompile(`-(\d+)$`)

// readPlacement gives a machine its zone and its public address, and notes the sites that its subnet field selects.
func (r *machineReader) readPlacement(m *cluster.Machine) {
	v := r.machine
	zone := r.failureDomain.Or(v.Get("failureDomain").Skip()).Or(v.Get("availabilityZone").Skip())
	subnet, publicIP := r.field("subnet", v.Get("subnet")), r.field("publicIP", v.Get("publicIP"))
	m.Zone, m.PublicIP = r.field("zone", zone).Text(), publicIP.Bool()
	if m.PublicIP {
		m.Subnet = scope.Ref{Name: string(network.Public)}
	}

	id, filters := subnet.Get("id").Text(), readFilters(subnet.Get("filters"))
	switch {
	case id == "" && m.Zone == "" && namesOneZone(filters):
		m.Zone = r.field("zone", subnet.Get("filters").Items()[0].Get("values").Items()[0]).Text()
	case len(filters) > 0:
		r.sites = r.filterSites(m, subnet, filters)
	case id != "":
		r.sites = []site{r.siteOf(id)}
		if r.sites[0].forPods {
			subnet.Get("id").Errorf("%q is kept for pods by its tag %s", id, associationTag)
		}
	}
	switch {
	case m.PublicIP && slices.ContainsFunc(r.sites, site.isInner):
		publicIP.Errorf("needs a public subnet, and %s is not one", r.sites[0].ref)
	case m.PublicIP:
	case publicIP.Present() && slices.ContainsFunc(r.sites, site.isPublic):
		publicIP.Errorf("is false in a public subnet, where the machine would reach nothing; choose a private subnet, or set it to true")
	default:
		m.PublicIP = r.needsAddress(subnet, r.sites, "set publicIP")
	}
}

func namesOneZone(filters []writtenFilter) bool {
	return len(filters) == 1 && filters[0].Name == zoneFilter && len(filters[0].Values) == 1 && !hasWildcard(filters[0].Values[0])
}

// filterSites returns a match in each zone. Cluster API takes whichever AWS lists first, so the best tier is taken here.
func (r *machineReader) filterSites(m *cluster.Machine, subnet *document.Value, filters []writtenFilter) []site {
	v, id := subnet.Get("filters"), subnet.Get("id").Text()
	if m.Zone != "" {
		filters = append(filters, writtenFilter{Filter{zoneFilter, []string{m.Zone}}, v})
	} else {
		r.field("zone", v)
	}
	if id != "" && !r.ownsVPC() {
		filters = append(filters, writtenFilter{Filter{idFilter, []string{id}}, v})
	}
	sites := r.matchSubnets(v, filters)
	if len(sites) == 0 {
		return nil
	}
	if id != "" && r.ownsVPC() {
		if sites = keep(sites, func(s site) bool { return s.ref.Name == id }); len(sites) == 0 {
			v.Errorf("do not match the subnet %q", id)
		}
	}
	if m.PublicIP {
		if sites = keep(sites, func(s site) bool { return !s.isInner() }); len(sites) == 0 {
			v.Errorf("match no public subnet, which publicIP needs")
		}
	}
	sites = prefer(sites, func(s site) bool { return !s.isPublic() })
	return firstInEachZone(prefer(sites, func(s site) bool { return s.tier == network.Private }))
}

func (s site) place(m *cluster.Machine) {
	m.Subnet = s.ref
	if s.isTier() {
		m.Subnet.Name, m.Zone = string(s.tier), s.zone
	}
}

// spread deals out over the zones the single control-plane machines whose names
// end in no number, which the library would place by a hash.
func (c *converter) spread(machines []cluster.Machine) {
	var subnets []scope.Ref
	for i := range c.Spec.Network.ZoneCount {
		subnets = append(subnets, scope.Ref{Name: string(network.Private) + "-" + strconv.Itoa(int(i)+1)})
	}
	if firsts, crowded := c.firstSubnets(network.Private); crowded || c.ownsVPC() {
		for _, s := range firsts {
			subnets = append(subnets, s.ref)
		}
	}
	var loose []*cluster.Machine
	for i := range machines {
		if m := &machines[i]; len(m.LoadBalancers) > 0 && m.Zone == "" && m.Subnet == (scope.Ref{}) {
			loose = append(loose, m)
		}
	}
	if len(subnets) == 0 || !slices.ContainsFunc(loose, func(m *cluster.Machine) bool { return !numbered.MatchString(m.Name) }) {
		return
	}
	slices.SortFunc(loose, func(a, b *cluster.Machine) int { return cmp.Compare(a.Name, b.Name) })
	for i, m := range loose {
		m.Subnet = subnets[i%len(subnets)]
	}
}

// firstSubnets returns each zone's first subnet of a tier, with the zones in the library's order,
// and whether some zone has more. It returns none unless all the subnets' zones and tiers are known.
func (c *converter) firstSubnets(tier network.Tier) (firsts []site, crowded bool) {
	if slices.ContainsFunc(c.listed, func(s site) bool { return s.zone == "" || s.tier == "" }) {
		return nil, false
	}
	all := c.inTier(tier)
	firsts = firstInEachZone(all)
	if !c.ownsVPC() {
		slices.SortFunc(firsts, func(a, b site) int { return cmp.Compare(a.zone, b.zone) })
	}
	return firsts, len(firsts) < len(all)
}

// useFirstSubnets keeps machines to a zone's first subnet, as Cluster API does. The library would use all of them.
func (c *converter) useFirstSubnets(machines []cluster.Machine) {
	for tier, ref := range map[network.Tier]scope.Ref{network.Private: {}, network.Public: {Name: string(network.Public)}} {
		firsts, crowded := c.firstSubnets(tier)
		for i := range machines {
			if m := &machines[i]; crowded && m.Subnet == ref {
				m.Subnet = cmp.Or(c.firstSubnetFor(m, firsts), ref)
			}
		}
	}
}

// firstSubnetFor chooses a zone as the library does. It returns none for a zone that has no subnet, which the plan refuses.
func (c *converter) firstSubnetFor(m *cluster.Machine, firsts []site) scope.Ref {
	sites := keep(firsts, func(s site) bool { return m.Zone == "" || s.zone == m.Zone })
	if len(sites) == 0 {
		return scope.Ref{}
	}
	if len(m.LoadBalancers) > 0 {
		sites = prefer(sites, c.isServed)
	}
	sites = prefer(sites, func(s site) bool { return standardZone.MatchString(s.zone) })
	n := 0
	if number := numbered.FindStringSubmatch(m.Name); number != nil {
		n, _ = strconv.Atoi(number[1]) // One that is too large gives the largest, which will do.
	}
	return sites[n%len(sites)].ref
}

// isServed reports whether each load balancer has a subnet in the site's zone.
func (c *converter) isServed(s site) bool {
	return !slices.ContainsFunc(c.Spec.LoadBalancers, func(lb loadbalancer.LoadBalancer) bool {
		return !slices.ContainsFunc(c.listed, func(other site) bool {
			byDefault := len(lb.Subnets) == 0 && other.isPublic() != (lb.Scheme == loadbalancer.Internal)
			return other.zone == s.zone && (byDefault || slices.Contains(lb.Subnets, other.ref))
		})
	})
}
