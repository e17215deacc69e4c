package scalinggroup

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/flight"
	"github.com/awsinfra/awsinfra/internal/tags"
)

// Search reports whether the owner has a group or, if thorough, a launch template with no group. When
// Auto Scaling fails, a template still shows it in use, so the answer is valid beside an error.
func (component) Search(ctx context.Context, r *engine.Reader, thorough bool) (bool, error) {
	var hasGroup, hasTemplate bool
	findGroup := func() (err error) { hasGroup, err = searchGroups(ctx, r); return err }
	findTemplate := func() error {
		held, err := templateSource.Holdings(nil)(ctx, r)
		hasTemplate = len(held) > 0
		return err
	}
	var err error
	if thorough {
		err = flight.All(findGroup, findTemplate)
	} else if err = findGroup(); err != nil {
		err = errors.Join(err, findTemplate())
	}
	return hasGroup || hasTemplate, err
}

func searchGroups(ctx context.Context, r *engine.Reader) (bool, error) {
	filter := types.Filter{Name: aws.String("tag:" + tags.OwnerKey), Values: []string{r.Identity.Owner}}
	if r.Identity.Owner == "" {
		filter = types.Filter{Name: aws.String("tag-key"), Values: []string{tags.OwnerKey}}
	}
	pages := autoscaling.NewDescribeAutoScalingGroupsPaginator(client(r), &autoscaling.DescribeAutoScalingGroupsInput{Filters: []types.Filter{filter}})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx, autoscaling.WithAPIOptions(awsapi.Impatient))
		if err != nil || len(page.AutoScalingGroups) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}
