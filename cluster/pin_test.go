package cluster_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

func TestPinsKeepWhatALostStatusWouldReplace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := awstest.New()
		spec := cluster.Kubernetes{Name: "demo", Workers: cluster.Pool{
			Count: 2, Template: instance.Instance{Type: "t3.large", Image: ami.Selector{ID: awstest.ImageAMD64}},
		}}.Spec()
		fromNothing := func() (plan.Result, error) {
			service, sc := cluster.New(cloud.Config()), scope.NewMemory(scope.Owner{Name: "demo"})
			return cluster.UntilReady(t.Context(), func(ctx context.Context) (plan.Result, error) {
				return service.Reconcile(ctx, sc, spec)
			}, cluster.RepeatOptions{})
		}
		result, err := fromNothing()
		require.NoError(t, err)

		require.True(t, spec.Pin(result.Status))
		assert.False(t, spec.Pin(result.Status))
		built := cluster.Outputs(result.Status)
		assert.Equal(t, built.LoadBalancers["api"].DNSName, spec.LoadBalancers[0].PublishedDNSName)
		for _, m := range spec.Machines {
			assert.Equal(t, built.Machines[m.Name].ID, m.LaunchedID)
		}

		require.NoError(t, cloud.KillInstance(spec.Machines[0].LaunchedID, "Server.SpotInstanceTermination"))
		time.Sleep(2 * time.Hour)
		cloud.ResetCalls()
		_, err = fromNothing()
		assert.ErrorIs(t, err, awserrors.Gone)
		assert.Empty(t, cloud.Writes())
	})
}

func TestPinningAMachine(t *testing.T) {
	status := scope.Status{Resources: []scope.Resource{
		{Kind: "instance", Name: "a", ID: "i-1", Attributes: map[string]string{"uid": "first"}},
		{Kind: "instance", Name: "unanswered", PendingSince: 1},
		{Kind: "subnet", Name: "b", ID: "subnet-1"},
	}}
	for name, c := range map[string]struct {
		machine instance.Instance
		want    string
	}{
		"takes the recorded instance":    {instance.Instance{Name: "a", UID: "first"}, "i-1"},
		"keeps an earlier pin":           {instance.Instance{Name: "a", UID: "first", LaunchedID: "i-0"}, "i-0"},
		"skips a predecessor":            {instance.Instance{Name: "a", UID: "second"}, ""},
		"skips an unanswered launch":     {instance.Instance{Name: "unanswered"}, ""},
		"skips namesakes of other kinds": {instance.Instance{Name: "b"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			before := c.machine.LaunchedID
			assert.Equal(t, before != c.want, c.machine.Pin(status))
			assert.Equal(t, c.want, c.machine.LaunchedID)
		})
	}
}

func TestPinningABalancer(t *testing.T) {
	named := map[string]string{"dnsName": "new.example"}
	status := scope.Status{Resources: []scope.Resource{
		{Kind: "load-balancer", Name: "api", ID: "a", Attributes: named},
		{Kind: "load-balancer", Name: "unconfirmed", ID: "b", PendingSince: 1, Attributes: named},
	}}
	for name, c := range map[string]struct{ balancer, published, replace, want string }{
		"takes the recorded name":       {"api", "", "", "new.example"},
		"keeps an earlier pin":          {"api", "old.example", "", "old.example"},
		"follows an agreed replacement": {"api", "old.example", "OLD.example", "new.example"},
		"waits for the replacement":     {"api", "new.example", "new.example", "new.example"},
		"skips what no read has shown":  {"unconfirmed", "", "", ""},
		"skips what has not been seen":  {"other", "", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			lb := loadbalancer.LoadBalancer{Name: c.balancer, PublishedDNSName: c.published, ReplaceDNSName: c.replace}
			assert.Equal(t, c.published != c.want, lb.Pin(status))
			assert.Equal(t, c.want, lb.PublishedDNSName)
		})
	}
}
