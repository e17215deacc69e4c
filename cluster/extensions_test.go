package cluster_test

import (
	"context"
	"fmt"
	"path"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/dns"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/role"
	"github.com/awsinfra/awsinfra/scalinggroup"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

// scaledService has a scaling group with a role behind a load balancer, and a name for that in a private zone.
func scaledService() cluster.Spec {
	spec := routed()
	spec.Machines, spec.Roles = nil, []role.Role{{Name: "web", InlinePolicies: map[string]string{"reads": `{"Statement": {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}}`}}}
	spec.ScalingGroups = []scalinggroup.Group{{
		Name: "web", Size: aws.Int32(2), Types: []string{large.Type}, Image: large.Image, Role: "web", DrainSeconds: 30,
		SecurityGroups: []scope.Ref{{Name: "web"}}, TargetGroups: []scope.Ref{{Name: "front/blue"}},
	}}
	spec.DNS = dns.Spec{
		Zones:   []dns.Zone{{Name: "internal", Domain: "example.com"}},
		Records: []dns.Record{{Zone: scope.Ref{Name: "internal"}, Name: "*.example.com", LoadBalancer: scope.Ref{Name: "front"}}},
	}
	return spec
}

// fewestHealthy makes passes for a while, and looks at the targets every ten seconds, as AWS changes them between calls too.
func (r running) fewestHealthy(d time.Duration) (fewest int, _ plan.Result, err error) {
	var result plan.Result
	fewest = r.healthy()
	for i := range int(d / (10 * time.Second)) {
		if i%6 == 0 {
			result, err = r.pass(r.spec)()
		}
		time.Sleep(10 * time.Second)
		fewest = min(fewest, r.healthy())
	}
	return fewest, result, err
}

func TestAWebServiceIsBuiltUnderItsPolicyAndDeletedWithNoStatus(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := scaledService()
		spec.Machines = []cluster.Machine{webMachine("db")}
		spec.Machines[0].LoadBalancers, spec.Machines[0].Role = nil, "web"
		spec.DNS.Records = append(spec.DNS.Records, dns.Record{Zone: scope.Ref{Name: "internal"}, Name: "db.example.com", Machine: "db"})
		a.underPolicyOf(spec)
		a.SetLag(awstest.Lag{For: 20 * time.Second})
		passtest.Ready(t, a.pass(spec))
		a.SetLag(awstest.Lag{})
		time.Sleep(time.Minute)
		out := a.settle(spec)
		assert.Len(t, a.Resources(awstest.KindInstance), 3, "a prune spares the members")
		assert.Len(t, a.Resources(awstest.KindInstanceProfile, awstest.KindScalingGroup), 2)
		assert.Equal(t, "autoscaling route53 iam "+out.DNS.ZoneIDs["internal"], a.resource(out.Network.VPCID).Tags["awsinfra:services"], "a stored format")
		assert.Equal(t, "300 "+out.Machines["db"].PrivateIP, a.resource(out.DNS.ZoneIDs["internal"]).Config["record db.example.com. A"])
		assert.Equal(t, role.RoleOutput{
			AWSName: "demo-web-yabepnhvlddm7e", ARN: "arn:aws:iam::123456789012:role/awsinfra/2n2orkllnxskk5ny/demo-web-yabepnhvlddm7e",
			InstanceProfileARN: "arn:aws:iam::123456789012:instance-profile/awsinfra/2n2orkllnxskk5ny/demo-web-yabepnhvlddm7e",
		}, out.Roles["web"], "a stored format")

		a.AfterCall(func(_ context.Context, call awstest.Call) {
			if call.Service == awstest.IAM && call.Write {
				assert.Empty(t, a.Resources(awstest.KindInstance), call)
			}
		})
		a.restart()
		a.delete()
		assert.Empty(t, a.Resources())
	}, awstest.WithTimings(awstest.RealisticTimings()))
}

func TestAWebServiceKeepsItsTargetsThroughEachEdit(t *testing.T) {
	for name, edit := range map[string]func(r running, s *cluster.Spec){
		"a new image": func(r running, s *cluster.Spec) {
			s.ScalingGroups[0].Image.ID = r.AddImage(awstest.Image{Name: "second"})
		},
		"another role":  func(_ running, s *cluster.Spec) { s.Roles[0].Name, s.ScalingGroups[0].Role = "next", "next" },
		"another group": func(_ running, s *cluster.Spec) { s.ScalingGroups[0].Name = "next" },
		"another target group": func(_ running, s *cluster.Spec) {
			lb, green := &s.LoadBalancers[0], forwardTo("green")
			lb.TargetGroups[0].Name, lb.Listeners[0].Action, lb.Listeners[0].Rules, s.ScalingGroups[0].TargetGroups[0].Name = "green", &green, nil, "front/green"
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRunning(t, scaledService(), func(t *testing.T, r running) {
				edit(r, &r.spec)
				r.underPolicyOf(scaledService(), r.spec)
				fewest, result, err := r.fewestHealthy(30 * time.Minute)
				require.NoError(t, err)
				assert.True(t, result.Ready, result.Waits)
				assert.Equal(t, 2, fewest)
				assert.Len(t, r.Resources(awstest.KindScalingGroup, awstest.KindLaunchTemplate, awstest.KindRole, awstest.KindTargetGroup), 4)
				for _, in := range r.Resources(awstest.KindInstance) {
					assert.Equal(t, r.spec.ScalingGroups[0].Image.ID, in.Config["image"])
				}
			})
		})
	}
}

