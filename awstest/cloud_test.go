package awstest_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

func TestWhatIsNotSimulatedFailsLoudly(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		assert.Equal(t, "NotSimulated", code(s.ec2.DescribeSnapshots(s.ctx, nil)))
		assert.Equal(t, "NotSimulated", code(s.ec2.DescribeVpcs(s.ctx, &ec2.DescribeVpcsInput{Filters: filter("colour", "red")})))
		assert.Equal(t, "NotSimulated", code(s.ec2.DescribeSecurityGroupRules(s.ctx, &ec2.DescribeSecurityGroupRulesInput{Filters: filter("vpc-id", *s.vpc)})))
	})
}

func TestTheSDKStillValidates(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		assert.ErrorContains(t, errorOf(s.ec2.DeleteVpc(s.ctx, nil)), "missing required field")
		assert.Empty(t, s.Calls())
	})
}

func TestNothingIsSharedWithTheCaller(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		in := s.launchInput()
		in.Placement = &types.Placement{PartitionNumber: i32(1)}
		id := s.launch(in)
		*in.Placement.PartitionNumber = 2
		*s.instance(id).Placement.PartitionNumber = 3
		s.resource(id).Tags["stray"] = ""

		assert.EqualValues(t, 1, *s.instance(id).Placement.PartitionNumber)
		assert.EqualValues(t, 1, *s.Calls()[0].Input.(*ec2.RunInstancesInput).Placement.PartitionNumber)
		assert.Empty(t, s.instance(id).Tags)
	})
}

func TestCallsTellWhatWasAffected(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		group := s.newGroup("a")
		s.authorize(group, tcp(22, "10.0.0.0/8"))
		s.authorize(group, tcp(22, "10.0.0.0/8"))
		s.deleteGroup(group)
		id := s.launch(s.launchInput())
		s.instance(id)
		s.terminate(id)

		writes := s.Writes()
		require.Len(t, writes, 6)
		assert.Len(t, s.Calls(), 7)
		assert.Equal(t, []string{*group}, writes[0].Created)
		assert.Equal(t, []string{*group}, writes[1].Changed)
		assert.Equal(t, "ec2:AuthorizeSecurityGroupIngress (InvalidPermission.Duplicate)", writes[2].String())
		assert.Empty(t, writes[2].Changed)
		assert.Equal(t, []string{*group}, writes[3].Deleted)
		assert.Len(t, writes[4].Created, 3, "the instance, its interface and its volume")
		assert.Equal(t, []string{id}, writes[5].Deleted)
	})
}

func TestRoundTripsCountCallsThatWaitOnEachOther(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		start := time.Now()
		s.newVPC()
		var wg sync.WaitGroup
		for range 10 {
			wg.Go(func() { assert.Equal(t, "ok", code(s.ec2.DescribeVpcs(s.ctx, nil))) })
		}
		wg.Wait()
		s.newVPC()
		assert.Equal(t, 3, awstest.RoundTrips(s.Calls()))
		assert.Equal(t, 3*time.Second, time.Since(start))
	}, awstest.WithLatency(time.Second))
}

func TestTheSeedDecidesTheAccount(t *testing.T) {
	build := func(seed uint64) []awstest.Resource { return newScene(t, awstest.WithSeed(seed)).Resources() }
	assert.Empty(t, cmp.Diff(build(1), build(1)))
	assert.NotEqual(t, build(1)[0].ID, build(2)[0].ID)
}

func TestADryRunChangesNothing(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		in := vpcInput()
		in.DryRun = yes
		assert.Equal(t, "DryRunOperation", code(s.ec2.CreateVpc(s.ctx, in)))
		assert.Len(t, s.Resources(awstest.KindVPC), 1)
	})
}

func TestARNsFollowThePartition(t *testing.T) {
	for region, partition := range map[string]string{"eu-west-1": "aws", "us-gov-west-1": "aws-us-gov", "cn-north-1": "aws-cn"} {
		play(t, func(t *testing.T, s *scene) {
			assert.Contains(t, *s.newBalancer("api"), "arn:"+partition+":elasticloadbalancing:"+region+":111122223333:loadbalancer/net/api/")
			identity := must(sts.NewFromConfig(s.Config()).GetCallerIdentity(s.ctx, nil))(t)
			assert.Equal(t, "arn:"+partition+":iam::111122223333:user/awstest", *identity.Arn)
		}, awstest.WithRegion(region), awstest.WithAccount("111122223333"))
	}
}

