package loadbalancer

import (
	"context"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/flight"
	"github.com/awsinfra/awsinfra/internal/naming"
)

// allForwards returns the groups of a listener's default action, and of its rules if those were read.
func (l ObservedListener) allForwards() []ObservedForward {
	return slices.Concat(l.forwards(), slices.Concat(each(l.Rules, func(r ObservedRule) []ObservedForward { return r.forwards() })...))
}

func (lb ObservedLoadBalancer) allForwards() []ObservedForward {
	return slices.Concat(each(lb.Listeners, ObservedListener.allForwards)...)
}

// groupARNs returns the groups that the balancer's listeners forward to.
func (lb ObservedLoadBalancer) groupARNs() []string { return distinct(arnsOf(lb.allForwards())) }

// readRetiring reads what a move between target groups needs: the attributes
// and targets of all the groups of a balancer that has one to retire. An idle
// pass makes no call here.
func (q query) readRetiring(ctx context.Context, r *engine.Reader, spec Spec, o *Observed) error {
	wanted := map[string][]string{}
	for _, lb := range spec.LoadBalancers {
		if lb.Type != Classic {
			wanted[lb.Name] = append([]string{}, lb.withDefaults().groupNames()...) // Not nil, even if it has none.
		}
	}
	for _, lb := range o.LoadBalancers {
		if wanted[lb.Name] == nil || !r.Identity.Manages(lb.Tags) {
			continue
		}
		if err := o.addGroupsInUse(ctx, r, lb, wanted[lb.Name]); err != nil {
			return err
		}
	}

	retiring := map[string]bool{}
	for _, g := range o.TargetGroups {
		if names := wanted[balancerOf(g.Name)]; names != nil && !slices.Contains(names, g.Name) && r.Identity.Manages(g.Tags) {
			retiring[balancerOf(g.Name)] = true
		}
	}
	var reads []func() error
	for i := range o.TargetGroups {
		g := &o.TargetGroups[i]
		if !retiring[balancerOf(g.Name)] || g.Partial {
			continue
		}
		var missing []func() error
		if g.Attributes == nil { // It was not looked up by its logical name.
			missing = append(missing, func() (err error) { g.Attributes, err = readGroupAttributes(ctx, r, g.ARN); return err })
		}
		if g.Attributes == nil || !slices.Contains(q.withTargets, balancerOf(g.Name)) {
			missing = append(missing, func() (err error) { g.Targets, err = readTargets(ctx, r, g.ARN); return err })
		}
		reads = append(reads, partially(&g.Partial, missing))
	}
	return flight.All(reads...)
}

// addGroupsInUse gives a balancer the old groups that its listeners forward to
// and that have no logical name, because reads miss them or a tag is lost.
// They would otherwise pass for someone else's, whose traffic is taken at once.
func (o *Observed) addGroupsInUse(ctx context.Context, r *engine.Reader, lb ObservedLoadBalancer, wanted []string) error {
	owner := r.Owner
	wanted = each(wanted, func(name string) string { return naming.TargetGroup(owner, name) })
	for _, arn := range lb.groupARNs() {
		if slices.Contains(wanted, awsNameOf(arn)) || !hasOwnName(owner, arn) {
			continue
		}
		name := lb.Name + "/" + awsNameOf(arn)
		if i := slices.IndexFunc(o.TargetGroups, func(g ObservedTargetGroup) bool { return g.ARN == arn }); i >= 0 {
			if !strings.Contains(o.TargetGroups[i].Name, "/") {
				o.TargetGroups[i].Name = name
			}
			continue
		}
		all, err := tagsOf(ctx, r, arn)
		if err != nil {
			return err
		}
		if all == nil || r.Selects(all) {
			o.TargetGroups = append(o.TargetGroups, ObservedTargetGroup{Name: name, ARN: arn, Partial: true})
		}
	}
	return nil
}

// readAllTargets reads the targets that the pass has not read yet, so that two load balancers can be compared.
func (o *Observed) readAllTargets(ctx context.Context, r *engine.Reader) error {
	var reads []func() error
	for i := range o.LoadBalancers {
		lb := &o.LoadBalancers[i]
		if lb.Type == Classic && !lb.Partial && slices.ContainsFunc(lb.Targets, func(t ObservedTarget) bool { return t.State == "" }) {
			reads = append(reads, partially(&lb.Partial, []func() error{func() error { return readClassicHealth(ctx, r, lb) }}))
		}
	}
	for i := range o.TargetGroups {
		if g := &o.TargetGroups[i]; !g.Partial && g.Targets == nil && (g.Attributes == nil || !isNamed(g.Name)) {
			reads = append(reads, partially(&g.Partial, []func() error{func() (err error) { g.Targets, err = readTargets(ctx, r, g.ARN); return err }}))
		}
	}
	return flight.All(reads...)
}
