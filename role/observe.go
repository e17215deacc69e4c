package role

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/flight"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/naming"
	"github.com/awsinfra/awsinfra/internal/resource"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
)

// component is the package as the engine sees it.
type component struct{}

// Kinds are the kinds of this package's status entries.
func (component) Kinds() []string { return []string{kind.Role, kind.InstanceProfile} }

// Basis returns the basis of an observation.
func (component) Basis(observed *Observed) *plan.Basis { return &observed.Basis }

// Adoptions returns the spec's.
func (component) Adoptions(spec Spec) []engine.Adoption { return engine.Adoptions("adopt", spec.Adopt) }

// roleKey is on the instance profile of an adopted role, and holds that role's name. IAM has no filter
// by tag, so the profile, which is in the owner's path, is the way to it. It is a stored format.
const roleKey = tags.Prefix + "role"

func pathOf(r *engine.Reader) string {
	if r.Identity.Owner == "" {
		return "/awsinfra/"
	}
	return naming.RolePath(r.Identity.Owner, r.Region)
}

// Observe reads the profiles first. One is made before its role and deleted after it, so their listing leads to all roles.
func (component) Observe(ctx context.Context, r *engine.Reader, spec Spec) (o Observed, err error) {
	o.Basis = r.Basis
	listed := map[string]Role{} // By their names in IAM.
	for _, role := range spec.Roles {
		listed[naming.Role(r.Owner, r.Region, role.Name)] = role
	}
	if o.Profiles, o.UntaggedProfiles, err = readProfiles(ctx, r, listed); err != nil {
		return o, err
	}
	if o.Roles, err = readRoles(ctx, r, o.Profiles, listed); err != nil {
		return o, err
	}
	err = flight.All(
		func() error {
			return flight.Each(o.Roles, func(i int, have ObservedRole) error {
				if have.Name == "" {
					return nil
				}
				return o.Roles[i].readPolicies(ctx, r, !spec.lists(have.Name))
			})
		},
		func() error {
			err := readOutdatedTags(ctx, r, spec, o)
			if err == nil && slices.ContainsFunc(o.Profiles, func(p ObservedProfile) bool { return !spec.lists(p.Name) }) {
				return readInstances(ctx, r, o.Profiles, spec.lists)
			}
			return err
		},
	)
	o.Profiles, o.UntaggedProfiles = byOwnership(slices.Concat(o.Profiles, o.UntaggedProfiles))
	return o, err
}

func readProfiles(ctx context.Context, r *engine.Reader, listed map[string]Role) (own, untagged []ObservedProfile, _ error) {
	pages := iam.NewListInstanceProfilesPaginator(client(r), &iam.ListInstanceProfilesInput{PathPrefix: aws.String(pathOf(r))})
	found, err := awsapi.Collect(ctx, pages, func(page *iam.ListInstanceProfilesOutput) []types.InstanceProfile { return page.InstanceProfiles })
	var all []ObservedProfile
	for _, raw := range found {
		p := ObservedProfile{ARN: aws.ToString(raw.Arn)}
		if len(raw.Roles) > 0 {
			p.RoleAWSName = aws.ToString(raw.Roles[0].RoleName)
		}
		if strings.Contains(p.ARN, pathOf(r)) && (r.Deleting || !r.Deleted(p.ARN)) {
			all = append(all, p)
		}
	}
	err = cmp.Or(err, flight.Each(all, func(i int, p ObservedProfile) error {
		if role, ok := listed[path.Base(p.ARN)]; ok && p.RoleAWSName != "" { // Its role's tags tell whose it is.
			all[i].Name = role.Name
			return nil
		}
		return all[i].readTags(ctx, r)
	}))
	own, untagged = byOwnership(all)
	return own, untagged, err
}

// byOwnership leaves out a profile that was gone when its tags were read.
func byOwnership(all []ObservedProfile) (own, untagged []ObservedProfile) {
	for _, p := range all {
		switch {
		case p.Name != "":
			own = append(own, p)
		case p.Tags != nil:
			untagged = append(untagged, p)
		}
	}
	return own, untagged
}

func (p *ObservedProfile) readTags(ctx context.Context, r *engine.Reader) error {
	out, err := client(r).GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: aws.String(path.Base(p.ARN))})
	if err != nil {
		return api.IgnoreAbsent(err)
	}
	p.Tags = tags.InRegion(r.Region, tagMap(awsapi.OrZero(out.InstanceProfile).Tags))
	// A role that was released and is adopted again brings its profile with it, whatever that one's tags.
	if _, adopting := r.ToAdopt(kind.Role)[p.RoleAWSName]; p.Name == "" || !adopting {
		p.Name = resource.Named{Kind: kind.InstanceProfile, ID: p.ARN, AWSName: path.Base(p.ARN), Tags: p.Tags}.LogicalName(r)
	}
	return nil
}

