package cluster_test

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/internal/test/estatetest"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

// takeover is an account in which another tool has built a shop, and the spec that an import of it gave.
type takeover struct {
	*account
	ids    estatetest.Estate
	spec   cluster.Spec
	before []awstest.Resource
}

func withEstate(t *testing.T, test func(t *testing.T, o takeover)) {
	t.Helper()
	inAccount(t, func(t *testing.T, a *account) {
		ids := estatetest.Build(a.Cloud)
		a.SetTimings(awstest.RealisticTimings())
		time.Sleep(10 * time.Minute) // The targets turn healthy.
		imported := a.importVPC(ids["shop"])
		require.Empty(t, imported.LeftAlone)
		require.Empty(t, a.Writes())
		test(t, takeover{a, ids, imported.Spec, a.Resources()})
	})
}

// withAdopted is withEstate some time after the adoption.
func withAdopted(t *testing.T, test func(t *testing.T, o takeover)) {
	t.Helper()
	withEstate(t, func(t *testing.T, o takeover) {
		o.settle(o.spec)
		time.Sleep(10 * time.Minute)
		o.ResetCalls()
		test(t, o)
	})
}

func (a *account) importVPC(id string) cluster.Imported {
	a.t.Helper()
	imported, err := a.service.Import(a.ctx, a.scope.Owner(), cluster.ImportOptions{VPCID: id})
	require.NoError(a.t, err)
	return imported
}

func (a *account) releasePass(ids ...string) passtest.Pass {
	return func() (plan.Result, error) {
		return a.service.Release(a.ctx, a.scope, cluster.ReleaseOptions{IDs: ids})
	}
}

func (a *account) tag(id, key, value string) {
	must(a.console.CreateTags(a.ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: &key, Value: &value}}}))
}

// writesBesidesTags lists the actions of the writes so far that do more than tag, each once.
func (a *account) writesBesidesTags() (actions []string) {
	for _, call := range slices.DeleteFunc(a.Writes(), estatetest.OnlyTags) {
		actions = append(actions, call.Action)
	}
	return slices.Compact(slices.Sorted(slices.Values(actions)))
}

func named[T any](items []T, name func(T) string, want string) *T {
	return &items[slices.IndexFunc(items, func(item T) bool { return name(item) == want })]
}

func subnetIn(s *cluster.Spec, name string) *network.Subnet {
	return named(s.Network.Subnets, func(s network.Subnet) string { return s.Name }, name)
}

func groupIn(s *cluster.Spec, name string) *securitygroup.Group {
	return named(s.SecurityGroups, func(g securitygroup.Group) string { return g.Name }, name)
}

func balancerIn(s *cluster.Spec, name string) *loadbalancer.LoadBalancer {
	return named(s.LoadBalancers, func(lb loadbalancer.LoadBalancer) string { return lb.Name }, name)
}

func adoptionOf(s *cluster.Spec, id string) *scope.Adoption {
	return named(s.Adopt, func(entry scope.Adoption) string { return entry.ID }, id)
}

func dropAdoption(s *cluster.Spec, id string) {
	s.Adopt = slices.DeleteFunc(s.Adopt, func(entry scope.Adoption) bool { return entry.ID == id })
}

func TestAnImportedEstateIsAdoptedWithTagsAlone(t *testing.T) {
	withEstate(t, func(t *testing.T, o takeover) {
		planned := must(o.service.Plan(o.ctx, o.scope, o.spec))
		var adopted []string
		for _, change := range planned.Changes {
			require.Equal(t, plan.Adopt, change.Action, "%s", change)
			adopted = append(adopted, change.ID)
		}
		assert.Subset(t, adopted, slices.Collect(maps.Values(o.ids)))
		assert.Empty(t, planned.Drift)
		assert.Empty(t, planned.Warnings)

		out := o.settle(o.spec)
		assert.Len(t, o.Writes(), len(o.spec.Adopt))
		assert.Empty(t, o.writesBesidesTags())
		assert.Equal(t, o.before, estatetest.WithoutOwnership(o.Resources()))
		assert.Equal(t, o.ids["private"], out.Network.Subnets["app-b"].RouteTableID)
		assert.Equal(t, o.ids["shop-http"], out.LoadBalancers["shop-web"].TargetGroups[0].ARN)
		assert.Equal(t, o.ids["app-1"], out.Machines["app-1"].ID)
	})
}

