// Package crd holds what Argo Rollouts' CustomResourceDefinitions demand beyond
// the field names and types of its Go API: required fields, enumerations, the
// keys that are unique within a list, and the little metadata that an embedded
// object may have.
//
// The schema is derived from the Go types, as upstream's generator derives the
// CRDs, with the tables below for what only comments on those types say. A test
// compares the result with the CRDs that the module ships.
package crd

import (
	"reflect"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Schema describes the spec of one kind. It is safe for concurrent use.
type Schema struct{ root *node }

// node describes a struct.
type node struct {
	fields []property
	// keys are the fields that tell the struct from its neighbours in a list.
	keys []property
	// embedded marks metadata of which only labels and annotations are allowed.
	embedded bool
}

// property describes a field. Its name is empty if its own fields are inlined.
type property struct {
	index    int
	name     string
	required bool
	enum     []string
	node     *node
}

// For derives the schema of the type Spec.
func For[Spec any]() *Schema {
	return &Schema{describe(reflect.TypeFor[Spec]())}
}

func describe(t reflect.Type) *node {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	switch {
	case t == reflect.TypeFor[metav1.ObjectMeta]():
		return &node{embedded: true}
	case t.Kind() != reflect.Struct, t == reflect.TypeFor[corev1.Volume](): // The CRDs leave volumes unchecked.
		return nil
	}
	n := &node{}
	keys := listKeys(t)
	for i := range t.NumField() {
		tag, tagged := t.Field(i).Tag.Lookup("json")
		if !tagged || tag == "-" {
			continue
		}
		name, options, _ := strings.Cut(tag, ",")
		p := property{index: i, name: name, enum: enum(t, name), node: describe(t.Field(i).Type)}
		p.required = name != "" && required(t, name, !strings.Contains(options, "omit"))
		if p.required || p.enum != nil || p.node != nil {
			n.fields = append(n.fields, p)
		}
		for _, key := range keys {
			if key == name {
				n.keys = append(n.keys, p)
			}
		}
	}
	if n.fields == nil && n.keys == nil {
		return nil
	}
	return n
}

// required corrects the rule that a field without omitempty is required.
func required(t reflect.Type, name string, byTag bool) bool {
	switch t {
	case reflect.TypeFor[v1alpha1.RolloutSpec](), reflect.TypeFor[v1alpha1.AnalysisTemplateRef]():
		return false
	case reflect.TypeFor[corev1.GRPCAction]():
		return name == "port"
	case reflect.TypeFor[corev1.ContainerRestartRule]():
		return name == "action"
	case reflect.TypeFor[corev1.ContainerRestartRuleOnExitCodes]():
		return name == "operator"
	case reflect.TypeFor[batchv1.PodFailurePolicyOnPodConditionsPattern]():
		return name == "type"
	}
	return byTag
}

func enum(t reflect.Type, name string) []string {
	if t != reflect.TypeFor[v1alpha1.DatadogMetric]() {
		return nil
	}
	switch name {
	case "apiVersion":
		return []string{"v1", "v2"}
	case "aggregator":
		return []string{"avg", "min", "max", "sum", "last", "percentile", "mean", "l2norm", "area"}
	}
	return nil
}

func listKeys(t reflect.Type) []string {
	switch t {
	case reflect.TypeFor[corev1.Container](), reflect.TypeFor[corev1.EnvVar](), reflect.TypeFor[corev1.LocalObjectReference](),
		reflect.TypeFor[corev1.ResourceClaim](), reflect.TypeFor[corev1.PodResourceClaim](), reflect.TypeFor[corev1.PodSchedulingGate]():
		return []string{"name"}
	case reflect.TypeFor[corev1.ContainerPort]():
		return []string{"containerPort", "protocol"}
	case reflect.TypeFor[corev1.VolumeMount]():
		return []string{"mountPath"}
	case reflect.TypeFor[corev1.VolumeDevice]():
		return []string{"devicePath"}
	case reflect.TypeFor[corev1.HostAlias]():
		return []string{"ip"}
	case reflect.TypeFor[corev1.TopologySpreadConstraint]():
		return []string{"topologyKey", "whenUnsatisfiable"}
	}
	return nil
}