func TestOnlyAllowedActionsPass(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.AddInstanceProfile("node", 0)
		s.AllowOnly("ec2:RunInstances", "elasticloadbalancing:CreateLoadBalancer")
		assert.Equal(t, "ok", code(s.ec2.RunInstances(s.ctx, s.launchInput())))
		assert.Equal(t, "ok", code(sts.NewFromConfig(s.Config()).GetCallerIdentity(s.ctx, nil)))
		assert.Equal(t, "UnauthorizedOperation", code(s.ec2.DescribeVpcs(s.ctx, nil)))
		assert.Equal(t, "AccessDenied", code(s.elbv2.DescribeLoadBalancers(s.ctx, nil)))

		withTags, withProfile, balancer := s.launchInput(), s.launchInput(), s.balancerInput("api")
		withTags.TagSpecifications = tagged("instance", "k", "v")
		withProfile.IamInstanceProfile = &types.IamInstanceProfileSpecification{Name: str("node")}
		balancer.Tags = balancerTag("k", "v")
		assert.ErrorContains(t, errorOf(s.ec2.RunInstances(s.ctx, withTags)), "ec2:CreateTags")
		assert.ErrorContains(t, errorOf(s.ec2.RunInstances(s.ctx, withProfile)), "iam:PassRole")
		allowed := []string{"elasticloadbalancing:CreateLoadBalancer"}
		for _, missing := range []string{
			"ec2:DescribeAccountAttributes", "ec2:DescribeInternetGateways", "ec2:DescribeSecurityGroups", "ec2:DescribeSubnets",
			"ec2:DescribeVpcs", "ec2:GetSecurityGroupsForVpc", "elasticloadbalancing:AddTags",
		} {
			s.AllowOnly(allowed...)
			assert.ErrorContains(t, errorOf(s.elbv2.CreateLoadBalancer(s.ctx, balancer)), missing)
			allowed = append(allowed, missing)
		}

		s.AllowAll()
		assert.Equal(t, "ok", code(s.ec2.DescribeVpcs(s.ctx, nil)))
	})
}

func TestThrottlingFollowsTheBuckets(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		launches := func() (n int) {
			for code(s.ec2.RunInstances(s.ctx, s.launchInput(), noRetry)) == "ok" {
				n++
			}
			return n
		}
		assert.Equal(t, 5, launches())
		time.Sleep(time.Second)
		assert.Equal(t, 2, launches())
		assert.Equal(t, "RequestLimitExceeded", code(s.ec2.RunInstances(s.ctx, s.launchInput(), noRetry)))
		assert.Equal(t, "ok", code(s.ec2.DescribeInstances(s.ctx, nil)), "each action has its own bucket")

		once := func(o *elbv2.Options) { o.RetryMaxAttempts = 1 }
		for range 40 {
			must(s.elbv2.DescribeTargetGroups(s.ctx, nil, once))(t)
		}
		assert.Equal(t, "Throttling", code(s.elbv2.CreateLoadBalancer(s.ctx, s.balancerInput("api"), once)), "all calls share one bucket")
	}, awstest.WithThrottling())
}

func TestPagesAreCappedAndSometimesEmpty(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		want := []string{"default"}
		for i := range 40 {
			want = append(want, fmt.Sprint("group-", i))
			s.newGroup(want[i+1])
		}
		var names []string
		sizes := map[int]bool{}
		for pages := ec2.NewDescribeSecurityGroupsPaginator(s.ec2, nil); pages.HasMorePages(); {
			page := must(pages.NextPage(s.ctx))(t).SecurityGroups
			sizes[len(page)] = true
			for _, g := range page {
				names = append(names, *g.GroupName)
			}
		}
		assert.ElementsMatch(t, want, names)
		assert.Equal(t, map[int]bool{0: true, 1: true, 2: true}, sizes)

		rules := 0
		for pages := ec2.NewDescribeSecurityGroupRulesPaginator(s.ec2, nil); pages.HasMorePages(); {
			rules += len(must(pages.NextPage(s.ctx))(t).SecurityGroupRules)
		}
		assert.Equal(t, 42, rules)
	}, awstest.WithPageSize(2))
}

