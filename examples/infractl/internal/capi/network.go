package capi

import (
	"cmp"
	"slices"

	"github.com/awsinfra/awsinfra/examples/infractl/internal/document"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
)

// maxZones is the most zones that a network derives subnets for.
const maxZones = 6

func (c *converter) network() network.Spec {
	vpc := c.from("network", c.networkSpec).Get("vpc")
	spec := network.Spec{VPC: network.VPC{ID: vpc.Get("id").Text(), IPv6: vpc.Get("ipv6").Present()}}
	vpc.Get("ipv6").Fields() // An empty mapping turns IPv6 on. What it may hold is left unread.
	vpc.Get("privateDnsHostnameTypeOnLaunch").Skip()
	skipIf(vpc.Get("availabilityZoneSelection"), "Ordered")
	skipIf(vpc.Get("subnetSchema"), "PreferPrivate")
	limit := c.from("network.zoneCount", vpc.Get("availabilityZoneUsageLimit")).Int()
	subnets := c.networkSpec.Get("subnets").Items()

	if spec.VPC.ID != "" {
		skipAll(vpc, "cidrBlock", "internetGatewayId") // These only describe the user's VPC.
		for _, subnet := range subnets {
			if found, ok := c.existingSubnet(subnet, spec.Subnets); ok {
				spec.Subnets = append(spec.Subnets, found)
			}
		}
		if len(subnets) == 0 {
			spec.Subnets = c.discoverSubnets(spec.VPC.ID)
		} else {
			c.survey(vpc.Get("id"), spec.Subnets)
		}
		return spec
	}

	spec.VPC.CIDR = c.from("network.vpc.cidr", vpc.Get("cidrBlock")).Text()
	spec.VPC.Tags = vpc.Get("tags").TextMap()
	for i, block := range vpc.Get("secondaryCidrBlocks").Items() {
		cidr := c.from(index("network.vpc.secondaryCIDRs", i), block.Get("ipv4CidrBlock"))
		spec.VPC.SecondaryCIDRs = append(spec.VPC.SecondaryCIDRs, cidr.Text())
	}
	for i, subnet := range subnets {
		spec.Subnets = append(spec.Subnets, c.newSubnet(index("network.subnets", i), subnet))
		if spec.VPC.IPv6 {
			skipIf(subnet.Get("isIpv6"), "true")
		}
	}
	if len(subnets) == 0 {
		spec.ZoneCount = min(limit, maxZones)
	}
	return spec
}

// existingSubnet reads a subnet of the user's VPC, unless it repeats an earlier one.
func (c *converter) existingSubnet(v *document.Value, earlier []network.Subnet) (network.Subnet, bool) {
	skipAll(v, "id", "resourceID", "cidrBlock", "ipv6CidrBlock", "isIpv6",
		"routeTableId", "natGatewayId", "zoneType", "parentZoneName")
	id := v.Get("id")
	if v.Get("resourceID").Text() != "" {
		id = v.Get("resourceID")
	}
	subnet := network.Subnet{ID: id.Text(), Zone: v.Get("availabilityZone").Text(), Reserved: isForPods(v)}
	if subnet.ID == "" {
		id.Errorf("is required with vpc.id, as no subnet is created in an existing VPC")
	}
	if v.Get("isPublic").Bool() { // Otherwise its routes tell, as they do for Cluster API.
		subnet.Tier = network.Public
	}
	if slices.ContainsFunc(earlier, func(s network.Subnet) bool { return s.ID == subnet.ID }) {
		return subnet, false
	}
	path := index("network.subnets", len(earlier))
	c.from(path, v)
	c.from(path+".id", id)
	c.from(path+".zone", v.Get("availabilityZone"))
	claimed := site{ref: scope.Ref{ID: subnet.ID}, zone: subnet.Zone, tier: subnet.Tier, forPods: subnet.Reserved}
	if v.Get("isPublic").Present() {
		claimed.tier = cmp.Or(claimed.tier, network.Private)
	}
	c.listed = append(c.listed, claimed)
	return subnet, true
}

func (c *converter) newSubnet(path string, v *document.Value) network.Subnet {
	subnet := network.Subnet{
		Tier: network.Private,
		Zone: c.from(path+".zone", v.Get("availabilityZone")).Text(),
		CIDR: c.from(path+".cidr", v.Get("cidrBlock")).Text(),
		Tags: c.from(path, v).Get("tags").TextMap(),
	}
	if v.Get("isPublic").Bool() {
		subnet.Tier = network.Public
	}
	subnet.Name = cmp.Or(c.from(path+".name", v.Get("id")).Text(), defaultName(subnet))
	subnet.Reserved = isForPods(v)
	c.listed = append(c.listed, site{ref: scope.Ref{Name: subnet.Name}, zone: subnet.Zone, tier: subnet.Tier, forPods: subnet.Reserved})
	skipIf(v.Get("zoneType"), "availability-zone")
	skipIf(v.Get("isIpv6"), "false")
	return subnet
}

func defaultName(s network.Subnet) string { return string(s.Tier) + "-" + s.Zone }

func isForPods(subnet *document.Value) bool {
	return subnet.At("tags", associationTag).Peek() == "secondary"
}

// subnetRef tells the name of a subnet to create, which may well start with "subnet-", from an ID.
func (c *converter) subnetRef(id string) scope.Ref {
	if id != "" && slices.ContainsFunc(c.Spec.Network.Subnets, func(s network.Subnet) bool { return s.Name == id }) {
		return scope.Ref{Name: id}
	}
	return scope.Ref{ID: id}
}

func (c *converter) ownsVPC() bool { return c.Spec.Network.VPC.ID == "" }

func skipAll(v *document.Value, keys ...string) {
	for _, key := range keys {
		v.Get(key).Skip()
	}
}
