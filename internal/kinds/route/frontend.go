// Package route reads the kinds that send requests to Services. How a rollout
// controller steers them is up to its dialect.
package route

import (
	"bytes"
	"iter"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/kinds/argocd"
	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

// Frontend is the value of an object that routes requests, such as an Ingress.
type Frontend interface {
	// Backends lists the Services to whose pods it sends requests as they are.
	Backends(namespace string) []stores.Key
	// Declares reports whether its manifest spells out a field that a rollout
	// controller steers. Only then does a sync put the field back.
	Declares(field plan.FieldPath) bool
}

// Interceptor is a Frontend that can take over a Service's name, so that
// requests for it follow the weights instead of the Service's selector.
type Interceptor interface {
	Intercepts(namespace string, service stores.Key) bool
}

// frontendLinks is the stores.Kind.Links of a kind whose values are Frontends.
func frontendLinks(o *stores.Object) (uses, affects []stores.Key) {
	if frontend, ok := o.Value.(Frontend); ok {
		affects = frontend.Backends(o.Key.Namespace)
	}
	return argocd.Links(o), affects
}

// Frontends yields the objects that send requests to a Service, in key order.
func Frontends(view *stores.Snapshot, service stores.Key) iter.Seq[*stores.Object] {
	return func(yield func(*stores.Object) bool) {
		for o := range view.EachAffecting(service) {
			if _, ok := o.Value.(Frontend); ok && !yield(o) {
				return
			}
		}
	}
}

// serviceOfHost returns the Service that a host name stands for when it is
// written in a namespace, or false for a host outside the cluster.
func serviceOfHost(namespace, host string) (stores.Key, bool) {
	labels := strings.SplitN(host, ".", 4)
	if len(labels) > 1 {
		namespace = labels[1]
	}
	return core.Services.Key(namespace, labels[0]), labels[0] != "" && (len(labels) < 3 || labels[2] == "svc")
}

// ManifestHasKey reports whether the manifest behind a document has a JSON key
// of that name anywhere. The manifest of a live object is its last-applied
// annotation, where quotes are escaped; without one the document stands in.
func ManifestHasKey(document []byte, key string) bool {
	if hasLastApplied(document) {
		return bytes.Contains(document, []byte(`\"`+key+`\":`))
	}
	return bytes.Contains(document, []byte(`"`+key+`":`))
}

func hasLastApplied(document []byte) bool {
	return bytes.Contains(document, []byte(`"`+corev1.LastAppliedConfigAnnotation+`"`))
}