func TestAnEditBesideAnAdoptionComesInALaterPass(t *testing.T) {
	withEstate(t, func(t *testing.T, o takeover) {
		o.spec.SecurityGroups = append(o.spec.SecurityGroups, securitygroup.Group{Name: "added"})
		require.False(t, must(o.pass(o.spec)()).Ready)
		assert.Len(t, o.Writes(), len(o.spec.Adopt))
		assert.Empty(t, o.writesBesidesTags())
		assert.Contains(t, o.settle(o.spec).SecurityGroups, "added")
	})
}

func TestWithTheEntriesDroppedAndTheStatusLostNothingIsMadeTwice(t *testing.T) {
	for name, edit := range map[string]func(*cluster.Spec){
		"entries kept":    func(*cluster.Spec) {},
		"entries dropped": func(s *cluster.Spec) { s.Adopt = nil },
		"with prune":      func(s *cluster.Spec) { s.Adopt, s.Prune = nil, true },
		"and the pins too": func(s *cluster.Spec) {
			*s = editMachines(*s, func(m *cluster.Machine) { m.LaunchedID = "" })
			s.Adopt, balancerIn(s, "shop-web").PublishedDNSName, balancerIn(s, "shop-old").PublishedDNSName = nil, "", ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			withAdopted(t, func(t *testing.T, o takeover) {
				want := o.settle(o.spec)
				edit(&o.spec)
				o.restart()
				assert.Equal(t, want, o.settle(o.spec))
				assert.Empty(t, o.Writes())

				o.restart()
				o.delete()
				assert.Empty(t, o.Resources())
			})
		})
	}
}

// adoptedEdits has an ordinary edit to each kind, and what it may write besides tags.
var adoptedEdits = map[string]struct {
	edit   func(*cluster.Spec)
	writes []string
}{
	"VPC": {
		func(s *cluster.Spec) {
			s.Network.VPC.KeepDNSAttributes, s.Network.VPC.SecondaryCIDRs = false, []string{"172.21.0.0/16"}
		},
		[]string{"AssociateVpcCidrBlock", "ModifyVpcAttribute"},
	},
	"subnet": {func(s *cluster.Spec) { subnetIn(s, "public-a").MapPublicIPs = aws.Bool(false) }, []string{"ModifySubnetAttribute"}},
	"a subnet joins a shared table": {
		func(s *cluster.Spec) {
			s.Network.Subnets = append(s.Network.Subnets, network.Subnet{Name: "db", Tier: network.Private, Zone: "us-east-1a", CIDR: "172.20.7.0/24", RouteTable: "private"})
		},
		[]string{"AssociateRouteTable", "CreateSubnet", "ModifySubnetAttribute"},
	},
	"a subnet leaves a shared table": {
		func(s *cluster.Spec) { subnetIn(s, "public-b").RouteTable = "" },
		[]string{"CreateRoute", "CreateRouteTable", "ReplaceRouteTableAssociation"},
	},
	"NAT gateway": {
		func(s *cluster.Spec) {
			s.Network.NAT.Gateways = []network.NATGateway{{Name: "new", Subnet: "public-a"}}
		},
		[]string{"AllocateAddress", "CreateNatGateway", "DeleteNatGateway", "ReleaseAddress", "ReplaceRoute"},
	},
	"endpoint":         {func(s *cluster.Spec) { s.Network.Endpoints[0].RouteTables = nil }, []string{"ModifyVpcEndpoint"}},
	"endpoint dropped": {func(s *cluster.Spec) { s.Network.Endpoints = nil }, []string{"DeleteVpcEndpoints"}},
	"security group": {
		func(s *cluster.Spec) { groupIn(s, "front").Ingress[0].CIDRs = []string{"198.51.100.0/24"} },
		[]string{"AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress"},
	},
	"shared group's rule": {func(s *cluster.Spec) { groupIn(s, "app").Ingress[0].CIDRs = nil }, []string{"RevokeSecurityGroupIngress"}},
	"load balancer":       {func(s *cluster.Spec) { balancerIn(s, "shop-web").IdleTimeoutSeconds = 90 }, []string{"ModifyLoadBalancerAttributes"}},
	"classic load balancer": {
		func(s *cluster.Spec) { balancerIn(s, "shop-old").Listeners[0].HealthCheck.IntervalSeconds = 20 }, []string{"ConfigureHealthCheck"},
	},
	"target group": {
		func(s *cluster.Spec) { balancerIn(s, "shop-api").Listeners[0].HealthCheck.HealthyThreshold = 4 }, []string{"ModifyTargetGroup"},
	},
	"target group replaced": {
		func(s *cluster.Spec) {
			balancerIn(s, "shop-web").Listeners[0].TargetPort = 8080
			groupIn(s, "app").Ingress = append(groupIn(s, "app").Ingress, admits(8080, "front"))
		},
		[]string{"AuthorizeSecurityGroupIngress", "CreateTargetGroup", "DeleteTargetGroup", "ModifyListener", "RegisterTargets"},
	},
	"listener added": {
		func(s *cluster.Spec) {
			lb := balancerIn(s, "shop-web")
			lb.Listeners = append(lb.Listeners, loadbalancer.Listener{Port: 81})
		},
		[]string{"CreateListener", "CreateTargetGroup", "RegisterTargets"},
	},
	"instance": {
		func(s *cluster.Spec) {
			m := &s.Machines[0]
			m.Metadata.HopLimit, m.SecurityGroups = 3, append(m.SecurityGroups, scope.Ref{Name: "front"})
		},
		[]string{"ModifyInstanceMetadataOptions", "ModifyNetworkInterfaceAttribute"},
	},
	"instance replaced": {
		func(s *cluster.Spec) { s.Machines[0].UID, s.Machines[0].LaunchedID = "v2", "" },
		[]string{"DeregisterInstancesFromLoadBalancer", "DeregisterTargets", "RegisterInstancesWithLoadBalancer", "RegisterTargets", "RunInstances", "TerminateInstances"},
	},
}

