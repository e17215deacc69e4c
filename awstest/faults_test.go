package awstest_test

import (
	"context"
	"testing"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

// outcomes returns the set of what many tries give.
func outcomes(try func() string) map[string]bool {
	seen := map[string]bool{}
	for range 50 {
		seen[try()] = true
	}
	return seen
}

func (s *scene) readVPC(id *string) func() string {
	return func() string { return code(s.ec2.DescribeVpcs(s.ctx, &ec2.DescribeVpcsInput{VpcIds: []string{*id}})) }
}

func (s *scene) writeVPC(id *string) func() string {
	return func() string { return code(s.ec2.DeleteTags(s.ctx, &ec2.DeleteTagsInput{Resources: []string{*id}})) }
}

var (
	always    = map[string]bool{"ok": true}
	never     = map[string]bool{"InvalidVpcID.NotFound": true}
	sometimes = map[string]bool{"ok": true, "InvalidVpcID.NotFound": true}
)

func TestAFaultHitsTheChosenAttempts(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.Inject(awstest.Fault{Action: "CreateVpc", Skip: 1, Count: 2, Effect: awstest.Effect{Code: "Boom"}})
		var codes []string
		for range 4 {
			must(s.ec2.DescribeVpcs(s.ctx, nil))(t)
			codes = append(codes, code(s.ec2.CreateVpc(s.ctx, vpcInput())))
		}
		assert.Equal(t, []string{"ok", "Boom", "Boom", "ok"}, codes)
		assert.Len(t, s.Resources(awstest.KindVPC), 3)
	})
}

func TestAServerErrorIsRetriedAndKeepsItsStatus(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		remove := s.Inject(awstest.Fault{Service: awstest.EC2, Count: awstest.Always, Effect: awstest.Effect{Code: "RequestLimitExceeded"}})
		var response *awshttp.ResponseError
		require.ErrorAs(t, errorOf(s.ec2.DescribeVpcs(s.ctx, nil)), &response)
		assert.Equal(t, 503, response.HTTPStatusCode())
		assert.Len(t, s.Calls(), 3)
		assert.Equal(t, "ok", code(s.elbv2.DescribeLoadBalancers(s.ctx, nil)))
		remove()
		assert.Equal(t, "ok", code(s.ec2.DescribeVpcs(s.ctx, nil)))
	})
}

func TestALostReplyDuplicatesOnlyWhatHasNoToken(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		for _, action := range []string{"CreateVpc", "RunInstances"} {
			s.Inject(awstest.Fault{Action: action, Effect: awstest.Effect{LoseReply: true}})
		}
		s.newVPC()
		s.launch(s.launchInput())
		assert.Len(t, s.Resources(awstest.KindVPC), 3)
		assert.Len(t, s.Resources(awstest.KindInstance), 1)
		assert.Equal(t, "ec2:CreateVpc (unanswered)", s.Calls()[0].String())
		assert.NotEmpty(t, s.Calls()[0].Created)
	})
}

func TestALostRequestIsNotPerformed(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.Inject(awstest.Fault{Effect: awstest.Effect{LoseRequest: true}})
		assert.Contains(t, code(s.ec2.CreateVpc(s.ctx, vpcInput(), noRetry)), "connection reset")
		assert.Len(t, s.Resources(awstest.KindVPC), 1)
	})
}

func TestACallThatTimesOutMayHaveBeenPerformed(t *testing.T) {
	for timeout, vpcs := range map[time.Duration]int{4 * time.Second: 1, 6 * time.Second: 2} {
		play(t, func(t *testing.T, s *scene) {
			s.Inject(awstest.Fault{Effect: awstest.Effect{Latency: 10 * time.Second}})
			ctx, cancel := context.WithTimeout(s.ctx, timeout)
			defer cancel()
			assert.ErrorIs(t, errorOf(s.ec2.CreateVpc(ctx, vpcInput())), context.DeadlineExceeded)
			assert.Len(t, s.Resources(awstest.KindVPC), vpcs)
		})
	}
}

