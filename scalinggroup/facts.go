package scalinggroup

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/elbapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/flight"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/importer"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
)

func (g ObservedGroup) reference() plan.Reference {
	return plan.Reference{Kind: kind.ScalingGroup, Name: g.Name, ID: g.AWSName}
}

func (g ObservedGroup) server(fate handover.Fate) *handover.Server {
	s := &handover.Server{
		Reference: g.reference(), Fate: fate, Created: g.Created, Size: int(g.DesiredCapacity),
		Instances: map[string]string{}, Attached: g.TargetGroupARNs, Watch: watch,
	}
	if fate == handover.Retired {
		s.Leaves = g.SubnetIDs
	} else {
		s.Subnets = g.SubnetIDs
	}
	for _, m := range g.Members {
		s.Instances[m.ID] = m.Zone
	}
	return s
}

// securityGroupIDs returns the groups that some of the members are in.
func (t ObservedTemplate) securityGroupIDs(members []ObservedMember) (ids []string) {
	for _, m := range members {
		if m.LaunchTemplateID == t.ID {
			ids = append(ids, t.version(m.Version).SecurityGroupIDs...)
		}
	}
	return sorted.Set(ids)
}

// anyPublic reports whether some of the members have public addresses.
func (t ObservedTemplate) anyPublic(members []ObservedMember) bool {
	return slices.ContainsFunc(members, func(m ObservedMember) bool { return m.LaunchTemplateID == t.ID && t.version(m.Version).PublicIP })
}

// stateUnlisted tells the hand-over of a group that the spec lacks.
func stateUnlisted(d *engine.Draft, g ObservedGroup, t ObservedTemplate, fate handover.Fate) *handover.Server {
	server := g.server(fate)
	handover.Of(d).AddServer(server)
	handover.Of(d).AddOccupant(handover.Occupant{
		Reference: g.reference(), Fate: fate, Created: g.Created, Has: t.securityGroupIDs(g.Members), Public: t.anyPublic(g.Members),
	})
	return server
}

// stateFacts tells the hand-over of a listed group.
func (c *decision) stateFacts() {
	least, most := c.bounds()
	c.server = c.have.server(handover.Listed)
	c.server.Name, c.server.Size = c.Name, int(min(max(c.have.DesiredCapacity, least), most))
	c.server.Shrinks, c.server.Subnets = c.have.DesiredCapacity > most, engine.KnownIDs(c.subnets)
	c.server.Leaves = sorted.Without(c.have.SubnetIDs, c.server.Subnets)
	c.server.Incomplete = c.have.AWSName == "" || int(c.have.inService()) < c.server.Size
	c.server.NewSoftware = c.changesSoftware()
	for _, ref := range c.targetGroups {
		c.server.Destinations = append(c.server.Destinations, ref.Name, ref.ID)
	}
	handover.Of(c.Draft).AddServer(c.server)

	occupant := handover.Occupant{
		Reference: c.server.Reference, Created: c.have.Created, Frozen: true,
		Has: c.haveTemplate.securityGroupIDs(c.have.Members), Wants: engine.Labels(c.securityGroups),
		Public: c.haveTemplate.anyPublic(c.have.Members), WantsPublic: c.PublicIP || c.PublicIPFromSubnet,
	}
	for _, m := range c.have.Members {
		has := c.haveTemplate.securityGroupIDs([]ObservedMember{m})
		if lacks := sorted.Without(occupant.Wants, has); len(has) > 0 && len(lacks) > 0 {
			occupant.Lacks = sorted.Set(append(occupant.Lacks, lacks...))
			occupant.Frozen = occupant.Frozen && (c.Rollout.Disabled || m.pinned())
		}
	}
	handover.Of(c.Draft).AddOccupant(occupant)
}

// changesSoftware reports whether some member has another image or other user data than its successor is to have.
func (c *decision) changesSoftware() bool {
	return slices.ContainsFunc(c.have.Members, func(m ObservedMember) bool {
		launched := c.haveTemplate.version(m.Version).stamp()
		return launched.image != c.image || launched.userData != c.userDataHash()
	})
}

// startsEmpty reports a group that is new, or that had no room for a member.
func (c *decision) startsEmpty() bool {
	_, most := c.bounds()
	return c.have.MaxSize == 0 && most > 0
}

// inheritCapacity has a group that starts empty start at the size of what it takes over from, within its bounds.
func (c *decision) inheritCapacity() {
	if _, most := c.bounds(); c.startsEmpty() {
		c.server.Size = max(c.server.Size, min(handover.Of(c.Draft).Capacity(c.server.Destinations), int(most)))
		c.server.Incomplete = c.server.Incomplete || c.server.Size > 0
	}
}

// statePools tells the hand-over of the target groups that no load balancer of the pass has.
func (o *Observed) statePools(d *engine.Draft) {
	healths := map[string]handover.Health{
		"healthy": handover.Healthy, "initial": handover.Starting, "unhealthy": handover.Failing, "draining": handover.Draining,
	}
	for _, arn := range sorted.Keys(o.TargetHealth) {
		if handover.Of(d).Pool(arn) != nil {
			continue
		}
		pool := &handover.Pool{Reference: plan.Reference{Kind: kind.TargetGroup, Name: arn, ID: arn}, Watch: targetHealthCalls}
		for _, id := range sorted.Keys(o.TargetHealth[arn]) {
			state := o.TargetHealth[arn][id]
			pool.Targets = append(pool.Targets, handover.Target{ID: id, Health: healths[state], State: state, Text: state})
			pool.Wanted = pool.Wanted || state != "unused"
		}
		handover.Of(d).AddPool(pool)
	}
}

var targetHealthCalls = elbapi.V2.Calls(awsapi.Reads, "DescribeTargetHealth")

// readTargetHealth reads the health in the wanted target groups whose ARNs are known. It makes
// no call unless members are to give way to others, are yet to be judged by their health checks, or are waited for.
func (o *Observed) readTargetHealth(ctx context.Context, r *engine.Reader, spec Spec) error {
	changing := slices.ContainsFunc(o.Groups, func(have ObservedGroup) bool {
		want := spec.group(have.Name)
		if want == nil {
			return spec.Prune && have.Name != ""
		}
		_, most := want.bounds()
		return have.DesiredCapacity > most || want.checksTargetHealth() && !have.checksTargetHealth()
	})
	var arns []string
	for i := range spec.Groups {
		for _, ref := range spec.Groups[i].TargetGroups {
			arns = append(arns, ref.ID)
		}
	}
	for _, ref := range o.References {
		arns = append(arns, importer.If(ref.Kind == kind.TargetGroup, ref.ID))
	}
	if arns = sorted.NonEmpty(sorted.Set(arns)...); !changing && !r.AwaitsHealth || len(arns) == 0 {
		return nil
	}
	o.TargetHealth = map[string]map[string]string{}
	for _, arn := range arns {
		o.TargetHealth[arn] = map[string]string{}
	}
	return flight.Each(arns, func(_ int, arn string) error {
		out, err := elbapi.V2Client(r).DescribeTargetHealth(ctx, &elbv2.DescribeTargetHealthInput{TargetGroupArn: &arn})
		for _, t := range awsapi.OrZero(out).TargetHealthDescriptions {
			o.TargetHealth[arn][aws.ToString(awsapi.OrZero(t.Target).Id)] = string(awsapi.OrZero(t.TargetHealth).State)
		}
		return awsapi.IgnoreNotFound(err)
	})
}
