package apply

import (
	"maps"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

func (r Request) clientSide(manifest, live object) (object, error) {
	original := r.Record.LastApplied
	// kubectl removes nothing from an object that has owners and no such annotation.
	if original == nil && (r.Record.excerpt != nil || len(r.Record.Owners) == 0) {
		last, err := r.lastManifest(live)
		if err != nil {
			return nil, err
		}
		original = encode(last)
	}
	if _, isMap := metadataOf(manifest)["annotations"].(object); !isMap {
		metadataOf(manifest)["annotations"] = object{}
	}
	// kubectl's annotation doubles the text to merge, so it is removed here and set afterwards.
	unstructured.RemoveNestedField(live, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	modified := encode(manifest)
	merged, err := threeWayMerge(builtIn(manifest), original, modified, encode(live))
	if err != nil {
		return nil, err
	}
	setMetadata(merged, "annotations", corev1.LastAppliedConfigAnnotation, string(modified)+"\n")
	return merged, nil
}

// threeWayMerge is kubectl's. kind is nil for a custom resource.
func threeWayMerge(kind runtime.Object, original, modified, live []byte) (object, error) {
	if kind != nil {
		return strategicMerge(kind, original, modified, live, live)
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, live)
	if err != nil {
		return nil, errMisfit
	}
	return mergePatch(live, patch)
}

// helm patches a custom resource with the difference between two releases alone, so
// there it leaves a field that someone has edited unless the chart changes it too.
func (r Request) helm(manifest, live object) (object, error) {
	released, err := r.lastManifest(live)
	if err != nil {
		return nil, err
	}
	if kind := builtIn(manifest); kind != nil {
		return threeWayMerge(kind, encode(released), encode(manifest), encode(live))
	}
	patch, err := jsonpatch.CreateMergePatch(encode(released), encode(manifest))
	if err != nil {
		return nil, errMisfit
	}
	return mergePatch(encode(live), patch)
}

// lastManifest stands in for the manifest that Helm keeps in a Secret, or that a snapshot
// has cut down: the base, or else the fields that the applier still owns.
func (r Request) lastManifest(live object) (object, error) {
	if r.Base != nil {
		return decodeManifest(r.Base, live)
	}
	owned := r.Record.ownedBy(func(o Owner) bool { return o.Subresource == "" && r.isOwn(o) })
	if owned.Empty() {
		return nil, ErrNoRecord
	}
	whole, err := typerFor(live, r.Record)(live, typed.AllowDuplicates)
	if err != nil {
		return nil, errMisfit
	}
	released, _ := whole.ExtractItems(owned.Leaves(), typed.WithAppendKeyFields()).AsValue().Unstructured().(object)
	if released == nil {
		return nil, ErrNoRecord
	}
	// An autoscaler becomes the owner of the count, which the excerpt still tells of.
	var excerpt object
	_ = utiljson.Unmarshal(r.Record.excerpt, &excerpt) // Most objects have none.
	if replicas, found, _ := unstructured.NestedFieldNoCopy(excerpt, "spec", "replicas"); found && r.Method == ClientSide {
		_ = unstructured.SetNestedField(released, replicas, "spec", "replicas") // It fails only if there is no such spec.
	}
	// A controller that adds a key to a selector becomes the owner of all of it.
	spec, _ := live["spec"].(object)
	if selector, isMap := spec["selector"].(object); isMap {
		selector = maps.Clone(selector)
		for _, mark := range r.SelectorMarks {
			delete(selector, mark)
		}
		_ = unstructured.SetNestedField(released, selector, "spec", "selector") // spec is a map, as in live
	}
	return released, nil
}

// strategicMerge patches target with what takes current to modified, less what original
// had and modified lacks.
func strategicMerge(kind runtime.Object, original, modified, current, target []byte) (merged object, err error) {
	schema, err := strategicpatch.NewPatchMetaFromStruct(kind)
	if err != nil {
		return nil, errMisfit
	}
	document, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, schema, true)
	if err == nil {
		document, err = strategicpatch.StrategicMergePatchUsingLookupPatchMeta(target, document, schema)
	}
	switch {
	case err != nil && strings.Contains(err.Error(), "The order in patch list"): // The library's errors have no types.
		return nil, &RepeatedKeyError{}
	case err != nil:
		return nil, errMisfit
	}
	return merged, utiljson.Unmarshal(document, &merged)
}

func mergePatch(target, patch []byte) (merged object, err error) {
	document, err := jsonpatch.MergePatch(target, patch)
	if err != nil {
		return nil, errMisfit
	}
	return merged, utiljson.Unmarshal(document, &merged)
}
