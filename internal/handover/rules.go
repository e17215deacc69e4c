package handover

import (
	"net/netip"
	"slices"
	"time"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
)

// A rule that the spec drops is revoked at once, unless traffic that the spec keeps still goes through it:
//
//	The edit                                The old rule stays until
//	The target port goes from 8080 to 9090  The old target group is idle
//	The group "app" is renamed "app2"       All that was in "app" has joined "app2", or has been replaced
//	A rule moves to another group           That group has it, and all that was in the first is in that too
//	A name moves to what is in other groups No client has the old address
//	A NAT gateway is replaced               No route leads to the old one, whose address the rule admits
//
// The same goes for leaving a security group, which loses all of its rules at once.

// Rule is one rule of a security group, with one peer.
type Rule struct {
	// Group and Peer are the IDs of groups, or their logical names until they have IDs.
	Group, Peer string
	// Range is the peer, if that is an address range.
	Range netip.Prefix
	// PrefixList is the ID of the peer, if that is a managed prefix list.
	PrefixList string
	Egress     bool
	// Protocol is empty for all of them. One that has no ports has the widest range.
	// ICMP's type is the high byte of a port, and its code the low one.
	Protocol         string
	FromPort, ToPort int32
	// Missing marks a wanted rule that is yet to be authorized.
	Missing bool
}

func (r Rule) overlaps(other Rule) bool {
	anyProtocol := r.Protocol == "" || other.Protocol == ""
	return r.Egress == other.Egress &&
		(anyProtocol || r.Protocol == other.Protocol && r.FromPort <= other.ToPort && other.FromPort <= r.ToPort)
}

func (r Rule) carries(flow Flow) bool {
	return r.overlaps(Rule{Egress: r.Egress, Protocol: flow.Protocol, FromPort: flow.Port, ToPort: flow.Port})
}

// Covers reports whether a rule allows all that another does, whatever their groups.
func (r Rule) Covers(other Rule) bool {
	hasPorts := r.Protocol == "" || r.Protocol == other.Protocol && r.FromPort <= other.FromPort && other.ToPort <= r.ToPort
	return r.Egress == other.Egress && hasPorts && r.coversPeer(other)
}

func (r Rule) coversPeer(other Rule) bool {
	if other.Range.IsValid() {
		return r.Range.Contains(other.Range.Addr()) && r.Range.Bits() <= other.Range.Bits()
	}
	return r.Peer == other.Peer && r.PrefixList == other.PrefixList
}

// allows reports whether one of some rules lets through all that another rule does.
func allows(rules []Rule, other Rule) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.Covers(other) })
}

// MayShareTraffic reports whether two rules may allow the same packet, whatever their groups.
func (r Rule) MayShareTraffic(other Rule) bool { return r.overlaps(other) && r.mayShareAPeer(other) }

func (r Rule) mayShareAPeer(other Rule) bool {
	return !r.Range.IsValid() || !other.Range.IsValid() || r.Range.Overlaps(other.Range)
}

// AddRules states the rules that a group has in one direction, and those that it is to have.
func (m *Map) AddRules(have, want []Rule) {
	m.rules, m.wantedRules = append(m.rules, have...), append(m.wantedRules, want...)
	for _, r := range have {
		m.rulesOf[r.Group] = append(m.rulesOf[r.Group], r)
	}
	for _, r := range want {
		m.wantedRulesOf[r.Group] = append(m.wantedRulesOf[r.Group], r)
	}
}

// AddGroup states one whose rules the spec decides, and whether it keeps the default rule for outbound traffic.
func (m *Map) AddGroup(group string, letsAllOut bool) { m.letsAllOut[group] = letsAllOut }

// Allows reports whether a rule opens nothing, as its group has a wider one now.
func (m *Map) Allows(r Rule) bool { return allows(m.rulesOf[r.Group], r) }

// letIn reports whether one of some groups has a rule that admits a flow, or is to have one.
func (m *Map) letIn(groups []string, flow Flow) bool {
	admits := func(r Rule) bool { return !r.Egress && r.carries(flow) }
	return slices.ContainsFunc(groups, func(group string) bool {
		return slices.ContainsFunc(m.rulesOf[group], admits) || slices.ContainsFunc(m.wantedRulesOf[group], admits)
	})
}

