package awsapi

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// Tagged is the tags of the balancer or target group with an ID.
type Tagged struct {
	ID   string
	Tags map[string]string
}

// TagReader is the shape of the methods in this file. Each makes one call, which one unknown ID fails.
type TagReader func(ctx context.Context, ids ...string) ([]Tagged, error)

// V2Tags reads the tags of network and application balancers, and of target groups.
func (c Clients) V2Tags(ctx context.Context, arns ...string) ([]Tagged, error) {
	out, err := c.ELBV2.DescribeTags(ctx, &elbv2.DescribeTagsInput{ResourceArns: arns})
	if err != nil {
		return nil, err
	}
	found := make([]Tagged, len(out.TagDescriptions))
	for i, d := range out.TagDescriptions {
		found[i] = Tagged{aws.ToString(d.ResourceArn), Pairs(d.Tags, func(t types.Tag) (key, value *string) { return t.Key, t.Value })}
	}
	return found, nil
}

// ClassicTags reads the tags of classic balancers.
func (c Clients) ClassicTags(ctx context.Context, names ...string) ([]Tagged, error) {
	out, err := c.ELB.DescribeTags(ctx, &elb.DescribeTagsInput{LoadBalancerNames: names})
	if err != nil {
		return nil, err
	}
	found := make([]Tagged, len(out.TagDescriptions))
	for i, d := range out.TagDescriptions {
		found[i] = Tagged{aws.ToString(d.LoadBalancerName), Pairs(d.Tags, func(t elbtypes.Tag) (key, value *string) { return t.Key, t.Value })}
	}
	return found, nil
}
