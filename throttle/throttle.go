// Package throttle paces calls to the token buckets that AWS publishes for EC2
// and Elastic Load Balancing, so that they are not refused and retried.
//
// AWS keeps its buckets per account and region. Make one [Limiter] for each
// such pair and give it to every Service with that package's WithLimiter.
//
// An action is a service and an operation, such as "ec2:RunInstances". The
// services are "ec2", "elbv2" and "elb" (classic); others are not paced.
package throttle

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Limiter paces calls. It is safe for concurrent use. Make one with [New].
type Limiter struct {
	unlimited bool
	settings  settings

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	queues  map[string]*queue
}

// Option tunes a [Limiter].
type Option func(*settings)

type settings struct {
	share     float64
	overrides map[string]Bucket
}

// WithBucket gives an action a bucket of its own in place of AWS's default, for
// an account whose limit was raised. A bucket that is not positive is ignored.
func WithBucket(action string, bucket Bucket) Option {
	return func(s *settings) {
		if bucket.Burst > 0 && bucket.Refill > 0 {
			s.overrides[action] = bucket
		}
	}
}

// WithShare uses only a fraction of every bucket, leaving the rest to the
// account's other clients. A fraction outside (0, 1] is ignored.
func WithShare(fraction float64) Option {
	return func(s *settings) {
		if fraction > 0 && fraction <= 1 {
			s.share = fraction
		}
	}
}

// New returns a limiter with AWS's published buckets, all full.
func New(opts ...Option) *Limiter {
	s := settings{share: 1, overrides: map[string]Bucket{}}
	for _, opt := range opts {
		if opt != nil {
			opt(&s)
		}
	}
	return &Limiter{settings: s, buckets: map[string]*rate.Limiter{}, queues: map[string]*queue{}}
}

// Unlimited returns a limiter that never delays a call.
func Unlimited() *Limiter { return &Limiter{unlimited: true} }

// Wait blocks until a call of action may be sent, or ctx ends. Use it to count
// your own SDK calls against the same buckets.
func (l *Limiter) Wait(ctx context.Context, action string) error {
	_, err := l.Try(ctx, action, "", rate.InfDuration)
	return err
}

// Try is [Limiter.Wait] for a caller that will block no longer than patience.
// If the wait would be longer it takes nothing and returns, at once, a positive
// time after which to try again. Callers that are turned away get turns one
// after another, so that they do not all return together; caller tells them apart.
func (l *Limiter) Try(ctx context.Context, action, caller string, patience time.Duration) (retryAfter time.Duration, err error) {
	if l.unlimited {
		return 0, nil
	}
	delay, taken := l.take(action, caller, patience)
	if !taken || delay == 0 {
		return delay, nil
	}
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-timer.C:
		return 0, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (l *Limiter) take(action, caller string, patience time.Duration) (delay time.Duration, taken bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	buckets := l.bucketsOf(action)
	var interval time.Duration
	for _, bucket := range buckets {
		perToken := float64(time.Second) / float64(bucket.Limit())
		interval = max(interval, time.Duration(perToken))
		delay = max(delay, time.Duration((1-bucket.TokensAt(now))*perToken))
	}
	if delay > max(patience, 0) {
		if l.queues[action] == nil {
			l.queues[action] = &queue{turns: map[string]time.Time{}}
		}
		return l.queues[action].turn(caller, now, delay, interval).Sub(now), false
	}
	for _, bucket := range buckets {
		bucket.ReserveN(now, 1)
	}
	return delay, true
}

func (l *Limiter) bucketsOf(action string) []*rate.Limiter {
	named := published(action)
	if override, ok := l.settings.overrides[action]; ok {
		named = []namedBucket{{action, override}}
	}
	buckets := make([]*rate.Limiter, len(named))
	for i, b := range named {
		if l.buckets[b.name] == nil {
			l.buckets[b.name] = rate.NewLimiter(rate.Limit(b.Refill*l.settings.share), max(1, int(float64(b.Burst)*l.settings.share)))
		}
		buckets[i] = l.buckets[b.name]
	}
	return buckets
}

// queue spaces out the returns of callers that were turned away.
type queue struct {
	turns   map[string]time.Time
	last    time.Time
	sweepAt int
}

func (q *queue) turn(caller string, now time.Time, delay, interval time.Duration) time.Time {
	if turn := q.turns[caller]; turn.After(now) {
		return turn
	}
	if len(q.turns) >= q.sweepAt {
		maps.DeleteFunc(q.turns, func(_ string, turn time.Time) bool { return !turn.After(now) })
		q.sweepAt = 2*len(q.turns) + 16
	}
	q.last = now.Add(max(delay, q.last.Add(interval).Sub(now)))
	q.turns[caller] = q.last
	return q.last
}
