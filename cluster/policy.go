package cluster

import (
	"errors"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/leftovers"
	"github.com/awsinfra/awsinfra/internal/naming"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/scope"
)

// Policy is an IAM policy. Its JSON is the policy document.
type Policy struct {
	Version   string      `json:"Version"`
	Statement []Statement `json:"Statement"`
}

// Statement is one statement of a [Policy].
type Statement struct {
	Sid      string   `json:"Sid"`
	Effect   string   `json:"Effect"`
	Action   []string `json:"Action"`
	Resource []string `json:"Resource"`
	// Condition maps an operator and then a key to the values that are allowed.
	Condition map[string]map[string][]string `json:"Condition,omitempty"`
}

// Actions lists every action that the policy allows under some condition, sorted.
func (p Policy) Actions() []string {
	var actions []string
	for _, statement := range p.Statement {
		actions = append(actions, statement.Action...)
	}
	return sorted.Set(actions)
}

// PolicyOptions tunes [IAMPolicy].
type PolicyOptions struct {
	// Region gives the partition, and the region of the ARNs. It is required.
	Region string
	// Roles are the ARNs of the roles in the spec's instance profiles, which a
	// profile's name does not tell. With none, any role may be passed to EC2.
	Roles []string
	// Delete is the options that deletes will use.
	Delete DeleteOptions
}

// IAMPolicy returns the least policy under which owner can plan, reconcile and
// delete spec. Actions that destroy are limited to what has the owner's tag,
// and to what the spec opts in to by ID. To drop something from a spec, keep
// the older policy until the pass that removes it is ready.
func IAMPolicy(owner scope.Owner, spec Spec, opts PolicyOptions) (Policy, error) {
	var noRegion error
	if opts.Region == "" {
		noRegion = check.Invalid("region", "is required")
	}
	if err := errors.Join(owner.Validate(), spec.Validate(), noRegion); err != nil {
		return Policy{}, err
	}
	p := spec.parts()
	w := policyWriter{
		PolicyOptions: opts, spec: spec, policy: Policy{Version: "2012-10-17"},
		left: sorted.Set(slices.Concat(networks.Actions(p.network), groups.Actions(p.groups), balancers.Actions(p.balancers), machines.Actions(p.machines))),
	}
	w.write(owner)
	return w.policy, nil
}

// policyWriter deals the actions out to statements.
type policyWriter struct {
	PolicyOptions
	spec   Spec
	policy Policy
	// left are the actions that no statement has taken yet.
	left []string
}

func (w *policyWriter) write(owner scope.Owner) {
	anything := []string{"*"}
	w.allow("PassRoles", w.take("iam:PassRole"), orElse(w.Roles, w.arn("iam", "", "role/*")),
		"iam:PassedToService", "ec2.amazonaws.com", "ec2.amazonaws.com.cn")
	w.allow("ReadImageParameters", w.take("ssm:"), w.parameters(), "")
	w.allow("UseVolumeKeys", w.take("kms:"), anything, "kms:ViaService", "ec2."+w.Region+".amazonaws.com")
	w.allow("Read", w.take("ec2:Describe", "ec2:Get", "elasticloadbalancing:Describe"), anything, "")

	creates := operations(matching(w.left, "ec2:Create", "ec2:Run", "ec2:Allocate", "ec2:Authorize"), "CreateTags", "CreateRoute")
	w.allow("TagOnCreate", matching(w.left, "ec2:CreateTags"), anything, "ec2:CreateAction", creates...)
	creates = operations(matching(w.left, "elasticloadbalancing:Create"), "CreateLoadBalancerListeners")
	w.allow("TagBalancersOnCreate", matching(w.left, "elasticloadbalancing:AddTags"), anything, "elasticloadbalancing:CreateAction", creates...)

	w.allow("TagUsersSubnets", matching(w.left, "ec2:CreateTags", "ec2:DeleteTags"), w.usersSubnets(), "")
	w.allow("KeepRulesInOthersGroups", matching(w.left, "ec2:Revoke"), w.othersGroups(), "")
	if w.spec.EmptyDefaultGroup { // That group has no tags, and no ID until its VPC exists.
		w.allow("EmptyDefaultGroup", matching(w.left, "ec2:Revoke"), []string{w.arn("ec2", w.Region, "security-group/*")}, "")
	}
	// A listener that someone else added has no tags, but its ARN holds its balancer's name.
	w.allow("RemoveListeners", w.take("elasticloadbalancing:DeleteListener"),
		[]string{w.arn("elasticloadbalancing", w.Region, "listener/*/"+naming.Pattern(owner)+"/*/*")}, "")
	w.allow("ChangeOwned", w.take(
		"ec2:Delete", "ec2:Detach", "ec2:Disassociate", "ec2:Release", "ec2:Revoke", "ec2:Terminate", "ec2:CreateTags",
		"elasticloadbalancing:Delete", "elasticloadbalancing:Deregister", "elasticloadbalancing:Detach",
		"elasticloadbalancing:RemoveTags", "elasticloadbalancing:AddTags",
	), anything, "aws:ResourceTag/"+tags.OwnerKey, tags.Identify(owner).Owner)
	// These also name resources of the user's, or ones that do not exist yet.
	w.allow("CreateAndConnect", w.take(""), anything, "")

	w.allow("CreateServiceRoles", []string{"iam:CreateServiceLinkedRole"}, anything, "iam:AWSServiceName", w.linkedServices()...)
	w.writeLeftovers()
}

