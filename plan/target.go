package plan

// Target is the health of an instance or an IP address behind a load balancer,
// as the pass's reads showed it.
type Target struct {
	// LoadBalancer is the logical name of the load balancer, or the ID by which the caller named it.
	LoadBalancer string `json:"loadBalancer"`
	// TargetGroupARN is empty for a classic load balancer, and for a group that does not exist yet.
	TargetGroupARN string `json:"targetGroupARN,omitempty"`
	// Name is the logical name of a cluster's machine, or of a member's scaling group. For any other target it is the ID.
	Name string `json:"name"`
	// ID is an instance's ID or an IP address. It is empty until a machine is launched.
	ID string `json:"id,omitempty"`
	// Port is where the target gets its traffic. It is 0 for a classic load balancer.
	Port int32 `json:"port,omitempty"`
	// State is AWS's, such as "initial", "healthy" or "unhealthy". It is empty
	// for a target that no read shows registered.
	State string `json:"state,omitempty"`
	// Reason is AWS's for any state but "healthy", such as "Target.FailedHealthChecks".
	Reason string `json:"reason,omitempty"`
}

// Healthy reports whether the target passes its health checks.
func (t Target) Healthy() bool { return t.State == "healthy" }
