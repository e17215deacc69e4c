package scalinggroup

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/awsinfra/awsinfra/ami"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/launch"
)

func resolver(pass engine.Pass) *ami.Resolver {
	return engine.Client(pass, ec2api.Service, func(cfg aws.Config) *ami.Resolver { return ami.New(cfg) })
}

// lookUpImage returns nil for a group at rest that keeps its image. One that is to launch members
// checks that the image is still there, and otherwise takes what its selector gives now.
func lookUpImage(ctx context.Context, r *engine.Reader, want *Group, have ObservedGroup, t ObservedTemplate, atRest bool) (*ObservedImage, error) {
	kept := t.imageFor(want, have)
	if kept != "" && !want.Rollout.OnNewImage {
		if atRest {
			return nil, nil //nolint:nilnil // There is nothing to look up.
		}
		if image, err := resolve(ctx, r, ami.Selector{ID: kept}, want.Types); err != nil || image.Err == nil {
			return image, err
		}
	}
	return resolve(ctx, r, want.Image, want.Types)
}

// resolve chooses by the first type, and checks that the others can run the image too.
func resolve(ctx context.Context, r *engine.Reader, selector ami.Selector, instanceTypes []string) (*ObservedImage, error) {
	found := &ObservedImage{}
	for i, instanceType := range instanceTypes {
		image, err := resolver(r).Resolve(ctx, selector, instanceType)
		field := fmt.Sprintf("types[%d]", i)
		switch {
		case awserrors.Permanent(err) && i == 0:
			return &ObservedImage{Err: launch.ImageFault(err, field)}, nil
		case awserrors.Permanent(err):
			return &ObservedImage{Err: check.Invalid(field, "%w", awserrors.Split(err)[0].Err)}, nil
		case err != nil:
			return nil, err
		}
		found.Image, selector = image, ami.Selector{ID: image.ID}
	}
	return found, nil
}
