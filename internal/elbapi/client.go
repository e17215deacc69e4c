// Package elbapi has what several packages need of Elastic Load Balancing: its
// two clients, and its reads of tags.
package elbapi

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
)

// IAM has one prefix for both APIs.
const iamPrefix = "elasticloadbalancing"

var (
	// V2 declares the calls for network and application load balancers.
	V2 = &awsapi.Service{ID: elbv2.ServiceID, IAMPrefix: iamPrefix, IsRead: awsapi.DescribeOrGet, IsAbsent: awsapi.NotFound}
	// Classic declares the calls for classic load balancers.
	Classic = &awsapi.Service{ID: elb.ServiceID, IAMPrefix: iamPrefix, IsRead: awsapi.DescribeOrGet, IsAbsent: awsapi.NotFound}
)

// V2Client returns the client of network and application load balancers for a pass.
func V2Client(pass engine.Pass) *elbv2.Client {
	return engine.Client(pass, V2, func(cfg aws.Config) *elbv2.Client { return elbv2.NewFromConfig(cfg) })
}

// ClassicClient returns the client of classic load balancers for a pass.
func ClassicClient(pass engine.Pass) *elb.Client {
	return engine.Client(pass, Classic, func(cfg aws.Config) *elb.Client { return elb.NewFromConfig(cfg) })
}

// Users is what a cluster has in front of its load balancers and behind them, for whose sake a pass reads more.
type Users struct {
	// WithMachines are the logical names of the load balancers whose targets are read.
	WithMachines []string
	// Records and ScalingGroups say that there are some, which may move from one load balancer to another.
	Records, ScalingGroups bool
}
