package loadbalancer

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

func createV2(b blueprint) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		out, err := run.ELBV2.CreateLoadBalancer(ctx, &elbv2.CreateLoadBalancerInput{
			Name: &b.awsName, Type: types.LoadBalancerTypeEnum(b.Type), Scheme: types.LoadBalancerSchemeEnum(b.Scheme),
			IpAddressType: types.IpAddressType(b.IPAddressType),
			Subnets:       run.IDs(b.subnets), SecurityGroups: run.IDs(b.securityGroups), Tags: v2Tags(b.tags),
		})
		switch {
		case awsapi.HasCode(err, "DuplicateLoadBalancerName"):
			return run.Unconfirmed()
		case err != nil:
			return unlessEC2Lags(run, err)
		}
		var made ObservedLoadBalancer
		if len(out.LoadBalancers) > 0 {
			made = observeV2(out.LoadBalancers[0])
		}
		made.Type = b.Type
		return claim(ctx, run, made.ID, made.facts(scope.Resource{}))
	}
}

func v2Tags(all map[string]string) []types.Tag {
	return each(sorted.Keys(all), func(key string) types.Tag { return types.Tag{Key: &key, Value: aws.String(all[key])} })
}

func editV2Tags(id string, edit tags.Edit) engine.Action {
	return func(ctx context.Context, run *engine.Run) (err error) {
		if len(edit.Remove) > 0 {
			_, err = run.ELBV2.RemoveTags(ctx, &elbv2.RemoveTagsInput{ResourceArns: []string{id}, TagKeys: edit.Remove})
		}
		if err == nil && len(edit.Set) > 0 {
			_, err = run.ELBV2.AddTags(ctx, &elbv2.AddTagsInput{ResourceArns: []string{id}, Tags: v2Tags(edit.Set)})
		}
		return unlessStale(run, err)
	}
}

func setV2Attributes(ctx context.Context, run *engine.Run, id string, fields []plan.Field) error {
	for batch := range slices.Chunk(fields, maxBatch) {
		list := each(batch, func(f plan.Field) types.LoadBalancerAttribute {
			return types.LoadBalancerAttribute{Key: &f.Name, Value: &f.To}
		})
		if _, err := run.ELBV2.ModifyLoadBalancerAttributes(ctx, &elbv2.ModifyLoadBalancerAttributesInput{LoadBalancerArn: &id, Attributes: list}); err != nil {
			return err
		}
	}
	return nil
}

func setV2SecurityGroups(ctx context.Context, run *engine.Run, id string, groups []string) error {
	_, err := run.ELBV2.SetSecurityGroups(ctx, &elbv2.SetSecurityGroupsInput{LoadBalancerArn: &id, SecurityGroups: groups})
	return err
}

func setV2Subnets(ctx context.Context, run *engine.Run, id string, subnets []string) error {
	_, err := run.ELBV2.SetSubnets(ctx, &elbv2.SetSubnetsInput{LoadBalancerArn: &id, Subnets: subnets})
	return err
}

func setFamily(id string, family IPAddressType) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		_, err := run.ELBV2.SetIpAddressType(ctx, &elbv2.SetIpAddressTypeInput{LoadBalancerArn: &id, IpAddressType: types.IpAddressType(family)})
		return unlessEC2Lags(run, err)
	}
}

// createGroup creates a listener's target group in the VPC that holds neighbour.
func createGroup(awsName string, l Listener, neighbour plan.Reference, all map[string]string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		h := l.HealthCheck
		out, err := run.ELBV2.CreateTargetGroup(ctx, &elbv2.CreateTargetGroupInput{
			Name: &awsName, VpcId: aws.String(run.Resolve(neighbour).VPCID), Tags: v2Tags(all),
			Protocol: types.ProtocolEnum(l.TargetProtocol), Port: &l.TargetPort,
			TargetType: types.TargetTypeEnum(l.TargetType), IpAddressType: types.TargetGroupIpAddressTypeEnum(l.TargetIPAddressType),
			HealthCheckProtocol: types.ProtocolEnum(h.Protocol), HealthCheckPort: h.port(), HealthCheckPath: awsapi.Optional(h.Path), Matcher: h.matcher(),
			HealthCheckIntervalSeconds: &h.IntervalSeconds, HealthCheckTimeoutSeconds: &h.TimeoutSeconds,
			HealthyThresholdCount: &h.HealthyThreshold, UnhealthyThresholdCount: &h.UnhealthyThreshold,
		})
		switch {
		case awsapi.HasCode(err, "DuplicateTargetGroupName"):
			return run.Unconfirmed()
		case err != nil:
			return unlessEC2Lags(run, err)
		}
		var id string
		if len(out.TargetGroups) > 0 {
			id = aws.ToString(out.TargetGroups[0].TargetGroupArn)
		}
		return claim(ctx, run, id, groupFacts(l))
	}
}

