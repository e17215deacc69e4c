package role

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/throttle"
)

// Service reconciles roles in one account and region. Keep one for the life
// of the process, as it remembers its recent writes. It is safe for concurrent use.
type Service struct {
	marker
	runtime *engine.Runtime
}

type marker = engine.Marker[component]

// Option tunes a [Service].
type Option func(*settings)

type settings engine.Settings

// WithWindow sets how long reads may lag a write. The default is five minutes.
func WithWindow(window time.Duration) Option {
	return func(s *settings) { s.Window = window }
}

// WithLimiter paces calls with a limiter that other services may share. By
// default each Service has its own.
func WithLimiter(limiter *throttle.Limiter) Option {
	return func(s *settings) { s.Limiter = limiter }
}

// WithGuard shows guard the plan of every pass before its first write, and lets
// it stop the pass.
func WithGuard(guard plan.Guard) Option {
	return func(s *settings) { s.Guard = &guard }
}

// New returns a Service that calls AWS as cfg says. It makes no call itself.
func New(cfg aws.Config, opts ...Option) *Service {
	return &Service{runtime: engine.New(cfg, opts)}
}

// Diff returns the changes that would take observed to desired. It is pure, and
// modifies neither argument.
func Diff(desired Spec, observed Observed) (plan.Plan, error) {
	return engine.Diff(component{}, desired, observed)
}

// Observe reads what [Diff] needs, and writes nothing.
func (s *Service) Observe(ctx context.Context, sc scope.Scope, spec Spec) (Observed, error) {
	return engine.Observe(ctx, s.runtime, sc, component{}, spec)
}

// Plan returns what [Service.Reconcile] would do, and writes nothing.
func (s *Service) Plan(ctx context.Context, sc scope.Scope, spec Spec) (plan.Plan, error) {
	return s.runtime.Plan(ctx, sc, engine.Reconciling(component{}, spec))
}

// Status rebuilds the status from AWS, for [Outputs], and neither writes nor
// saves. The status is valid beside an error, as far as the reads got.
func (s *Service) Status(ctx context.Context, sc scope.Scope, spec Spec) (scope.Status, error) {
	return s.runtime.Status(ctx, sc, engine.Reconciling(component{}, spec))
}

// Reconcile makes one pass: it does all that can be done now towards spec, and
// saves the status if that changed. Call it again until the result is ready.
func (s *Service) Reconcile(ctx context.Context, sc scope.Scope, spec Spec) (plan.Result, error) {
	return s.runtime.Run(ctx, sc, engine.Reconciling(component{}, spec))
}

// DeleteOptions tunes a delete. It has no fields yet.
type DeleteOptions struct{}

// PlanDelete returns what [Service.Delete] would do, and writes nothing.
func (s *Service) PlanDelete(ctx context.Context, sc scope.Scope, _ DeleteOptions) (plan.Plan, error) {
	return s.runtime.Plan(ctx, sc, engine.Deleting(component{}))
}

// Delete makes one pass at deleting the roles of the scope's owner and part, with whatever policies they
// have. It finds them by their path or their tags, so it needs no spec and no status. Call it again until the result is ready.
func (s *Service) Delete(ctx context.Context, sc scope.Scope, _ DeleteOptions) (plan.Result, error) {
	return s.runtime.Run(ctx, sc, engine.Deleting(component{}))
}
