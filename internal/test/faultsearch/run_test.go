package faultsearch

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/faults"
	"github.com/awsinfra/awsinfra/plan"
)

// maxPasses is many windows.
const maxPasses = 80

// outcome is what a run did.
type outcome struct {
	visits []faults.Visit
	// conflict reports that the run ended in the conflict of two VPCs.
	conflict bool
	log      []string
}

// run plays a schedule in simulated time. The bubble fails if a goroutine is left.
func run(t *testing.T, s schedule, clean accounts) (result outcome) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, awstest.New(awstest.WithSeed(s.seed)), s)
		injector := faults.NewInjector(w.cloud, s.faults, func(p faults.Point, f faults.Fault) { w.logf("FAULT %s at %s", f.Name, p) })
		if s.refusal != nil {
			w.cloud.BeforeCall(s.refusal.hook(injector))
		}
		w.prepare()
		result.conflict = w.play(injector, clean)
		result.visits, result.log = injector.Visits(), w.log
	})
	return result
}

func (w *world) play(injector *faults.Injector, clean accounts) (conflict bool) {
	controllers := []*controller{{world: w, injector: injector, salt: 2 * w.schedule.seed}}
	if w.schedule.twoControllers {
		// From neck and neck, through the middle of the first one's pass, to between its passes.
		delays := []time.Duration{time.Microsecond, 7 * time.Millisecond, 45 * time.Millisecond, 60 * time.Millisecond, 90 * time.Millisecond, 130 * time.Millisecond, 7 * time.Second}
		controllers = append(controllers, &controller{world: w, injector: injector, salt: 2*w.schedule.seed + 1, delay: delays[w.schedule.seed%uint64(len(delays))]})
	}
	quiet := true // No read lags a write of an earlier phase.
	for _, ph := range phases[w.schedule.life] {
		if conflict && ph != deleting {
			continue
		}
		w.begin(ph)
		injector.Begin(string(ph))
		refusal := w.schedule.refusal
		if refusal != nil && refusal.Phase == string(ph) {
			controllers[0].endure(refusal)
		}
		var wg sync.WaitGroup
		for _, c := range controllers {
			wg.Go(c.converge)
		}
		wg.Go(func() { w.meddle(rand.New(rand.NewPCG(w.schedule.seed, uint64(len(ph))))) })
		wg.Wait()
		if ph.ends() && quiet && !w.schedule.twoControllers {
			w.expectAccount("when the "+string(ph)+" is first ready", w.remains[ph])
		}
		if quiet = ph.ends() || !w.schedule.hurried[ph]; quiet {
			controllers[0].settle()
		}
		conflict = conflict || slices.ContainsFunc(controllers, func(c *controller) bool { return c.conflict })
		switch {
		case w.t.Failed():
		case ph.ends():
			w.expectAccount("after the "+string(ph), w.remains[ph])
		case quiet && !conflict && !w.killed:
			w.compare(clean)
		}
		if w.t.Failed() || refusal != nil && refusal.lifted { // After a refusal, the later phases would be those of a clean run.
			break
		}
	}
	return conflict
}

// controller keeps a process running, as a pod would.
type controller struct {
	*world
	injector *faults.Injector
	salt     uint64
	delay    time.Duration
	life     *faults.Process
	process  *process
	conflict bool
}

// pass runs one pass, and returns its writes.
func (c *controller) pass() (plan.Result, []awstest.Call, error) {
	if c.process == nil || c.life.Crashed() {
		c.life = c.injector.Start(c.t.Context(), c.salt)
		c.process = c.start(c.life.Config(), c.life)
	}
	return c.process.pass(c.life.Context())
}

// converge repeats passes until one is ready.
func (c *controller) converge() {
	time.Sleep(c.delay)
	var result plan.Result
	var err error
	for range maxPasses {
		if result, _, err = c.pass(); c.finished(result, err) || c.t.Failed() {
			return
		}
		time.Sleep(max(result.RequeueAfter, pause))
	}
	c.t.Errorf("the %s never ends: it waits for %v after %v, with error %v", c.phase, result.Waits, result.Changes, err)
}

// finished fails the run on any error that would make a caller give up, but for those that the design allows.
func (c *controller) finished(result plan.Result, err error) bool {
	c.mu.Lock()
	killed := c.killed
	c.mu.Unlock()
	gone := false
	for _, e := range awserrors.Split(err) {
		switch {
		case e.Kind == awserrors.Conflict && c.schedule.several && c.phase != deleting && strings.Contains(e.Error(), "several VPCs in use"):
			c.conflict = true
			return true
		case e.Kind == awserrors.Gone && killed:
			gone = true
		case e.Kind == awserrors.Stuck && strings.HasPrefix(e.Resource, "successor ") && killed: // The traffic rightly stays where it is.
			return true
		default:
			c.checkRetriable(e)
		}
	}
	// An old machine stays for a successor that is gone. The pass then asks for no other, unless it could not save.
	onlySuccessors := !slices.ContainsFunc(result.Waits, func(wait plan.Note) bool { return wait.Kind != "successor" })
	atRest := result.RequeueAfter == 0 || onlySuccessors && errors.Is(err, awserrors.Unsaved)
	return result.Ready || gone && len(result.Changes) == 0 && (len(result.Waits) == 0 || atRest)
}

// settle lets all lag end, converges again, and checks that a further pass writes nothing.
func (c *controller) settle() {
	c.cloud.SetLag(awstest.Lag{})
	for range maxPasses {
		time.Sleep(window)
		fired := c.injector.Met()
		result, writes, err := c.pass()
		if c.finished(result, err) && len(writes) == 0 && c.injector.Met() == fired || c.t.Failed() {
			return
		}
		// Only what lag hid until now, or a late fault, excuses more work.
		if !c.schedule.several && c.injector.Met() == fired && err == nil && len(writes) > 0 {
			c.t.Errorf("the %s was ready, but the next pass writes %v", c.phase, writes)
		}
		c.converge()
		if errors.Is(err, awserrors.Conflict) {
			return
		}
	}
	c.t.Errorf("the %s never settles", c.phase)
}