// LacksRules states that some wanted rules are not known yet, as when reads do not show a new group.
func (m *Map) LacksRules() { m.lacksRules = true }

// missedFront is a load balancer that reads do not show for now, so that nothing is known of its traffic.
type missedFront struct {
	lookingFor plan.Key
	groups     []string
}

// Misses states such a load balancer, with the hold that looks for it and its security groups.
func (m *Map) Misses(lookingFor plan.Key, groups []string) {
	m.missedFronts = append(m.missedFronts, missedFront{lookingFor, groups})
}

// mayUse reports whether the load balancer may reach its targets through a rule.
func (f missedFront) mayUse(r Rule) bool {
	if r.Egress {
		return slices.Contains(f.groups, r.Group)
	}
	return r.Peer != "" || len(f.groups) == 0
}

// Occupant is something that is in security groups: a machine, a scaling group or a load balancer.
type Occupant struct {
	plan.Reference
	Fate    Fate
	Created time.Time
	// Has are the groups that some of its interfaces are in, and Wants those that a listed one is to be in.
	Has, Wants []string
	// Lacks are the wanted groups that some of its interfaces are not in yet.
	Lacks []string
	// Frozen marks a listed one that will not join them, such as a scaling group whose rollouts are disabled.
	Frozen bool
	// Public marks a server with a public address, and WantsPublic a listed one that is to have one.
	Public, WantsPublic bool
}

// AddOccupant states an occupant.
func (m *Map) AddOccupant(o Occupant) {
	m.occupantAt[identityOf(o.Reference)] = len(m.occupants)
	m.occupants = append(m.occupants, o)
	for _, group := range slices.Concat(o.Has, o.Wants) {
		m.usedGroups[group] = true
	}
}

// identity tells a machine from its predecessor of the same name.
type identity struct{ kind, name, id string }

func identityOf(ref plan.Reference) identity { return identity{ref.Kind, ref.Name, ref.ID} }

// occupantOf returns the zero value for a server whose groups were not stated.
func (m *Map) occupantOf(s *Server) Occupant {
	if i, stated := m.occupantAt[identityOf(s.Reference)]; stated {
		return m.occupants[i]
	}
	return Occupant{}
}

// Joined says that the occupant with this ID is in all the groups that it wants.
type Joined string

// Subject returns the occupant's ID.
func (c Joined) Subject() string { return string(c) }

// neededFlow is traffic that goes on until some change.
type neededFlow struct {
	Flow
	// source is set for all that comes from one address.
	source netip.Addr
	until  plan.Key
}

// SendsUntil states a flow that a change ends, as the change of a health check's port does.
func (m *Map) SendsUntil(change plan.Key, flow Flow) {
	m.flows = append(m.flows, neededFlow{Flow: flow, until: change})
}

// Need is what still depends on something that the spec has dropped. The zero value is nothing.
type Need struct {
	// Until must hold before it goes.
	Until []engine.Condition
	// KeptFor names a resource that the pass leaves as it is, such as one that awaits a prune. It must stay for as long as that does.
	KeptFor string
}

// Any reports whether something depends on it.
func (n Need) Any() bool { return len(n.Until) > 0 || n.KeptFor != "" }

func (n *Need) add(o Occupant) {
	switch {
	case o.Fate == Unlisted, o.Frozen:
		n.KeptFor = o.Kind + " " + o.Name
	case o.Fate == Retired:
		n.Until = append(n.Until, engine.Done(engine.Removing(o.Kind, o.Name)))
	default:
		n.Until = append(n.Until, Joined(o.ID))
	}
}

// changing returns the occupants that are on their way to other groups. For one that
// is not listed, Wants and Lacks are filled in from those that were made after it.
func (m *Map) changing() []Occupant {
	if m.changingFor == len(m.occupants) {
		return m.changingOccupants
	}
	m.changingFor, m.changingOccupants = len(m.occupants), nil
	for _, o := range m.occupants {
		if o.Fate != Listed {
			o.Wants = m.groupsOfSuccessors(o)
			o.Lacks = slices.DeleteFunc(slices.Clone(o.Wants), func(group string) bool { return slices.Contains(o.Has, group) })
		}
		if o.ID != "" && len(o.Lacks) > 0 {
			m.changingOccupants = append(m.changingOccupants, o)
		}
	}
	return m.changingOccupants
}

