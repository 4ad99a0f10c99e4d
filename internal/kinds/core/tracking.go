package core

import (
	"cmp"
	"strings"

	"github.com/preroll-dev/preroll/stores"
)

// TrackingAnnotation is how Argo CD marks the objects of an Application.
const TrackingAnnotation = "argocd.argoproj.io/tracking-id"

// ApplicationKey is where an Argo CD Application meets the objects that it
// tracks, which know its name but not its namespace.
func ApplicationKey(name string) stores.Key { return stores.Key{Kind: "application", Name: name} }

// ApplicationName returns the name under which Argo CD may track an object, or
// "". Helm sets the same label, so the name counts only if an Application has it.
func ApplicationName(o *stores.Object) string {
	if o == nil {
		return ""
	}
	id, found := o.Annotations[TrackingAnnotation]
	if !found {
		return cmp.Or(o.Labels["argocd.argoproj.io/instance"], o.Labels["app.kubernetes.io/instance"])
	}
	// Argo CD disowns an object whose annotation was copied from another.
	name, tracked, _ := strings.Cut(id, ":")
	if tracked != o.Key.Group+"/"+o.Key.Kind+":"+o.Key.Namespace+"/"+o.Key.Name {
		return ""
	}
	return name
}

// applicationLinks returns the key through which an object uses its Application.
func applicationLinks(o *stores.Object) []stores.Key {
	if name := ApplicationName(o); name != "" {
		return []stores.Key{ApplicationKey(name)}
	}
	return nil
}
