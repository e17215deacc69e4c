package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/scope"
)

// The status records where its resources are. Elsewhere they would all look
// absent: a pass would build them a second time, or "delete" nothing.
const (
	accountName = "aws"
	attrRegion  = "region"
)

func (r *Reader) recordedAccount() scope.Resource {
	return r.records[recordKey{kind.Account, accountName}]
}

func (r *Reader) checkRegion() error {
	if recorded := r.recordedAccount().Attributes[attrRegion]; recorded != "" && recorded != r.Basis.Region {
		return awserrors.Conflict.Errorf("the status is of region %q, but the config is for %q", recorded, r.Basis.Region)
	}
	return nil
}

func (r *Reader) checkAccount() error {
	if recorded, seen := r.recordedAccount().ID, r.seenAccount(); recorded != "" && seen != "" && recorded != seen {
		return awserrors.Conflict.Errorf("the status is of account %q, but the credentials are for %q", recorded, seen)
	}
	return nil
}

// confirmAccount asks for the account when no reply has shown it, which is just
// what the wrong account looks like. The call needs no permission.
func (r *Reader) confirmAccount(ctx context.Context) error {
	if r.recordedAccount().ID == "" || r.seenAccount() != "" {
		return nil
	}
	identity, err := r.STS.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return awserrors.Classify(err)
	}
	r.SawAccount(aws.ToString(identity.Account))
	return r.checkAccount()
}

// stampAccount adds the region and account to records, unless there are no others.
func (r *Reader) stampAccount(records map[recordKey]scope.Resource) {
	key := recordKey{kind.Account, accountName}
	if delete(records, key); len(records) > 0 {
		records[key] = scope.Resource{
			Kind: key.kind, Name: key.name, ID: cmp.Or(r.recordedAccount().ID, r.seenAccount()),
			Attributes: Attributes(attrRegion, r.Basis.Region),
		}
	}
}

// explain classifies the failure of a pass's reads. The SDK has no error type
// for missing credentials, which would otherwise be retried for ever.
func (rt *Runtime) explain(ctx context.Context, err error) error {
	provider := rt.config.Credentials
	unanswered := !slices.ContainsFunc(awserrors.Split(err), func(e *awserrors.Error) bool { return e.Kind != "" || e.Code != "" })
	if unanswered && provider != nil && !aws.IsCredentialsProvider(provider, aws.AnonymousCredentials{}) {
		if _, err := provider.Retrieve(ctx); err != nil && ctx.Err() == nil {
			return awserrors.Denied.Errorf("no AWS credentials: %w", err)
		}
	}
	return awserrors.Classify(err)
}