// readOutdatedTags reads a profile's tags if its role's are to change. The profile's change first, so otherwise they are right.
func readOutdatedTags(ctx context.Context, r *engine.Reader, spec Spec, o Observed) error {
	var outdated []string
	for i := range o.Roles {
		have := &o.Roles[i]
		if j := slices.IndexFunc(spec.Roles, func(role Role) bool { return role.Name == have.Name }); j >= 0 &&
			r.Identity.Differ(have.AWSName, spec.tagsOf(spec.Roles[j], r.Identity, r.Region), have.Tags) {
			outdated = append(outdated, have.Name)
		}
	}
	for i := range o.Profiles {
		if p := &o.Profiles[i]; slices.Contains(outdated, p.Name) {
			if err := p.readTags(ctx, r); err != nil {
				return err
			}
		}
	}
	return nil
}

// readInstances finds anyone's instances that have a profile which the spec no longer lists. One listing of the
// region's serves all the profiles, and works on emulators that lack the filter by profile.
func readInstances(ctx context.Context, r *engine.Reader, profiles []ObservedProfile, isListed func(string) bool) error {
	found, err := ec2api.Reservations(ctx, r, ec2api.Filter("instance-state-name", "pending", "running", "stopping", "stopped", "shutting-down"))
	byProfile := map[string][]ObservedInstance{}
	for _, reservation := range found {
		for _, in := range reservation.Instances {
			all, state, arn := ec2api.TagMap(in.Tags), awsapi.OrZero(in.State).Name, aws.ToString(awsapi.OrZero(in.IamInstanceProfile).Arn)
			if member := all[tags.MemberKey] == r.Identity.Owner; state != "terminated" {
				byProfile[arn] = append(byProfile[arn], ObservedInstance{
					ID: aws.ToString(in.InstanceId), Owned: member || r.Identity.Owns(all), Member: member, ShuttingDown: state == "shutting-down",
				})
			}
		}
	}
	for i := range profiles {
		if p := &profiles[i]; !isListed(p.Name) {
			p.Instances = byProfile[p.ARN]
			sorted.By(p.Instances, func(in ObservedInstance) string { return in.ID })
		}
	}
	return err
}

// readRoles reads, but for their policies, all that the profiles, the spec and the status lead to.
func readRoles(ctx context.Context, r *engine.Reader, profiles []ObservedProfile, listed map[string]Role) ([]ObservedRole, error) {
	names := sorted.Keys(r.ToAdopt(kind.Role))
	for awsName, role := range listed {
		if !slices.ContainsFunc(profiles, func(p ObservedProfile) bool { return p.Name == role.Name && p.RoleAWSName != "" }) {
			names = append(names, awsName)
		}
	}
	for _, p := range profiles {
		names = append(names, cmp.Or(p.RoleAWSName, p.Tags[roleKey], path.Base(p.ARN)))
	}
	for _, record := range r.Status.Resources {
		if record.Kind == kind.Role && record.ID != "" {
			names = append(names, record.ID)
		}
	}
	if len(listed) == 0 { // Someone may have deleted a profile.
		pages := iam.NewListRolesPaginator(client(r), &iam.ListRolesInput{PathPrefix: aws.String(pathOf(r))})
		inPath, err := awsapi.Collect(ctx, pages, func(page *iam.ListRolesOutput) []types.Role { return page.Roles })
		if err != nil {
			return nil, err
		}
		for _, raw := range inPath {
			if strings.HasPrefix(aws.ToString(raw.Path), pathOf(r)) {
				names = append(names, aws.ToString(raw.RoleName))
			}
		}
	}
	names = sorted.Set(names)
	all := make([]ObservedRole, len(names))
	err := flight.Each(names, func(i int, name string) error {
		out, err := client(r).GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
		if err == nil && out.Role != nil && (r.Deleting || !r.Deleted(name)) {
			all[i] = observeRole(r, *out.Role)
		}
		return api.IgnoreAbsent(err)
	})
	return slices.DeleteFunc(all, func(have ObservedRole) bool { return have.AWSName == "" }), err
}

