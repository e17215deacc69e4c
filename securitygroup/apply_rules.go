package securitygroup

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
)

// maxBatch is the most rules in one call. It exceeds what a group holds at the
// default quota, and keeps a request with the longest descriptions near 100 kB.
const maxBatch = 200

func (s side) authorize(ctx context.Context, run *engine.Run, grants []Grant) error {
	id, marks := aws.String(run.ID(s.group)), tags.OnCreate(s.marks, types.ResourceTypeSecurityGroupRule)
	return inBatches(grants, func(batch []Grant) (err error) {
		if s.dir == egress {
			_, err = run.EC2.AuthorizeSecurityGroupEgress(ctx, &ec2.AuthorizeSecurityGroupEgressInput{
				GroupId: id, IpPermissions: ToIPPermissions(batch), TagSpecifications: marks,
			})
		} else {
			_, err = run.EC2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{
				GroupId: id, IpPermissions: ToIPPermissions(batch), TagSpecifications: marks,
			})
		}
		return err
	})
}

// authorizeWith returns the action that authorizes known grants, and those to groups created in this pass.
func (s side) authorizeWith(known, unborn []Grant) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		grants := slices.Clone(known)
		for _, g := range unborn {
			g.GroupID = run.ID(plan.Reference{Kind: kind.SecurityGroup, Name: g.GroupID})
			grants = append(grants, g)
		}
		return s.authorize(ctx, run, grants)
	}
}

// doubtingPeers is for rules with peers given by ID. Lag gives the same code as
// a peer that does not exist, but not for a whole window.
func doubtingPeers(do engine.Action) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		err := do(ctx, run)
		if awsapi.HasCode(err, "InvalidGroup.NotFound") && run.Stalled() {
			conflict := awserrors.Split(err)[0]
			conflict.Kind = awserrors.Conflict
			return conflict
		}
		return err
	}
}

// recording notes in the status that do has put rules in someone else's group.
func (s side) recording(do engine.Action) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		if err := do(ctx, run); err != nil {
			return err
		}
		return run.Created(s.group.ID, nil)
	}
}

func (s side) revoke(ctx context.Context, run *engine.Run, grants []ObservedGrant) error {
	var ids []string
	var described []Grant
	for _, g := range grants {
		if s.byID && tagged(g) {
			ids = append(ids, g.OwnedID)
		} else {
			described = append(described, g.Grant)
		}
	}
	if err := inBatches(ids, func(batch []string) error { return s.sendRevoke(ctx, run, batch, nil) }); err != nil {
		return err
	}
	return inBatches(described, func(batch []Grant) error { return s.sendRevoke(ctx, run, nil, ToIPPermissions(batch)) })
}

func (s side) sendRevoke(ctx context.Context, run *engine.Run, ruleIDs []string, permissions []types.IpPermission) error {
	id := aws.String(run.ID(s.group))
	var missed []types.IpPermission // A default VPC reports these instead of failing.
	if s.dir == egress {
		out, err := run.EC2.RevokeSecurityGroupEgress(ctx, &ec2.RevokeSecurityGroupEgressInput{
			GroupId: id, SecurityGroupRuleIds: ruleIDs, IpPermissions: permissions,
		})
		if err != nil {
			return err
		}
		missed = out.UnknownIpPermissions
	} else {
		out, err := run.EC2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{
			GroupId: id, SecurityGroupRuleIds: ruleIDs, IpPermissions: permissions,
		})
		if err != nil {
			return err
		}
		missed = out.UnknownIpPermissions
	}
	if len(missed) > 0 {
		return readAgain()
	}
	return nil
}

func (s side) redescribe(ctx context.Context, run *engine.Run, grants []Grant) error {
	id := aws.String(run.ID(s.group))
	return inBatches(grants, func(batch []Grant) (err error) {
		if s.dir == egress {
			_, err = run.EC2.UpdateSecurityGroupRuleDescriptionsEgress(ctx, &ec2.UpdateSecurityGroupRuleDescriptionsEgressInput{
				GroupId: id, IpPermissions: ToIPPermissions(batch),
			})
		} else {
			_, err = run.EC2.UpdateSecurityGroupRuleDescriptionsIngress(ctx, &ec2.UpdateSecurityGroupRuleDescriptionsIngressInput{
				GroupId: id, IpPermissions: ToIPPermissions(batch),
			})
		}
		return err
	})
}

// inBatches stops at the first batch that fails. One rule that is there
// already, or is gone, fails its whole batch, so that never means done.
func inBatches[T any](items []T, send func([]T) error) error {
	for batch := range slices.Chunk(items, maxBatch) {
		switch err := send(batch); {
		case awsapi.HasCode(err, "InvalidPermission.Duplicate", "InvalidPermission.NotFound", "InvalidSecurityGroupRuleId.NotFound"):
			return readAgain()
		case err != nil:
			return err
		}
	}
	return nil
}

func readAgain() error {
	return engine.Wait("the rules are not as the last read showed; reading again")
}
