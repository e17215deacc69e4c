package awstest_test

import (
	"testing"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"

	"github.com/awsinfra/awsinfra/awstest"
)

func TestAFaultTakesEverySpellingOfAnAction(t *testing.T) {
	for prefix, applies := range map[string]bool{"": true, "elbv2:": true, "elasticloadbalancing:": true, "elb:": false} {
		cloud := awstest.New()
		cloud.Inject(awstest.Fault{Action: prefix + "DescribeLoadBalancers", Effect: awstest.Effect{Code: "AccessDenied"}})
		_, err := elbv2.NewFromConfig(cloud.Config()).DescribeLoadBalancers(t.Context(), &elbv2.DescribeLoadBalancersInput{})
		assert.Equal(t, applies, err != nil, prefix)
	}
}

func TestAFaultThatCanNeverApplyIsRefused(t *testing.T) {
	assert.PanicsWithValue(t, `awstest: no simulated action matches Fault{Service: "", Action: "CreateVPC"}`, func() {
		awstest.New().Inject(awstest.Fault{Action: "CreateVPC"})
	})
	assert.Panics(t, func() { awstest.New().Inject(awstest.Fault{Service: awstest.SSM, Action: "CreateVpc"}) })
}
