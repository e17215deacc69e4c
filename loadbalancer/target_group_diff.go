package loadbalancer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lifecycle"
	"github.com/awsinfra/awsinfra/internal/lists"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/resource"
	"github.com/awsinfra/awsinfra/scope"
)

const trafficPort = "traffic-port"

// groupNames returns the logical names of the target groups that are wanted.
func (lb LoadBalancer) groupNames() []string {
	if lb.Type == Classic {
		return nil
	}
	return append(lb.ownGroupNames(), lists.Map(lb.TargetGroups, func(g TargetGroup) string { return lb.Name + "/" + g.Name })...)
}

func (lb LoadBalancer) ownGroupNames() []string {
	return lists.Map(lb.withOwnGroups(), func(l Listener) string { return groupName(lb.Name, l) })
}

// awsNameOfGroup returns the AWS name that a target group has, or is to get.
func (b *balancer) awsNameOfGroup(name string) string {
	record := b.groupRecord(name)
	switch g := b.group(name); {
	case g != nil && !b.misplaced(g):
		return awsNameOf(g.ARN)
	case g == nil && (b.looksForAdopted(record) || isNamed(name) && record.ID != ""):
		return awsNameOf(record.ID)
	}
	return b.newAWSName(name)
}

// looksForAdopted reports whether a group that no read shows was adopted, and
// may yet appear. Nothing would refuse a second one, as that has another name.
func (b *balancer) looksForAdopted(record scope.Resource) bool {
	return record.ID != "" && !hasOwnName(b.d.Owner, record.ID) && b.d.Expected(record)
}

// retirees are a balancer's target groups that must go.
type retirees struct {
	visible []ObservedTargetGroup
	// unseen are the AWS names of those that reads may yet show.
	unseen []string
}

