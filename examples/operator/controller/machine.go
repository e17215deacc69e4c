package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

type machineReconciler struct {
	lifecycle
	instances *instance.Service
	balancers *loadbalancer.Service
}

func (r *machineReconciler) Reconcile(ctx context.Context, m *v1alpha1.Machine) (ctrl.Result, error) {
	c, err := r.clusterOf(ctx, m)
	if err != nil {
		return ctrl.Result{}, err
	}
	ref := m.Spec.ClusterRef
	begun := controllerutil.ContainsFinalizer(m, v1alpha1.Finalizer) || m.Spec.Instance.LaunchedID != ""
	refusal := r.tenancy.check(m.Namespace, m.Spec)
	switch {
	case v1alpha1.IsPaused(m), c != nil && v1alpha1.IsPaused(c):
		return r.pause(ctx, m)
	case m.DeletionTimestamp != nil:
		return r.finalize(ctx, m, func() (plan.Result, error) { return r.delete(ctx, m, c) })
	case ref.Namespace != "" && ref.Namespace != m.Namespace:
		return r.decline(ctx, m, plan.Result{}, awserrors.Invalid.Errorf("clusterRef.namespace: must be the machine's own, %q, or empty", m.Namespace)), nil
	case refusal != nil:
		return r.decline(ctx, m, plan.Result{}, refusal), nil
	case c == nil:
		return r.decline(ctx, m, waitFor("cluster", ref.Name, "does not exist"), nil), nil
	case !begun && c.DeletionTimestamp != nil:
		return r.decline(ctx, m, waitFor("cluster", ref.Name, "is being deleted"), nil), nil
	case !begun && r.tenancy.check(c.Namespace, c.Spec) != nil: // It may have a role or a subnet from when that was allowed.
		return r.decline(ctx, m, waitFor("cluster", ref.Name, "is refused"), nil), nil
	case !begun && !c.Status.Provisioned: // Its subnets exist before they have the routes that a first boot needs.
		return r.decline(ctx, m, waitFor("cluster", ref.Name, "is not ready yet"), nil), nil
	default:
		return r.ensure(ctx, m, func() (plan.Result, error) { return r.launchAndRegister(ctx, m, c) })
	}
}

// clusterOf returns nil for a cluster that does not exist. That lets a machine
// go without a look at AWS, so the cache's word is not enough.
func (r *machineReconciler) clusterOf(ctx context.Context, m *v1alpha1.Machine) (*v1alpha1.Cluster, error) {
	var c v1alpha1.Cluster
	err := r.Client.Get(ctx, clusterKey(m), &c)
	if apierrors.IsNotFound(err) && m.DeletionTimestamp != nil {
		err = r.Live.Get(ctx, clusterKey(m), &c)
	}
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return &c, nil
}

// scopeOf makes the machine a part of its cluster, so that it finds the cluster's resources by name.
func (r *machineReconciler) scopeOf(m *v1alpha1.Machine, c *v1alpha1.Cluster) scope.Scope {
	owner := c.Owner()
	owner.Part = m.Name
	return r.Scope(m, owner)
}

func (r *machineReconciler) launchAndRegister(ctx context.Context, m *v1alpha1.Machine, c *v1alpha1.Cluster) (plan.Result, error) {
	sc, in := r.scopeOf(m, c), m.Instance()
	if ref := m.Spec.UserDataSecret; ref != nil {
		in.UserDataFrom = r.userData(m.Namespace, *ref)
	}
	result, err := r.instances.Reconcile(ctx, sc, instance.Spec{Instances: []instance.Instance{in}, Tags: c.Spec.Tags})
	if !result.Ready {
		return result, respell(err)
	}
	details := m.Details(result.Status)
	if details.State != instance.Running { // The library leaves a stopped machine alone.
		result.Ready, result.Waits = false, waitFor("instance", m.Name, "is "+string(details.State)).Waits
		return result, err
	}
	for _, name := range m.Spec.LoadBalancers {
		registered, registerErr := r.balancers.Register(ctx, sc, scope.Ref{Name: name}, details.ID)
		result, err = merge(result, registered), errors.Join(err, registerErr)
	}
	return result, err
}

