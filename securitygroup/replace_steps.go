package securitygroup

import (
	"maps"
	"slices"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
)

// replace adds the steps that authorize grants and then revoke others.
func (p *planner) replace(r *replacement, want wanted) {
	r.partial = r.group.ID == "" || len(want.toNewPeers)+len(want.awaited) > 0
	if r.group.ID == "" {
		r.toNewPeers = want.toNewPeers
	} else {
		p.narrowFirst(r, want)
	}
	p.authorize(r)
	if r.group.ID != "" && len(want.toNewPeers) > 0 {
		p.waitForNewPeers(r, want.toNewPeers)
	}
	p.revokeAfterAuthorize(r)
}

func (p *planner) revokeAfterAuthorize(r *replacement) {
	if len(r.drop) == 0 {
		return
	}
	step := r.interruptingRevoke(r.drop)
	step.Awaits, step.Do = engine.AllDone(engine.Creating(kind.Rule, r.name)), r.revokeDropped
	if step.Interrupts || r.group.ID == "" { // A rule that gives way to a wider one closes nothing.
		step.Enables = append(step.Enables, handover.Narrowed{})
		handover.Of(p.Draft).Closes(step)
	}
	p.Add(step)
}

// widens reports a grant that allows what its group does not yet.
func (p *planner) widens(s side, g Grant) bool {
	return !handover.Of(p.Draft).Allows(s.dir.fact(s.group.ID, g))
}

// narrowFirst takes from a replacement the part that opens nothing, and plans that by itself. The rest
// waits for the ways that the spec closes. Port 22 must not stay open while AWS refuses to delete a route.
func (p *planner) narrowFirst(r *replacement, want wanted) {
	waits := func(g Grant) bool { return p.widens(r.side, g) }
	if len(r.drop) == 0 || len(want.toNewPeers) == 0 && !slices.ContainsFunc(r.add, waits) || !handover.Of(p.Draft).ClosesMoreThanRules() {
		return
	}
	first := &replacement{side: r.side, have: r.have, localPeers: maps.Clone(r.localPeers), partial: r.partial}
	first.name += " (at once)"
	var later []Grant
	for _, g := range r.add {
		if waits(g) || r.guest() { // The status has one entry for the rules in someone else's group.
			later = append(later, g)
		} else {
			first.add = append(first.add, g)
		}
	}
	coming := slices.Concat(later, want.toNewPeers)
	isTakenOver := func(g ObservedGrant) bool { return r.dir.takesOverFrom(g.Grant, coming) }
	if first.drop = slices.DeleteFunc(slices.Clone(r.drop), isTakenOver); len(first.drop) == 0 {
		return
	}
	r.add, r.drop = later, matching(r.drop, isTakenOver)
	r.partial = true // The room at the quota is not known until the first part is done.
	p.authorize(first)
	p.revokeAfterAuthorize(first)
	p.Prefer(engine.Removing(kind.Rule, r.name), engine.Done(engine.Creating(kind.Rule, first.name)))
}

// waitForNewPeers authorizes the grants to groups that the plan creates in a step
// of their own, so that a create which fails holds up no other grant. The dropped
// rules that no new grant takes over from are revoked at once, for the same reason.
func (p *planner) waitForNewPeers(r *replacement, grants []Grant) {
	p.authorize(&replacement{side: r.side, toNewPeers: grants, localPeers: map[string]bool{}, partial: true})
	var coming []awaited
	for _, g := range grants {
		coming = append(coming, awaited{g, plan.Reference{Kind: kind.SecurityGroup, Name: g.GroupID}})
	}
	var waiting, free []ObservedGrant
	for _, g := range r.drop {
		keep := p.keepFor(coming, g.Grant)
		if keep || overlapsAny(g.Grant, r.add) {
			waiting = append(waiting, g)
		} else {
			free = append(free, g)
		}
	}
	r.drop, r.addedApart = waiting, grants
	if len(free) > 0 {
		p.Add(r.interruptingRevoke(free))
	}
}

func (p *planner) authorize(r *replacement) {
	if len(r.add)+len(r.toNewPeers) == 0 {
		return
	}
	step := engine.Step{Calls: r.dir.authorizeCalls(), Needs: []plan.Reference{r.group}, Do: r.authorize}
	step.Enables = append(r.ready(), handover.Authorized{}, handover.Opened{})
	step.Enables = append(step.Enables, p.admitsNAT(r.add)...)
	if len(r.toNewPeers) > 0 || slices.ContainsFunc(r.add, func(g Grant) bool { return p.widens(r.side, g) }) {
		step.Awaits, step.Prefers = []engine.Condition{handover.Closed{}}, []engine.Condition{handover.Guarded{}}
	}
	fields := make([]plan.Field, 0, len(r.add)+len(r.toNewPeers))
	for _, g := range r.add {
		fields = append(fields, plan.Field{Name: g.traffic(), To: g.described(g.peer())})
	}
	for _, g := range r.toNewPeers {
		fields = append(fields, plan.Field{Name: g.traffic(), To: g.described(g.GroupID), Unknown: true})
		step.Needs = append(step.Needs, plan.Reference{Kind: kind.SecurityGroup, Name: g.GroupID})
	}
	step.Change = r.change(plan.Create, fields)
	if len(r.drop) > 0 { // If EC2 refuses a rule, this step revokes the dropped ones.
		step.Calls = append(step.Calls, r.dir.revokeCalls()...)
	}
	if len(r.drop) > 0 && !r.partial {
		step.Caution = "if the group is at its quota of rules, it first revokes " + summary(plain(r.drop))
	}
	if r.guest() {
		step.Intent = &engine.Intent{Attributes: r.guestFacts}
	}
	p.Add(step)
}
