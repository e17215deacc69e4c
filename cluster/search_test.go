package cluster_test

import (
	"context"
	"fmt"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/dns"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/role"
	"github.com/awsinfra/awsinfra/scalinggroup"
	"github.com/awsinfra/awsinfra/scope"
)

var optionalServices = []awstest.Service{awstest.AutoScaling, awstest.IAM, awstest.Route53}

// usersZones makes public zones, each with a record of the user's if they are not to be empty.
func (a *account) usersZones(count int, empty bool) (ids []string) {
	console := route53.NewFromConfig(a.AdminConfig())
	for i := range count {
		domain := fmt.Sprintf("site-%03d.example", i)
		in := &route53.CreateHostedZoneInput{Name: &domain, CallerReference: &domain}
		id := path.Base(*must(console.CreateHostedZone(a.ctx, in)).HostedZone.Id)
		ids = append(ids, id)
		if empty {
			continue
		}
		must(console.ChangeResourceRecordSets(a.ctx, &route53.ChangeResourceRecordSetsInput{
			HostedZoneId: &id,
			ChangeBatch: &types.ChangeBatch{Changes: []types.Change{{Action: types.ChangeActionCreate, ResourceRecordSet: &types.ResourceRecordSet{
				Name: &domain, Type: types.RRTypeA, TTL: aws.Int64(60), ResourceRecords: []types.ResourceRecord{{Value: aws.String("192.0.2.1")}},
			}}}},
		}))
	}
	return ids
}

// recordIn returns a record for one of the zones that usersZones has made.
func recordIn(zoneIDs []string, i int) dns.Record {
	return dns.Record{Zone: scope.Ref{ID: zoneIDs[i]}, Name: fmt.Sprintf("www.site-%03d.example", i), Values: []string{"192.0.2.2"}}
}

// partMakes has another controller of the owner's make a role and some records, of which the cluster knows nothing.
func (a *account) partMakes(records ...dns.Record) {
	part := scope.NewMemory(scope.Owner{Name: owner.Name, Part: "addon"})
	roles, names := role.New(a.AdminConfig()), dns.New(a.AdminConfig())
	passtest.Ready(a.t, func() (plan.Result, error) {
		return roles.Reconcile(a.ctx, part, role.Spec{Roles: []role.Role{{Name: "addon"}}})
	})
	passtest.Ready(a.t, func() (plan.Result, error) { return names.Reconcile(a.ctx, part, dns.Spec{Records: records}) })
}

// unmarked is a scaling group, a role and a zone in the user's VPC, where no resource of the owner's can have the mark.
func (a *account) unmarked() cluster.Spec {
	return cluster.Spec{
		Network: byID(a.usersNetwork(1), "private-1"), Roles: scaledService().Roles, DNS: dns.Spec{Zones: scaledService().DNS.Zones},
		ScalingGroups: []scalinggroup.Group{{Name: "web", Size: aws.Int32(1), Types: []string{large.Type}, Image: large.Image, Role: "web"}},
	}
}

// cutOff gives an effect to each call to some services.
func (a *account) cutOff(effect awstest.Effect, services ...awstest.Service) {
	a.BeforeCall(func(_ context.Context, call awstest.Call) awstest.Effect {
		if slices.Contains(services, call.Service) {
			return effect
		}
		return awstest.Effect{}
	})
}

var waysToBeCutOff = map[string]awstest.Effect{
	"denied": {Code: "AccessDenied"}, "no connection": {LoseRequest: true}, "no answer": {Latency: time.Hour},
}

