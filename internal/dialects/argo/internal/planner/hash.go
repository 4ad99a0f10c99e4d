package planner

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/fnv"
	"strconv"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// templateHashes returns the rollouts-pod-template-hash labels that a template's
// ReplicaSet may bear. There are two because a controller built on Kubernetes
// libraries older than 1.34 hashes an empty creationTimestamp too.
func templateHashes(template *corev1.PodTemplateSpec, collisions *int32) [2]string {
	encoded, err := json.Marshal(template)
	if err != nil {
		return [2]string{}
	}
	var salt []byte
	if collisions != nil {
		salt = binary.LittleEndian.AppendUint64(nil, uint64(uint32(*collisions)))
	}
	rest := bytes.TrimPrefix(encoded, []byte(`{"metadata":{`))
	return [2]string{hashOf(encoded, salt), hashOf([]byte(`{"metadata":{"creationTimestamp":null,`), rest, salt)}
}

// stepsHash is what status.currentStepHash holds once the controller has seen the steps.
func stepsHash(steps []v1alpha1.CanaryStep) string {
	encoded, err := json.Marshal(steps)
	if err != nil {
		return ""
	}
	return hashOf(encoded)
}

func hashOf(parts ...[]byte) string {
	hash := fnv.New32a()
	for _, part := range parts {
		_, _ = hash.Write(part) // never fails
	}
	return rand.SafeEncodeString(strconv.FormatUint(uint64(hash.Sum32()), 10))
}
