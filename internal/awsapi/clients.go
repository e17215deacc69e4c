// Package awsapi is the library's only door to the AWS SDK's clients: the calls
// that it makes, how they are paced, and how their replies are read.
package awsapi

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// Clients holds a client for each service that a pass calls.
type Clients struct {
	EC2   EC2
	ELBV2 ELBV2
	ELB   ELB
	STS   STS
}

// NewClients makes the SDK's clients.
func NewClients(cfg aws.Config) Clients {
	return Clients{
		EC2:   ec2.NewFromConfig(cfg),
		ELBV2: elbv2.NewFromConfig(cfg),
		ELB:   elb.NewFromConfig(cfg),
		STS:   sts.NewFromConfig(cfg),
	}
}

// SendOnce turns off the SDK's retries for a call that has neither a token nor
// a unique name, where a resend after a lost reply makes a duplicate.
func SendOnce(o *ec2.Options) { o.RetryMaxAttempts = 1 }
