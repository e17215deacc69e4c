package engine

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
)

// Retag adds the step, if one is needed, that gives an EC2 resource the tags wanted.
func (d *Draft) Retag(kind, name, id string, want, have map[string]string) {
	if edit := tags.Diff(want, have); !edit.Empty() {
		d.Add(Step{
			Change: plan.Change{Action: plan.Update, Kind: kind, Name: name, ID: id, Fields: edit.Fields},
			Do:     EditTags(edit, id),
		})
	}
}

// EditTags returns the action that applies edit to EC2 resources.
func EditTags(edit tags.Edit, ids ...string) Action {
	return func(ctx context.Context, run *Run) error {
		if len(edit.Remove) > 0 { // With no tags, DeleteTags removes them all.
			keys := make([]types.Tag, len(edit.Remove))
			for i, key := range edit.Remove {
				keys[i].Key = aws.String(key)
			}
			if _, err := run.EC2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: ids, Tags: keys}); err != nil {
				return err
			}
		}
		if len(edit.Set) == 0 {
			return nil
		}
		_, err := run.EC2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: tags.ToEC2(edit.Set)})
		return err
	}
}
