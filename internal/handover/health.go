package handover

import (
	"cmp"
	"slices"

	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
)

// showHealth adds to the plan's targets the members of scaling groups in the pools that get traffic. For
// a caller that waits for health, it also adds a target that stands for each such pool with no healthy one.
func (m *Map) showHealth() {
	m.sortTargets()
	for _, p := range m.pools {
		if !p.Wanted {
			continue
		}
		hasServers := false
		for _, s := range m.servers {
			if s.joins(p) && s.Size > 0 {
				hasServers = true
				m.showMembers(p, s)
			}
		}
		if m.d.AwaitsHealth && !hasServers && !slices.ContainsFunc(p.Targets, Target.isHealthy) {
			trouble, _ := worst(p.Targets)
			m.d.Target(p.show(cmp.Or(trouble.ID, "any of "+p.Name), trouble))
		}
	}
}

// showMembers shows a member that is not registered yet by its group's name alone.
func (m *Map) showMembers(p *Pool, s *Server) {
	if !s.isGroup() {
		return
	}
	for _, t := range p.byServer[s] {
		if t.isRegistered() {
			m.d.Target(p.show(s.Name, t))
		}
	}
	if p.count(s, Target.isRegistered) < s.Size {
		m.d.Target(p.show(s.Name, Target{}))
	}
}

func (p *Pool) show(name string, t Target) plan.Target {
	shown := plan.Target{LoadBalancer: cmp.Or(p.Balancer, p.Name), Name: name, ID: t.ID, State: t.State}
	if p.Kind == kind.TargetGroup {
		shown.TargetGroupARN = p.ID
	}
	if !t.isHealthy() {
		shown.Reason = t.Reason
	}
	return shown
}
