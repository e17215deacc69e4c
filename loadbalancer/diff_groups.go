package loadbalancer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/importer"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/naming"
	"github.com/awsinfra/awsinfra/internal/resource"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// kindIndex is the kind, in a plan, of the entries of a balancer's index of its target groups.
const kindIndex = "target-group-index"

const trafficPort = "traffic-port"

// groupNames returns the logical names of the target groups that are wanted.
func (lb LoadBalancer) groupNames() []string {
	if lb.Type == Classic {
		return nil
	}
	return append(lb.ownGroupNames(), each(lb.TargetGroups, func(g TargetGroup) string { return lb.Name + "/" + g.Name })...)
}

func (lb LoadBalancer) ownGroupNames() []string {
	return each(lb.withOwnGroups(), func(l Listener) string { return groupName(lb.Name, l) })
}

// awsNameOfGroup returns the AWS name that a target group has, or is to get.
func (b *balancer) awsNameOfGroup(name string) string {
	record, _ := b.d.Recorded(kind.TargetGroup, name)
	switch g := b.group(name); {
	case g != nil && !b.misplaced(g):
		return awsNameOf(g.ARN)
	case g == nil && b.looksForAdopted(record):
		return awsNameOf(record.ID)
	}
	return naming.TargetGroup(b.d.Owner, name)
}

// looksForAdopted reports whether a group that no read shows was adopted, and
// may yet appear. Nothing would refuse a second one, as that has another name.
func (b *balancer) looksForAdopted(record scope.Resource) bool {
	return record.ID != "" && !hasOwnName(b.d.Owner, record.ID) && b.d.Expected(record)
}

// indexEntries returns what the index of the wanted balancer holds.
func (b *balancer) indexEntries() []string {
	if b.Type == Classic {
		return nil
	}
	marks := without([]string{importer.If(b.ruleCount() > 0, rulesEnding), importer.If(len(b.TargetGroups) > 0, namedEnding)}, []string{""})
	return append(marks, sorted.Set(slices.DeleteFunc(each(b.ownGroupNames(), b.awsNameOfGroup), func(name string) bool { return !hasOwnName(b.d.Owner, name) }))...)
}

// retirees are a balancer's target groups that must go.
type retirees struct {
	visible []ObservedTargetGroup
	// unseen are the AWS names of those that reads may yet show.
	unseen []string
}

func (r retirees) deletes() []plan.Key {
	return each(r.visible, func(g ObservedTargetGroup) plan.Key { return engine.Removing(kind.TargetGroup, g.Name) })
}

func (b *balancer) retiredGroups() retirees {
	wanted := b.groupNames()
	var r retirees
	for _, g := range b.groups {
		switch {
		case slices.Contains(wanted, g.Name) && !b.misplaced(&g):
		case g.Partial:
			b.d.Hold(engine.Hold{Key: engine.Removing(kind.TargetGroup, g.Name), ID: g.ARN, Message: partlyShown, Patience: lagPatience(b.d)})
			r.unseen = append(r.unseen, awsNameOf(g.ARN))
		case g.managedBy(b.d.Identity):
			b.d.Record(kind.TargetGroup, g.Name, g.ARN, nil)
			r.visible = append(r.visible, g)
		default:
			record, _ := b.d.Recorded(kind.TargetGroup, g.Name)
			record.Attributes = nil
			if lostItsTag(b.d, record, g.ARN, g.Tags) {
				spareUntagged(b.d, record)
			}
		}
	}
	for _, record := range b.groupRecords {
		g := b.group(record.Name)
		if !slices.Contains(wanted, record.Name) && (g == nil || g.Partial) && b.d.Expected(record) {
			record.Attributes = nil
			b.d.LookFor(record, plan.Delete, "")
			r.unseen = append(r.unseen, b.awsNameOfGroup(record.Name))
		}
	}
	return r
}

// misplaced reports a group of ours in the VPC of a balancer that has been replaced.
func (b *balancer) misplaced(g *ObservedTargetGroup) bool {
	return g.VPCID != "" && b.vpc != "" && g.VPCID != b.vpc && !g.Partial && g.managedBy(b.d.Identity)
}

