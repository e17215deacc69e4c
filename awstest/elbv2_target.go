package awstest

import (
	"net/netip"
	"strconv"
	"time"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// checkTargetID refuses an ID that is not of the group's type of target.
func (g *targetGroup) checkTargetID(id string) error {
	if g.targetType == types.TargetTypeEnumInstance {
		if prefixOf(id) != "i" {
			return invalid("Instance ID '%s' is not valid", id)
		}
	} else if addr, err := netip.ParseAddr(id); err != nil || addr.Is6() != (g.addressType == types.TargetGroupIpAddressTypeEnumIpv6) {
		return invalid("The IP address '%s' is not a valid %s address", id, g.addressType)
	}
	return nil
}

func (a *account) checkTarget(g *targetGroup, t types.TargetDescription) error {
	id := val(t.Id)
	if err := g.checkTargetID(id); err != nil {
		return err
	}
	if g.targetType == types.TargetTypeEnumInstance {
		if !a.canRegister(id, g.vpc) {
			return refuse("InvalidTarget", "The following targets are not in a running state in the target group's VPC and cannot be registered: '%s'", id)
		}
		if g.addressType == types.TargetGroupIpAddressTypeEnumIpv6 && !a.instances.Get(id).primaryIPv6 {
			return refuse("InvalidTarget", "The following targets do not have a primary IPv6 address: '%s'", id)
		}
	} else if addr := netip.MustParseAddr(id); val(t.AvailabilityZone) != "all" && !val(a.vpcs.Get(g.vpc)).blocks.cover(netip.PrefixFrom(addr, addr.BitLen())) {
		return invalid("The Availability Zone 'all' is required for IP address '%s' because it is not in the VPC", id)
	}
	return checkRange("Port", valOr(t.Port, g.port), 1, 65535)
}

func (a *account) registerTargets(in *elbv2.RegisterTargetsInput) (*elbv2.RegisterTargetsOutput, error) {
	g, err := a.changeTargetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	if len(in.Targets) == 0 {
		return nil, invalid("Targets must be specified")
	}
	g.targets = a.current(g.targets)
	for _, t := range in.Targets {
		if err := a.checkTarget(g, t); err != nil {
			return nil, err
		}
		g.targets = a.register(g.targets, target{id: *t.Id, port: valOr(t.Port, g.port), outside: val(t.AvailabilityZone) == "all"})
	}
	return &elbv2.RegisterTargetsOutput{}, nil
}

func (a *account) deregisterTargets(in *elbv2.DeregisterTargetsInput) (*elbv2.DeregisterTargetsOutput, error) {
	g, err := a.changeTargetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	if len(in.Targets) == 0 {
		return nil, invalid("Targets must be specified")
	}
	for _, t := range in.Targets {
		if err := g.checkTargetID(val(t.Id)); err != nil {
			return nil, err
		}
		g.targets = a.deregister(g.targets, *t.Id, valOr(t.Port, g.port), g.drainTime())
	}
	return &elbv2.DeregisterTargetsOutput{}, nil
}

func (g *targetGroup) drainTime() time.Duration {
	seconds, _ := strconv.Atoi(g.schema().valueOf(g.attributes, deregistrationDelay)) // checked when it was set
	return time.Duration(seconds) * time.Second
}

var healthDescriptions = map[condition]string{
	notRegistered: "Target is not registered to the target group",
	draining:      "Target deregistration is in progress",
	notRunning:    "Target is in the stopped state",
	notInUse:      "Target group is not configured to receive traffic from the load balancer",
	initial:       "Target registration is in progress",
	timingOut:     "Request timed out",
	failingChecks: "Health checks failed",
}

var targetHealth = map[condition]types.TargetHealth{
	healthy:       {State: types.TargetHealthStateEnumHealthy},
	notRegistered: {State: types.TargetHealthStateEnumUnused, Reason: types.TargetHealthReasonEnumNotRegistered},
	draining:      {State: types.TargetHealthStateEnumDraining, Reason: types.TargetHealthReasonEnumDeregistrationInProgress},
	notRunning:    {State: types.TargetHealthStateEnumUnused, Reason: types.TargetHealthReasonEnumInvalidState},
	notInUse:      {State: types.TargetHealthStateEnumUnused, Reason: types.TargetHealthReasonEnumNotInUse},
	initial:       {State: types.TargetHealthStateEnumInitial, Reason: types.TargetHealthReasonEnumRegistrationInProgress},
	timingOut:     {State: types.TargetHealthStateEnumUnhealthy, Reason: types.TargetHealthReasonEnumTimeout},
	failingChecks: {State: types.TargetHealthStateEnumUnhealthy, Reason: types.TargetHealthReasonEnumFailedHealthChecks},
}

func (a *account) describeTargetHealth(in *elbv2.DescribeTargetHealthInput) (*elbv2.DescribeTargetHealthOutput, error) {
	g, err := a.findTargetGroup(val(in.TargetGroupArn))
	if err != nil {
		return nil, err
	}
	b, _ := a.findBalancer(g.balancer) // nil if no listener has the group
	current := a.current(g.targets)
	asked := current
	if len(in.Targets) > 0 {
		asked = convert(in.Targets, func(t types.TargetDescription) target { return target{id: val(t.Id), port: valOr(t.Port, g.port)} })
	}
	out := &elbv2.DescribeTargetHealthOutput{}
	for _, t := range asked {
		if err := g.checkTargetID(t.id); err != nil {
			return nil, err
		}
		state := notRegistered
		if i := current.index(t.id, t.port); i >= 0 {
			t = current[i]
			state = a.conditionOf(g.checker(b), t)
		}
		description := &types.TargetDescription{Id: &t.id, Port: &t.port}
		if t.outside {
			description.AvailabilityZone = ptr("all")
		}
		health, checkPort := targetHealth[state], g.check.port
		health.Description = optional(healthDescriptions[state])
		if checkPort == "traffic-port" {
			checkPort = strconv.Itoa(int(t.port))
		}
		out.TargetHealthDescriptions = append(out.TargetHealthDescriptions, types.TargetHealthDescription{
			Target: description, TargetHealth: &health, HealthCheckPort: &checkPort,
		})
	}
	shuffled(a, out.TargetHealthDescriptions)
	return out, nil
}
