package editsearch

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/examples/customkind/attachment"
	"github.com/awsinfra/awsinfra/examples/customkind/attachment/attachmenttest"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

const stackTag = "stack"

// takeOver releases the first build, and adopts it again as an import describes it, which may only write tags. It then
// edits that spec to the one of the build, so the scenario goes on from the same settings. It reports whether it can.
func (r *run) takeOver(b *build) bool {
	before := r.inventory()
	r.phase, r.onPass = "adoption", r.tracePass
	// A tag tells the service from what the user keeps.
	tagged, stack := b.spec, map[string]string{stackTag: owner.Name}
	tagged.Tags = tags.Merge(tagged.Tags, stack)
	must(r.repeat(patience, r.reconciling(tagged)))
	r.tagRules()
	rules, records := r.ownRules(), keep(r.lastSaves[1].Resources, func(entry scope.Resource) bool { return entry.Kind == kind.Record })
	release := func(ctx context.Context) (plan.Result, error) {
		return r.service.Release(ctx, r.account, cluster.ReleaseOptions{})
	}
	if result, err := r.repeat(patience, r.passing(release)); !result.Ready {
		r.fail(checkAdopts, "release, "+subjectOf(result, err), "it waits for %v, with the error: %v", result.Waits, err)
		return false
	}
	time.Sleep(age)
	// A release hands the user the tags on the user's subnet and the routes in the user's table, so no later delete may take them.
	for i, was := range r.stock {
		switch was.ID {
		case r.scene.subnet:
			r.stock[i].Tags = r.inventory().byID[was.ID].Tags
		case r.scene.routeTable:
			r.stock[i].Config = maps.Clone(r.inventory().byID[was.ID].Config)
			// A gateway endpoint's route is part of the endpoint, which is adopted.
			maps.DeleteFunc(r.stock[i].Config, func(_, target string) bool { return strings.HasPrefix(target, "vpce-") })
		}
	}

	imported, err := r.service.Import(r.ctx, owner, cluster.ImportOptions{
		VPCID: r.vpcOf(b.model), Tags: stack,
		NameOf: func(_, id string, _ map[string]string) string { return before.logicalName(id) },
	})
	r.tracef("IMPORT %s", must(json.Marshal(imported)))
	spec := imported.Spec
	for i := range spec.Machines {
		spec.Machines[i].UID = before.byID[spec.Machines[i].LaunchedID].Tags[uidTag]
	}
	first, unplanned := r.plan(spec)
	if others := keep(first.Changes, func(c plan.Change) bool { return c.Action != plan.Adopt && c.Kind != "tag" }); len(others) > 0 {
		r.fail(checkAdopts, string(others[0].Action)+" "+others[0].Kind, "the first plan has %v", others)
		return false
	}
	result, unready := r.repeat(patience, r.reconciling(spec))
	if err = cmp.Or(err, unplanned, unready); err != nil {
		r.fail(checkAdopts, subjectOf(result, err), "it waits for %v, with the error: %v", result.Waits, err)
		return false
	}
	time.Sleep(age)

	own := &edit{name: "edit to its own spec", spec: b.spec, from: []*build{b}, to: b}
	own.spec.Adopt = r.notAdopted(before)
	for _, record := range records {
		if !slices.ContainsFunc(spec.Adopt, func(entry scope.Adoption) bool { return entry.ID == record.ID }) {
			own.spec.Adopt = append(own.spec.Adopt, scope.Adoption{Kind: kind.Record, Name: record.Name, ID: record.ID})
		}
	}
	for _, rule := range rules {
		switch {
		case rule.Name == r.scene.group: // A rule in the user's group cannot be adopted, so the user revokes it and has it made again.
			in := &ec2.RevokeSecurityGroupIngressInput{GroupId: &r.scene.group, SecurityGroupRuleIds: []string{rule.ID}}
			must(ec2.NewFromConfig(r.cloud.AdminConfig()).RevokeSecurityGroupIngress(r.ctx, in))
		case !every(r.models, func(m model) bool { return !m.on["sharedGroup"] }): // In a shared group, only the listed rules are the owner's.
			own.spec.Adopt = append(own.spec.Adopt, rule)
		}
	}
	ready := r.perform(own, r.finish)
	time.Sleep(age)
	return ready
}

// tagRules gives listeners' rules the tag, which they do not get from a spec.
func (r *run) tagRules() {
	console := elbv2.NewFromConfig(r.cloud.AdminConfig())
	for _, lb := range r.cloud.Resources(awstest.KindLoadBalancer) {
		for _, l := range must(console.DescribeListeners(r.ctx, &elbv2.DescribeListenersInput{LoadBalancerArn: &lb.ID})).Listeners {
			for _, rule := range must(console.DescribeRules(r.ctx, &elbv2.DescribeRulesInput{ListenerArn: l.ListenerArn})).Rules {
				if !*rule.IsDefault {
					must(console.AddTags(r.ctx, &elbv2.AddTagsInput{
						ResourceArns: []string{*rule.RuleArn}, Tags: []elbv2types.Tag{{Key: aws.String(stackTag), Value: &owner.Name}},
					}))
				}
			}
		}
	}
}

func (r *run) ownRules() (entries []scope.Adoption) {
	for _, rule := range must(ec2.NewFromConfig(r.cloud.AdminConfig()).DescribeSecurityGroupRules(r.ctx, &ec2.DescribeSecurityGroupRulesInput{})).SecurityGroupRules {
		if name := ec2api.TagMap(rule.Tags)[nameTag]; name != "" {
			entries = append(entries, scope.Adoption{Kind: kind.Rule, Name: name, ID: *rule.SecurityGroupRuleId})
		}
	}
	return entries
}

