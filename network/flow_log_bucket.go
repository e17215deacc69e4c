package network

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/policydoc"
)

// If the caller may read and write a bucket's policy, and that does not admit the delivery of logs, AWS
// overwrites it as the flow log is created. So the policy is read first, and is left for its owner to change.

const logDelivery = "delivery.logs.amazonaws.com"

var s3Service = &awsapi.Service{ID: s3.ServiceID, IAMPrefix: "s3", IsRead: awsapi.GetOrList, IsAbsent: awsapi.NotFound}

// bucket returns the name and the ARN of the bucket to which a flow log goes.
func (f FlowLog) bucket() (name, bucketARN string) {
	bucketARN, _, _ = strings.Cut(f.Destination, "/")
	parsed, _ := arn.Parse(bucketARN)
	return parsed.Resource, bucketARN
}

func (f FlowLog) bucketCalls() []awsapi.Call {
	_, bucketARN := f.bucket()
	return awsapi.On(s3Service.Calls(awsapi.Reads, "GetBucketPolicy"), bucketARN)
}

// checkBucketPolicy returns an error if the flow log's create could cost the bucket its policy.
func (f FlowLog) checkBucketPolicy(ctx context.Context, run *engine.Run) error {
	name, bucketARN := f.bucket()
	policy, err := bucketPolicy(ctx, run, name)
	switch {
	case awsapi.HasCode(err, "NoSuchBucketPolicy"), awsapi.Unauthorized(err): // AWS has nothing to overwrite, or may not.
		return nil
	case awsapi.HasCode(err, "NoSuchBucket"):
		return awserrors.Conflict.Errorf("the bucket %s does not exist", name)
	case err != nil:
		return err
	case policydoc.Admits(policy, logDelivery, "s3:PutObject", f.Destination+"/AWSLogs/") && policydoc.Admits(policy, logDelivery, "s3:GetBucketAcl", bucketARN):
		return nil
	}
	return f.needsStatements("does not admit the delivery of logs, and AWS could overwrite it")
}

// bucketPolicy asks again in the bucket's own region if S3 names another.
func bucketPolicy(ctx context.Context, run *engine.Run, bucket string) (string, error) {
	client := engine.Client(run, s3Service, func(cfg aws.Config) *s3.Client { return s3.NewFromConfig(cfg) })
	in := &s3.GetBucketPolicyInput{Bucket: &bucket}
	out, err := client.GetBucketPolicy(ctx, in)
	var reply *smithyhttp.ResponseError
	if errors.As(err, &reply) && reply.Response != nil && reply.Response.Response != nil {
		if region := reply.Response.Header.Get("X-Amz-Bucket-Region"); region != "" && region != run.Region {
			out, err = client.GetBucketPolicy(ctx, in, func(o *s3.Options) { o.Region = region })
		}
	}
	return aws.ToString(awsapi.OrZero(out).Policy), err
}

// needsStatements returns the error that says what to add to the bucket's policy.
func (f FlowLog) needsStatements(why string) error {
	name, bucketARN := f.bucket()
	const statement = `{"Effect":"Allow","Principal":{"Service":%q},"Action":%q,"Resource":%q,` +
		`"Condition":{"StringEquals":{"aws:SourceAccount":"ACCOUNT"}}}`
	return awserrors.Conflict.Errorf("the policy of the bucket %s %s; add these statements, with the ID of the VPC's account as ACCOUNT: %s, %s",
		name, why,
		fmt.Sprintf(statement, logDelivery, "s3:PutObject", f.Destination+"/AWSLogs/ACCOUNT/*"),
		fmt.Sprintf(statement, logDelivery, "s3:GetBucketAcl", bucketARN))
}
