package cluster_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scalinggroup"
	"github.com/awsinfra/awsinfra/scope"
)

// fate says what becomes of a request: the ports that it is delivered to, the status of an answer, or "down".
func (s *shop) fate(port int32, path string) string {
	var fates []string
	for _, p := range s.Reach(awstest.Request{To: shopName, Port: port, Path: path}).Paths {
		switch {
		case p.Status != 0 && p.Status != 503:
			fates = append(fates, fmt.Sprint(p.Status))
		case p.Outcome == awstest.Delivered:
			fates = append(fates, fmt.Sprint(":", p.Port))
		default:
			return "down"
		}
	}
	slices.Sort(fates)
	return fmt.Sprint(slices.Compact(fates))
}

// follow returns what gives the fates that a request has had since, in turn.
func (s *shop) follow(port int32, path string) func() []string {
	var mu sync.Mutex
	fates := []string{s.fate(port, path)}
	s.AfterCall(func(context.Context, awstest.Call) {
		mu.Lock()
		defer mu.Unlock()
		fates = slices.Compact(append(fates, s.fate(port, path)))
	})
	return func() []string { return fates }
}

// addAPI gives the shop the target group "api" on port 9090, with a scaling group of its own.
func addAPI(spec *cluster.Spec) {
	lb, api := &spec.LoadBalancers[0], spec.ScalingGroups[0]
	lb.TargetGroups = append(lb.TargetGroups, loadbalancer.TargetGroup{Name: "api", Port: 9090})
	api.Name, api.Size, api.TargetGroups = "api", aws.Int32(2), []scope.Ref{{Name: "front/api"}}
	spec.ScalingGroups = append(spec.ScalingGroups, api)
	spec.SecurityGroups[1].Ingress = append(spec.SecurityGroups[1].Ingress, admits(9090, "edge"))
}

func setRules(spec *cluster.Spec, rules ...loadbalancer.Rule) {
	spec.LoadBalancers[0].Listeners[0].Rules = rules
}

// addListener opens port 81.
func addListener(spec *cluster.Spec, action loadbalancer.Action, rules ...loadbalancer.Rule) {
	lb, open := &spec.LoadBalancers[0], spec.SecurityGroups[0].Ingress[0]
	lb.Listeners, open.Port = append(lb.Listeners, loadbalancer.Listener{Port: 81, Action: &action, Rules: rules}), 81
	spec.SecurityGroups[0].Ingress = append(spec.SecurityGroups[0].Ingress, open)
}

func TestANewListenerForwardsNothingBeforeItsRulesExist(t *testing.T) {
	withShop(t, nil, func(t *testing.T, s *shop) {
		admin := s.follow(81, "/admin")
		addListener(&s.spec, forwardTo("blue"), byPath("admin", answer(403)), byPath("a", forwardTo("blue")))
		allow := s.refuse("CreateRule")
		s.failWith(awserrors.Denied)
		allow()
		s.restart()
		s.apply()
		assert.Equal(t, []string{"down", "[403]"}, admin())
		assert.Equal(t, "[:8080]", s.fate(81, "/"))
	})
}

func TestAPathKeepsItsRouteUntilTheNewOneServes(t *testing.T) {
	moved := loadbalancer.Action{Redirect: &loadbalancer.Redirect{Path: "/new"}}
	for name, c := range map[string]struct {
		before []loadbalancer.Rule
		was    string
	}{
		"a new rule":               {nil, "[:8080]"},
		"a renamed rule":           {[]loadbalancer.Rule{{Name: "old", Paths: []string{"/api*"}, Action: forwardTo("blue")}}, "[:8080]"},
		"another path and group":   {[]loadbalancer.Rule{{Name: "api", Paths: []string{"/v1*"}, Action: forwardTo("blue")}}, "[:8080]"},
		"a forward for a redirect": {[]loadbalancer.Rule{byPath("api", moved)}, "[301]"},
	} {
		t.Run(name, func(t *testing.T) {
			withShop(t, func(spec *cluster.Spec) { setRules(spec, c.before...) }, func(t *testing.T, s *shop) {
				api := s.follow(80, "/api")
				addAPI(&s.spec)
				setRules(&s.spec, byPath("api", forwardTo("api")))
				s.apply()
				assert.Equal(t, []string{c.was, "[:9090]"}, api())
				assert.Equal(t, []string{"/api*"}, s.ruleOrder())
			})
		})
	}
}

func TestAListenerRedirectsUntilItsGroupServes(t *testing.T) {
	for _, own := range []bool{false, true} {
		withShop(t, func(spec *cluster.Spec) {
			addListener(spec, loadbalancer.Action{Redirect: &loadbalancer.Redirect{Port: 80}})
		}, func(t *testing.T, s *shop) {
			root, l := s.follow(81, "/"), &s.spec.LoadBalancers[0].Listeners[1]
			addAPI(&s.spec)
			if l.Action = onlyTo("api"); own {
				l.Action, l.TargetPort, s.spec.Machines = nil, 9090, []cluster.Machine{shopMachine("own")}
				s.spec.Machines[0].LoadBalancers = []string{"front"}
			}
			s.underPolicyOf(s.spec)
			s.apply()
			assert.Equal(t, []string{"[301]", "[:9090]"}, root())
			assert.NotContains(t, fmt.Sprint(s.Resources(awstest.KindLoadBalancer)[0].Config), " rule ")
		})
	}
}

