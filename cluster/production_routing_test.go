package cluster_test

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

func forwardTo(group string) loadbalancer.Action {
	return loadbalancer.Action{Forward: []loadbalancer.Forward{{TargetGroup: group}}}
}

func split(blue, green int32) loadbalancer.Action {
	return loadbalancer.Action{Forward: []loadbalancer.Forward{{TargetGroup: "blue", Weight: &blue}, {TargetGroup: "green", Weight: &green}}}
}

func answer(code int32) loadbalancer.Action {
	return loadbalancer.Action{FixedResponse: &loadbalancer.FixedResponse{StatusCode: code}}
}

func byPath(name string, action loadbalancer.Action) loadbalancer.Rule {
	return loadbalancer.Rule{Name: name, Paths: []string{"/" + name + "*"}, Action: action}
}

// routed has the named group blue with both machines, which takes port 80 and /api, and two rules that answer by themselves.
func routed() cluster.Spec {
	spec := editMachines(twoBehindOne(loadbalancer.Application), func(m *cluster.Machine) { m.LoadBalancers = []string{"front/blue"} })
	spec.Network.NAT.Mode = network.NATNone
	lb, blue := &spec.LoadBalancers[0], forwardTo("blue")
	lb.TargetGroups = []loadbalancer.TargetGroup{{Name: "blue", Port: 80}}
	lb.Listeners = []loadbalancer.Listener{{Port: 80, Action: &blue, Rules: []loadbalancer.Rule{
		byPath("api", forwardTo("blue")), byPath("admin", answer(403)), byPath("old", loadbalancer.Action{Redirect: &loadbalancer.Redirect{Path: "/new"}}),
	}}}
	return spec
}

func (r running) get(path string) awstest.Trace {
	trace := r.Reach(awstest.Request{To: r.out.LoadBalancers["front"].DNSName, Port: 80, Path: path})
	require.NoError(r.t, trace.Err)
	return trace
}

// outcome is the status code of the load balancer's own answer on port 80, or "served" if every path is delivered.
func (r running) outcome(path string) string {
	switch trace := r.get(path); {
	case trace.Paths[0].Outcome == awstest.Answered:
		return strconv.Itoa(trace.Paths[0].Status)
	case trace.Flows():
		return "served"
	default:
		return trace.String()
	}
}

// watchRoutes returns what gives the fewest paths that have had their outcome after any write.
func (r running) watchRoutes(want map[string]string) (fewest func() int) {
	results := r.watch(func() (n int) {
		for path, outcome := range want {
			if r.outcome(path) == outcome {
				n++
			}
		}
		return n
	})
	return func() int { return slices.Min(results()) }
}

// ruleOrder lists the conditions of the rules on port 80, by priority.
func (r running) ruleOrder() (paths []string) {
	client := elbv2.NewFromConfig(r.AdminConfig())
	rules := must(client.DescribeRules(r.ctx, &elbv2.DescribeRulesInput{ListenerArn: r.listenerARN()})).Rules
	slices.SortFunc(rules, func(a, b types.Rule) int { // The priority "default" is longer than any number.
		return cmp.Or(cmp.Compare(len(*a.Priority), len(*b.Priority)), cmp.Compare(*a.Priority, *b.Priority))
	})
	for _, rule := range rules {
		for _, c := range rule.Conditions {
			paths = append(paths, c.Values...)
		}
	}
	return paths
}

func (r running) listenerARN() *string {
	in := &elbv2.DescribeListenersInput{LoadBalancerArn: aws.String(r.out.LoadBalancers["front"].ARN)}
	return must(elbv2.NewFromConfig(r.AdminConfig()).DescribeListeners(r.ctx, in)).Listeners[0].ListenerArn
}