// targetsInUse counts those to which a load balancer sends the traffic of port 80, whether or not they admit its clients.
func (o takeover) targetsInUse(balancer string) int {
	targets := map[string]bool{}
	for _, path := range o.Reach(awstest.Request{To: o.resource(o.ids[balancer]).Generated["dnsName"], Port: 80}).Paths {
		for _, hop := range path.Hops {
			if hop.Kind == awstest.KindTarget {
				targets[hop.ID] = true
			}
		}
	}
	return len(targets)
}

func TestAnOrdinaryEditWorksOnEachAdoptedKind(t *testing.T) {
	for name, tc := range adoptedEdits {
		for i, variant := range []string{"entries kept", "entries dropped and status lost"} {
			if !passtest.Sampled(i+len(name), 2) {
				continue
			}
			t.Run(name+"/"+variant, func(t *testing.T) {
				withAdopted(t, func(t *testing.T, o takeover) {
					if variant != "entries kept" {
						o.spec.Adopt = nil
						o.restart()
					}
					o.spec.Prune = true
					edited := *o.spec.DeepCopy()
					tc.edit(&edited)
					if len(edited.Adopt) == 0 { // The policy then does not allow the read that tells of user data.
						edited.Machines[0].ReplaceWithout = []string{"userData"}
					}
					o.underPolicyOf(o.spec, edited)
					stop := o.AfterCall(func(_ context.Context, call awstest.Call) {
						for _, name := range []string{"shop-web", "shop-api", "shop-old"} {
							if call.Write {
								assert.GreaterOrEqual(t, o.targetsInUse(name), 2, "%s after %s", name, call)
							}
						}
					})
					o.settle(edited)
					stop()
					assert.Equal(t, tc.writes, o.writesBesidesTags())

					o.restart()
					o.delete()
					assert.Empty(t, o.Resources())
				})
			})
		}
	}
}

func TestATagEditReachesAllThatWasAdoptedAndSparesItsName(t *testing.T) {
	withAdopted(t, func(t *testing.T, o takeover) {
		require.Equal(t, map[string]string{estatetest.Tag: "shop"}, o.spec.Tags)
		o.spec.Tags = map[string]string{"team": "a"}
		o.settle(o.spec)
		for _, was := range o.before {
			if now := o.resource(was.ID).Tags; was.Tags[estatetest.Tag] != "" {
				assert.Equal(t, []string{"a", "", was.Tags["Name"]}, []string{now["team"], now[estatetest.Tag], now["Name"]}, was.ID)
			}
		}
	})
}

