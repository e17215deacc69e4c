package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
)

// server is a kube-apiserver and its etcd, on loopback. It starts on first use,
// and the tests that share it keep to namespaces of their own.
type server struct {
	withoutStatus bool

	once sync.Once
	err  error
	env  *envtest.Environment
	// admin is for tests. The operator connects as a user with only the generated role.
	admin    client.Client
	operator *rest.Config
}

var (
	first, second server
	statusless    = server{withoutStatus: true}
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	code := m.Run()
	for _, s := range []*server{&first, &second, &statusless} {
		if s.env == nil {
			continue
		}
		if err := s.env.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "stopping an API server:", err)
			code = 1
		}
	}
	os.Exit(code)
}

func (s *server) require(t *testing.T) {
	t.Helper()
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		const why = "KUBEBUILDER_ASSETS does not name a folder with kube-apiserver and etcd; see README.md"
		if os.Getenv("AWSINFRA_NO_SKIP") == "1" {
			t.Fatal(why)
		}
		t.Skip(why)
	}
	s.once.Do(func() { s.err = s.start(context.Background()) })
	require.NoError(t, s.err)
}

func (s *server) start(ctx context.Context) error {
	crds := envtest.CRDInstallOptions{Paths: []string{"config/crd"}, ErrorIfPathMissing: true, MaxTime: patience}
	if err := envtest.ReadCRDFiles(&crds); err != nil {
		return err
	}
	if crds.Paths = nil; s.withoutStatus {
		for _, crd := range crds.CRDs {
			crd.Spec.Versions[0].Subresources = nil
		}
	}
	env := &envtest.Environment{
		CRDInstallOptions: crds, UseExistingCluster: new(false),
		ControlPlaneStartTimeout: patience, ControlPlaneStopTimeout: patience,
	}
	config, err := env.Start()
	if err != nil {
		return errors.Join(err, env.ControlPlane.Stop())
	}
	s.env = env
	scheme, err := v1alpha1.NewScheme()
	if err != nil {
		return err
	}
	if s.admin, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	return s.addOperator(ctx)
}

func (s *server) addOperator(ctx context.Context) error {
	text, err := os.ReadFile("config/rbac/role.yaml")
	if err != nil {
		return err
	}
	var role rbacv1.ClusterRole
	if err := yaml.UnmarshalStrict(text, &role); err != nil {
		return err
	}
	user, err := s.env.AddUser(envtest.User{Name: "operator"}, &rest.Config{QPS: -1})
	if err != nil {
		return err
	}
	s.operator = user.Config()
	return errors.Join(s.admin.Create(ctx, &role), s.admin.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "operator"}},
	}))
}

// patience bounds every wait. It is generous, as only a failing test uses it up.
const patience = 3 * time.Minute

// eventually waits until check returns nil, and otherwise fails with its last error.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", patience, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
