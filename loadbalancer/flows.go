package loadbalancer

import (
	"cmp"

	"github.com/awsinfra/awsinfra/internal/handover"
)

// Flows lists, for package cluster, what a valid load balancer sends to the instances of
// a named group or, if that is "", to those of its listeners' own.
func (component) Flows(lb LoadBalancer, group string) []handover.Flow {
	var traffic, checks []handover.Flow
	listeners := lb.withDefaults().withOwnGroups()
	if l, named := lb.withDefaults().namedGroup(group); named {
		user, _ := lb.shareOf(group)
		l.Port = user.Port
		listeners = []Listener{l}
	}
	for _, l := range listeners {
		if l.TargetType != InstanceTargets {
			continue
		}
		check := l.HealthCheck
		if lb.Type == Classic {
			check = lb.classicCheck()
		}
		ipv6 := l.TargetIPAddressType == IPv6
		checks = append(checks, handover.Flow{Protocol: "tcp", Port: cmp.Or(check.Port, l.TargetPort), IPv6: ipv6})
		for _, protocol := range l.Protocol.transports() {
			traffic = append(traffic, handover.Flow{
				Protocol: protocol, Port: l.TargetPort, ListenerPort: l.Port, IPv6: ipv6, FromClients: lb.preservesClientIP(l) || l.Protocol.carriesUDP(),
			})
		}
	}
	return distinct(append(traffic, checks...))
}

// transports returns the IP protocols, as a security group's rule names them.
func (p Protocol) transports() []string {
	switch p {
	case UDP:
		return []string{"udp"}
	case TCPUDP:
		return []string{"tcp", "udp"}
	default:
		return []string{"tcp"}
	}
}
