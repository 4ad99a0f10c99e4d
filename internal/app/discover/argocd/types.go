package argocd

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/preroll-dev/preroll/internal/input/kustomize"
)

// application has the fields of an Argo CD Application that decide what it applies.
type application struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Project        string   `json:"project"`
		Source         *source  `json:"source"`
		Sources        []source `json:"sources"`
		SourceHydrator *struct {
			DrySource source `json:"drySource"`
		} `json:"sourceHydrator"`
		Destination destination `json:"destination"`
		SyncPolicy  struct {
			Automated *struct {
				Enabled *bool `json:"enabled"`
				Prune   bool  `json:"prune"`
			} `json:"automated"`
			SyncOptions []string `json:"syncOptions"`
		} `json:"syncPolicy"`
	} `json:"spec"`
}

type metadata struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Finalizers  []string          `json:"finalizers"`
}

type destination struct {
	Name      string `json:"name"`
	Server    string `json:"server"`
	Namespace string `json:"namespace"`
}

type source struct {
	RepoURL        string `json:"repoURL"`
	TargetRevision string `json:"targetRevision"`
	Path           string `json:"path"`
	Chart          string `json:"chart"`
	Ref            string `json:"ref"`

	Directory *directoryOptions `json:"directory,omitempty"`
	Helm      *helmOptions      `json:"helm,omitempty"`
	Kustomize *kustomizeOptions `json:"kustomize,omitempty"`
	Plugin    *pluginOptions    `json:"plugin,omitempty"`
}

type directoryOptions struct {
	Recurse                bool                         `json:"recurse,omitempty"`
	Include                string                       `json:"include,omitempty"`
	Exclude                string                       `json:"exclude,omitempty"`
	DisableExtensionFilter bool                         `json:"disableExtensionFilter,omitempty"`
	Jsonnet                map[string][]json.RawMessage `json:"jsonnet,omitempty"`
}

type helmOptions struct {
	ReleaseName             string          `json:"releaseName,omitempty"`
	Namespace               string          `json:"namespace,omitempty"`
	ValueFiles              []string        `json:"valueFiles,omitempty"`
	IgnoreMissingValueFiles bool            `json:"ignoreMissingValueFiles,omitempty"`
	Values                  string          `json:"values,omitempty"`
	ValuesObject            json.RawMessage `json:"valuesObject,omitempty"`
	Parameters              []parameter     `json:"parameters,omitempty"`
	FileParameters          []fileParameter `json:"fileParameters,omitempty"`
	SkipCRDs                bool            `json:"skipCrds,omitempty"`
	SkipTests               bool            `json:"skipTests,omitempty"`
	SkipSchemaValidation    bool            `json:"skipSchemaValidation,omitempty"`
	KubeVersion             string          `json:"kubeVersion,omitempty"`
	APIVersions             []string        `json:"apiVersions,omitempty"`
	// These change nothing here, but setting one makes the source a chart.
	Version         string `json:"version,omitempty"`
	PassCredentials bool   `json:"passCredentials,omitempty"`
}

type parameter struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	ForceString bool   `json:"forceString"`
}

type fileParameter struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

type kustomizeOptions struct {
	Namespace                 string            `json:"namespace,omitempty"`
	NamePrefix                string            `json:"namePrefix,omitempty"`
	NameSuffix                string            `json:"nameSuffix,omitempty"`
	Images                    []string          `json:"images,omitempty"`
	Replicas                  []replicas        `json:"replicas,omitempty"`
	CommonLabels              map[string]string `json:"commonLabels,omitempty"`
	ForceCommonLabels         bool              `json:"forceCommonLabels,omitempty"`
	LabelWithoutSelector      bool              `json:"labelWithoutSelector,omitempty"`
	LabelIncludeTemplates     bool              `json:"labelIncludeTemplates,omitempty"`
	CommonAnnotations         map[string]string `json:"commonAnnotations,omitempty"`
	ForceCommonAnnotations    bool              `json:"forceCommonAnnotations,omitempty"`
	CommonAnnotationsEnvsubst bool              `json:"commonAnnotationsEnvsubst,omitempty"`
	Patches                   []kustomize.Patch `json:"patches,omitempty"`
	Components                []string          `json:"components,omitempty"`
	IgnoreMissingComponents   bool              `json:"ignoreMissingComponents,omitempty"`
	Version                   string            `json:"version,omitempty"`
	KubeVersion               string            `json:"kubeVersion,omitempty"`
	APIVersions               []string          `json:"apiVersions,omitempty"`
}

type replicas struct {
	Name  string             `json:"name"`
	Count intstr.IntOrString `json:"count"`
}

type pluginOptions struct {
	Name       string            `json:"name,omitempty"`
	Env        []json.RawMessage `json:"env,omitempty"`
	Parameters []json.RawMessage `json:"parameters,omitempty"`
}
