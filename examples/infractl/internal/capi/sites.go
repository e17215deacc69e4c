package capi

import (
	"cmp"
	"errors"
	"regexp"
	"slices"

	"github.com/awsinfra/awsinfra/examples/infractl/internal/document"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
)

// associationTag has the value "secondary" on a subnet that Cluster API keeps for pods.
const associationTag = providerTag + "/association"

// standardZone matches the name of a zone that is neither a Local nor a Wavelength Zone.
var standardZone = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+[a-z]$`)

// site is where machines can go: one subnet, of which the zone and the tier may be unknown.
// With no ref it is all the subnets of its tier, in its zone if it has one, which the plan then finds.
type site struct {
	ref  scope.Ref
	zone string
	tier network.Tier
	// noPublicIPs says that AWS shows it to assign none.
	noPublicIPs bool
	forPods     bool
}

func (s site) isPublic() bool { return s.tier == network.Public }
func (s site) isInner() bool  { return s.tier == network.Private || s.tier == network.Isolated }
func (s site) isTier() bool   { return s.ref == scope.Ref{} }

// findSubnets returns those of the user's VPC that match, by zone and ID.
func (c *converter) findSubnets(vpcID string, filters []Filter) (sites []site, _ error) {
	if c.Finder == nil {
		return nil, ErrOffline
	}
	found, err := c.Finder.Subnets(vpcID, filters)
	for _, s := range found {
		sites = append(sites, site{
			ref: scope.Ref{ID: s.ID}, zone: s.Zone, tier: s.Tier, noPublicIPs: s.NoPublicIPs, forPods: s.Tags[associationTag] == "secondary",
		})
	}
	slices.SortFunc(sites, func(a, b site) int { return cmp.Or(cmp.Compare(a.zone, b.zone), cmp.Compare(a.ref.ID, b.ref.ID)) })
	return sites, err
}

// discoverSubnets is for a manifest that names a VPC and none of its subnets.
func (c *converter) discoverSubnets(vpcID string) (subnets []network.Subnet) {
	v := c.networkSpec.Get("subnets")
	found, err := c.findSubnets(vpcID, nil)
	switch {
	case errors.Is(err, ErrOffline):
		v.Errorf("is required with vpc.id, unless the subnets can be looked up (%w)", err)
	case err != nil:
		v.Errorf("is not set, and the subnets of %s could not be looked up: %w", vpcID, err)
	case len(found) == 0:
		v.Errorf("is not set, and AWS shows no subnet in %s", vpcID)
	}
	for _, s := range found {
		subnets = append(subnets, network.Subnet{ID: s.ref.ID, Reserved: s.forPods})
	}
	c.listed, c.surveyed = found, found
	c.note(v, "is not set, so all the subnets of "+vpcID+" are used; recent versions of Cluster API need them listed")
	return subnets
}

// survey puts what AWS shows of the user's subnets in place of what the manifest says, as Cluster API does.
func (c *converter) survey(vpcID *document.Value, subnets []network.Subnet) {
	if c.NoSurvey {
		return
	}
	var err error
	if c.surveyed, err = c.findSubnets(vpcID.Text(), nil); err != nil && !errors.Is(err, ErrOffline) {
		vpcID.Errorf("its subnets could not be looked up: %w", err)
	}
	for i, claimed := range c.listed {
		if j := slices.IndexFunc(c.surveyed, func(s site) bool { return s.ref == claimed.ref }); j >= 0 {
			c.listed[i] = c.surveyed[j]
			c.listed[i].tier = cmp.Or(subnets[i].Tier, c.surveyed[j].tier)
			c.listed[i].forPods = claimed.forPods || c.surveyed[j].forPods
			subnets[i].Zone, subnets[i].Reserved = c.listed[i].zone, c.listed[i].forPods
		}
	}
}

// siteOf returns what is known of the subnet that a manifest gives by its id.
func (c *converter) siteOf(id string) site {
	ref := c.subnetRef(id)
	for _, s := range slices.Concat(c.listed, c.surveyed) {
		if s.ref == ref {
			return s
		}
	}
	return site{ref: ref}
}

// inTier returns the listed subnets of a tier that take machines.
func (c *converter) inTier(tier network.Tier) []site {
	return keep(c.listed, func(s site) bool { return s.tier == tier && !s.forPods })
}

// firstInEachZone keeps the order of the sites.
func firstInEachZone(sites []site) (firsts []site) {
	for _, s := range sites {
		if !slices.ContainsFunc(firsts, func(first site) bool { return first.zone == s.zone }) {
			firsts = append(firsts, s)
		}
	}
	return firsts
}

func keep(sites []site, wanted func(site) bool) []site {
	return slices.DeleteFunc(slices.Clone(sites), func(s site) bool { return !wanted(s) })
}

// prefer returns the sites that are wanted, or all if none is.
func prefer(sites []site, wanted func(site) bool) []site {
	if kept := keep(sites, wanted); len(kept) > 0 {
		return kept
	}
	return sites
}

// needsAddress reports whether what goes to the sites that v selects needs a public address. In Cluster API a public
// subnet assigns one. Where it does not, giving one would expose the machine, and giving none would cut it off.
func (c *converter) needsAddress(v *document.Value, sites []site, remedy string) bool {
	public := keep(sites, site.isPublic)
	if i := slices.IndexFunc(public, func(s site) bool { return s.noPublicIPs }); i >= 0 {
		v.Errorf("%s is public and assigns no public addresses, so a machine there would reach nothing; choose a private subnet, or %s",
			public[i].ref, remedy)
	} else if len(public) > 0 {
		c.note(v, "selects a public subnet, so the machines get public addresses")
	}
	return len(public) > 0
}
