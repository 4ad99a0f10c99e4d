package argo

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/preroll-dev/preroll/pkg/plan"
)

func emptySelector(selector *metav1.LabelSelector) bool {
	return selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}

func selectorErrors(selector *metav1.LabelSelector, path plan.FieldPath) field.ErrorList {
	return metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, field.NewPath(path.String()))
}

func sameSelector(a, b *metav1.LabelSelector) bool {
	return maps.Equal(a.MatchLabels, b.MatchLabels) &&
		slices.EqualFunc(a.MatchExpressions, b.MatchExpressions, func(a, b metav1.LabelSelectorRequirement) bool {
			return a.Key == b.Key && a.Operator == b.Operator && slices.Equal(a.Values, b.Values)
		})
}

func showSelector(selector *metav1.LabelSelector) string { return metav1.FormatLabelSelector(selector) }

// unmatched returns, in order, the keys of want that pod lacks or sets otherwise.
func unmatched(want, pod map[string]string) (keys []string) {
	for key, value := range want {
		if got, found := pod[key]; !found || got != value {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// unmet returns the first requirement of selector that the labels fail, or ""
// if there is none. A malformed selector is left to selectorErrors.
func unmet(selector *metav1.LabelSelector, pod map[string]string) string {
	if keys := unmatched(selector.MatchLabels, pod); len(keys) > 0 {
		return keys[0] + "=" + selector.MatchLabels[keys[0]]
	}
	for i := range selector.MatchExpressions {
		one, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: selector.MatchExpressions[i : i+1]})
		if err == nil && !one.Matches(labels.Set(pod)) {
			return one.String()
		}
	}
	return ""
}
