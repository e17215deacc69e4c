package securitygroup

import (
	"cmp"
	"context"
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
	return key.Action == plan.Create && (key.Kind == kind.VPCRange || key.Kind == kind.ElasticIP || key.Kind == kind.NATGateway)
}
