package awsapi_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/assert"

	"github.com/awsinfra/awsinfra/internal/awsapi"
)

func TestMissingMembersAreZeroAndZeroIsLeftOut(t *testing.T) {
	assert.Zero(t, awsapi.OrZero[int](nil))
	assert.Equal(t, 7, awsapi.OrZero(awsapi.Optional(7)))
	assert.Nil(t, awsapi.Optional(""))
	assert.Equal(t, map[string]string{"a": ""}, awsapi.Pairs([]string{"a"}, func(key string) (_, _ *string) { return aws.String(key), nil }))
}

func TestPartitionFollowsTheRegion(t *testing.T) {
	for region, want := range map[string]string{
		"eu-west-1": "aws", "us-gov-west-1": "aws-us-gov", "cn-north-1": "aws-cn", "us-iso-east-1": "aws-iso", "us-isob-east-1": "aws-iso-b",
	} {
		assert.Equal(t, want, awsapi.Partition(region))
	}
}
