package cluster_test

import (
	"context"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/role"
)

func machinesWithARole() cluster.Spec {
	spec := editMachines(twoBehindOne(loadbalancer.Network), func(m *cluster.Machine) { m.Role = "web" })
	spec.Roles = []role.Role{{Name: "web"}}
	return spec
}

// withRoleRenamed replaces the machines, and rolls the groups.
func withRoleRenamed(spec cluster.Spec) cluster.Spec {
	spec = editMachines(spec, func(m *cluster.Machine) { m.Role, m.UID = "app", "v2" })
	spec.Roles[0].Name = "app"
	for i := range spec.ScalingGroups {
		spec.ScalingGroups[i].Role = "app"
	}
	return spec
}

// instancesWithProfile counts those that have not been terminated.
func (a *account) instancesWithProfile(arn string) (n int) {
	for _, reservation := range must(a.console.DescribeInstances(a.ctx, &ec2.DescribeInstancesInput{})).Reservations {
		for _, in := range reservation.Instances {
			if in.State.Name != "terminated" && in.IamInstanceProfile != nil && *in.IamInstanceProfile.Arn == arn {
				n++
			}
		}
	}
	return n
}

func TestTheFirstPlanOfARolesRenameShowsWhatGoesLater(t *testing.T) {
	for name, spec := range map[string]cluster.Spec{"machines": machinesWithARole(), "a scaling group": scaledService()} {
		t.Run(name, func(t *testing.T) {
			withRunning(t, spec, func(t *testing.T, r running) {
				renamed, old := withRoleRenamed(spec), r.out.Roles["web"]
				planned := must(r.service.Plan(r.ctx, r.scope, renamed))
				for _, kind := range []string{"role", "instance-profile"} {
					deletes := deletesOf(planned, kind)
					require.Len(t, deletes, 1, kind)
					assert.True(t, deletes[0].Destroys)
					assert.NotEmpty(t, deletes[0].After)
				}

				r.AfterCall(func(_ context.Context, call awstest.Call) {
					if call.Action == "RemoveRoleFromInstanceProfile" {
						assert.Zero(t, r.instancesWithProfile(old.InstanceProfileARN))
					}
				})
				passtest.Ready(t, r.pass(renamed))
				assert.Len(t, r.Resources(awstest.KindRole, awstest.KindInstanceProfile), 2)
			})
		})
	}
}

func TestARenamedRoleStaysForAnInstanceThatStays(t *testing.T) {
	withRunning(t, machinesWithARole(), func(t *testing.T, r running) {
		theirs := oneZone()
		theirs.Machines = []cluster.Machine{{Instance: large}}
		theirs.Machines[0].Name, theirs.Machines[0].InstanceProfile = "guest", r.out.Roles["web"].InstanceProfileARN
		r.someoneElses("guest", theirs)

		renamed := withRoleRenamed(r.spec)
		assert.Empty(t, deletesOf(must(r.service.Plan(r.ctx, r.scope, renamed)), "role"))
		r.settle(renamed)
		assert.Len(t, r.Resources(awstest.KindRole, awstest.KindInstanceProfile), 4)
	})
}
