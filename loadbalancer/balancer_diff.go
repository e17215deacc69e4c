package loadbalancer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lifecycle"
	"github.com/awsinfra/awsinfra/internal/lists"
	"github.com/awsinfra/awsinfra/internal/naming"
	"github.com/awsinfra/awsinfra/internal/ready"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
)

// balancer decides about one listed balancer.
type balancer struct {
	// LoadBalancer has its defaults filled in.
	LoadBalancer
	family
	placement
	d *engine.Draft
	// path is that of the balancer in the spec.
	path         string
	specTags     map[string]string
	classicCheck HealthCheck

	// have is what the spec is compared with. For a balancer that is to be
	// created it has no ID, and holds what the create will leave.
	have ObservedLoadBalancer

	// The rest is what decide leaves for decideTraffic.
	fate     fate
	retired  retirees
	forwards []forward
	// named has the named target groups, each as if a listener had it.
	named []forward
	// addresses are those of the subnets that are to be added.
	addresses fixedAddresses
	// stranded has, by the name of a wanted group, the targets of the old one that it cannot take.
	stranded map[string][]string
	// probes are the names of those that the pass creates.
	probes []string
}

func newBalancer(d *engine.Draft, spec Spec, i int, f family) *balancer {
	lb := spec.LoadBalancers[i]
	b := &balancer{
		LoadBalancer: lb.withDefaults(), family: f, placement: place(d, lb), d: d,
		path: fmt.Sprintf("loadBalancers[%d]", i), specTags: spec.Tags, classicCheck: lb.classicCheck(),
	}
	b.sortNamesakes(spec.Prune)
	return b
}

func (b *balancer) field(name string) string { return b.path + "." + name }

func (b *balancer) creating() plan.Key { return engine.Creating(kind.LoadBalancer, b.Name) }

// ref stands for the balancer in a step's Needs.
func (b *balancer) ref() plan.Reference {
	return plan.Reference{Kind: kind.LoadBalancer, Name: b.Name, ID: b.have.ID}
}

func (b *balancer) tagsFor(name string) map[string]string {
	chosen := b.targetGroup(name).AWSName
	if name == b.Name {
		chosen = b.AWSName
	}
	return tags.WithChosen(b.d.Identity.For(name, trimmed(b.specTags), trimmed(b.Tags)), chosen)
}

// trimmed returns tags without leading and trailing spaces, which ELB forbids.
func trimmed(all map[string]string) map[string]string {
	clean := make(map[string]string, len(all))
	for _, key := range sorted.Keys(all) {
		clean[strings.TrimSpace(key)] = strings.TrimSpace(all[key])
	}
	return clean
}

func (b *balancer) decide() {
	if !b.checkPlacement() || !b.checkAdoptees() {
		return
	}
	found := b.balancer(b.Type)
	if found == nil {
		b.fate = b.fateOfMissing()
	} else {
		b.fate = b.fateOfFound(found)
	}
	switch b.fate {
	case stuck, awaited:
		b.d.Provide(plan.Reference{Kind: kind.LoadBalancer, Name: b.Name, Incomplete: b.fate == stuck})
		for _, g := range b.TargetGroups { // A scaling group must not move while it is not known where the traffic goes.
			b.d.Provide(plan.Reference{Kind: kind.TargetGroup, Name: b.Name + "/" + g.Name})
		}
		for _, record := range b.groupRecords {
			b.d.Keep(record)
		}
		return
	case toReplace:
		b.removePredecessor(*found)
	case toUpdate:
		b.have = *found
	case toCreate:
	}
	provided := b.ref()
	if b.fate == toUpdate {
		provided.Outputs = found.facts(b.record)
	}
	b.d.Provide(provided)
	b.checkFamilies()
	b.warn()
	b.reportTwins(found)

	b.retired, b.addresses = b.retiredGroups(), b.decideAddresses()
	if b.fate == toUpdate {
		b.update()
		b.d.Later(func() { b.index(b.retired) }) // It lists the probes too.
	} else {
		b.create(b.retired)
	}
	b.updateAttributes()
	if b.Type == Classic {
		b.decideClassic()
	} else {
		b.decideGroups()
	}
	if found != nil {
		b.refuseLosses(found)
	}
}

