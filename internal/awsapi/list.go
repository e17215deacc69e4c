package awsapi

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Lister is the shape of the methods in this file. Each reads every page. Some
// EC2 calls ignore some filters, so callers check what comes back.
type Lister[T any] func(context.Context, ...types.Filter) ([]T, error)

// VPCs lists the VPCs that match filters.
func (c Clients) VPCs(ctx context.Context, filters ...types.Filter) ([]types.Vpc, error) {
	pages := ec2.NewDescribeVpcsPaginator(c.EC2, &ec2.DescribeVpcsInput{Filters: filters})
	return Collect(ctx, pages, func(page *ec2.DescribeVpcsOutput) []types.Vpc { return page.Vpcs })
}

// Subnets lists the subnets that match filters.
func (c Clients) Subnets(ctx context.Context, filters ...types.Filter) ([]types.Subnet, error) {
	pages := ec2.NewDescribeSubnetsPaginator(c.EC2, &ec2.DescribeSubnetsInput{Filters: filters})
	return Collect(ctx, pages, func(page *ec2.DescribeSubnetsOutput) []types.Subnet { return page.Subnets })
}

// InternetGateways lists the internet gateways that match filters.
func (c Clients) InternetGateways(ctx context.Context, filters ...types.Filter) ([]types.InternetGateway, error) {
	pages := ec2.NewDescribeInternetGatewaysPaginator(c.EC2, &ec2.DescribeInternetGatewaysInput{Filters: filters})
	return Collect(ctx, pages, func(page *ec2.DescribeInternetGatewaysOutput) []types.InternetGateway { return page.InternetGateways })
}

// EgressOnlyGateways lists the egress-only gateways that match filters.
func (c Clients) EgressOnlyGateways(ctx context.Context, filters ...types.Filter) ([]types.EgressOnlyInternetGateway, error) {
	pages := ec2.NewDescribeEgressOnlyInternetGatewaysPaginator(c.EC2, &ec2.DescribeEgressOnlyInternetGatewaysInput{Filters: filters})
	return Collect(ctx, pages, func(page *ec2.DescribeEgressOnlyInternetGatewaysOutput) []types.EgressOnlyInternetGateway {
		return page.EgressOnlyInternetGateways
	})
}

// NATGateways lists the NAT gateways that match filters.
func (c Clients) NATGateways(ctx context.Context, filters ...types.Filter) ([]types.NatGateway, error) {
	pages := ec2.NewDescribeNatGatewaysPaginator(c.EC2, &ec2.DescribeNatGatewaysInput{Filter: filters})
	return Collect(ctx, pages, func(page *ec2.DescribeNatGatewaysOutput) []types.NatGateway { return page.NatGateways })
}

// RouteTables lists the route tables that match filters.
func (c Clients) RouteTables(ctx context.Context, filters ...types.Filter) ([]types.RouteTable, error) {
	pages := ec2.NewDescribeRouteTablesPaginator(c.EC2, &ec2.DescribeRouteTablesInput{Filters: filters})
	return Collect(ctx, pages, func(page *ec2.DescribeRouteTablesOutput) []types.RouteTable { return page.RouteTables })
}

// Endpoints lists the VPC endpoints that match filters.
func (c Clients) Endpoints(ctx context.Context, filters ...types.Filter) ([]types.VpcEndpoint, error) {
	pages := ec2.NewDescribeVpcEndpointsPaginator(c.EC2, &ec2.DescribeVpcEndpointsInput{Filters: filters})
	return Collect(ctx, pages, func(page *ec2.DescribeVpcEndpointsOutput) []types.VpcEndpoint { return page.VpcEndpoints })
}

// Groups lists the security groups that match filters.
func (c Clients) Groups(ctx context.Context, filters ...types.Filter) ([]types.SecurityGroup, error) {
	pages := ec2.NewDescribeSecurityGroupsPaginator(c.EC2, &ec2.DescribeSecurityGroupsInput{Filters: filters})
	return Collect(ctx, pages, func(page *ec2.DescribeSecurityGroupsOutput) []types.SecurityGroup { return page.SecurityGroups })
}

// Rules lists the security group rules that match filters.
func (c Clients) Rules(ctx context.Context, filters ...types.Filter) ([]types.SecurityGroupRule, error) {
	pages := ec2.NewDescribeSecurityGroupRulesPaginator(c.EC2, &ec2.DescribeSecurityGroupRulesInput{Filters: filters})
	return Collect(ctx, pages, func(page *ec2.DescribeSecurityGroupRulesOutput) []types.SecurityGroupRule {
		return page.SecurityGroupRules
	})
}

// Interfaces lists the network interfaces that match filters.
func (c Clients) Interfaces(ctx context.Context, filters ...types.Filter) ([]types.NetworkInterface, error) {
	pages := ec2.NewDescribeNetworkInterfacesPaginator(c.EC2, &ec2.DescribeNetworkInterfacesInput{Filters: filters})
	return Collect(ctx, pages, func(page *ec2.DescribeNetworkInterfacesOutput) []types.NetworkInterface {
		return page.NetworkInterfaces
	})
}

// Reservations lists the instances, by launch, that match filters.
func (c Clients) Reservations(ctx context.Context, filters ...types.Filter) ([]types.Reservation, error) {
	pages := ec2.NewDescribeInstancesPaginator(c.EC2, &ec2.DescribeInstancesInput{Filters: filters})
	return Collect(ctx, pages, func(page *ec2.DescribeInstancesOutput) []types.Reservation { return page.Reservations })
}

// Addresses lists the Elastic IPs that match filters.
func (c Clients) Addresses(ctx context.Context, filters ...types.Filter) ([]types.Address, error) {
	out, err := c.EC2.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{Filters: filters})
	if err != nil {
		return nil, err
	}
	return out.Addresses, nil
}
