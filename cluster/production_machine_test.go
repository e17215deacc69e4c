package cluster_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
)

func withAddress() cluster.Spec {
	spec := oneZone()
	m := cluster.Machine{Instance: large}
	m.Name, m.UID, m.Subnet, m.ElasticIP = "gate", "v1", scope.Ref{Name: "public"}, scope.Ref{Name: "gate"}
	spec.Machines, spec.Network.ElasticIPs = []cluster.Machine{m}, []network.ElasticIP{{Name: "gate"}}
	return spec
}

func TestAnElasticIPMovesToItsMachinesSuccessor(t *testing.T) {
	withRunning(t, withAddress(), func(t *testing.T, r running) {
		address := r.out.Network.ElasticIPs["gate"]
		require.Equal(t, address.PublicIP, r.out.Machines["gate"].PublicIP)
		r.underPolicyOf(r.spec)
		r.spec.Machines[0].UID = "v2"
		r.restart()
		out := r.settle(r.spec)
		assert.NotEqual(t, r.out.Machines["gate"].ID, out.Machines["gate"].ID)
		assert.Equal(t, address, out.Network.ElasticIPs["gate"])
		assert.Equal(t, address.PublicIP, out.Machines["gate"].PublicIP)
	})
}

func TestAMachineStaysUntilItsElasticIPHasMoved(t *testing.T) {
	withRunning(t, withAddress(), func(t *testing.T, r running) {
		old := r.out.Machines["gate"]
		r.spec.Machines[0].UID = "v2"
		allow := r.Inject(awstest.Fault{Action: "AssociateAddress", Count: awstest.Always, Effect: awstest.Effect{Code: "UnauthorizedOperation"}})
		require.ErrorIs(t, r.everyMinute(r.spec), awserrors.Denied)
		assert.Equal(t, "running", r.resource(old.ID).State)

		allow()
		time.Sleep(10 * time.Minute)
		assert.Equal(t, old.PublicIP, r.settle(r.spec).Machines["gate"].PublicIP)
		assert.Len(t, r.Resources(awstest.KindInstance), 1)
	})
}

func TestADroppedElasticIPIsReleasedOnlyOnceItsMachineLetsGo(t *testing.T) {
	for name, tc := range map[string]struct {
		edit     func(r running, s *cluster.Spec)
		released bool
	}{
		"from the machine":   {func(_ running, s *cluster.Spec) { s.Machines[0].ElasticIP = scope.Ref{} }, true},
		"with the machine":   {func(_ running, s *cluster.Spec) { s.Machines = nil }, true},
		"but without prune":  {func(_ running, s *cluster.Spec) { s.Machines, s.Prune = nil, false }, false},
		"and with no status": {func(r running, s *cluster.Spec) { r.restart(); s.Machines[0].ElasticIP = scope.Ref{} }, true},
	} {
		t.Run(name, func(t *testing.T) {
			withRunning(t, withAddress(), func(t *testing.T, r running) {
				r.underPolicyOf(r.spec)
				r.spec.Network.ElasticIPs = nil
				tc.edit(r, &r.spec)
				first := passtest.Summary(must(r.service.Plan(r.ctx, r.scope, r.spec)).Changes)
				assert.Equal(t, tc.released, slices.Contains(first, "delete elastic-ip gate"), first)
				drift := passtest.Settle(t, r.pass(r.spec)).Plan.Drift
				assert.Equal(t, tc.released, len(r.Resources(awstest.KindAddress)) == 0)
				assert.Equal(t, tc.released, len(drift) == 0, drift)
			})
		})
	}
}

func TestTheUsersElasticIPIsNeitherTakenNorReleased(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		theirs := a.someoneElses("other", withAddress())
		address := theirs.Network.ElasticIPs["gate"]
		spec := withAddress()
		spec.Network.ElasticIPs, spec.Machines[0].ElasticIP = nil, scope.Ref{ID: address.AllocationID}
		a.underPolicyOf(spec)
		_, err := a.pass(spec)()
		require.ErrorContains(t, err, "is already associated with "+theirs.Machines["gate"].ID)
		assert.Equal(t, []string{"machines[0].elasticIP"}, fieldsOf(err))

		require.NoError(t, a.KillInstance(theirs.Machines["gate"].ID, "Client.UserInitiatedShutdown"))
		time.Sleep(10 * time.Minute)
		assert.Equal(t, address.PublicIP, a.settle(spec).Machines["gate"].PublicIP)
		a.delete()
		assert.Equal(t, "false", a.resource(address.AllocationID).Config["associated"])
	})
}

func TestProtectionAndRetentionChangeInPlace(t *testing.T) {
	spec := withAddress()
	spec.Machines[0].Volumes = []instance.Volume{{Device: "/dev/sdf", SizeGiB: 20}, {Device: "/dev/sdg", SizeGiB: 20, Retain: true}}
	withRunning(t, spec, func(t *testing.T, r running) {
		m := &spec.Machines[0]
		m.TerminationProtection, m.Volumes[0].Retain = aws.Bool(true), true
		r.underPolicyOf(spec)
		result := passtest.Settle(t, r.pass(spec))
		assert.Empty(t, result.Plan.Drift)
		retained := cluster.Outputs(result.Status).Machines["gate"].RetainedVolumeIDs
		require.Equal(t, []string{"/dev/sdf", "/dev/sdg"}, slices.Sorted(maps.Keys(retained)))

		_, err := r.pass(oneZone())()
		require.ErrorIs(t, err, awserrors.Blocked)

		m.TerminationProtection, m.Volumes[0].Retain = nil, false
		r.settle(spec)
		delete(retained, "/dev/sdf")
		assert.Contains(t, must(r.service.PlanDelete(r.ctx, r.scope, cluster.DeleteOptions{})).String(), retained["/dev/sdg"])
		r.delete()
		var left []string
		for _, resource := range r.Resources() {
			left = append(left, resource.ID)
		}
		assert.ElementsMatch(t, slices.Collect(maps.Values(retained)), left)
	})
}
