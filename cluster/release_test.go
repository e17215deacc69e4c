package cluster_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/estatetest"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

func TestAReleaseLeavesAnEstateAsItWas(t *testing.T) {
	for _, statusLost := range []bool{false, true} {
		withAdopted(t, func(t *testing.T, o takeover) {
			if statusLost {
				o.restart()
			}
			planned := must(o.service.PlanRelease(o.ctx, o.scope, cluster.ReleaseOptions{}))
			require.Empty(t, o.Writes())
			require.Len(t, planned.Changes, len(o.spec.Adopt))
			for _, change := range planned.Changes {
				assert.Equal(t, plan.Release, change.Action)
				assert.False(t, change.Destroys || change.Interrupts)
			}

			assert.Empty(t, passtest.Ready(t, o.releasePass()).Status.Resources)
			assert.Empty(t, o.writesBesidesTags())
			assert.Equal(t, o.before, o.Resources())
			assert.Empty(t, must(o.service.Owners(o.ctx)))

			o.delete()
			assert.Equal(t, o.before, o.Resources())
			o.settle(o.spec)
			o.restart()
			o.delete()
			assert.Empty(t, o.Resources())
		})
	}
}

func TestListedResourcesAreReleasedWithTheirParts(t *testing.T) {
	withRunning(t, twoBehindOne(loadbalancer.Network), func(t *testing.T, r running) {
		lb, machine := r.out.LoadBalancers["front"].ARN, r.out.Machines["web-1"].ID
		planned := must(r.service.PlanRelease(r.ctx, r.scope, cluster.ReleaseOptions{IDs: []string{lb, machine, "i-0123"}}))
		assert.ElementsMatch(t, []string{
			"release load-balancer front", "release listener front/80", "release target-group front/80/tcp:80",
			"release instance web-1", "release network-interface web-1", "release volume web-1",
		}, passtest.Summary(planned.Changes))
		require.Len(t, planned.Warnings, 1)
		assert.Equal(t, "i-0123", planned.Warnings[0].Name)

		out := cluster.Outputs(passtest.Ready(t, r.releasePass(lb, machine)).Status)
		assert.Equal(t, r.out.Network, out.Network)
		assert.Equal(t, []string{r.out.Machines["web-0"].ID}, machineIDs(out))
		assert.Empty(t, out.LoadBalancers)

		r.spec.LoadBalancers, r.spec.Machines = nil, r.spec.Machines[:1]
		r.spec.Machines[0].LoadBalancers = nil
		r.ResetCalls()
		r.settle(r.spec)
		assert.Empty(t, r.Writes(), "a prune spares them")
	})
}

func TestAnEmptyListOfIDsReleasesNothing(t *testing.T) {
	withAdopted(t, func(t *testing.T, o takeover) {
		for _, ids := range [][]string{{}, {""}, {o.ids["shop"], "vpc- 1"}} {
			_, err := o.releasePass(ids...)()
			require.ErrorIs(t, err, awserrors.Invalid)
			assert.Contains(t, awserrors.Split(err)[0].Field, "ids")
		}
		assert.Empty(t, o.Calls())
	})
}

func TestAReleaseTakesOnlyItsMarkFromTheUsersSubnets(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec, _ := inUsersSubnets(a)
		subnet := spec.Network.Subnets[0].ID
		want := a.resource(subnet).Tags
		want["used-by"] = "demo"
		a.settle(spec)
		passtest.Ready(t, a.releasePass())
		assert.Equal(t, want, a.resource(subnet).Tags)
		estates := must(a.service.Owners(a.ctx))
		require.Len(t, estates, 1)
		assert.Equal(t, "platform", estates[0].Owner.Name)
	})
}

func TestOwnersListsWhatEachHas(t *testing.T) {
	withAdopted(t, func(t *testing.T, o takeover) {
		theirs := o.someoneElses("built", twoBehindOne(loadbalancer.Classic))
		part := o.launchInPart("extra", "app-a")
		o.ResetCalls()
		estates := must(o.service.Owners(o.ctx))
		assert.Empty(t, o.Writes())

		require.Len(t, estates, 2)
		assert.Equal(t, scope.Owner{Namespace: "default", Name: "built"}, estates[0].Owner)
		assert.Contains(t, estates[0].Resources, cluster.OwnedResource{Kind: "load-balancer", Name: "front", ID: theirs.LoadBalancers["front"].AWSName})
		assert.Equal(t, owner.Canonical(), estates[1].Owner)
		for name, id := range o.ids {
			assert.True(t, slices.ContainsFunc(estates[1].Resources, func(r cluster.OwnedResource) bool { return r.ID == id && r.Adopted }), name)
		}
		assert.True(t, slices.ContainsFunc(estates[1].Resources, func(r cluster.OwnedResource) bool { return r.ID == part && r.Part == "extra" && !r.Adopted }))
	})
}

