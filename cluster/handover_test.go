package cluster_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/dns"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scalinggroup"
	"github.com/awsinfra/awsinfra/scope"
)

// renameBalancer gives the shop another load balancer, in front of the same scaling group.
func renameBalancer(spec *cluster.Spec) {
	spec.LoadBalancers[0].Name, spec.DNS.Records[0].LoadBalancer.Name = "next", "next"
	spec.ScalingGroups[0].TargetGroups = []scope.Ref{{Name: "next/blue"}}
}

// moveToPort gives the shop another target group.
func moveToPort(spec *cluster.Spec, port int32) {
	lb := &spec.LoadBalancers[0]
	lb.TargetGroups, lb.Listeners[0].Action = []loadbalancer.TargetGroup{{Name: "green", Port: port}}, onlyTo("green")
	spec.ScalingGroups[0].TargetGroups = []scope.Ref{{Name: lb.Name + "/green"}}
	spec.SecurityGroups[1].Ingress[0].Port = port
}

func renameAppGroup(spec *cluster.Spec) {
	spec.SecurityGroups[1].Name, spec.ScalingGroups[0].SecurityGroups = "servers", []scope.Ref{{Name: "servers"}}
}

func TestANameMovesOnceTheNewLoadBalancerServesAndTheOldOneOutlastsItsTTL(t *testing.T) {
	for _, loseStatus := range []bool{false, true} {
		withShop(t, nil, func(t *testing.T, s *shop) {
			renameBalancer(&s.spec)
			s.AfterCall(func(_ context.Context, call awstest.Call) {
				if loseStatus && call.Action == "ChangeResourceRecordSets" {
					s.restart()
				}
			})
			s.apply()
			assert.Equal(t, 4, s.fewest)
			assert.Len(t, s.Resources(awstest.KindLoadBalancer), 1)
			assert.GreaterOrEqual(t, s.callTime("DeleteLoadBalancer").Sub(s.calls("ChangeResourceRecordSets")[0].Start), time.Minute)
		})
	}
}

func TestANameStaysWithTheOldLoadBalancerIfItCannotMove(t *testing.T) {
	t.Run("as the new targets are never healthy", func(t *testing.T) {
		withShop(t, nil, func(t *testing.T, s *shop) {
			old := *s.spec.DeepCopy()
			renameBalancer(&s.spec)
			s.spec.ScalingGroups[0].Name, s.spec.ScalingGroups[0].Image = "next", s.sickImage()
			s.failWith(awserrors.Stuck)
			s.spec = old
			s.apply()
			assert.Equal(t, 4, s.fewest)
		})
	})
	t.Run("as Route 53 refuses", func(t *testing.T) {
		withShop(t, nil, func(_ *testing.T, s *shop) {
			renameBalancer(&s.spec)
			allow := s.refuse("ChangeResourceRecordSets")
			s.failWith(awserrors.Denied)
			allow()
			s.apply()
		})
	})
}

func TestAMachineOutlastsTheTTLOfItsRecord(t *testing.T) {
	withShop(t, func(spec *cluster.Spec) {
		spec.Machines = []cluster.Machine{shopMachine("db")}
		spec.DNS.Records = append(spec.DNS.Records, dns.Record{Zone: spec.DNS.Records[0].Zone, Name: "db.example.com", Machine: "db", TTLSeconds: 900})
		spec.Machines[0].LoadBalancers = nil
	}, func(t *testing.T, s *shop) {
		s.spec.Machines[0].UID = "2"
		s.apply()
		move := s.calls("ChangeResourceRecordSets")[0]
		assert.GreaterOrEqual(t, s.callTime("TerminateInstances").Sub(move.Start), 900*time.Second)

		// The note in the marker is a stored format.
		changes := move.Input.(*route53.ChangeResourceRecordSetsInput).ChangeBatch.Changes
		marker := changes[slices.IndexFunc(changes, func(c types.Change) bool {
			return c.Action == types.ChangeActionCreate && c.ResourceRecordSet.Type == types.RRTypeTxt
		})].ResourceRecordSet.ResourceRecords
		old := *changes[0].ResourceRecordSet.ResourceRecords[0].Value
		assert.Equal(t, fmt.Sprintf(`"awsinfra:left=%s %d"`, old, move.Start.Unix()+960), *marker[len(marker)-1].Value)
		assert.NotContains(t, fmt.Sprint(s.Resources(awstest.KindHostedZone)), "awsinfra:left")
	})
}

