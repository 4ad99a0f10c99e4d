// Package appset turns an Argo CD ApplicationSet into the Applications that its
// controller would create. It asks no service, and gives the same answer each time.
package appset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"sync"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// ResourcesFinalizer makes Argo CD delete an Application's objects along with it.
const ResourcesFinalizer = "resources-finalizer.argocd.argoproj.io"

// Inputs are what generators read.
type Inputs struct {
	// Files opens a repository, of which dir will be read. It returns an *Unavailable
	// for one that is out of reach.
	Files    func(ctx context.Context, repoURL, revision, dir string) (fs.FS, error)
	Clusters func() []Cluster
	// Option reports whether a switch in argocd-cmd-params-cm is on.
	Option func(name string) bool
}

// Unavailable says why a generator cannot be run here, although Argo CD may run it.
type Unavailable struct{ Cause string }

func (u *Unavailable) Error() string { return u.Cause }

// Result is what an ApplicationSet generates.
type Result struct {
	// Applications are JSON objects, each with a name of its own.
	Applications [][]byte
	// Unavailable has the cause for each generator that was left out.
	Unavailable []string
}

type applicationSet struct {
	Spec struct {
		GoTemplate        bool     `json:"goTemplate"`
		GoTemplateOptions []string `json:"goTemplateOptions"`
		Generators        []object `json:"generators"`
		Template          object   `json:"template"`
		TemplatePatch     string   `json:"templatePatch"`
		SyncPolicy        struct {
			PreserveResourcesOnDeletion bool `json:"preserveResourcesOnDeletion"`
		} `json:"syncPolicy"`
	} `json:"spec"`
}

// expansion is the work on one ApplicationSet.
type expansion struct {
	Inputs
	*applicationSet
	doc       manifest.Document
	templates *templates
	// generated counts sets of parameters, against maxParameterSets.
	generated int
	// guessedClusters is whether the current generator took Argo CD's own cluster
	// for the only one, since no cluster is known.
	guessedClusters bool
}

// Generate runs the generators of an ApplicationSet. Like the controller, it gives
// no Application at all if one of them is faulty.
func Generate(ctx context.Context, doc manifest.Document, in Inputs) (Result, error) {
	in.Clusters = sync.OnceValue(in.Clusters) // A matrix asks again for each set of parameters.
	e := &expansion{Inputs: in, doc: doc}
	var err error
	if e.applicationSet, err = decodeAt[applicationSet](e, doc.JSON, ""); err != nil {
		return Result{}, err
	}
	if e.templates, err = newTemplates(ctx, e.Spec.GoTemplate, e.Spec.GoTemplateOptions); err != nil {
		return Result{}, e.fault("spec.goTemplateOptions", err.Error(), "use missingkey=error, missingkey=zero or missingkey=default")
	}
	var result Result
	names := map[string]bool{}
	for i, generator := range e.Spec.Generators {
		e.guessedClusters = false
		applications, err := e.applications(ctx, generator, plan.FieldPath("spec.generators").Index(i), names)
		// The template may need the labels of a Secret that is not here.
		if e.guessedClusters && ctx.Err() == nil {
			err = &Unavailable{unknownClusters}
			applications = slices.DeleteFunc(applications, usesClusterMetadata)
		}
		if unavailable, ok := errors.AsType[*Unavailable](err); ok {
			result.Unavailable = append(result.Unavailable, unavailable.Cause)
		} else if err != nil {
			return Result{}, err
		}
		result.Applications = append(result.Applications, applications...)
	}
	return result, nil
}

// usesClusterMetadata recognises an Application in which a cluster's label or
// annotation is missing, as either syntax leaves it.
func usesClusterMetadata(application []byte) bool { return missingMetadata.Match(application) }

var missingMetadata = regexp.MustCompile(`\{\{\s*metadata\.|no value\\u003e`)

// applications fills in the template once for each set of parameters of a generator.
func (e *expansion) applications(ctx context.Context, generator object, field plan.FieldPath, names map[string]bool) ([][]byte, error) {
	sets, ownTemplate, err := e.run(ctx, generator, field, 0)
	if err != nil {
		return nil, err
	}
	template := overlay(e.Spec.Template, withoutEmpty(ownTemplate))
	var applications [][]byte
	for _, parameters := range sets {
		application, err := e.application(template, parameters)
		if err != nil {
			return nil, err
		}
		name, _ := child(application, "metadata")["name"].(string)
		switch {
		case name == "":
			return nil, e.fault("spec.template.metadata.name", "a generated Application has no name", "give it one that is made of the generator's parameters")
		case names[name]:
			return nil, e.fault("spec.template.metadata.name", fmt.Sprintf("two generated Applications are named %q", name), "add a parameter to the name that tells them apart")
		}
		names[name] = true
		data, err := json.Marshal(application)
		if err != nil {
			return nil, err
		}
		applications = append(applications, data)
	}
	return applications, nil
}

func (e *expansion) application(template, parameters object) (object, error) {
	filled, err := e.fill(template, parameters, "spec.template")
	if err != nil {
		return nil, err
	}
	metadata := overlay(child(filled, "metadata"), nil)
	if finalizers, _ := metadata["finalizers"].([]any); len(finalizers) == 0 && !e.Spec.SyncPolicy.PreserveResourcesOnDeletion {
		metadata["finalizers"] = []any{ResourcesFinalizer}
	}
	application := object{"apiVersion": e.doc.APIVersion, "kind": "Application", "metadata": metadata, "spec": filled["spec"]}
	if e.Spec.TemplatePatch != "" {
		if application, err = e.patch(application, parameters); err != nil {
			return nil, err
		}
	}
	return overlay(application, object{"metadata": object{"namespace": e.doc.Namespace}}), nil
}

// patch applies the templatePatch. It is a strategic merge patch, and the only
// list of an Application that merges is that of its finalizers.
func (e *expansion) patch(application, parameters object) (object, error) {
	const field = "spec.templatePatch"
	text, err := e.templates.fill(e.Spec.TemplatePatch, parameters)
	if err != nil {
		return nil, e.templateFault(field, err)
	}
	patch, err := fromYAML[object](text)
	if err != nil {
		return nil, e.fault(field, "once it is filled in, the templatePatch is not a YAML mapping", "check its indentation, and quote the values that come from parameters")
	}
	patched := overlay(application, patch)
	if added, ok := child(patch, "metadata")["finalizers"].([]any); ok {
		before, _ := child(application, "metadata")["finalizers"].([]any)
		patched = overlay(patched, object{"metadata": object{"finalizers": slices.Concat(added, before)}})
	}
	// A patch may not move an Application into another project.
	return overlay(patched, object{"spec": object{"project": child(application, "spec")["project"]}}), nil
}

// decodeAt reads the part of the ApplicationSet that stands at a field.
func decodeAt[T any](e *expansion, data []byte, field plan.FieldPath) (*T, error) {
	value, faults := decode.Into[T](data, false)
	if len(faults) > 0 {
		return nil, e.fault(field.Join(faults[0].Field), faults[0].Message, faults[0].Fix)
	}
	return value, nil
}

func (e *expansion) fault(field plan.FieldPath, cause, fix string) error {
	file, line := e.doc.Origin.Line(field)
	return &manifest.Error{File: file, Line: line, Cause: cause, Fix: fix}
}
