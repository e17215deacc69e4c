package cluster_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

var balancerTypes = []loadbalancer.Type{loadbalancer.Network, loadbalancer.Application, loadbalancer.Classic}

// twoBehindOne is a web service: two zones, a group, a load balancer and two machines behind it.
func twoBehindOne(balancer loadbalancer.Type) cluster.Spec {
	return cluster.Spec{
		Network: network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, ZoneCount: 2},
		SecurityGroups: []securitygroup.Group{{Name: "web", Ingress: []securitygroup.Rule{
			{Protocol: securitygroup.TCP, Port: 80, CIDRs: []string{"0.0.0.0/0"}},
		}}},
		LoadBalancers: []loadbalancer.LoadBalancer{{
			Name: "front", Type: balancer, SecurityGroups: []scope.Ref{{Name: "web"}}, Listeners: []loadbalancer.Listener{{Port: 80}},
		}},
		Machines: []cluster.Machine{webMachine("web-0"), webMachine("web-1")},
		Prune:    true,
	}
}

func webMachine(name string) cluster.Machine {
	m := cluster.Machine{Instance: large, LoadBalancers: []string{"front"}}
	m.Name, m.UID, m.SecurityGroups = name, "v1", []scope.Ref{{Name: "web"}}
	return m
}

// moveTargetPort sends the first listener to port 8081, and opens that.
func moveTargetPort(spec *cluster.Spec) {
	spec.LoadBalancers[0].Listeners[0].TargetPort = 8081
	group := &spec.SecurityGroups[0]
	group.Ingress = append(group.Ingress, securitygroup.Rule{Protocol: securitygroup.TCP, Port: 8081, CIDRs: []string{"0.0.0.0/0"}})
}

// editMachines returns a copy of spec with edit applied to each machine.
func editMachines(spec cluster.Spec, edit func(*cluster.Machine)) cluster.Spec {
	spec = *spec.DeepCopy()
	for i := range spec.Machines {
		edit(&spec.Machines[i])
	}
	return spec
}

func newUID(m *cluster.Machine) { m.UID += "n" }

// running is a cluster that serves traffic, on an AWS that takes its time.
type running struct {
	*account
	spec cluster.Spec
	out  cluster.Output
}

func start(a *account, spec cluster.Spec) running {
	a.SetTimings(awstest.RealisticTimings())
	out := a.settle(spec)
	time.Sleep(10 * time.Minute) // The targets turn healthy, and the window ends.
	a.ResetCalls()
	return running{a, spec, out}
}

func withRunning(t *testing.T, spec cluster.Spec, test func(t *testing.T, r running)) {
	t.Helper()
	inAccount(t, func(t *testing.T, a *account) { test(t, start(a, spec)) })
}

// healthy counts the targets that serve the first listener of the first load balancer.
func (r running) healthy() int {
	lb := r.spec.LoadBalancers[0]
	trace := r.Reach(awstest.Request{To: r.out.LoadBalancers[lb.Name].DNSName, Port: lb.Listeners[0].Port})
	require.NoError(r.t, trace.Err)
	return len(trace.Instances())
}

// watch calls measure after every write, and returns what gives the results so far.
func (r running) watch(measure func() int) (results func() []int) {
	var mu sync.Mutex
	all := []int{measure()}
	r.AfterCall(func(_ context.Context, call awstest.Call) {
		if call.Write {
			mu.Lock()
			defer mu.Unlock()
			all = append(all, measure())
		}
	})
	return func() []int { return all }
}

// keepTrying makes passes for a while whatever they return, as an operator does, and returns the last.
func (r running) keepTrying(spec cluster.Spec, d time.Duration) (result plan.Result, err error) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(max(result.RequeueAfter, 30*time.Second)) {
		result, err = r.pass(spec)()
	}
	return result, err
}

func (a *account) instanceIDs() (ids []string) {
	for _, r := range a.Resources(awstest.KindInstance) {
		ids = append(ids, r.ID)
	}
	return ids
}

func machineIDs(out cluster.Output) (ids []string) {
	for _, m := range out.Machines {
		ids = append(ids, m.ID)
	}
	slices.Sort(ids)
	return ids
}

func deletesOf(planned plan.Plan, kind string) []plan.Change {
	return slices.DeleteFunc(slices.Clone(planned.Changes), func(c plan.Change) bool { return c.Action != plan.Delete || c.Kind != kind })
}

func interrupts(change plan.Change) bool { return change.Interrupts }
