//go:build unix

package bench

import (
	"fmt"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/testing/fleet"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

// loaders keep the API server busy while each waits for etcd.
const loaders = 16

// cluster is a real API server, and a client that does not throttle itself.
type cluster struct {
	*testcluster.Cluster
	client dynamic.Interface
	// planned is the resource of the fleet's Rollouts, or of the Deployments in their place.
	planned schema.GroupVersionResource
	// uids holds the UID of each of those by name, for its ReplicaSets to refer to.
	uids sync.Map
}

func newCluster(b *testing.B, rollouts int) *cluster {
	c := &cluster{Cluster: testcluster.Start(b), planned: schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "rollouts"}}
	c.InstallArgo(b)
	config := rest.CopyConfig(c.Config)
	config.QPS = -1
	c.client = dynamic.NewForConfigOrDie(config)
	for i := range rollouts {
		if i == 0 || fleet.Namespace(i) != fleet.Namespace(i-1) {
			c.Apply(b, "", "{apiVersion: v1, kind: Namespace, metadata: {name: "+fleet.Namespace(i)+"}}")
		}
	}
	return c
}

// load creates either the fleet's ReplicaSets or all its other objects.
func (c *cluster) load(b *testing.B, f fleet.Fleet, replicaSets bool) {
	documents, err := manifest.Parse("fleet.yaml", []byte(f.YAML()))
	require.NoError(b, err)
	require.NoError(b, parallel.Limited(b.Context(), len(documents), loaders, func(i int) error {
		if (documents[i].Kind == "ReplicaSet") != replicaSets {
			return nil
		}
		return c.create(b, documents[i].JSON)
	}))
}

func (c *cluster) create(b *testing.B, document []byte) error {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(document); err != nil {
		return err
	}
	if owners := object.GetOwnerReferences(); len(owners) > 0 {
		uid, _ := c.uids.Load(owners[0].Name)
		owners[0].UID, _ = uid.(types.UID)
		object.SetOwnerReferences(owners)
	}
	name, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	resource := c.client.Resource(name).Namespace(object.GetNamespace())
	created, err := resource.Create(b.Context(), &object, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	if name == c.planned {
		c.uids.Store(object.GetName(), created.GetUID())
	}
	if pods, _, _ := unstructured.NestedInt64(object.Object, "status", "replicas"); pods > 0 {
		created.Object["status"] = object.Object["status"]
		_, err = resource.UpdateStatus(b.Context(), created, metav1.UpdateOptions{FieldManager: "rollouts-controller"})
	}
	return err
}

// replace sets one field of the i-th Rollout.
func (c *cluster) replace(b *testing.B, i int, path, value string, subresources ...string) error {
	patch := fmt.Appendf(nil, `[{"op": "add", "path": %q, "value": %q}]`, path, value)
	_, err := c.client.Resource(c.planned).Namespace(fleet.Namespace(i)).Patch(b.Context(), fleet.Name(i), types.JSONPatchType, patch, metav1.PatchOptions{}, subresources...)
	return err
}

func (c *cluster) setImage(b *testing.B, i int, image string) error {
	return c.replace(b, i, "/spec/template/spec/containers/0/image", image)
}

// serve returns once the replica is ready, and stops it when b ends.
func serve(b *testing.B, binary, kubeconfig string, args ...string) *testserve.Server {
	flags := testserve.WithWebhook(b, append(args, "--kubeconfig", kubeconfig)...)
	server := testserve.StartCommand(b, exec.Command(binary, testserve.Args(flags...)...))
	await(b, func(t *assert.CollectT) { server.MustGet(t, "/readyz") })
	server.DrainAtEnd(b)
	return server
}

// await is testcluster.Eventually for work that may well take minutes.
func await(b *testing.B, check func(*assert.CollectT)) {
	require.EventuallyWithT(b, check, 10*testcluster.Patience, 100*time.Millisecond)
}