func TestALaggingCreate(t *testing.T) {
	for name, tc := range map[string]struct {
		lag           awstest.Lag
		reads, writes map[string]bool
	}{
		"flickers":      {awstest.Lag{For: time.Minute}, sometimes, sometimes},
		"is hidden":     {awstest.Lag{For: time.Minute, Hidden: true}, never, sometimes},
		"spares writes": {awstest.Lag{For: time.Minute, Hidden: true, ReadsOnly: true}, never, always},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(t *testing.T, s *scene) {
				s.Inject(awstest.Fault{Effect: awstest.Effect{Lag: tc.lag}})
				id := s.newVPC()
				time.Sleep(time.Minute - time.Second)
				assert.Equal(t, tc.reads, outcomes(s.readVPC(id)))
				assert.Equal(t, tc.writes, outcomes(s.writeVPC(id)))
				assert.Equal(t, "available", s.resource(*id).State)
				time.Sleep(time.Second)
				assert.Equal(t, always, outcomes(s.readVPC(id)))
				assert.Equal(t, always, outcomes(s.writeVPC(id)))
			})
		})
	}
}

func TestUpdatesAndDeletesLagToo(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		group, balancer, vpc := s.newGroup("a"), s.newBalancer("api"), s.newVPC()
		s.SetLag(awstest.Lag{For: time.Minute, Hidden: true})
		s.authorize(group, tcp(22, "10.0.0.0/8"))
		must(s.elbv2.DeleteLoadBalancer(s.ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: balancer}))(t)
		must(s.ec2.DeleteVpc(s.ctx, &ec2.DeleteVpcInput{VpcId: vpc}))(t)

		assert.Empty(t, s.group(group).IpPermissions)
		assert.Equal(t, "InvalidPermission.Duplicate", s.authorize(group, tcp(22, "10.0.0.0/8")), "writes meet the truth")
		assert.Len(t, must(s.elbv2.DescribeLoadBalancers(s.ctx, nil))(t).LoadBalancers, 1)
		assert.Equal(t, always, outcomes(s.readVPC(vpc)))
		assert.Equal(t, never, outcomes(s.writeVPC(vpc)))

		time.Sleep(time.Minute)
		assert.Len(t, s.group(group).IpPermissions, 1)
		assert.Empty(t, must(s.elbv2.DescribeLoadBalancers(s.ctx, nil))(t).LoadBalancers)
		assert.Equal(t, never, outcomes(s.readVPC(vpc)))
	})
}

func TestHooksCanUseTheCloud(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		var counts []int
		count := func() { counts = append(counts, len(s.Resources(awstest.KindVPC))) }
		removeBefore := s.BeforeCall(func(context.Context, awstest.Call) awstest.Effect { count(); return awstest.Effect{} })
		removeAfter := s.AfterCall(func(context.Context, awstest.Call) { count() })
		s.newVPC()
		removeBefore()
		removeAfter()
		s.newVPC()
		assert.Equal(t, []int{1, 2}, counts)
	})
}

func TestTheAdminMeetsNoFault(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.SetLag(awstest.Lag{For: time.Minute, Hidden: true})
		s.newVPC()
		s.ResetCalls()
		s.AllowOnly()
		s.Inject(awstest.Fault{Count: awstest.Always, Effect: awstest.Effect{Code: "Boom"}})
		admin := ec2.NewFromConfig(s.AdminConfig())
		must(admin.CreateVpc(s.ctx, vpcInput()))(t)
		assert.Len(t, must(admin.DescribeVpcs(s.ctx, nil))(t).Vpcs, 3)
		assert.Equal(t, "DependencyViolation", code(admin.DeleteVpc(s.ctx, &ec2.DeleteVpcInput{VpcId: s.vpc})))
		assert.Empty(t, s.Calls())
	}, awstest.WithPageSize(1))
}
