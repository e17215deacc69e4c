package network_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
)

func TestValidateListsEveryBadField(t *testing.T) {
	owned := network.VPC{CIDR: "10.0.0.0/16"}
	tests := map[string]struct {
		spec   network.Spec
		fields []string
	}{
		"zero": {fields: []string{"vpc.cidr", "subnets"}},
		"VPC ranges": {
			network.Spec{ZoneCount: 7, VPC: network.VPC{CIDR: "10.0.0.0/24", SecondaryCIDRs: []string{"10.0.0.0/25", "192.168.0.0/16", "::/56", "10.0.0.0/8"}}},
			[]string{"vpc.secondaryCIDRs[0]", "vpc.secondaryCIDRs[1]", "vpc.secondaryCIDRs[2]", "vpc.secondaryCIDRs[3]", "zoneCount", "vpc.cidr"},
		},
		"zones": {
			network.Spec{VPC: owned, ZoneCount: 1, Zones: []string{"us-east-1a", "us-east-1a", "*"}},
			[]string{"zones", "zones[1]", "zones[2]"},
		},
		"subnets": {
			network.Spec{VPC: owned, ZoneCount: 1, Subnets: []network.Subnet{
				{},
				{Name: "public-1", Tier: "dmz", Zone: "us-east-1a", CIDR: "10.0.1.0/24"},
				{Name: "out", Tier: network.Public, Zone: "us-east-1a", CIDR: "10.1.0.0/24", Tags: map[string]string{"awsinfra:owner": "x"}},
				{ID: "subnet-1"},
			}},
			[]string{
				"subnets[0].name", "subnets[0].zone", "subnets[0].tier", "subnets[0].cidr", "subnets[1].tier", "subnets[1].name", "subnets[1].cidr",
				`subnets[2].tags["awsinfra:owner"]`, "subnets[2].cidr", "subnets[3].id",
			},
		},
		"the user's VPC": {
			network.Spec{
				VPC:     network.VPC{ID: "vpc-*", SecondaryCIDRs: []string{"100.64.0.0/16"}},
				Subnets: []network.Subnet{{ID: "subnet-1", Routes: []network.Route{{}}}}, Endpoints: []network.Endpoint{{Service: "s3"}},
			},
			[]string{"vpc.id", "vpc.secondaryCIDRs", "subnets[0].routes", "endpoints[0]"},
		},
		"routes": {
			network.Spec{VPC: owned, ZoneCount: 1, Private: network.TierSettings{Routes: []network.Route{
				{Destination: "10.0.9.0/24", Target: "igw-1"}, {Destination: "10.1.0.0/16", Target: "tgw-1"},
				{Destination: "10.1.2.3/16", Target: "pcx-1"}, {Destination: "office", Target: "vgw-1"},
			}}},
			[]string{"private.routes[0].destination", "private.routes[0].target", "private.routes[2].destination", "private.routes[3].destination"},
		},
		"NAT": {
			network.Spec{VPC: owned, ZoneCount: 1, NAT: network.NAT{Mode: network.NATNone, GatewayID: "nat-1", AllocationIDs: []string{"eipalloc-1", "eipalloc-1"}}},
			[]string{"nat.allocationIDs[1]", "nat.allocationIDs", "nat.gatewayID", "nat.gatewayID"},
		},
		"endpoints": {
			network.Spec{VPC: owned, ZoneCount: 1, Endpoints: []network.Endpoint{
				{Service: "s3", PrivateDNS: true}, {Service: "s3"}, {Name: "x", Type: "tunnel", SecurityGroups: []scope.Ref{{}}},
			}},
			[]string{"endpoints[0]", "endpoints[1].service", "endpoints[2].service", "endpoints[2].type", "endpoints[2].securityGroups[0]"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			var fields []string
			for _, fault := range awserrors.Split(test.spec.Validate()) {
				assert.Equal(t, awserrors.Invalid, fault.Kind)
				fields = append(fields, fault.Field)
			}
			assert.Equal(t, test.fields, fields)
		})
	}
}
