package instance

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/launch"
	"github.com/awsinfra/awsinfra/internal/tags"
)

// edit changes an instance's tags and metadata options. They are one step
// because, while the metadata service serves tags, AWS refuses some keys.
type edit struct {
	id string
	// metadata is nil if it stays as it is.
	metadata    *Metadata
	oldMetadata Metadata
	tags        tags.Edit
	// retag is the step that would change only the tags.
	retag engine.Step
}

func (e edit) calls() []awsapi.Call {
	return slices.Concat(e.retag.Calls, awsapi.When(e.metadata != nil, setMetadataCalls))
}

func (e edit) apply(ctx context.Context, run *engine.Run) error {
	actions := []engine.Action{e.setTags, e.setMetadata}
	if e.metadata != nil && !e.metadata.Tags {
		slices.Reverse(actions)
	}
	for _, do := range actions {
		if err := do(ctx, run); err != nil {
			return unlessLagging(run, err)
		}
	}
	return nil
}

func (e edit) setTags(ctx context.Context, run *engine.Run) error {
	err := e.retag.Do(ctx, run)
	for key := range e.tags.Set {
		if !launch.Servable(key) {
			return unlessKeysClash(run, err)
		}
	}
	return err
}

func (e edit) setMetadata(ctx context.Context, run *engine.Run) error {
	if e.metadata == nil {
		return nil
	}
	options := launch.Metadata(*e.metadata).Request()
	switch {
	case e.metadata.Disabled && e.oldMetadata.Tags: // AWS takes no other option beside a disabled endpoint.
		err := e.modifyMetadata(ctx, run, types.InstanceMetadataOptionsRequest{InstanceMetadataTags: types.InstanceMetadataTagsStateDisabled})
		if err != nil {
			return err
		}
	case e.oldMetadata.IPv6 && !e.metadata.IPv6:
		options.HttpProtocolIpv6 = types.InstanceMetadataProtocolStateDisabled
	}
	err := e.modifyMetadata(ctx, run, options)
	if e.metadata.Tags {
		return unlessKeysClash(run, err)
	}
	return err
}

func (e edit) modifyMetadata(ctx context.Context, run *engine.Run, options types.InstanceMetadataOptionsRequest) error {
	_, err := ec2api.Client(run).ModifyInstanceMetadataOptions(ctx, &ec2.ModifyInstanceMetadataOptionsInput{
		InstanceId: &e.id, HttpTokens: options.HttpTokens, HttpPutResponseHopLimit: options.HttpPutResponseHopLimit,
		HttpEndpoint: options.HttpEndpoint, HttpProtocolIpv6: options.HttpProtocolIpv6, InstanceMetadataTags: options.InstanceMetadataTags,
	})
	return err
}

// unlessKeysClash waits out a refusal to serve a tag key, since the other half
// of that clash may be an earlier edit that reads do not show yet.
func unlessKeysClash(run *engine.Run, err error) error {
	return run.WaitOut(err, "InvalidParameterValue")
}

// unlessLagging turns into a wait the refusals that come of acting on a stale
// read, or on an ID that another controller has only just made.
func unlessLagging(run *engine.Run, err error) error {
	if awsapi.NotFound(err) && !awserrors.Permanent(err) {
		return run.WaitOut(err, awsapi.Code(err))
	}
	return run.WaitOut(err, "IncorrectInstanceState")
}
