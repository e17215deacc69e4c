package controller

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/plan"
)

type clusterReconciler struct {
	lifecycle
	clusters *cluster.Service
}

func (r *clusterReconciler) Reconcile(ctx context.Context, c *v1alpha1.Cluster) (ctrl.Result, error) {
	refusal := r.tenancy.check(c.Namespace, c.Spec)
	switch {
	case v1alpha1.IsPaused(c):
		return r.pause(ctx, c)
	case c.DeletionTimestamp != nil:
		return r.finalize(ctx, c, func() (plan.Result, error) { return r.delete(ctx, c) })
	case refusal != nil:
		return r.decline(ctx, c, plan.Result{}, refusal), nil
	default:
		return r.ensure(ctx, c, func() (plan.Result, error) {
			return r.clusters.Reconcile(ctx, r.Scope(c, c.Owner()), c.Spec.Spec)
		})
	}
}

// delete waits for the machines, whose instances the library's Delete would terminate undrained.
func (r *clusterReconciler) delete(ctx context.Context, c *v1alpha1.Cluster) (plan.Result, error) {
	machines, err := machinesOf(ctx, r.Client, c)
	if err != nil {
		return plan.Result{}, err
	}
	if len(machines) > 0 {
		return waitFor("cluster", c.Name, "its machines must be deleted first"), nil
	}
	return r.clusters.Delete(ctx, r.Scope(c, c.Owner()), c.Spec.Deletion)
}

// machineDeleted wakes a cluster that waits for its machines.
func (r *clusterReconciler) machineDeleted(ctx context.Context, e event.DeleteEvent, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) {
	var c v1alpha1.Cluster
	key := clusterKey(e.Object.(*v1alpha1.Machine))
	if err := r.Client.Get(ctx, key, &c); err == nil && c.DeletionTimestamp != nil {
		queue.Add(ctrl.Request{NamespacedName: key})
	}
}
