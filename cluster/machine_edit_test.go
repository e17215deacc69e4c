package cluster_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/role"
	"github.com/awsinfra/awsinfra/scope"
)

func TestAMachineThatNeedsReplacingServesOn(t *testing.T) {
	withRunning(t, twoBehindOne(loadbalancer.Network), func(t *testing.T, r running) {
		next := editMachines(r.spec, func(m *cluster.Machine) { m.Type = "m5.large" })
		next.Machines = append(next.Machines, webMachine("web-2"))
		result, err := r.keepTrying(next, 10*time.Minute)
		require.ErrorIs(t, err, awserrors.Invalid)
		assert.False(t, result.Ready)
		assert.Equal(t, []string{"machines[0].type", "machines[1].type"}, fieldsOf(err))
		assert.Equal(t, 3, r.healthy())
	})
}

func TestAMachineLetsGoOfItsRoleBeforeThatIsDeleted(t *testing.T) {
	for name, roles := range map[string][]role.Role{"app": {{Name: "app"}}, "": nil} {
		t.Run("to "+name, func(t *testing.T) {
			withRunning(t, machinesWithARole(), func(t *testing.T, r running) {
				next, old := editMachines(r.spec, func(m *cluster.Machine) { m.Role = name }), r.out.Roles["web"]
				next.Roles = roles
				r.underPolicyOf(r.spec, next)
				assert.Len(t, deletesOf(must(r.service.Plan(r.ctx, r.scope, next)), "role"), 1)
				r.AfterCall(func(_ context.Context, call awstest.Call) {
					if call.Action == "RemoveRoleFromInstanceProfile" {
						assert.Zero(t, r.instancesWithProfile(old.InstanceProfileARN))
					}
				})
				out := r.settle(next)
				assert.Equal(t, machineIDs(r.out), machineIDs(out))
				assert.Len(t, r.Resources(awstest.KindRole), len(roles))
				assert.Equal(t, 2*len(roles), r.instancesWithProfile(out.Roles[name].InstanceProfileARN))
			})
		})
	}
}

func TestAMachinesEditsInPlaceAreWithinThePolicy(t *testing.T) {
	plain := withAddress()
	plain.Network.VPC.IPv6, plain.Network.ElasticIPs, plain.Machines[0].ElasticIP = true, nil, scope.Ref{}
	plain.SecurityGroups = twoBehindOne(loadbalancer.Network).SecurityGroups
	rich := editMachines(plain, func(m *cluster.Machine) {
		m.PublicIP, m.SecurityGroups, m.PrivateDNS.ARecord = true, []scope.Ref{{Name: "web"}}, true
		m.RootVolume = instance.Volume{IOPS: 4000, Retain: true}
	})
	withRunning(t, plain, func(t *testing.T, r running) {
		id := r.out.Machines["gate"].ID
		before := r.resource(id)
		r.underPolicyOf(rich)
		assert.NotEmpty(t, r.settle(rich).Machines["gate"].PublicIP)
		r.underPolicyOf(rich, plain)
		r.restart()
		r.settle(plain)
		assert.Equal(t, before, r.resource(id))

		dual := editMachines(plain, func(m *cluster.Machine) { m.IPv6AddressCount = 2 })
		r.underPolicyOf(dual)
		assert.Len(t, r.settle(dual).Machines["gate"].IPv6Addresses, 2)
	})
}

func TestAMachineThatDropsBothItsAddressesEndsWithNone(t *testing.T) {
	spec := editMachines(withAddress(), func(m *cluster.Machine) { m.PublicIP = true })
	withRunning(t, spec, func(t *testing.T, r running) {
		next := editMachines(spec, func(m *cluster.Machine) { m.PublicIP, m.ElasticIP = false, scope.Ref{} })
		passtest.Ready(t, r.pass(next))
		assert.Empty(t, r.resource(r.out.Machines["gate"].ID).Generated["publicIP"])
	})
}
