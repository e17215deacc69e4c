package cluster

import "github.com/awsinfra/awsinfra/scope"

// Pin copies into the spec the two facts that AWS forgets: each machine's
// launched ID and each balancer's DNS name. It reports whether the spec changed.
// Store the spec then, and neither is replaced silently if the status is lost.
func (s *Spec) Pin(status scope.Status) (changed bool) {
	for i := range s.LoadBalancers {
		changed = s.LoadBalancers[i].Pin(status) || changed
	}
	for i := range s.Machines {
		changed = s.Machines[i].Pin(status) || changed
	}
	return changed
}
