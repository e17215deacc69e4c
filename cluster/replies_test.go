package cluster_test

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/smithy-go/metrics"
	"github.com/aws/smithy-go/middleware"
	"github.com/aws/smithy-go/tracing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/internal/test/estatetest"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/throttle"
)

// eachField visits every field of a reply that is set, by a path such as "CreateVpc.Vpc.VpcId".
func eachField(path string, v reflect.Value, visit func(path string, field reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			eachField(path, v.Elem(), visit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			eachField(path, v.Index(i), visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field, name := v.Field(i), v.Type().Field(i).Name; field.CanSet() && !field.IsZero() && name != "ResultMetadata" {
				visit(path+"."+name, field)
				eachField(path+"."+name, field, visit)
			}
		}
	}
}

// seeingReplies restarts the controller so that visit sees, and may change, each field of each reply.
func (a *account) seeingReplies(visit func(path string, field reflect.Value)) {
	cfg := a.Config()
	cfg.APIOptions = append(cfg.APIOptions, func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("SeeReplies", func(
			ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
		) (middleware.InitializeOutput, middleware.Metadata, error) {
			out, metadata, err := next.HandleInitialize(ctx, in)
			eachField(stack.ID(), reflect.ValueOf(out.Result), visit)
			return out, metadata, err
		}), middleware.Before)
	})
	a.service = cluster.New(cfg, cluster.WithLimiter(throttle.Unlimited()))
}

func TestNoMissingFieldOfAnyReplyCausesAPanic(t *testing.T) {
	k := reference(0)
	k.ControlPlane.Count, k.Bastion.Template.Image.ID = 1, ""
	k.Network = network.Spec{VPC: network.VPC{IPv6: true}, ZoneCount: 1, Endpoints: []network.Endpoint{{Service: "s3"}, {Service: "sts"}}}
	spec := k.Spec()
	spec.LoadBalancers = append(spec.LoadBalancers, loadbalancer.LoadBalancer{
		Name: "old", Type: loadbalancer.Classic, SecurityGroups: []scope.Ref{{Name: cluster.NodeGroup}}, Listeners: []loadbalancer.Listener{{Port: 80}},
	})
	spec.Machines[1].LoadBalancers = []string{cluster.APIBalancer, "old"}
	withEachFieldMissing(t, 400, func(a *account) {
		for range 6 {
			_, _ = a.pass(spec)()
			time.Sleep(time.Second)
		}
		for range 6 {
			_, _ = a.deletePass(cluster.DeleteOptions{KubernetesCluster: "demo"})()
			time.Sleep(time.Minute)
		}
	})
}

func TestNoMissingFieldCausesAPanicInATakeover(t *testing.T) {
	withEachFieldMissing(t, 300, func(a *account) {
		imported, _ := a.service.Import(a.ctx, owner, cluster.ImportOptions{VPCID: estatetest.Build(a.Cloud)["shop"]})
		for range 2 {
			_, _ = a.pass(imported.Spec)()
		}
		_, _ = a.service.Owners(a.ctx)
		_, _ = a.releasePass()()
	})
}

// withEachFieldMissing runs lifecycle once for each field of the replies that it gets. It should
// ignore errors: a reply may lack too much to go on, but must never end the process.
func withEachFieldMissing(t *testing.T, atLeast int, lifecycle func(*account)) {
	var mu sync.Mutex
	paths := map[string]bool{}
	inAccount(t, func(t *testing.T, a *account) {
		a.seeingReplies(func(path string, _ reflect.Value) {
			mu.Lock()
			defer mu.Unlock()
			paths[path] = true
		})
		lifecycle(a)
		require.Empty(t, must(cluster.New(a.Config()).Owners(a.ctx)))
	}, awstest.WithTimings(awstest.Timings{InterfaceLinger: 90 * time.Second}))
	require.Greater(t, len(paths), atLeast)

	for i, missing := range slices.Sorted(maps.Keys(paths)) {
		if !passtest.Sampled(i, 10) {
			continue
		}
		t.Run(missing, func(t *testing.T) {
			t.Parallel()
			inAccount(t, func(t *testing.T, a *account) {
				a.seeingReplies(func(path string, field reflect.Value) {
					if path == missing {
						field.SetZero()
					}
				})
				assert.NotPanics(t, func() { lifecycle(a) })
			})
		})
	}
}

func TestLaunchedIDsAreReturnedWhenEveryLaterReadFails(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.settle(reference(0).Spec())
		var launched atomic.Bool
		a.BeforeCall(func(_ context.Context, call awstest.Call) (effect awstest.Effect) {
			if launched.Load() && !call.Write {
				effect.Code = "InternalError"
			}
			launched.Store(launched.Load() || call.Action == "RunInstances")
			return effect
		})
		first := must(a.pass(reference(1).Spec())())
		second, err := a.pass(reference(1).Spec())()
		require.Error(t, err)
		assert.NotEmpty(t, first.Changes[0].ID)
		assert.Equal(t, first.Changes[0].ID, cluster.Outputs(second.Status).Machines["worker-0"].ID)
	})
}

// telemetry counts the SDK's spans and histograms.
type telemetry struct {
	tracing.NopTracerProvider
	metrics.NopMeterProvider
	tracers, meters atomic.Int32
}

func (c *telemetry) Tracer(name string, opts ...tracing.TracerOption) tracing.Tracer {
	c.tracers.Add(1)
	return c.NopTracerProvider.Tracer(name, opts...)
}

func (c *telemetry) Meter(name string, opts ...metrics.MeterOption) metrics.Meter {
	c.meters.Add(1)
	return c.NopMeterProvider.Meter(name, opts...)
}

func TestSDKsTracingAndMetricsKeepWorking(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		var seen telemetry
		cfg := a.Config()
		cfg.ServiceOptions = append(cfg.ServiceOptions, func(_ string, options any) {
			if o, ok := options.(*ec2.Options); ok {
				o.TracerProvider, o.MeterProvider = &seen, &seen
			}
		})
		a.service = cluster.New(cfg)
		a.settle(cluster.Spec{Network: network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, ZoneCount: 1}})
		assert.GreaterOrEqual(t, int(seen.tracers.Load()), len(a.Calls()))
		assert.GreaterOrEqual(t, int(seen.meters.Load()), len(a.Calls()))
	})
}