func TestTwoActionsSwapTheirGroups(t *testing.T) {
	for _, balancerType := range []loadbalancer.Type{loadbalancer.Application, loadbalancer.Network} {
		withShop(t, func(spec *cluster.Spec) {
			spec.LoadBalancers[0].Type = balancerType
			addAPI(spec)
			addListener(spec, forwardTo("api"))
		}, func(t *testing.T, s *shop) {
			first, second, l := s.follow(80, "/"), s.follow(81, "/"), s.spec.LoadBalancers[0].Listeners
			l[0].Action, l[1].Action = l[1].Action, l[0].Action
			s.apply()
			assert.Equal(t, []string{"[:8080]", "[:9090]"}, first())
			assert.Equal(t, []string{"[:9090]", "[:8080]"}, second())
		})
	}
}

func TestARequestGoesStraightFromItsOldRouteToItsNewOne(t *testing.T) {
	patterns := []string{"/a*", "/ab*", "/abc*", "/b*", "/*c"}
	actions := []loadbalancer.Action{forwardTo("blue"), forwardTo("api"), answer(403), answer(404)}
	withShop(t, func(spec *cluster.Spec) { addAPI(spec); addListener(spec, forwardTo("api")) }, func(t *testing.T, s *shop) {
		fates := map[string]func() []string{}
		for _, path := range []string{"/", "/a", "/ab", "/abc", "/ac", "/b", "/bc", "/c"} {
			fates[path] = s.follow(81, path)
		}
		random, l := rand.New(rand.NewPCG(1, 2)), &s.spec.LoadBalancers[0].Listeners[1]
		var rules []loadbalancer.Rule
		for _, name := range []string{"p", "q", "r", "s"} {
			rules = append(rules, loadbalancer.Rule{Name: name, Paths: patterns[:1], Action: actions[0]})
		}
		// The group stays in use, so that no edit waits for its health checks.
		setRules(&s.spec, byPath("api", forwardTo("api")))
		for range 40 {
			seen, before := map[string]int{}, describeRules(*l)
			for path, since := range fates {
				seen[path] = len(since())
			}
			for range 3 {
				switch i, j := random.IntN(len(rules)), random.IntN(len(rules)); random.IntN(4) {
				case 0:
					rules[i], rules[j] = rules[j], rules[i]
				case 1:
					rules[i].Action = actions[j]
				case 2:
					rules[i].Paths = []string{patterns[random.IntN(len(patterns))], patterns[j]}[random.IntN(2):]
				default:
					l.Action = &actions[j]
				}
			}
			l.Rules = slices.Clone(rules[:2+random.IntN(3)])
			result, err := s.try(time.Hour)
			require.NoError(t, err, "from %s to %s", before, describeRules(*l))
			require.True(t, result.Ready)
			require.Empty(t, s.plan().Changes)
			for path, since := range fates {
				require.LessOrEqual(t, len(since()), seen[path]+1, "%s had %s, from %s to %s", path, since()[seen[path]-1:], before, describeRules(*l))
			}
		}
	})
}

func describeRules(l loadbalancer.Listener) (text string) {
	for _, r := range append(slices.Clone(l.Rules), loadbalancer.Rule{Action: *l.Action}) {
		text += fmt.Sprint(r.Name, r.Paths, r.Forward, r.FixedResponse, "; ")
	}
	return text
}

func TestANamedGroupIsReplacedWithNoOutage(t *testing.T) {
	setPort := func(spec *cluster.Spec, port int32) {
		spec.LoadBalancers[0].TargetGroups[0].Port, spec.SecurityGroups[1].Ingress[0].Port = port, port
	}
	for _, balancerType := range []loadbalancer.Type{loadbalancer.Application, loadbalancer.Network} {
		withShop(t, func(spec *cluster.Spec) { spec.LoadBalancers[0].Type, spec.Prune = balancerType, false }, func(t *testing.T, s *shop) {
			members, root := s.instanceIDs(), s.follow(80, "/")
			s.underPolicyOf(s.spec)
			setPort(&s.spec, 9090)
			s.apply()

			// An edit is taken back halfway, and the next is made with the status lost.
			setPort(&s.spec, 7070)
			must(s.pass(s.spec)())
			s.restart()
			setPort(&s.spec, 9090)
			s.apply()
			require.Len(t, s.Resources(awstest.KindTargetGroup), 1)
			s.restart()
			setPort(&s.spec, 8080)
			s.apply()

			assert.Equal(t, []string{"[:8080]", "[:9090]", "[:8080]"}, root())
			assert.Equal(t, 4, s.fewest)
			assert.ElementsMatch(t, members, s.instanceIDs())
			require.Len(t, s.Resources(awstest.KindTargetGroup), 1)
			assert.Equal(t, s.Resources(awstest.KindTargetGroup)[0].ID, s.out.LoadBalancers["front"].TargetGroupARNs["blue"])
		})
	}
}