func (r *run) vpcOf(m model) string {
	if m.VPC != "own" {
		return r.scene.vpc
	}
	return keep(r.cloud.Resources(awstest.KindVPC), func(vpc awstest.Resource) bool { return vpc.ID != r.scene.vpc })[0].ID
}

func (inv inventory) logicalName(id string) string {
	for _, r := range inv.list {
		if r.ID == id || path.Base(r.ID) == id {
			return r.Tags[nameTag]
		}
	}
	return ""
}

// notAdopted lists, as a user would by hand, what was the owner's and is not again: an import has only what serves the VPC.
func (r *run) notAdopted(before inventory) (entries []scope.Adoption) {
	for _, now := range r.cloud.Resources() {
		if name := before.byID[now.ID].Tags[nameTag]; name != "" && now.Tags[nameTag] == "" && now.Kind != awstest.KindVolume {
			entries = append(entries, scope.Adoption{Kind: kindOf(now), Name: name, ID: when(now.Kind == awstest.KindRole, path.Base(now.ID), now.ID)})
		}
	}
	return entries
}

func kindOf(r awstest.Resource) string {
	others := map[awstest.Kind]string{
		awstest.KindAddress: kind.ElasticIP, awstest.KindEndpoint: "vpc-endpoint", awstest.KindClassicLoadBalancer: kind.LoadBalancer,
		attachmenttest.Kind: attachment.Kind.Name,
	}
	return cmp.Or(others[r.Kind], string(r.Kind))
}

// isLeftByAdoption reports what the manual says that an adoption does not write, or that an adopted resource keeps.
func (r *run) isLeftByAdoption(d difference) bool {
	isOf := func(kinds ...awstest.Kind) bool {
		return slices.ContainsFunc(kinds, func(k awstest.Kind) bool { return strings.HasPrefix(d.label, "<"+string(k)+" ") })
	}
	dropsVolume := slices.ContainsFunc([]string{"unencrypted", "dataVolume", "snapshot", "rootVolume", "retain"}, r.drops)
	switch first := r.models[0]; {
	case strings.Contains(d.fact, " "+stackTag+"="), strings.HasPrefix(d.fact, "tag of ingress "), strings.HasPrefix(d.fact, "tag of egress "):
		return true
	case strings.Contains(d.label, " of instance in ") && strings.HasPrefix(d.fact, "size="): // A group keeps its root volume's.
		return first.Image == "kubernetes" || r.drops("rootVolume")
	case strings.HasPrefix(d.fact, "capacityPreference="), strings.HasPrefix(d.fact, "capacityReservation="): // Only a launch sets them.
		return r.drops("reservation")
	case strings.HasPrefix(d.label, "<route-table unnamed") && d.isExtra: // A release gives the routes in the user's table to the user.
		return first.on["usersTable"]
	case d.label == "<subnet 10.0.255.0/24>" && strings.HasPrefix(d.fact, "tag ") && d.isExtra: // And the tags on the user's subnet.
		return r.drops("usersSubnet")
	case strings.HasPrefix(d.fact, "tenancy="): // An adopted VPC keeps its own, and passes it on.
		return r.drops("dedicatedVPC")
	case dropsVolume && first.KeepUID && (isOf(awstest.KindVolume) || strings.HasPrefix(d.fact, "volume ")): // A machine keeps its own.
		return true
	case first.KeepUID && r.getsSelector() && isOf(awstest.KindInstance, awstest.KindVolume): // Its first one is taken on trust.
		return isOf(awstest.KindVolume) || strings.HasPrefix(d.fact, "image=") || strings.HasPrefix(d.fact, "volume ")
	case isOf(awstest.KindVolume, awstest.KindNetworkInterface):
		return strings.HasPrefix(d.fact, "tag ")
	case statesName.MatchString(d.fact): // With none in the spec, it may have any.
		return r.keepsChosenName(d)
	case isOf(awstest.KindHostedZone):
		return strings.HasPrefix(d.fact, "comment=")
	case isOf(awstest.KindDHCPOptions), strings.HasPrefix(d.fact, "dhcpOptions="): // The VPC had no other set to go back to.
		return r.drops("dhcpOptions")
	case isOf(awstest.KindAddress), strings.HasPrefix(d.fact, "address="), strings.Contains(d.fact, "<publicIP of address "): // A gateway keeps the user's.
		hasUsers := func(m model) bool { return m.NAT == "users" || m.NAT == "listed" && m.on["usersNATAddress"] }
		return hasUsers(first) && !every(r.models, hasUsers)
	case isOf(awstest.KindEndpoint) && strings.HasPrefix(d.fact, "policy="):
		return r.drops("endpointPolicy")
	}
	return false
}

// drops reports whether the first spec has a setting, and a later one lacks it.
func (r *run) drops(setting string) bool {
	return r.models[0].on[setting] && !every(r.models, func(m model) bool { return m.on[setting] })
}

// getsSelector reports whether the first spec gives an image's ID, and a later one a selector.
func (r *run) getsSelector() bool {
	hasID := func(m model) bool { return m.Image == "id" || m.Image == "other" }
	return hasID(r.models[0]) && !every(r.models, hasID)
}