// index keeps the balancer's index true: it gains the groups that are to be
// created or let go before that happens, and loses the latter once deleted.
func (b *balancer) index(retired retirees) {
	if b.Type == Classic {
		return
	}
	// A group that a listener uses is found without the index, so those come last.
	indexable := func(awsName string) string {
		if !hasOwnName(b.d.Owner, awsName) {
			return adoptedEnding
		}
		return awsName
	}
	staying := distinct(slices.Concat(each(retired.unseen, indexable), b.indexEntries()))
	leaving := each(retired.visible, func(g ObservedTargetGroup) string { return indexable(awsNameOf(g.ARN)) })
	deletes := retired.deletes()
	for _, r := range b.have.rules() {
		if r.Name != "" && b.ruleCount() == 0 {
			leaving, deletes = append(leaving, rulesEnding), append(deletes, engine.Removing(kind.ListenerRule, r.Name))
		}
	}
	old, during, final := b.have.Tags[indexKey], encodeIndex(distinct(slices.Concat(leaving, staying))), encodeIndex(staying)
	names := func(index string) []string {
		all := decodeIndex(b.d.Owner, b.Name, index)
		for _, mark := range [][2]string{{adoptedEnding, "the adopted ones"}, {namedEnding, "the named ones"}, {rulesEnding, "rules"}} {
			if indexes(index, mark[0]) {
				all = append(all, mark[1])
			}
		}
		return all
	}
	step := func(key plan.Key, field plan.Field, index string, after ...plan.Key) {
		retag := v2API.tagger.Step(b.ref(), tags.Edit{Set: map[string]string{indexKey: index}}, b.have.ID)
		retag.Change, retag.Awaits = change(key, b.have.ID, []plan.Field{field}), engine.AllDone(after...)
		b.d.Add(retag)
	}
	adding := engine.Creating(kindIndex, b.Name)
	if added := without(names(during), names(old)); len(added) > 0 {
		step(adding, plan.Field{Name: "targetGroups", To: strings.Join(added, ", ")}, during)
		old = during
	}
	if old != final {
		dropped := strings.Join(without(names(old), names(final)), ", ")
		step(engine.Removing(kindIndex, b.Name), plan.Field{Name: "targetGroups", From: dropped}, final, append(deletes, adding)...)
	}
}

// decideGroup returns the reference to the target group with a logical name, which is Incomplete if it is someone else's.
func (b *balancer) decideGroup(name string, f forward) plan.Reference {
	ref := plan.Reference{Kind: kind.TargetGroup, Name: name}
	g := b.group(ref.Name)
	record, _ := b.d.Recorded(kind.TargetGroup, ref.Name)
	switch {
	case g == nil && (resource.MayExist(b.d, kind.TargetGroup, ref.Name, engine.UniqueName) || b.looksForAdopted(record) || b.mayHaveTakenOver(record)):
		b.d.LookFor(record, plan.Create, "")
	case g == nil:
		resource.KeepEntry(b.d, kind.TargetGroup, ref.Name)
		b.createGroup(ref, f)
	case g.Partial, g.Tags[tags.OwnerKey] == "" && b.d.Pending(record):
		resource.KeepEntry(b.d, kind.TargetGroup, ref.Name)
		b.d.Hold(engine.Hold{Key: engine.Creating(kind.TargetGroup, ref.Name), ID: g.ARN, Message: partlyShown, Patience: lagPatience(b.d)})
	case !g.managedBy(b.d.Identity):
		if lostItsTag(b.d, record, g.ARN, g.Tags) { // Its entry stays, so that a delete can name it.
			b.d.Record(kind.TargetGroup, ref.Name, g.ARN, record.Attributes)
		} else {
			b.d.Forget(kind.TargetGroup, ref.Name, g.ARN)
		}
		b.d.Fail(kind.TargetGroup, ref.Name, notOurs(b.d.Identity, g.ARN, g.Tags))
		ref.Incomplete = true
	case b.misplaced(g):
		b.createGroup(ref, f)
	case b.vpc == "" && b.have.ID == "" && !slices.ContainsFunc(b.subnets, func(s plan.Reference) bool { return s.ID != "" }):
		// If this pass makes the VPC, the group is left from an earlier one.
		b.d.Record(kind.TargetGroup, ref.Name, g.ARN, record.Attributes)
		b.d.Hold(engine.Hold{Key: engine.Creating(kind.TargetGroup, ref.Name), ID: g.ARN, Message: "is checked once its VPC is known", Passive: true})
	default:
		ref.ID = g.ARN
		b.updateGroup(ref, f, g)
	}
	b.d.Provide(ref)
	return ref
}

// hasServed reports whether some read has shown a healthy target in a named group, since the spec began to forward to it.
func (b *balancer) hasServed(g *ObservedTargetGroup) bool {
	record, _ := b.d.Recorded(kind.TargetGroup, g.Name)
	user, _ := b.shareOf(strings.TrimPrefix(g.Name, b.Name+"/"))
	return user.Port != 0 && (b.hasHealthyTarget(g.ARN) || record.ID == g.ARN && record.Attributes[attrAttached] != "")
}

// mayHaveTakenOver is for a group that reads miss in the middle of a move. Another create would erase the note that it was attached.
func (b *balancer) mayHaveTakenOver(record scope.Resource) bool {
	return b.have.ID != "" && b.wasAttached(record)
}

func groupFacts(l Listener) map[string]string {
	if l.Port == 0 {
		return engine.Attributes(attrNamed, "true")
	}
	return engine.Attributes(attrListener, decimal(l.Port))
}

