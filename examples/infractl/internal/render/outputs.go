package render

import (
	"maps"
	"slices"

	"github.com/awsinfra/awsinfra/cluster"
)

// Addresses writes the outputs by which a cluster is reached from outside.
func (p *Printer) Addresses(out cluster.Output) {
	for _, name := range slices.Sorted(maps.Keys(out.LoadBalancers)) {
		p.Linef("  load-balancer %s: %s", name, out.LoadBalancers[name].DNSName)
	}
	for _, name := range slices.Sorted(maps.Keys(out.Machines)) {
		if address := out.Machines[name].PublicIP; address != "" {
			p.Linef("  instance %s: %s", name, address)
		}
	}
}