func TestARuleIsInsertedAndTwoAreSwappedWithNoRouteMissing(t *testing.T) {
	for _, lag := range []time.Duration{0, 20 * time.Second} {
		withRunning(t, routed(), func(t *testing.T, r running) {
			r.underPolicyOf(r.spec)
			r.SetLag(awstest.Lag{For: lag})
			fewest := r.watchRoutes(map[string]string{"/api": "served", "/admin": "403", "/old": "301", "/": "served"})
			l := &r.spec.LoadBalancers[0].Listeners[0]
			l.Rules = []loadbalancer.Rule{byPath("docs", loadbalancer.Action{Redirect: &loadbalancer.Redirect{Host: "docs.example.com"}}), l.Rules[0], l.Rules[2], l.Rules[1]}
			passtest.Ready(t, r.pass(r.spec))
			time.Sleep(lag)
			out := r.settle(r.spec)

			assert.Equal(t, 4, fewest())
			assert.Equal(t, []string{"/docs*", "/api*", "/old*", "/admin*"}, r.ruleOrder())
			assert.Equal(t, r.out.LoadBalancers["front"].RuleARNs["80/admin"], out.LoadBalancers["front"].RuleARNs["80/admin"])
			assert.Len(t, out.LoadBalancers["front"].RuleARNs, 4)
			for _, call := range r.Writes() {
				assert.Contains(t, []string{"SetRulePriorities", "CreateRule"}, call.Action)
				assert.Empty(t, call.ErrorCode)
				assert.NotContains(t, string(must(json.Marshal(call.Input))), "#{")
			}
		})
	}
}

func TestARenamedRuleAndAMovedPathLoseNoRequest(t *testing.T) {
	withRunning(t, routed(), func(t *testing.T, r running) {
		fewest := r.watchRoutes(map[string]string{"/admin": "403", "/secret": "403"})
		l := &r.spec.LoadBalancers[0].Listeners[0]
		require.Equal(t, 1, fewest())
		l.Rules = append(l.Rules, byPath("secret", answer(403)))
		r.settle(r.spec)

		fewest = r.watchRoutes(map[string]string{"/admin": "403", "/secret": "403"})
		l.Rules[1].Paths, l.Rules[3].Paths = []string{"/other"}, []string{"/secret*", "/admin*"}
		r.settle(r.spec)
		l.Rules[3].Name = "closed"
		r.restart()
		r.settle(r.spec)
		assert.Equal(t, 2, fewest())
		assert.Len(t, r.ruleOrder(), 5)
	})
}

func TestOtherPeoplesRulesStayAsDrift(t *testing.T) {
	withRunning(t, routed(), func(t *testing.T, r running) {
		theirs := must(elbv2.NewFromConfig(r.AdminConfig()).CreateRule(r.ctx, &elbv2.CreateRuleInput{
			ListenerArn: r.listenerARN(), Priority: aws.Int32(400), Conditions: []types.RuleCondition{{Field: aws.String("path-pattern"), Values: []string{"/theirs"}}},
			Actions: []types.Action{{Type: types.ActionTypeEnumFixedResponse, FixedResponseConfig: &types.FixedResponseActionConfig{StatusCode: aws.String("200")}}},
		})).Rules[0]
		r.underPolicyOf(r.spec)
		l := &r.spec.LoadBalancers[0].Listeners[0]
		l.Rules = append(l.Rules, byPath("last", answer(404)))
		assert.Contains(t, reasons(passtest.Settle(t, r.pass(r.spec)).Plan.Drift), *theirs.RuleArn)
		assert.Equal(t, []string{"/api*", "/admin*", "/old*", "/theirs", "/last*"}, r.ruleOrder())

		l.Rules = nil
		r.restart()
		r.settle(r.spec)
		assert.Equal(t, []string{"/theirs"}, r.ruleOrder())
		r.ResetCalls()
		r.settle(r.spec)
		assert.Empty(t, r.calls("DescribeRules"), "with no rules, none are read")
	})
}