func (m *Map) groupsOfSuccessors(o Occupant) (groups []string) {
	for _, next := range m.occupants {
		sameJob := (next.Kind == kind.LoadBalancer) == (o.Kind == kind.LoadBalancer)
		if next.Fate == Listed && sameJob && (next.ID == "" || !next.Created.Before(o.Created)) {
			groups = append(groups, next.Wants...)
		} else if next.Fate == Listed && sameJob { // An older one keeps the groups that the two share in use.
			groups = append(groups, sorted.Common(o.Has, next.Wants)...)
		}
	}
	return sorted.Set(groups)
}

// standInsFor returns the wanted rules that could take over some of a dropped rule's traffic.
// While nothing changes its groups, those of another group count only if that group is in use.
func (m *Map) standInsFor(r Rule) (standIns []Rule) {
	add := func(rules []Rule) {
		for _, wanted := range rules {
			if wanted.overlaps(r) {
				standIns = append(standIns, wanted)
			}
		}
	}
	if len(m.changing()) > 0 {
		add(m.wantedRules)
		return standIns
	}
	add(m.wantedRulesOf[r.Group])
	for group := range m.usedGroups {
		if group != r.Group {
			add(m.wantedRulesOf[group])
		}
	}
	return standIns
}

// NeedOfRule returns what depends on a rule that the spec has dropped.
func (m *Map) NeedOfRule(r Rule) (need Need) {
	standIns := m.standInsFor(r)
	need.Until = m.flowsThrough(r, func(flow Flow) bool {
		return !slices.ContainsFunc(standIns, func(wanted Rule) bool {
			return wanted.Group == r.Group && wanted.carries(flow) && r.Peer == "" && wanted.Peer != "" && m.isOccupied(wanted.Peer)
		})
	})
	for _, front := range m.missedFronts {
		if front.mayUse(r) {
			need.Until = append(need.Until, engine.Done(front.lookingFor))
		}
	}
	// A range may give way to the addresses of new NAT gateways, while traffic still leaves by an old one.
	if slices.ContainsFunc(standIns, func(wanted Rule) bool { return wanted.Group == r.Group && wanted.Range.IsSingleIP() }) {
		for _, flow := range m.flows {
			if r.Range.Contains(flow.source) {
				need.Until = append(need.Until, engine.Done(flow.until))
			}
		}
	}
	for _, o := range m.changing() {
		if slices.ContainsFunc(standIns, func(wanted Rule) bool { return o.trades(r, wanted) }) {
			need.add(o)
		}
	}
	elsewhere := slices.DeleteFunc(standIns, func(wanted Rule) bool { return wanted.Group == r.Group || !wanted.mayShareAPeer(r) })
	if slices.ContainsFunc(elsewhere, func(wanted Rule) bool { return wanted.Missing && m.isOccupied(wanted.Group, r.Group) }) {
		need.Until = append(need.Until, Authorized{})
	}
	// An endpoint's group may admit the same port, but no name moves there. And the old group may go on admitting that much.
	takenOver := slices.ContainsFunc(elsewhere, func(wanted Rule) bool {
		return m.isWanted(wanted.Group) && !allows(m.wantedRulesOf[r.Group], wanted)
	})
	for _, o := range m.occupants {
		carriesClients := !r.Egress || o.Kind == kind.LoadBalancer // A server answers its clients with no outbound rule.
		if (takenOver && carriesClients || m.lacksRules) && slices.Contains(o.Has, r.Group) && m.losesAName(o.ID) {
			need.Until = append(need.Until, Idle(o.ID))
		}
		if m.isCheckedThrough(o, r) {
			need.add(o)
		}
	}
	return need
}

