package releasetest

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// released is an account as a release left it.
type released struct {
	*awstest.Cloud
	// deleteBegan is the index of the delete's first call.
	deleteBegan int
	spec        cluster.Spec
	outputs     cluster.Output
	state       *countedFile
	// first is set for the first release, whose status had no DNS names of endpoints.
	first bool
	// users are the resources that were there before the release ran, and that it did not adopt.
	users []awstest.Resource
}

type countedFile struct {
	*scope.File
	path  string
	lost  bool
	saves int
}

func (f *countedFile) Save(ctx context.Context, status scope.Status) error {
	f.saves++
	return f.File.Save(ctx, status)
}

func forEachRecording(t *testing.T, test func(t *testing.T, dir string)) {
	dirs := must(filepath.Glob("testdata/*/*"))
	require.NotEmpty(t, dirs)
	for _, dir := range dirs {
		t.Run(dir, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, dir) })
		})
	}
}

// withAndWithoutStatus runs test on each recording with the release's state file, and again without it.
func withAndWithoutStatus(t *testing.T, test func(*testing.T, *released)) {
	for name, lost := range map[string]bool{"status kept": false, "status lost": true} {
		t.Run(name, func(t *testing.T) {
			forEachRecording(t, func(t *testing.T, dir string) {
				r := restore(t, dir)
				if r.state.lost = lost; lost {
					require.NoError(t, os.Remove(r.state.path))
				}
				test(t, r)
				// A denied call may go unreported, but many operators cannot even reach other services.
				for i, call := range r.Calls() {
					searches := i >= r.deleteBegan && !call.Write // A delete has no spec, and looks everywhere.
					assert.True(t, searches || mayCall(r.spec, call.Service), "the spec has no use for %s", call)
				}
			})
		})
	}
}

func mayCall(spec cluster.Spec, service awstest.Service) bool {
	switch service {
	case awstest.EC2, awstest.ELB, awstest.ELBv2, awstest.SSM, awstest.STS:
		return true
	case awstest.AutoScaling:
		return len(spec.ScalingGroups) > 0
	case awstest.Route53:
		return len(spec.DNS.Zones)+len(spec.DNS.Records) > 0
	case awstest.IAM:
		return len(spec.Roles) > 0
	}
	return false
}

func restore(t *testing.T, dir string) *released {
	r := &released{
		Cloud:       awstest.New(awstest.WithSeed(7)), // Its IDs differ from those of the recording.
		deleteBegan: math.MaxInt,
		first:       filepath.Base(filepath.Dir(dir)) == "release1",
	}
	c := chosen{}
	c.replay(t, r.Cloud, dir, givenFile)
	given := r.Resources()
	c.replay(t, r.Cloud, dir, writesFile)
	time.Sleep(time.Hour)
	c.update(t, r.Cloud)
	r.SetTimings(awstest.RealisticTimings())

	r.spec = decode[cluster.Spec](t, c.show(t, read(t, dir, specFile)))
	r.outputs = decode[cluster.Output](t, c.show(t, read(t, dir, outputsFile)))
	r.users = notAdopted(given, r.spec.Adopt)
	path := filepath.Join(t.TempDir(), stateFile)
	r.state = &countedFile{File: scope.NewFile(owner, path), path: path}
	require.NoError(t, os.WriteFile(path, []byte(c.show(t, read(t, dir, stateFile))), 0o600))
	return r
}

// notAdopted returns what a delete must leave. An adopted VPC goes with all that is in it. No recording's user keeps
// an instance, so none keeps a volume.
func notAdopted(given []awstest.Resource, adoptions []scope.Adoption) (left []awstest.Resource) {
	for _, r := range given {
		adopts := func(a scope.Adoption) bool {
			isRole := r.Kind == awstest.KindRole && strings.HasSuffix(r.ID, "/"+a.ID) // A role is adopted by its name.
			return r.ID == a.ID || r.VPCID == a.ID || isRole
		}
		if r.Kind != awstest.KindVolume && !slices.ContainsFunc(adoptions, adopts) {
			left = append(left, r)
		}
	}
	return left
}

