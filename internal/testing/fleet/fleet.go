// Package fleet generates the workload of the benchmarks: many valid Argo
// Rollouts with all that they depend on.
package fleet

import (
	_ "embed"
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// PerNamespace Rollouts share a namespace and an AnalysisTemplate.
const PerNamespace = 50

var (
	//go:embed template.yaml
	templateYAML string
	//go:embed service.yaml
	serviceYAML string
	//go:embed ingress.yaml
	ingressYAML string
	//go:embed rollout.yaml
	rolloutYAML string
	//go:embed pod.yaml
	podYAML string
	//go:embed realistic.yaml
	realisticYAML string
	//go:embed status.yaml
	statusYAML string
	//go:embed replicaset.yaml
	replicaSetYAML string
	//go:embed deployment.yaml
	deploymentYAML string
)

// Fleet describes a workload. Each Rollout has two Services and an Ingress.
type Fleet struct {
	Rollouts int
	// Revision is the images' tag. Two revisions give a state and a change to it.
	Revision int
	// Running gives each Rollout the status of a healthy one.
	Running bool
	// ReplicaSets is how many each Rollout has: that of Revision, and those before.
	ReplicaSets int
	// Sharing is how many Rollouts use one ClusterAnalysisTemplate in place of
	// their namespace's template.
	Sharing int
	// Plain puts a running Deployment with one Service in the place of each Rollout.
	Plain bool
	// Realistic gives each pod two sidecars, 30 env entries, probes and volumes. With
	// Running, all that holds such a pod also has the managed fields of a stored object.
	Realistic bool
	// ClientSide has the running Rollouts applied as kubectl and Argo CD do by default.
	ClientSide bool
}

func (f Fleet) pod() string {
	if f.Realistic {
		return realisticYAML
	}
	return podYAML
}

// Documents yields the objects as YAML, each after what it depends on.
func (f Fleet) Documents() iter.Seq[string] {
	return func(yield func(string) bool) {
		if f.Sharing > 0 && !yield(SharedTemplate()) {
			return
		}
		for i := range f.Rollouts {
			for _, document := range f.app(i) {
				if !yield(document) {
					return
				}
			}
		}
	}
}

// YAML returns the objects as one stream.
func (f Fleet) YAML() string {
	var stream strings.Builder
	for document := range f.Documents() {
		stream.WriteString("---\n" + document)
	}
	return stream.String()
}

func (f Fleet) app(i int) (documents []string) {
	if f.Plain {
		return f.plainApp(i)
	}
	if i%PerNamespace == 0 {
		documents = append(documents, fill(templateYAML, i, f.Revision))
	}
	for _, role := range []string{"stable", "canary"} {
		documents = append(documents, fill(serviceYAML, i, f.Revision, "$role", role))
	}
	documents = append(documents, fill(ingressYAML, i, f.Revision), f.Rollout(i))
	return append(documents, f.replicaSets(i)...)
}

func (f Fleet) plainApp(i int) []string {
	deployment := fill(strings.Replace(deploymentYAML, "$pod\n", f.pod(), 1), i, f.Revision, "$hashLabel", "")
	documents := []string{fill(serviceYAML, i, f.Revision, "$role", "web"), f.managed(deployment)}
	asDeployments := strings.NewReplacer("rollouts-pod", "pod", "rollout.argoproj.io", "deployment.kubernetes.io",
		"argoproj.io/v1alpha1, kind: Rollout", "apps/v1, kind: Deployment")
	for _, replicaSet := range f.replicaSets(i) {
		documents = append(documents, asDeployments.Replace(replicaSet))
	}
	return documents
}

func (f Fleet) replicaSets(i int) (documents []string) {
	for age := range f.ReplicaSets {
		pods := 0
		if age == 0 {
			pods = replicas(i)
		}
		documents = append(documents, f.managed(fill(replicaSetYAML+f.pod(), i, f.Revision-age,
			"$pods", strconv.Itoa(pods), "$hashLabel", "\n        rollouts-pod-template-hash: "+hash(i, f.Revision-age))))
	}
	return documents
}

// Rollout returns the i-th Rollout alone.
func (f Fleet) Rollout(i int) string {
	text, scope := strings.Replace(rolloutYAML, "$pod\n", f.pod(), 1), ""
	if i < f.Sharing {
		scope = "\n            clusterScope: true"
	}
	text = fill(text, i, f.Revision, "$hashLabel", "", "$scope", scope)
	if !f.Running {
		return text
	}
	if f.ClientSide {
		text = withLastApplied(text)
	}
	return f.managed(text + fill(statusYAML, i, f.Revision))
}

// SharedTemplate returns the ClusterAnalysisTemplate of Fleet.Sharing.
func SharedTemplate() string {
	return strings.NewReplacer("kind: ", "kind: Cluster", "  namespace: $namespace\n", "").Replace(templateYAML)
}

// Namespace returns the namespace of the i-th Rollout.
func Namespace(i int) string { return "team-" + strconv.Itoa(i/PerNamespace) }

// Name returns the name of the i-th Rollout.
func Name(i int) string { return "app-" + strconv.Itoa(i) }

func fill(text string, i, revision int, more ...string) string {
	return strings.NewReplacer(append(more,
		"$namespace", Namespace(i), "$app", Name(i), "$replicas", strconv.Itoa(replicas(i)),
		"$revision", strconv.Itoa(revision), "$hash", hash(i, revision),
		"$uid", fmt.Sprintf("00000000-0000-4000-8000-%012d", i),
	)...).Replace(text)
}

func replicas(i int) int { return 2 + i%9 }

func hash(i, revision int) string { return fmt.Sprintf("r%dh%07d", revision, i) }
