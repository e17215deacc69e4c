package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/plan"
)

// retryWrite is when to come back after the API server has refused a write.
const retryWrite = 5 * time.Second

// lifecycle is what the two controllers share: finalizers, pauses, pins and reports.
type lifecycle struct {
	Store
	events  events.EventRecorder
	metrics *metrics
	resync  time.Duration
	tenancy Tenancy
}

// pass is one pass of the library, or several in a row.
type pass func() (plan.Result, error)

// ensure makes a pass towards the spec.
func (l lifecycle) ensure(ctx context.Context, obj v1alpha1.Object, run pass) (ctrl.Result, error) {
	if proceed, err := l.resume(ctx, obj); !proceed {
		return ctrl.Result{}, err
	}
	if !controllerutil.ContainsFinalizer(obj, v1alpha1.Finalizer) {
		err := l.Edit(ctx, obj, func(live v1alpha1.Object) { controllerutil.AddFinalizer(live, v1alpha1.Finalizer) })
		if err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
	}
	result, err := l.metrics.measure(obj, run)
	if obj.DeepCopyObject().(v1alpha1.Object).Pin(result.Status) {
		if pinErr := l.Edit(ctx, obj, func(live v1alpha1.Object) { live.Pin(result.Status) }); pinErr != nil {
			err = errors.Join(err, fmt.Errorf("the spec could not be pinned: %w", pinErr))
			result.Ready, result.RequeueAfter = false, cmp.Or(result.RequeueAfter, retryWrite)
		}
	}
	return l.report(ctx, obj, result, err), nil
}

// finalize makes a pass at deleting, and lets the object go once nothing is left.
func (l lifecycle) finalize(ctx context.Context, obj v1alpha1.Object, run pass) (ctrl.Result, error) {
	if !controllerutil.ContainsFinalizer(obj, v1alpha1.Finalizer) {
		return ctrl.Result{}, nil
	}
	if proceed, err := l.resume(ctx, obj); !proceed {
		return ctrl.Result{}, err
	}
	result, err := l.metrics.measure(obj, run)
	if !result.Ready { // It can be ready beside a failed save, which no longer matters.
		return l.report(ctx, obj, result, err), nil
	}
	err = l.Edit(ctx, obj, func(live v1alpha1.Object) { controllerutil.RemoveFinalizer(live, v1alpha1.Finalizer) })
	return ctrl.Result{}, client.IgnoreNotFound(err)
}

// decline reports a pass that cannot begin.
func (l lifecycle) decline(ctx context.Context, obj v1alpha1.Object, result plan.Result, err error) ctrl.Result {
	result, err = l.metrics.measure(obj, func() (plan.Result, error) { return result, err })
	return l.report(ctx, obj, result, err)
}

// pause acknowledges a pause. A move drops the status next, so a pin that is still due comes first.
func (l lifecycle) pause(ctx context.Context, obj v1alpha1.Object) (ctrl.Result, error) {
	if err := l.Edit(ctx, obj, func(live v1alpha1.Object) { live.Pin(live.CommonStatus().AWS) }); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return ctrl.Result{}, l.EditStatus(ctx, obj, func(live v1alpha1.Object) {
		conditions{live, obj.GetGeneration()}.set(v1alpha1.Paused, true, "Annotated", "")
	})
}

// resume withdraws that acknowledgement before AWS is touched, unless the object is paused again.
func (l lifecycle) resume(ctx context.Context, obj v1alpha1.Object) (proceed bool, err error) {
	if !meta.IsStatusConditionTrue(obj.CommonStatus().Conditions, v1alpha1.Paused) {
		return true, nil
	}
	err = l.EditStatus(ctx, obj, func(live v1alpha1.Object) {
		proceed = !v1alpha1.IsPaused(live)
		conditions{live, obj.GetGeneration()}.set(v1alpha1.Paused, !proceed, "Annotated", "")
	})
	return proceed && err == nil, err
}

// waitFor is the result of a pass that cannot begin yet.
func waitFor(kind, name, message string) plan.Result {
	return plan.Result{Waits: []plan.Note{{Kind: kind, Name: name, Message: message}}}
}