func (r retirees) deletes() []plan.Key {
	return lists.Map(r.visible, func(g ObservedTargetGroup) plan.Key { return engine.Removing(kind.TargetGroup, g.Name) })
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
		if b.isRenamed(record) {
			b.d.Forget(record.Kind, record.Name, record.ID)
		} else if !slices.Contains(wanted, record.Name) && (g == nil || g.Partial) && b.d.Expected(record) {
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

// decideGroup returns the reference to the target group with a logical name, which is Incomplete if it is someone else's.
func (b *balancer) decideGroup(name string, f forward) plan.Reference {
	ref := plan.Reference{Kind: kind.TargetGroup, Name: name}
	g := b.group(ref.Name)
	record := b.groupRecord(ref.Name)
	switch {
	case g == nil && record.Kind == "":
		b.createGroup(ref, f)
	case g == nil && (lifecycle.MayExist(b.d, kind.TargetGroup, ref.Name, resource.UniqueName) || b.looksForAdopted(record) || b.mayHaveTakenOver(record)):
		b.d.LookFor(record, plan.Create, "")
	case g == nil:
		lifecycle.KeepEntry(b.d, kind.TargetGroup, ref.Name)
		b.createGroup(ref, f)
	case g.Partial, g.Tags[tags.OwnerKey] == "" && b.d.Pending(record):
		lifecycle.KeepEntry(b.d, kind.TargetGroup, ref.Name)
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

// hasServed reports whether some read has shown a healthy target in a named group while traffic was about to move to it.
// Health alone changes no status, as that may come after a pass was ready.
func (b *balancer) hasServed(g *ObservedTargetGroup) bool {
	record := b.groupRecord(g.Name)
	user, weighted := b.shareOf(strings.TrimPrefix(g.Name, b.Name+"/"))
	awaited := weighted && slices.Contains(b.have.allForwards(), ObservedForward{TargetGroupARN: g.ARN})
	return user.Port != 0 && (awaited && b.hasHealthyTarget(g.ARN) || record.ID == g.ARN && record.Attributes[attrAttached] != "")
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
	l, wanted := f.Listener, tags.Merge(b.tagsFor(ref.Name), f.versionTags(), lifecycle.List(sorted.Keys(f.TargetGroupAttributes)...))
	fields := []plan.Field{
		{Name: "protocol", To: string(l.TargetProtocol)}, {Name: "port", To: decimal(l.TargetPort)}, {Name: "targetType", To: string(l.TargetType)},
	}
	fields = lifecycle.Differ(fields, "protocolVersion", "", l.TargetProtocolVersion)
	fields = lifecycle.Differ(fields, "awsName", "", b.targetGroup(ref.Name).AWSName)
	model := f.model()
	_, healthCheck := model.checks(l)
	if others := model.otherSettings(); len(others) > 0 {
		fields = append(fields, plan.Field{Name: "from the old group", To: strings.Join(others, ", ")})
	}
	// The VPC is that of the balancer, or else of any of its subnets.
	vpc := plan.Reference{ID: b.have.ID, VPCID: cmp.Or(b.have.VPCID, b.vpc)}
	if vpc.ID == "" || vpc.VPCID == "" {
		vpc = b.subnets[0]
	}
	want := lifecycle.Wanted[ObservedTargetGroup]{Name: ref.Name, AWSName: b.newAWSName(ref.Name), Tags: wanted}
	b.d.Add(targetGroups.Creation(want, &lifecycle.Creation[newGroup]{
		Want: newGroup{l, model}, Fields: append(fields, healthCheck.diff(HealthCheck{})...),
		Needs: []plan.Reference{vpc},
		Awaits: engine.AllDone(indexing(b.Name), markingReplaced(ref.Name),
			engine.Removing(kind.LoadBalancer, b.Name), engine.Removing(kind.TargetGroup, ref.Name)),
	}))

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
	var adoptionTags map[string]string
	if b.d.Adopts(g.ARN) {
		adoptionTags = lifecycle.List(sorted.Keys(f.TargetGroupAttributes)...)
	}
	targetGroups.Tagger().Retag(b.d, ref, tags.Merge(b.tagsFor(g.Name), f.versionTags(), adoptionTags), g.Tags)
	haveCheck, healthCheck := g.checks(f.Listener)
	if g.GRPCCodes != "" && f.TargetProtocolVersion != GRPC && f.HealthCheck.SuccessCodes != "200" {
		b.d.Warn(kind.TargetGroup, g.Name, "healthCheck.successCodes has no effect, as the group has the gRPC codes %s", g.GRPCCodes)
	}
	b.modifyGroup(ref, f, healthCheck.diff(haveCheck), setGroupCheckCalls, setGroupCheck(g.ARN, healthCheck, f.TargetProtocolVersion))

	listed := b.listAttributes(&v2API, ref, f.TargetGroupAttributes, tags.Merge(g.Tags, adoptionTags))
	resets := b.resets(ref, f.TargetGroupAttributes, g.Attributes, g.Tags)
	inherited := slices.DeleteFunc(inherit(b.inheritedAttributes(f), g.Attributes), func(field plan.Field) bool { return lifecycle.Listed(g.Tags, field.Name) })
	fields := slices.Concat(b.groupAttributes(f.Listener).diff(g.Attributes), resets, inherited)
	sticks := slices.IndexFunc(fields, func(field plan.Field) bool { return field.Name == keyStickiness && field.To == "true" })
	if after := b.beforeStickiness(g.ARN); sticks >= 0 && len(after) > 0 {
		last, named := []plan.Field{fields[sticks]}, engine.Updating(kind.TargetGroup, later(ref.Name))
		b.d.Add(engine.Step{
			Change: change(named, g.ARN, last), Calls: setGroupAttributesCalls, Do: setGroupAttributes(ref, last),
			Awaits: engine.AllDone(append(after, listed, engine.Updating(kind.TargetGroup, ref.Name))...),
		})
		fields = slices.Delete(fields, sticks, sticks+1)
	}
	b.modifyGroup(ref, f, fields, setGroupAttributesCalls, setGroupAttributes(ref, fields), listed)
}

// beforeStickiness returns the changes of the actions that have a group beside others, with no stickiness of their own.
// Until then AWS refuses it for the group.
func (b *balancer) beforeStickiness(arn string) (keys []plan.Key) {
	add := func(a Action, subjectKind, name string) {
		if len(a.Forward) > 1 && a.StickinessSeconds == 0 && slices.Contains(arnsOf(a.forwards()), arn) {
			keys = append(append(keys, actionKeys(subjectKind, name)...), engine.Removing(subjectKind, name))
		}
	}
	for _, l := range b.have.Listeners {
		add(l.action(), kind.Listener, listenerName(b.Name, l.Port))
		for _, r := range l.Rules {
			add(r.Action, kind.ListenerRule, r.Name)
			add(r.Action, kind.Listener, listenerName(b.Name, l.Port)) // It may go with its listener.
		}
	}
	return keys
}

// modifyGroup adds an update of a target group, if there are fields.
func (b *balancer) modifyGroup(ref plan.Reference, f forward, fields []plan.Field, calls []awsapi.Call, do engine.Action, after ...plan.Key) {
	if len(fields) == 0 {
		return
	}
	step := engine.Step{Change: lifecycle.Update(ref, fields...), Calls: calls, Needs: []plan.Reference{ref}, Awaits: engine.AllDone(after...), Do: do}
	if ref.ID != "" && len(f.own) > 0 { // With weight 0 it is checked all the same, and AWS replaces the members that fail.
		b.redirect(&step, cautionsOf(fields), awsapi.OrZero(b.groupByARN(ref.ID)).flows(), f.flows())
	}
	if len(weighted(f.own)) == 0 {
		step.Interrupts, step.Caution = false, ""
	}
	b.d.Add(step)
}

// diff lists the fields in which have differs. AWS may keep a path and codes
// from an earlier HTTP check, so a TCP check ignores them.
func (h HealthCheck) diff(have HealthCheck) []plan.Field {
	fields := lifecycle.Differ(nil, "healthCheck.protocol", have.Protocol, h.Protocol)
	if h.Port != have.Port {
		fields = lifecycle.Differ(fields, "healthCheck.port", optional(have.Port), cmp.Or(optional(h.Port), trafficPort))
	}
	if h.Protocol.web() {
		fields = lifecycle.Differ(fields, "healthCheck.path", have.Path, h.Path)
		fields = lifecycle.Differ(fields, "healthCheck.successCodes", have.SuccessCodes, h.SuccessCodes)
	}
	fields = lifecycle.Differ(fields, "healthCheck.intervalSeconds", optional(have.IntervalSeconds), optional(h.IntervalSeconds))
	fields = lifecycle.Differ(fields, "healthCheck.timeoutSeconds", optional(have.TimeoutSeconds), optional(h.TimeoutSeconds))
	fields = lifecycle.Differ(fields, "healthCheck.healthyThreshold", optional(have.HealthyThreshold), optional(h.HealthyThreshold))
	return lifecycle.Differ(fields, "healthCheck.unhealthyThreshold", optional(have.UnhealthyThreshold), optional(h.UnhealthyThreshold))
}

// optional spells a number that is 0 when unset.
func optional(n int32) string {
	if n == 0 {
		return ""
	}
	return decimal(n)
}

// decideGroups decides about the target groups of a network or application balancer.
func (b *balancer) decideGroups() {
	b.decideNamedGroups()
	for _, l := range b.withOwnGroups() {
		f := b.forwardOf(l)
		f.group = b.decideGroup(groupName(b.Name, l), f)
		if record := b.groupRecord(f.group.Name); b.readPredatesMove(f, record) {
			f.unseen = true
			b.d.LookFor(record, plan.Update, "its listener no longer shows it")
		}
		b.forwards = append(b.forwards, f)
	}
}

func removeGroup(d *engine.Draft, g ObservedTargetGroup) {
	step := targetGroups.Deletion(g)
	registered := slices.DeleteFunc(slices.Clone(g.Targets), func(t ObservedTarget) bool { return t.State == draining })
	if len(registered) > 0 {
		step.Caution = "still has the targets " + strings.Join(lists.Distinct(lists.Map(registered, func(t ObservedTarget) string { return t.ID })), ", ")
	}
	d.Add(step)
}