func TestDescribeLimits(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		describe := func(in ec2.DescribeRouteTablesInput) string { return code(s.ec2.DescribeRouteTables(s.ctx, &in)) }
		assert.Equal(t, "FilterLimitExceeded", describe(ec2.DescribeRouteTablesInput{Filters: filter("vpc-id", make([]string, 201)...)}))
		assert.Equal(t, "InvalidParameterValue", describe(ec2.DescribeRouteTablesInput{MaxResults: i32(101)}))
		assert.Equal(t, "InvalidParameterCombination", describe(ec2.DescribeRouteTablesInput{RouteTableIds: []string{"rtb-1"}, MaxResults: i32(5)}))
		assert.Equal(t, "InvalidRouteTableID.NotFound", describe(ec2.DescribeRouteTablesInput{RouteTableIds: []string{"rtb-1"}}))
		assert.Equal(t, "InvalidRouteTableID.Malformed", describe(ec2.DescribeRouteTablesInput{RouteTableIds: []string{"vpc-1"}}))
	})
}

func TestTags(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		ids := []string{*s.vpc}
		create := func(ids []string, tags ...types.Tag) string {
			return code(s.ec2.CreateTags(s.ctx, &ec2.CreateTagsInput{Resources: ids, Tags: tags}))
		}
		assert.Equal(t, "InvalidSubnetID.NotFound", create([]string{*s.vpc, "subnet-1"}, types.Tag{Key: str("lost")}))
		assert.Equal(t, "InvalidParameterValue", create(ids, types.Tag{Key: str("aws:x")}))
		assert.Equal(t, "ok", create(ids, types.Tag{Key: str("a"), Value: str("1")}, types.Tag{Key: str("b"), Value: str("2")}))
		assert.Len(t, must(s.ec2.DescribeVpcs(s.ctx, &ec2.DescribeVpcsInput{Filters: filter("tag:a", "1")}))(t).Vpcs, 1)
		assert.Empty(t, must(s.ec2.DescribeVpcs(s.ctx, &ec2.DescribeVpcsInput{Filters: filter("tag-key", "c")}))(t).Vpcs)

		must(s.ec2.DeleteTags(s.ctx, &ec2.DeleteTagsInput{Resources: ids, Tags: []types.Tag{{Key: str("a")}, {Key: str("b"), Value: str("")}}}))(t)
		assert.Equal(t, map[string]string{"b": "2"}, s.resource(*s.vpc).Tags)
		for i := range 49 {
			require.Equal(t, "ok", create(ids, types.Tag{Key: str(fmt.Sprint(i))}))
		}
		assert.Equal(t, "TagLimitExceeded", create(ids, types.Tag{Key: str("one more")}))
		must(s.ec2.DeleteTags(s.ctx, &ec2.DeleteTagsInput{Resources: ids}))(t)
		assert.Empty(t, s.resource(*s.vpc).Tags)
	})
}

func TestQuotas(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.SetQuotas(awstest.Quotas{VPCs: 1, InternetGateways: 1, Addresses: 1, NATGatewaysPerZone: 1, VCPUs: 2, LoadBalancers: 1})
		nat := s.natInput()
		s.newNAT(nat)
		s.launch(s.launchInput())
		s.newBalancer("first")
		nat.ClientToken = nil
		assert.Equal(t, "VpcLimitExceeded", code(s.ec2.CreateVpc(s.ctx, vpcInput())))
		assert.Equal(t, "InternetGatewayLimitExceeded", code(s.ec2.CreateInternetGateway(s.ctx, nil)))
		assert.Equal(t, "AddressLimitExceeded", code(s.ec2.AllocateAddress(s.ctx, nil)))
		assert.Equal(t, "NatGatewayLimitExceeded", code(s.ec2.CreateNatGateway(s.ctx, nat)))
		assert.Equal(t, "VcpuLimitExceeded", code(s.ec2.RunInstances(s.ctx, s.launchInput())))
		assert.Equal(t, "TooManyLoadBalancers", code(s.elbv2.CreateLoadBalancer(s.ctx, s.balancerInput("second"))))
	})
}
