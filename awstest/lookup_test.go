package awstest_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

// matchesOnly checks that each filter finds one resource for its value, and none for another.
func matchesOnly(t *testing.T, values map[string]string, count func([]types.Filter) int) {
	t.Helper()
	for name, value := range values {
		assert.Equal(t, 1, count(filter(name, value)), name)
		assert.Zero(t, count(filter(name, "x"+value)), name)
	}
}

func TestFiltersOfInstancesAndTheirInterfaces(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		in, group := s.launchInput(), *s.newGroup("web")
		in.ClientToken, in.SecurityGroupIds, in.PrivateIpAddress = str("token"), []string{group}, str("10.0.0.9")
		in.InstanceMarketOptions = &types.InstanceMarketOptionsRequest{MarketType: types.MarketTypeSpot}
		id := s.launch(in)

		matchesOnly(t, map[string]string{
			"availability-zone": "us-east-1a", "client-token": "token", "image-id": awstest.ImageAMD64, "instance-lifecycle": "spot",
			"instance-state-name": "running", "instance-type": "t3.large", "instance.group-id": group, "private-ip-address": "10.0.0.9", "subnet-id": *s.subnetA,
		}, func(filters []types.Filter) int {
			return len(must(s.ec2.DescribeInstances(s.ctx, &ec2.DescribeInstancesInput{Filters: filters}))(t).Reservations)
		})
		matchesOnly(t, map[string]string{"attachment.instance-id": id, "group-id": group, "status": "in-use", "subnet-id": *s.subnetA}, func(filters []types.Filter) int {
			return len(must(s.ec2.DescribeNetworkInterfaces(s.ctx, &ec2.DescribeNetworkInterfacesInput{Filters: filters}))(t).NetworkInterfaces)
		})
		matchesOnly(t, map[string]string{"availability-zone": "us-east-1b", "cidr-block": "10.0.64.0/24"}, func(filters []types.Filter) int {
			return len(must(s.ec2.DescribeSubnets(s.ctx, &ec2.DescribeSubnetsInput{Filters: filters}))(t).Subnets)
		})
	})
}

func TestANATGatewayShowsInResourcesAndInFilters(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.SetTimings(awstest.Timings{NATGatewayCreate: time.Minute})
		address := must(s.ec2.AllocateAddress(s.ctx, nil))(t)
		assert.Equal(t, "AddressLimitExceeded", code(s.ec2.AllocateAddress(s.ctx, nil)))
		gateway := *must(s.ec2.CreateNatGateway(s.ctx, &ec2.CreateNatGatewayInput{SubnetId: s.subnetA, AllocationId: address.AllocationId}))(t).NatGateway.NatGatewayId
		assert.Equal(t, "pending", s.resource(gateway).State)
		time.Sleep(time.Minute)

		assert.Equal(t, *address.AllocationId, s.resource(gateway).Config["address"])
		assert.Equal(t, *address.PublicIp, s.resource(gateway).Generated["publicIP"])
		assert.Equal(t, "true", s.resource(*address.AllocationId).Config["associated"])

		table := must(s.ec2.CreateRouteTable(s.ctx, &ec2.CreateRouteTableInput{VpcId: s.vpc}))(t).RouteTable.RouteTableId
		must(s.ec2.AssociateRouteTable(s.ctx, &ec2.AssociateRouteTableInput{RouteTableId: table, SubnetId: s.subnetB}))(t)
		vpn := s.AddVPNGateway()
		for destination, in := range map[string]*ec2.CreateRouteInput{
			"0.0.0.0/0": {NatGatewayId: &gateway}, "172.16.0.0/16": {GatewayId: &vpn}, "172.17.0.0/16": {VpcPeeringConnectionId: str(s.AddPeeringConnection())},
		} {
			in.RouteTableId, in.DestinationCidrBlock = table, &destination
			must(s.ec2.CreateRoute(s.ctx, in))(t)
		}
		matchesOnly(t, map[string]string{"route.nat-gateway-id": gateway, "route.gateway-id": vpn, "association.subnet-id": *s.subnetB}, func(filters []types.Filter) int {
			return len(must(s.ec2.DescribeRouteTables(s.ctx, &ec2.DescribeRouteTablesInput{Filters: filters}))(t).RouteTables)
		})

		elsewhere := must(s.ec2.CreateRouteTable(s.ctx, &ec2.CreateRouteTableInput{VpcId: s.newVPC()}))(t).RouteTable.RouteTableId
		assert.Equal(t, "InvalidParameterValue", code(s.ec2.AssociateRouteTable(s.ctx, &ec2.AssociateRouteTableInput{RouteTableId: elsewhere, SubnetId: s.subnetA})))
	}, awstest.WithQuotas(awstest.Quotas{Addresses: 1}))
}

func TestANewNetworkBalancerHasAWSsDefaultAttributes(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		arn := must(s.elbv2.CreateLoadBalancer(s.ctx, &elbv2.CreateLoadBalancerInput{
			Name: str("api"), Type: v2types.LoadBalancerTypeEnumNetwork, Subnets: []string{*s.subnetA},
		}))(t).LoadBalancers[0].LoadBalancerArn
		attributes := must(s.elbv2.DescribeLoadBalancerAttributes(s.ctx, &elbv2.DescribeLoadBalancerAttributesInput{LoadBalancerArn: arn}))(t).Attributes
		assert.Contains(t, attributes, v2types.LoadBalancerAttribute{Key: str("load_balancing.cross_zone.enabled"), Value: str("false")})
	})
}

func TestELBsErrorsHaveTheSDKsTypesAndKeepTheirCodes(t *testing.T) {
	shared := []string{
		"CertificateNotFound", "DuplicateListener", "DuplicateLoadBalancerName", "DuplicateTagKeys", "InvalidConfigurationRequest", "InvalidScheme",
		"InvalidSecurityGroup", "InvalidSubnet", "ListenerNotFound", "LoadBalancerNotFound", "SubnetNotFound", "TooManyLoadBalancers", "TooManyTags",
	}
	play(t, func(t *testing.T, s *scene) {
		check := func(want string, call func() error) {
			s.Inject(awstest.Fault{Effect: awstest.Effect{Code: want}})
			var reply smithy.APIError
			require.ErrorAs(t, call(), &reply)
			assert.Equal(t, want, reply.ErrorCode())
			assert.IsNotType(t, &smithy.GenericAPIError{}, reply, want)
		}
		for _, want := range shared {
			check(want, func() error { return errorOf(s.elb.DescribeLoadBalancers(s.ctx, nil)) })
		}
		for _, want := range append(shared,
			"AllocationIdNotFound", "DuplicateTargetGroupName", "IncompatibleProtocols", "InvalidLoadBalancerAction", "InvalidTarget", "OperationNotPermitted",
			"ResourceInUse", "TargetGroupAssociationLimit", "TargetGroupNotFound", "TooManyCertificates", "TooManyListeners", "TooManyTargetGroups", "TooManyTargets",
		) {
			check(want, func() error { return errorOf(s.elbv2.DescribeLoadBalancers(s.ctx, nil)) })
		}
	})
}
