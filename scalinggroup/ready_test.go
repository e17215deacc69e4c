package scalinggroup_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/scalinggroup"
)

func TestNewUserDataReachesTheMembers(t *testing.T) {
	for _, noRollback := range []bool{false, true} {
		withGroup(t, func(g *scalinggroup.Group) { g.Rollout.NoRollback = noRollback }, func(t *testing.T, a *account, spec scalinggroup.Spec, g *scalinggroup.Group) {
			old := a.members("id")
			g.UserData = "secret-1"
			allow := a.Inject(awstest.Fault{Action: "StartInstanceRefresh", Count: awstest.Always, Effect: awstest.Effect{Code: "AccessDenied"}})
			_, _ = a.pass(spec)() // The process dies before the rollout.
			allow()
			a.restart()
			a.settle(spec)
			assert.NotContains(t, a.members("id"), old[0])
			assert.NotContains(t, a.members("id"), old[1])
		})
	}
}

func TestMembersThatAChangeOfUserDataHasPassedOverStay(t *testing.T) {
	withGroup(t, func(g *scalinggroup.Group) { g.Rollout.IgnoreUserData = true }, func(t *testing.T, a *account, spec scalinggroup.Spec, g *scalinggroup.Group) {
		old := a.members("id")
		g.UserData = "secret-1"
		a.settle(spec)
		g.Rollout.IgnoreUserData = false
		assert.Empty(t, a.settle(spec))
		assert.Equal(t, old, a.members("id"))

		g.Rollout.OnUserData = true
		assert.Contains(t, a.settle(spec), "StartInstanceRefresh")
	})
}

func TestAnImageThatIsGoneIsLookedUpAgain(t *testing.T) {
	for name, edit := range map[string]func(*account, *scalinggroup.Group){
		"for another edit": func(_ *account, g *scalinggroup.Group) { g.Tags = map[string]string{"team": "web"} },
		"for a lost member": func(a *account, _ *scalinggroup.Group) {
			must(ec2.NewFromConfig(a.AdminConfig()).TerminateInstances(a.ctx, &ec2.TerminateInstancesInput{InstanceIds: a.members("id")[:1]}))
			time.Sleep(10 * time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				spec, first := web(), a.newImage("app-1")
				spec.Groups[0].Image = ami.Selector{Name: "app-*", Owners: []string{"self"}}
				a.settle(spec)
				time.Sleep(10 * time.Minute)
				second := a.newImage("app-2")
				a.AddImage(awstest.Image{ID: first.ID, Name: "app-1", State: "deregistered"})
				edit(a, &spec.Groups[0])
				_, _ = passtest.Persist(time.Hour, a.pass(spec)) // Launches have failed for a while.
				a.settle(spec)
				assert.Equal(t, []string{second.ID, second.ID}, a.members("image"))
			})
		})
	}
}

func TestATemplateThatIsDeletedAfterARolloutIsBuiltAgain(t *testing.T) {
	withGroup(t, nil, func(t *testing.T, a *account, spec scalinggroup.Spec, g *scalinggroup.Group) {
		g.Types = []string{"m5.large"}
		a.settle(spec)
		time.Sleep(10 * time.Minute)
		in := &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &a.Resources(awstest.KindLaunchTemplate)[0].ID}
		must(ec2.NewFromConfig(a.AdminConfig()).DeleteLaunchTemplate(a.ctx, in))
		g.Size = aws.Int32(3)
		assert.NotContains(t, a.settle(spec), "StartInstanceRefresh")
		assert.Equal(t, []string{"m5.large", "m5.large", "m5.large"}, a.members("type"))
	})
}

func TestTheErrorNamesASuspendedLaunch(t *testing.T) {
	withGroup(t, nil, func(t *testing.T, a *account, spec scalinggroup.Spec, g *scalinggroup.Group) {
		must(a.console.SuspendProcesses(a.ctx, &autoscaling.SuspendProcessesInput{AutoScalingGroupName: a.name(), ScalingProcesses: []string{"Launch"}}))
		assert.Empty(t, a.settle(spec))
		g.Size = aws.Int32(3)
		_, err := passtest.Run(t, a.pass(spec))
		assert.ErrorContains(t, err, "Launch is suspended")
	})
}

func TestAGroupAloneIsPrunedOnceItsSuccessorIsHealthy(t *testing.T) {
	withGroup(t, nil, func(t *testing.T, a *account, spec scalinggroup.Spec, g *scalinggroup.Group) {
		old := a.members("id")
		g.Name, g.Image = "next", a.newImage("sick")
		heal := a.FailHealthChecks(g.Image.ID)
		_, err := passtest.Persist(time.Hour, a.pass(spec))
		require.ErrorIs(t, err, awserrors.Stuck)
		assert.Subset(t, a.members("id"), old)

		heal()
		_, _ = passtest.Persist(10*time.Minute, a.pass(spec)) // The error lasts until the checks have passed.
		a.settle(spec)
		assert.Len(t, a.Resources(awstest.KindScalingGroup), 1)
	})
}
