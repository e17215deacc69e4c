package loadbalancer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/elbapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
)

func certificateList(id string) []types.Certificate {
	if id == "" {
		return nil
	}
	return []types.Certificate{{CertificateArn: &id}}
}

// createListener tags the listener with its owner, so that IAM policies can tell it apart.
func createListener(balancer plan.Reference, action func(*engine.Run) types.Action, l Listener, marks map[string]string, extras []string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		out, err := elbapi.V2Client(run).CreateListener(ctx, &elbv2.CreateListenerInput{
			LoadBalancerArn: aws.String(run.ID(balancer)), Port: &l.Port, Protocol: types.ProtocolEnum(l.Protocol), Tags: v2Tags(marks),
			Certificates: certificateList(l.certificate()), SslPolicy: awsapi.Optional(l.SSLPolicy),
			DefaultActions: []types.Action{action(run)},
		})
		switch {
		case err != nil: // A group is still held for a moment by the balancer that it served.
			return unlessStale(run, err, "DuplicateListener", "TargetGroupAssociationLimit")
		case len(out.Listeners) == 0 || out.Listeners[0].ListenerArn == nil:
			run.Settling("reads do not show it yet")
			return nil
		}
		run.Made(*out.Listeners[0].ListenerArn)
		return addCertificates(ctx, run, *out.Listeners[0].ListenerArn, extras)
	}
}

// openListener gives its action to a listener that the pass has created.
func openListener(listener plan.Reference, action func(*engine.Run) types.Action) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		in := &elbv2.ModifyListenerInput{ListenerArn: aws.String(run.ID(listener)), DefaultActions: []types.Action{action(run)}}
		_, err := elbapi.V2Client(run).ModifyListener(ctx, in)
		return unlessStale(run, err, "TargetGroupAssociationLimit")
	}
}

func deleteListener(id string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		_, err := elbapi.V2Client(run).DeleteListener(ctx, &elbv2.DeleteListenerInput{ListenerArn: &id})
		return err
	}
}

// listenerEdit is what changes in a listener. What is empty stays as it is.
type listenerEdit struct {
	have ObservedListener

	protocol               Protocol
	certificate, sslPolicy string
	// add and remove are certificates beside the default.
	add, remove []string

	// forwards has no ARN in the entry for group.
	forwards []ObservedForward
	group    plan.Reference
	// action is in place of forwards, for a listener with no group of its own. needs are the groups of either.
	action func(*engine.Run) types.Action
	needs  []plan.Reference
	// mayUndoMove marks an edit that gives an existing group no weight. Were it planned
	// from a read that lags, it would send the traffic back to the old group.
	mayUndoMove bool
	// stickiness is what several groups need if one of them has target stickiness.
	stickiness *types.TargetGroupStickinessConfig

	// The rest is for the plan.
	fields   []plan.Field
	cautions []string
	// frees are the ARNs of the target groups that the listener lets go.
	frees []string
}

func (e listenerEdit) modifies() bool {
	return e.protocol != "" || e.certificate != "" || e.sslPolicy != "" || e.forwards != nil || e.action != nil
}

func (e listenerEdit) calls() []awsapi.Call {
	return slices.Concat(awsapi.When(e.modifies(), modifyListenerCalls),
		awsapi.When(len(e.add) > 0, addCertificateCalls), awsapi.When(len(e.remove) > 0, removeCertificateCalls))
}

// apply adds certificates first and removes them last, so that every name is covered at all times.
func (e listenerEdit) apply(ctx context.Context, run *engine.Run) error {
	var demoted []string
	if slices.Contains(e.add, e.have.Certificate) {
		demoted = []string{e.have.Certificate}
	}
	if err := addCertificates(ctx, run, e.have.ARN, demoted); err != nil {
		return err
	}
	var refused error
	if e.have.Protocol.encrypted() {
		refused = addCertificates(ctx, run, e.have.ARN, sorted.Without(e.add, demoted))
	}
	// The refused certificate may be the one that covers the names of the old default.
	if refused != nil && e.certificate != "" && demoted == nil {
		return refused
	}
	if err := errors.Join(refused, e.modify(ctx, run)); err != nil {
		return err
	}
	if !e.have.Protocol.encrypted() {
		return addCertificates(ctx, run, e.have.ARN, e.add)
	}
	for _, id := range e.remove {
		in := &elbv2.RemoveListenerCertificatesInput{ListenerArn: &e.have.ARN, Certificates: certificateList(id)}
		if _, err := elbapi.V2Client(run).RemoveListenerCertificates(ctx, in); err != nil {
			return unlessStale(run, err, "OperationNotPermitted")
		}
	}
	return nil
}

