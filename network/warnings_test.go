package network_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
)

func TestFieldWithNoEffectGetsAWarning(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		users := a.usersNetwork(zones(1))
		some := map[string]string{"team": "a"}
		routes := []network.Route{{Destination: "172.16.0.0/12", Target: "tgw-0a1"}}
		addresses := []string{*must(a.console.AllocateAddress(a.ctx, nil)).AllocationId, *must(a.console.AllocateAddress(a.ctx, nil)).AllocationId}
		discovery := network.Discovery{Enabled: true, Tags: some}

		for _, test := range []struct {
			field string // It is empty where every field has an effect.
			edit  func(*network.Spec)
		}{
			{"", func(*network.Spec) {}},
			{"vpc.cidr", func(s *network.Spec) { s.VPC.CIDR = "10.0.0.0/16" }},
			{"vpc.ipv6", func(s *network.Spec) { s.VPC.IPv6 = true }},
			{"vpc.tags", func(s *network.Spec) { s.VPC.Tags = some }},
			{"tags", func(s *network.Spec) { s.Tags = some }},
			{"private.routes", func(s *network.Spec) { s.Private.Routes = routes }},
			{"public.tags", func(s *network.Spec) { s.Public.Tags = some }},
			{"isolated.tags", func(s *network.Spec) { s.Isolated.Tags, s.Discovery = some, discovery }},
			{"subnets[1].tags", func(s *network.Spec) { s.Subnets[1].Tags = some }},
			{"", func(s *network.Spec) { s.Public.Tags, s.Subnets[1].Tags, s.Discovery = some, some, discovery }},
			{"subnets[2]", func(s *network.Spec) {
				s.Subnets = append(s.Subnets, network.Subnet{ID: s.Subnets[0].ID, Name: "again"})
			}},
			{"", func(s *network.Spec) { s.Subnets = append(s.Subnets, s.Subnets[0]) }},
			{"mapPublicIPs", func(s *network.Spec) { s.MapPublicIPs = true }},
			{"nat.mode", func(s *network.Spec) { s.NAT.Mode = network.NATSingle }},
			{"nat.allocationIDs", func(s *network.Spec) { s.NAT.AllocationIDs = addresses }},
			{"nat.gatewayID", func(s *network.Spec) { s.NAT.GatewayID = users.NATGateways["us-east-1a"].ID }},
			{"discovery.tags", func(s *network.Spec) { s.Discovery.Tags = some }},
			{"discovery.enabled", func(s *network.Spec) { s.Discovery.Enabled = true }},
			{"discovery", func(s *network.Spec) { *s = zones(1); s.Discovery = discovery }},
			{"isolated.routes", func(s *network.Spec) { *s = zones(1); s.Isolated.Routes = routes }},
			{"nat.allocationIDs", func(s *network.Spec) { *s = zones(1); s.NAT.AllocationIDs = addresses }},
			{"nat.mode", func(s *network.Spec) {
				*s = zones(1)
				s.NAT.Mode, s.Private.Routes = network.NATSingle, []network.Route{{Destination: "0.0.0.0/0", Target: "tgw-0a1"}}
			}},
			{"private.routes[0]", func(s *network.Spec) {
				*s = zones(1)
				s.Private.Routes = []network.Route{{Destination: "::/0", Target: "tgw-0a1"}}
			}},
			{"", func(s *network.Spec) {
				*s = zones(2)
				s.VPC.Tags, s.Tags, s.Private.Routes, s.Public.Tags, s.MapPublicIPs, s.NAT.AllocationIDs = some, some, routes, some, true, addresses
			}},
		} {
			spec := byID(users, "public-1", "private-1")
			test.edit(&spec)
			var fields []string
			for _, warning := range must(a.service.Plan(a.ctx, a.scope, spec)).Warnings {
				field, _, _ := strings.Cut(warning.Message, " has no effect")
				fields = append(fields, field)
			}
			assert.Equal(t, strings.Fields(test.field), append([]string{}, fields...))
		}
	})
}

func TestEndpointThatNoRuleAdmitsGetsAWarning(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := withEndpoint(network.Endpoint{Service: "sts"}, 1)
		warnings := func() string {
			var all []string
			for _, warning := range must(a.service.Plan(a.ctx, a.scope, spec)).Warnings {
				all = append(all, warning.Message)
			}
			return strings.Join(all, "\n")
		}
		const rule = "{protocol: tcp, port: 443, vpcRanges: true}"
		require.Contains(t, warnings(), rule)
		out := a.settle(spec)
		require.Contains(t, warnings(), rule)

		group := must(a.console.CreateSecurityGroup(a.ctx, &ec2.CreateSecurityGroupInput{
			VpcId: &out.VPCID, GroupName: aws.String("endpoints"), Description: aws.String("endpoints"),
		})).GroupId
		allow := func(port int32) {
			must(a.console.AuthorizeSecurityGroupIngress(a.ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: group, IpPermissions: []types.IpPermission{{
				IpProtocol: aws.String("tcp"), FromPort: &port, ToPort: &port, IpRanges: []types.IpRange{{CidrIp: aws.String("10.0.0.0/16")}},
			}}}))
		}
		spec.Endpoints[0].SecurityGroups = []scope.Ref{{ID: *group}}
		allow(587)
		require.Contains(t, warnings(), rule)
		require.Contains(t, warnings(), *group)

		spec.Endpoints[0].Service = "email-smtp"
		assert.Empty(t, warnings(), "it does not serve HTTPS")

		spec.Endpoints[0].Service = "sts"
		allow(443)
		assert.Empty(t, warnings())

		a.settle(spec)
		spec.Endpoints[0].SecurityGroups = nil
		assert.Contains(t, warnings(), "default group", "it returns to that")
	})
}
