package kindtest

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/awsinfra/awsinfra/awstest"
)

// Console is a person who changes the account by hand. A function that is given one panics if AWS refuses it.
type Console struct {
	Ctx   context.Context
	Cloud *awstest.Cloud
	// ID returns that of the cluster's first resource of a kind.
	ID func(kind string) string

	EC2     *ec2.Client
	ELB     *elbv2.Client
	Classic *classic.Client
	Scaling *autoscaling.Client
	IAM     *iam.Client
	DNS     *route53.Client
}

func newConsole(ctx context.Context, cloud *awstest.Cloud, find func(kind string) string) *Console {
	cfg := cloud.AdminConfig()
	return &Console{
		Ctx: ctx, Cloud: cloud, ID: find,
		EC2: ec2.NewFromConfig(cfg), ELB: elbv2.NewFromConfig(cfg), Classic: classic.NewFromConfig(cfg),
		Scaling: autoscaling.NewFromConfig(cfg), IAM: iam.NewFromConfig(cfg), DNS: route53.NewFromConfig(cfg),
	}
}

// Tagger is how a person reads and writes the tags of one service's resources.
type Tagger struct {
	Get    func(c *Console, id string) map[string]string
	Set    func(c *Console, id string, tags map[string]string)
	Remove func(c *Console, id, key string)
}
