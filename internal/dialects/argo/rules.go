package argo

import (
	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// refuses is what the controller does about a fault that its validation finds.
const refuses = "so the controller marks the Rollout InvalidSpec"

func specError(id, title, why string) *validation.Rule {
	return classedError(id, validation.ClassSpec, title, why)
}

func classedError(id string, class validation.Class, title, why string) *validation.Rule {
	return &validation.Rule{ID: id, Severity: validation.SeverityError, Class: class, Title: title, Why: why}
}

var (
	nameTooLong = specError("name-too-long",
		"A Rollout's name must leave room for the pod template hash",
		"The ReplicaSet is named after both, and the API server refuses more than 253 characters.")
	countNegative = specError("count-negative",
		"Counts and seconds must not be negative",
		"The controller marks the Rollout InvalidSpec, or keeps asking for a ReplicaSet that the API server refuses.")
	deadlineTooShort = specError("progress-deadline-too-short",
		"progressDeadlineSeconds must exceed minReadySeconds",
		"No pod could become available in time, so the controller marks the Rollout InvalidSpec.")
	selectorInvalid = specError("selector-invalid",
		"A Rollout needs a well-formed selector that is not empty",
		"Without one the controller cannot find its ReplicaSets, and creates none.")
	selectorMismatch = specError("selector-mismatch",
		"The selector must match the labels of the pod template",
		"The controller marks the Rollout InvalidSpec.")
	selectorChanged = specError("selector-changed",
		"The selector of an existing Rollout must stay as it is",
		"The API server refuses the update. Older CRDs accept it, and the running pods are orphaned.")
	podInvalid = specError("pod-template-invalid",
		"The pod template must be one that the controller and the API server accept",
		"The Rollout is stored, and is then marked InvalidSpec or never gets its pods.")
	podMetadataInvalid = specError("ephemeral-metadata-invalid",
		"Canary, stable, preview and active metadata must be well formed and leave the selector matching",
		"The controller writes it into ReplicaSets unchecked, and fails for ever when the API server refuses them.")

	strategyInvalid = specError("strategy-invalid",
		"A Rollout needs exactly one of canary and blueGreen",
		"The controller marks the Rollout InvalidSpec.")
	antiAffinityInvalid = specError("anti-affinity-invalid",
		"antiAffinity needs either the required form, or the preferred form with a weight from 1 to 100",
		"The controller marks the Rollout InvalidSpec.")
	revisionLimitTooHigh = specError("revision-limit-above-history",
		"scaleDownDelayRevisionLimit must not exceed revisionHistoryLimit",
		"The controller marks a blue-green Rollout InvalidSpec.")
	surgeInvalid = specError("surge-invalid",
		"maxSurge and maxUnavailable must be whole numbers or percentages that let a pod be replaced",
		"The controller refuses two zeros. With a value that is negative or does not parse, the update stalls without an error.")
	routerRequired = specError("router-required",
		"setCanaryScale, dynamicStableScale and a canary's scaleDownDelaySeconds need trafficRouting",
		"The controller marks the Rollout InvalidSpec.")
	dynamicScaleDelayed = specError("dynamic-scale-with-delay",
		"dynamicStableScale cannot be combined with scaleDownDelaySeconds",
		"The controller marks the Rollout InvalidSpec.")
	stepInvalid = specError("step-invalid",
		"A step must do one thing",
		"The controller refuses an empty step, and one with more than one of setWeight, pause, analysis and experiment.")
	weightOutOfRange = specError("weight-out-of-range",
		"setWeight must be from 0 to 100, or to maxTrafficWeight",
		"The controller marks the Rollout InvalidSpec.")
	pauseInvalid = specError("pause-duration-invalid",
		"A pause's duration must be a number of seconds, or have the unit s, m or h",
		"The controller marks the Rollout InvalidSpec.")
	thresholdUnreachable = specError("progress-threshold-unreachable",
		"replicaProgressThreshold must be within reach at every step",
		"The controller waits for more available pods than the step has, so the update stalls.")

	experimentInvalid = specError("experiment-invalid",
		"An experiment must describe ReplicaSets and Services that can be created",
		"Nothing checks it until its step is reached, where the update stalls or is aborted.")
	experimentEndless = specError("experiment-never-ends",
		"An experiment that is meant to end needs a duration that parses, or a required analysis",
		"Otherwise it runs, and holds the update, until someone promotes the Rollout.")
	experimentServiceTaken = classedError("experiment-service-taken", validation.ClassConflict,
		"The Service that an experiment creates must not exist already",
		"The controller does not adopt it: the experiment fails and the update is aborted.")

	serviceNameInvalid = specError("service-name-invalid",
		"Each role that needs a Service must name one of its own",
		"The controller points the two Services of a pair at different pods, which one Service cannot do.")
	serviceMismatch = classedError("service-selector-mismatch", validation.ClassConflict,
		"A Service that a Rollout names must select only labels of its pod template",
		"The controller marks the Rollout InvalidSpec. Labels that canaryMetadata and its like add do not count.")
	serviceClaimed = classedError("service-claimed", validation.ClassConflict,
		"A Service must be steered by one Rollout only",
		"The first Rollout marks the Service as its own, and the controller marks any other InvalidSpec.")
	serviceDropsPods = classedError("service-drops-running-pods", validation.ClassOutage,
		"A stable or active Service must go on selecting the running pods",
		"A new selector takes effect at once, and the Service has no endpoints until an update has been promoted.")
	servicePinned = &validation.Rule{
		ID: "service-pinned-to-no-pods", Severity: validation.SeverityWarning, Class: validation.ClassOutage,
		Title: "A Rollout that is scaled to zero should let go of a Service that a Deployment is to serve",
		Why:   "The controller keeps its pod template hash in the selector, which the Deployment's pods do not have.",
	}

	workloadInvalid = specError("workload-ref-invalid",
		"workloadRef must name a Deployment, ReplicaSet or PodTemplate, in place of a template",
		"The controller marks the Rollout InvalidSpec.")
	workloadMissing = classedError("workload-ref-missing", validation.ClassMissing,
		"The workload that workloadRef names must exist",
		"The controller reads the pod template from it at every reconcile, and without it marks the Rollout InvalidSpec.")
)

func ownRules() []*validation.Rule {
	return []*validation.Rule{
		nameTooLong, countNegative, deadlineTooShort, selectorInvalid, selectorMismatch, selectorChanged, podInvalid, podMetadataInvalid,
		strategyInvalid, antiAffinityInvalid, revisionLimitTooHigh, surgeInvalid, routerRequired, dynamicScaleDelayed,
		stepInvalid, weightOutOfRange, pauseInvalid, thresholdUnreachable,
		experimentInvalid, experimentEndless, experimentServiceTaken,
		core.ServiceMissing, serviceNameInvalid, serviceMismatch, serviceClaimed, serviceDropsPods, servicePinned,
		workloadInvalid, workloadMissing,
	}
}