// takeOver requires that passes find nothing to do, and save only a status that was lost or lacks its endpoints' DNS
// names. They run without the policy for roles, which an idle pass does not need.
func (r *released) takeOver(t *testing.T) {
	policy, _ := policiesFor(r.spec)
	allow(t, r.Cloud, policy)
	before := r.Resources()
	service, gainsNames := cluster.New(r.Config()), false
	for range 2 {
		result, err := service.Reconcile(t.Context(), r.state, r.spec)
		require.NoError(t, err)
		require.True(t, result.Ready && result.Plan.Settled(), "%s", result.Plan)
		assert.Empty(t, result.Plan.Drift)
		status := result.Status
		if r.first {
			var named int
			status, named = passtest.WithoutEndpointNames(status)
			gainsNames = named > 0
		}
		assert.JSONEq(t, indented(r.outputs), indented(cluster.Outputs(status)))
		time.Sleep(time.Hour) // Past every window, in case a write waits for one to end.
	}
	assert.Empty(t, r.Writes())
	assert.Equal(t, before, r.Resources(), "AWS has replaced or changed something, as in a rollout")
	if r.state.lost || gainsNames {
		assert.Equal(t, 1, r.state.saves)
	} else {
		assert.Zero(t, r.state.saves)
	}
}

func (r *released) delete(t *testing.T) {
	policy, rolePolicy := policiesFor(r.spec)
	allow(t, r.Cloud, policy, rolePolicy)
	service := cluster.New(r.Config())
	r.deleteBegan = len(r.Calls())
	result := untilReady(t, func(ctx context.Context) (plan.Result, error) {
		return service.Delete(ctx, r.state, cluster.DeleteOptions{})
	})
	assert.Empty(t, result.Status.Resources)
	assert.Equal(t, r.users, r.Resources())
}

func reconcileUntilReady(t *testing.T, cloud *awstest.Cloud, sc scope.Scope, spec cluster.Spec) plan.Result {
	service := cluster.New(cloud.Config())
	return untilReady(t, func(ctx context.Context) (plan.Result, error) { return service.Reconcile(ctx, sc, spec) })
}

func untilReady(t *testing.T, pass func(context.Context) (plan.Result, error)) plan.Result {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	result, err := cluster.UntilReady(ctx, pass, cluster.RepeatOptions{})
	require.NoError(t, err)
	return result
}

func TestAReleasesClusterIsTakenOverWithNoWrite(t *testing.T) {
	withAndWithoutStatus(t, func(t *testing.T, r *released) {
		r.takeOver(t)
		r.delete(t)
	})
}

func TestPruneFindsNothingInAReleasesCluster(t *testing.T) {
	withAndWithoutStatus(t, func(t *testing.T, r *released) {
		r.spec.Prune = true
		r.takeOver(t)
	})
}

func TestAReleasesClusterIsDeletedWithNoReconcileFirst(t *testing.T) {
	withAndWithoutStatus(t, func(t *testing.T, r *released) { r.delete(t) })
}

// A recording is of use only if its service was up, so that an upgrade has traffic to keep.
func TestAReleasesTargetsAreHealthy(t *testing.T) {
	forEachRecording(t, func(t *testing.T, dir string) {
		r := restore(t, dir)
		console := elbv2.NewFromConfig(r.AdminConfig())
		for _, group := range r.Resources(awstest.KindTargetGroup) {
			out := must(console.DescribeTargetHealth(t.Context(), &elbv2.DescribeTargetHealthInput{TargetGroupArn: &group.ID}))
			assert.NotEmpty(t, out.TargetHealthDescriptions, nameOf(group))
			for _, target := range out.TargetHealthDescriptions {
				assert.EqualValues(t, "healthy", target.TargetHealth.State, nameOf(group))
			}
		}
	})
}

func TestAReleasedSpecIsBuiltAnew(t *testing.T) {
	forEachRecording(t, func(t *testing.T, dir string) {
		r := restore(t, dir)
		r.delete(t)
		r.spec.Adopt = nil
		for i := range r.spec.Machines {
			r.spec.Machines[i].LaunchedID, r.spec.Machines[i].UID = "", "second"
		}
		for i := range r.spec.LoadBalancers {
			r.spec.LoadBalancers[i].PublishedDNSName = ""
		}
		policy, rolePolicy := policiesFor(r.spec)
		allow(t, r.Cloud, policy, rolePolicy)
		outputs := cluster.Outputs(reconcileUntilReady(t, r.Cloud, r.state, r.spec).Status)
		assert.Len(t, outputs.Machines, len(r.spec.Machines))
		assert.Len(t, outputs.ScalingGroups, len(r.spec.ScalingGroups))
	})
}
