package loadbalancer

import (
	"context"
	"testing"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"github.com/aws/smithy-go/middleware"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/scope"
)

// classicPolicies adds to awstest which policies a classic balancer's listeners and target ports have.
type classicPolicies struct {
	ofListener, ofTarget map[int32][]string
}

// restart gives the account a new process with no status, whose reads show the policies.
func (p classicPolicies) restart(a *account) {
	awstest.Handle(a.Cloud, func(_ context.Context, in *elb.SetLoadBalancerPoliciesOfListenerInput) (*elb.SetLoadBalancerPoliciesOfListenerOutput, error) {
		p.ofListener[in.LoadBalancerPort] = in.PolicyNames
		return &elb.SetLoadBalancerPoliciesOfListenerOutput{}, nil
	})
	awstest.Handle(a.Cloud, func(_ context.Context, in *elb.SetLoadBalancerPoliciesForBackendServerInput) (*elb.SetLoadBalancerPoliciesForBackendServerOutput, error) {
		p.ofTarget[*in.InstancePort] = in.PolicyNames
		return &elb.SetLoadBalancerPoliciesForBackendServerOutput{}, nil
	})
	cfg := a.Config()
	cfg.APIOptions = append(cfg.APIOptions, func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("policies", p.follow), middleware.Before)
	})
	a.service, a.scope = New(cfg), scope.NewMemory(owner)
}

func (p classicPolicies) follow(
	ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
) (middleware.InitializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleInitialize(ctx, in)
	if deletion, ok := in.Parameters.(*elb.DeleteLoadBalancerListenersInput); ok && err == nil {
		delete(p.ofListener, deletion.LoadBalancerPorts[0])
	}
	if read, ok := out.Result.(*elb.DescribeLoadBalancersOutput); ok && err == nil {
		for i := range read.LoadBalancerDescriptions {
			lb := &read.LoadBalancerDescriptions[i]
			for j, l := range lb.ListenerDescriptions {
				lb.ListenerDescriptions[j].PolicyNames = p.ofListener[l.Listener.LoadBalancerPort]
			}
			for port, names := range p.ofTarget {
				lb.BackendServerDescriptions = append(lb.BackendServerDescriptions, types.BackendServerDescription{InstancePort: &port, PolicyNames: names})
			}
		}
	}
	return out, metadata, err
}

func TestAClassicListenerThatIsMadeAgainKeepsItsPolicies(t *testing.T) {
	simulate(t, func(t *testing.T, a *account) {
		spec := specOf(Classic)
		a.settle(spec)
		policies := classicPolicies{ofListener: map[int32][]string{6443: {"cookie", "tls"}}, ofTarget: map[int32][]string{6443: {"proxy"}}}
		policies.restart(a)

		spec.LoadBalancers[0].Listeners[0].TargetPort = 8443
		allow := a.Inject(awstest.Fault{Action: "SetLoadBalancerPoliciesOfListener", Count: awstest.Always, Effect: awstest.Effect{Code: "AccessDenied"}})
		_, err := a.reconcile(spec)()
		require.ErrorIs(t, err, awserrors.Denied)
		assert.Equal(t, "cookie tls", a.balancer().Tags["awsinfra:policies:6443"], "the note is a stored format")

		allow()
		policies.restart(a)
		a.settle(spec)
		assert.Equal(t, []string{"cookie", "tls"}, policies.ofListener[6443])
		assert.Equal(t, []string{"proxy"}, policies.ofTarget[8443])
		assert.NotContains(t, a.balancer().Tags, "awsinfra:policies:6443")
	})
}