func TestAnAdoptionThatCannotWorkIsRefusedBeforeAnyWrite(t *testing.T) {
	type edit func(o takeover, s *cluster.Spec)
	ofAnother := func(name string) edit {
		return func(o takeover, _ *cluster.Spec) { o.tag(o.ids[name], "awsinfra:owner", "other/shop") }
	}
	for name, tc := range map[string]struct {
		edit  edit
		cause string
	}{
		"another owner's VPC":      {ofAnother("shop"), "other/shop"},
		"another owner's subnet":   {ofAnother("app-b"), "other/shop"},
		"another owner's group":    {ofAnother("front"), "other/shop"},
		"another owner's instance": {ofAnother("app-1"), "other/shop"},
		"another owner's load balancer": {func(o takeover, s *cluster.Spec) {
			theirs := o.someoneElses("other", twoBehindOne(loadbalancer.Application)).LoadBalancers["front"]
			adoptionOf(s, o.ids["shop-web"]).ID = theirs.ARN
		}, "default/other"},
		"no room for tags": {func(o takeover, _ *cluster.Spec) {
			for i := range 46 {
				o.tag(o.ids["nat"], string(rune('一'+i)), "")
			}
		}, "AWS allows 50"},
		"the VPC's range":        {func(_ takeover, s *cluster.Spec) { s.Network.VPC.CIDR = "172.20.0.0/17" }, "172.20.0.0/16"},
		"a subnet's range":       {func(_ takeover, s *cluster.Spec) { subnetIn(s, "app-a").CIDR = "172.20.9.0/24" }, "172.20.102.0/24"},
		"a subnet's zone":        {func(_ takeover, s *cluster.Spec) { subnetIn(s, "app-a").Zone = "us-east-1c" }, "us-east-1a"},
		"a NAT gateway's subnet": {func(_ takeover, s *cluster.Spec) { s.Network.NAT.Gateways[0].Subnet = "public-a" }, "the spec has it in public-a"},
		"an endpoint's service": {func(_ takeover, s *cluster.Spec) {
			s.Network.Endpoints[0].Name, s.Network.Endpoints[0].Service = "s3", "dynamodb"
		}, ".s3"},
		"a group's description":  {func(_ takeover, s *cluster.Spec) { groupIn(s, "app").Description = "Ours" }, "AWS cannot change that"},
		"a load balancer's type": {func(_ takeover, s *cluster.Spec) { balancerIn(s, "shop-old").Type = loadbalancer.Network }, "is of the type classic"},
		"its scheme":             {func(_ takeover, s *cluster.Spec) { balancerIn(s, "shop-web").Scheme = loadbalancer.Internal }, "AWS cannot make it internal"},
		"groups on a bare NLB": {func(_ takeover, s *cluster.Spec) {
			balancerIn(s, "shop-api").SecurityGroups = []scope.Ref{{Name: "front"}}
		}, "can never get any"},
		"a target group's port":   {func(_ takeover, s *cluster.Spec) { balancerIn(s, "shop-web").Listeners[0].TargetPort = 81 }, "cannot be the target-group"},
		"an instance's image":     {func(_ takeover, s *cluster.Spec) { s.Machines[0].Image.ID = "ami-0123456789abcdef0" }, "image is"},
		"an instance's subnet":    {func(_ takeover, s *cluster.Spec) { s.Machines[0].Subnet.Name = "app-b" }, "subnet is"},
		"a mistyped ID":           {func(o takeover, s *cluster.Spec) { adoptionOf(s, o.ids["nat"]).ID += "0" }, "is not a live nat-gateway"},
		"a mistyped name":         {func(o takeover, s *cluster.Spec) { adoptionOf(s, o.ids["front"]).Name = "frnt" }, `cannot be the security-group "frnt"`},
		"the gateway is left out": {func(o takeover, s *cluster.Spec) { dropAdoption(s, o.ids["igw"]) }, "adopt that too"},
		"a listener's group too":  {func(o takeover, s *cluster.Spec) { dropAdoption(s, o.ids["shop-http"]) }, "adopt that too"},
		"the VPC is left out":     {func(o takeover, s *cluster.Spec) { dropAdoption(s, o.ids["shop"]) }, "neither adopts nor gives as vpc.id"},
	} {
		t.Run(name, func(t *testing.T) {
			withEstate(t, func(t *testing.T, o takeover) {
				tc.edit(o, &o.spec)
				result, err := o.pass(o.spec)()
				require.ErrorContains(t, err, tc.cause)
				for _, e := range awserrors.Split(err) {
					assert.Contains(t, []awserrors.Kind{awserrors.Conflict, awserrors.Invalid}, e.Kind, "%v", e)
					assert.NotEmpty(t, e.Field, "%v", e)
				}
				assert.Empty(t, result.Plan.Changes)
				assert.Empty(t, o.Writes())
			})
		})
	}
}

