package awstest

import (
	"cmp"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/awsinfra/awsinfra/awstest/internal/deep"
)

const desyncMode = "elb.http.desyncmitigationmode"

var classicSchema = schema{desyncMode: choice("defensive", "monitor", "strictest")}

type classicAttributes struct {
	crossZone, drain          bool
	idleTimeout, drainTimeout int32
	accessLog                 types.AccessLog
	additional                map[string]string
}

func (c classicAttributes) report(config facts) {
	config.value("crossZone", c.crossZone)
	config.value("idleTimeout", c.idleTimeout)
	config.value("drain", c.drain)
	config.value("drainTimeout", c.drainTimeout)
	config.value("accessLog", c.accessLog.Enabled)
	config.text("accessLogBucket", val(c.accessLog.S3BucketName))
	config.entries("attribute", c.additional)
}

func (c classicAttributes) reply() *types.LoadBalancerAttributes {
	return &types.LoadBalancerAttributes{
		CrossZoneLoadBalancing: &types.CrossZoneLoadBalancing{Enabled: c.crossZone},
		ConnectionSettings:     &types.ConnectionSettings{IdleTimeout: &c.idleTimeout},
		ConnectionDraining:     &types.ConnectionDraining{Enabled: c.drain, Timeout: &c.drainTimeout},
		AccessLog:              ptr(deep.Copy(c.accessLog)),
		AdditionalAttributes: pairs(c.additional, func(key, value *string) types.AdditionalAttribute {
			return types.AdditionalAttribute{Key: key, Value: value}
		}),
	}
}

func (a *account) describeClassicAttributes(in *elb.DescribeLoadBalancerAttributesInput) (*elb.DescribeLoadBalancerAttributesOutput, error) {
	c, err := a.classics.named(val(in.LoadBalancerName))
	return &elb.DescribeLoadBalancerAttributesOutput{LoadBalancerAttributes: val(c).attributes.reply()}, err
}

func (a *account) modifyClassicAttributes(in *elb.ModifyLoadBalancerAttributesInput) (*elb.ModifyLoadBalancerAttributesOutput, error) {
	c, err := a.changeClassic(in.LoadBalancerName)
	if err != nil {
		return nil, err
	}
	now, to := &c.attributes, val(in.LoadBalancerAttributes)
	if to.CrossZoneLoadBalancing != nil {
		now.crossZone = to.CrossZoneLoadBalancing.Enabled
	}
	if to.ConnectionDraining != nil {
		now.drain, now.drainTimeout = to.ConnectionDraining.Enabled, valOr(to.ConnectionDraining.Timeout, now.drainTimeout)
	}
	if to.AdditionalAttributes != nil {
		now.additional, err = withAttributes(classicSchema, now.additional, to.AdditionalAttributes, func(x types.AdditionalAttribute) (_, _ *string) { return x.Key, x.Value })
	}
	now.idleTimeout = valOr(val(to.ConnectionSettings).IdleTimeout, now.idleTimeout)
	now.accessLog = valOr(to.AccessLog, now.accessLog)
	return &elb.ModifyLoadBalancerAttributesOutput{LoadBalancerName: ptr(c.name), LoadBalancerAttributes: now.reply()},
		cmp.Or(err, checkRange("IdleTimeout", now.idleTimeout, 1, 3600), checkRange("ConnectionDraining.Timeout", now.drainTimeout, 1, 3600))
}
