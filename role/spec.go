package role

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/policydoc"
	"github.com/awsinfra/awsinfra/internal/resource"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/scope"
)

// Spec lists the roles of one owner and part.
type Spec struct {
	// Roles may be empty only with Prune.
	Roles []Role `json:"roles,omitempty"`
	// Tags go on every role and instance profile.
	Tags map[string]string `json:"tags,omitempty"`
	// Prune deletes the part's roles that are not listed, once no instance has them. Without it they are drift.
	Prune bool `json:"prune,omitempty"`
	// Adopt lists existing roles, by their names in IAM, to take over in place of creating them.
	// Each gets an instance profile of the owner's, beside those that it is in.
	Adopt []scope.Adoption `json:"adopt,omitempty"`
}

// Role is an IAM role with its instance profile. All but its name changes in place.
type Role struct {
	// Name is the logical name.
	Name string `json:"name"`
	// TrustPolicy is a document in JSON. The default lets EC2 assume the role.
	TrustPolicy string `json:"trustPolicy,omitempty"`
	// InlinePolicies has documents in JSON, by name.
	InlinePolicies map[string]string `json:"inlinePolicies,omitempty"`
	// AttachedPolicies are the ARNs of managed policies, which are never changed or deleted.
	AttachedPolicies []string `json:"attachedPolicies,omitempty"`
	// PermissionsBoundary is the ARN of a managed policy. If it is not set, a role keeps the one that it has.
	PermissionsBoundary string `json:"permissionsBoundary,omitempty"`
	// Tags win over the spec's.
	Tags map[string]string `json:"tags,omitempty"`
}

// AWS's limits, and what leaves room for them in the tag that lists a role's policies.
const (
	maxInlineSize          = 10240
	maxInline, maxAttached = 15, 10
)

var (
	policyARN  = regexp.MustCompile(`^arn:aws[a-z-]*:iam::(aws|\d{12}):policy/([!-~]*/)?[\w+=,.@-]+$`)
	policyName = regexp.MustCompile(`^[\w+=,.@-]{1,128}$`)
)

// Validate lists every bad field by its path. It makes no call.
func (s Spec) Validate() error {
	root, names := check.Root(), map[string]bool{}
	if len(s.Roles) == 0 && !s.Prune {
		root.Field("roles").Errorf("needs at least one role, unless prune is set")
	}
	tags.ValidatePlain(root.Field("tags"), s.Tags)
	for i, r := range s.Roles {
		p := root.Field("roles").Index(i)
		p.Field("name").UniqueName(r.Name, names)
		tags.ValidatePlain(p.Field("tags"), r.Tags, s.Tags)
		r.validatePolicies(p)
	}
	resource.ValidateAdoptions(root.Field("adopt"), s.Adopt, component{}.Adoptable())
	return root.Err()
}

func (r Role) validatePolicies(p check.Path) {
	document := func(p check.Path, text string, isTrust bool) {
		switch err := policydoc.Validate(text); {
		case err != nil:
			p.Errorf("%w", err)
		case isTrust && !policydoc.HasPrincipals(text):
			p.Errorf("needs a Principal in each statement")
		case !isTrust && policydoc.HasPrincipals(text):
			p.Errorf("has a Principal, which only a trust policy takes")
		}
	}
	managed := func(p check.Path, arn string) {
		if !policyARN.MatchString(arn) {
			p.Errorf("%q is not the ARN of a policy, such as arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore", arn)
		}
	}
	if r.TrustPolicy != "" {
		document(p.Field("trustPolicy"), r.TrustPolicy, true)
	}
	size := 0
	for _, name := range sorted.Keys(r.InlinePolicies) {
		if !policyName.MatchString(name) {
			p.Field("inlinePolicies").Key(name).Errorf("needs a name of at most 128 letters, digits and _+=,.@-")
		}
		document(p.Field("inlinePolicies").Key(name), r.InlinePolicies[name], false)
		size += len(strings.Join(strings.Fields(r.InlinePolicies[name]), ""))
	}
	if size > maxInlineSize || len(r.InlinePolicies) > maxInline {
		p.Field("inlinePolicies").Errorf("has %d policies of %d characters; the most is %d of %d", len(r.InlinePolicies), size, maxInline, maxInlineSize)
	}
	for i, arn := range r.AttachedPolicies {
		managed(p.Field("attachedPolicies").Index(i), arn)
	}
	if n := len(sorted.Set(r.AttachedPolicies)); n > maxAttached {
		p.Field("attachedPolicies").Errorf("has %d policies; the most is %d", n, maxAttached)
	}
	if r.PermissionsBoundary != "" {
		managed(p.Field("permissionsBoundary"), r.PermissionsBoundary)
	}
}

func (s Spec) lists(name string) bool {
	return slices.ContainsFunc(s.Roles, func(role Role) bool { return role.Name == name })
}

func (r Role) trustPolicy(region string) string {
	principal := "ec2.amazonaws.com"
	if awsapi.Partition(region) == "aws-cn" {
		principal += ".cn"
	}
	return cmp.Or(r.TrustPolicy, `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"`+principal+`"},"Action":"sts:AssumeRole"}]}`)
}

func (s Spec) tagsOf(r Role, id tags.Identity, region string) map[string]string {
	return tags.Merge(id.For(r.Name, s.Tags, r.Tags), map[string]string{tags.RegionKey: region})
}