func TestABadImageCostsAWebServiceNoTarget(t *testing.T) {
	withRunning(t, scaledService(), func(t *testing.T, r running) {
		bad := r.AddImage(awstest.Image{Name: "bad"})
		r.FailHealthChecks(bad)
		r.spec.ScalingGroups[0].Image.ID = bad
		fewest, result, err := r.fewestHealthy(70 * time.Minute)
		require.ErrorIs(t, err, awserrors.Stuck)
		assert.Equal(t, 2, fewest)
		assert.Equal(t, "RollbackSuccessful", cluster.Outputs(result.Status).ScalingGroups["web"].Rollout)
	})
}

func TestMachinesLeaveOnlyOnceAScalingGroupServes(t *testing.T) {
	withRunning(t, routed(), func(t *testing.T, r running) {
		r.spec = scaledService()
		fewest, result, _ := r.fewestHealthy(20 * time.Minute)
		assert.True(t, result.Ready, result.Waits)
		assert.Equal(t, 2, fewest)
	})
}

func TestOnceTheyAreDroppedTheirServicesAreNotCalled(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		in := &route53.CreateHostedZoneInput{Name: aws.String("example.org"), CallerReference: aws.String("r")}
		zone := path.Base(*must(route53.NewFromConfig(a.AdminConfig()).CreateHostedZone(a.ctx, in)).HostedZone.Id)
		before, spec := a.resource(zone), scaledService()
		spec.DNS.Records = append(spec.DNS.Records, dns.Record{Zone: scope.Ref{ID: zone}, Name: "example.org", LoadBalancer: scope.Ref{Name: "front"}})
		a.underPolicyOf(spec)
		a.settle(spec)
		spec.ScalingGroups, spec.Roles, spec.DNS = nil, nil, dns.Spec{}
		a.restart()
		a.settle(spec)
		assert.Equal(t, []awstest.Resource{before}, a.Resources(awstest.KindHostedZone, awstest.KindRole, awstest.KindInstanceProfile, awstest.KindScalingGroup, awstest.KindLaunchTemplate))

		a.underPolicyOf(spec)
		a.ResetCalls()
		a.restart()
		a.settle(spec)
		for _, call := range a.Calls() {
			assert.NotContains(t, []awstest.Service{awstest.IAM, awstest.Route53, awstest.AutoScaling}, call.Service)
			assert.NotContains(t, call.Action, "LaunchTemplate")
		}
		a.delete()
	})
}

func TestInTheUsersVPCADeleteWithNoStatusFindsThem(t *testing.T) {
	for _, groups := range [][]securitygroup.Group{{{Name: "web"}}, nil} {
		inAccount(t, func(t *testing.T, a *account) {
			spec := cluster.Spec{Network: byID(a.usersNetwork(1), "private-1"), SecurityGroups: groups, Roles: scaledService().Roles, DNS: dns.Spec{Zones: scaledService().DNS.Zones}}
			before := a.Resources()
			assert.Empty(t, passtest.Settle(t, a.pass(spec)).Plan.Warnings)
			a.restart()
			a.delete()
			assert.Equal(t, before, a.Resources())
		})
	}
}

func TestAReleaseAndTheListOfOwnersCoverThem(t *testing.T) {
	withRunning(t, scaledService(), func(t *testing.T, r running) {
		var kinds []string
		for _, owned := range must(r.service.Owners(r.ctx))[0].Resources {
			kinds = append(kinds, owned.Kind)
		}
		assert.Subset(t, kinds, []string{"scaling-group", "launch-template", "role", "instance-profile", "hosted-zone", "dns-record"})
		r.restart()
		passtest.Ready(t, r.releasePass())
		count := len(r.Resources())
		r.restart()
		passtest.Ready(t, r.deletePass(cluster.DeleteOptions{}))
		assert.Len(t, r.Resources(), count)
		assert.NotContains(t, fmt.Sprint(r.Resources()), "awsinfra:owner")
	})
}

func TestThePresetsAPINameOutlivesItsLoadBalancer(t *testing.T) {
	k := reference(0)
	k.Bastion.Enabled, k.ControlPlane.Count, k.Network.ZoneCount, k.API.DNSName = false, 1, 1, "api.demo.internal"
	k.WorkerGroups = []scalinggroup.Group{{Name: "nodes", MaxSize: 3, Types: []string{large.Type}, Image: large.Image}}
	withRunning(t, k.Spec(), func(t *testing.T, r running) {
		assert.Equal(t, "owned", r.resource(r.out.ScalingGroups["nodes"].AWSName).Tags["k8s.io/cluster-autoscaler/demo"])
		r.spec.LoadBalancers[0].Scheme, r.spec.LoadBalancers[0].ReplaceDNSName = loadbalancer.Internal, r.out.LoadBalancers["api"].DNSName
		out := r.settle(r.spec)
		require.NotEqual(t, r.out.LoadBalancers["api"].DNSName, out.LoadBalancers["api"].DNSName)
		assert.Contains(t, r.resource(r.out.DNS.ZoneIDs["api"]).Config["record api.demo.internal. A"], out.LoadBalancers["api"].DNSName)
	})
}

func TestOnlyTheRolePolicyChangesRolesAndOnlyInTheOwnersPath(t *testing.T) {
	spec, opts := scaledService(), cluster.PolicyOptions{Region: awstest.DefaultRegion}
	for _, action := range must(cluster.IAMPolicy(owner, spec, opts)).Actions() {
		assert.NotRegexp(t, `^iam:(CreateRole|Put|Attach|Delete|Update|Add)`, action)
	}
	for _, statement := range must(cluster.RolePolicy(owner, spec, opts)).Statement {
		for _, resource := range statement.Resource {
			assert.Contains(t, resource, "/awsinfra/2n2orkllnxskk5ny/")
		}
	}
	assert.Empty(t, must(cluster.RolePolicy(owner, routed(), opts)).Statement)
}
