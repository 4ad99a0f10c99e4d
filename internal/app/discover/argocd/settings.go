package argocd

import (
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const buildOptionsKey = "kustomize.buildOptions"

// settings are what the repository tells of how Argo CD is set up.
type settings struct {
	// BuildOptions has the flags of `kustomize build` by Kustomize's version, with
	// "" for the default. It is nil if the repository does not configure Argo CD.
	BuildOptions map[string]string
}

// buildOptions are the flags of `kustomize build` that allow more.
type buildOptions struct{ Helm, AnyFile bool }

// buildOptions allows everything where Argo CD is configured elsewhere: a
// kustomization that needs a flag is then likelier to have it than not.
func (s settings) buildOptions(version string) buildOptions {
	if s.BuildOptions == nil {
		return buildOptions{Helm: true, AnyFile: true}
	}
	flags := s.BuildOptions[version]
	return buildOptions{
		Helm:    strings.Contains(flags, "--enable-helm") && !strings.Contains(flags, "--enable-helm=false"),
		AnyFile: strings.Contains(flags, "LoadRestrictionsNone") || strings.Contains(flags, "load_restrictor"),
	}
}

// readSettings adds up all that is said, since one argocd-cm is often a patch of another.
func readSettings(scope *discover.Scope) settings {
	return discover.Memo(scope, "argocd settings", func() (s settings) {
		add := func(data map[string]string) {
			if s.BuildOptions == nil {
				s.BuildOptions = map[string]string{}
			}
			for key, flags := range data {
				if version, ok := strings.CutPrefix(key, buildOptionsKey); ok {
					s.BuildOptions[strings.TrimPrefix(version, ".")] += " " + flags
				}
			}
		}
		for _, document := range named("argocd-cm", scope.Written("", "ConfigMap")) {
			// Argo CD's own install.yaml has one, over which users lay theirs in any of many ways.
			if data := dataOf(document); data[buildOptionsKey] != "" || len(data) > 0 && !isStock(data) {
				add(data)
			}
		}
		for _, document := range scope.Written(group, "ArgoCD") {
			operated, _ := decode.Into[struct {
				Spec struct {
					KustomizeBuildOptions string            `json:"kustomizeBuildOptions"`
					ExtraConfig           map[string]string `json:"extraConfig"`
				} `json:"spec"`
			}](document.JSON, false)
			add(map[string]string{buildOptionsKey: operated.Spec.KustomizeBuildOptions})
			add(operated.Spec.ExtraConfig)
		}
		// What is rendered only ever allows more, or an Argo CD that manages itself
		// could forbid the very build that tells of it.
		if s.BuildOptions != nil {
			for _, document := range rendered(scope, "argocd-cm") {
				add(dataOf(document))
			}
		}
		return s
	})
}

// isStock recognises the argocd-cm that Argo CD ships, which only tunes what it watches.
func isStock(data map[string]string) bool {
	for key := range data {
		if key != "resource.exclusions" && !strings.HasPrefix(key, "resource.customizations.ignoreResourceUpdates.") {
			return false
		}
	}
	return true
}

func named(name string, documents []manifest.Document) []manifest.Document {
	return slices.DeleteFunc(documents, func(document manifest.Document) bool { return document.Name != name })
}

// rendered returns the ConfigMaps of a name that applications render, as Argo CD's chart does.
func rendered(scope *discover.Scope, name string) []manifest.Document {
	return named(name, scope.Labelled("", "ConfigMap", "app.kubernetes.io/name", name))
}

// configured returns each value that the ConfigMaps of a name give a key.
func configured(scope *discover.Scope, name, key string) []string {
	return discover.Memo(scope, "argocd "+name+" "+key, func() (values []string) {
		for _, document := range append(named(name, scope.Written("", "ConfigMap")), rendered(scope, name)...) {
			values = append(values, dataOf(document)[key])
		}
		return values
	})
}

func dataOf(configMap manifest.Document) map[string]string {
	object, _ := decode.Into[struct {
		Data map[string]string `json:"data"`
	}](configMap.JSON, false)
	return object.Data
}
