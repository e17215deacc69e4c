package loadbalancer

import (
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
)

// drain deregisters the machines that leave a pool, each once others have taken over.
func (b *balancer) drain(p pool, leavers []*handover.Server) {
	var candidates []candidate
	for _, machine := range leavers {
		if len(p.members[machine.ID]) > 0 {
			c, relief := asCandidate(machine.Reference), handover.Of(b.d).Relieve(machine)
			c.awaits, c.last = relief.Awaits, slices.Contains(relief.Last, p.name)
			candidates = append(candidates, c)
		}
	}
	p.leave(b.d, candidates, handover.Idle(p.ref.ID), engine.Done(engine.Updating(kind.Target, b.Name)))
}

// leave deregisters the candidates, on every port, and waits for the live ones
// to drain. One that waits for something has a step of its own.
func (p pool) leave(d *engine.Draft, candidates []candidate, awaits ...engine.Condition) {
	var together []candidate
	for _, c := range candidates {
		own := engine.Removing(kind.Target, p.name+" "+c.ID)
		if c.alive() && slices.ContainsFunc(p.members[c.ID], func(t ObservedTarget) bool { return t.State == draining }) {
			d.Hold(engine.Hold{
				Key: own, ID: c.ID, Message: "is draining", Watch: targetWatch, Enables: engine.AllUnused(append([]string{c.ID}, p.retiring...)...),
			})
		}
		if len(c.awaits) > 0 {
			p.deregister(d, own, []candidate{c}, slices.Concat(awaits, c.awaits))
		} else {
			together = append(together, c)
		}
	}
	p.deregister(d, engine.Removing(kind.Target, p.name), together, awaits)
}

func (p pool) deregister(d *engine.Draft, key plan.Key, candidates []candidate, awaits []engine.Condition) {
	var targets []ObservedTarget
	var alive, last bool
	for _, c := range candidates {
		for _, member := range p.members[c.ID] {
			if member.State != draining {
				targets = append(targets, member)
				alive, last = alive || c.alive(), last || c.last
			}
		}
	}
	if len(targets) == 0 {
		return
	}
	ids := distinct(each(targets, func(target ObservedTarget) string { return target.ID }))
	step := engine.Step{
		Change: change(key, "", []plan.Field{{Name: "targets", From: strings.Join(ids, ", ")}}), Calls: p.api().deregister,
		Awaits: awaits, Enables: engine.AllUnused(append(ids, p.retiring...)...), Do: deregister(p.ref.ID, targets, alive),
	}
	if last {
		step.Interrupt("leaves %s with no healthy target", p.name)
	}
	d.Add(step)
}
