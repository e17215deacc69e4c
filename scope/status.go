package scope

import (
	"maps"
	"slices"
)

// Version is the newest status format that this release reads and the one that it writes.
const Version = 1

// Status is what a pass remembers for the next. Read it through each package's
// Outputs function. Its schema never grows, so an older CRD cannot prune it.
type Status struct {
	// Version is the format's version, or 0 in a status that holds nothing yet.
	Version int32 `json:"version,omitempty"`
	// Resources is sorted by kind and name. Entries of unknown kinds are kept.
	Resources []Resource `json:"resources,omitempty"`
}

// Resource is one entry of a [Status].
type Resource struct {
	// Kind is the kind of resource, such as "subnet".
	Kind string `json:"kind"`
	// Name is the logical name.
	Name string `json:"name"`
	// ID is the AWS ID. It is empty while a create is unanswered.
	ID string `json:"id,omitempty"`
	// PendingSince is when, in Unix seconds, the resource began to be expected
	// without a read showing it. It is 0 once a read does.
	PendingSince int64 `json:"pendingSince,omitempty"`
	// Attributes holds further facts, which depend on the kind.
	Attributes map[string]string `json:"attributes,omitempty"`
}

// Equal reports whether two statuses hold the same. Nil and empty are equal.
func (s Status) Equal(other Status) bool {
	return s.Version == other.Version && slices.EqualFunc(s.Resources, other.Resources, func(a, b Resource) bool {
		return a.Kind == b.Kind && a.Name == b.Name && a.ID == b.ID &&
			a.PendingSince == b.PendingSince && maps.Equal(a.Attributes, b.Attributes)
	})
}

// DeepCopyInto copies the status into out, sharing no memory with it.
func (s *Status) DeepCopyInto(out *Status) {
	*out = *s
	out.Resources = slices.Clone(s.Resources)
	for i := range out.Resources {
		out.Resources[i].DeepCopyInto(&out.Resources[i])
	}
}

// DeepCopy returns a copy that shares no memory with the status.
func (s *Status) DeepCopy() *Status {
	if s == nil {
		return nil
	}
	out := new(Status)
	s.DeepCopyInto(out)
	return out
}

// DeepCopyInto copies the entry into out, sharing no memory with it.
func (r *Resource) DeepCopyInto(out *Resource) {
	*out = *r
	out.Attributes = maps.Clone(r.Attributes)
}

// DeepCopy returns a copy that shares no memory with the entry.
func (r *Resource) DeepCopy() *Resource {
	if r == nil {
		return nil
	}
	out := new(Resource)
	r.DeepCopyInto(out)
	return out
}
