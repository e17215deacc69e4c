package cluster_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scalinggroup"
	"github.com/awsinfra/awsinfra/scope"
)

// withGroupIn has one scaling group, in a network whose second zone has two private subnets.
func withGroupIn(subnets string) cluster.Spec {
	return cluster.Spec{
		Network: network.Spec{
			VPC: network.VPC{CIDR: "10.0.0.0/16", SecondaryCIDRs: []string{"10.1.0.0/16"}}, ZoneCount: 2,
			Subnets: []network.Subnet{{Name: "more", Tier: network.Private, Zone: "us-east-1b", CIDR: "10.1.0.0/24"}},
		},
		ScalingGroups: []scalinggroup.Group{{
			Name: "pool", Size: aws.Int32(1), Types: []string{large.Type}, Image: large.Image, Subnets: []scope.Ref{{Name: subnets}},
		}},
	}
}

func TestAScalingGroupGetsATiersSubnetsInOneZone(t *testing.T) {
	for _, zone := range []string{"us-east-1b", "use1-az3"} {
		inAccount(t, func(t *testing.T, a *account) {
			subnets := a.settle(withGroupIn("private." + zone)).Network.Subnets
			groups := must(autoscaling.NewFromConfig(a.AdminConfig()).DescribeAutoScalingGroups(a.ctx, &autoscaling.DescribeAutoScalingGroupsInput{}))
			assert.ElementsMatch(t, []string{subnets["private-2"].ID, subnets["more"].ID}, strings.Split(*groups.AutoScalingGroups[0].VPCZoneIdentifier, ","))
		})
	}
	inAccount(t, func(t *testing.T, a *account) {
		_, err := a.pass(withGroupIn("private.us-east-1c"))()
		require.ErrorContains(t, err, "scalingGroups[0].subnets: the network has no private subnet in us-east-1c")
		assert.Empty(t, a.Writes())
	})
}

func TestThePlanWarnsOfAPublicSubnetWithNoPublicAddress(t *testing.T) {
	machine := func(edit func(*cluster.Machine)) func(*cluster.Spec) {
		return func(s *cluster.Spec) {
			s.ScalingGroups, s.Machines = nil, []cluster.Machine{{Instance: large}}
			s.Machines[0].Name, s.Machines[0].Subnet = "m", scope.Ref{Name: "public-2"}
			edit(&s.Machines[0])
		}
	}
	for name, tc := range map[string]struct {
		edit func(*cluster.Spec)
		want string
	}{
		"members":                {func(*cluster.Spec) {}, "its members have no public address in the public subnet public-1"},
		"members with addresses": {edit: func(s *cluster.Spec) { s.ScalingGroups[0].PublicIP = true }},
		"a machine":              {machine(func(*cluster.Machine) {}), "has no public address in the public subnet public-2"},
		"a machine with one":     {edit: machine(func(m *cluster.Machine) { m.PublicIP = true })},
		"an Elastic IP": {edit: func(s *cluster.Spec) {
			s.Network.ElasticIPs = []network.ElasticIP{{Name: "fixed"}}
			machine(func(m *cluster.Machine) { m.ElasticIP.Name = "fixed" })(s)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				spec := withGroupIn("public")
				tc.edit(&spec)
				requireWarning(t, tc.want, must(a.service.Plan(a.ctx, a.scope, spec)).Warnings)
			})
		})
	}
}