func TestDeleteFindsWhatNeitherAStatusNorAMarkLeadsTo(t *testing.T) {
	for name, prepare := range map[string]func(a *account) (build func()){
		"a part's role and record": func(a *account) func() {
			zones := a.usersZones(1, true)
			return func() { a.settle(small()); a.partMakes(recordIn(zones, 0)) }
		},
		"all in the user's VPC": func(a *account) func() {
			spec := a.unmarked()
			return func() { a.settle(spec); a.restart() }
		},
		"records in more zones than the mark holds": func(a *account) func() {
			spec, zones := small(), a.usersZones(20, true)
			for i := range zones {
				spec.DNS.Records = append(spec.DNS.Records, recordIn(zones, i))
			}
			return func() { a.settle(spec); a.restart() }
		},
		"a template that was hidden at an earlier delete": func(a *account) func() {
			return func() {
				a.BeforeCall(func(_ context.Context, call awstest.Call) (effect awstest.Effect) {
					switch call.Action {
					case "CreateLaunchTemplate":
						effect.Lag = awstest.Lag{For: 20 * time.Minute, Hidden: true}
					case "CreateAutoScalingGroup":
						effect.Code = "LimitExceeded"
					}
					return effect
				})
				for len(a.Resources(awstest.KindLaunchTemplate)) == 0 {
					_, _ = a.pass(scaledService())()
					time.Sleep(time.Second)
				}
				a.restart()
				a.delete()
				require.Len(a.t, a.Resources(awstest.KindLaunchTemplate), 1)
				time.Sleep(20 * time.Minute)
			}
		},
		"a part's role that is hidden as the delete begins": func(a *account) func() {
			return func() {
				a.SetTimings(awstest.RealisticTimings())
				a.settle(small())
				a.SetLag(awstest.Lag{For: 20 * time.Second, Hidden: true})
				part := scope.NewMemory(scope.Owner{Name: owner.Name, Part: "addon"})
				must(role.New(a.AdminConfig()).Reconcile(a.ctx, part, role.Spec{Roles: []role.Role{{Name: "addon"}}}))
				a.SetLag(awstest.Lag{})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				build := prepare(a)
				before := a.Resources()
				build()
				a.delete()
				assert.Equal(t, before, a.Resources())
			})
		})
	}
}

func TestReleaseAndOwnersFindWhatNoMarkLeadsTo(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.settle(a.unmarked())
		a.partMakes(recordIn(a.usersZones(1, true), 0))
		kindsOf := func() (kinds []string) {
			for _, estate := range must(a.service.Owners(a.ctx)) {
				for _, owned := range estate.Resources {
					if estate.Owner == owner.Canonical() {
						kinds = append(kinds, owned.Kind)
					}
				}
			}
			return kinds
		}
		assert.Subset(t, kindsOf(), []string{"scaling-group", "launch-template", "role", "instance-profile", "hosted-zone", "dns-record"})
		a.restart()
		assert.Empty(t, passtest.Ready(t, a.releasePass()).Status.Resources)
		assert.Empty(t, kindsOf())
	})
}

func TestDeleteSearchesManyZonesOnceAndInShortPasses(t *testing.T) {
	for name, test := range map[string]struct {
		empty, newService bool
		calls             int
	}{
		"empty zones":                 {empty: true, calls: 60},
		"zones with records":          {calls: 600},
		"a new Service for each pass": {newService: true, calls: 600},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				zones := a.usersZones(500, test.empty)
				before := a.Resources()
				a.SetTimings(awstest.RealisticTimings())
				a.settle(small())
				a.partMakes(recordIn(zones, 499))
				assert.Contains(t, must(a.service.PlanDelete(a.ctx, a.scope, cluster.DeleteOptions{})).String(), "www.site-499.example")
				time.Sleep(time.Minute)
				a.ResetCalls()

				result := passtest.Ready(t, func() (plan.Result, error) {
					if test.newService {
						a.service = cluster.New(a.Config())
					}
					start := time.Now()
					defer func() { assert.Less(t, time.Since(start), 5*time.Second) }()
					return a.deleting(a.ctx)
				})
				assert.Empty(t, result.Status.Resources)
				assert.Equal(t, before, a.Resources())
				calls := slices.DeleteFunc(a.Calls(), func(call awstest.Call) bool { return call.Service != awstest.Route53 })
				t.Log(len(calls), "calls to Route 53")
				assert.LessOrEqual(t, len(calls), test.calls)
			})
		})
	}
}

