package role

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/flight"
	"github.com/awsinfra/awsinfra/scope"
)

// A delete reads the tags of all the account's instance profiles, to find the adopted ones. A status
// entry keeps the outcome for a window, so that not every pass does. Its names are a stored format.
const kindSearch, searchName, attrFound = "profile-search", "account", "found"

// Survey reads all the owner's roles, and returns the decision to delete them.
func (c component) Survey(ctx context.Context, r *engine.Reader) (engine.Decision, error) {
	record, _ := r.Recorded(kindSearch, searchName)
	q := profileQuery{arns: strings.Fields(record.Attributes[attrFound]), everywhere: !r.Pending(record)}
	o, err := observe(ctx, r, Spec{}, q)
	if q.everywhere {
		var found []string
		for _, p := range o.Profiles {
			if !isInPath(r, p.ARN) {
				found = append(found, p.ARN)
			}
		}
		record = scope.Resource{
			Kind: kindSearch, Name: searchName, PendingSince: r.Now.Unix(), Attributes: engine.Attributes(attrFound, strings.Join(found, " ")),
		}
	}
	return func(d *engine.Draft) {
		c.Diff(d, Spec{Prune: true}, o)
		d.KeepUntilReady(record)
	}, err
}

// Search reports whether the owner's path has an instance profile. If thorough, it also looks for an
// adopted profile, and for a role whose profile someone has deleted. Its answer is valid beside an error.
func (component) Search(ctx context.Context, r *engine.Reader, thorough bool) (bool, error) {
	impatient, prefix := iam.WithAPIOptions(awsapi.Impatient), pathOf(r)
	var hasProfile, hasRole bool
	err := flight.All(
		func() error {
			q := profileQuery{everywhere: thorough}
			all, err := listProfiles(ctx, r, q.prefix(r), impatient)
			hasProfile = slices.ContainsFunc(all, func(p ObservedProfile) bool { return isInPath(r, p.ARN) })
			if err != nil || hasProfile || !thorough {
				return err
			}
			own, _, err := q.identify(ctx, r, all)
			hasProfile = len(own) > 0
			return err
		},
		func() error {
			pages := iam.NewListRolesPaginator(client(r), &iam.ListRolesInput{PathPrefix: &prefix})
			for thorough && pages.HasMorePages() && !hasRole {
				page, err := pages.NextPage(ctx, impatient)
				if err != nil {
					return err
				}
				hasRole = slices.ContainsFunc(page.Roles, func(role types.Role) bool {
					return strings.HasPrefix(aws.ToString(role.Path), prefix)
				})
			}
			return nil
		},
	)
	return hasProfile || hasRole, err
}

// IsOwnProfile reports whether the ARN of an instance profile is in the owner's path.
func (component) IsOwnProfile(r *engine.Reader, arn string) bool {
	return isInPath(r, arn)
}
