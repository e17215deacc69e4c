package handover

import (
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/ready"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
)

// maxGroups is how many security groups an interface or a load balancer takes by default.
const maxGroups = 5

// Regrouping is a machine or a load balancer whose security groups AWS changes in place.
type Regrouping struct {
	plan.Reference
	// Have are the IDs of the groups that it is in.
	Have []string
	Want []plan.Reference
	// Step returns the update that takes it from some groups to others.
	Step func(from []string, to []plan.Reference) engine.Step
}

// Regroup plans the change. If something still depends on the old groups,
// the new ones are joined at once and the old ones left later.
func (m *Map) Regroup(r Regrouping) {
	wanted := engine.Labels(r.Want)
	dropped, added := sorted.Without(r.Have, wanted), sorted.Without(wanted, r.Have)
	if len(dropped)+len(added) == 0 {
		return
	}
	m.d.Later(func() {
		both, need := m.Groups(r.Reference, r.Want, dropped)
		from, until := r.Have, need.Until
		if len(added) > 0 && (need.Any() || len(dropped) == 0) {
			join := r.Step(from, both)
			join.Needs, join.Awaits = both, append(join.Awaits, ready.RulesOf(r.Want...)...)
			join.Enables = append(join.Enables, Joined(r.ID), Opened{})
			m.d.Add(join)
			from, until = engine.Labels(both), append(until, engine.Done(join.Key())) // Each write sets the whole list.
		}
		if len(dropped) == 0 || need.KeptFor != "" {
			return
		}
		leave := r.Step(from, r.Want)
		leave.Needs, leave.Awaits = r.Want, slices.Concat(leave.Awaits, ready.RulesOf(r.Want...), until, []engine.Condition{Authorized{}})
		leave.Enables = append(leave.Enables, engine.AllUnused(dropped...)...)
		if need.Any() {
			leave.Name += " (old groups)"
		} else {
			leave.Enables = append(leave.Enables, Joined(r.ID))
		}
		leave.Interrupt("loses the traffic that only %s allowed", strings.Join(dropped, ", "))
		m.d.Add(leave)
	})
}

// Groups returns the security groups that an occupant is to be in for now, given those that the spec
// wants and the IDs of those that it drops. It has the latter too if the need for them is not zero.
func (m *Map) Groups(occupant plan.Reference, want []plan.Reference, dropped []string) ([]plan.Reference, Need) {
	need := m.NeedOfGroups(occupant.ID, dropped)
	if !need.Any() || len(want)+len(dropped) > maxGroups {
		return want, Need{}
	}
	if need.KeptFor != "" {
		m.d.Drift(occupant.Kind, occupant.Name, occupant.ID, "stays in %s while %s needs that", strings.Join(dropped, ", "), need.KeptFor)
	}
	both := slices.Clone(want)
	for _, id := range dropped {
		both = append(both, plan.Reference{Kind: kind.SecurityGroup, ID: id})
	}
	return both, need
}
