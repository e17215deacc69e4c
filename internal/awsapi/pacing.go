package awsapi

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"

	"github.com/awsinfra/awsinfra/throttle"
)

// Paced returns a copy of cfg whose clients take a token from limiter before
// each attempt. Reads wait for theirs; writes go by the [Sender] in their context.
func Paced(cfg aws.Config, limiter *throttle.Limiter) aws.Config {
	pace := middleware.FinalizeMiddlewareFunc("awsinfra.Pace", func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (out middleware.FinalizeOutput, metadata middleware.Metadata, err error) {
		operation := awsmiddleware.GetOperationName(ctx)
		action := serviceName(awsmiddleware.GetServiceID(ctx)) + ":" + operation
		sender, _ := ctx.Value(senderKey{}).(*Sender)
		if sender == nil || strings.HasPrefix(operation, "Describe") || strings.HasPrefix(operation, "Get") {
			if err := limiter.Wait(ctx, action); err != nil {
				return out, metadata, err
			}
			return next.HandleFinalize(ctx, in)
		}
		if err := sender.admit(ctx, action); err != nil {
			return out, metadata, err
		}
		out, metadata, err = next.HandleFinalize(ctx, in)
		sender.note(err)
		return out, metadata, err
	})
	cfg.APIOptions = append(slices.Clone(cfg.APIOptions), func(stack *middleware.Stack) error {
		return stack.Finalize.Insert(pace, "Retry", middleware.After)
	})
	return cfg
}

func serviceName(serviceID string) string {
	return strings.ToLower(strings.ReplaceAll(strings.Replace(serviceID, "Elastic Load Balancing", "elb", 1), " ", ""))
}

// Sender follows the writes of one change through the SDK's retries.
type Sender struct {
	Limiter *throttle.Limiter
	// Caller tells the limiter who is asking.
	Caller string
	// Deadline is the time past which a write is deferred rather than delayed.
	Deadline time.Time

	mu         sync.Mutex
	prepaid    string
	unanswered bool
}

type senderKey struct{}

// Attach returns a context whose writes the sender follows.
func (s *Sender) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, senderKey{}, s)
}

// Prepay takes now the token for the next call of action, so that nothing is
// recorded for a write that would be deferred.
func (s *Sender) Prepay(ctx context.Context, action string) error {
	if err := s.admit(ctx, action); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prepaid = action
	return nil
}

// Unanswered reports whether some attempt may have taken effect unseen. The
// call's final error cannot tell, since a retry may be refused.
func (s *Sender) Unanswered() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unanswered
}

func (s *Sender) admit(ctx context.Context, action string) error {
	s.mu.Lock()
	prepaid := s.prepaid == action
	s.prepaid = ""
	s.mu.Unlock()
	if prepaid {
		return nil
	}
	retryAfter, err := s.Limiter.Try(ctx, action, s.Caller, time.Until(s.Deadline))
	if retryAfter > 0 {
		return &Deferred{Action: action, Until: time.Now().Add(retryAfter)}
	}
	return err
}

func (s *Sender) note(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unanswered = s.unanswered || Unanswered(err)
}

// Deferred is the error of a write that was not sent because its bucket is empty.
type Deferred struct {
	Action string
	Until  time.Time
}

// Error says which action waits.
func (d *Deferred) Error() string { return "its turn under the rate limit of " + d.Action }

// RetryableError tells the SDK not to retry.
func (*Deferred) RetryableError() bool { return false }
