package unittest_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

const postgres = 5432

// shop has three tiers: a load balancer, an application and a database. Each admits only the one before it.
func shop() cluster.Spec {
	from := func(group string, port int32) []securitygroup.Rule {
		return []securitygroup.Rule{{Protocol: securitygroup.TCP, Port: port, Groups: []securitygroup.GroupRef{{Name: group}}}}
	}
	machine := func(name string) instance.Instance {
		return instance.Instance{Name: name, Type: "t3.large", Image: ami.Selector{ID: awstest.ImageAMD64}, SecurityGroups: []scope.Ref{{Name: name}}}
	}
	return cluster.Spec{
		Network: network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, ZoneCount: 2},
		SecurityGroups: []securitygroup.Group{
			{Name: "front", Ingress: []securitygroup.Rule{{Protocol: securitygroup.TCP, Port: 80, CIDRs: []string{"0.0.0.0/0"}}}},
			{Name: "app", Ingress: from("front", 80)},
			{Name: "db", Ingress: from("app", postgres)},
		},
		LoadBalancers: []loadbalancer.LoadBalancer{{
			Name: "front", Type: loadbalancer.Application, SecurityGroups: []scope.Ref{{Name: "front"}}, Listeners: []loadbalancer.Listener{{Port: 80}},
		}},
		Machines: []cluster.Machine{{Instance: machine("app"), LoadBalancers: []string{"front"}}, {Instance: machine("db")}},
	}
}

func TestNothingOutsideReachesTheDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := awstest.New()
		service, sc := cluster.New(cloud.Config()), scope.NewMemory(scope.Owner{Name: "shop"})
		reconcile := func(ctx context.Context) (plan.Result, error) { return service.Reconcile(ctx, sc, shop()) }
		result, err := cluster.UntilReady(t.Context(), reconcile, cluster.RepeatOptions{})
		require.NoError(t, err)
		built := cluster.Outputs(result.Status)
		front, app, db := built.LoadBalancers["front"].DNSName, built.Machines["app"].ID, built.Machines["db"].ID

		visit := cloud.Reach(awstest.Request{To: front, Port: 80})
		assert.True(t, visit.Flows(), visit)
		assert.Equal(t, []string{app}, visit.Instances())

		query := cloud.Reach(awstest.Request{From: app, To: db, Port: postgres})
		assert.True(t, query.Flows(), query)

		outside := cloud.Reach(awstest.Request{To: db, Port: postgres}) // With no From, the client is on the internet.
		assert.True(t, outside.Denied(), outside)

		for _, request := range []awstest.Request{
			{To: db, Port: postgres, IPv6: true},
			{To: db, Port: 22},
			{To: front, Port: postgres},
		} {
			trace := cloud.Reach(request)
			assert.True(t, trace.Denied(), trace)
		}
	})
}
