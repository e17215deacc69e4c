package loadbalancer

import (
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/scope"
)

// Pin sets PublishedDNSName to the name that status records for the balancer,
// and reports whether that changed it. Store the spec then, and the name is
// kept even if the status is lost. An earlier pin stands unless ReplaceDNSName
// gives it up.
func (lb *LoadBalancer) Pin(status scope.Status) (changed bool) {
	if lb.PublishedDNSName != "" && !sameDNSName(lb.PublishedDNSName, lb.ReplaceDNSName) {
		return false
	}
	for _, record := range status.Resources {
		// A create can answer with someone else's balancer, so a read must have confirmed it.
		if record.Kind != kind.LoadBalancer || record.Name != lb.Name || record.PendingSince != 0 {
			continue
		}
		if name := record.Attributes[attrDNSName]; name != "" && !sameDNSName(name, lb.PublishedDNSName) {
			lb.PublishedDNSName = name
			return true
		}
	}
	return false
}