// diesAfterIntents is the scope of a process that ends before its second Save.
type diesAfterIntents struct {
	scope.Scope
	saved bool
}

func (s *diesAfterIntents) Save(ctx context.Context, status scope.Status) error {
	if s.saved {
		return context.Canceled
	}
	s.saved = true
	return s.Scope.Save(ctx, status)
}

func TestReadsMayLagAnAdoptionThatACrashLeftUnsaved(t *testing.T) {
	withEstate(t, func(t *testing.T, o takeover) {
		_, err := cluster.New(o.Config()).Reconcile(o.ctx, &diesAfterIntents{Scope: o.scope}, o.spec)
		require.ErrorIs(t, err, awserrors.Unsaved)
		require.True(t, must(o.pass(o.spec)()).Ready)

		dropped := named(o.spec.Adopt, func(entry scope.Adoption) string { return entry.Kind }, "vpc-endpoint").ID
		o.spec.Network.Endpoints = nil
		o.stripTag("awsinfra:owner", dropped) // As a read that lags would show it.
		_, err = o.pass(o.spec)()
		require.ErrorContains(t, err, "reads may still lag its adoption")
		assert.False(t, awserrors.NeedsPerson(err))
	})
}

func TestReadsMayLagTheAdoptionOfAGroupThatAnEditReplaces(t *testing.T) {
	withEstate(t, func(t *testing.T, o takeover) {
		o.settle(o.spec)
		balancerIn(&o.spec, "shop-web").Listeners[0].TargetPort = 8080
		must(elbv2.NewFromConfig(o.AdminConfig()).RemoveTags(o.ctx, &elbv2.RemoveTagsInput{ResourceArns: []string{o.ids["shop-http"]}, TagKeys: []string{"awsinfra:owner"}}))
		_, err := o.pass(o.spec)()
		require.ErrorContains(t, err, "reads may still lag its adoption")
		assert.False(t, awserrors.NeedsPerson(err))

		time.Sleep(10 * time.Minute)
		_, err = o.pass(o.spec)()
		assert.ErrorIs(t, err, awserrors.Conflict)
	})
}

func TestAnAdoptedResourceThatHasEndedGetsASuccessor(t *testing.T) {
	withAdopted(t, func(t *testing.T, o takeover) {
		must(o.console.DeleteNatGateway(o.ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: aws.String(o.ids["nat"])}))
		time.Sleep(10 * time.Minute)
		result := passtest.Settle(t, o.pass(o.spec))
		assert.Equal(t, []string{"CreateNatGateway", "ReplaceRoute"}, o.writesBesidesTags())
		require.Len(t, result.Plan.Warnings, 1)
		assert.Contains(t, result.Plan.Warnings[0].Message, "has no effect, as "+o.ids["nat"]+" is gone")
	})
}

