package instance

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
)

func TestSDKDoesNotLogTheBodyOfALaunch(t *testing.T) {
	options := ec2.Options{Retryer: aws.NopRetryer{}, ClientLogMode: aws.LogRequestWithBody | aws.LogRetries}
	launchOptions(&options)
	assert.Equal(t, aws.LogRequest|aws.LogRetries, options.ClientLogMode)
}
