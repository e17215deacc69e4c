package throttle_test

import (
	"context"
	"math"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/throttle"
)

const (
	launch  = "ec2:RunInstances"
	endless = 1000
)

// drain returns how many calls pass at once, and how long the next must wait.
func drain(t *testing.T, limiter *throttle.Limiter, action string) (burst int, next time.Duration) {
	t.Helper()
	for ; burst < endless; burst++ {
		if next = try(t, limiter, action, ""); next > 0 {
			break
		}
	}
	return burst, next.Round(time.Millisecond)
}

func try(t *testing.T, limiter *throttle.Limiter, action, caller string) time.Duration {
	t.Helper()
	retryAfter, err := limiter.Try(t.Context(), action, caller, 0)
	require.NoError(t, err)
	return retryAfter
}

func TestBuckets(t *testing.T) {
	const ms = time.Millisecond
	own := func(burst int, refill float64) *throttle.Limiter {
		return throttle.New(throttle.WithBucket(launch, throttle.Bucket{Burst: burst, Refill: refill}))
	}
	for _, tt := range []struct {
		limiter *throttle.Limiter
		action  string
		burst   int
		next    time.Duration
	}{
		{throttle.New(), launch, 5, 500 * ms},
		{throttle.New(), "ec2:TerminateInstances", 100, 200 * ms},
		{throttle.New(), "ec2:CreateTags", 100, 100 * ms},
		{throttle.New(), "ec2:CreateNatGateway", 10, 1000 * ms},
		{throttle.New(), "ec2:CreateVpcEndpoint", 4, 3333 * ms},
		{throttle.New(), "ec2:DescribeVpcs", 100, 50 * ms},
		{throttle.New(), "ec2:CreateVpc", 50, 200 * ms},
		{throttle.New(), "elbv2:DescribeTags", 40, 100 * ms},
		{throttle.New(), "elbv2:RegisterTargets", 20, 250 * ms},
		{throttle.New(), "elbv2:SetSubnets", 10, 5000 * ms},
		{throttle.New(), "elb:CreateLoadBalancer", 10, 5000 * ms},
		{throttle.New(), "elb:AddTags", 20, 333 * ms},
		{throttle.New(), "route53:GetHostedZone", 50, 100 * ms},
		{throttle.New(), "route53:CreateHostedZone", 40, 500 * ms},
		{throttle.New(), "route53:DeleteHostedZone", 40, 200 * ms},
		{throttle.New(), "route53:AssociateVPCWithHostedZone", 20, 200 * ms},
		{throttle.New(), "ssm:GetParameter", endless, 0},
		{throttle.Unlimited(), launch, endless, 0},
		{own(7, 4), launch, 7, 250 * ms},
		{own(0, 4), launch, 5, 500 * ms},
		{own(7, -1), launch, 5, 500 * ms},
		{throttle.New(throttle.WithShare(0.5)), "ec2:CreateVpc", 25, 400 * ms},
		{throttle.New(throttle.WithShare(0.01)), launch, 1, 50000 * ms},
		{throttle.New(throttle.WithShare(0), throttle.WithShare(2), throttle.WithShare(math.NaN()), nil), launch, 5, 500 * ms},
	} {
		synctest.Test(t, func(t *testing.T) {
			burst, next := drain(t, tt.limiter, tt.action)
			assert.Equal(t, tt.burst, burst, tt.action)
			assert.Equal(t, tt.next, next, tt.action)
		})
	}
}

func TestOnlyCallsOfOneBalancerAPIShareABucket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := throttle.New()
		drain(t, limiter, "elbv2:DescribeTags")
		drain(t, limiter, "ec2:DescribeVpcs")
		assert.Positive(t, try(t, limiter, "elbv2:AddTags", ""))
		assert.Zero(t, try(t, limiter, "elb:AddTags", ""))
		assert.Zero(t, try(t, limiter, "ec2:DescribeSubnets", ""))
	})
}

func TestWaitersGoAtTheRefillRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, start := throttle.New(), time.Now()
		var wg sync.WaitGroup
		for range 105 {
			wg.Go(func() { assert.NoError(t, limiter.Wait(t.Context(), launch)) })
		}
		wg.Wait()
		assert.Equal(t, 50*time.Second, time.Since(start))
	})
}

func TestWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := throttle.New()
		drain(t, limiter, launch)
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		assert.ErrorIs(t, limiter.Wait(ctx, launch), context.DeadlineExceeded)
	})
}

func TestCallersThatAreTurnedAwayGetTurnsThatWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := throttle.New()
		drain(t, limiter, launch)
		var wg sync.WaitGroup
		for i := range 100 {
			caller := strconv.Itoa(i)
			turn := try(t, limiter, launch, caller)
			assert.Equal(t, time.Duration(i+2)*500*time.Millisecond, turn)
			assert.Equal(t, turn, try(t, limiter, launch, caller), "asking again keeps the turn")
			wg.Go(func() {
				time.Sleep(turn)
				assert.Zero(t, try(t, limiter, launch, caller))
			})
		}
		wg.Wait()
	})
}

func TestACallerThatWasTurnedAwayKeepsItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := throttle.New(throttle.WithBucket(launch, throttle.Bucket{Burst: 2, Refill: 0.1}))
		for range 2 {
			require.Zero(t, try(t, limiter, launch, "greedy"))
		}
		time.Sleep(try(t, limiter, launch, "patient") + time.Second)
		assert.Positive(t, try(t, limiter, launch, "greedy"), "the token is the other's, though it is late")
		assert.Zero(t, try(t, limiter, launch, "patient"))

		time.Sleep(20 * time.Second)
		assert.Zero(t, try(t, limiter, launch, "newcomer"), "a full bucket is not kept for one who stays away")
	})
}

func TestReadsDoNotCrowdOutWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, start := throttle.New(), time.Now()
		var wg sync.WaitGroup
		for range 540 {
			wg.Go(func() { assert.NoError(t, limiter.Wait(t.Context(), "elbv2:DescribeTags")) })
		}
		for range 10 {
			time.Sleep(time.Second)
			retryAfter, err := limiter.Try(t.Context(), "elbv2:CreateListener", "", 200*time.Millisecond)
			require.NoError(t, err)
			assert.Zero(t, retryAfter)
		}
		wg.Wait()
		assert.Equal(t, 51*time.Second, time.Since(start).Round(time.Millisecond), "all 550 calls share 10 a second")
	})
}
