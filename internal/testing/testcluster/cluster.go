// Package testcluster runs a real kube-apiserver and etcd for tests, on
// loopback and with RBAC on.
//
// The programs come from the folder in KUBEBUILDER_ASSETS. What is not there
// is installed once into the user's cache folder, with micromamba where that
// is present and with setup-envtest otherwise.
package testcluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Patience bounds every wait. It is sized for a starved CI machine; a healthy
// run never comes near it.
const Patience = 3 * time.Minute

// Cluster is a running control plane. Its clients act as an administrator.
type Cluster struct {
	Config     *rest.Config
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface
	Kubeconfig string // path

	env    *envtest.Environment
	dir    string
	mapper *restmapper.DeferredDiscoveryRESTMapper
}

// Start runs a cluster until the test ends.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c, err := launch()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.stop()) })
	return c
}

// Shared is one cluster for all the tests of a package, started on first use.
// TestMain must call Stop.
type Shared struct {
	once    sync.Once
	cluster *Cluster
	err     error
}

// Get returns the cluster, with Argo Rollouts' CRDs installed.
func (s *Shared) Get(t testing.TB) *Cluster {
	t.Helper()
	s.once.Do(func() {
		if s.cluster, s.err = launch(); s.err == nil {
			s.err = s.cluster.installArgo()
		}
	})
	require.NoError(t, s.err)
	return s.cluster
}

// Stop ends the cluster if any test started it.
func (s *Shared) Stop() {
	if s.cluster == nil {
		return
	}
	if err := s.cluster.stop(); err != nil {
		fmt.Fprintln(os.Stderr, "stopping the test cluster:", err)
	}
}

func launch() (*Cluster, error) {
	log.SetLogger(klog.New(log.NullLogSink{})) // with none set, envtest prints a stack trace to say so
	dir, err := os.MkdirTemp("", "preroll-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	if c.env, err = newEnvironment(dir); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := c.start(); err != nil {
		return nil, errors.Join(err, c.stop())
	}
	return c, nil
}

func newEnvironment(dir string) (*envtest.Environment, error) {
	etcd, err := findBinary(Etcd)
	if err != nil {
		return nil, err
	}
	apiServer, err := findBinary(APIServer)
	if err != nil {
		return nil, err
	}
	// With a folder of our own, keys and tokens outlive a restart.
	server := &envtest.APIServer{Path: apiServer, CertDir: dir}
	server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").        // it refuses a loopback address
		Set("service-cluster-ip-range", "10.0.0.0/16"). // envtest's /24 holds too few Services
		Set("shutdown-watch-termination-grace-period", "1s").
		Set("shutdown-send-retry-after", "true") // else open watches delay a stop by a minute
	return &envtest.Environment{
		ControlPlane:             envtest.ControlPlane{APIServer: server, Etcd: &envtest.Etcd{Path: etcd}},
		UseExistingCluster:       new(false), // whatever the environment says
		ControlPlaneStartTimeout: Patience,
		ControlPlaneStopTimeout:  Patience,
	}, nil
}

func (c *Cluster) start() (err error) {
	if c.Config, err = c.env.Start(); err != nil {
		return err
	}
	c.Config.WarningHandler = rest.NoWarnings{}
	if c.Client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	if c.Dynamic, err = dynamic.NewForConfig(c.Config); err != nil {
		return err
	}
	c.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.Client.Discovery()))
	return os.WriteFile(c.Kubeconfig, c.env.KubeConfig, 0o600)
}

func (c *Cluster) stop() error {
	return errors.Join(c.env.Stop(), os.RemoveAll(c.dir))
}

// StopAPIServer ends the API server and leaves etcd running.
func (c *Cluster) StopAPIServer(t testing.TB) {
	t.Helper()
	require.NoError(t, c.env.ControlPlane.APIServer.Stop())
}

// StartAPIServer brings a stopped API server back on the same address.
func (c *Cluster) StartAPIServer(t testing.TB) {
	t.Helper()
	require.NoError(t, c.env.ControlPlane.APIServer.Start())
	Eventually(t, func(t *assert.CollectT) {
		var status int
		c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(context.Background()).StatusCode(&status)
		assert.Equal(t, http.StatusOK, status)
	})
}

// Eventually retries check until it passes, for as long as Patience allows.
func Eventually(t testing.TB, check func(t *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, Patience, 50*time.Millisecond)
}
