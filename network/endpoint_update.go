package network

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lifecycle"
	"github.com/awsinfra/awsinfra/internal/lists"
	"github.com/awsinfra/awsinfra/internal/policydoc"
	"github.com/awsinfra/awsinfra/internal/ready"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
)

// An endpoint is edited in up to three calls, each once it is available again. It gains what
// is new, then it takes the service's name, and last it leaves its old subnets and tables.

// The kinds, in a plan, of an endpoint's private DNS and of its place in subnets or tables.
const (
	kindEndpointDNS         = "vpc-endpoint-dns"
	kindEndpointAssociation = "vpc-endpoint-association"
)

// hasEndpoints holds once the table with this logical name has the routes of its gateway endpoints.
type hasEndpoints string

func (c hasEndpoints) Subject() string { return string(c) }

func allHaveEndpoints(tables []plan.Reference) []engine.Condition {
	return lists.Map(tables, func(table plan.Reference) engine.Condition { return hasEndpoints(table.Name) })
}

func (df *differ) updateEndpoint(ref plan.Reference, desired desiredEndpoint, found ObservedEndpoint) {
	tables, subnets := df.editOfTables(desired, found), df.editOfSubnets(desired, found)
	groups := df.editOfGroups(desired, found)
	// AWS allows one subnet in a zone, so there the old one goes in the same call.
	swap := memberEdit{add: subnets.add}
	subnets.remove = slices.DeleteFunc(subnets.remove, func(id string) bool {
		subnet, _ := withID(df.observed.Subnets, id)
		swapped := slices.ContainsFunc(swap.add, func(ref plan.Reference) bool { return ref.Zone == subnet.Zone })
		if swapped {
			swap.remove = append(swap.remove, id)
		}
		return swapped
	})

	in := ec2.ModifyVpcEndpointInput{RemoveSubnetIds: swap.remove, RemoveSecurityGroupIds: groups.remove}
	fields := slices.Concat(memberEdit{add: tables.add}.fields("routeTables"), swap.fields("subnets"), groups.fields("securityGroups"))
	switch from, to := policydoc.Canonical(found.Policy), policydoc.Canonical(desired.policy); {
	case to != "" && to != from:
		in.PolicyDocument, fields = &desired.policy, append(fields, plan.Field{Name: "policy", From: from, To: to})
	case to == "" && lifecycle.Listed(found.Tags, policyItem):
		in.ResetPolicy, fields = aws.Bool(true), append(fields, plan.Field{Name: "policy", From: from})
	}
	var updates []plan.Key
	if len(fields) > 0 {
		updates = append(updates, lifecycle.Update(ref).Key())
	}
	settings := desired.settings()
	if found.adopted() { // The settings that it came with are not the spec's to undo, but those of a later edit are.
		settings = slices.DeleteFunc(slices.Clone(settings), func(item string) bool {
			isAsItCame := slices.Contains(found.SecurityGroupIDs, item) || item == policyItem && in.PolicyDocument == nil
			return isAsItCame && !lifecycle.Listed(found.Tags, item)
		})
	}
	entered := endpoints.Tagger().KeepList(df.Draft, ref, found.Tags, settings, updates)
	if len(fields) > 0 {
		step := engine.Step{
			Change: lifecycle.Update(ref, fields...), Calls: modifyEndpointCalls, Needs: desired.needs(), Awaits: engine.AllDone(entered),
			Enables: append(engine.AllUnused(slices.Concat(swap.remove, groups.remove)...), allHaveEndpoints(tables.add)...),
			Do: func(ctx context.Context, run *engine.Run) error {
				in.AddRouteTableIds, in.AddSubnetIds, in.AddSecurityGroupIds = run.IDs(tables.add), run.IDs(swap.add), run.IDs(groups.add)
				return modifyEndpoint(ctx, run, found.ID, in)
			},
		}
		step.Awaits = append(step.Awaits, haveTheirACLs(swap.add...)...)
		if len(groups.add) > 0 {
			step.Awaits = append(step.Awaits, ready.RulesOf(desired.groups...)...)
		}
		if len(swap.remove)+len(groups.remove) > 0 || in.PolicyDocument != nil {
			step.Interrupt("closes the connections that use what it drops")
		}
		df.Add(step)
	}
	if found.PrivateDNS && !desired.privateDNS {
		step := nameRelease(found)
		step.Awaits = engine.AllDone(updates...)
		df.Add(step)
	}
	df.removeMembers(found, tables.remove, subnets.remove)
}

