package awstest

import (
	"cmp"
	"regexp"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
)

type classicCheck struct {
	target                                string
	interval, timeout, healthy, unhealthy int32
}

func (c classicCheck) report(config facts) {
	config["checkTarget"] = c.target
	config.value("checkInterval", c.interval)
	config.value("checkTimeout", c.timeout)
	config.value("checkHealthy", c.healthy)
	config.value("checkUnhealthy", c.unhealthy)
}

func (c classicCheck) reply() *types.HealthCheck {
	return &types.HealthCheck{Target: &c.target, Interval: &c.interval, Timeout: &c.timeout, HealthyThreshold: &c.healthy, UnhealthyThreshold: &c.unhealthy}
}

var checkTargetPattern = regexp.MustCompile(`^(?i:(TCP|SSL):[1-9]\d{0,4}|HTTPS?:[1-9]\d{0,4}/\S*)$`)

func (a *account) configureHealthCheck(in *elb.ConfigureHealthCheckInput) (*elb.ConfigureHealthCheckOutput, error) {
	c, err := a.changeClassic(in.LoadBalancerName)
	if err != nil {
		return nil, err
	}
	to := val(in.HealthCheck)
	check := classicCheck{val(to.Target), val(to.Interval), val(to.Timeout), val(to.HealthyThreshold), val(to.UnhealthyThreshold)}
	if !checkTargetPattern.MatchString(check.target) {
		return nil, invalid("HealthCheck Target '%s' must be TCP or SSL with a port, or HTTP or HTTPS with a port and a path", check.target)
	}
	c.check = check
	return &elb.ConfigureHealthCheckOutput{HealthCheck: check.reply()}, cmp.Or(
		checkRange("Interval", check.interval, 5, 300), checkRange("Timeout", check.timeout, 2, min(60, check.interval-1)),
		checkRange("HealthyThreshold", check.healthy, 2, 10), checkRange("UnhealthyThreshold", check.unhealthy, 2, 10),
	)
}

// classicInstances lists the registered instances, without those that drain.
func (a *account) classicInstances(c *classic) []types.Instance {
	registered := keep(a.current(c.targets), func(t target) bool { return !t.draining() })
	return convert(registered, func(t target) types.Instance { return types.Instance{InstanceId: &t.id} })
}

func (c *classic) drainTime() time.Duration {
	if !c.attributes.drain {
		return 0
	}
	return time.Duration(c.attributes.drainTimeout) * time.Second
}

func invalidInstance(id string) error {
	return refuse("InvalidInstance", "The instance '%s' is not running in the load balancer's VPC, or is not registered", id)
}

func (a *account) registerInstances(in *elb.RegisterInstancesWithLoadBalancerInput) (*elb.RegisterInstancesWithLoadBalancerOutput, error) {
	c, err := a.changeClassic(in.LoadBalancerName)
	if err != nil {
		return nil, err
	}
	for _, i := range in.Instances {
		if !a.canRegister(val(i.InstanceId), c.vpc) {
			return nil, invalidInstance(val(i.InstanceId))
		}
		c.targets = a.register(c.targets, target{id: *i.InstanceId})
	}
	return &elb.RegisterInstancesWithLoadBalancerOutput{Instances: a.classicInstances(c)}, nil
}

func (a *account) deregisterInstances(in *elb.DeregisterInstancesFromLoadBalancerInput) (*elb.DeregisterInstancesFromLoadBalancerOutput, error) {
	c, err := a.changeClassic(in.LoadBalancerName)
	if err != nil {
		return nil, err
	}
	for _, i := range in.Instances {
		id := val(i.InstanceId)
		if a.instances.Get(id) == nil {
			return nil, invalidInstance(id)
		}
		c.targets = a.deregister(c.targets, id, 0, c.drainTime())
	}
	return &elb.DeregisterInstancesFromLoadBalancerOutput{Instances: a.classicInstances(c)}, nil
}

const classicChecksFailed = "Instance has failed at least the UnhealthyThreshold number of health checks consecutively."

var classicHealth = map[condition]struct{ state, reason, description string }{
	healthy:       {"InService", "N/A", "N/A"},
	notRegistered: {"OutOfService", "N/A", "Instance is not currently registered with the LoadBalancer."},
	draining:      {"InService", "N/A", "Instance deregistration currently in progress."},
	notRunning:    {"OutOfService", "Instance", "Instance is in stopped state."},
	notInUse:      {"OutOfService", "ELB", "Instance is in the EC2 Availability Zone for which LoadBalancer is not configured to route traffic to."},
	initial:       {"OutOfService", "ELB", "Instance registration is still in progress."},
	timingOut:     {"OutOfService", "Instance", classicChecksFailed},
	failingChecks: {"OutOfService", "Instance", classicChecksFailed},
}

func (a *account) describeInstanceHealth(in *elb.DescribeInstanceHealthInput) (*elb.DescribeInstanceHealthOutput, error) {
	c, err := a.classics.named(val(in.LoadBalancerName))
	if err != nil {
		return nil, err
	}
	current := a.current(c.targets)
	ids := convert(in.Instances, func(i types.Instance) string { return val(i.InstanceId) })
	if len(ids) == 0 {
		ids = convert(current, func(t target) string { return t.id })
	}
	out := &elb.DescribeInstanceHealthOutput{}
	for _, id := range shuffled(a, ids) {
		state := notRegistered
		if i := current.index(id, 0); i >= 0 {
			state = a.conditionOf(c.checker(), current[i])
		} else if a.instances.Get(id) == nil {
			return nil, invalidInstance(id)
		}
		health := classicHealth[state]
		out.InstanceStates = append(out.InstanceStates, types.InstanceState{
			InstanceId: &id, State: &health.state, ReasonCode: &health.reason, Description: &health.description,
		})
	}
	return out, nil
}