func TestAScalingGroupServesUntilTheMachinesInItsPlaceDo(t *testing.T) {
	withShop(t, nil, func(t *testing.T, s *shop) {
		s.spec.ScalingGroups, s.spec.Machines = nil, []cluster.Machine{shopMachine("web-0"), shopMachine("web-1")}
		allow := s.refuse("RunInstances")
		s.failWith(awserrors.Denied)
		allow()
		s.apply()
		assert.Equal(t, 2, s.fewest)
		assert.Empty(t, s.Resources(awstest.KindScalingGroup))
	})
}

func TestARenamedScalingGroupStartsAtTheOldOnesSizeAndThatDrains(t *testing.T) {
	for _, least := range []int32{0, 1} {
		withShop(t, func(spec *cluster.Spec) {
			g := &spec.ScalingGroups[0]
			g.Size, g.MinSize, g.MaxSize, g.DrainSeconds = nil, 1, 10, 600
		}, func(t *testing.T, s *shop) {
			s.scaleTo(8)
			s.spec.ScalingGroups[0].Name, s.spec.ScalingGroups[0].MinSize = "next", least
			s.apply()
			assert.Equal(t, 8, s.fewest)
			assert.Len(t, s.instanceIDs(), 8)
			assert.GreaterOrEqual(t, s.callTime("DeleteAutoScalingGroup").Sub(s.callTime("UpdateAutoScalingGroup")), 600*time.Second)
		})
	}
}

func TestASuccessorWhoseMembersCrashInALoopIsAnErrorInBoundedTime(t *testing.T) {
	withShop(t, nil, func(t *testing.T, s *shop) {
		g := &s.spec.ScalingGroups[0]
		g.Name, g.Image, g.GraceSeconds = "next", s.sickImage(), 60
		s.failWith(awserrors.Stuck)
		assert.Equal(t, 4, s.fewest)
	})
}

func TestAScalingGroupShrinksOnlyAfterItsTrafficHasMoved(t *testing.T) {
	withShop(t, nil, func(t *testing.T, s *shop) {
		lb, green := &s.spec.LoadBalancers[0], s.spec.ScalingGroups[0]
		lb.TargetGroups, lb.Listeners[0].Action = append(lb.TargetGroups, loadbalancer.TargetGroup{Name: "green", Port: 8080}), onlyTo("green")
		green.Name, green.TargetGroups = "green", []scope.Ref{{Name: "front/green"}}
		s.spec.ScalingGroups = append(s.spec.ScalingGroups, green)
		s.spec.ScalingGroups[0].Size = aws.Int32(0)
		s.apply()
		assert.Equal(t, 4, s.fewest)
		assert.Len(t, s.instanceIDs(), 4)
	})
}

func TestARuleStaysUntilItsTrafficHasMovedButOneThatIsOnlyDroppedGoesAtOnce(t *testing.T) {
	withShop(t, func(spec *cluster.Spec) {
		spec.SecurityGroups[1].Ingress = append(spec.SecurityGroups[1].Ingress, admits(22, "edge"))
	}, func(t *testing.T, s *shop) {
		moveToPort(&s.spec, 9090)
		s.spec.SecurityGroups[1].Ingress = s.spec.SecurityGroups[1].Ingress[:1]
		allow := s.refuse("CreateTargetGroup")
		s.failWith(awserrors.Denied)
		assert.NotContains(t, fmt.Sprint(s.Resources(awstest.KindSecurityGroup)), "22-22")

		allow()
		s.apply()
		assert.Equal(t, 4, s.fewest)
		assert.NotContains(t, fmt.Sprint(s.Resources(awstest.KindSecurityGroup)), "8080")
	})
}

func TestSecurityGroupsAreJoinedBeforeTheOldOnesAreLeft(t *testing.T) {
	renameEdge := func(spec *cluster.Spec) {
		spec.SecurityGroups[0].Name, spec.LoadBalancers[0].SecurityGroups = "public", []scope.Ref{{Name: "public"}}
		spec.SecurityGroups[1].Ingress[0].Groups[0].Name = "public"
	}
	for name, edit := range map[string]func(*cluster.Spec){
		"the members'":           renameAppGroup,
		"the load balancer's":    renameEdge,
		"both":                   func(spec *cluster.Spec) { renameAppGroup(spec); renameEdge(spec) },
		"with the port":          func(spec *cluster.Spec) { renameAppGroup(spec); moveToPort(spec, 9090) },
		"with the load balancer": func(spec *cluster.Spec) { renameAppGroup(spec); renameEdge(spec); renameBalancer(spec) },
	} {
		t.Run(name, func(t *testing.T) {
			withShop(t, nil, func(t *testing.T, s *shop) {
				edit(&s.spec)
				s.apply()
				assert.GreaterOrEqual(t, s.fewest, 4)
				assert.Len(t, s.Resources(awstest.KindSecurityGroup), 3, "the spec's, and the VPC's default")
			})
		})
	}
}

