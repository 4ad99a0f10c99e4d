// Package argocd finds Argo CD's Applications and ApplicationSets, and renders
// their sources as its repository server does.
package argocd

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/app/discover/argocd/appset"
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

const (
	group           = "argoproj.io"
	kindApplication = "Application"
	kindSet         = "ApplicationSet"
	// defaultNamespace is where Argo CD is installed, unless its objects say otherwise.
	defaultNamespace = "argocd"
	skipAnnotation   = "argocd.argoproj.io/skip-reconcile"

	sourcesField plan.FieldPath = "spec.sources"
)

// Tool is Argo CD.
type Tool struct{}

// Define returns the application for an Application or an ApplicationSet.
func (Tool) Define(scope *discover.Scope, parent *discover.Application, document manifest.Document) *discover.Application {
	if document.Kind != kindApplication && document.Kind != kindSet || groupOf(document) != group || document.Name == "" {
		return nil
	}
	home := homeOf(scope, parent, document.Origin.File())
	defined := &discover.Application{Name: document.Name, Kind: document.Kind, Definition: document, Destination: home}
	namespace := document.Namespace
	if parent != nil {
		namespace = cmp.Or(namespace, parent.Namespace)
	}
	namespace = cmp.Or(namespace, defaultNamespace)
	defined.ID = strings.Join([]string{"argocd", home, document.Kind, namespace, document.Name}, "/")
	if parent != nil && parent.Kind == document.Kind && parent.Name == document.Name && slices.Contains([]string{"", namespace}, parent.Definition.Namespace) {
		defined.ID = parent.ID // It manages itself, wherever it was taken to be.
	}
	if document.Kind == kindSet {
		defineSet(defined, namespace)
	} else {
		defineApplication(scope, defined)
	}
	return defined
}

func defineApplication(scope *discover.Scope, defined *discover.Application) {
	app, faults := decode.Into[application](defined.Definition.JSON, false)
	policy, known := app.Spec.SyncPolicy, readSettings(scope)
	defined.Destination, defined.Namespace = nameOf(scope, app.Spec.Destination, defined.Destination), app.Spec.Destination.Namespace
	isAutomated := policy.Automated != nil && (policy.Automated.Enabled == nil || *policy.Automated.Enabled)
	defined.Prunes = isAutomated && policy.Automated.Prune && !slices.Contains(policy.SyncOptions, "Prune=false")
	defined.Cascades = slices.ContainsFunc(app.Metadata.Finalizers, isResourcesFinalizer) && !slices.Contains(policy.SyncOptions, "Delete=false")
	defined.Suspended = app.Metadata.Annotations[skipAnnotation] == "true"
	defined.Settings = digest.JSON(known)
	defined.Render = func(ctx context.Context, scope *discover.Scope) (discover.Output, error) {
		r := &applicationRender{application: app, document: defined.Definition, scope: scope, settings: known}
		if len(faults) > 0 {
			return discover.Output{}, r.fault(faults[0].Field, faults[0].Message, faults[0].Fix)
		}
		return r.render(ctx)
	}
}

func isResourcesFinalizer(name string) bool {
	return slices.Contains([]string{appset.ResourcesFinalizer, appset.ResourcesFinalizer + "/foreground", appset.ResourcesFinalizer + "/background"}, name)
}

// applicationRender is the work on one Application.
type applicationRender struct {
	*application
	document manifest.Document
	scope    *discover.Scope
	settings settings
	// missing and assumed are for the Output.
	missing, assumed []string
}

func (r *applicationRender) render(ctx context.Context) (discover.Output, error) {
	switch to := r.Spec.Destination; {
	case to.Name == "" && to.Server == "":
		return discover.Output{}, r.fault("spec.destination", "the destination names no cluster", "set its server or its name")
	case to.Name != "" && to.Server != "":
		return discover.Output{}, r.fault("spec.destination.name", "the destination has both a name and a server, which Argo CD refuses", "remove one of them")
	}
	sources := r.sources()
	if len(sources) == 0 {
		return discover.Output{}, r.fault("spec", "the Application has no source", "add spec.source or spec.sources")
	}
	var output discover.Output
	var failures []error
	for _, s := range sources {
		documents, err := s.render(ctx)
		if cause, is := unrenderableCause(err); is {
			r.missing = append(r.missing, cause)
		} else if err != nil {
			failures = append(failures, err)
		}
		output.Documents = append(output.Documents, documents...)
	}
	output.Missing = slices.Compact(r.missing)
	if len(failures) == 0 && len(output.Missing) > 0 && len(output.Documents) == 0 {
		return discover.Output{}, &discover.Unrenderable{Cause: output.Missing[0]}
	}
	output.Documents, output.Assumed = applied(output.Documents, r.Spec.Destination.Namespace), r.assumed
	return output, errors.Join(failures...)
}

// sources gives, for a hydrated Application, the dry source: that is what its
// authors edit, and what is synced is rendered from it.
func (r *applicationRender) sources() (sources []*sourceRender) {
	add := func(s source, field plan.FieldPath) {
		sources = append(sources, &sourceRender{applicationRender: r, source: s, field: field})
	}
	switch {
	case r.Spec.SourceHydrator != nil:
		add(r.Spec.SourceHydrator.DrySource, "spec.sourceHydrator.drySource")
	case len(r.Spec.Sources) > 0:
		for i, s := range r.Spec.Sources {
			add(s, sourcesField.Index(i))
		}
	case r.Spec.Source != nil:
		add(*r.Spec.Source, "spec.source")
	}
	return sources
}

// fault blames a field of the Application.
func (r *applicationRender) fault(field plan.FieldPath, cause, fix string) error {
	return faultAt(helm.Place{Origin: r.document.Origin, Field: field}, cause, fix)
}

// explain blames a field for an error, unless that has a place or is nobody's fault.
func (r *applicationRender) explain(field plan.FieldPath, err error, fix string) error {
	if err == nil || isUnrenderable(err) || errors.Is(err, context.Canceled) {
		return err
	}
	if placed, ok := errors.AsType[*manifest.Error](err); ok {
		if placed.Line > 0 {
			return err
		}
		return r.fault(field, strings.TrimPrefix(placed.File+": ", ": ")+placed.Cause, placed.Fix)
	}
	cause, ownFix, _ := strings.Cut(err.Error(), "\n  fix: ")
	return r.fault(field, cause, cmp.Or(ownFix, fix))
}

func isUnrenderable(err error) bool {
	_, is := unrenderableCause(err)
	return is
}

func unrenderableCause(err error) (cause string, is bool) {
	if unrenderable, is := errors.AsType[*discover.Unrenderable](err); is {
		return unrenderable.Cause, true
	}
	return "", false
}
