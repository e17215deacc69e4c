package network

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/blockers"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/ready"
	"github.com/awsinfra/awsinfra/internal/resource"
)

func orderEndpointDelete(p *resource.Planner, e ObservedEndpoint, step *engine.Step) {
	if e.State == stateFailed {
		return
	}
	step.Interrupt("closes the connections to %s that go through it", e.Service)
	if p.Deleting { // Each machine and scaling group that is on its way out enables this.
		step.Awaits = append(step.Awaits, ready.NoPublicAddresses(e.VPCID))
	}
}

func deleteEndpoint(ctx context.Context, run *engine.Run, endpoint ObservedEndpoint) error {
	// An interface endpoint must go before its subnets, so their refusal would come too late to keep it.
	if run.Deleting && endpoint.Type != GatewayEndpoint && endpoint.State == stateAvailable {
		if err := blockers.OfEndpoint(ctx, run, endpoint.VPCID); err != nil {
			return err
		}
	}
	out, err := ec2api.Client(run).DeleteVpcEndpoints(ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{endpoint.ID}})
	err = cmp.Or(err, ec2api.Unsuccessful(awsapi.OrZero(out).Unsuccessful))
	if endpoint.Type != GatewayEndpoint {
		run.Settling("is being deleted")
	}
	return err
}