func TestACanaryTakesAllTrafficWithNoMomentWithoutAHealthyTarget(t *testing.T) {
	for name, steps := range map[string][]loadbalancer.Action{
		"in steps": {split(100, 0), split(90, 10), split(50, 50), split(0, 100)}, "from a tenth": {split(90, 10)}, "at once": nil,
	} {
		t.Run(name, func(t *testing.T) {
			withRunning(t, routed(), func(t *testing.T, r running) {
				r.underPolicyOf(r.spec)
				fewest := r.watchRoutes(map[string]string{"/": "served", "/api": "served"})
				lb, canary := &r.spec.LoadBalancers[0], webMachine("canary")
				canary.LoadBalancers = []string{"front/green"}
				lb.TargetGroups, r.spec.Machines = append(lb.TargetGroups, loadbalancer.TargetGroup{Name: "green", Port: 80}), append(r.spec.Machines, canary)
				shift := func(to loadbalancer.Action) cluster.Output {
					lb.Listeners[0].Action, lb.Listeners[0].Rules[0].Action = &to, to
					return r.settle(r.spec)
				}
				for _, step := range steps {
					shift(step)
				}
				lb.TargetGroups, r.spec.Machines = lb.TargetGroups[1:], r.spec.Machines[2:]
				out := shift(forwardTo("green"))

				assert.Equal(t, 2, fewest())
				require.Len(t, r.Resources(awstest.KindTargetGroup), 1)
				assert.Len(t, r.get("/api").Instances(), 1)
				for _, path := range r.get("/api").Paths {
					assert.Contains(t, path.Hops, awstest.Hop{Kind: awstest.KindTargetGroup, ID: out.LoadBalancers["front"].TargetGroupARNs["green"]})
				}
			})
		})
	}
}

func TestTrafficStaysWhileTheCanaryHasNoTarget(t *testing.T) {
	withRunning(t, routed(), func(t *testing.T, r running) {
		fewest := r.watchRoutes(map[string]string{"/": "served"})
		lb, half := &r.spec.LoadBalancers[0], split(1, 1)
		lb.TargetGroups, lb.Listeners[0].Action = append(lb.TargetGroups, loadbalancer.TargetGroup{Name: "green", Port: 80}), &half
		_, err := r.keepTrying(r.spec, time.Hour)
		require.ErrorContains(t, err, "front/green: has 0 of the 1 healthy targets that it needs after 15m0s; it has no target")

		canary := must(r.console.RunInstances(r.ctx, &ec2.RunInstancesInput{
			ImageId: aws.String(awstest.ImageAMD64), InstanceType: "t3.large", MinCount: aws.Int32(1), MaxCount: aws.Int32(1), SubnetId: aws.String(r.out.Network.Subnets["private-1"].ID),
			SecurityGroupIds: []string{r.out.SecurityGroups["web"].ID},
		})).Instances[0]
		passtest.Ready(t, func() (plan.Result, error) {
			return loadbalancer.New(r.Config()).Register(r.ctx, scope.NewMemory(owner), scope.Ref{Name: "front/green"}, *canary.InstanceId)
		})
		_, err = r.keepTrying(r.spec, 5*time.Minute)
		require.NoError(t, err)
		r.settle(r.spec)
		assert.Equal(t, 1, fewest())
		assert.Equal(t, 3, r.healthy())
	})
}

func TestAListenersOwnGroupHandsOverToANamedOneAndBack(t *testing.T) {
	own := twoBehindOne(loadbalancer.Application)
	own.Network.NAT.Mode = network.NATNone
	withRunning(t, own, func(t *testing.T, r running) {
		r.underPolicyOf(routed())
		fewest := r.watchRoutes(map[string]string{"/": "served"})
		r.settle(routed())
		assert.Equal(t, 1, fewest())
		assert.Len(t, r.Resources(awstest.KindTargetGroup), 1)
		r.settle(own)
		assert.Equal(t, 1, fewest())
		assert.Len(t, r.Resources(awstest.KindTargetGroup), 1)
	})
}

// withFixedAddresses has a machine and a network balancer, with an Elastic IP each.
func withFixedAddresses() cluster.Spec {
	spec := withAddress()
	spec.Network.ElasticIPs = append(spec.Network.ElasticIPs, network.ElasticIP{Name: "front"})
	spec.SecurityGroups = twoBehindOne("").SecurityGroups
	spec.LoadBalancers = twoBehindOne(loadbalancer.Network).LoadBalancers
	spec.LoadBalancers[0].Addresses = []loadbalancer.Address{{Subnet: scope.Ref{Name: "public-1"}, ElasticIP: scope.Ref{Name: "front"}}}
	return spec
}

