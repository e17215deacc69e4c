package loadbalancer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/resource"
	"github.com/awsinfra/awsinfra/plan"
)

// listener returns the listener that the balancer has on a port.
func (b *balancer) listener(port int32) (ObservedListener, bool) {
	if i := slices.IndexFunc(b.have.Listeners, func(l ObservedListener) bool { return l.Port == port }); i >= 0 {
		return b.have.Listeners[i], true
	}
	return ObservedListener{}, false
}

func (b *balancer) droppedListeners() []ObservedListener {
	return slices.DeleteFunc(slices.Clone(b.have.Listeners), func(have ObservedListener) bool {
		return slices.ContainsFunc(b.Listeners, func(l Listener) bool { return l.Port == have.Port })
	})
}

// certificate returns the default certificate, if any.
func (l Listener) certificate() string {
	if len(l.Certificates) == 0 {
		return ""
	}
	return l.Certificates[0]
}

// decideGroups decides about the target groups of a network or application balancer.
func (b *balancer) decideGroups() {
	b.decideNamedGroups()
	for _, l := range b.withOwnGroups() {
		f := b.forwardOf(l)
		f.group = b.decideGroup(groupName(b.Name, l), f)
		b.adoptListener(f)
		if record, _ := b.d.Recorded(kind.TargetGroup, f.group.Name); b.readPredatesMove(f, record) {
			f.unseen = true
			b.d.LookFor(record, plan.Update, "its listener no longer shows it")
		}
		b.forwards = append(b.forwards, f)
	}
}

// decideListeners is for network and application balancers. own are the machines of the listeners' own groups.
func (b *balancer) decideListeners(own members) {
	for _, l := range b.Listeners {
		b.decideRules(l)
		if l.Action != nil {
			b.decideAction(l)
		} else if f := b.forwards[slices.IndexFunc(b.forwards, func(f forward) bool { return f.Port == l.Port })]; !f.group.Incomplete {
			b.decideForward(f, own)
		}
	}
	for _, l := range b.droppedListeners() {
		b.dropListener(l, deleteListener(l.ARN))
	}
}

// dropListener deletes a listener once the new ones, which may take its place, exist.
func (b *balancer) dropListener(old ObservedListener, do engine.Action) {
	var after []plan.Key
	for _, l := range b.Listeners {
		if _, exists := b.listener(l.Port); !exists {
			after = append(after, engine.Creating(kind.Listener, listenerName(b.Name, l.Port)))
		}
	}
	if len(b.have.Listeners)+len(after) > maxListeners || b.blocksFamily(old) { // They need its room, or it to be gone.
		after = nil
	}
	step := engine.Step{
		Change: change(engine.Removing(kind.Listener, listenerName(b.Name, old.Port)), old.ARN, nil), Calls: b.Type.api().deleteListener,
		Awaits: engine.AllDone(append(after, engine.Creating(kindIndex, b.Name))...), Enables: engine.AllUnused(arnsOf(old.allForwards())...), Do: do,
	}
	step.Awaits = append(step.Awaits, handover.Idle(b.have.ID))
	b.takesTraffic(step.Key(), arnsOf(old.allForwards())...)
	step.Destroys = true
	step.Interrupt("closes port %d", old.Port)
	b.d.Add(step)
}

// settings returns the edit that gives a listener its protocol, certificates and policy.
func (f forward) settings() listenerEdit {
	e := listenerEdit{have: f.have, group: f.group, fields: resource.Differ(nil, "protocol", f.have.Protocol, f.Protocol)}
	if f.have.Protocol != f.Protocol {
		e.protocol = f.Protocol
		e.cautions = append(e.cautions, "clients must speak "+string(f.Protocol))
	}
	if !f.Protocol.encrypted() {
		return e
	}
	e.fields = resource.Differ(e.fields, "certificate", f.have.Certificate, f.certificate())
	e.fields = resource.Differ(e.fields, "sslPolicy", f.have.SSLPolicy, f.SSLPolicy)
	if e.protocol != "" || f.have.Certificate != f.certificate() {
		e.certificate = f.certificate()
	}
	if e.protocol != "" || f.have.SSLPolicy != f.SSLPolicy {
		e.sslPolicy = f.SSLPolicy
	}
	e.add, e.remove = without(f.Certificates[1:], f.have.ExtraCertificates), without(f.have.ExtraCertificates, f.Certificates)
	if len(e.add)+len(e.remove) > 0 {
		e.fields = append(e.fields, plan.Field{
			Name: "extraCertificates", From: strings.Join(f.have.ExtraCertificates, ", "), To: strings.Join(f.Certificates[1:], ", "),
		})
	}
	if e.protocol == "" && e.sslPolicy != "" {
		e.cautions = append(e.cautions, "clients that the new security policy excludes cannot connect")
	}
	e.cautions = append(e.cautions, certificateCautions(f.have, f.Listener)...)
	return e
}

func certificateCautions(have ObservedListener, l Listener) []string {
	dropped := without(append([]string{have.Certificate}, have.ExtraCertificates...), append([]string{""}, l.Certificates...))
	if len(dropped) == 0 {
		return nil
	}
	return []string{"stops serving any name that only " + strings.Join(distinct(dropped), ", ") + " covers"}
}