func TestEachPackageAdoptsByItself(t *testing.T) {
	withEstate(t, func(t *testing.T, o takeover) {
		entries := func(kinds ...string) (of []scope.Adoption) {
			o.spec.Adopt = slices.DeleteFunc(o.spec.Adopt, func(entry scope.Adoption) bool {
				if slices.Contains(kinds, entry.Kind) {
					of = append(of, entry)
				}
				return slices.Contains(kinds, entry.Kind)
			})
			return of
		}
		all := len(o.spec.Adopt)
		groups := securitygroup.Spec{Groups: o.spec.SecurityGroups, Adopt: entries("security-group", "security-group-rule")}
		balancers := loadbalancer.Spec{LoadBalancers: o.spec.LoadBalancers, Adopt: entries("load-balancer", "target-group", "listener")}
		machines := instance.Spec{Adopt: entries("instance", "network-interface")}
		for _, m := range o.spec.Machines {
			machines.Instances = append(machines.Instances, m.Instance)
		}
		o.spec.Network.Adopt = o.spec.Adopt

		cfg := o.Config()
		for _, pass := range []passtest.Pass{
			reconciling(o, network.New(cfg).Reconcile, o.spec.Network), reconciling(o, securitygroup.New(cfg).Reconcile, groups),
			reconciling(o, loadbalancer.New(cfg).Reconcile, balancers), reconciling(o, instance.New(cfg).Reconcile, machines),
		} {
			assert.Empty(t, passtest.Settle(t, pass).Plan.Drift)
		}
		assert.Len(t, o.Writes(), all)
		assert.Equal(t, o.before, estatetest.WithoutOwnership(o.Resources()))
		passtest.Ready(t, o.releasePass())
		assert.Equal(t, o.before, o.Resources())
	})
}

// reconciling gives one package's passes a status of their own.
func reconciling[S any](o takeover, reconcile func(context.Context, scope.Scope, S) (plan.Result, error), spec S) passtest.Pass {
	sc := scope.NewMemory(owner)
	return func() (plan.Result, error) { return reconcile(o.ctx, sc, spec) }
}

func TestTwoAdoptionsOfOneAWSNameAreRefusedWithTheCause(t *testing.T) {
	spec := twoBehindOne(loadbalancer.Classic)
	spec.Adopt = []scope.Adoption{{Kind: "role", Name: "web", ID: "web"}, {Kind: "scaling-group", Name: "web", ID: "web"}}
	assert.Equal(t, []string{"adopt[1].id"}, fieldsOf(spec.Validate()))
	assert.ErrorContains(t, spec.Validate(), `"web" also names the role that is adopted`)
}

func TestBadTakeoverFieldsAreNamed(t *testing.T) {
	spec := twoBehindOne(loadbalancer.Classic)
	spec.Adopt = []scope.Adoption{
		{Kind: "vpcs", Name: "main", ID: "vpc-1"},
		{Kind: "vpc", Name: "main", ID: "subnet-1"},
		{Kind: "vpc", Name: "main", ID: "vpc-2"},
		{Kind: "subnet", Name: "a b", ID: "subnet-2"},
		{Kind: "subnet", Name: "b", ID: "subnet-2"},
		{Kind: "target-group", Name: "front/80/tcp:80", ID: "front"},
	}
	n := &spec.Network
	n.Adopt = []scope.Adoption{{Kind: "instance", Name: "web-0", ID: "i-1"}}
	n.Subnets = []network.Subnet{{Name: "db", Tier: network.Isolated, Zone: "us-east-1a", CIDR: "10.0.240.0/24", RouteTable: "a*", NATGateway: "x"}}
	n.NAT = network.NAT{Mode: network.NATSingle, Gateways: []network.NATGateway{{Name: "x", Subnet: "public-1", AllocationID: "1.2.3.4"}, {Name: "x"}}}
	n.Endpoints = []network.Endpoint{{Service: "sts", RouteTables: []string{"db"}}}
	l := &spec.LoadBalancers[0].Listeners[0]
	l.PreserveClientIP, l.DeregistrationDelaySeconds = aws.Bool(true), aws.Int32(5)

	assert.ElementsMatch(t, []string{
		"adopt[0].kind", "adopt[1].id", "adopt[2].name", "adopt[3].name", "adopt[4].id", "adopt[5].id", "network.adopt", "network.adopt[0].kind",
		"network.subnets[0].routeTable", "network.subnets[0].natGateway", "network.nat.gateways", "network.nat.gateways[0].allocationID",
		"network.nat.gateways[1].name", "network.nat.gateways[1].subnet", "network.endpoints[0].routeTables",
		"loadBalancers[0].listeners[0].preserveClientIP", "loadBalancers[0].listeners[0].deregistrationDelaySeconds",
	}, fieldsOf(spec.Validate()))
}