func TestALongSearchDoesNotPutOffAnError(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.usersZones(60, false)
		a.settle(cluster.Spec{Network: small().Network})
		a.Inject(awstest.Fault{Action: "DeleteVpc", Count: awstest.Always, Effect: awstest.Effect{Code: "UnauthorizedOperation"}})
		_, err := passtest.Run(t, a.deletePass(cluster.DeleteOptions{}))
		require.ErrorIs(t, err, awserrors.Denied)
		assert.Len(t, a.calls("ListResourceRecordSets"), 60)
	})
}

func TestDeletePassesOverServicesThatAreOutOfReachAndUnused(t *testing.T) {
	for name, effect := range waysToBeCutOff {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				a.cutOff(effect, optionalServices...)
				a.settle(small())
				assert.Len(t, must(a.service.Owners(a.ctx)), 1)
				start := time.Now()
				result := passtest.Ready(t, a.deletePass(cluster.DeleteOptions{}))
				assert.Less(t, time.Since(start), 3*time.Minute)
				assert.Empty(t, a.Resources())
				assert.Empty(t, result.Status.Resources)
				for _, service := range []string{"autoscaling", "iam", "route53"} {
					assert.Regexp(t, service+".*was passed over", result.Plan.String())
				}
			}, awstest.WithTimings(awstest.RealisticTimings()))
		})
	}
}

func TestDeleteNeverPassesOverAServiceThatIsInUse(t *testing.T) {
	marked := func(a *account) { a.settle(scaledService()); a.restart() }
	recorded := func(a *account) { a.settle(a.unmarked()) }
	onlyInEC2 := func(a *account) { a.settle(a.unmarked()); a.restart() }
	for name, test := range map[string]struct {
		build   func(*account)
		service awstest.Service
	}{
		"by the mark":            {marked, awstest.Route53},
		"by the status":          {recorded, awstest.Route53},
		"by a launch template":   {onlyInEC2, awstest.AutoScaling},
		"by an instance profile": {onlyInEC2, awstest.IAM},
	} {
		for way, effect := range waysToBeCutOff {
			t.Run(name+"/"+way, func(t *testing.T) {
				inAccount(t, func(t *testing.T, a *account) {
					test.build(a)
					a.cutOff(effect, test.service)
					a.ResetCalls()
					start := time.Now()
					result, err := a.deleting(a.ctx)
					require.Error(t, err)
					assert.Equal(t, effect.Code != "", awserrors.NeedsPerson(err), err)
					assert.Positive(t, result.RequeueAfter)
					assert.Less(t, time.Since(start), time.Minute)
					assert.Empty(t, a.Writes())
				})
			})
		}
	}
}

func TestDeleteDoesNotTakeThrottlingForAServiceOutOfReach(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.cutOff(awstest.Effect{Code: "Throttling"}, awstest.IAM)
		_, err := a.deleting(a.ctx)
		require.ErrorIs(t, err, awserrors.Throttled)
	})
}

func TestDeletePassesOverOnlyTheZonesThatItMayNotRead(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		zones := a.usersZones(2, false)
		before := a.Resources()
		a.partMakes(recordIn(zones, 1))
		a.BeforeCall(func(_ context.Context, call awstest.Call) (effect awstest.Effect) {
			if in, ok := call.Input.(*route53.ListResourceRecordSetsInput); ok && *in.HostedZoneId == zones[0] {
				effect.Code = "AccessDenied"
			}
			return effect
		})
		result := passtest.Ready(t, a.deletePass(cluster.DeleteOptions{}))
		assert.Equal(t, before, a.Resources())
		assert.Regexp(t, "passed over.*"+zones[0], result.Plan.String())
	})
}

func TestThePolicyOfAnySpecAllowsTheSearch(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.usersZones(1, false)
		a.someoneElses("other", cluster.Spec{Network: small().Network, DNS: dns.Spec{Zones: scaledService().DNS.Zones}})
		a.settle(scaledService())
		passtest.Ready(t, a.releasePass()) // Its role keeps the owner's path, and its zone the caller reference.
		a.restart()
		a.underPolicyOf(small())
		assert.Empty(t, passtest.Ready(t, a.deletePass(cluster.DeleteOptions{})).Plan.Warnings)
		assert.NotEmpty(t, a.calls("ListResourceRecordSets"))
	})
}
