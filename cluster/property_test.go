package cluster_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
	"github.com/awsinfra/awsinfra/throttle"
)

func TestMain(m *testing.M) { passtest.Main(m, 10) }

// liveEdits are what users do to a web service that is running.
var liveEdits = map[string]func(*cluster.Spec){
	"replace all":    func(s *cluster.Spec) { *s = editMachines(*s, newUID) },
	"replace one":    func(s *cluster.Spec) { newUID(&s.Machines[0]) },
	"rename all":     func(s *cluster.Spec) { *s = editMachines(*s, replacements["a new name"]) },
	"rename one":     func(s *cluster.Spec) { s.Machines[0].Name = "one-" + s.Machines[0].Name },
	"scale up":       func(s *cluster.Spec) { s.Machines = append(s.Machines, webMachine("web-2")) },
	"scale down":     func(s *cluster.Spec) { s.Machines = s.Machines[:max(len(s.Machines)-1, 1)] },
	"take one out":   func(s *cluster.Spec) { s.Machines[0].LoadBalancers = nil },
	"misspell a key": func(s *cluster.Spec) { newUID(&s.Machines[0]); s.Machines[0].KeyName = "typo" },
	"target port":    moveTargetPort,
	"check interval": func(s *cluster.Spec) { s.LoadBalancers[0].Listeners[0].HealthCheck.IntervalSeconds = 20 },
	"add a listener": func(s *cluster.Spec) {
		s.LoadBalancers[0].Listeners = append(s.LoadBalancers[0].Listeners, loadbalancer.Listener{Port: 81})
	},
	"add a zone": func(s *cluster.Spec) { s.Network.ZoneCount = 3 },
	"move to one zone": func(s *cluster.Spec) {
		if s.LoadBalancers[0].Type != loadbalancer.Application {
			*s = editMachines(*s, newUID)
			s.Network.ZoneCount = 1
		}
	},
	"share a NAT gateway": func(s *cluster.Spec) { s.Network.NAT.Mode = network.NATSingle },
	"rename the group": func(s *cluster.Spec) {
		groups := []scope.Ref{{Name: "www"}}
		s.SecurityGroups[0].Name, s.LoadBalancers[0].SecurityGroups = "www", groups
	},
	"change a rule": func(s *cluster.Spec) { s.SecurityGroups[0].Ingress[0].Protocol = securitygroup.AllProtocols },
}

func drawEdit(t *rapid.T, spec cluster.Spec) cluster.Spec {
	next := *spec.DeepCopy()
	names := rapid.SampledFrom(slices.Sorted(maps.Keys(liveEdits)))
	for _, name := range rapid.SliceOfNDistinct(names, 1, 4, rapid.ID).Draw(t, "edits") {
		liveEdits[name](&next)
	}
	return editMachines(next, func(m *cluster.Machine) { m.SecurityGroups = next.LoadBalancers[0].SecurityGroups })
}

// liveFault is what goes wrong at one write of an edit.
type liveFault struct {
	effect             awstest.Effect
	crashes, forgetful bool
}

var liveFaults = map[string]liveFault{
	"refused":        {effect: awstest.Effect{Code: "InternalError", Status: 400}},
	"reply lost":     {effect: awstest.Effect{LoseReply: true}},
	"lags":           {effect: awstest.Effect{Lag: awstest.Lag{For: 4 * time.Minute}}},
	"hidden":         {effect: awstest.Effect{Lag: awstest.Lag{For: 4 * time.Minute, Hidden: true}}},
	"crash":          {crashes: true},
	"status is lost": {crashes: true, forgetful: true},
}

// liveEdit applies an edit, and checks the service after every write.
type liveEdit struct {
	running
	next    cluster.Spec
	fault   liveFault
	faultAt int

	mu     sync.Mutex
	writes int
	crash  context.CancelFunc
	// marked reports that a plan has said that the listener may lose its targets.
	marked bool
	harms  []string
}

func (e *liveEdit) guard(_ context.Context, _ scope.Owner, planned plan.Plan) error {
	e.marked = e.marked || slices.ContainsFunc(planned.Changes, func(c plan.Change) bool {
		return c.Interrupts && (c.Kind == "target" || c.Kind == "listener" || c.Kind == "instance" && c.Destroys)
	})
	return nil
}

