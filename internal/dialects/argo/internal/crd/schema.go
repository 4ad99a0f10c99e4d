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
	"cmp"
	"maps"
	"reflect"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preroll-dev/preroll/internal/base/crdschema"
)

type props = structural.Structural

// For derives the schema of the kind whose spec has the type Spec. It leaves out
// the names and types of fields, which decoding checks.
func For[Spec any]() *crdschema.Schema {
	return crdschema.Of(object(map[string]props{"spec": *describe(reflect.TypeFor[Spec]())}, []string{"spec"}))
}

// open returns the schema of a value that may hold any field.
func open() *props { return &props{Extensions: structural.Extensions{XPreserveUnknownFields: true}} }

func object(properties map[string]props, required []string) *props {
	s := open()
	s.Properties, s.ValueValidation = properties, &structural.ValueValidation{Required: required}
	return s
}

// describe returns nil for a type of which the CRDs demand nothing more.
func describe(t reflect.Type) *props {
	switch {
	case t.Kind() == reflect.Pointer:
		return describe(t.Elem())
	case t.Kind() == reflect.Slice:
		return describeList(t.Elem())
	case t == reflect.TypeFor[metav1.ObjectMeta]():
		return &props{Properties: map[string]props{"labels": *open(), "annotations": *open()}}
	case t.Kind() != reflect.Struct, t == reflect.TypeFor[corev1.Volume](): // The CRDs leave volumes unchecked.
		return nil
	}
	return describeFields(t)
}

func describeList(item reflect.Type) *props {
	items, keys := describe(item), listKeys(item)
	if items == nil && keys == nil {
		return nil
	}
	list := open()
	list.Items = cmp.Or(items, open())
	if keys != nil {
		list.XListType, list.XListMapKeys = new("map"), keys
	}
	return list
}

func describeFields(t reflect.Type) *props {
	properties, demanded := map[string]props{}, []string(nil)
	for field := range t.Fields() {
		tag, tagged := field.Tag.Lookup("json")
		if !tagged || tag == "-" {
			continue
		}
		name, options, _ := strings.Cut(tag, ",")
		property := cmp.Or(values(t, name), describe(field.Type))
		switch {
		case property == nil:
		case name == "": // Its fields are inlined.
			demanded = append(demanded, property.ValueValidation.Required...)
			maps.Copy(properties, property.Properties)
		default:
			properties[name] = *property
		}
		if name != "" && required(t, name, !strings.Contains(options, "omit")) {
			demanded = append(demanded, name)
		}
	}
	if len(properties)+len(demanded) == 0 {
		return nil
	}
	return object(properties, demanded)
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

// values gives the enumerations, and the one default that tells list entries apart.
func values(t reflect.Type, name string) *props {
	oneOf := func(choices ...string) *props {
		s := object(nil, nil)
		for _, choice := range choices {
			s.ValueValidation.Enum = append(s.ValueValidation.Enum, structural.JSON{Object: choice})
		}
		return s
	}
	switch datadog := t == reflect.TypeFor[v1alpha1.DatadogMetric](); {
	case datadog && name == "apiVersion":
		return oneOf("v1", "v2")
	case datadog && name == "aggregator":
		return oneOf("avg", "min", "max", "sum", "last", "percentile", "mean", "l2norm", "area")
	case t == reflect.TypeFor[corev1.ContainerPort]() && name == "protocol":
		return &props{Generic: structural.Generic{Default: structural.JSON{Object: string(corev1.ProtocolTCP)}}}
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
