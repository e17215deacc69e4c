package instance

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
)

// update plans what changes in place on a live machine.
func (c *decision) update() {
	c.adopt()
	c.updateGroups()
	c.updateAttributes()

	m := c.current
	wantTags := c.tags
	if m.Tags[uidKey] != m.UID && m.UID != "" { // It is being adopted, or someone has stripped or edited the tag.
		wantTags = tags.Merge(wantTags, map[string]string{uidKey: m.UID})
	}
	e := edit{id: m.ID, tags: tags.Diff(ec2api.Tagger.Adopt(c.Draft, m.reference(), wantTags, m.Tags))}
	var fields []plan.Field
	if m.Metadata != nil {
		have := m.Metadata.withDefaults()
		want := c.spec.Metadata.over(have)
		fields = metadataFields(have, want)
		if len(fields) > 0 {
			e.metadata, e.oldMetadata = &want, have
		}
	}
	fields = append(fields, e.tags.Fields...)
	if len(fields) > 0 {
		e.retag = ec2api.Tagger.Step(m.reference(), e.tags, c.taggedIDs()...)
		c.Add(c.updateStep(e.calls(), e.apply, fields...))
	}
}

// updateStep returns an update that waits while the instance is pending.
func (c *decision) updateStep(calls []awsapi.Call, do engine.Action, fields ...plan.Field) engine.Step {
	return engine.Step{
		Change: plan.Change{Action: plan.Update, Kind: kind.Instance, Name: c.spec.Name, ID: c.current.ID, Fields: fields},
		Calls:  calls, Awaits: engine.AllDone(c.key(plan.Create)), Do: do,
	}
}

// taggedIDs lists the instance, its primary interface and the volumes that the
// spec gives it. What others have attached is not ours to tag, nor is what an adopted instance came with.
func (c *decision) taggedIDs() []string {
	m := c.current
	if tags.Adopted(m.ID, m.Tags) {
		return []string{m.ID}
	}
	ids := []string{m.ID, m.InterfaceID}
	for _, v := range c.attachedVolumes() {
		if !slices.Contains(ids, v.id) {
			ids = append(ids, v.id)
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// groups resolves the machine's groups, in a fixed order and without repeats.
func (c *decision) groups() []plan.Reference {
	groups := make([]plan.Reference, len(c.spec.SecurityGroups))
	for i, ref := range c.spec.SecurityGroups {
		groups[i] = c.Resolve(kind.SecurityGroup, ref)
	}
	sorted.With(groups, func(a, b plan.Reference) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Name, b.Name)) })
	return slices.CompactFunc(groups, func(a, b plan.Reference) bool { return a.ID == b.ID && (a.ID != "" || a.Name == b.Name) })
}

func (c *decision) updateGroups() {
	m, want := c.current, c.groups()
	have := sorted.Set(m.SecurityGroupIDs)
	same := slices.EqualFunc(want, have, func(group plan.Reference, id string) bool { return group.ID == id })
	if same || len(want) == 0 || m.InterfaceID == "" {
		return
	}
	if i := slices.IndexFunc(want, func(group plan.Reference) bool { return elsewhere(group, m.VPCID) }); i >= 0 {
		c.Drift(kind.Instance, m.Name, m.ID, "is in %s, so it cannot take security group %s of %s", m.VPCID, want[i].ID, want[i].VPCID)
		return
	}
	handover.Of(c.Draft).Regroup(handover.Regrouping{
		Reference: m.reference(), Have: have, Want: want,
		Step: func(from []string, to []plan.Reference) engine.Step {
			return c.updateStep(setGroupsCalls, setGroups(m.InterfaceID, to), groupsField(from, to))
		},
	})
}

func groupsField(have []string, want []plan.Reference) plan.Field {
	field := plan.Field{Name: "securityGroups", From: strings.Join(have, ", ")}
	names := make([]string, len(want))
	for i, group := range want {
		names[i] = cmp.Or(group.ID, group.Name)
		field.Unknown = field.Unknown || group.ID == ""
	}
	field.To = strings.Join(names, ", ")
	return field
}

func (m Metadata) withDefaults() Metadata {
	m.HopLimit = cmp.Or(m.HopLimit, 1)
	return m
}

// over returns the options that a machine is to have after have. A disabled
// service keeps its other options, but stops serving tags, which limits their keys.
func (m Metadata) over(have Metadata) Metadata {
	switch {
	case !m.Disabled:
		return m.withDefaults()
	case !have.Disabled:
		have.Disabled, have.Tags = true, false
	}
	return have
}

func metadataFields(have, want Metadata) []plan.Field {
	if have == want {
		return nil
	}
	flag := strconv.FormatBool
	return slices.DeleteFunc([]plan.Field{
		{Name: "metadata.disabled", From: flag(have.Disabled), To: flag(want.Disabled)},
		{Name: "metadata.allowIMDSv1", From: flag(have.AllowIMDSv1), To: flag(want.AllowIMDSv1)},
		{Name: "metadata.hopLimit", From: number(have.HopLimit), To: number(want.HopLimit)},
		{Name: "metadata.ipv6", From: flag(have.IPv6), To: flag(want.IPv6)},
		{Name: "metadata.tags", From: flag(have.Tags), To: flag(want.Tags)},
	}, func(field plan.Field) bool { return field.From == field.To })
}