func (h HealthCheck) port() *string { return aws.String(cmp.Or(optional(h.Port), trafficPort)) }

func (h HealthCheck) matcher() *types.Matcher {
	if h.SuccessCodes == "" {
		return nil
	}
	return &types.Matcher{HttpCode: &h.SuccessCodes}
}

func setGroupCheck(id string, h HealthCheck) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		_, err := run.ELBV2.ModifyTargetGroup(ctx, &elbv2.ModifyTargetGroupInput{
			TargetGroupArn:      &id,
			HealthCheckProtocol: types.ProtocolEnum(h.Protocol), HealthCheckPort: h.port(), HealthCheckPath: awsapi.Optional(h.Path), Matcher: h.matcher(),
			HealthCheckIntervalSeconds: &h.IntervalSeconds, HealthCheckTimeoutSeconds: &h.TimeoutSeconds,
			HealthyThresholdCount: &h.HealthyThreshold, UnhealthyThresholdCount: &h.UnhealthyThreshold,
		})
		return unlessStale(run, err)
	}
}

func setGroupAttributes(group plan.Reference, fields []plan.Field) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		for batch := range slices.Chunk(fields, maxBatch) {
			list := each(batch, func(f plan.Field) types.TargetGroupAttribute {
				return types.TargetGroupAttribute{Key: &f.Name, Value: &f.To}
			})
			in := &elbv2.ModifyTargetGroupAttributesInput{TargetGroupArn: aws.String(run.ID(group)), Attributes: list}
			if _, err := run.ELBV2.ModifyTargetGroupAttributes(ctx, in); err != nil {
				return unlessStale(run, err)
			}
		}
		return nil
	}
}

func forwardTo(groupARN string) []types.Action {
	return []types.Action{{Type: types.ActionTypeEnumForward, TargetGroupArn: &groupARN}}
}

func certificateList(id string) []types.Certificate {
	if id == "" {
		return nil
	}
	return []types.Certificate{{CertificateArn: &id}}
}

// createListener tags the listener with its owner, so that IAM policies can tell it apart.
func createListener(balancer, group plan.Reference, l Listener, marks map[string]string, extras certificateEdit) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		out, err := run.ELBV2.CreateListener(ctx, &elbv2.CreateListenerInput{
			LoadBalancerArn: aws.String(run.ID(balancer)), Port: &l.Port, Protocol: types.ProtocolEnum(l.Protocol), Tags: v2Tags(marks),
			Certificates: certificateList(l.certificate()), SslPolicy: awsapi.Optional(l.SSLPolicy), DefaultActions: forwardTo(run.ID(group)),
		})
		switch {
		case err != nil: // A group is still held for a moment by the balancer that it served.
			return unlessStale(run, err, "DuplicateListener", "TargetGroupAssociationLimit")
		case len(out.Listeners) == 0 || out.Listeners[0].ListenerArn == nil:
			run.Settling("reads do not show it yet")
			return nil
		}
		return extras.apply(*out.Listeners[0].ListenerArn)(ctx, run)
	}
}

func modifyListener(id string, group plan.Reference, l Listener) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		_, err := run.ELBV2.ModifyListener(ctx, &elbv2.ModifyListenerInput{
			ListenerArn: &id, Protocol: types.ProtocolEnum(l.Protocol),
			Certificates: certificateList(l.certificate()), SslPolicy: awsapi.Optional(l.SSLPolicy), DefaultActions: forwardTo(run.ID(group)),
		})
		return unlessStale(run, err)
	}
}

func deleteListener(id string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		_, err := run.ELBV2.DeleteListener(ctx, &elbv2.DeleteListenerInput{ListenerArn: &id})
		return err
	}
}

// certificateEdit changes the certificates that a listener has beside its default.
type certificateEdit struct{ add, remove []string }

// apply makes a call for each certificate, which is all that AWS takes.
func (e certificateEdit) apply(listener string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		for _, id := range e.add {
			in := &elbv2.AddListenerCertificatesInput{ListenerArn: &listener, Certificates: certificateList(id)}
			if _, err := run.ELBV2.AddListenerCertificates(ctx, in); err != nil {
				return unlessStale(run, err)
			}
		}
		for _, id := range e.remove {
			in := &elbv2.RemoveListenerCertificatesInput{ListenerArn: &listener, Certificates: certificateList(id)}
			if _, err := run.ELBV2.RemoveListenerCertificates(ctx, in); err != nil {
				return unlessStale(run, err, "OperationNotPermitted")
			}
		}
		return nil
	}
}