func TestMembersLeaveAZoneBeforeItsRoutesDo(t *testing.T) {
	withShop(t, func(spec *cluster.Spec) { spec.Network.ZoneCount = 3 }, func(t *testing.T, s *shop) {
		s.AfterCall(func(_ context.Context, call awstest.Call) {
			for _, member := range s.Resources(awstest.KindInstance) {
				if call.Write && member.State == "running" {
					assert.True(t, s.Reach(awstest.Request{From: member.ID, To: "198.51.100.9", Port: 443}).Flows(), "after %s", call)
				}
			}
		})
		s.spec.Network.ZoneCount = 2
		s.apply()
		assert.Equal(t, 4, s.fewest)
		assert.Len(t, s.Resources(awstest.KindNATGateway), 2)
	})
}

func TestRenamingAPrivateZoneIsRefusedBeforeAnyWrite(t *testing.T) {
	withShop(t, func(spec *cluster.Spec) {
		spec.DNS.Zones = []dns.Zone{{Name: "inside", Domain: "shop.internal"}}
		spec.DNS.Records = append(spec.DNS.Records, dns.Record{Zone: scope.Ref{Name: "inside"}, Name: "db.shop.internal", Values: []string{"10.0.0.9"}})
	}, func(t *testing.T, s *shop) {
		s.spec.DNS.Zones[0].Name, s.spec.DNS.Records[1].Zone.Name = "internal", "internal"
		_, err := s.pass(s.spec)()
		assert.Equal(t, []string{"dns.zones[0].name"}, passtest.Fields(err))
		assert.Empty(t, s.Writes())
	})
}

func TestThePlanCountsTheMembersThatAnEditEnds(t *testing.T) {
	withShop(t, nil, func(t *testing.T, s *shop) {
		before := s.spec
		for name, c := range map[string]struct {
			edit     func(*scalinggroup.Group)
			caution  string
			destroys bool
		}{
			"size 0":              {func(g *scalinggroup.Group) { g.Size = aws.Int32(0) }, "4 members", true},
			"a lower maxSize":     {func(g *scalinggroup.Group) { g.Size, g.MaxSize = nil, 3 }, "1 member", true},
			"a rollout":           {func(g *scalinggroup.Group) { g.Types = []string{"m5.large"} }, "4 members", true},
			"fewer subnets":       {func(g *scalinggroup.Group) { g.Subnets = []scope.Ref{{Name: "private-1"}} }, "2 members", true},
			"no target groups":    {func(g *scalinggroup.Group) { g.TargetGroups = nil }, "4 members", false},
			"a new group to join": {func(*scalinggroup.Group) { renameAppGroup(&s.spec) }, "4 members", true},
		} {
			s.spec = *before.DeepCopy()
			c.edit(&s.spec.ScalingGroups[0])
			planned := s.plan()
			assert.True(t, slices.ContainsFunc(planned.Changes, func(change plan.Change) bool {
				return strings.Contains(change.Caution, c.caution) && (c.destroys && change.Destroys || !c.destroys && change.Interrupts)
			}), "%s:\n%s", name, planned)
		}
	})
}

func TestNoMemberIsLostToTheHealthCheckOfANewTargetGroup(t *testing.T) {
	withShop(t, nil, func(t *testing.T, s *shop) {
		members, lb, g := s.instanceIDs(), &s.spec.LoadBalancers[0], &s.spec.ScalingGroups[0]
		lb.TargetGroups = append(lb.TargetGroups, loadbalancer.TargetGroup{Name: "metrics", Port: 9100})
		lb.Listeners = append(lb.Listeners, loadbalancer.Listener{Port: 9100, Action: onlyTo("metrics")})
		g.TargetGroups = append(g.TargetGroups, scope.Ref{Name: "front/metrics"})
		assert.Contains(t, s.plan().String(), "! no member is replaced")
		s.failWith(awserrors.Stuck) // No rule admits its health checks.

		s.spec.SecurityGroups[1].Ingress = append(s.spec.SecurityGroups[1].Ingress, admits(9100, "edge"))
		s.apply()
		assert.ElementsMatch(t, members, s.instanceIDs())
		assert.Contains(t, fmt.Sprint(s.Resources(awstest.KindScalingGroup)[0].Config), "ELB")
	})
}
