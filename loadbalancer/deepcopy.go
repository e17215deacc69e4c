package loadbalancer

import "github.com/awsinfra/awsinfra/internal/clone"

// The code that controller-gen writes calls these on any type of a spec or an
// output that holds a list, a map or a pointer.

// DeepCopy returns a copy that shares no memory with s.
func (s *Spec) DeepCopy() *Spec { return clone.Of(s) }

// DeepCopyInto copies s into out, sharing no memory with it.
func (s *Spec) DeepCopyInto(out *Spec) { *out = *s.DeepCopy() }

// DeepCopy returns a copy that shares no memory with lb.
func (lb *LoadBalancer) DeepCopy() *LoadBalancer { return clone.Of(lb) }

// DeepCopyInto copies lb into out, sharing no memory with it.
func (lb *LoadBalancer) DeepCopyInto(out *LoadBalancer) { *out = *lb.DeepCopy() }

// DeepCopy returns a copy that shares no memory with l.
func (l *Listener) DeepCopy() *Listener { return clone.Of(l) }

// DeepCopyInto copies l into out, sharing no memory with it.
func (l *Listener) DeepCopyInto(out *Listener) { *out = *l.DeepCopy() }

// DeepCopy returns a copy that shares no memory with o.
func (o *Output) DeepCopy() *Output { return clone.Of(o) }

// DeepCopyInto copies o into out, sharing no memory with it.
func (o *Output) DeepCopyInto(out *Output) { *out = *o.DeepCopy() }

// DeepCopy returns a copy that shares no memory with o.
func (o *LoadBalancerOutput) DeepCopy() *LoadBalancerOutput { return clone.Of(o) }

// DeepCopyInto copies o into out, sharing no memory with it.
func (o *LoadBalancerOutput) DeepCopyInto(out *LoadBalancerOutput) { *out = *o.DeepCopy() }
