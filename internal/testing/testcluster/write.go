package testcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Write says how manifests are sent. The zero value is an administrator
// writing to the default namespace.
type Write struct {
	Namespace    string // for objects that name none
	FieldManager string
	User         string // impersonated, with an administrator's rights
	DryRun       bool
	Status       bool // apply to the status subresource
}

// Namespace creates a namespace with a fresh name and the given labels.
func (c *Cluster) Namespace(t testing.TB, labels map[string]string) string {
	t.Helper()
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-", Labels: labels}}
	ns, err := c.Client.CoreV1().Namespaces().Create(context.Background(), ns, metav1.CreateOptions{})
	require.NoError(t, err)
	return ns.Name
}

// Apply server-side applies YAML documents in order, and fails the test if
// one is refused.
func (c *Cluster) Apply(t testing.TB, namespace, manifests string) {
	t.Helper()
	_, err := c.TryApply(Write{Namespace: namespace}, manifests)
	require.NoError(t, err)
}

// Delete deletes the objects that YAML documents name, and fails the test if
// that is refused.
func (c *Cluster) Delete(t testing.TB, namespace, manifests string) {
	t.Helper()
	_, err := c.TryDelete(Write{Namespace: namespace}, manifests)
	require.NoError(t, err)
}

// TryApply is Apply that returns the warnings and the first refusal.
func (c *Cluster) TryApply(w Write, manifests string) (warnings []string, err error) {
	options := metav1.ApplyOptions{FieldManager: cmp.Or(w.FieldManager, "testcluster"), Force: true, DryRun: w.dryRun()}
	var subresources []string
	if w.Status {
		subresources = []string{"status"}
	}
	return c.each(w, manifests, func(r dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		_, err := r.Apply(context.Background(), object.GetName(), object, options, subresources...)
		return err
	})
}

// TryDelete is Delete that returns the warnings and the first refusal.
func (c *Cluster) TryDelete(w Write, manifests string) (warnings []string, err error) {
	return c.each(w, manifests, func(r dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		return r.Delete(context.Background(), object.GetName(), metav1.DeleteOptions{DryRun: w.dryRun()})
	})
}

func (w Write) dryRun() []string {
	if w.DryRun {
		return []string{metav1.DryRunAll}
	}
	return nil
}

type warningList []string

func (l *warningList) HandleWarningHeader(_ int, _, text string) { *l = append(*l, text) }

func (c *Cluster) each(w Write, manifests string, send func(dynamic.ResourceInterface, *unstructured.Unstructured) error) ([]string, error) {
	var warnings warningList
	config := rest.CopyConfig(c.Config)
	config.WarningHandler = &warnings
	if w.User != "" {
		config.Impersonate = rest.ImpersonationConfig{UserName: w.User, Groups: []string{"system:masters"}}
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	objects, err := Parse(manifests)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		resource, err := c.resourceFor(client, object, w.Namespace)
		if err == nil {
			err = send(resource, object)
		}
		if err != nil {
			return warnings, fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return warnings, nil
}

func (c *Cluster) resourceFor(client dynamic.Interface, object *unstructured.Unstructured, namespace string) (dynamic.ResourceInterface, error) {
	gvk := object.GroupVersionKind()
	mapping, err := c.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if meta.IsNoMatchError(err) {
		c.mapper.Reset() // the CRD may be newer than the cache
		mapping, err = c.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	}
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return client.Resource(mapping.Resource), nil
	}
	return client.Resource(mapping.Resource).Namespace(cmp.Or(object.GetNamespace(), namespace, metav1.NamespaceDefault)), nil
}

// Parse splits YAML or JSON documents into objects, leaving out empty ones.
func Parse(manifests string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	reader := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var object *unstructured.Unstructured
		switch err := reader.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case object != nil:
			objects = append(objects, object)
		}
	}
}
