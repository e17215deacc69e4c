// Operator keeps AWS as Cluster and Machine resources say.
package main

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0 object crd rbac:roleName=awsinfra-operator paths=./api/...;./controller/... output:crd:dir=config/crd output:rbac:dir=config/rbac

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/examples/operator/controller"
	"github.com/awsinfra/awsinfra/throttle"
)

// settings are what the flags say.
type settings struct {
	simulate    bool
	namespace   string
	manager     ctrl.Options
	controllers controller.Options
}

func declareFlags(flags *flag.FlagSet) *settings {
	s := new(settings)
	flags.BoolVar(&s.simulate, "simulate", false, "use a simulated AWS, which ends with the process")
	flags.StringVar(&s.namespace, "namespace", "", "watch only this namespace")
	flags.BoolVar(&s.manager.LeaderElection, "leader-elect", true, "work only while holding the lease")
	flags.StringVar(&s.manager.LeaderElectionNamespace, "lease-namespace", "", `namespace of the lease (default --namespace, or else "default")`)
	flags.StringVar(&s.manager.Metrics.BindAddress, "metrics-address", "0", "where to serve metrics, or 0 for nowhere")
	flags.StringVar(&s.manager.HealthProbeBindAddress, "health-address", "0", "where to serve /healthz, or 0 for nowhere")
	flags.IntVar(&s.controllers.MachineWorkers, "machine-workers", 20, "how many machines to reconcile at once")
	flags.DurationVar(&s.controllers.Resync, "resync", time.Minute, "how often to compare a ready object with AWS")
	flags.DurationVar(&s.controllers.MaxReadAge, "max-read-age", 30*time.Second, "how old the reads that clusters share may be, up to --resync, or 0 to share none")
	flags.DurationVar(&s.controllers.Window, "window", 5*time.Minute, "how long AWS's reads may lag its writes")

	s.controllers.Tenancy = controller.Tenancy{}
	for permission, what := range map[controller.Permission]string{
		controller.AllowReferences: "name AWS resources by ID or ARN",
		controller.AllowAdopt:      "adopt AWS resources",
		controller.AllowRoles:      "make IAM roles",
	} {
		flags.Func(string(permission), "comma-separated `namespaces` that may "+what+", or * for all", func(namespaces string) error {
			return s.controllers.Tenancy.Grant(permission, namespaces)
		})
	}
	return s
}

func main() {
	s := declareFlags(flag.CommandLine)
	flag.Parse()
	logger := logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)

	kube, err := ctrl.GetConfig()
	if err == nil {
		err = s.run(ctrl.SetupSignalHandler(), kube)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "operator:", err)
		os.Exit(1)
	}
}

func (s *settings) run(ctx context.Context, kube *rest.Config) (err error) {
	opts := s.controllers
	if opts.MachineWorkers <= 0 || opts.Resync <= 0 || opts.Window <= 0 {
		return errors.New("--machine-workers, --resync and --window must be positive")
	}
	if opts.MaxReadAge < 0 {
		return errors.New("--max-read-age must not be negative")
	}
	opts.Limiter = throttle.New()
	if opts.AWS, err = s.awsConfig(ctx); err != nil {
		return err
	}
	mgr, err := s.newManager(kube)
	if err != nil {
		return err
	}
	if err := controller.Setup(mgr, opts); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func (s *settings) awsConfig(ctx context.Context) (aws.Config, error) {
	if s.simulate {
		return awstest.New().Config(), nil
	}
	cfg, err := config.LoadDefaultConfig(ctx)
	if err == nil && cfg.Region == "" {
		err = errors.New("no AWS region is configured: set AWS_REGION, or use --simulate")
	}
	return cfg, err
}

func (s *settings) newManager(kube *rest.Config) (mgr ctrl.Manager, err error) {
	opts := s.manager
	if opts.Scheme, err = v1alpha1.NewScheme(); err != nil {
		return nil, err
	}
	if s.namespace != "" {
		opts.Cache.DefaultNamespaces = map[string]cache.Config{s.namespace: {}}
	}
	opts.LeaderElectionID = "operator." + v1alpha1.Group
	opts.LeaderElectionNamespace = cmp.Or(opts.LeaderElectionNamespace, s.namespace, "default")
	opts.LeaderElectionReleaseOnCancel = true // Safe, since the process ends with the manager.
	if mgr, err = ctrl.NewManager(kube, opts); err != nil {
		return nil, err
	}
	return mgr, mgr.AddHealthzCheck("ping", healthz.Ping)
}