// removeMembers takes an endpoint out of some tables and subnets, after its other changes.
func (df *differ) removeMembers(found ObservedEndpoint, tableIDs, subnetIDs []string) {
	if len(tableIDs)+len(subnetIDs) == 0 {
		return
	}
	step := engine.Step{
		Change: plan.Change{
			Action: plan.Delete, Kind: kindEndpointAssociation, Name: found.Name, ID: found.ID,
			Fields: slices.Concat(memberEdit{remove: tableIDs}.fields("routeTables"), memberEdit{remove: subnetIDs}.fields("subnets")),
		},
		Calls: modifyEndpointCalls, Enables: engine.AllUnused(slices.Concat(tableIDs, subnetIDs)...),
		Awaits: engine.AllDone(
			engine.Updating(kind.Endpoint, found.Name), engine.Creating(kindEndpointDNS, found.Name), engine.Removing(kindEndpointDNS, found.Name),
		),
		Do: func(ctx context.Context, run *engine.Run) error {
			return modifyEndpoint(ctx, run, found.ID, ec2.ModifyVpcEndpointInput{RemoveRouteTableIds: tableIDs, RemoveSubnetIds: subnetIDs})
		},
	}
	cuts := len(subnetIDs) > 0
	for _, id := range tableIDs { // A subnet that is pruned, or gets another table, keeps the route until then.
		table, _ := withID(df.observed.RouteTables, id)
		for subnetID := range table.Associations {
			subnet, shown := withID(df.observed.Subnets, subnetID)
			goes := df.Dropped(subnetID) || !shown && table.owned() && df.spec.Prune // A table may still list a subnet that is deleted.
			cuts = cuts || !df.Plans(engine.Updating(kind.RouteAssociation, subnet.Name)) && !goes
		}
		for _, subnet := range filter(owned(df.observed.Subnets), func(s ObservedSubnet) bool { return table.Associations[s.ID] != "" }) {
			step.Awaits = append(step.Awaits, engine.AllDone(engine.Updating(kind.RouteAssociation, subnet.Name), engine.Removing(kind.Subnet, subnet.Name))...)
		}
	}
	if cuts {
		step.Interrupt("closes the connections that use what it drops")
	}
	df.Add(step)
}

// takeName turns private DNS on once the endpoint serves. Its create leaves that off, as the
// name would lead to interfaces that do not work yet, and that may never.
func (df *differ) takeName(ref plan.Reference, desired desiredEndpoint) {
	in := ec2.ModifyVpcEndpointInput{PrivateDnsEnabled: aws.Bool(true)}
	if strings.HasSuffix(desired.service, ".s3") {
		// By default S3's serves only a resolver's inbound endpoint, and is refused where there is no gateway endpoint.
		in.DnsOptions = &types.DnsOptionsSpecification{PrivateDnsOnlyForInboundResolverEndpoint: aws.Bool(false)}
	}
	// Private DNS needs the VPC's attributes too.
	done := engine.AllDone(engine.Creating(kind.Endpoint, ref.Name), lifecycle.Update(ref).Key(), lifecycle.Update(df.vpc).Key())
	df.Add(engine.Step{
		Change: plan.Change{Action: plan.Create, Kind: kindEndpointDNS, Name: ref.Name, ID: ref.ID},
		Calls:  modifyEndpointCalls, Needs: []plan.Reference{ref},
		Awaits: slices.Concat(done, ready.RulesOf(desired.groups...), []engine.Condition{serviceFree{desired.service, InterfaceEndpoint}}),
		Do: func(ctx context.Context, run *engine.Run) error {
			return modifyEndpoint(ctx, run, run.ID(ref), in)
		},
	})
}

// nameRelease returns the step that turns private DNS off.
func nameRelease(e ObservedEndpoint) engine.Step {
	step := engine.Step{
		Change: plan.Change{Action: plan.Delete, Kind: kindEndpointDNS, Name: e.Name, ID: e.ID},
		Calls:  modifyEndpointCalls, Enables: []engine.Condition{serviceFree{e.Service, InterfaceEndpoint}},
		Do: func(ctx context.Context, run *engine.Run) error {
			return modifyEndpoint(ctx, run, e.ID, ec2.ModifyVpcEndpointInput{PrivateDnsEnabled: aws.Bool(false)})
		},
	}
	step.Interrupt("%s gets its public addresses back, which a subnet with no way out cannot reach", e.Service)
	return step
}

