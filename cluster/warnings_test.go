package cluster_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

func requireWarning(t *testing.T, want string, warnings []plan.Note) {
	t.Helper()
	if want == "" {
		require.Empty(t, warnings)
		return
	}
	require.Len(t, warnings, 1)
	require.Contains(t, fmt.Sprint(warnings[0]), want)
}

func TestThePlanWarnsOfTrafficThatCannotArrive(t *testing.T) {
	type rule = securitygroup.Rule
	fromWeb := []securitygroup.GroupRef{{Name: "web"}}
	// admit puts the machines in a group of their own, apart from the load balancer's.
	admit := func(s *cluster.Spec, rules ...rule) {
		s.SecurityGroups = append(s.SecurityGroups, securitygroup.Group{Name: "app", Ingress: rules})
		*s = editMachines(*s, func(m *cluster.Machine) { m.SecurityGroups = []scope.Ref{{Name: "app"}} })
	}
	const addPort80 = "add to app the ingress rule {protocol: tcp, port: 80, groups: [{name: web}]}"
	for name, tc := range map[string]struct {
		edit func(*cluster.Spec)
		want string
	}{
		"open to all": {edit: func(*cluster.Spec) {}},
		"by group":    {edit: func(s *cluster.Spec) { admit(s, rule{Protocol: "6", Port: 80, Groups: fromWeb}) }},
		"by VPC":      {edit: func(s *cluster.Spec) { admit(s, rule{Protocol: "all", VPCRanges: true}) }},
		"by port range": {edit: func(s *cluster.Spec) {
			admit(s, rule{Protocol: "TCP", FromPort: aws.Int32(1), ToPort: aws.Int32(99), CIDRs: []string{"10.0.0.0/8"}})
		}},
		"by a prefix list": {edit: func(s *cluster.Spec) {
			admit(s, rule{Protocol: "tcp", Port: 80, PrefixLists: []string{"pl-0123456789abcdef0"}})
		}},

		"no rule":          {func(s *cluster.Spec) { admit(s) }, addPort80},
		"another protocol": {func(s *cluster.Spec) { admit(s, rule{Protocol: "udp", Port: 80, Groups: fromWeb}) }, addPort80},
		"another range": {func(s *cluster.Spec) {
			admit(s, rule{Protocol: "tcp", Port: 80, CIDRs: []string{"192.0.2.0/24", "::/0"}})
		}, addPort80},
		"another group": {func(s *cluster.Spec) {
			admit(s, rule{Protocol: "tcp", Port: 80, Groups: []securitygroup.GroupRef{{Name: "app"}}})
		}, addPort80},
		"the target port": {func(s *cluster.Spec) { s.LoadBalancers[0].Listeners[0].TargetPort = 8080 }, "port: 8080"},
		"the health port": {func(s *cluster.Spec) { s.LoadBalancers[0].Listeners[0].HealthCheck.Port = 9000 }, "port: 9000"},
		"the listener's port": {
			func(s *cluster.Spec) {
				s.LoadBalancers[0].Listeners[0] = loadbalancer.Listener{Port: 443, TargetPort: 80}
			}, "admit nobody on tcp 443",
		},
		"the load balancer's egress": {
			func(s *cluster.Spec) { s.SecurityGroups[0].EgressMode = securitygroup.EgressListed }, "the egress rule {protocol: tcp, port: 80",
		},
		"clients that keep their address": {edit: func(s *cluster.Spec) {
			admit(s, rule{Protocol: "tcp", Port: 80, CIDRs: []string{"192.0.2.0/24"}}, rule{Protocol: "tcp", Port: 9000, Groups: fromWeb})
			s.LoadBalancers[0].PreserveClientIP, s.LoadBalancers[0].Listeners[0].HealthCheck.Port = true, 9000
		}},

		"a public address in a private subnet": {func(s *cluster.Spec) { s.Machines[0].PublicIP = true }, "publicIP has no effect"},
		"internet-facing in a private subnet":  {func(s *cluster.Spec) { s.LoadBalancers[0].Subnets = []scope.Ref{{Name: "private"}} }, "is internet-facing"},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				spec := twoBehindOne(loadbalancer.Network)
				tc.edit(&spec)
				requireWarning(t, tc.want, must(a.service.Plan(a.ctx, a.scope, spec)).Warnings)
			})
		})
	}
}

func TestRulesThatTheSpecDoesNotHoldGiveNoFalseWarning(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		// While the port is closed, the targets are also unhealthy. That is left out here.
		warnings := func(spec cluster.Spec) []plan.Note {
			return slices.DeleteFunc(must(a.service.Plan(a.ctx, a.scope, spec)).Warnings, func(n plan.Note) bool { return n.Kind == "target" })
		}
		spec := twoBehindOne(loadbalancer.Network)
		spec.SecurityGroups[0].Shared, spec.LoadBalancers[0].Listeners[0].TargetPort = true, 8080
		out := a.settle(spec)
		requireWarning(t, "port: 8080", warnings(spec))

		users := must(a.console.CreateSecurityGroup(a.ctx, &ec2.CreateSecurityGroupInput{VpcId: &out.Network.VPCID, GroupName: aws.String("users"), Description: aws.String("users")}))
		requireWarning(t, "", warnings(editMachines(spec, func(m *cluster.Machine) { m.SecurityGroups = append(m.SecurityGroups, scope.Ref{ID: *users.GroupId}) })))

		must(a.console.AuthorizeSecurityGroupIngress(a.ctx, &ec2.AuthorizeSecurityGroupIngressInput{
			GroupId: aws.String(out.SecurityGroups["web"].ID), IpProtocol: aws.String("tcp"), FromPort: aws.Int32(8080), ToPort: aws.Int32(8080), CidrIp: aws.String("10.0.0.0/16"),
		}))
		assert.Empty(t, must(a.service.Plan(a.ctx, a.scope, spec)).Warnings)
	})
}

func TestThePresetGivesNoWarning(t *testing.T) {
	for _, api := range []cluster.KubernetesAPI{{}, {Type: loadbalancer.Classic, Port: 443}, {Scheme: loadbalancer.Internal}, {AllowedCIDRs: []string{"192.0.2.0/24"}}} {
		inAccount(t, func(t *testing.T, a *account) {
			k := reference(1)
			k.API = api
			assert.Empty(t, must(a.service.Plan(a.ctx, a.scope, k.Spec())).Warnings)
		})
	}
}

func TestThePresetNamesItsFieldsThatHaveNoEffect(t *testing.T) {
	requireWarning(t, "", reference(1).Warnings())
	for want, edit := range map[string]func(*cluster.Kubernetes){
		"bastion.allowedCIDRs": func(k *cluster.Kubernetes) {
			k.Bastion = cluster.KubernetesBastion{AllowedCIDRs: k.Bastion.AllowedCIDRs}
		},
		"bastion.template":           func(k *cluster.Kubernetes) { k.Bastion = cluster.KubernetesBastion{Template: large} },
		"workers.template":           func(k *cluster.Kubernetes) { k.Workers.Count = 0 },
		"controlPlane.template.name": func(k *cluster.Kubernetes) { k.ControlPlane.Template.Name = "master" },
		"noCNIRules":                 func(k *cluster.Kubernetes) { k.NoCNIRules, k.CNIRules = true, []securitygroup.Rule{{Protocol: "4"}} },
		"api.allowedCIDRs":           func(k *cluster.Kubernetes) { k.API.AllowedCIDRs = []string{"2001:db8::/32"} },
	} {
		k := reference(1)
		edit(&k)
		requireWarning(t, want+" has no effect", k.Warnings())
	}
}