func (w *policyWriter) writeLeftovers() {
	name := w.Delete.KubernetesCluster
	if name == "" {
		return
	}
	reads, tagged, interfaces := leftovers.Actions()
	w.allow("FindKubernetesLeftovers", reads, []string{"*"}, "")
	marks := leftovers.Of(name).Marks()
	for i, key := range sorted.Keys(marks) {
		w.allow("ClearKubernetesLeftovers"+string(rune('A'+i)), tagged, []string{"*"}, "aws:ResourceTag/"+key, marks[key])
	}
	w.allow("ClearCNIInterfaces", interfaces, []string{w.arn("ec2", w.Region, "network-interface/*")}, "")
}

// allow adds a statement, unless it would allow nothing. An empty key means no condition.
func (w *policyWriter) allow(sid string, actions, resources []string, key string, values ...string) {
	if len(actions) == 0 || len(resources) == 0 || key != "" && len(values) == 0 {
		return
	}
	statement := Statement{Sid: sid, Effect: "Allow", Action: actions, Resource: sorted.Set(resources)}
	if key != "" {
		statement.Condition = map[string]map[string][]string{"StringEquals": {key: values}}
	}
	w.policy.Statement = append(w.policy.Statement, statement)
}

// take is matching, and removes the actions from those that are left.
func (w *policyWriter) take(prefixes ...string) []string {
	taken := matching(w.left, prefixes...)
	w.left = slices.DeleteFunc(w.left, func(action string) bool { return slices.Contains(taken, action) })
	return taken
}

func (w *policyWriter) arn(service, region, resource string) string {
	return "arn:" + awsapi.Partition(w.Region) + ":" + service + ":" + region + ":*:" + resource
}

func (w *policyWriter) parameters() (arns []string) {
	for i := range w.spec.Machines {
		switch name := w.spec.Machines[i].Image.Parameter; {
		case strings.HasPrefix(name, "arn:"):
			arns = append(arns, name)
		case name != "":
			name, _, _ = strings.Cut(name, ":") // A version or label is no part of the ARN.
			arns = append(arns, w.arn("ssm", w.Region, "parameter/"+strings.TrimPrefix(name, "/")))
		case w.spec.Machines[i].Image.Family != "":
			arns = append(arns, w.arn("ssm", w.Region, "parameter/aws/service/*"))
		}
	}
	return arns
}

func (w *policyWriter) usersSubnets() (arns []string) {
	for _, subnet := range w.spec.Network.Subnets {
		if subnet.ID != "" && w.spec.Network.Discovery.Enabled {
			arns = append(arns, w.arn("ec2", w.Region, "subnet/"+subnet.ID))
		}
	}
	return arns
}

func (w *policyWriter) othersGroups() (arns []string) {
	for _, group := range w.spec.SecurityGroups {
		if group.ID != "" {
			arns = append(arns, w.arn("ec2", w.Region, "security-group/"+group.ID))
		}
	}
	return arns
}

// linkedServices are those that make a role for themselves when an account first uses them.
func (w *policyWriter) linkedServices() (services []string) {
	if len(w.spec.LoadBalancers) > 0 {
		services = append(services, "elasticloadbalancing.amazonaws.com")
	}
	if slices.ContainsFunc(w.spec.Machines, func(m Machine) bool { return m.Market == instance.Spot }) {
		services = append(services, "spot.amazonaws.com")
	}
	return services
}

// matching returns the actions that start with any of the prefixes.
func matching(actions []string, prefixes ...string) []string {
	return slices.DeleteFunc(slices.Clone(actions), func(action string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(action, prefix) })
	})
}

// operations drops the service from each action, and leaves some operations out.
func operations(actions []string, except ...string) (names []string) {
	for _, action := range actions {
		if _, name, _ := strings.Cut(action, ":"); !slices.Contains(except, name) {
			names = append(names, name)
		}
	}
	return names
}

func orElse(values []string, fallback string) []string {
	if len(values) == 0 {
		return []string{fallback}
	}
	return values
}
