package loadbalancer

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/naming"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// TargetGroup is one that has a name, so that actions, machines and [Service.Register] can refer to it, the
// last two as "balancer/name". Its port, protocol and types change by a replacement, as those of a listener's own do.
type TargetGroup struct {
	Name string `json:"name"`
	// Port is that of the targets.
	Port int32 `json:"port"`
	// Protocol defaults to TCP, or to HTTP on an application balancer.
	Protocol Protocol `json:"protocol,omitempty"`
	// TargetType defaults to InstanceTargets.
	TargetType TargetType `json:"targetType,omitempty"`
	// IPAddressType is IPv4, the default, or IPv6 on a dual-stack balancer.
	IPAddressType IPAddressType `json:"ipAddressType,omitempty"`
	// DeregistrationDelaySeconds and PreserveClientIP override the balancer's.
	DeregistrationDelaySeconds *int32 `json:"deregistrationDelaySeconds,omitempty"`
	PreserveClientIP           *bool  `json:"preserveClientIP,omitempty"`
	// Attributes is as [LoadBalancer.Attributes].
	Attributes  map[string]string `json:"attributes,omitempty"`
	HealthCheck HealthCheck       `json:"healthCheck,omitzero"`
}

// settings returns the group as the listener whose own it could be, with its defaults, so that one code serves both.
func (g TargetGroup) settings(t Type) Listener {
	return Listener{
		Protocol: g.Protocol, TargetPort: g.Port, TargetProtocol: g.Protocol, TargetType: g.TargetType, TargetIPAddressType: g.IPAddressType,
		DeregistrationDelaySeconds: g.DeregistrationDelaySeconds, PreserveClientIP: g.PreserveClientIP,
		TargetGroupAttributes: g.Attributes, HealthCheck: g.HealthCheck,
	}.withDefaults(t)
}

// namedGroup returns the settings of the target group with a name.
func (lb LoadBalancer) namedGroup(name string) (Listener, bool) {
	if i := slices.IndexFunc(lb.TargetGroups, func(g TargetGroup) bool { return g.Name == name }); i >= 0 {
		return lb.TargetGroups[i].settings(lb.Type), true
	}
	return Listener{}, false
}

// isNamed tells the logical name of a named group, such as "front/blue", from that of a listener's own.
func isNamed(group string) bool { return strings.Count(group, "/") == 1 }

// maxPartName leaves room, in a tag's value, for the balancer's name.
const maxPartName = 48

func validatePartName(p check.Path, name string, seen map[string]bool) {
	if p.UniqueName(name, seen); len(name) > maxPartName {
		p.Errorf("has more than %d characters", maxPartName)
	}
}

// validateTargetGroups is for a balancer with its defaults.
func (lb LoadBalancer) validateTargetGroups(list check.Path) {
	names := map[string]bool{}
	for i, g := range lb.TargetGroups {
		p, l := list.Index(i), g.settings(lb.Type)
		validatePartName(p.Field("name"), g.Name, names)
		if g.Port == 0 {
			p.Field("port").Errorf("is required")
		}
		p.Field("port").Between(g.Port, 1, maxPort)
		l.validateProtocols(p, lb.Type)
		l.validateTargets(p, lb, "ipAddressType", "attributes")
		l.HealthCheck.validate(p.Field("healthCheck"), lb.Type, g.HealthCheck)
	}
}

// actions lists the listener's default one, if it has that, and its rules'.
func (l Listener) actions() []Action {
	actions := each(l.Rules, func(r Rule) Action { return r.Action })
	if l.Action != nil {
		actions = append(actions, *l.Action)
	}
	return actions
}

// shareOf returns the first listener that forwards to a named group, and whether any gives it a weight.
func (lb LoadBalancer) shareOf(group string) (first Listener, weighted bool) {
	for _, l := range lb.Listeners {
		for _, action := range l.actions() {
			for _, f := range action.Forward {
				if f.TargetGroup == group && first.Port == 0 {
					first = l
				}
				weighted = weighted || f.TargetGroup == group && f.weight() > 0
			}
		}
	}
	return first, weighted
}

func (b *balancer) decideNamedGroups() {
	for _, g := range b.TargetGroups {
		f := forward{Listener: g.settings(b.Type), name: b.Name + "/" + g.Name}
		f.sources = b.sourcesOf(f.name)
		b.markReplaced(f.name)
		have := b.group(f.name)
		if have != nil && b.d.Identity.Manages(have.Tags) && !have.Partial {
			f.own = slices.DeleteFunc(b.have.allForwards(), func(to ObservedForward) bool { return to.TargetGroupARN != have.ARN })
		}
		if user, _ := b.shareOf(g.Name); user.Port == 0 {
			b.d.Warn(kind.TargetGroup, f.name, "gets no traffic and no health checks, as no listener or rule forwards to it")
		}
		f.group = b.decideGroup(f.name, f)
		b.named = append(b.named, f)
	}
}

// namedRef returns the reference to a named group that is decided.
func (b *balancer) namedRef(name string) plan.Reference {
	return b.d.Resolve(kind.TargetGroup, scope.Ref{Name: b.Name + "/" + name})
}

// readNamedGroup reads a destination such as "front/blue". While that is being replaced, it has the old group and the new.
func (to *destination) readNamedGroup(ctx context.Context, r *engine.Reader) error {
	found, err := findNamedGroups(ctx, r, to.ref.Name)
	if to.missing = len(found) == 0; err != nil {
		return err
	}
	for _, arn := range sorted.Keys(found) {
		to.id, to.tags = arn, found[arn]
		one := destination{partial: to.tags == nil}
		if to.foreign = to.tags != nil && !r.Identity.Owns(to.tags); to.foreign {
			to.pools = nil
			return nil
		}
		if !one.partial {
			if err := one.readGroup(ctx, r, arn); err != nil {
				return err
			}
		}
		to.pools, to.zones = append(to.pools, one.pools...), distinct(append(to.zones, one.zones...))
		to.partial = to.partial || one.partial || one.missing
	}
	to.incomplete = to.partial
	return nil
}

// findNamedGroups returns the tags of the groups that have a logical name, which are nil where reads do not show them.
func findNamedGroups(ctx context.Context, r *engine.Reader, name string) (tagsByID, error) {
	var q selection
	q.add(naming.TargetGroup(r.Owner, name), name)
	first, err := groupSource.selected(ctx, r, q)
	if err != nil {
		return nil, err
	}
	if len(first) > 0 {
		if all, err := tagsOf(ctx, r, first[0].ARN); err != nil || all[replacedKey] == "" {
			return tagsByID{first[0].ARN: all}, err
		}
	}
	isOwners := func(all map[string]string) bool { return r.Identity.Owns(all) && all[tags.NameKey] == name }
	found, err := groupSource.tagged(ctx, r, func(g ObservedTargetGroup) bool { return naming.IsTargetGroup(r.Owner, name, awsNameOf(g.ARN)) })
	maps.DeleteFunc(found, func(_ string, all map[string]string) bool { return !isOwners(all) })
	if err != nil || len(found) > 0 {
		return found, err
	}
	if err := groupSource.search(ctx, r, &q, isOwners, always); err != nil {
		return nil, err
	}
	return groupSource.tags(ctx, r, sorted.Keys(q.ids))
}
