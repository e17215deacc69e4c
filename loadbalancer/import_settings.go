package loadbalancer

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/awsinfra/awsinfra/internal/importer"
	"github.com/awsinfra/awsinfra/internal/tags"
)

// withoutDefaults is the reverse of withDefaults, for an observed health check.
func (h HealthCheck) withoutDefaults(t Type, l Listener) HealthCheck {
	l = l.withDefaults(t)
	usual := HealthCheck{Protocol: h.Protocol, IntervalSeconds: h.IntervalSeconds}.withDefaults(t, l)
	if !h.Protocol.web() {
		h.Path, h.SuccessCodes = "", ""
	}
	return HealthCheck{
		Protocol: importer.Unless(h.Protocol, HealthCheck{}.withDefaults(t, l).Protocol), Port: importer.Unless(h.Port, usual.Port),
		Path: importer.Unless(h.Path, usual.Path), SuccessCodes: importer.Unless(h.SuccessCodes, usual.SuccessCodes),
		IntervalSeconds: importer.Unless(h.IntervalSeconds, defaultInterval), TimeoutSeconds: importer.Unless(h.TimeoutSeconds, usual.TimeoutSeconds),
		HealthyThreshold:   importer.Unless(h.HealthyThreshold, defaultHealthyThreshold),
		UnhealthyThreshold: importer.Unless(h.UnhealthyThreshold, defaultUnhealthyThreshold),
	}
}

func (lb *LoadBalancer) describeAttributes(have map[string]string) {
	lb.CrossZone = lb.Type != Application && have[keyCrossZone] == "true"
	lb.DeletionProtection = have[keyDeletionProtection] == "true"
	if cmp.Or(lb.Type, Network) != Network {
		lb.IdleTimeoutSeconds = importer.Unless(parseNumber(have[keyIdleTimeout]), defaultIdleTimeout)
	}
	if delay := parseNumber(have[keyDeregistrationDelay]); lb.Type == Classic && delay != defaultDeregistrationDelay {
		lb.DeregistrationDelaySeconds = &delay
	}
	lb.Attributes = changedAttributes(have, keyCrossZone, keyIdleTimeout, keyDeletionProtection, keyDeregistrationDelay, keyDenyGatewayTraffic)
	if deny, shown := have[keyDenyGatewayTraffic]; shown && lb.IPAddressType == DualStack && (deny == "true") != (lb.Scheme == Internal) {
		lb.Attributes = tags.Merge(lb.Attributes, map[string]string{keyDenyGatewayTraffic: deny})
	}
}

// describeGroupAttributes gives the load balancer the settings of its first group, and the others what differs.
func (lb *LoadBalancer) describeGroupAttributes(l *Listener, first bool, have map[string]string) {
	full := l.withDefaults(cmp.Or(lb.Type, Network))
	l.TargetGroupAttributes = changedAttributes(have, keyDeregistrationDelay, keyPreserveClientIP)
	switch delay := parseNumber(cmp.Or(have[keyDeregistrationDelay], decimal(defaultDeregistrationDelay))); {
	case delay == lb.deregistrationDelay():
	case first:
		lb.DeregistrationDelaySeconds = &delay
	default:
		l.DeregistrationDelaySeconds = &delay
	}
	switch preserves := cmp.Or(have[keyPreserveClientIP], strconv.FormatBool(full.TargetType == InstanceTargets)) == "true"; {
	case full.TargetProtocol.unencrypted() != TCP, preserves == lb.PreserveClientIP:
	case first:
		lb.PreserveClientIP = preserves
	default:
		l.PreserveClientIP = &preserves
	}
}

// changedAttributes returns those that someone has set, but for the keys that have fields.
func changedAttributes(have map[string]string, fields ...string) map[string]string {
	changed := maps.Clone(have)
	maps.DeleteFunc(changed, func(key, value string) bool {
		usual, known := awsDefaults[key]
		if !known {
			usual = []string{"", "0", "false", "off"}
		}
		return slices.Contains(fields, key) || slices.Contains(usual, value)
	})
	return tags.Merge(changed)
}
