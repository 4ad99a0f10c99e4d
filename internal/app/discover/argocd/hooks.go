package argocd

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const (
	hookAnnotation     = "argocd.argoproj.io/hook"
	helmHookAnnotation = "helm.sh/hook"
)

// applied returns what a sync that succeeds puts on the cluster. Of two objects
// with one name that is the later, by which one source may override another.
func applied(documents []manifest.Document, namespace string) []manifest.Document {
	type identity struct{ group, kind, namespace, name string }
	position := map[identity]int{}
	var kept []manifest.Document
	for _, document := range documents {
		id := identity{groupOf(document), document.Kind, cmp.Or(document.Namespace, namespace), document.Name}
		if at, repeated := position[id]; repeated && document.Name != "" {
			kept[at] = document
			continue
		}
		position[id], kept = len(kept), append(kept, document)
	}
	return slices.DeleteFunc(kept, isNeverSynced)
}

func groupOf(document manifest.Document) string {
	group, _, found := strings.Cut(document.APIVersion, "/")
	if !found {
		return ""
	}
	return group
}

// isNeverSynced recognises Skip, Helm's tests and rollback hooks, and the hooks
// that run only on a failure or a deletion.
func isNeverSynced(document manifest.Document) bool {
	if !bytes.Contains(document.JSON, []byte(`/hook"`)) {
		return false
	}
	object, _ := decode.Into[struct {
		Metadata metadata `json:"metadata"`
	}](document.JSON, false)
	own, hasOwn := object.Metadata.Annotations[hookAnnotation]
	ofHelm, hasHelm := object.Metadata.Annotations[helmHookAnnotation]
	switch {
	case listsAny(own, "PreSync", "Sync", "PostSync"):
		return false
	case listsAny(own, "Skip", "SyncFail"):
		return true
	case listsAny(ofHelm, "pre-install", "pre-upgrade", "post-install", "post-upgrade"):
		return false
	}
	return hasOwn || hasHelm && ofHelm != "crd-install"
}

func listsAny(list string, wanted ...string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(item string) bool { return slices.Contains(wanted, strings.TrimSpace(item)) })
}