// addCertificates makes a call for each certificate, which is all that AWS takes.
func addCertificates(ctx context.Context, run *engine.Run, listener string, ids []string) error {
	return unlessStale(run, inParts(ids, 1, func(one []string) error {
		_, err := elbapi.V2Client(run).AddListenerCertificates(ctx, &elbv2.AddListenerCertificatesInput{ListenerArn: &listener, Certificates: certificateList(one[0])})
		return err
	}, "CertificateNotFound", "ValidationError"))
}

func (e listenerEdit) modify(ctx context.Context, run *engine.Run) (err error) {
	if !e.modifies() {
		return nil
	}
	in := &elbv2.ModifyListenerInput{
		ListenerArn: &e.have.ARN, Protocol: types.ProtocolEnum(e.protocol),
		Certificates: certificateList(e.certificate), SslPolicy: awsapi.Optional(e.sslPolicy),
	}
	if e.forwards != nil || e.action != nil {
		if in.DefaultActions, err = e.actions(ctx, run); err != nil {
			return err
		}
	}
	if len(e.frees) > 0 { // With no attrAttached, a new process could move the traffic back on a read that lags.
		run.Save(ctx)
	}
	_, err = elbapi.V2Client(run).ModifyListener(ctx, in)
	return unlessStale(run, err)
}

// actions returns the listener's actions with the last replaced. They are read here
// so that nothing of a login gets into an observation or a plan.
func (e listenerEdit) actions(ctx context.Context, run *engine.Run) ([]types.Action, error) {
	if e.mayUndoMove && run.WroteRecently(e.have.ARN) {
		return nil, engine.Wait("reads may not show its last change yet")
	}
	out, err := elbapi.V2Client(run).DescribeListeners(ctx, &elbv2.DescribeListenersInput{ListenerArns: []string{e.have.ARN}})
	if err != nil {
		return nil, unlessStale(run, err)
	}
	if len(out.Listeners) != 1 || !slices.Equal(observeListener(out.Listeners[0]).forwards(), e.have.forwards()) {
		return nil, engine.Wait("its target groups have changed since it was read")
	}

	return withFinal(out.Listeners[0].DefaultActions, func(old types.Action) types.Action {
		if e.action != nil {
			return e.action(run)
		}
		return e.forwardAction(run.ID(e.group), old)
	}), nil
}

func (e listenerEdit) forwardAction(groupARN string, old types.Action) types.Action {
	action := types.Action{Type: types.ActionTypeEnumForward}
	if len(e.forwards) == 1 {
		action.TargetGroupArn = &groupARN
		return action
	}
	action.ForwardConfig = &types.ForwardActionConfig{TargetGroupStickinessConfig: e.stickiness}
	if config := old.ForwardConfig; config != nil && config.TargetGroupStickinessConfig != nil && aws.ToBool(config.TargetGroupStickinessConfig.Enabled) {
		action.ForwardConfig.TargetGroupStickinessConfig = config.TargetGroupStickinessConfig
	}
	action.ForwardConfig.TargetGroups = each(e.forwards, func(to ObservedForward) types.TargetGroupTuple {
		return types.TargetGroupTuple{TargetGroupArn: aws.String(cmp.Or(to.TargetGroupARN, groupARN)), Weight: &to.Weight}
	})
	return action
}

// groupStickiness returns the least that AWS accepts, so that no client stays with the old group.
func groupStickiness(t Type) *types.TargetGroupStickinessConfig {
	config := &types.TargetGroupStickinessConfig{Enabled: aws.Bool(true)}
	if t == Application {
		config.DurationSeconds = aws.Int32(1)
	}
	return config
}
