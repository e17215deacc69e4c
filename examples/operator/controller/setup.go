// Package controller reconciles clusters and machines with the library.
package controller

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/throttle"
)

// +kubebuilder:rbac:groups=awsinfra.example.com,resources=clusters;machines,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=awsinfra.example.com,resources=clusters/status;machines/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get
// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=create;patch
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update

const clusterWorkers = 4

// Options configures the controllers. Every field but MaxReadAge and Tenancy is required.
type Options struct {
	AWS aws.Config
	// Limiter paces all the controllers' calls, as AWS counts them together.
	Limiter *throttle.Limiter
	// Window is how long AWS's reads may lag its writes.
	Window time.Duration
	// Resync is how often a ready object is compared with AWS, which sends no events.
	Resync time.Duration
	// MaxReadAge is how old the reads that clusters share may be. Resync caps it, and 0 shares none.
	MaxReadAge time.Duration
	// MachineWorkers is how many machines are reconciled at once.
	MachineWorkers int
	// Tenancy says which namespaces may reach beyond their own resources.
	Tenancy Tenancy
}

// Setup adds the controllers to mgr. Each Service is made once and shared by all
// workers, since it remembers recent writes and shares reads.
func Setup(mgr ctrl.Manager, opts Options) error {
	cfg := servedMetrics.countingCalls(opts.AWS)
	shared := lifecycle{
		Store:   Store{Client: mgr.GetClient(), Live: mgr.GetAPIReader()},
		events:  mgr.GetEventRecorder(v1alpha1.Group + "/operator"),
		metrics: servedMetrics,
		resync:  opts.Resync,
		tenancy: opts.Tenancy,
	}
	clusters := &clusterReconciler{
		lifecycle: shared,
		clusters: cluster.New(cfg, cluster.WithLimiter(opts.Limiter), cluster.WithWindow(opts.Window),
			cluster.WithMaxReadAge(min(opts.MaxReadAge, opts.Resync))),
	}
	machines := &machineReconciler{
		lifecycle: shared,
		instances: instance.New(cfg, instance.WithLimiter(opts.Limiter), instance.WithWindow(opts.Window),
			instance.WithMaxReadAge(min(10*time.Second, opts.Resync))),
		balancers: loadbalancer.New(cfg, loadbalancer.WithLimiter(opts.Limiter), loadbalancer.WithWindow(opts.Window)),
	}

	// A status write must not start a pass, or an error whose text varies would loop at full speed.
	edited := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})
	return errors.Join(
		ctrl.NewControllerManagedBy(mgr).
			For(&v1alpha1.Cluster{}, builder.WithPredicates(edited)).
			Watches(&v1alpha1.Machine{}, handler.Funcs{DeleteFunc: clusters.machineDeleted}).
			WithOptions(controller.Options{MaxConcurrentReconciles: clusterWorkers}).
			Complete(reconcile.AsReconciler(mgr.GetClient(), clusters)),
		ctrl.NewControllerManagedBy(mgr).
			For(&v1alpha1.Machine{}, builder.WithPredicates(edited)).
			Watches(&v1alpha1.Cluster{}, handler.EnqueueRequestsFromMapFunc(machines.requestsFor),
				builder.WithPredicates(predicate.Or[client.Object](edited, predicate.Funcs{UpdateFunc: becameProvisioned}))).
			WithOptions(controller.Options{MaxConcurrentReconciles: opts.MachineWorkers}).
			Complete(reconcile.AsReconciler(mgr.GetClient(), machines)),
	)
}

func becameProvisioned(e event.UpdateEvent) bool {
	return e.ObjectNew.(*v1alpha1.Cluster).Status.Provisioned && !e.ObjectOld.(*v1alpha1.Cluster).Status.Provisioned
}

func machinesOf(ctx context.Context, reader client.Reader, c client.Object) ([]v1alpha1.Machine, error) {
	var list v1alpha1.MachineList
	err := reader.List(ctx, &list, client.InNamespace(c.GetNamespace()))
	return list.Of(c.GetName()), err
}

func clusterKey(m *v1alpha1.Machine) client.ObjectKey {
	return client.ObjectKey{Namespace: m.Namespace, Name: m.Spec.ClusterRef.Name}
}