// decideTraffic decides what depends on the machines and scaling groups that join and leave.
func (b *balancer) decideTraffic() {
	own := membersOf(b.d, b.Name)
	if b.fate == toUpdate {
		b.updateSubnets(slices.DeleteFunc(slices.Clone(own.leave), func(machine *handover.Server) bool {
			return slices.ContainsFunc(b.named, func(f forward) bool { return machine.IsFor(f.name) })
		}))
	}
	b.stranded = map[string][]string{}
	for _, f := range slices.Concat(b.named, b.forwards) {
		if !f.group.Incomplete {
			b.stranded[f.group.Name] = b.carryTargets(f, membersOf(b.d, b.destinationOf(f)))
		}
	}
	if b.Type != Classic && b.fate != stuck && b.fate != awaited {
		b.decideListeners()
	}
	if len(own.join)+len(own.leave) > 0 {
		b.decideTargets(own)
	}
	for _, f := range b.named {
		b.decideNamedTargets(f, membersOf(b.d, f.name))
	}
	for _, g := range b.retired.visible {
		b.keepForOthers(g)
		removeGroup(b.d, g)
	}
}

func (b *balancer) reportTwins(found *ObservedLoadBalancer) {
	for _, twin := range b.balancers {
		if twin.ID != found.ID && twin.managedBy(b.d.Identity) {
			b.d.Drift(kind.LoadBalancer, b.Name, twin.ID, "is a second balancer of this name, of type %s; only a delete removes it", twin.Type)
		}
	}
}

// removePredecessor deletes a balancer that is to be replaced, once its successor can be made.
func (b *balancer) removePredecessor(old ObservedLoadBalancer) {
	if slices.ContainsFunc(b.needs(), unresolved) {
		b.d.Hold(engine.Hold{
			Key: engine.Updating(kind.LoadBalancer, b.Name+" (old)"), ID: old.ID, Enables: engine.AllUnused(old.ID),
			Message: "stays until the subnets and groups of its successor exist",
		})
	}
	step := b.deletion(b.d, old)
	step.Do = inTurn(step.Do, func(_ context.Context, run *engine.Run) error {
		run.Settling("is being replaced")
		return nil
	})
	b.d.Add(step)
}

func (b *balancer) create(retired retirees) {
	subnets := b.choose(nil)
	b.warnOfSpares(subnets)
	wanted := tags.Merge(b.tagsFor(b.Name), lifecycle.List(sorted.Keys(b.Attributes)...))
	fields := []plan.Field{
		{Name: "type", To: string(b.Type)}, {Name: "scheme", To: string(b.Scheme)}, {Name: "ipAddressType", To: string(b.IPAddressType)},
		refsField("subnets", nil, subnets), refsField("securityGroups", nil, b.securityGroups),
	}
	fields = lifecycle.Differ(fields, "awsName", "", b.AWSName)
	if b.needsSourceNAT() {
		fields = append(fields, plan.Field{Name: "ipv6SourceNAT", To: "on"})
	}
	fields = append(fields, b.addresses.fields()...)
	if b.Type == Classic {
		for _, l := range b.Listeners {
			b.have.Listeners = append(b.have.Listeners, classicListener(l))
			fields = append(fields, plan.Field{Name: "listeners." + decimal(l.Port), To: describeClassicListener(l)})
		}
	} else {
		wanted[indexKey] = encodeIndex(b.indexEntries())
	}
	// The new index does not list the old groups, so they go first.
	predecessorsGone := engine.AllDone(append([]plan.Key{engine.Removing(kind.LoadBalancer, b.Name)}, retired.deletes()...)...)
	awaits := slices.Concat(b.subnetsReady(), ready.RulesOf(b.securityGroups...), predecessorsGone)
	if b.Scheme == InternetFacing {
		awaits = append(awaits, ready.InternetGateway(kind.VPCName))
	}
	want := lifecycle.Wanted[ObservedLoadBalancer]{Name: b.Name, AWSName: cmp.Or(b.AWSName, naming.Balancer(b.d.Owner, b.Name)), Tags: wanted}
	creation := b.Type.api().Creation(want, &lifecycle.Creation[blueprint]{
		Want: blueprint{b.LoadBalancer, subnets, b.securityGroups, b.addresses}, Fields: fields,
		Needs: append(b.needs(), b.addresses.needs()...), Awaits: awaits, Known: engine.Attributes(attrType, string(b.Type)),
	})
	if b.Type == Classic { // It comes with its listeners.
		handover.Opens(&creation)
	}
	b.d.Add(creation)
}

