package awsapi_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/throttle"
)

// wire stands for the network: it gives its replies in turn, and then empty successes.
type wire struct {
	replies []reply
	sent    int
}

// reply is lost if it has no status.
type reply struct {
	status int
	body   string
}

func refused(status int, code string) reply {
	return reply{status, "<Response><Errors><Error><Code>" + code + "</Code></Error></Errors></Response>"}
}

func (w *wire) Do(*http.Request) (*http.Response, error) {
	next := reply{http.StatusOK, ""}
	if w.sent < len(w.replies) {
		next = w.replies[w.sent]
	}
	w.sent++
	if next.status == 0 {
		return nil, errors.New("connection reset")
	}
	return &http.Response{StatusCode: next.status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(next.body))}, nil
}

func (w *wire) clients(limiter *throttle.Limiter) awsapi.Clients {
	cfg := aws.Config{Region: "us-east-1", BaseEndpoint: aws.String("http://127.0.0.1"), HTTPClient: w}
	return awsapi.NewClients(awsapi.Paced(cfg, limiter))
}

// oneAMinute lets action through once a minute.
func oneAMinute(action string) *throttle.Limiter {
	return throttle.New(throttle.WithBucket(action, throttle.Bucket{Burst: 1, Refill: 1.0 / 60}))
}

func TestReadsWaitForTheirBucket(t *testing.T) {
	for action, read := range map[string]func(context.Context, awsapi.Clients){
		"ec2:DescribeVpcs": func(ctx context.Context, c awsapi.Clients) { _, _ = c.VPCs(ctx) },
		"elb:DescribeLoadBalancers": func(ctx context.Context, c awsapi.Clients) {
			_, _ = c.ELB.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{})
		},
		"elbv2:DescribeLoadBalancers": func(ctx context.Context, c awsapi.Clients) {
			_, _ = c.ELBV2.DescribeLoadBalancers(ctx, &elbv2.DescribeLoadBalancersInput{})
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			w, limiter, start := new(wire), oneAMinute(action), time.Now()
			ctx := (&awsapi.Sender{Limiter: limiter}).Attach(t.Context())
			read(ctx, w.clients(limiter))
			read(ctx, w.clients(limiter))
			assert.Equal(t, 2, w.sent, action)
			assert.Equal(t, time.Minute, time.Since(start).Round(time.Second), action)
		})
	}
}

func TestAWritePastItsDeadlineIsDeferredUnsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, limiter, start := new(wire), oneAMinute("ec2:CreateVpc"), time.Now()
		sender := &awsapi.Sender{Limiter: limiter, Deadline: start.Add(time.Second)}
		ctx, client := sender.Attach(t.Context()), w.clients(limiter).EC2

		require.NoError(t, sender.Prepay(ctx, "ec2:CreateVpc"))
		_, err := client.CreateVpc(ctx, &ec2.CreateVpcInput{})
		require.NoError(t, err, "the call was paid for")
		_, err = client.CreateVpc(ctx, &ec2.CreateVpcInput{})

		var deferred *awsapi.Deferred
		require.ErrorAs(t, err, &deferred)
		assert.WithinDuration(t, start.Add(time.Minute), deferred.Until, time.Millisecond)
		assert.ErrorContains(t, sender.Prepay(ctx, "ec2:CreateVpc"), "rate limit of ec2:CreateVpc")
		assert.Equal(t, 1, w.sent)
		assert.Zero(t, time.Since(start))
		assert.False(t, sender.Unanswered() || awsapi.Unanswered(err))
	})
}

func TestWhichFailuresMayHaveTakenEffect(t *testing.T) {
	for name, tt := range map[string]struct {
		reply reply
		want  bool
	}{
		"success":         {reply{http.StatusOK, ""}, false},
		"lost":            {reply{}, true},
		"cut short":       {reply{http.StatusOK, "<CreateVpcResponse><vpc><vpcId"}, true},
		"a proxy's error": {reply{http.StatusBadGateway, "Bad Gateway"}, true},
		"unavailable":     {refused(503, "Unavailable"), true},
		"timed out":       {refused(400, "RequestTimeout"), true},
		"throttled":       {refused(503, "RequestLimitExceeded"), false},
		"no capacity":     {refused(500, "InsufficientInstanceCapacity"), false},
		"refused":         {refused(400, "VpcLimitExceeded"), false},
	} {
		w := &wire{replies: []reply{tt.reply}}
		_, err := w.clients(throttle.New()).EC2.CreateVpc(t.Context(), &ec2.CreateVpcInput{}, awsapi.SendOnce)
		assert.Equal(t, tt.want, awsapi.Unanswered(err), "%s: %v", name, err)
		assert.Equal(t, 1, w.sent, name)
	}
}

func TestASenderRemembersALostReplyBehindARefusedRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &wire{replies: []reply{{}, refused(400, "InvalidVpcID.NotFound")}}
		sender := &awsapi.Sender{Limiter: throttle.New()}

		_, err := w.clients(sender.Limiter).EC2.CreateSubnet(sender.Attach(t.Context()), &ec2.CreateSubnetInput{VpcId: aws.String("vpc-1")})

		assert.True(t, sender.Unanswered())
		assert.False(t, awsapi.Unanswered(err))
		assert.True(t, awsapi.NotFound(err))
		assert.True(t, awsapi.HasCode(err, "Other", "InvalidVpcId.NotFound"))
		assert.False(t, awsapi.HasCode(assert.AnError, "Other") || awsapi.NotFound(nil))
	})
}
