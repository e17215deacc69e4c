// Package loadbalancer reconciles network, application and classic load
// balancers behind one [Spec], with their listeners and target groups.
//
// Targets are not in the spec, since several controllers may add theirs: use
// [Service.Register] and [Service.Deregister].
//
// A new balancer has a new DNS name, so one that has vanished, or that cannot
// be changed to match the spec, is an error until
// [LoadBalancer.ReplaceDNSName] consents to a replacement.
package loadbalancer
