package loadbalancer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
)

// kindIndex is the kind, in a plan, of the entries of a balancer's index of its target groups.
const kindIndex = "target-group-index"

const trafficPort = "traffic-port"

// groupNames returns the logical names of the target groups that are wanted.
func (lb LoadBalancer) groupNames() []string {
	if lb.Type == Classic {
		return nil
	}
	return each(lb.Listeners, func(l Listener) string { return groupName(lb.Name, l) })
}

func (b *balancer) groupAWSNames() []string {
	return slices.Sorted(slices.Values(each(b.groupNames(), func(name string) string { return groupAWSName(b.d.Owner, name) })))
}

// retirees are a balancer's target groups that must go.
type retirees struct {
	visible []ObservedTargetGroup
	// unseen are the AWS names of those that reads may yet show.
	unseen []string
}

func (r retirees) deletes() []plan.Key {
	return each(r.visible, func(g ObservedTargetGroup) plan.Key { return deleting(kind.TargetGroup, g.Name) })
}

func (b *balancer) retiredGroups() retirees {
	wanted := b.groupNames()
	var r retirees
	for _, g := range b.groups {
		switch {
		case slices.Contains(wanted, g.Name) && !b.misplaced(&g):
		case g.Partial:
			b.d.Hold(engine.Hold{Key: deleting(kind.TargetGroup, g.Name), ID: g.ARN, Message: partlyShown})
			r.unseen = append(r.unseen, awsNameOf(g.ARN))
		case b.d.Identity.Manages(g.Tags):
			b.d.Record(kind.TargetGroup, g.Name, g.ARN, nil)
			r.visible = append(r.visible, g)
		}
	}
	for _, record := range b.groupRecords {
		if g := b.group(record.Name); !slices.Contains(wanted, record.Name) && (g == nil || g.Partial) {
			if record.Attributes = nil; expire(b.d, record, true) {
				r.unseen = append(r.unseen, groupAWSName(b.d.Owner, record.Name))
			}
		}
	}
	return r
}

// misplaced reports a group of ours in the VPC of a balancer that has been replaced.
func (b *balancer) misplaced(g *ObservedTargetGroup) bool {
	return g.VPCID != "" && b.vpc != "" && g.VPCID != b.vpc && !g.Partial && b.d.Identity.Manages(g.Tags)
}

// index keeps the balancer's index true: it gains the groups that are to be
// created or let go before that happens, and loses the latter once deleted.
func (b *balancer) index(retired retirees) {
	if b.Type == Classic {
		return
	}
	// A group that a listener uses is found without the index, so those come last.
	staying := distinct(slices.Concat(retired.unseen, b.groupAWSNames()))
	leaving := each(retired.visible, func(g ObservedTargetGroup) string { return awsNameOf(g.ARN) })
	old, during, final := b.have.Tags[indexKey], encodeIndex(distinct(slices.Concat(leaving, staying))), encodeIndex(staying)
	names := func(index string) []string { return decodeIndex(b.d.Owner, b.Name, index) }
	step := func(key plan.Key, field plan.Field, index string, after ...plan.Key) {
		edit := tags.Edit{Set: map[string]string{indexKey: index}}
		b.d.Add(engine.Step{Change: change(key, b.have.ID, []plan.Field{field}, after...), Do: editTags(b.have.ID, edit)})
	}
	adding := engine.Creating(kindIndex, b.Name)
	if added := without(names(during), names(old)); len(added) > 0 {
		step(adding, plan.Field{Name: "targetGroups", To: strings.Join(added, ", ")}, during)
		old = during
	}
	if old != final {
		dropped := strings.Join(without(names(old), names(final)), ", ")
		step(deleting(kindIndex, b.Name), plan.Field{Name: "targetGroups", From: dropped}, final, append(retired.deletes(), adding)...)
	}
}

// decideGroup returns the reference to a listener's target group, and false if it is someone else's.
func (b *balancer) decideGroup(l Listener) (plan.Reference, bool) {
	ref := plan.Reference{Kind: kind.TargetGroup, Name: groupName(b.Name, l)}
	g := b.group(ref.Name)
	record, recorded := b.d.Recorded(kind.TargetGroup, ref.Name)
	switch {
	case g == nil:
		if b.d.Absent(kind.TargetGroup, ref.Name, engine.Unique) {
			b.createGroup(ref, l)
		}
	case g.Partial, g.Tags[tags.OwnerKey] == "" && b.d.Pending(record):
		if recorded {
			b.d.Keep(record)
		}
		b.d.Hold(engine.Hold{Key: engine.Creating(kind.TargetGroup, ref.Name), ID: g.ARN, Message: partlyShown})
	case !b.d.Identity.Manages(g.Tags):
		b.d.Forget(kind.TargetGroup, ref.Name, g.ARN)
		b.d.Fail(kind.TargetGroup, ref.Name, notOurs(g.ARN))
		ref.Incomplete = true
	case b.misplaced(g):
		b.createGroup(ref, l)
	default:
		ref.ID = g.ARN
		b.updateGroup(ref, l, g)
	}
	b.d.Provide(ref)
	return ref, !ref.Incomplete
}

