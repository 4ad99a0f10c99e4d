// Package flux renders a repository as Flux's kustomize-controller and
// helm-controller would.
package flux

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

const (
	kustomizeGroup = "kustomize.toolkit.fluxcd.io"
	helmGroup      = "helm.toolkit.fluxcd.io"
	sourceGroup    = "source.toolkit.fluxcd.io"
	artifactGroup  = "source.extensions.fluxcd.io"
	operatorGroup  = "fluxcd.controlplane.io"

	// bootstrapName is what `flux bootstrap` calls its namespace, its folder, its
	// GitRepository and its Kustomization.
	bootstrapName = "flux-system"
)

// Tool finds Flux's Kustomizations and HelmReleases.
type Tool struct{}

// Define implements discover.Tool.
func (Tool) Define(_ *discover.Scope, parent *discover.Application, document manifest.Document) *discover.Application {
	switch group, _, _ := strings.Cut(document.APIVersion, "/"); {
	case group == kustomizeGroup && document.Kind == "Kustomization":
		return defineKustomization(newDefinition(parent, document))
	case group == helmGroup && document.Kind == "HelmRelease":
		return defineRelease(newDefinition(parent, document))
	case group == operatorGroup && document.Kind == "ResourceSet":
		application := newDefinition(parent, document).application(common{}, nil, func(context.Context, *discover.Scope) (discover.Output, error) {
			return discover.Output{}, &discover.Unrenderable{Cause: "the Flux Operator renders a ResourceSet"}
		})
		application.Generator = true
		return application
	}
	return nil
}

// definition is a Kustomization or a HelmRelease, in the cluster that holds it.
type definition struct {
	manifest.Document
	cluster string
	// ownSource is the source that is this repository if nothing defines it: the
	// parent's, or any for a child of an entry point that nothing defines either.
	ownSource string
}

const anySource = "*"

func newDefinition(parent *discover.Application, document manifest.Document) definition {
	d := definition{Document: document, cluster: parent.Destination, ownSource: anySource}
	d.Namespace = cmp.Or(d.Namespace, parent.Namespace)
	if parent.Definition.JSON != nil {
		spec, _ := specOf[struct {
			SourceRef reference `json:"sourceRef"`
		}](parent.Definition) // The parent reports its own faults.
		d.ownSource = spec.SourceRef.Name
	}
	return d
}

// common are the fields that a Kustomization and a HelmRelease share.
type common struct {
	Suspend         bool           `json:"suspend"`
	TargetNamespace string         `json:"targetNamespace"`
	CommonMetadata  commonMetadata `json:"commonMetadata"`
	KubeConfig      struct {
		SecretRef    reference `json:"secretRef"`
		ConfigMapRef reference `json:"configMapRef"`
	} `json:"kubeConfig"`
}

// reference names another object. Without a namespace it is in the referrer's.
type reference struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (r reference) from(namespace string) reference {
	r.Namespace = cmp.Or(r.Namespace, namespace)
	return r
}

func (r reference) String() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }

func idOf(cluster, kind, namespace, name string) string {
	return strings.Join([]string{"flux", cluster, kind, namespace, name}, "\x00")
}

// application fails to render with fault, if there is one.
func (d definition) application(spec common, fault error, render func(context.Context, *discover.Scope) (discover.Output, error)) *discover.Application {
	application := &discover.Application{
		ID: idOf(d.cluster, d.Kind, d.Namespace, d.Name), Name: d.Name, Kind: d.Kind, Definition: d.Document,
		Destination: d.cluster, Namespace: cmp.Or(spec.TargetNamespace, "default"),
		Suspended: spec.Suspend, Settings: d.ownSource, Render: render,
	}
	if other := cmp.Or(spec.KubeConfig.SecretRef.Name, spec.KubeConfig.ConfigMapRef.Name); other != "" {
		// Tenants each have a kubeconfig of the same name.
		application.Destination, application.Home = path.Join(d.cluster, d.Namespace, other), d.cluster
	}
	if fault != nil {
		application.Render = func(context.Context, *discover.Scope) (discover.Output, error) { return discover.Output{}, fault }
	}
	return application
}

// specOf decodes what it can, even with an error.
func specOf[T any](document manifest.Document) (T, error) {
	var object struct {
		Spec T `json:"spec"`
	}
	err := kjson.UnmarshalCaseSensitivePreserveInts(document.JSON, &object)
	if err == nil {
		return object.Spec, nil
	}
	if document.Encrypted {
		return object.Spec, &discover.Unrenderable{Cause: "its " + document.Kind + " is encrypted"}
	}
	field := "spec"
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field = strings.ReplaceAll(wrong.Field, ".common.", ".")
	}
	return object.Spec, faultAt(document, plan.FieldPath(field), fmt.Sprintf("%s of the %s has the wrong type", field, document.Kind), "correct it; a number or a boolean that is meant as text needs quotes")
}

func faultAt(document manifest.Document, field plan.FieldPath, cause, fix string) error {
	file, line := document.Origin.Line(field)
	return &manifest.Error{File: file, Line: line, Cause: cause, Fix: fix}
}

// inside gives a path as Flux reads it: from the top of its source, which it cannot leave.
func inside(name string) string { return path.Join(".", path.Join("/", name)) }
