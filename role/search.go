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
)

// Search reports whether the owner's path has an instance profile or, if thorough,
// a role whose profile someone has deleted. Its answer is valid beside an error.
func (component) Search(ctx context.Context, r *engine.Reader, thorough bool) (bool, error) {
	impatient, prefix := iam.WithAPIOptions(awsapi.Impatient), pathOf(r)
	var hasProfile, hasRole bool
	err := flight.All(
		func() error {
			pages := iam.NewListInstanceProfilesPaginator(client(r), &iam.ListInstanceProfilesInput{PathPrefix: &prefix})
			for pages.HasMorePages() && !hasProfile {
				page, err := pages.NextPage(ctx, impatient)
				if err != nil {
					return err
				}
				hasProfile = slices.ContainsFunc(page.InstanceProfiles, func(p types.InstanceProfile) bool {
					return strings.Contains(aws.ToString(p.Arn), prefix)
				})
			}
			return nil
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
	return strings.Contains(arn, ":instance-profile"+pathOf(r))
}