func observeRole(r *engine.Reader, raw types.Role) ObservedRole {
	have := ObservedRole{
		AWSName: aws.ToString(raw.RoleName), ARN: aws.ToString(raw.Arn), TrustPolicy: decoded(raw.AssumeRolePolicyDocument),
		PermissionsBoundary: aws.ToString(awsapi.OrZero(raw.PermissionsBoundary).PermissionsBoundaryArn),
	}
	have.Tags = r.Claim(have.AWSName, tags.InRegion(r.Region, tagMap(raw.Tags)))
	named := resource.Named{Kind: kind.Role, ID: have.AWSName, AWSName: have.AWSName, Tags: have.Tags}
	if have.Name = named.LogicalName(r); have.Name != "" {
		parsed, _ := arn.Parse(have.ARN) // A new role's may hold its unique ID for a moment.
		r.SawAccount(parsed.AccountID)
	}
	return have
}

func (have *ObservedRole) readPolicies(ctx context.Context, r *engine.Reader, withProfiles bool) error {
	name := &have.AWSName
	err := flight.All(
		func() error {
			pages := iam.NewListRolePoliciesPaginator(client(r), &iam.ListRolePoliciesInput{RoleName: name})
			names, err := awsapi.Collect(ctx, pages, func(page *iam.ListRolePoliciesOutput) []string { return page.PolicyNames })
			documents := make([]string, len(names))
			err = cmp.Or(err, flight.Each(names, func(i int, policy string) error {
				out, err := client(r).GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: name, PolicyName: &policy})
				documents[i] = decoded(awsapi.OrZero(out).PolicyDocument)
				return err
			}))
			have.InlinePolicies = map[string]string{}
			for i, policy := range names {
				have.InlinePolicies[policy] = documents[i]
			}
			return err
		},
		func() error {
			pages := iam.NewListAttachedRolePoliciesPaginator(client(r), &iam.ListAttachedRolePoliciesInput{RoleName: name})
			found, err := awsapi.Collect(ctx, pages, func(page *iam.ListAttachedRolePoliciesOutput) []types.AttachedPolicy { return page.AttachedPolicies })
			for _, policy := range found {
				have.AttachedPolicies = sorted.Set(append(have.AttachedPolicies, aws.ToString(policy.PolicyArn)))
			}
			return err
		},
		func() error {
			if !withProfiles {
				return nil
			}
			pages := iam.NewListInstanceProfilesForRolePaginator(client(r), &iam.ListInstanceProfilesForRoleInput{RoleName: name})
			found, err := awsapi.Collect(ctx, pages, func(page *iam.ListInstanceProfilesForRoleOutput) []types.InstanceProfile {
				return page.InstanceProfiles
			})
			for _, p := range found {
				have.ProfileARNs = sorted.Set(append(have.ProfileARNs, aws.ToString(p.Arn)))
			}
			return err
		},
	)
	have.Partial = err != nil
	return api.IgnoreAbsent(err)
}

// Survey reads all the owner's roles, and returns the decision to delete them.
func (c component) Survey(ctx context.Context, r *engine.Reader) (engine.Decision, error) {
	o, err := c.Observe(ctx, r, Spec{})
	return func(d *engine.Draft) { c.Diff(d, Spec{Prune: true}, o) }, err
}

var iamName = regexp.MustCompile(`^[\w+=,.@-]{1,64}$`)

// Adoptable lists the kinds that a spec may adopt.
func (component) Adoptable() []resource.Adoptable {
	return []resource.Adoptable{{Kind: kind.Role, ValidID: iamName.MatchString, Example: "web-servers", Tagger: roles.Tagger}}
}

// Holdings lists the roles and instance profiles that have the owner's tags. A profile is released after its role, as it leads there.
func (component) Holdings(ctx context.Context, r *engine.Reader) (holdings []resource.Holding, _ error) {
	found, _, err := readProfiles(ctx, r, nil)
	if err != nil {
		return nil, err
	}
	all, err := readRoles(ctx, r, found, nil)
	profileOf := map[[2]string]string{}
	for _, p := range found {
		if profileOf[[2]string{p.Tags[tags.OwnerKey], p.Name}] = p.ARN; r.Holds(p.ARN, p.Tags) {
			holdings = append(holdings, resource.Holding{Kind: kind.InstanceProfile, ID: p.ARN, Tags: p.Tags, Tagger: profiles.Tagger})
		}
	}
	for _, have := range all {
		if have.Name != "" && r.Holds(have.AWSName, have.Tags) {
			parent := profileOf[[2]string{have.Tags[tags.OwnerKey], have.Name}]
			holdings = append(holdings, resource.Holding{Kind: kind.Role, ID: have.AWSName, Tags: have.Tags, ParentID: parent, Tagger: roles.Tagger})
		}
	}
	return holdings, err
}

// InventoryCalls lists the reads of Holdings.
func (component) InventoryCalls() []awsapi.Call {
	return api.Calls(awsapi.Reads, "ListInstanceProfiles", "GetInstanceProfile", "ListRoles", "GetRole")
}
