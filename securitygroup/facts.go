package securitygroup

import (
	"math"
	"slices"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
)

// fact describes a rule of a group to the hand-over.
func (dir direction) fact(group string, g Grant) handover.Rule {
	g = g.Key()
	r := handover.Rule{Group: group, Peer: g.GroupID, Range: g.CIDR, Egress: dir == egress, FromPort: g.FromPort, ToPort: g.ToPort}
	if g.Protocol != AllProtocols {
		r.Protocol = string(g.Protocol)
	}
	if !g.Protocol.hasPorts() {
		r.FromPort, r.ToPort = 0, math.MaxUint16
	}
	return r
}

func (dir direction) facts(group string, grants []Grant) []handover.Rule {
	rules := make([]handover.Rule, len(grants))
	for i, g := range grants {
		rules[i] = dir.fact(group, g)
	}
	return rules
}

// stateWanted tells the hand-over of the rules that a group is to have in one direction.
func (m member) stateWanted(d *engine.Draft, dir direction, want wanted) {
	present := map[Grant]bool{}
	for _, g := range m.observed.grants(dir) {
		present[g.Key()] = true
	}
	grants := slices.Concat(want.known, want.toNewPeers)
	rules := dir.facts(handover.Label(m.ref), grants)
	for i, g := range grants {
		rules[i].Missing = !present[g.Key()]
	}
	handover.Of(d).AddRules(nil, rules)
}

// neededRules are dropped ones that traffic which the spec keeps still goes through.
type neededRules struct {
	grants []ObservedGrant
	until  []engine.Condition
}

// revokeOnceSpare revokes them after that traffic has moved. Launches into the group do not wait for it.
func (p *planner) revokeOnceSpare(s side, needed neededRules) {
	if len(needed.grants) == 0 {
		return
	}
	step := s.interruptingRevoke(needed.grants)
	step.Name, step.Enables = s.name+" (after the move)", engine.AllUnused(peerGroups(needed.grants)...)
	step.Awaits = slices.Concat(needed.until, engine.AllDone(engine.Creating(kind.Rule, s.name)))
	p.Add(step)
}
