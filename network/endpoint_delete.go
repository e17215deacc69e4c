package network

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/blockers"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lifecycle"
	"github.com/awsinfra/awsinfra/internal/ready"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/resource"
)

// newWay is a change after which some traffic has a new way to go.
type newWay struct {
	change plan.Key
	// service is that of an endpoint. It is empty for a default route, which leads to all.
	service string
}

// announceEndpoint keeps the ways out that the spec drops until an endpoint that may take their place serves.
func (df *differ) announceEndpoint(desired desiredEndpoint, found ObservedEndpoint, name string) {
	var changes []plan.Key
	if found.State != stateAvailable {
		changes = append(changes, engine.Creating(kind.Endpoint, name))
		df.newWays = append(df.newWays, newWay{changes[0], desired.service})
	}
	if taking := engine.Creating(kindEndpointDNS, name); df.Plans(taking) {
		changes = append(changes, taking)
		// It cannot take the name from another interface endpoint before that has given it up.
		if !slices.ContainsFunc(df.observed.Endpoints, func(e ObservedEndpoint) bool { return e.Service == desired.service && e.PrivateDNS }) {
			df.newWays = append(df.newWays, newWay{taking, desired.service})
		}
	}
	for _, change := range changes {
		handover.Of(df.Draft).Moves(handover.Move{Change: change, Old: df.droppedWaysOut, AcrossPasses: true})
	}
	df.Later(func() { df.openEndpointLast(desired, name) })
}

// openEndpointLast has an endpoint come, or serve more, only after the servers have lost the rules that the spec takes from them.
// One that takes the place of a way out opens nothing, and the rules may be waiting for it.
func (df *differ) openEndpointLast(desired desiredEndpoint, name string) {
	keys := []plan.Key{engine.Creating(kind.Endpoint, name), engine.Updating(kind.Endpoint, name), engine.Creating(kindEndpointDNS, name)}
	if len(df.droppedWaysOut) > 0 || !slices.ContainsFunc(keys, df.Plans) {
		return
	}
	confined := df.confine("endpoints", handover.WayToEndpoint(df.lackingEndpoint(desired)))
	for _, key := range keys {
		df.Prefer(key, handover.Closed{}, handover.Narrowed{})
		df.Prefer(key, confined.Until...)
	}
}

const (
	// unnamedKey is the tag that holds when a dropped endpoint gave up the service's name, in Unix seconds. It is a stored format.
	unnamedKey = tags.Prefix + "unnamed"
	// nameLinger outlasts that change, and then the TTL of a minute for which clients keep the endpoint's addresses.
	nameLinger = 2 * time.Minute
)

// retireEndpoint keeps an endpoint that is to be deleted until its traffic has another way, and has taken it.
func (df *differ) retireEndpoint(old ObservedEndpoint) {
	for _, way := range df.newWays {
		if way.service == "" || way.service == old.Service {
			handover.Of(df.Draft).Moves(handover.Move{Change: way.change, Old: []string{old.ID}, AcrossPasses: true})
		}
	}
	facts := handover.Of(df.Draft)
	if len(old.SubnetIDs) > 0 {
		facts.DropsEndpoint(engine.Removing(kind.Endpoint, old.Name))
	}
	df.Later(func() { // Servers may be moving to subnets that do not need it.
		for _, subnet := range df.observed.Subnets {
			leaving := facts.Evacuating(subnet.ID)
			df.Prefer(engine.Removing(kind.Endpoint, old.Name), leaving...)
			df.Prefer(nameRelease(old).Key(), leaving...)
		}
	})
	linger := engine.Hold{
		Key: engine.Creating(kind.Successor, "behind "+kind.Endpoint+" "+old.Name), ID: old.ID, Message: "stays while clients may have its addresses",
		Enables: engine.AllUnused(old.ID), Watch: listEndpointCalls,
	}
	seconds, _ := strconv.ParseInt(old.Tags[unnamedKey], 10, 64)
	if old.PrivateDNS {
		step := nameRelease(old)
		release := step.Do
		step.Calls, step.Awaits = append(slices.Clip(step.Calls), ec2api.Tagger.SetCalls...), []engine.Condition{handover.Idle(old.ID)}
		step.Do = func(ctx context.Context, run *engine.Run) error {
			if err := ec2api.Tagger.Set(ctx, run, []string{old.ID}, map[string]string{unnamedKey: strconv.FormatInt(time.Now().Unix(), 10)}); err != nil {
				return err
			}
			return release(ctx, run)
		}
		df.Add(step)
		linger.After = []plan.Key{step.Key()}
	}
	if old.PrivateDNS || df.Now.Sub(time.Unix(seconds, 0)).Abs() < nameLinger {
		df.Hold(linger)
	}
}

func orderEndpointDelete(p *lifecycle.Planner, e ObservedEndpoint, step *engine.Step) {
	if p.Deleting {
		e.stateName(p.Draft)
	}
	if e.State == stateFailed {
		return
	}
	step.Interrupt("closes the connections to %s that go through it", e.Service)
	if p.Deleting { // Each machine and scaling group that is on its way out enables this.
		step.Awaits = append(step.Awaits, ready.NoPublicAddresses(e.VPCID))
	}
}

func deleteEndpoint(ctx context.Context, env resource.Env, endpoint ObservedEndpoint) error {
	run := engine.RunOf(env)
	// An interface endpoint must go before its subnets, so their refusal would come too late to keep it.
	if run.Deleting && endpoint.Type != GatewayEndpoint && endpoint.State == stateAvailable {
		if err := blockers.OfEndpoint(ctx, run, endpoint.VPCID); err != nil {
			return err
		}
	}
	out, err := ec2api.Client(env).DeleteVpcEndpoints(ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{endpoint.ID}})
	err = cmp.Or(err, ec2api.Unsuccessful(awsapi.OrZero(out).Unsuccessful))
	if endpoint.Type != GatewayEndpoint {
		run.Settling("is being deleted")
	}
	return err
}
