package capi

import (
	"regexp"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/examples/infractl/internal/document"
)

const (
	kindControllerIdentity = "AWSClusterControllerIdentity"
	kindRoleIdentity       = "AWSClusterRoleIdentity"
	kindStaticIdentity     = "AWSClusterStaticIdentity"

	// The bounds of a session's length, in seconds.
	minSession, maxSession = 900, 43200
)

var (
	roleARN     = regexp.MustCompile(`^arn:[a-z-]+:iam::\d{12}:role/\S+$`)
	sessionName = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)
)

// Role is a role to assume, with the fields of an AWSClusterRoleIdentity.
type Role struct {
	RoleARN         string `json:"roleARN"`
	ExternalID      string `json:"externalID,omitempty"`
	SessionName     string `json:"sessionName,omitempty"`
	DurationSeconds int32  `json:"durationSeconds,omitempty"`
	// InlinePolicy and PolicyARNs limit the session to less than the role may do.
	InlinePolicy string   `json:"inlinePolicy,omitempty"`
	PolicyARNs   []string `json:"policyARNs,omitempty"`
}

// Check reports the role's faults at v, where it was written.
func (r Role) Check(v *document.Value) {
	if !roleARN.MatchString(r.RoleARN) {
		v.Get("roleARN").Errorf("%q is not the ARN of a role", r.RoleARN)
	}
	if r.SessionName != "" && !sessionName.MatchString(r.SessionName) {
		v.Get("sessionName").Errorf("%q is not 2 to 64 letters, digits and signs of _+=,.@-", r.SessionName)
	}
	if r.DurationSeconds != 0 && (r.DurationSeconds < minSession || r.DurationSeconds > maxSession) {
		v.Get("durationSeconds").Errorf("%d is not from %d to %d", r.DurationSeconds, minSession, maxSession)
	}
}

// readIdentity returns the roles that lead to the cluster's account, in the order in which they are assumed.
func (cl *Cluster) readIdentity() (roles []Role) {
	cl.refuseStrayAccountFields()
	for ref := cl.aws.Get("spec", "identityRef"); ref.Present(); {
		identity := cl.followIdentity(ref)
		if identity == nil {
			break
		}
		spec := identity.Get("spec")
		cl.checkNamespace(spec.Get("allowedNamespaces"))
		if identity.kind == kindControllerIdentity {
			break
		}
		role := Role{
			RoleARN: spec.Get("roleARN").Text(), ExternalID: spec.Get("externalID").Text(),
			SessionName: spec.Get("sessionName").Text(), DurationSeconds: spec.Get("durationSeconds").Int(),
			InlinePolicy: spec.Get("inlinePolicy").Text(), PolicyARNs: spec.Get("policyARNs").Texts(),
		}
		role.Check(spec)
		roles, ref = slices.Insert(roles, 0, role), spec.Get("sourceIdentityRef")
	}
	for _, o := range cl.objects.ofKind(kindRoleIdentity, kindControllerIdentity) {
		if o.used {
			skipAll(o.Value, "apiVersion", "kind", "metadata", "status")
			refuseUnread(o.Value)
		}
	}
	return roles
}

// refuseStrayAccountFields keeps a misspelt or misplaced field from sending even a delete to another account or region.
func (cl *Cluster) refuseStrayAccountFields() {
	spec := cl.aws.Get("spec")
	for _, v := range slices.Concat(cl.aws.Fields(), spec.Fields()) {
		key := strings.ToLower(v.Key())
		if (key == "region" || strings.HasPrefix(key, "identity")) && v != spec.At("region") && v != spec.At("identityRef") {
			v.Errorf("is not acted on, and may change the account or the region; write spec.identityRef and spec.region")
		}
	}
}

// followIdentity returns nil for the caller's own credentials, unless the input describes them, and after a fault.
func (cl *Cluster) followIdentity(ref *document.Value) *object {
	kindField, name := ref.Get("kind"), ref.Get("name")
	kind := choose(kindField, map[string]string{
		kindControllerIdentity: kindControllerIdentity, kindRoleIdentity: kindRoleIdentity, kindStaticIdentity: kindStaticIdentity,
	})
	skipAll(ref, "apiVersion", "namespace") // An identity is in no namespace.
	withName := func(kinds ...string) []*object {
		return slices.DeleteFunc(cl.objects.ofKind(kinds...), func(o *object) bool { return o.name() != name.Text() })
	}
	if !kindField.Present() && name.Text() == "default" && len(withName(kindRoleIdentity, kindStaticIdentity)) == 0 {
		kind = kindControllerIdentity // That is its only name.
	}
	found := withName(kind)
	switch named := name.Text(); {
	case kind == "":
		kindField.Errorf("is required")
	case kind == kindStaticIdentity:
		kindField.Errorf("an %s keeps its keys in a Secret, which is not read; run with those keys as your credentials, and drop this reference", kind)
	case len(found) > 1:
		found[1].Errorf("is given twice, first at %s", found[0].Where())
	case len(found) == 1 && found[0].used:
		ref.Errorf("leads back to %q, so no identity is the first", named)
	case len(found) == 1:
		found[0].used = true
		return found[0]
	case kind == kindRoleIdentity:
		name.Errorf("the input has no %s %q, which tells the cluster's account; add it to the input", kind, named)
	}
	return nil
}

// checkNamespace refuses a cluster that an identity's own restriction does not show to be allowed.
func (cl *Cluster) checkNamespace(allowed *document.Value) {
	list, selects := allowed.Get("list").Texts(), len(allowed.Get("selector").Unread()) > 0
	allowed.Get("selector").Skip()
	switch {
	case slices.Contains(list, cl.Owner.Namespace):
	case selects:
		allowed.Errorf("has a selector, which only Kubernetes can evaluate; add the namespace %q to its list", cl.Owner.Namespace)
	case len(list) > 0:
		allowed.Errorf("does not list the namespace %q", cl.Owner.Namespace)
	}
}
