package release

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// FieldUnsupported is reported for what a release cannot read.
var FieldUnsupported = &validation.Rule{
	ID: "field-not-in-release", Severity: validation.SeverityError, Class: validation.ClassSpec,
	Title: "Every field must be one that the installed release of Argo Rollouts has",
	Why: "The API server refuses the object, or drops the field without a word. " +
		"It is a warning where the version is only assumed, or where the cluster's CRD is newer than its controller.",
}

// freeForm names the fields below which users choose the keys, or the CRDs check nothing.
var freeForm = []string{"labels", "annotations", "matchLabels", "plugins", "plugin", "config", "jsonBody", "volumes"}

// CheckFields holds a proposed object to the CRD of the controller's release. written is
// the JSON of the object, if at is empty, or of the field at.
func (c Controller) CheckFields(o *stores.Object, written json.RawMessage, at plan.FieldPath, view *stores.Snapshot, report *pipeline.Report) {
	mentioned := func(field string, last bool) bool {
		parent, name := split(field)
		if !last {
			name = parent
		}
		return bytes.Contains(written, []byte(name+`"`)) // A search that starts with the quote would stop at every one.
	}
	var tree any
	if !slices.ContainsFunc(c.Lacks, func(field string) bool { return mentioned(field, true) }) &&
		!slices.ContainsFunc(c.Requires, func(field string) bool { return mentioned(field, false) }) || decode.Unmarshal(written, &tree) != nil {
		return
	}
	w := fieldWalk{Controller: c, report: report, definition: view.Definition(o.Key.GroupKind())}
	w.visit(tree, at, strings.TrimSuffix("."+at.String(), "."))
}

func split(field string) (parent, name string) {
	dot := strings.LastIndexByte(field, '.')
	return field[:dot], field[dot+1:]
}

type fieldWalk struct {
	Controller
	report     *pipeline.Report
	definition *stores.Definition
	// schema is that of definition, once it is needed.
	schema *apiextensionsv1.JSONSchemaProps
}

// visit goes through a value. names is its path without indexes, with a dot before each name.
func (w *fieldWalk) visit(value any, at plan.FieldPath, names string) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			w.visit(item, at.Index(i), names)
		}
	case map[string]any:
		for _, required := range w.Requires {
			if parent, name := split(required); strings.HasSuffix(names, "."+parent) && value[name] == nil && w.definition == nil {
				w.report.Add(decode.FieldRequired, at.Child(name), "the CRD of %s requires %s, so the API server refuses the object", w.Controller, name).
					Fix("set %s%s", name, w.OrUpgrade(func(b *Behaviour) bool { return !slices.Contains(b.Requires, required) }))
			}
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			path := names + "." + name
			if i := slices.IndexFunc(w.Lacks, func(field string) bool { return strings.HasSuffix(path, "."+field) }); i >= 0 && value[name] != nil {
				w.lacking(w.Lacks[i], at.Child(name), path)
			} else if !slices.Contains(freeForm, name) && path != ".status" {
				w.visit(value[name], at.Child(name), path)
			}
		}
	}
}

func (w *fieldWalk) lacking(field string, at plan.FieldPath, path string) {
	_, name := split(field)
	fix := "remove it" + w.OrUpgrade(func(b *Behaviour) bool { return !slices.Contains(b.Lacks, field) })
	switch installed, known := w.isInstalled(path); {
	case installed && w.Assumed(): // The CRD is better evidence than the assumption.
	case installed:
		w.report.Add(FieldUnsupported, at, "the cluster's CRD has %s, but %s does not, so the controller ignores it", name, w.Controller).Fix("%s", fix).Warning()
	case !known && w.Assumed():
		w.report.Add(FieldUnsupported, at, "the CRD of %s, which is assumed, has no field %s, so the API server may refuse or drop it", w.Controller, name).Fix("%s", fix).Warning()
	default:
		w.report.Add(FieldUnsupported, at, "the CRD of %s has no field %s, so the API server refuses or drops it", w.Controller, name).Fix("%s", fix)
	}
}

// isInstalled looks a path up in the cluster's own CRD.
func (w *fieldWalk) isInstalled(path string) (installed, known bool) {
	if w.schema == nil && w.definition != nil {
		var crd apiextensionsv1.CustomResourceDefinition
		if document, err := w.definition.JSON(); err == nil && json.Unmarshal(document, &crd) == nil && len(crd.Spec.Versions) > 0 && crd.Spec.Versions[0].Schema != nil {
			w.schema = crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		}
	}
	if w.schema == nil {
		return false, false
	}
	schema := *w.schema
	for name := range strings.SplitSeq(path[1:], ".") {
		if schema.Items != nil && schema.Items.Schema != nil {
			schema = *schema.Items.Schema
		}
		child, found := schema.Properties[name]
		if !found {
			return schema.XPreserveUnknownFields != nil && *schema.XPreserveUnknownFields, true
		}
		schema = child
	}
	return true, true
}