func TestElasticIPsAreAssociatedOnceAndReleasedWithoutAnError(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := withFixedAddresses()
		a.underPolicyOf(spec)
		a.SetLag(awstest.Lag{For: 20 * time.Second})
		out := a.settle(spec)
		assert.Len(t, a.Resources(awstest.KindAddress), 2)
		require.Len(t, a.calls("AssociateAddress"), 1)
		assert.False(t, *a.calls("AssociateAddress")[0].Input.(*ec2.AssociateAddressInput).AllowReassociation)
		assert.Equal(t, out.Network.ElasticIPs["front"].AllocationID, a.resource(out.LoadBalancers["front"].ARN).Config["address "+out.Network.Subnets["public-1"].ID])

		a.Inject(awstest.Fault{Action: "ReleaseAddress", Count: 3, Effect: awstest.Effect{Code: "AuthFailure"}})
		a.delete()
		assert.Empty(t, a.Resources())
	}, awstest.WithTimings(awstest.RealisticTimings()))
}

func TestABalancersAddressIsKeptUntilItsSubnetIsDropped(t *testing.T) {
	spec := twoBehindOne(loadbalancer.Network)
	spec.Machines, spec.Network.NAT.Mode = nil, network.NATNone
	lb := &spec.LoadBalancers[0]
	lb.Scheme, lb.Subnets = loadbalancer.Internal, []scope.Ref{{Name: "private-1"}}
	withRunning(t, spec, func(t *testing.T, r running) {
		in := func(subnet string, n int) loadbalancer.Address {
			address := netip.MustParsePrefix(r.out.Network.Subnets[subnet].CIDR).Addr()
			for range n {
				address = address.Next()
			}
			return loadbalancer.Address{Subnet: scope.Ref{Name: subnet}, PrivateIP: address.String()}
		}
		lb.Subnets, lb.Addresses = append(lb.Subnets, scope.Ref{Name: "private-2"}), []loadbalancer.Address{in("private-1", 10), in("private-2", 3)}
		_, err := r.pass(spec)()
		assert.Equal(t, []string{"loadBalancers[0].addresses[0]", "loadBalancers[0].addresses[1].privateIP"}, fieldsOf(err))
		require.ErrorContains(t, err, "has no fixed address in private-1")
		require.Empty(t, r.Writes())

		lb.Addresses = []loadbalancer.Address{in("private-2", 4)}
		arn := r.out.LoadBalancers["front"].ARN
		passtest.Settle(t, r.pass(spec))
		assert.Equal(t, lb.Addresses[0].PrivateIP, r.resource(arn).Config["address "+r.out.Network.Subnets["private-2"].ID])
	})
}

func TestRoutingAndAddressesAreHandedToAnotherOwnerUnchanged(t *testing.T) {
	for _, spec := range []cluster.Spec{routed(), withFixedAddresses()} {
		withRunning(t, spec, func(t *testing.T, r running) {
			passtest.Ready(t, r.releasePass())
			time.Sleep(10 * time.Minute)
			before := r.Resources()
			r.restart()
			imported := r.importVPC(r.out.Network.VPCID)
			assert.Empty(t, imported.LeftAlone)
			imported.Spec.Prune = true
			r.underPolicyOf(imported.Spec)
			r.settle(imported.Spec)

			imported.Spec.Adopt = nil
			r.settle(imported.Spec)
			r.restart()
			r.settle(imported.Spec)
			imported.Spec.Prune = false
			r.restart()
			r.settle(imported.Spec)
			assert.Empty(t, r.writesBesidesTags())
			r.service = cluster.New(r.AdminConfig())
			passtest.Ready(t, r.releasePass())
			assert.Equal(t, before, r.Resources())
		})
	}
}
