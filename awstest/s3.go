package awstest

import (
	"cmp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/awsinfra/awsinfra/awstest/internal/policy"
)

// deliveryPolicy stands for the policy that AWS gives a bucket for a flow log.
const deliveryPolicy = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"delivery.logs.amazonaws.com"},` +
	`"Action":["s3:PutObject","s3:GetBucketAcl"],"Resource":["arn:aws:s3:::BUCKET","arn:aws:s3:::BUCKET/*"]}]}`

// SetBucketPolicy gives a bucket a policy, or with "" none. Any other bucket is taken to exist, and to admit the delivery of logs.
//
// A policy admits that if it names the service delivery.logs.amazonaws.com. Otherwise CreateFlowLogs
// overwrites it if the caller has s3:GetBucketPolicy and s3:PutBucketPolicy, and fails if not.
func (c *Cloud) SetBucketPolicy(bucket, document string) {
	c.with(func(a *account) { a.bucketPolicies[bucket] = document })
}

func (a *account) bucketPolicy(bucket string) string {
	if document, isSet := a.bucketPolicies[bucket]; isSet {
		return document
	}
	return strings.NewReplacer("BUCKET", bucket, "arn:aws:", "arn:"+a.partition()+":").Replace(deliveryPolicy)
}

func (a *account) bucketRequest(action, bucket string) policy.Request {
	return subject{arn: "arn:" + a.partition() + ":s3:::" + bucket}.request("s3:" + action)
}

func (a *account) getBucketPolicy(in *s3.GetBucketPolicyInput) (*s3.GetBucketPolicyOutput, error) {
	document := a.bucketPolicy(val(in.Bucket))
	if document == "" {
		return nil, refuse("NoSuchBucketPolicy", "The bucket policy does not exist")
	}
	return &s3.GetBucketPolicyOutput{Policy: &document}, nil
}

// admitDelivery does to a bucket's policy what AWS does, in the caller's name, as a flow log is created.
// It returns the reply for a create that fails for it.
func (c *Cloud) admitDelivery(call *Call) *ec2.CreateFlowLogsOutput {
	in, _ := call.Input.(*ec2.CreateFlowLogsInput)
	_, location, toBucket := strings.Cut(val(val(in).LogDestination), ":s3:::")
	bucket, _, _ := strings.Cut(location, "/")
	if !toBucket || strings.Contains(c.account.bucketPolicy(bucket), "delivery.logs.amazonaws.com") {
		return nil
	}
	for _, action := range []string{"GetBucketPolicy", "PutBucketPolicy"} {
		r := c.account.bucketRequest(action, bucket)
		if c.allowed != nil && !c.allowed[r.Action] || c.policy != nil && c.policy.Decide(r) != policy.Allowed {
			message := "Access Denied for LogDestination: " + bucket + ". Please check LogDestination permission"
			return &ec2.CreateFlowLogsOutput{Unsuccessful: []types.UnsuccessfulItem{unsuccessful(cmp.Or(in.ResourceIds...), "400", message)}}
		}
	}
	delete(c.account.bucketPolicies, bucket)
	return nil
}
