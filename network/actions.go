package network

import (
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/blockers"
)

// Actions lists the IAM actions that planning, reconciling and deleting spec
// need. For a zero spec it lists those that a delete always calls.
func (component) Actions(spec Spec) []string {
	var actions []string
	need := func(when bool, operations string) {
		if when {
			for operation := range strings.FieldsSeq(operations) {
				actions = append(actions, "ec2:"+operation)
			}
		}
	}
	ownsVPC, subnets, endpoints := spec.ownsVPC() && spec.VPC.CIDR != "", spec.createsSubnets(), len(spec.Endpoints) > 0
	public := spec.derivedZones() > 0 || slices.ContainsFunc(spec.Subnets, func(s Subnet) bool { return s.Tier == Public })

	need(true, `DescribeVpcs DescribeSubnets DescribeRouteTables DescribeNatGateways DescribeVpcEndpoints
		DescribeInternetGateways DescribeEgressOnlyInternetGateways`)
	need(ownsVPC || subnets || endpoints || spec.Discovery.Enabled, "CreateTags DeleteTags")
	need(ownsVPC, "CreateVpc DeleteVpc DescribeVpcAttribute ModifyVpcAttribute DescribeAddresses")
	need(ownsVPC && (spec.VPC.IPv6 || len(spec.VPC.SecondaryCIDRs) > 0), "AssociateVpcCidrBlock")
	need(ownsVPC && public, "CreateInternetGateway AttachInternetGateway DetachInternetGateway DeleteInternetGateway")
	need(ownsVPC && spec.VPC.IPv6, "CreateEgressOnlyInternetGateway DeleteEgressOnlyInternetGateway")
	need(subnets, `DescribeAvailabilityZones CreateSubnet ModifySubnetAttribute DeleteSubnet CreateRouteTable AssociateRouteTable
		ReplaceRouteTableAssociation DisassociateRouteTable DeleteRouteTable CreateRoute ReplaceRoute DeleteRoute`)
	need(subnets && spec.VPC.IPv6, "AssociateSubnetCidrBlock")
	need(spec.createsNAT(), "CreateNatGateway DeleteNatGateway DescribeAddresses")
	need(spec.createsNAT() && len(spec.NAT.AllocationIDs) == 0, "AllocateAddress ReleaseAddress")
	need(endpoints, "CreateVpcEndpoint ModifyVpcEndpoint DeleteVpcEndpoints DescribeSecurityGroups")
	if slices.ContainsFunc(spec.Endpoints, func(e Endpoint) bool { return e.PrivateDNS }) {
		actions = append(actions, "route53:AssociateVPCWithHostedZone", "route53:DisassociateVPCFromHostedZone")
	}
	if ownsVPC || subnets {
		actions = append(actions, blockers.Actions()...)
	}
	return actions
}
