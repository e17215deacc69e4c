package faultsearch

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/smithy-go/middleware"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/internal/faults"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/throttle"
)

// process is one life of a Service. It is also its scope.
type process struct {
	*world
	store   store
	service *cluster.Service
}

type store interface {
	Load(context.Context) ([]byte, error)
	Save(context.Context, []byte) error
}

func (w *world) start(cfg aws.Config, s store) *process {
	cfg.APIOptions = append(cfg.APIOptions, ignoreSomeFilters)
	opts := []cluster.Option{cluster.WithWindow(window), cluster.WithLimiter(throttle.Unlimited()), cluster.WithGuard(w.guard)}
	if *sharedReads || w.schedule.sharedReads {
		opts = append(opts, cluster.WithMaxReadAge(window/2))
	}
	return &process{world: w, store: s, service: cluster.New(cfg, opts...)}
}

// ignoreSomeFilters makes two calls list everything, as some of EC2's do with some filters.
func ignoreSomeFilters(stack *middleware.Stack) error {
	if stack.ID() != "DescribeNatGateways" && stack.ID() != "DescribeEgressOnlyInternetGateways" {
		return nil
	}
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("IgnoreFilters", func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		switch input := in.Parameters.(type) {
		case *ec2.DescribeNatGatewaysInput:
			in.Parameters = &ec2.DescribeNatGatewaysInput{NextToken: input.NextToken}
		case *ec2.DescribeEgressOnlyInternetGatewaysInput:
			in.Parameters = &ec2.DescribeEgressOnlyInternetGatewaysInput{NextToken: input.NextToken}
		}
		return next.HandleInitialize(ctx, in)
	}), middleware.Before)
}

// writeLog has the writes of one pass, and travels in its context.
type writeLog struct {
	mu    sync.Mutex
	calls []awstest.Call
}

type writesKey struct{}

func (l *writeLog) add(call awstest.Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, call)
}

// pass makes one of the present phase, and returns its writes.
func (p *process) pass(ctx context.Context) (result plan.Result, _ []awstest.Call, err error) {
	var writes writeLog
	ctx = context.WithValue(ctx, writesKey{}, &writes)
	switch p.phase {
	case creating, adopting, editing:
		result, err = p.service.Reconcile(ctx, p, *p.specs[p.phase].DeepCopy())
	case releasing:
		result, err = p.service.Release(ctx, p, cluster.ReleaseOptions{})
	case deleting:
		result, err = p.service.Delete(ctx, p, cluster.DeleteOptions{})
	}
	p.cloud.ResetCalls()
	if *trace {
		p.logf("pass: ready %v, waits %v, error %v", result.Ready, result.Waits, err)
	}
	p.checkPlanned(result, writes.calls)
	result.Ready = result.Ready && ctx.Err() == nil // A process that has crashed reports nothing.
	return result, writes.calls, err
}

func (p *process) Owner() scope.Owner { return owner }

func (p *process) Load(ctx context.Context) (status scope.Status, _ error) {
	data, err := p.store.Load(ctx)
	if data != nil {
		err = json.Unmarshal(data, &status)
	}
	return status, err
}

func (p *process) Save(ctx context.Context, status scope.Status) error {
	if p.schedule.unsavable[p.phase] {
		return faults.ErrStore
	}
	return p.store.Save(ctx, must(json.Marshal(status)))
}