func TestANetworkBalancersGroupIsRenamedWithNoOutage(t *testing.T) {
	withShop(t, func(spec *cluster.Spec) { spec.LoadBalancers[0].Type = loadbalancer.Network }, func(t *testing.T, s *shop) {
		moveToPort(&s.spec, 8080)
		s.apply()
		assert.Equal(t, 4, s.fewest)
	})
}

func TestAListenerLeavesANamedGroupThatStaysOnceItsOwnServes(t *testing.T) {
	withShop(t, func(spec *cluster.Spec) { setRules(spec, byPath("api", forwardTo("blue"))) }, func(t *testing.T, s *shop) {
		l := &s.spec.LoadBalancers[0].Listeners[0]
		l.Action, l.TargetPort, s.spec.Machines = nil, 8080, []cluster.Machine{shopMachine("own")}
		s.spec.Machines[0].LoadBalancers = []string{"front"}
		s.apply()
		assert.Equal(t, []string{s.out.Machines["own"].ID}, s.Reach(awstest.Request{To: shopName, Port: 80}).Instances())
	})
}

func TestAScalingGroupOutsideTheClusterFindsAReplacedTargetGroup(t *testing.T) {
	withShop(t, func(spec *cluster.Spec) { spec.Prune = false }, func(t *testing.T, s *shop) {
		s.spec.LoadBalancers[0].TargetGroups[0].Port, s.spec.SecurityGroups[1].Ingress[0].Port = 9090, 9090
		s.apply()

		other, part := s.spec.ScalingGroups[0], owner
		other.Name, other.Subnets, part.Part = "other", []scope.Ref{{Name: "private-1"}}, "other"
		service, status := scalinggroup.New(s.Config()), scope.NewMemory(part)
		pass := func() (plan.Result, error) {
			return service.Reconcile(s.ctx, status, scalinggroup.Spec{Groups: []scalinggroup.Group{other}})
		}
		passtest.Settle(t, pass)
		time.Sleep(10 * time.Minute)
		assert.Len(t, s.Reach(awstest.Request{To: shopName, Port: 80}).Instances(), 8)
		s.ResetCalls()
		must(pass())
		assert.Empty(t, s.calls("DescribeTargetGroups"))
	})
}

func TestImportReportsALogin(t *testing.T) {
	withRunning(t, routed(), func(t *testing.T, r running) {
		login := types.Action{Type: types.ActionTypeEnumAuthenticateCognito, AuthenticateCognitoConfig: &types.AuthenticateCognitoActionConfig{
			UserPoolArn: aws.String("pool"), UserPoolClientId: aws.String("client"), UserPoolDomain: aws.String("domain"),
		}}
		forward := types.Action{Type: types.ActionTypeEnumForward, TargetGroupArn: aws.String(r.out.LoadBalancers["front"].TargetGroupARNs["blue"])}
		in := &elbv2.ModifyListenerInput{ListenerArn: r.listenerARN(), DefaultActions: []types.Action{login, forward}}
		must(elbv2.NewFromConfig(r.AdminConfig()).ModifyListener(r.ctx, in))
		assert.Contains(t, reasons(r.importVPC(r.out.Network.VPCID).LeftAlone)[*in.ListenerArn], "has a login")
	})
}

func TestALoadBalancerThatIsReplacedKeepsItsRulesUntilItIsDeleted(t *testing.T) {
	withShop(t, nil, func(_ *testing.T, s *shop) {
		lb := &s.spec.LoadBalancers[0]
		lb.Scheme, lb.ReplaceDNSName = loadbalancer.Internal, s.out.LoadBalancers["front"].DNSName
		s.spec.SecurityGroups[0].Name, lb.SecurityGroups = "door", []scope.Ref{{Name: "door"}}
		s.spec.SecurityGroups[1].Ingress[0].Groups[0].Name = "door"
		s.refuse("DeleteLoadBalancer")
		s.failWith(awserrors.Denied)
	})
}

func TestATargetThatTurnsHealthyChangesNoStatus(t *testing.T) {
	withShop(t, nil, func(t *testing.T, s *shop) {
		addAPI(&s.spec)
		addListener(&s.spec, forwardTo("api"))
		passtest.Ready(t, s.pass(s.spec))
		ready := must(s.scope.Load(s.ctx))
		time.Sleep(10 * time.Minute)
		must(s.pass(s.spec)())
		assert.NotContains(t, fmt.Sprint(ready, must(s.scope.Load(s.ctx))), "attached")
	})
}
