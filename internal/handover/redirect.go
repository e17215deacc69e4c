package handover

import (
	"slices"

	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
)

// redirection is a change after which a load balancer sends other flows to the targets that it has.
type redirection struct {
	change plan.Key
	flows  []Flow
}

// SendsFrom states flows that a change begins. It waits for the servers whose security groups admit
// those only once they have been replaced, or have joined others.
func (m *Map) SendsFrom(change plan.Key, flows []Flow) {
	m.redirections = append(m.redirections, redirection{change, flows})
}

func (m *Map) orderRedirections() {
	for _, r := range m.redirections {
		var need Need
		for _, o := range m.changing() {
			isClosed := func(flow Flow) bool { return m.letIn(o.Lacks, flow) && !m.letIn(sorted.Without(o.Has, o.Lacks), flow) }
			// A successor that fails the old health check could never relieve it.
			isStranded := o.Fate != Listed && slices.ContainsFunc(m.flows, func(old neededFlow) bool {
				return old.until == r.change && !m.letIn(o.Wants, old.Flow)
			})
			if o.Kind == kind.LoadBalancer || !slices.ContainsFunc(r.flows, isClosed) || isStranded {
				continue
			}
			if need.add(o); o.Fate == Unlisted { // It stays, and will fail, so others must have the traffic.
				i := slices.IndexFunc(m.servers, func(s *Server) bool { return s.ID == o.ID })
				need.Until = append(need.Until, m.awaitListed(m.servers[i], "keeps its health check")...)
			}
		}
		m.d.Prefer(r.change, need.Until...)
	}
}
