package engine

import (
	"reflect"
	"slices"
)

// postponed is a decision that waits for all components to have had their turn.
type postponed struct {
	decide   func()
	fixPaths func(error) error
	// position is how many steps the draft had when it was postponed.
	position int
}

// Later calls decide once every component has had its turn. A security group, say, cannot tell which
// of its old rules are still needed before the load balancers are decided. The plan lists the steps
// that decide adds where it would have without the delay.
func (d *Draft) Later(decide func()) {
	d.postponed = append(d.postponed, postponed{decide: decide, position: len(d.steps)})
}

// Last calls decide after all that was left for [Draft.Later].
func (d *Draft) Last(decide func()) { d.last = append(d.last, decide) }

func (d *Draft) decidePostponed() {
	inserted := 0
	for _, p := range d.postponed {
		if d.Refused() {
			return
		}
		before := len(d.steps)
		if p.fixPaths == nil {
			p.decide()
		} else {
			d.Within(p.fixPaths, p.decide)
		}
		added := slices.Clone(d.steps[before:])
		d.steps = slices.Insert(d.steps[:before], p.position+inserted, added...)
		inserted += len(added)
	}
	for _, decide := range d.last {
		if !d.Refused() {
			decide()
		}
	}
}

// Attached returns the draft's one value of type T, and builds it on first use.
// Components that share a draft can leave facts for each other in it.
func Attached[T any](d *Draft, build func() T) T {
	key := reflect.TypeFor[T]()
	value, ok := d.attached[key].(T)
	if !ok {
		value = build()
		d.attached[key] = value
	}
	return value
}
