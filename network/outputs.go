package network

import (
	"strings"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/scope"
)

// The attributes of status entries. They are a stored format.
const (
	attrCIDRs      = "cidrs"
	attrCIDR       = "cidr"
	attrIPv6CIDR   = "ipv6CIDR"
	attrTier       = "tier"
	attrPublicIP   = "publicIP"
	attrAllocation = "allocationID"
	attrAfter      = "after"
	attrMismatch   = "mismatch"
)

func subnetAttributes(subnet ObservedSubnet, tier Tier) map[string]string {
	return engine.Attributes(engine.AttrVPC, subnet.VPC, engine.AttrZone, subnet.Zone,
		attrCIDR, subnet.CIDR, attrIPv6CIDR, subnet.IPv6CIDR, attrTier, string(tier))
}

func natAttributes(gateway ObservedNATGateway) map[string]string {
	return engine.Attributes(attrAllocation, gateway.AllocationID, attrPublicIP, gateway.PublicIP)
}

func addressAttributes(publicIP string) map[string]string {
	return engine.Attributes(attrPublicIP, publicIP)
}

// Output is what a status says of a network. Lists are sorted by name.
type Output struct {
	VPCID string `json:"vpcID,omitempty"`
	// CIDRs are the VPC's ranges of both families, the primary first.
	CIDRs   []string       `json:"cidrs,omitempty"`
	Subnets []SubnetOutput `json:"subnets,omitempty"`
	// InternetGatewayID and the fields after it cover only what the owner created.
	InternetGatewayID   string             `json:"internetGatewayID,omitempty"`
	EgressOnlyGatewayID string             `json:"egressOnlyGatewayID,omitempty"`
	NATGateways         []NATGatewayOutput `json:"natGateways,omitempty"`
	Endpoints           []EndpointOutput   `json:"endpoints,omitempty"`
}

// SubnetOutput describes a subnet, the owner's or the user's.
type SubnetOutput struct {
	Name     string `json:"name"`
	ID       string `json:"id"`
	Tier     Tier   `json:"tier,omitempty"`
	Zone     string `json:"zone,omitempty"`
	CIDR     string `json:"cidr,omitempty"`
	IPv6CIDR string `json:"ipv6CIDR,omitempty"`
	// RouteTableID is empty for the user's subnet.
	RouteTableID string `json:"routeTableID,omitempty"`
}

// NATGatewayOutput describes a NAT gateway.
type NATGatewayOutput struct {
	Zone         string `json:"zone"`
	ID           string `json:"id"`
	AllocationID string `json:"allocationID,omitempty"`
	PublicIP     string `json:"publicIP,omitempty"`
}

// EndpointOutput describes a VPC endpoint.
type EndpointOutput struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

// Outputs reads a network's IDs and addresses from a status. It leaves out what has no ID yet.
func Outputs(status scope.Status) Output {
	var out Output
	tables := map[string]string{}
	for _, r := range status.Resources {
		if r.ID == "" {
			continue
		}
		switch r.Kind {
		case kind.VPC:
			out.VPCID, out.CIDRs = r.ID, strings.FieldsFunc(r.Attributes[attrCIDRs], func(c rune) bool { return c == ',' })
		case kind.Subnet:
			out.Subnets = append(out.Subnets, SubnetOutput{
				Name: r.Name, ID: r.ID, Tier: Tier(r.Attributes[attrTier]), Zone: r.Attributes[engine.AttrZone],
				CIDR: r.Attributes[attrCIDR], IPv6CIDR: r.Attributes[attrIPv6CIDR],
			})
		case kind.RouteTable:
			tables[r.Name] = r.ID
		case kind.InternetGateway:
			out.InternetGatewayID = r.ID
		case kind.EgressOnlyGateway:
			out.EgressOnlyGatewayID = r.ID
		case kind.NATGateway:
			out.NATGateways = append(out.NATGateways, NATGatewayOutput{
				Zone: r.Name, ID: r.ID, AllocationID: r.Attributes[attrAllocation], PublicIP: r.Attributes[attrPublicIP],
			})
		case kind.Endpoint:
			out.Endpoints = append(out.Endpoints, EndpointOutput{Name: r.Name, ID: r.ID})
		}
	}
	for i := range out.Subnets {
		out.Subnets[i].RouteTableID = tables[out.Subnets[i].Name]
	}
	return out
}