func (b *balancer) update() {
	switch b.have.State {
	case provisioning:
		b.d.Hold(engine.Hold{Key: b.creating(), ID: b.have.ID, Message: "is provisioning", Watch: balancerWatch, Patience: handover.Patience})
	case impaired:
		b.d.Warn(kind.LoadBalancer, b.Name, "is impaired: %q", b.have.Reason)
	}
	wanted := b.tagsFor(b.Name)
	if b.d.Adopts(b.have.ID) || tags.LeftOut(b.have.Tags) {
		if index := encodeIndex(b.indexEntries()); index != "" {
			wanted[indexKey] = index
		}
		wanted = tags.Merge(wanted, lifecycle.List(sorted.Keys(b.Attributes)...))
	}
	b.Type.api().Tagger().Retag(b.d, b.ref(), wanted, b.have.Tags)
	b.have.Tags = tags.Merge(b.have.Tags, tags.Own(wanted))
	b.updateSecurityGroups()
}

func (b *balancer) updateAttributes() {
	wanted := b.attributes()
	if deny, set := wanted[keyDenyGatewayTraffic]; set && b.changesFamily() { // The attribute comes with the dual stack.
		delete(wanted, keyDenyGatewayTraffic)
		fields := []plan.Field{{Name: keyDenyGatewayTraffic, To: deny.value}}
		b.d.Add(engine.Step{
			Change: change(engine.Updating(kind.LoadBalancer, b.Name+" (IPv6)"), b.have.ID, fields), Calls: v2API.setAttributes,
			Awaits: engine.AllDone(engine.Updating(kind.LoadBalancer, b.Name)), Do: setBalancerAttributes(b.ref(), fields),
		})
	}
	listed := b.listAttributes(b.Type.api(), b.ref(), b.Attributes, b.have.Tags)
	fields := append(wanted.diff(b.have.Attributes), b.resets(b.ref(), b.Attributes, b.have.Attributes, b.have.Tags)...)
	if i := slices.IndexFunc(fields, endsCrossZone); i >= 0 && b.Type == Network && len(b.have.Listeners) > 0 {
		b.endCrossZone(fields[i])
		fields = slices.Delete(fields, i, i+1)
	}
	if len(fields) > 0 {
		b.modify(fields, b.Type.api().setAttributes, setBalancerAttributes(b.ref(), fields), listed)
	}
}

// endCrossZone comes after the traffic has moved, as the old targets may be in other zones than their successors.
func (b *balancer) endCrossZone(field plan.Field) {
	fields := []plan.Field{field}
	step := engine.Step{
		Change: change(engine.Updating(kind.LoadBalancer, b.Name+" (cross-zone)"), b.have.ID, fields),
		Calls:  v2API.setAttributes, Do: setBalancerAttributes(b.ref(), fields),
	}
	mark(&step, cautionsOf(fields))
	b.d.Add(step)
	b.d.Later(func() { b.d.Prefer(step.Key(), handover.Of(b.d).Settled(b.have.ID)...) })
}

