package cluster_test

import (
	"context"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

func TestAMachineGivesUpADroppedElasticIPWithNoStatus(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		address := *must(a.console.AllocateAddress(a.ctx, &ec2.AllocateAddressInput{})).AllocationId
		spec := cluster.Spec{Network: network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, ZoneCount: 1}, Machines: []cluster.Machine{{Instance: large}}}
		m := &spec.Machines[0]
		m.Name, m.Subnet.Name, m.ElasticIP.ID = "gate", "public", address
		require.NotEmpty(t, a.settle(spec).Machines["gate"].PublicIP)

		a.restart()
		m.ElasticIP = scope.Ref{}
		assert.Empty(t, a.settle(spec).Machines["gate"].PublicIP)
		assert.Equal(t, address, a.resource(address).ID, "the user's address is not released")
	})
}

func TestAPriceThatIsAddedToASpotMachineNeedsAReplacement(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := cluster.Spec{Network: network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, ZoneCount: 1}, Machines: []cluster.Machine{{Instance: large}}}
		m := &spec.Machines[0]
		m.Name, m.Market = "cheap", instance.Spot
		a.settle(spec)

		m.SpotMaxPrice = "0.1"
		_, err := a.pass(spec)()
		require.ErrorIs(t, err, awserrors.Invalid)
		assert.ErrorContains(t, err, "spotMaxPrice")
	})
}

func TestAPrefixListThatAppearsLateIsWaitedFor(t *testing.T) {
	uses := map[string]func(spec *cluster.Spec, list, gateway string){
		"AuthorizeSecurityGroupIngress": func(spec *cluster.Spec, list, _ string) {
			spec.SecurityGroups = []securitygroup.Group{{Name: "web", Ingress: []securitygroup.Rule{{Protocol: "tcp", Port: 443, PrefixLists: []string{list}}}}}
		},
		"CreateRoute": func(spec *cluster.Spec, list, gateway string) {
			spec.Network.Private.Routes = []network.Route{{Destination: list, Target: gateway}}
		},
	}
	for action, use := range uses {
		for lateBy, want := range map[time.Duration]error{10 * time.Second: nil, 24 * time.Hour: awserrors.Conflict} {
			inAccount(t, func(t *testing.T, a *account) {
				spec := cluster.Spec{Network: network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, ZoneCount: 1}}
				a.settle(spec)
				time.Sleep(10 * time.Minute)
				use(&spec, a.AddPrefixList(awstest.PrefixList{Name: "office"}), a.AddTransitGateway())
				appears := time.Now().Add(lateBy)
				a.BeforeCall(func(_ context.Context, call awstest.Call) (effect awstest.Effect) {
					if call.Action == action && time.Now().Before(appears) {
						effect.Code = "InvalidPrefixListID.NotFound"
					}
					return effect
				})
				_, err := cluster.UntilReady(a.ctx, func(context.Context) (plan.Result, error) { return a.pass(spec)() }, cluster.RepeatOptions{})
				assert.ErrorIs(t, err, want, "%s, late by %v", action, lateBy)
			})
		}
	}
}
