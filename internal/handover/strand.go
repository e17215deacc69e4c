package handover

import (
	"slices"

	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/plan"
)

// A server that awaits a prune keeps its security groups, which may not admit what a new pool sends.

// admits reports whether a server's security groups may let in all that a pool is to send.
func (m *Map) admits(s *Server, p *Pool) bool {
	groups := m.occupantOf(s).Has
	isUnread := func(group string) bool { return len(m.rulesOf[group]) == 0 && !m.knowsRulesOf([]string{group}) }
	isShutOut := func(flow Flow) bool { return !m.letIn(groups, flow) }
	return len(groups) == 0 || slices.ContainsFunc(groups, isUnread) || !slices.ContainsFunc(p.WantedFlows, isShutOut)
}

// refuseToStrand is for a move that could never end, as all the targets await a prune in groups that do not admit the new pool.
func (m *Map) refuseToStrand(t Takeover, p *Pool) {
	if m.hasListed(p) || m.lacksRules {
		return
	}
	var stranded []string
	for _, id := range m.behind(t.Old...) {
		old := m.Pool(id)
		if old == nil {
			continue
		}
		for _, target := range old.Targets {
			s := m.serverOf[target.ID]
			if s == nil || s.Fate != Unlisted || m.admits(s, p) {
				return
			}
			stranded = append(stranded, s.Name)
		}
	}
	if len(stranded) > 0 && p.Carried > 0 {
		m.RefuseMove(t.By, p.Name, "the security groups of "+summary(stranded)+" do not admit it")
	}
}

// RefuseMove refuses an edit that moves traffic to a pool which its only targets cannot follow, as they await a prune.
func (m *Map) RefuseMove(by plan.Reference, pool, cause string) {
	m.d.Refuse(check.Invalid("prune", "%s %s cannot move its traffic to %s, as %s; set prune, or list them again", by.Kind, by.Name, pool, cause))
}
