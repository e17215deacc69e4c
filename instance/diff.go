package instance

import (
	"cmp"
	"errors"
	"maps"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// decision decides for one listed machine.
type decision struct {
	*engine.Draft
	history
	// index is the machine's place in the spec.
	index int
	// tags are those that the machine should have, but for the ones that only a launch sets.
	tags map[string]string
}

func (component) Diff(d *engine.Draft, spec Spec, observed Observed) {
	namesakes := byName(observed.Instances)
	listed := make(map[string]bool, len(spec.Instances))
	for i := range spec.Instances {
		in := &spec.Instances[i]
		listed[in.Name] = true
		record, _ := d.Recorded(kind.Instance, in.Name)
		c := decision{Draft: d, history: historyOf(in, record, namesakes[in.Name]), index: i, tags: d.Identity.For(in.Name, spec.Tags, in.Tags)}
		c.decide(observed.Launches[in.Name])
		c.sweep(spec.Prune)
	}

	namesakes = withRecorded(namesakes, observed.Status)
	maps.DeleteFunc(namesakes, func(name string, _ []*ObservedInstance) bool { return listed[name] })
	for _, name := range sorted.Keys(namesakes) {
		if spec.Prune {
			retire(d, name, namesakes[name])
		} else {
			leaveUnlisted(d, name, namesakes[name])
		}
	}
}

func (c *decision) decide(launch ObservedLaunch) {
	m := c.current
	ref := plan.Reference{Kind: kind.Instance, Name: c.spec.Name, Incomplete: m == nil || m.State != Running}
	if m != nil {
		ref.ID, ref.Zone, ref.VPCID = m.ID, m.Zone, m.VPCID
	} else {
		subnet := c.Resolve(kind.Subnet, c.spec.Subnet)
		ref.Zone, ref.VPCID = cmp.Or(c.record.Attributes[engine.AttrZone], subnet.Zone), cmp.Or(c.record.Attributes[engine.AttrVPC], subnet.VPCID)
	}
	c.Provide(ref)

	switch {
	case c.launchDue():
		c.launch(launch)
	case m == nil:
		c.unseen()
	case m.State.Gone():
		c.gone(m.record(c.spec.Name))
	default:
		c.Keep(m.record(c.spec.Name))
		c.reportState()
		c.update()
		c.reportDrift()
	}
}

func (m *ObservedInstance) record(name string) scope.Resource {
	return scope.Resource{Kind: kind.Instance, Name: name, ID: m.ID, Attributes: m.attributes()}
}

func (c *decision) reportState() {
	switch m := c.current; m.State {
	case Running:
		if m.MetadataPending {
			c.Hold(engine.Hold{Key: c.key(plan.Update), ID: m.ID, Message: "its metadata options are being applied"})
		}
	case Stopping, Stopped:
		c.Drift(kind.Instance, m.Name, m.ID, "is %s, and is not started again: %s", m.State, cmp.Or(m.Reason, "AWS gives no reason"))
	default:
		c.Hold(engine.Hold{Key: c.key(plan.Create), ID: m.ID, Message: "is pending"})
	}
}

func (c *decision) key(action plan.Action) plan.Key {
	return plan.Key{Action: action, Kind: kind.Instance, Name: c.spec.Name}
}

// unseen decides for a machine that was launched and that no read shows.
func (c *decision) unseen() {
	record := c.record
	record.Kind, record.Name, record.ID = kind.Instance, c.spec.Name, c.id()
	switch state := stateOf(record); {
	case state == Missing:
	case state.Gone():
		record.PendingSince = 0
	default:
		if record.Attributes == nil {
			record.Attributes = engine.Attributes(attrUID, c.spec.UID)
		}
		if c.LookFor(record, plan.Create, "") {
			return
		}
		record.Attributes = engine.Attributes(
			attrUID, record.Attributes[attrUID], engine.AttrZone, record.Attributes[engine.AttrZone],
			attrState, string(Missing), attrReason, "no instance with the machine's tags has this ID",
		)
	}
	c.gone(record)
}

// gone keeps the entry, so that the machine stays gone once AWS no longer lists it.
func (c *decision) gone(record scope.Resource) {
	c.Keep(record)
	c.Fail(kind.Instance, c.spec.Name, goneError(record))
}

func goneError(record scope.Resource) error {
	text := cmp.Or(record.ID, "its instance") + " is " + string(stateOf(record))
	if reason := record.Attributes[attrReason]; reason != "" {
		text += " (" + reason + ")"
	}
	return &awserrors.Error{
		Kind: awserrors.Gone, Code: record.Attributes[attrReasonCode],
		Err: errors.New(text + " and is not launched again; a replacement needs a new name or uid, and no launchedID"),
	}
}

// sweep decides for the other instances that have the machine's name.
func (c *decision) sweep(prune bool) {
	alive := c.current != nil && !c.current.State.Gone()
	for _, m := range c.namesakes {
		duplicate := m.UID == c.spec.UID || alive && m.UID == c.current.UID
		switch {
		case m == c.current, m.ID == c.id() && stateOf(c.record).Gone():
		case duplicate && alive && c.maySucceedCurrent(m):
			c.Hold(engine.Hold{Key: c.key(plan.Delete), ID: m.ID, Message: "is a duplicate unless " + c.current.ID + " has ended, which reads may not show yet"})
		case m.State.Gone(), duplicate && alive, !duplicate && prune:
			remove(c.Draft, m)
		case duplicate:
			c.Drift(kind.Instance, m.Name, m.ID, "is a second instance of this machine, and is kept while %s is not seen alive", c.id())
		default:
			c.Drift(kind.Instance, m.Name, m.ID, "was launched with another uid, so it is not in the spec; prune deletes it")
		}
	}
}

// maySucceedCurrent reports whether m may have been launched after the end of
// the current instance, which only a stale read would then show alive.
func (c *decision) maySucceedCurrent(m *ObservedInstance) bool {
	return !m.State.Gone() && m.Token != c.current.Token && !m.Created.Before(c.current.Created) &&
		c.Now.Before(m.Created.Add(c.Window))
}

// leaveUnlisted reports the instances of a name that the spec does not list, and keeps one's entry.
func leaveUnlisted(d *engine.Draft, name string, machines []*ObservedInstance) {
	record, _ := d.Recorded(kind.Instance, name)
	kept := false
	for _, m := range machines {
		if m.State.Gone() {
			d.Forget(kind.Instance, name, m.ID)
			continue
		}
		d.Unlisted(kind.Instance, name, m.ID)
		if !kept || m.ID == record.ID {
			d.Keep(m.record(name))
			kept = true
		}
	}
}
