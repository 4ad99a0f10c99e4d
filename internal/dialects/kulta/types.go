package kulta

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// document is a Rollout as written, in either API version.
type document struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        json.RawMessage `json:"metadata"`
	Spec            spec            `json:"spec"`
	// Status is read apart, since no fault in it is the user's.
	Status json.RawMessage `json:"status"`
}

// rollout is the stored value. It has the fields of both API versions, so
// nothing is lost between them.
type rollout struct {
	spec   spec
	status status
}

type spec struct {
	Replicas                *int32                 `json:"replicas,omitempty"`
	Selector                metav1.LabelSelector   `json:"selector"`
	Template                corev1.PodTemplateSpec `json:"template"`
	Strategy                strategy               `json:"strategy"`
	MaxSurge                *string                `json:"maxSurge,omitempty"`
	MaxUnavailable          *string                `json:"maxUnavailable,omitempty"`
	ProgressDeadlineSeconds *int32                 `json:"progressDeadlineSeconds,omitempty"`
	Advisor                 *advisor               `json:"advisor,omitempty"`
}

type advisor struct {
	Level          string  `json:"level,omitempty"`
	Endpoint       string  `json:"endpoint,omitempty"`
	TimeoutSeconds *uint64 `json:"timeoutSeconds,omitempty"`
}

type strategy struct {
	Simple    *simple    `json:"simple,omitempty"`
	BlueGreen *blueGreen `json:"blueGreen,omitempty"`
	ABTesting *abTesting `json:"abTesting,omitempty"`
	Canary    *canary    `json:"canary,omitempty"`
}

type simple struct {
	Analysis *analysis `json:"analysis,omitempty"`
}

type canary struct {
	StableService  string          `json:"stableService"`
	CanaryService  string          `json:"canaryService"`
	Port           *int32          `json:"port,omitempty"`
	Steps          []step          `json:"steps,omitempty"`
	TrafficRouting *trafficRouting `json:"trafficRouting,omitempty"`
	Analysis       *analysis       `json:"analysis,omitempty"`
}

type step struct {
	SetWeight *int32 `json:"setWeight,omitempty"`
	Pause     *pause `json:"pause,omitempty"`
}

type pause struct {
	Duration *string `json:"duration,omitempty"`
}

type blueGreen struct {
	ActiveService        string          `json:"activeService"`
	PreviewService       string          `json:"previewService"`
	Port                 *int32          `json:"port,omitempty"`
	AutoPromotionEnabled *bool           `json:"autoPromotionEnabled,omitempty"`
	AutoPromotionSeconds *int32          `json:"autoPromotionSeconds,omitempty"`
	TrafficRouting       *trafficRouting `json:"trafficRouting,omitempty"`
	Analysis             *analysis       `json:"analysis,omitempty"`
}

type abTesting struct {
	VariantAService string          `json:"variantAService"`
	VariantBService string          `json:"variantBService"`
	VariantBMatch   match           `json:"variantBMatch"`
	Port            *int32          `json:"port,omitempty"`
	MaxDuration     *string         `json:"maxDuration,omitempty"`
	TrafficRouting  *trafficRouting `json:"trafficRouting,omitempty"`
	Analysis        *abAnalysis     `json:"analysis,omitempty"`
}

type match struct {
	Header *struct {
		Name  string `json:"name"`
		Value string `json:"value"`
		Type  string `json:"type,omitempty"`
	} `json:"header,omitempty"`
	Cookie *struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"cookie,omitempty"`
}

type trafficRouting struct {
	GatewayAPI *struct {
		HTTPRoute string `json:"httpRoute"`
	} `json:"gatewayAPI,omitempty"`
}

type prometheus struct {
	Address string `json:"address,omitempty"`
}

type analysis struct {
	Prometheus     prometheus `json:"prometheus,omitzero"`
	FailurePolicy  string     `json:"failurePolicy,omitempty"`
	WarmupDuration *string    `json:"warmupDuration,omitempty"`
	Metrics        []struct {
		Name             string  `json:"name"`
		Threshold        float64 `json:"threshold"`
		Interval         *string `json:"interval,omitempty"`
		FailureThreshold *int32  `json:"failureThreshold,omitempty"`
		MinSampleSize    *int32  `json:"minSampleSize,omitempty"`
	} `json:"metrics,omitempty"`
}

type abAnalysis struct {
	Prometheus      prometheus `json:"prometheus,omitzero"`
	MinDuration     *string    `json:"minDuration,omitempty"`
	MinSampleSize   *int32     `json:"minSampleSize,omitempty"`
	ConfidenceLevel *float64   `json:"confidenceLevel,omitempty"`
	Metrics         []struct {
		Name          string   `json:"name"`
		Direction     string   `json:"direction"`
		MinEffectSize *float64 `json:"minEffectSize,omitempty"`
	} `json:"metrics,omitempty"`
}

type status struct {
	Phase             string `json:"phase"`
	CurrentStepIndex  int32  `json:"currentStepIndex"`
	CurrentWeight     *int32 `json:"currentWeight"`
	ProgressStartedAt string `json:"progressStartedAt"`
}

// The phases that preroll tells apart.
const (
	phaseProgressing = "Progressing"
	phasePreview     = "Preview"
	phaseConcluded   = "Concluded"
	phaseCompleted   = "Completed"
)