func modifyEndpoint(ctx context.Context, run *engine.Run, id string, in ec2.ModifyVpcEndpointInput) error {
	in.VpcEndpointId = &id
	_, err := ec2api.Client(run).ModifyVpcEndpoint(ctx, &in)
	if len(in.AddSubnetIds) > 0 || aws.ToBool(in.PrivateDnsEnabled) {
		run.Settling("is being changed")
	}
	return waitOutUnlessZone(run, err, "RouteAlreadyExists", "DuplicateSubnetsInSameZone", "InvalidParameter", "InvalidParameterValue", "InvalidState")
}

// editOfTables leaves a table that the spec does not name while that is another's, or an unlisted subnet's.
func (df *differ) editOfTables(desired desiredEndpoint, found ObservedEndpoint) memberEdit {
	joined := found.usersTables()
	return df.memberEditOf(desired.tables, found.RouteTableIDs, func(id string) bool {
		table, _ := withID(df.observed.RouteTables, id)
		inUse := slices.ContainsFunc(df.observed.Subnets, func(s ObservedSubnet) bool { return table.Associations[s.ID] != "" && !df.spec.lists(s) })
		if slices.Contains(joined, id) {
			return true
		}
		return table.owned() && (df.spec.Prune || desired.listsTables || !inUse) && !slices.ContainsFunc(sorted.Keys(table.Associations), df.Stays)
	})
}

func (df *differ) editOfSubnets(desired desiredEndpoint, found ObservedEndpoint) memberEdit {
	return df.memberEditOf(desired.subnets, found.SubnetIDs, func(id string) bool {
		subnet, _ := withID(df.observed.Subnets, id)
		return !df.Stays(id) || slices.ContainsFunc(desired.subnets, func(ref plan.Reference) bool { return ref.Zone == subnet.Zone })
	})
}

// editOfGroups takes, for a spec that lists none, only the groups that an earlier one listed.
func (df *differ) editOfGroups(desired desiredEndpoint, found ObservedEndpoint) memberEdit {
	if len(desired.groups) > 0 {
		return df.memberEditOf(desired.groups, found.SecurityGroupIDs, func(string) bool { return true })
	}
	edit := memberEdit{remove: df.observed.onceListedGroups(found)}
	if df.observed.returnsToDefaultGroup(found) {
		if df.observed.DefaultGroup.ID == "" { // An endpoint needs a group, and no read shows this one yet.
			return memberEdit{}
		}
		edit.add = []plan.Reference{{Kind: kind.SecurityGroup, ID: df.observed.DefaultGroup.ID}}
	}
	return edit
}

// policyItem stands for the policy in the tag that lists what the spec has set.
const policyItem = "policy"

// settings lists what must be undone if the spec drops it, and that nothing else would tell from a person's edit.
func (e desiredEndpoint) settings() []string {
	if e.policy == "" {
		return e.usersGroupIDs
	}
	return append(slices.Clone(e.usersGroupIDs), policyItem)
}

// memberEdit changes a set of IDs.
type memberEdit struct {
	add    []plan.Reference
	remove []string
}

// memberEditOf removes nothing while reads miss a member, as it may be one that is there.
func (df *differ) memberEditOf(want []plan.Reference, have []string, removable func(id string) bool) (edit memberEdit) {
	resolved := true
	for _, ref := range want {
		resolved = resolved && (ref.ID != "" || df.Plans(engine.Creating(ref.Kind, ref.Name)))
		if !slices.Contains(have, ref.ID) {
			edit.add = append(edit.add, ref)
		}
	}
	for _, id := range have {
		if resolved && removable(id) && !slices.ContainsFunc(want, func(ref plan.Reference) bool { return ref.ID == id }) {
			edit.remove = append(edit.remove, id)
		}
	}
	return edit
}

func (e memberEdit) fields(name string) (fields []plan.Field) {
	for _, ref := range e.add {
		fields = append(fields, lifecycle.RefField(name, ref))
	}
	if len(e.remove) > 0 {
		fields = append(fields, plan.Field{Name: name, From: strings.Join(e.remove, ", ")})
	}
	return fields
}
