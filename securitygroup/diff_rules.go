package securitygroup

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/importer"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/ready"
	"github.com/awsinfra/awsinfra/plan"
)

// side is one direction of one group, which is what EC2's rule calls act on.
type side struct {
	// name is the logical name of the side's changes.
	name  string
	group plan.Reference
	dir   direction
	// marks are the tags of the rules that are authorized.
	marks map[string]string
	// guestFacts are the attributes of the status entry for new rules in someone else's group.
	guestFacts map[string]string
	// byID revokes rules by their IDs, which cannot hit someone else's equal rule.
	byID bool
	// staying are the rules that the side has once its revokes are done, as far as they are known.
	staying []Grant
	// ipv4Only says that the group's VPC is known to have no IPv6 range.
	ipv4Only bool
}

func sideOf(label, id string, dir direction) side {
	return side{name: label + " " + string(dir), group: plan.Reference{Kind: kind.SecurityGroup, ID: id}, dir: dir}
}

// guestSide is named by ID, so that a delete derives the same name with no spec.
func guestSide(id string, dir direction) side {
	s := sideOf(id, id, dir)
	s.byID = true
	return s
}

func (s side) guest() bool { return s.marks[guestKey] != "" }

// ready is what a launch into the group waits for.
func (s side) ready() []engine.Condition { return ready.RulesOf(s.group) }

func (s side) change(action plan.Action, fields []plan.Field) plan.Change {
	return plan.Change{Action: action, Kind: kind.Rule, Name: s.name, ID: s.group.ID, Fields: fields}
}

// side marks rules in exclusive groups too, so that they are still known as
// the owner's if the group is declared shared later.
func (p *planner) side(m member, dir direction) side {
	s := sideOf(m.Name, m.ref.ID, dir)
	if m.foreign() {
		s = guestSide(m.ID, dir)
	}
	s.group, s.marks, s.byID = m.ref, p.Identity.Marks(m.name()), m.foreign() || m.Shared
	if m.foreign() {
		s.marks[guestKey] = "true"
	}
	return s
}

// controls reports whether the spec decides over a rule of the group. The
// default egress of an owned group has no tags, but is no one else's.
func (m member) controls(g ObservedGrant, dir direction) bool {
	return tagged(g) || !m.foreign() && (!m.Shared || dir == egress && isDefaultEgress(g.Grant))
}

func (p *planner) diffRules(m member, dir direction, want wanted) {
	s, have := p.side(m, dir), m.observed.grants(dir)
	s.ipv4Only = len(p.vpc.CIDRs) > 0 && m.ref.VPCID == p.vpc.ID && !hasIPv6(p.vpc)
	p.warnOfRules(s, m.rules(dir), want.known)
	if dir == egress && m.keepsDefaultEgress() {
		// Whichever default rules exist stay, as a read may not show the VPC's IPv6 range.
		want.known = append(defaultEgress(p.vpc), slices.DeleteFunc(plain(have), func(g Grant) bool { return !isDefaultEgress(g) })...)
	}
	if dir == ingress {
		want.known = slices.Concat(want.known, p.fromOldSources(m, s))
	}
	p.adoptRules(m, have, want.known)
	diff := DiffRules(want.known, plain(have))
	present := make(map[Grant]ObservedGrant, len(have))
	for _, g := range have {
		present[g.Key()] = g
	}

	var withheld neededRules
	diff.Authorize, withheld = p.withhold(m, s, diff.Authorize)

	// A surplus rule that carries traffic which an awaited one will allow must outlast the wait.
	var now, later, undecided []ObservedGrant
	var needed neededRules
	staying := slices.Clone(want.known)
	for _, surplus := range diff.Revoke {
		g := ObservedGrant{Grant: surplus, OwnedID: present[surplus.Key()].OwnedID}
		mightBeWanted := slices.ContainsFunc(want.awaited, func(a awaited) bool { return a.mightBe(surplus) })
		if !m.controls(g, dir) {
			staying = append(staying, surplus)
			if !mightBeWanted {
				p.Drift(kind.Rule, s.name, s.group.ID, "has someone else's rule: %s", surplus)
			}
			continue
		}
		keep, need := p.keepFor(want.awaited, surplus), handover.Of(p.Draft).NeedOfRule(dir.fact(m.ref.ID, surplus))
		if dir.takesOverFrom(surplus, plain(withheld.grants)) {
			need.Until = append(need.Until, withheld.until...)
		}
		switch {
		case !keep && need.KeptFor != "" && m.ref.ID != "":
			p.Drift(kind.Rule, s.name, s.group.ID, "keeps %s while %s needs it", surplus, need.KeptFor)
		case (!keep || mightBeWanted && surplus.CIDR.IsValid()) && len(need.Until) > 0 && m.ref.ID != "":
			needed.grants, needed.until = append(needed.grants, g), append(needed.until, need.Until...)
		case !keep:
			now = append(now, g)
		case mightBeWanted:
			undecided = append(undecided, g)
		default:
			later = append(later, g)
		}
	}
	if m.foreign() {
		own := len(matching(have, tagged))
		p.recordGuest(s, own, len(now))
		s.guestFacts = engine.Attributes(attrRules, strconv.Itoa(own-len(now)+len(diff.Authorize)+len(want.toNewPeers)))
	}
	s.staying = staying
	p.replace(&replacement{side: s, have: plain(have), add: diff.Authorize, drop: now, localPeers: want.localPeers}, want)
	p.redescribe(s, present, slices.DeleteFunc(diff.Redescribe, func(g Grant) bool { return !m.controls(present[g.Key()], dir) }))
	p.await(s, want.awaited, later, undecided)
	p.revokeOnceSpare(s, needed)
}