// forwardTo sets the groups that the listener is to have. The entry without an ARN is the wanted one.
func (e *listenerEdit) forwardTo(forwards []ObservedForward) {
	e.forwards = forwards
	shown := each(forwards, func(to ObservedForward) ObservedForward {
		to.TargetGroupARN = cmp.Or(to.TargetGroupARN, label(e.group))
		return to
	})
	field := plan.Field{Name: "targetGroup", To: describeForwards(shown), Unknown: e.group.ID == ""}
	if e.have.ARN != "" {
		field.From = describeAction(e.have)
	}
	e.fields = append(e.fields, field)
}

// beforeForwarding returns the keys of what must be done before a listener gets its group.
func (b *balancer) beforeForwarding(f forward) []plan.Key {
	keys := []plan.Key{engine.Creating(kindIndex, b.Name)}
	if f.TargetIPAddressType == IPv6 || f.dependsOnFamily() && b.changesFamily() { // The balancer may be about to get its address type or source NAT.
		keys = append(keys, engine.Updating(kind.LoadBalancer, b.Name))
	}
	if len(f.sources) > 0 { // Targets may need the old group's attributes, such as the proxy protocol.
		keys = append(keys, engine.Updating(kind.TargetGroup, f.group.Name))
	}
	return keys
}

// createListener takes the default action as the plan shows it, the groups that it needs, and its request.
func (b *balancer) createListener(f forward, shown plan.Field, groups []plan.Reference, action func(*engine.Run) types.Action) {
	e := f.settings()
	b.d.Add(engine.Step{
		Change: change(engine.Creating(kind.Listener, f.name), "", append(e.fields, shown)),
		Calls:  slices.Concat(v2API.createListener, awsapi.When(len(e.add) > 0, addCertificateCalls)),
		Needs:  append([]plan.Reference{b.ref()}, groups...), Awaits: engine.AllDone(b.beforeForwarding(f)...),
		Do: createListener(b.ref(), action, f.Listener, b.d.Identity.Marks(f.name), e.add),
	})
}

// updateListener adds the step that makes an edit, unless that is empty.
func (b *balancer) updateListener(f forward, e listenerEdit, name string, awaits ...engine.Condition) {
	if len(e.fields) == 0 {
		return
	}
	if f.Action == nil {
		e.needs = []plan.Reference{f.group}
	}
	if b.sticky(f) {
		e.stickiness = groupStickiness(b.Type)
	}
	step := engine.Step{
		Change: change(engine.Updating(kind.Listener, name), f.have.ARN, e.fields), Calls: e.calls(), Needs: e.needs,
		Awaits: append(engine.AllDone(b.beforeForwarding(f)...), awaits...), Do: e.apply,
	}
	b.takesTraffic(step.Key(), e.frees...)
	mark(&step, e.cautions)
	b.d.Add(step)
}

// classicListener returns a listener as a classic balancer shows it.
func classicListener(l Listener) ObservedListener {
	return ObservedListener{Port: l.Port, Protocol: l.Protocol, Certificate: l.certificate(), TargetPort: l.TargetPort, TargetProtocol: l.TargetProtocol}
}

func describeClassicListener(l Listener) string {
	return fmt.Sprintf("%s to %s:%d", l.Protocol, l.TargetProtocol, l.TargetPort)
}

// decideClassic decides about a classic balancer's health check and listeners.
func (b *balancer) decideClassic() {
	if fields := b.classicCheck.diff(b.have.HealthCheck); len(fields) > 0 {
		b.modify(fields, setClassicCheckCalls, setClassicCheck(b.ref(), b.classicCheck))
	}
	for _, l := range b.Listeners {
		name := listenerName(b.Name, l.Port)
		have, exists := b.listener(l.Port)
		fields := resource.Differ(nil, "protocol", have.Protocol, l.Protocol)
		fields = resource.Differ(fields, "targetProtocol", have.TargetProtocol, l.TargetProtocol)
		fields = resource.Differ(fields, "targetPort", optional(have.TargetPort), decimal(l.TargetPort))
		key, cautions := engine.Updating(kind.Listener, name), certificateCautions(have, l)
		calls, do := setClassicCertificateCalls, setClassicCertificate(b.have.ID, l)
		switch {
		case !exists:
			key, calls, do = engine.Creating(kind.Listener, name), classicAPI.createListener, createClassicListener(b.have.ID, l)
		case len(fields) > 0: // Classic has no call that changes these.
			calls, do = slices.Concat(classicAPI.deleteListener, classicAPI.createListener), replaceClassicListener(b.have.ID, have, l)
			cautions = append(cautions, "is deleted and created again, which ends its connections and drops its policies",
				"if AWS refuses the new listener, the old one is put back")
		}
		if l.Protocol.encrypted() {
			fields = resource.Differ(fields, "certificate", have.Certificate, l.certificate())
		}
		if len(fields) > 0 {
			step := engine.Step{Change: change(key, "", fields), Calls: calls, Do: do}
			b.redirect(&step, cautions, []handover.Flow{{Protocol: "tcp", Port: have.TargetPort}})
			b.d.Add(step)
		}
	}
	for _, l := range b.droppedListeners() {
		b.dropListener(l, deleteClassicListener(b.have.ID, l.Port))
	}
}