// userData reads past the cache, so that the operator holds no Secret and need not list them.
func (r *machineReconciler) userData(namespace string, ref v1alpha1.SecretKey) instance.UserDataSource {
	return func(ctx context.Context) (instance.UserData, bool, error) {
		var secret corev1.Secret
		if err := r.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &secret); err != nil {
			return "", false, client.IgnoreNotFound(err)
		}
		data, ok := secret.Data[ref.Key]
		if !ok {
			return "", false, fmt.Errorf("secret %s has no key %q", ref.Name, ref.Key)
		}
		return instance.UserData(data), true, nil
	}
}

func (r *machineReconciler) delete(ctx context.Context, m *v1alpha1.Machine, c *v1alpha1.Cluster) (plan.Result, error) {
	if c == nil { // A cluster's delete takes every part with it.
		return plan.Result{Ready: true}, nil
	}
	sc := r.scopeOf(m, c)
	if drained, err := r.drain(ctx, m, sc); !drained.Ready {
		return drained, err
	}
	return r.instances.Delete(ctx, sc, instance.DeleteOptions{})
}

// drain deregisters what is about to be terminated. It does not go by
// launchedID, which in a copied manifest is another machine's.
func (r *machineReconciler) drain(ctx context.Context, m *v1alpha1.Machine, sc scope.Scope) (plan.Result, error) {
	result := plan.Result{Ready: true}
	if len(m.Spec.LoadBalancers) == 0 {
		return result, nil
	}
	doomed, err := r.instances.PlanDelete(ctx, sc, instance.DeleteOptions{})
	if err != nil {
		return plan.Result{}, err
	}
	var ids []string
	for _, change := range doomed.Changes {
		ids = append(ids, change.ID)
	}
	if last := m.Details(m.Status.AWS); last.State == instance.Running && !slices.Contains(ids, last.ID) {
		ids = append(ids, last.ID) // A lagging read has missed it.
	}
	for _, name := range m.Spec.LoadBalancers {
		left, deregisterErr := r.balancers.Deregister(ctx, sc, scope.Ref{Name: name}, ids...)
		result, err = merge(result, left), errors.Join(err, deregisterErr)
	}
	return result, err
}

func (r *machineReconciler) requestsFor(ctx context.Context, c client.Object) []ctrl.Request {
	machines, err := machinesOf(ctx, r.Client, c)
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not list a cluster's machines", "cluster", client.ObjectKeyFromObject(c))
	}
	requests := make([]ctrl.Request, len(machines))
	for i := range machines {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&machines[i])
	}
	return requests
}

// merge adds the outcome of a later pass to a result. The whole is put off only
// if no pass has found something amiss, which the conditions must then show.
func merge(result, later plan.Result) plan.Result {
	result.PutOff = result.PutOff && (later.PutOff || later.Ready) || result.Ready && later.PutOff
	result.Ready = result.Ready && later.Ready
	result.Changes = slices.Concat(result.Changes, later.Changes)
	result.Waits = slices.Concat(result.Waits, later.Waits)
	result.Plan.Warnings = slices.Concat(result.Plan.Warnings, later.Plan.Warnings)
	if delay := later.RequeueAfter; delay > 0 && (result.RequeueAfter == 0 || delay < result.RequeueAfter) {
		result.RequeueAfter = delay
	}
	return result
}

// respell gives the paths in an error as a Machine's spec has them.
func respell(err error) error {
	var all []error
	for _, failure := range awserrors.Split(err) {
		failure.Field = strings.Replace(failure.Field, "instances[0]", "instance", 1)
		all = append(all, failure)
	}
	return errors.Join(all...)
}