func (b *balancer) createGroup(ref plan.Reference, f forward) {
	l, wanted := f.Listener, b.tagsFor(ref.Name)
	fields := []plan.Field{
		{Name: "protocol", To: string(l.TargetProtocol)}, {Name: "port", To: decimal(l.TargetPort)}, {Name: "targetType", To: string(l.TargetType)},
	}
	// The VPC is that of the balancer, or else of any of its subnets.
	vpc := plan.Reference{ID: b.have.ID, VPCID: cmp.Or(b.have.VPCID, b.vpc)}
	if vpc.ID == "" || vpc.VPCID == "" {
		vpc = b.subnets[0]
	}
	b.d.Add(engine.Step{
		Change: change(engine.Creating(kind.TargetGroup, ref.Name), "", slices.Concat(fields, l.HealthCheck.diff(HealthCheck{}), tags.Fields(wanted))),
		Calls:  createGroupCalls, Needs: []plan.Reference{vpc},
		Awaits: engine.AllDone(engine.Creating(kindIndex, b.Name), engine.Removing(kind.LoadBalancer, b.Name), engine.Removing(kind.TargetGroup, ref.Name)),
		Intent: &engine.Intent{Idempotency: engine.UniqueName},
		Do:     createGroup(naming.TargetGroup(b.d.Owner, ref.Name), l, vpc, wanted),
	})

	fields = b.groupAttributes(l).diff(nil)
	do := setGroupAttributes(ref, fields)
	if inherited := b.inheritedAttributes(f); len(inherited) > 0 {
		fields = append(slices.Clone(fields), plan.Field{Name: "other attributes", To: "those of the old group", Unknown: true})
		do = inTurn(do, inheritGroupAttributes(ref, inherited))
	}
	b.modifyGroup(ref, f, fields, setGroupAttributesCalls, do)
}

func (b *balancer) updateGroup(ref plan.Reference, f forward, g *ObservedTargetGroup) {
	facts := groupFacts(f.Listener)
	if isNamed(g.Name) && b.hasServed(g) || !isNamed(g.Name) && len(f.own) > 0 && len(b.retired.visible)+len(b.retired.unseen) > 0 {
		facts[attrAttached] = "true"
	}
	b.d.Record(kind.TargetGroup, g.Name, g.ARN, facts)
	v2API.tagger.Retag(b.d, ref, b.tagsFor(g.Name), g.Tags)
	b.modifyGroup(ref, f, f.HealthCheck.diff(g.HealthCheck), setGroupCheckCalls, setGroupCheck(g.ARN, f.HealthCheck))
	fields := append(b.groupAttributes(f.Listener).diff(g.Attributes), inherit(b.inheritedAttributes(f), g.Attributes)...)
	b.modifyGroup(ref, f, fields, setGroupAttributesCalls, setGroupAttributes(ref, fields))
}

// modifyGroup adds an update of a target group, if there are fields.
func (b *balancer) modifyGroup(ref plan.Reference, f forward, fields []plan.Field, calls []awsapi.Call, do engine.Action) {
	if len(fields) == 0 {
		return
	}
	step := engine.Step{Change: resource.Update(ref, fields...), Calls: calls, Needs: []plan.Reference{ref}, Do: do}
	if ref.ID != "" && len(weighted(f.own)) > 0 {
		b.redirect(&step, cautionsOf(fields), awsapi.OrZero(b.groupByARN(ref.ID)).flows())
	}
	b.d.Add(step)
}

// diff lists the fields in which have differs. AWS may keep a path and codes
// from an earlier HTTP check, so a TCP check ignores them.
func (h HealthCheck) diff(have HealthCheck) []plan.Field {
	fields := resource.Differ(nil, "healthCheck.protocol", have.Protocol, h.Protocol)
	if h.Port != have.Port {
		fields = resource.Differ(fields, "healthCheck.port", optional(have.Port), cmp.Or(optional(h.Port), trafficPort))
	}
	if h.Protocol.web() {
		fields = resource.Differ(fields, "healthCheck.path", have.Path, h.Path)
		fields = resource.Differ(fields, "healthCheck.successCodes", have.SuccessCodes, h.SuccessCodes)
	}
	fields = resource.Differ(fields, "healthCheck.intervalSeconds", optional(have.IntervalSeconds), optional(h.IntervalSeconds))
	fields = resource.Differ(fields, "healthCheck.timeoutSeconds", optional(have.TimeoutSeconds), optional(h.TimeoutSeconds))
	fields = resource.Differ(fields, "healthCheck.healthyThreshold", optional(have.HealthyThreshold), optional(h.HealthyThreshold))
	return resource.Differ(fields, "healthCheck.unhealthyThreshold", optional(have.UnhealthyThreshold), optional(h.UnhealthyThreshold))
}

// optional spells a number that is 0 when unset.
func optional(n int32) string {
	if n == 0 {
		return ""
	}
	return decimal(n)
}
