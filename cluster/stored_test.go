package cluster_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

// A later release may take over in the middle of an edit, so these spellings never change.
func TestWhatAnEditInProgressStores(t *testing.T) {
	withRunning(t, twoBehindOne(loadbalancer.Application), func(t *testing.T, r running) {
		spec := editMachines(r.spec, func(m *cluster.Machine) { m.Name += "a" })
		spec.LoadBalancers[0].Listeners[0].TargetPort = 8081
		spec.SecurityGroups = append(spec.SecurityGroups, securitygroup.Group{Name: "db", Ingress: []securitygroup.Rule{
			{Protocol: securitygroup.TCP, Port: 22, Groups: []securitygroup.GroupRef{{Name: "bastion"}}},
		}})

		must(r.pass(spec)())
		stored := map[string]scope.Resource{}
		for _, entry := range must(r.pass(spec)()).Status.Resources {
			stored[entry.Kind+" "+entry.Name] = entry
		}

		assert.Equal(t, "true", stored["instance web-0a"].Attributes["successor"])
		assert.Equal(t, map[string]string{"attached": "true", "listenerPort": "80"}, stored["target-group front/80/http:8081"].Attributes)
		wait := stored["security-group-rule wait for security-group bastion"]
		assert.Equal(t, map[string]string{"foreign": "true"}, wait.Attributes)
		assert.Positive(t, wait.PendingSince)
	})
}

func TestWhatAWaitForHealthAndADeleteInProgressStore(t *testing.T) {
	withRunning(t, twoBehindOne(loadbalancer.Network), func(t *testing.T, r running) {
		attributesOf := func(status scope.Status, kind, name string) map[string]string {
			i := slices.IndexFunc(status.Resources, func(entry scope.Resource) bool { return entry.Kind == kind && entry.Name == name })
			require.GreaterOrEqual(t, i, 0, "no entry for %s %s", kind, name)
			return status.Resources[i].Attributes
		}
		slow := awstest.RealisticTimings()
		slow.TargetHealth = time.Hour
		r.SetTimings(slow)
		waiting, err := r.keepTrying(editMachines(r.spec, newUID), 4*time.Minute)
		require.NoError(t, err)
		successor := cluster.Outputs(waiting.Status).Machines["web-0"].ID
		assert.Regexp(t, `^\d+:[0-9a-f]{8},[0-9a-f]{8}$`, attributesOf(waiting.Status, "clock", "waits vpc-cidr")["holds"])

		deleting := must(r.deleting(r.ctx)).Status
		assert.Equal(t, map[string]string{"deleted": r.out.LoadBalancers["front"].DNSName}, attributesOf(deleting, "load-balancer", "front"))
		assert.Equal(t, map[string]string{"deleted": successor}, attributesOf(deleting, "instance", "web-0"))
	})
}

func TestAWaitForHealthGoesOnFromTheAttributeThatHoldsItsStart(t *testing.T) {
	withRunning(t, twoBehindOne(loadbalancer.Network), func(t *testing.T, r running) {
		r.SetTimings(awstest.Timings{TargetHealth: 24 * time.Hour})
		next := editMachines(r.spec, newUID)
		status := must(r.keepTrying(next, 2*time.Minute)).Status
		status.Resources = slices.DeleteFunc(status.Resources, func(entry scope.Resource) bool { return entry.Kind == "clock" })
		for _, entry := range status.Resources {
			if entry.Kind == "load-balancer" {
				entry.Attributes["waitingSince "+cluster.Outputs(status).Machines["web-0"].ID] = fmt.Sprint(time.Now().Add(-time.Hour).Unix())
			}
		}
		r.restart()
		require.NoError(t, r.scope.Save(r.ctx, status))
		_, err := r.pass(next)()
		assert.ErrorIs(t, err, awserrors.Stuck)
	})
}
