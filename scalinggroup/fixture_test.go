package scalinggroup_test

import (
	"cmp"
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/internal/importer"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scalinggroup"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

// surroundings are what the owner has of other packages.
var surroundings = cluster.Spec{
	Network: network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, ZoneCount: 3, NAT: network.NAT{Mode: network.NATNone}},
	SecurityGroups: []securitygroup.Group{{Name: "web", Ingress: []securitygroup.Rule{
		{Protocol: "tcp", Port: 80, VPCRanges: true},
	}}},
	LoadBalancers: []loadbalancer.LoadBalancer{{
		Name: "front", Type: loadbalancer.Application, SecurityGroups: []scope.Ref{{Name: "web"}},
		TargetGroups: []loadbalancer.TargetGroup{{Name: "blue", Port: 80}, {Name: "green", Port: 80}},
		Listeners:    []loadbalancer.Listener{{Port: 80, Action: &loadbalancer.Action{Forward: []loadbalancer.Forward{{TargetGroup: "blue"}}}}},
	}},
}

var owner = scope.Owner{Name: "demo"}

// account is a simulated one with one controller, and a person at the console.
type account struct {
	*awstest.Cloud
	t       passtest.T
	ctx     context.Context
	service *scalinggroup.Service
	scope   scope.Scope
	console *autoscaling.Client
}

func newAccount(t passtest.T) *account {
	a := &account{Cloud: awstest.New(), t: t, ctx: context.Background()}
	a.console = autoscaling.NewFromConfig(a.AdminConfig())
	a.restart()
	passtest.Ready(t, func() (plan.Result, error) {
		return cluster.New(a.AdminConfig()).Reconcile(a.ctx, scope.NewMemory(owner), surroundings)
	})
	a.SetTimings(awstest.RealisticTimings())
	return a
}

func inAccount(t *testing.T, test func(t *testing.T, a *account)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newAccount(t)) })
}

// restart starts a new process with no status.
func (a *account) restart() {
	a.service, a.scope = scalinggroup.New(a.Config()), scope.NewMemory(owner)
}

func (a *account) pass(spec scalinggroup.Spec) passtest.Pass {
	return func() (plan.Result, error) { return a.service.Reconcile(a.ctx, a.scope, spec) }
}

func (a *account) deletion(opts scalinggroup.DeleteOptions) passtest.Pass {
	return func() (plan.Result, error) { return a.service.Delete(a.ctx, a.scope, opts) }
}

// settle returns the actions of the writes that it takes.
func (a *account) settle(spec scalinggroup.Spec) []string {
	a.t.Helper()
	a.ResetCalls()
	passtest.Settle(a.t, a.pass(spec))
	return passtest.Actions(a.Writes())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func web() scalinggroup.Spec {
	return scalinggroup.Spec{Prune: true, Groups: []scalinggroup.Group{{
		Name: "web", Size: aws.Int32(2), Types: []string{"t3.large"}, Image: ami.Selector{ID: awstest.ImageAMD64}, UserData: "secret-0",
		Subnets: []scope.Ref{{Name: "private-1"}, {Name: "private-2"}, {Name: "private-3"}}, SecurityGroups: []scope.Ref{{Name: "web"}}, TargetGroups: []scope.Ref{{Name: "front/blue"}},
	}}}
}

// withGroup runs a test on a group that has been in service for a while.
func withGroup(t *testing.T, edit func(*scalinggroup.Group), test func(t *testing.T, a *account, spec scalinggroup.Spec, g *scalinggroup.Group)) {
	t.Helper()
	inAccount(t, func(t *testing.T, a *account) {
		spec := web()
		if edit != nil {
			edit(&spec.Groups[0])
		}
		a.settle(spec)
		time.Sleep(10 * time.Minute)
		a.ResetCalls()
		test(t, a, spec, &spec.Groups[0])
	})
}

func (a *account) group() awstest.Resource {
	require.Len(a.t, a.Resources(awstest.KindScalingGroup), 1)
	return a.Resources(awstest.KindScalingGroup)[0]
}

func (a *account) name() *string { return aws.String(a.group().ID) }

func (a *account) newImage(name string) ami.Selector {
	return ami.Selector{ID: a.AddImage(awstest.Image{Name: name, Created: time.Now()})}
}

// members lists a fact about each instance, sorted.
func (a *account) members(fact string) (values []string) {
	for _, in := range a.Resources(awstest.KindInstance) {
		values = append(values, cmp.Or(in.Config[fact], importer.If(fact == "id", in.ID)))
	}
	slices.Sort(values)
	return values
}

func (a *account) count(action string) int {
	return len(slices.DeleteFunc(a.Calls(), func(call awstest.Call) bool { return call.Action != action || call.ErrorCode != "" }))
}