func TestAnOwnerKnownOnlyByItsHashIsReleasedAndDeleted(t *testing.T) {
	for _, balancer := range balancerTypes {
		for _, end := range []string{"release", "delete"} {
			t.Run(string(balancer)+" "+end, func(t *testing.T) {
				inAccount(t, func(t *testing.T, a *account) {
					spec := twoBehindOne(balancer)
					a.someoneElses("bystander", spec)
					others := a.Resources()
					a.someoneElses("a name that no tag can spell!", spec)
					time.Sleep(10 * time.Minute)
					built := a.Resources()

					hashed := must(a.service.Owners(a.ctx))[1].Owner
					require.True(t, strings.HasPrefix(hashed.Tag, "sha256:"), "%+v", hashed)
					a.scope = scope.NewMemory(hashed)
					_, err := a.pass(spec)()
					require.ErrorIs(t, err, awserrors.Invalid)
					if end == "delete" {
						a.delete()
						assert.Equal(t, others, a.Resources())
						return
					}
					passtest.Ready(t, a.releasePass())
					assert.Len(t, must(a.service.Owners(a.ctx)), 1)
					assert.Subset(t, a.Resources(), others)
					assert.Equal(t, estatetest.WithoutOwnership(built), estatetest.WithoutOwnership(a.Resources()))
				})
			})
		}
	}
}

func TestThePrintedPolicyAllowsATakeoverAndNoOther(t *testing.T) {
	withEstate(t, func(t *testing.T, o takeover) {
		o.SetLag(awstest.Lag{For: 40 * time.Second})
		policy := func(spec cluster.Spec, opts cluster.PolicyOptions) cluster.Policy {
			opts.Region = awstest.DefaultRegion
			return must(cluster.IAMPolicy(owner, spec, opts))
		}
		reading := policy(cluster.Spec{}, cluster.PolicyOptions{Import: true})
		for _, action := range reading.Actions() {
			assert.Regexp(t, `:(Describe|Get|List)`, action)
		}
		o.under(reading)
		assert.Equal(t, o.spec, o.importVPC(o.ids["shop"]).Spec)
		assert.Len(t, must(o.service.Plan(o.ctx, o.scope, o.spec)).Changes, len(o.spec.Adopt))
		assert.Empty(t, must(o.service.Owners(o.ctx)))

		narrower := *o.spec.DeepCopy()
		dropAdoption(&narrower, o.ids["app-1"])
		o.underPolicyOf(narrower)
		_, err := passtest.Run(t, o.pass(o.spec)) // A denial just after another adoption is first waited out.
		require.ErrorIs(t, err, awserrors.Denied)
		assert.NotContains(t, o.resource(o.ids["app-1"]).Tags, "awsinfra:owner")

		o.underPolicyOf(o.spec)
		o.asCronJob(o.pass(o.spec))
		o.under(policy(cluster.Spec{}, cluster.PolicyOptions{Release: true}))
		o.asCronJob(o.releasePass())
		assert.Equal(t, o.before, o.Resources())
	})
}

func TestAnAdoptionThatFailsAtALoadBalancerIsReleasedWhole(t *testing.T) {
	withEstate(t, func(t *testing.T, o takeover) {
		lift := o.BeforeCall(func(_ context.Context, call awstest.Call) (effect awstest.Effect) {
			if in, ok := call.Input.(*elbv2.AddTagsInput); ok && strings.Contains(in.ResourceArns[0], ":loadbalancer/") {
				effect.Code = "InternalError"
			}
			return effect
		})
		_, err := o.pass(o.spec)()
		require.Error(t, err)
		lift()
		passtest.Ready(t, o.releasePass())
		assert.Equal(t, o.before, o.Resources())
	})
}