// isCheckedThrough reports a scaling group that awaits a prune with its load balancer.
// Without the rule between them, AWS would replace its members for ever.
func (m *Map) isCheckedThrough(o Occupant, r Rule) bool {
	stays := func(pool string) bool { return !m.d.Destroys(pool) }
	if o.Fate != Unlisted || !slices.ContainsFunc(m.servers, func(s *Server) bool { return s.ID == o.ID && slices.ContainsFunc(s.Attached, stays) }) {
		return false
	}
	isOfUnlistedBalancer := func(group string) bool {
		return slices.ContainsFunc(m.occupants, func(lb Occupant) bool {
			return lb.Kind == kind.LoadBalancer && lb.Fate == Unlisted && slices.Contains(lb.Has, group)
		})
	}
	if r.Egress {
		return isOfUnlistedBalancer(r.Group) && (r.Range.IsValid() || slices.Contains(o.Has, r.Peer))
	}
	return slices.Contains(o.Has, r.Group) && isOfUnlistedBalancer(r.Peer)
}

// trades reports whether an occupant's traffic goes through one rule now, and is to go through another.
func (o Occupant) trades(old, wanted Rule) bool {
	// Outbound, a range may give way to a group that the targets have yet to join.
	wasPeer := slices.Contains(o.Has, old.Peer) || old.Egress && old.Peer == "" && old.Group == wanted.Group
	asPeer := wasPeer && slices.Contains(o.Lacks, wanted.Peer)
	asMember := slices.Contains(o.Has, old.Group) && slices.Contains(o.Lacks, wanted.Group) && wanted.mayShareAPeer(old)
	return asPeer || asMember
}

// isWanted reports whether some occupant is to be in a group.
func (m *Map) isWanted(group string) bool {
	return slices.ContainsFunc(m.occupants, func(o Occupant) bool { return slices.Contains(o.Wants, group) })
}

// isOccupied reports whether some occupant is in all of the groups.
func (m *Map) isOccupied(groups ...string) bool {
	return slices.ContainsFunc(m.occupants, func(o Occupant) bool {
		return !slices.ContainsFunc(groups, func(group string) bool { return !slices.Contains(o.Has, group) })
	})
}

// flowsThrough returns what ends the outgoing flows that a rule carries, and that depend on it.
func (m *Map) flowsThrough(r Rule, depends func(Flow) bool) (until []engine.Condition) {
	isOnTheWay := !r.Egress || slices.ContainsFunc(m.occupants, func(o Occupant) bool {
		return o.Kind == kind.LoadBalancer && slices.Contains(o.Has, r.Group)
	})
	uses := func(flow Flow) bool { return isOnTheWay && r.carries(flow) && depends(flow) }
	for _, p := range m.pools {
		detaches := func(s *Server) bool { return s.Fate == Listed && s.detachesFrom(p) }
		if (m.IsLeaving(p.ID) || slices.ContainsFunc(m.servers, detaches)) && slices.ContainsFunc(p.Flows, uses) {
			until = append(until, Idle(p.ID), Detached(p.ID))
		}
	}
	for _, flow := range m.flows {
		if flow.source.IsValid() && r.Range.IsSingleIP() && r.Range.Addr() == flow.source || !flow.source.IsValid() && uses(flow.Flow) {
			until = append(until, engine.Done(flow.until))
		}
	}
	return until
}

// Detached says that the scaling groups which are to leave the pool with this ID have done so.
// Until then AWS replaces the members that fail its health check.
type Detached string

// Subject returns the pool's ID.
func (c Detached) Subject() string { return string(c) }

// NeedOfGroups returns what depends on the occupant with an ID staying in some security groups that the spec
// takes from it. If anything does, the occupant joins its new groups first, and leaves these in a second step.
func (m *Map) NeedOfGroups(id string, groups []string) (need Need) {
	if len(groups) > 0 && m.losesAName(id) {
		need.Until = append(need.Until, Idle(id))
	}
	for _, r := range m.rules {
		var otherEnd string
		switch {
		case slices.Contains(groups, r.Group):
			otherEnd = r.Peer
		case slices.Contains(groups, r.Peer):
			otherEnd = r.Group
		default:
			continue
		}
		if !r.Egress || r.Protocol != "" { // Any new group lets all traffic out as well.
			need.Until = append(need.Until, m.flowsThrough(r, func(Flow) bool { return true })...)
		}
		for _, o := range m.changing() {
			// A scaling group changes member by member, and those may talk to each other.
			isOther := o.ID != id || o.Kind == kind.ScalingGroup
			if isOther && slices.Contains(o.Has, otherEnd) && !slices.Contains(o.Wants, otherEnd) {
				need.add(o)
			}
		}
	}
	return need
}
