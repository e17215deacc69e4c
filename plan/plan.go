// Package plan holds the plain data that passes produce: the [Plan] of what
// would change, and the [Result] of what did.
package plan

// Action is what a [Change] does to a resource.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
	// Adopt adds the owner's tags to a resource that exists, and changes nothing else.
	Adopt Action = "adopt"
	// Release removes the owner's tags from a resource, and changes nothing else.
	Release Action = "release"
)

// Plan lists every change known to be needed. The same input gives the same
// plan, in the same order.
type Plan struct {
	// Changes are the writes to make.
	Changes []Change `json:"changes,omitempty"`
	// Waits are what must happen in AWS before the spec is met.
	Waits []Note `json:"waits,omitempty"`
	// Drift lists differences from the spec that are left alone.
	Drift []Note `json:"drift,omitempty"`
	// Warnings point at parts of the spec that may not do what was meant.
	Warnings []Note `json:"warnings,omitempty"`
	// Targets has the health of each target that the pass keeps registered: a
	// cluster's machines and its scaling groups' members, or those given to Register.
	Targets []Target `json:"targets,omitempty"`
}

// Settled reports whether there is nothing to change and nothing to wait for.
func (p Plan) Settled() bool { return len(p.Changes) == 0 && len(p.Waits) == 0 }

// Change is one step towards the spec.
type Change struct {
	Action Action `json:"action"`
	// Kind is the kind of resource, such as "subnet". Later releases may add kinds.
	Kind string `json:"kind"`
	// Name is the logical name.
	Name string `json:"name"`
	// ID is the AWS ID, if there is one yet.
	ID string `json:"id,omitempty"`
	// Fields are the values that differ.
	Fields []Field `json:"fields,omitempty"`
	// After names what must be done first: changes of this plan, or earlier ones
	// that AWS has not finished.
	After []Key `json:"after,omitempty"`
	// IAMActions are the writes that the change may make, such as "ec2:CreateVpc". A pass makes no other.
	IAMActions []string `json:"iamActions,omitempty"`
	// Destroys marks the end of a resource, such as an instance or a subnet. It
	// is not set for a rule, a route or a registration, which can be put back.
	Destroys bool `json:"destroys,omitempty"`
	// Interrupts marks a change that may cut traffic. An instance that is
	// terminated after its successors have taken over does not.
	Interrupts bool `json:"interrupts,omitempty"`
	// Caution says how traffic may be cut, or what the change leaves to the
	// caller. It is for people, and its wording may change.
	Caution string `json:"caution,omitempty"`
}

// Key returns the key by which other changes wait for this one.
func (c Change) Key() Key { return Key{Action: c.Action, Kind: c.Kind, Name: c.Name} }

// Key names a change. Several changes may share one.
type Key struct {
	Action Action `json:"action"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
}

// Field is one value that a [Change] sets or removes.
type Field struct {
	Name string `json:"name"`
	// From is the present value, if any.
	From string `json:"from,omitempty"`
	// To is the new value, if any. For an unknown value it may say where that will come from.
	To string `json:"to,omitempty"`
	// Unknown marks a new value that is known only once other changes are made.
	Unknown bool `json:"unknown,omitempty"`
}

// Note says something about a resource that is not a change.
type Note struct {
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
	ID   string `json:"id,omitempty"`
	// Message is for people, and its wording may change.
	Message string `json:"message"`
}
