package securitygroup

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/blockers"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
)

// newGroup is a group that the plan creates.
type newGroup struct {
	vpc         plan.Reference
	awsName     string
	description string
	tags        map[string]string
}

func (g newGroup) create(ctx context.Context, run *engine.Run) error {
	vpcID := run.ID(g.vpc)
	out, err := run.EC2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		VpcId: aws.String(vpcID), GroupName: aws.String(g.awsName), Description: aws.String(g.description),
		TagSpecifications: tags.OnCreate(g.tags, types.ResourceTypeSecurityGroup),
	})
	if awsapi.HasCode(err, "InvalidGroup.Duplicate") {
		return g.checkNamesake(ctx, run, vpcID)
	}
	if err != nil {
		return err
	}
	return run.Created(aws.ToString(out.GroupId), engine.Attributes(engine.AttrVPC, vpcID))
}

// checkNamesake tells an earlier create of the same group from someone else's use of its name.
func (g newGroup) checkNamesake(ctx context.Context, run *engine.Run, vpcID string) error {
	namesakes, err := readNamed(ctx, run.Reader, g.awsName, vpcID)
	for _, other := range namesakes {
		if !run.Identity.Manages(other.Tags) {
			return awserrors.Conflict.Errorf("%s has the name %q in %s, but not the owner's tags", other.ID, g.awsName, vpcID)
		}
	}
	wait := run.Unconfirmed()
	if err != nil {
		return err
	}
	return wait
}

func deleteGroup(g ObservedGroup) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		_, err := run.EC2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: aws.String(g.ID)})
		return blockers.OfGroup(ctx, run, g.ID, err)
	}
}

func emptyNewDefaultGroup(vpc plan.Reference) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		items, err := readNamed(ctx, run.Reader, defaultGroupName, run.ID(vpc))
		if err != nil {
			return err
		}
		if len(items) == 0 {
			return engine.Wait("reads do not show it yet")
		}
		group := groupOf(items[0], &taggedRules{})
		for _, dir := range directions() {
			if err := sideOf(defaultLogicalName, group.ID, dir).revoke(ctx, run, group.grants(dir)); err != nil {
				return err
			}
		}
		return nil
	}
}