func groupFacts(l Listener) map[string]string {
	return engine.Attributes(attrListener, decimal(l.Port))
}

func (b *balancer) createGroup(ref plan.Reference, l Listener) {
	wanted := b.tagsFor(ref.Name)
	fields := []plan.Field{
		{Name: "protocol", To: string(l.TargetProtocol)}, {Name: "port", To: decimal(l.TargetPort)}, {Name: "targetType", To: string(l.TargetType)},
	}
	// The VPC is that of the balancer, or else of any of its subnets.
	vpc := plan.Reference{ID: b.have.ID, VPCID: cmp.Or(b.have.VPCID, b.vpc)}
	if vpc.ID == "" || vpc.VPCID == "" {
		vpc = b.subnets[0]
	}
	b.d.Add(engine.Step{
		Change: change(engine.Creating(kind.TargetGroup, ref.Name), "", slices.Concat(fields, l.HealthCheck.diff(HealthCheck{}), tags.Fields(wanted)),
			engine.Creating(kindIndex, b.Name), deleting(kind.LoadBalancer, b.Name), deleting(kind.TargetGroup, ref.Name)),
		Needs:  []plan.Reference{vpc},
		Intent: &engine.Intent{Guard: engine.Unique, Call: "elbv2:CreateTargetGroup"},
		Do:     createGroup(groupAWSName(b.d.Owner, ref.Name), l, vpc, wanted),
	})
	b.updateGroupAttributes(ref, l, nil)
}

func (b *balancer) updateGroup(ref plan.Reference, l Listener, g *ObservedTargetGroup) {
	b.d.Record(kind.TargetGroup, g.Name, g.ARN, groupFacts(l))
	if edit := tags.Diff(b.tagsFor(g.Name), g.Tags); !edit.Empty() {
		b.modifyGroup(ref, edit.Fields, editTags(g.ARN, edit))
	}
	if fields := l.HealthCheck.diff(g.HealthCheck); len(fields) > 0 {
		b.modifyGroup(ref, fields, setGroupCheck(g.ARN, l.HealthCheck))
	}
	b.updateGroupAttributes(ref, l, g.Attributes)
}

func (b *balancer) updateGroupAttributes(ref plan.Reference, l Listener, have map[string]string) {
	if fields := b.groupAttributes(l).diff(have); len(fields) > 0 {
		b.modifyGroup(ref, fields, setGroupAttributes(ref, fields))
	}
}

func (b *balancer) modifyGroup(ref plan.Reference, fields []plan.Field, do engine.Action) {
	b.d.Add(engine.Step{Change: change(updating(kind.TargetGroup, ref.Name), ref.ID, fields), Needs: []plan.Reference{ref}, Do: do})
}

// diff lists the fields in which have differs. AWS may keep a path and codes
// from an earlier HTTP check, so a TCP check ignores them.
func (h HealthCheck) diff(have HealthCheck) []plan.Field {
	fields := differ(nil, "healthCheck.protocol", have.Protocol, h.Protocol)
	if h.Port != have.Port {
		fields = differ(fields, "healthCheck.port", optional(have.Port), cmp.Or(optional(h.Port), trafficPort))
	}
	if h.Protocol.web() {
		fields = differ(fields, "healthCheck.path", have.Path, h.Path)
		fields = differ(fields, "healthCheck.successCodes", have.SuccessCodes, h.SuccessCodes)
	}
	fields = differ(fields, "healthCheck.intervalSeconds", optional(have.IntervalSeconds), optional(h.IntervalSeconds))
	fields = differ(fields, "healthCheck.timeoutSeconds", optional(have.TimeoutSeconds), optional(h.TimeoutSeconds))
	fields = differ(fields, "healthCheck.healthyThreshold", optional(have.HealthyThreshold), optional(h.HealthyThreshold))
	return differ(fields, "healthCheck.unhealthyThreshold", optional(have.UnhealthyThreshold), optional(h.UnhealthyThreshold))
}

// optional spells a number that is 0 when unset.
func optional(n int32) string {
	if n == 0 {
		return ""
	}
	return decimal(n)
}
