// Package marks knows what the controller writes into ReplicaSets, Services and
// Ingresses, so that it can be told from what users wrote.
package marks

const (
	// HashLabel tells the pods of one revision from those of another.
	HashLabel = "rollouts-pod-template-hash"
	// ManagedByAnnotation names the Rollout that has claimed a Service.
	ManagedByAnnotation = "argo-rollouts.argoproj.io/managed-by-rollouts"
	// ManagedALBAnnotation lists the annotations that the controller has written on an Ingress.
	ManagedALBAnnotation = "rollouts.argoproj.io/managed-alb-annotations"
	// ephemeralMetadataAnnotation lists the canary or stable labels and annotations
	// that the controller has added to a ReplicaSet's template.
	ephemeralMetadataAnnotation = "rollout.argoproj.io/ephemeral-metadata"
)
