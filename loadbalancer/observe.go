package loadbalancer

import (
	"context"
	"maps"
	"slices"

	"github.com/awsinfra/awsinfra/internal/elbapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/flight"
	"github.com/awsinfra/awsinfra/internal/inventory"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/naming"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// component is this package as the engine sees it.
type component struct{}

// Kinds are the kinds of this package's status entries.
func (component) Kinds() []string {
	return []string{kind.LoadBalancer, kind.TargetGroup, kind.ListenerRule}
}

// Basis returns the basis of an observation.
func (component) Basis(observed *Observed) *plan.Basis { return &observed.Basis }

// Adoptions returns the spec's.
func (component) Adoptions(spec Spec) []engine.Adoption { return engine.Adoptions("adopt", spec.Adopt) }

// Observe reads what Diff needs.
func (c component) Observe(ctx context.Context, r *engine.Reader, spec Spec) (Observed, error) {
	return c.ObserveWithTargets(ctx, r, spec, elbapi.Users{})
}

// ObserveWithTargets is Observe, and also reads what DiffBalancers needs for the balancers' users.
func (component) ObserveWithTargets(ctx context.Context, r *engine.Reader, spec Spec, users elbapi.Users) (Observed, error) {
	var wanted inventory.Wanted
	for _, lb := range spec.LoadBalancers {
		wanted.Subnets = append(wanted.Subnets, lb.Subnets...)
		wanted.Groups = append(wanted.Groups, lb.SecurityGroups...)
		for _, a := range lb.Addresses {
			wanted.Subnets, wanted.Addresses = append(wanted.Subnets, a.Subnet), append(wanted.Addresses, a.ElasticIP)
		}
	}
	var o Observed
	// With the status lost, only a listing shows the one that a record or a scaling group is to leave, or whose rules machines must keep.
	isLost := len(r.Status.Resources) == 0
	unrecorded := isLost || slices.ContainsFunc(spec.LoadBalancers, func(lb LoadBalancer) bool { return recordOf(r, lb.Name).ID == "" })
	basis, q := r.Basis, knownNames(r, spec, spec.Prune || (users.Records || users.ScalingGroups) && unrecorded)
	if isLost && len(users.WithMachines) > 0 {
		q.v2.all, q.classic.all = true, true
	}
	q.withTargets = users.WithMachines
	err := flight.All(
		func() (err error) { basis.References, err = inventory.References(ctx, r, wanted); return err },
		func() (err error) { o, err = q.read(ctx, r); return err },
	)
	o.Basis = basis
	for _, next := range []func(context.Context, *engine.Reader, Spec, *Observed) error{q.followBalancers, followRules, q.followGroups, q.readRetiring} {
		if err == nil {
			err = next(ctx, r, spec, &o)
		}
	}
	mayMove := users.Records && (len(o.LoadBalancers) > 1 || o.hasUnlisted(spec))
	if err == nil && (mayMove || r.AwaitsHealth) {
		err = o.readAllTargets(ctx, r)
	}
	if err == nil && spec.Prune {
		err = o.dropDeletedUsers(ctx, r)
	}
	return o, err
}

func (o *Observed) hasUnlisted(spec Spec) bool {
	return slices.ContainsFunc(o.LoadBalancers, func(have ObservedLoadBalancer) bool {
		return !slices.ContainsFunc(spec.LoadBalancers, func(lb LoadBalancer) bool { return lb.Name == have.Name })
	})
}

// knownNames selects what the spec and the status name, or all that the owner may have.
func knownNames(r *engine.Reader, spec Spec, all bool) query {
	owner := r.Owner
	q := query{v2: selection{all: all}, classic: selection{all: all}, groups: selection{all: all}}
	q.addAdopted(r)
	q.addChosen(spec)
	chosen := slices.Collect(maps.Values(q.groups.names))
	wasAdopted := func(resourceKind, name string) bool { // Its derived name would only fail the call.
		record, _ := r.Recorded(resourceKind, name)
		return record.ID != "" && !hasOwnName(owner, record.ID) && !spec.Prune
	}
	addGroup := func(name string) {
		record, _ := r.Recorded(kind.TargetGroup, name)
		isReadByID := isNamed(name) && record.ID != "" && hasOwnName(owner, record.ID) && isRenamed(owner, record)
		if !wasAdopted(kind.TargetGroup, name) && !isReadByID && (!slices.Contains(chosen, name) || record.ID != "") {
			q.groups.add(naming.TargetGroup(owner, name), name)
		}
	}
	listed := map[string]bool{}
	for _, lb := range spec.LoadBalancers {
		listed[lb.Name] = true
		if !wasAdopted(kind.LoadBalancer, lb.Name) && (lb.AWSName == "" || recordOf(r, lb.Name).ID != "") {
			q.api(lb.Type == Classic).add(naming.Balancer(owner, lb.Name), lb.Name)
		}
		if spec.Prune {
			q.api(lb.Type != Classic).add(naming.Balancer(owner, lb.Name), lb.Name)
		}
		for _, name := range lb.withDefaults().groupNames() {
			addGroup(name)
		}
	}
	for _, record := range r.Status.Resources {
		switch {
		case record.Kind == kind.TargetGroup:
			addGroup(record.Name)
		case record.Kind == kind.LoadBalancer && !listed[record.Name] && !wasAdopted(record.Kind, record.Name):
			q.api(Type(record.Attributes[attrType]) == Classic).add(naming.Balancer(owner, record.Name), record.Name)
		}
	}
	return q
}

func (q *query) api(classic bool) *selection {
	if classic {
		return &q.classic
	}
	return &q.v2
}

// followBalancers looks further for a load balancer that is missing: it may be of
// the other API, or adopted. Unless it prunes, an idle pass makes no call here.
func (q query) followBalancers(ctx context.Context, r *engine.Reader, spec Spec, o *Observed) error {
	// With the status lost, one that the spec has dropped may have any name.
	next, search := query{withTargets: q.withTargets}, spec.Prune || q.v2.all && len(r.Status.Resources) == 0
	for _, lb := range spec.LoadBalancers {
		if slices.ContainsFunc(o.LoadBalancers, func(found ObservedLoadBalancer) bool { return found.Name == lb.Name }) {
			continue
		}
		search = true
		for _, classic := range []bool{false, true} {
			if awsName := naming.Balancer(r.Owner, lb.Name); q.api(classic).names[awsName] == "" {
				next.api(classic).add(awsName, lb.Name)
			}
		}
	}
	if !search {
		return nil
	}
	err := next.searchBalancers(ctx, r, r.Selects, func(lb ObservedLoadBalancer) bool {
		isPinned := slices.ContainsFunc(spec.LoadBalancers, func(listed LoadBalancer) bool {
			return lb.DNSName != "" && (sameDNSName(listed.PublishedDNSName, lb.DNSName) || sameDNSName(listed.ReplaceDNSName, lb.DNSName))
		})
		return !o.has(lb.ID) && (isPinned || o.mayHaveAdopted(lb.ID, lb.VPCID))
	})
	if err != nil {
		return err
	}
	return next.readInto(ctx, r, o)
}

// followGroups reads the target groups that the load balancers point to and the spec
// no longer wants, and searches for adopted ones if a wanted one is missing.
func (q query) followGroups(ctx context.Context, r *engine.Reader, spec Spec, o *Observed) error {
	next, search := query{withTargets: q.withTargets}, spec.Prune
	add := func(awsName, name string) {
		if q.groups.names[awsName] == "" && !q.groups.all {
			next.groups.add(awsName, name)
		}
	}
	for _, lb := range o.LoadBalancers {
		search = search || indexes(lb.Tags[indexKey], adoptedEnding)
		for _, awsName := range decodeIndex(r.Owner, lb.Name, lb.Tags[indexKey]) {
			add(awsName, "")
		}
		for _, arn := range lb.groupARNs() {
			if hasOwnName(r.Owner, arn) {
				add(awsNameOf(arn), "")
			} else if _, asked := q.groups.ids[arn]; !asked && r.Identity.Manages(lb.Tags) {
				next.groups.addID(arn, "")
			}
		}
	}
	next.groups.all = q.v2.all && !q.groups.all && o.hasUnlisted(spec) // The status is lost, and with it the names of its groups.
	families := familiesOf(*o)
	for _, lb := range spec.LoadBalancers {
		f := families[lb.Name]
		// The balancer that is being replaced takes its index with it.
		replaced := len(f.balancers) == 0 && lb.ReplaceDNSName != ""
		next.groups.all, search = next.groups.all || replaced, search || replaced
		for _, wanted := range lb.TargetGroups { // A successor's name may follow from an earlier spec.
			g := f.group(lb.Name + "/" + wanted.Name)
			next.groups.all = next.groups.all || len(f.balancers) > 0 && (g == nil || !g.canBe(r.Owner, wanted, lb.withDefaults().Type))
		}
		for _, name := range lb.withDefaults().groupNames() {
			if f.group(name) == nil {
				add(naming.TargetGroup(r.Owner, name), name)
				search = search || len(o.vpcIDs()) > 0
			}
		}
	}
	if search {
		if err := next.searchGroups(ctx, r, o, func(g ObservedTargetGroup) bool { return o.mayHaveAdopted(g.ARN, g.VPCID) }); err != nil {
			return err
		}
	}
	return next.readInto(ctx, r, o)
}

// recordOf returns the status entry of a balancer, or a zero one.
func recordOf(r *engine.Reader, name string) scope.Resource {
	record, _ := r.Recorded(kind.LoadBalancer, name)
	return record
}