// modify adds an update of the balancer, which may be one that this pass creates.
func (b *balancer) modify(fields []plan.Field, calls []awsapi.Call, do engine.Action, after ...plan.Key) {
	step := engine.Step{Change: lifecycle.Update(b.ref(), fields...), Calls: calls, Needs: []plan.Reference{b.ref()}, Awaits: engine.AllDone(after...), Do: do}
	isPastFirstChecks := func(t ObservedTarget) bool { return t.State != initial } // Else a classic one is still being built.
	if len(b.have.Listeners) > 0 && b.have.ID != "" && (b.Type != Classic || slices.ContainsFunc(b.have.Targets, isPastFirstChecks)) {
		b.redirect(&step, cautionsOf(fields), b.have.flows(), b.classicFlows())
	}
	b.d.Add(step)
}

func (b *balancer) updateSecurityGroups() {
	switch {
	case len(b.SecurityGroups) > 0:
	case len(b.have.SecurityGroupIDs) > 0:
		b.d.Refuse(check.Invalid(b.field("securityGroups"), "needs at least one entry, as the balancer has security groups"))
		return
	default:
		return
	}
	if b.Type == Network && len(b.have.SecurityGroupIDs) == 0 {
		// It serves on, so the failure is not the load balancer's own, which would doom all that waits for that.
		b.d.Fail(kind.LoadBalancer+"-setting", b.Name, &awserrors.Error{
			Kind: awserrors.Invalid, Resource: kind.LoadBalancer + " " + b.Name, Field: b.field("securityGroups"),
			Err: fmt.Errorf("it was created without security groups, so it admits everyone and can never get any; %s", consentTo(b.have.DNSName)),
		})
		return
	}
	named := b.ref()
	if len(b.beforeFamily()) > 0 { // Traffic moves after this update, and before that of the address type.
		named.Name += " (security groups)"
	}
	handover.Of(b.d).Regroup(handover.Regrouping{
		Reference: b.ref(), Have: b.have.SecurityGroupIDs, Want: b.securityGroups,
		Step: func(from []string, to []plan.Reference) engine.Step {
			return engine.Step{
				Change: lifecycle.Update(named, refsField("securityGroups", from, to)),
				Calls:  b.Type.api().setSecurityGroups, Do: setSecurityGroups(b.have, to),
			}
		},
	})
}

// warn names the fields that have no effect, or not the one that may be meant.
func (b *balancer) warn() {
	warn := func(format string, args ...any) { b.d.Warn(kind.LoadBalancer, b.Name, format, args...) }
	groups := append(b.withOwnGroups(), lists.Map(b.TargetGroups, func(g TargetGroup) Listener { return g.settings(b.Type) })...)
	switch {
	case !slices.ContainsFunc(groups, b.preservesClientIP):
	case !slices.ContainsFunc(groups, func(l Listener) bool { return b.preservesClientIP(l) && !l.Protocol.carriesUDP() }):
		warn("preserveClientIP has no effect, as it is only for TCP and TLS listeners")
	case b.Scheme == Internal:
		warn("with preserveClientIP, a target that calls an internal balancer hangs when it is routed to itself")
	}
	if _, set := b.Attributes[keyDenyGatewayTraffic]; set && b.IPAddressType == IPv4 {
		warn("the attribute %s has no effect, as the balancer is not dual-stack", keyDenyGatewayTraffic)
	}
	switch {
	case b.ReplaceDNSName == "" || b.fate != toUpdate:
	case b.mayLose(b.have.DNSName):
		warn("replaceDNSName has no effect, as the balancer can be made to match the spec")
	case b.have.DNSName != "":
		warn("replaceDNSName has no effect, as the balancer is %s", b.have.DNSName)
	}
	for _, l := range b.Listeners {
		b.warnOfRules(l)
	}
	given := tags.Merge(b.specTags, b.Tags)
	for _, key := range sorted.Keys(given) {
		if key != strings.TrimSpace(key) || given[key] != strings.TrimSpace(given[key]) {
			warn("the tag %q is set without the spaces around its key or value, which load balancers do not take", key)
		}
	}
}