func (p *planner) recordGuest(s side, rules, revoked int) {
	switch {
	case rules > revoked:
		p.Record(kind.Rule, s.name, s.group.ID, nil)
	case rules > 0:
		forgetGuest(p.Draft, s)
	}
}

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

// admitsNAT returns what a route to a new NAT gateway awaits, if some of the grants are for its address.
func (p *planner) admitsNAT(grants []Grant) []engine.Condition {
	if !slices.ContainsFunc(grants, func(g Grant) bool { return slices.Contains(p.nat.CIDRs, g.CIDR.String()) }) {
		return nil
	}
	return []engine.Condition{ready.NATAdmitted(kind.NATAddressesName)}
}

func (s side) revokeStep(grants []ObservedGrant) engine.Step {
	fields := make([]plan.Field, len(grants))
	for i, g := range grants {
		fields[i] = plan.Field{Name: g.traffic(), From: g.described(g.peer())}
	}
	return engine.Step{
		Change: s.change(plan.Delete, fields), Calls: s.dir.revokeCalls(), Needs: []plan.Reference{s.group},
		Enables: append(s.ready(), engine.AllUnused(peerGroups(grants)...)...),
		Do:      func(ctx context.Context, run *engine.Run) error { return s.revoke(ctx, run, grants) },
	}
}

// interruptingRevoke is revokeStep for a group that may be in use. It marks the
// step, unless the rules that stay plainly allow the same traffic.
func (s side) interruptingRevoke(grants []ObservedGrant) engine.Step {
	step := s.revokeStep(grants)
	cut := slices.DeleteFunc(plain(grants), s.stillAllows)
	if len(cut) > 0 && s.group.ID != "" { // Nothing is in a group that the plan creates.
		step.Interrupt("closes %s", summary(cut))
	}
	return step
}

func peerGroups(grants []ObservedGrant) []string {
	var ids []string
	for _, g := range grants {
		if g.GroupID != "" {
			ids = append(ids, g.GroupID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (p *planner) redescribe(s side, present map[Grant]ObservedGrant, grants []Grant) {
	if len(grants) == 0 {
		return
	}
	fields := make([]plan.Field, len(grants))
	for i, g := range grants {
		fields[i] = plan.Field{Name: "description of " + g.Key().String(), From: present[g.Key()].Description, To: g.Description}
	}
	p.Add(engine.Step{
		Change: s.change(plan.Update, fields), Calls: s.dir.redescribeCalls(), Needs: []plan.Reference{s.group},
		Do: func(ctx context.Context, run *engine.Run) error { return s.redescribe(ctx, run, grants) },
	})
}

// await lists the changes that a later pass will make, once it knows the peers.
func (p *planner) await(s side, grants []awaited, later, undecided []ObservedGrant) {
	if len(grants) == 0 {
		return
	}
	slices.SortStableFunc(grants, func(a, b awaited) int {
		return cmp.Or(compareGrants(a.Grant, b.Grant), cmp.Compare(a.peerName(), b.peerName()))
	})
	p.failUnknownPeers(s, grants)
	s.name += " (later)"
	step := engine.Step{
		Change: s.change(plan.Create, nil), Enables: engine.AllUnused(peerGroups(undecided)...),
		Do: func(context.Context, *engine.Run) error { return engine.Wait("waits for its peers") },
	}
	for _, a := range grants {
		step.Fields = append(step.Fields, plan.Field{Name: a.traffic(), To: a.peerName(), Unknown: true})
		if a.source.Kind == kind.SecurityGroup {
			step.Needs = append(step.Needs, a.source)
		} else {
			step.After = append(step.After, p.holdFor(a.source))
			step.Enables = append(step.Enables, ready.NATAdmitted(importer.If(a.source.Kind == kind.NATAddresses, a.source.Name)))
		}
	}
	step.Fields = slices.Compact(step.Fields)
	p.Add(step)
	if len(later) > 0 {
		revoke := s.interruptingRevoke(later)
		revoke.After = []plan.Key{step.Key()}
		p.Add(revoke)
	}
	if len(undecided) > 0 && slices.ContainsFunc(p.Keys(), makesAddresses) { // A rule that exists cannot be for those.
		revoke := s.interruptingRevoke(undecided)
		revoke.Name += " (unless wanted)"
		p.Foresee(revoke.Change, step.Key())
	}
}

// makesAddresses reports a change that gives the VPC a range, or a NAT gateway its address.
func makesAddresses(key plan.Key) bool {
	return key.Action == plan.Create && (key.Kind == kind.VPCRange || key.Kind == kind.ElasticIP)
}