func (e *liveEdit) beforeCall(_ context.Context, call awstest.Call) awstest.Effect {
	e.mu.Lock()
	defer e.mu.Unlock()
	if call.Write {
		e.writes++
	}
	if !call.Write || e.writes != e.faultAt {
		return awstest.Effect{}
	}
	return e.fault.effect
}

func (e *liveEdit) afterCall(_ context.Context, call awstest.Call) {
	if !call.Write {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()

	trace := e.Reach(awstest.Request{To: e.out.LoadBalancers["front"].DNSName, Port: 80})
	if trace.Err != nil || trace.Denied() && !e.marked {
		e.harms = append(e.harms, fmt.Sprintf("nothing is served after %s: %s", call, trace))
	}
	for _, id := range call.Deleted {
		if slices.Contains(e.inBothSpecs(), id) {
			e.harms = append(e.harms, fmt.Sprintf("%s destroyed %s", call, id))
		}
	}
	if e.fault.crashes && e.writes >= e.faultAt {
		e.fault.crashes = false
		e.crash()
	}
}

// inBothSpecs lists the IDs of what the edit keeps.
func (e *liveEdit) inBothSpecs() []string {
	lb := e.out.LoadBalancers["front"]
	ids := []string{e.out.Network.VPCID, cmp.Or(lb.ARN, lb.AWSName), e.out.SecurityGroups[e.next.SecurityGroups[0].Name].ID}
	if len(lb.TargetGroups) > 0 && e.next.LoadBalancers[0].Listeners[0].TargetPort == 0 {
		ids = append(ids, lb.TargetGroups[0].ARN)
	}
	for zone := range e.next.Network.ZoneCount {
		for _, tier := range []string{"public", "private"} {
			subnet := e.out.Network.Subnets[fmt.Sprint(tier, "-", zone+1)]
			ids = append(ids, subnet.ID, subnet.RouteTableID)
		}
	}
	for _, m := range e.next.Machines {
		if m.UID == "v1" {
			ids = append(ids, e.out.Machines[m.Name].ID)
		}
	}
	return ids
}

// apply makes passes until one is ready, or for an hour.
func (e *liveEdit) apply() (result plan.Result, err error) {
	e.BeforeCall(e.beforeCall)
	e.AfterCall(e.afterCall)
	for end := time.Now().Add(time.Hour); !result.Ready && time.Now().Before(end); {
		service := cluster.New(e.Config(), cluster.WithGuard(e.guard), cluster.WithLimiter(throttle.Unlimited()))
		var process context.Context
		process, e.crash = context.WithCancel(e.ctx)
		for process.Err() == nil && !result.Ready && time.Now().Before(end) {
			result, err = service.Reconcile(process, e.scope, e.next)
			pause := 40 * time.Second
			if awserrors.Permanent(err) {
				pause *= 4
			}
			time.Sleep(pause)
		}
		if e.crash(); e.fault.forgetful {
			e.scope = scope.NewMemory(owner)
		}
	}
	return result, err
}

func TestRandomEditsKeepAWebServiceUp(t *testing.T) {
	for _, balancer := range balancerTypes {
		t.Run(string(balancer), func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(t *rapid.T) {
				spec := twoBehindOne(balancer)
				e := liveEdit{
					next: drawEdit(t, spec), faultAt: rapid.IntRange(1, 12).Draw(t, "faulty write"),
					fault: liveFaults[rapid.SampledFrom(slices.Sorted(maps.Keys(liveFaults))).Draw(t, "fault")],
				}
				rapid.SyncTest(t, func(t *rapid.T) {
					e.running = start(newAccount(t), spec)
					result, err := e.apply()
					require.Empty(t, e.harms)
					if slices.ContainsFunc(e.next.Machines, func(m cluster.Machine) bool { return m.KeyName != "" }) {
						require.ErrorContains(t, err, "typo")
						return
					}
					require.NoError(t, err)
					require.True(t, result.Ready, "%s", result.Plan)
					require.Equal(t, machineIDs(cluster.Outputs(result.Status)), e.instanceIDs())
				})
			})
		})
	}
}
