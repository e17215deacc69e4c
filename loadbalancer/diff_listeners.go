package loadbalancer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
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

// decideListeners is for network and application balancers.
func (b *balancer) decideListeners() {
	indexed := engine.Creating(kindIndex, b.Name)
	for _, l := range b.Listeners {
		if group, ours := b.decideGroup(l); ours {
			b.decideListener(l, group, indexed)
		}
	}
	for _, l := range b.droppedListeners() {
		b.d.Add(engine.Step{
			Change: change(deleting(kind.Listener, listenerName(b.Name, l.Port)), l.ARN, nil, indexed),
			Frees:  []string{l.TargetGroupARN}, Do: deleteListener(l.ARN),
		})
	}
}

func (b *balancer) decideListener(l Listener, group plan.Reference, indexed plan.Key) {
	name := listenerName(b.Name, l.Port)
	have, exists := b.listener(l.Port)
	fields := differ(nil, "protocol", have.Protocol, l.Protocol)
	var edit certificateEdit
	if l.Protocol.encrypted() {
		fields = differ(fields, "certificate", have.Certificate, l.certificate())
		fields = differ(fields, "sslPolicy", have.SSLPolicy, l.SSLPolicy)
		edit = certificateEdit{add: without(l.Certificates[1:], have.ExtraCertificates), remove: without(have.ExtraCertificates, l.Certificates)}
	}
	var frees []string
	if !b.forwardsTo(have, group) {
		field := engine.RefField("targetGroup", group)
		field.From = have.TargetGroupARN
		fields, frees = append(fields, field), []string{have.TargetGroupARN}
	}
	after := []plan.Key{indexed}
	if l.TargetIPAddressType == IPv6 { // The balancer may be about to become dual-stack.
		after = append(after, updating(kind.LoadBalancer, b.Name))
	}
	shown := fields
	if len(edit.add)+len(edit.remove) > 0 {
		shown = append(shown, plan.Field{
			Name: "extraCertificates", From: strings.Join(have.ExtraCertificates, ", "), To: strings.Join(l.Certificates[1:], ", "),
		})
	}
	switch {
	case !exists:
		b.d.Add(engine.Step{
			Change: change(engine.Creating(kind.Listener, name), "", shown, after...),
			Needs:  []plan.Reference{b.ref(), group}, Do: createListener(b.ref(), group, l, b.d.Identity.Marks(name), edit),
		})
	case len(shown) > 0:
		do := edit.apply(have.ARN)
		if len(fields) > 0 {
			do = inTurn(modifyListener(have.ARN, group, l), do)
		}
		b.d.Add(engine.Step{
			Change: change(updating(kind.Listener, name), have.ARN, shown, after...), Needs: []plan.Reference{group}, Frees: frees, Do: do,
		})
	}
}

// forwardsTo trusts the name in the ARN while reads do not show the group itself.
func (b *balancer) forwardsTo(l ObservedListener, group plan.Reference) bool {
	if group.ID == "" {
		return awsNameOf(l.TargetGroupARN) == groupAWSName(b.d.Owner, group.Name)
	}
	return l.TargetGroupARN == group.ID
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
		b.modify(fields, setClassicCheck(b.ref(), b.classicCheck))
	}
	var created []plan.Key
	for _, l := range b.Listeners {
		name := listenerName(b.Name, l.Port)
		have, exists := b.listener(l.Port)
		fields := differ(nil, "protocol", have.Protocol, l.Protocol)
		fields = differ(fields, "targetProtocol", have.TargetProtocol, l.TargetProtocol)
		fields = differ(fields, "targetPort", optional(have.TargetPort), decimal(l.TargetPort))
		key, do := updating(kind.Listener, name), setClassicCertificate(b.have.ID, l)
		switch {
		case !exists:
			key, do = engine.Creating(kind.Listener, name), createClassicListener(b.have.ID, l)
			created = append(created, key)
		case len(fields) > 0: // Classic has no call that changes these.
			do = inTurn(deleteClassicListener(b.have.ID, l.Port), createClassicListener(b.have.ID, l))
		}
		if l.Protocol.encrypted() {
			fields = differ(fields, "certificate", have.Certificate, l.certificate())
		}
		if len(fields) > 0 {
			b.d.Add(engine.Step{Change: change(key, "", fields), Do: do})
		}
	}
	for _, l := range b.droppedListeners() {
		b.d.Add(engine.Step{
			Change: change(deleting(kind.Listener, listenerName(b.Name, l.Port)), "", nil, created...), Do: deleteClassicListener(b.have.ID, l.Port),
		})
	}
}
