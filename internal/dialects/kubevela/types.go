package kubevela

import (
	"cmp"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/preroll-dev/preroll/pkg/plan"
)

// document is a rollout of either kind as written.
type document[Spec any] struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        json.RawMessage `json:"metadata"`
	Spec            Spec            `json:"spec"`
	// Status is read apart, since no fault in it is the user's.
	Status json.RawMessage `json:"status"`
}

type appRolloutSpec struct {
	Target         string      `json:"targetAppRevisionName"`
	Source         string      `json:"sourceAppRevisionName"`
	ComponentList  []string    `json:"componentList"`
	RevertOnDelete bool        `json:"revertOnDelete"`
	RolloutPlan    rolloutPlan `json:"rolloutPlan"`
}

type standardSpec struct {
	Target        string      `json:"targetRevisionName"`
	Source        string      `json:"sourceRevisionName"`
	ComponentName string      `json:"componentName"`
	RolloutPlan   rolloutPlan `json:"rolloutPlan"`
}

// rollout is the stored value of both kinds.
type rollout struct {
	// standard is true for a standard.oam.dev Rollout, false for an AppRollout.
	standard bool
	spec     spec
	// filled is true if the batches come from numBatches and are not in the YAML.
	filled bool
	status status
}

// spec has been defaulted.
type spec struct {
	Target, Source string
	Components     []string `json:",omitempty"`
	RevertOnDelete bool
	Plan           rolloutPlan
}

type rolloutPlan struct {
	Strategy       string   `json:"rolloutStrategy,omitempty"`
	TargetSize     *int32   `json:"targetSize,omitempty"`
	NumBatches     *int32   `json:"numBatches,omitempty"`
	Batches        []batch  `json:"rolloutBatches,omitempty"`
	BatchPartition *int32   `json:"batchPartition,omitempty"`
	Paused         bool     `json:"paused,omitempty"`
	Hooks          []hook   `json:"rolloutWebhooks,omitempty"`
	CanaryMetric   []metric `json:"canaryMetric,omitempty"`
}

// The strategies.
const (
	increaseFirst = "IncreaseFirst"
	decreaseFirst = "DecreaseFirst"
)

type batch struct {
	Replicas         intstr.IntOrString  `json:"replicas"`
	MaxUnavailable   *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	PodList          []string            `json:"podList,omitempty"`
	InstanceInterval *int32              `json:"instanceInterval,omitempty"`
	Hooks            []hook              `json:"batchRolloutWebhooks,omitempty"`
	CanaryMetric     []metric            `json:"canaryMetric,omitempty"`
}

type hook struct {
	Type           string            `json:"type"`
	Name           string            `json:"name"`
	URL            string            `json:"url"`
	Method         string            `json:"method,omitempty"`
	ExpectedStatus []int64           `json:"expectedStatus,omitempty"`
	Metadata       map[string]string `json:"metadata,omitempty"`
}

// The types of hook.
const (
	hookInitialize = "initialize-rollout"
	hookFinalize   = "finalize-rollout"
	hookPreBatch   = "pre-batch-rollout"
	hookPostBatch  = "post-batch-rollout"
)

type metric struct {
	Name         string `json:"name"`
	Interval     string `json:"interval,omitempty"`
	MetricsRange *struct {
		Min *intstr.IntOrString `json:"min,omitempty"`
		Max *intstr.IntOrString `json:"max,omitempty"`
	} `json:"metricsRange,omitempty"`
	TemplateRef *corev1.ObjectReference `json:"templateRef,omitempty"`
}

type status struct {
	State            string `json:"rollingState"`
	CurrentBatch     int32  `json:"currentBatch"`
	UpgradedReplicas int32  `json:"upgradedReplicas"`
	// The two sizes are -1 until the controller has measured them.
	OriginalSize int32  `json:"rolloutOriginalSize"`
	TargetSize   *int32 `json:"rolloutTargetSize"`
	// Only a standard Rollout has these. The capital L is the API's own.
	LastTarget string `json:"lastTargetRevision"`
	LastSource string `json:"LastSourceRevision"`
}

// finished reports whether the controller has recorded an end.
func (s *status) finished() bool { return s.State == "rolloutSucceed" || s.State == "rolloutFailed" }

// settled also takes in a rollout without status, which counts as done.
func (s *status) settled() bool { return s.State == "" || s.finished() }

// running reports whether the controller has verified the plan and is carrying it out.
func (s *status) running() bool {
	return s.State == "initializing" || s.State == "rollingInBatches" || s.State == "finalising"
}

// unverified reports whether the controller has yet to look at the sizes.
func (s *status) unverified() bool {
	return s.State == "locatingTargetApp" || s.State == "verifyingSpec"
}

// The paths that both kinds share.
const (
	planField    plan.FieldPath = "spec.rolloutPlan"
	batchesField                = planField + ".rolloutBatches"
)

func (r *rollout) targetField() plan.FieldPath {
	if r.standard {
		return "spec.targetRevisionName"
	}
	return "spec.targetAppRevisionName"
}

// sourceField is the field that chooses the source. In a standard Rollout that
// is the target's, whose last value becomes the source.
func (r *rollout) sourceField() plan.FieldPath {
	if r.standard {
		return r.targetField()
	}
	return "spec.sourceAppRevisionName"
}

func (r *rollout) componentField() plan.FieldPath {
	if r.standard {
		return "spec.componentName"
	}
	return "spec.componentList"
}

// source names the revision that the current or last run started from, if any.
func (r *rollout) source() string {
	switch {
	case !r.standard:
		return r.spec.Source
	case r.status.LastSource == r.lastTarget():
		return ""
	}
	return r.status.LastSource
}

func (r *rollout) lastTarget() string { return cmp.Or(r.status.LastTarget, r.spec.Target) }
