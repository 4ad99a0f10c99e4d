package appset

import (
	"github.com/preroll-dev/preroll/pkg/plan"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The cluster on which Argo CD itself runs needs no Secret, and then has this
// name and address.
const (
	LocalName   = "in-cluster"
	LocalServer = "https://kubernetes.default.svc"
)

// SecretTypeLabel has the value "cluster" on the Secret of a cluster.
const SecretTypeLabel = "argocd.argoproj.io/secret-type"

// Cluster is what an ApplicationSet may know of a cluster: none of its credentials.
type Cluster struct {
	Name, Server, Project string
	Labels, Annotations   map[string]string
}

func (e *expansion) clusters(g *generator, field plan.FieldPath) ([]object, error) {
	if err := e.checkSelector(g.Selector, field.Child("selector")); err != nil {
		return nil, err
	}
	known := e.Clusters()
	var sets []object
	for _, cluster := range known {
		labels := map[string]string{SecretTypeLabel: "cluster"}
		maps.Copy(labels, cluster.Labels)
		if !selects(g.Selector, labels) {
			continue
		}
		metadata := object{"labels": labels}
		if len(cluster.Annotations) > 0 {
			metadata["annotations"] = maps.Clone(cluster.Annotations)
		}
		sets = append(sets, object{"name": cluster.Name, "nameNormalized": normalize(cluster.Name), "server": cluster.Server, "project": cluster.Project, "metadata": metadata})
	}
	// Clusters are often registered by hand. To assume that there are none would
	// hide every Application, or make up one for a cluster that has other labels.
	if len(known) == 0 && !selectsAll(g.Selector) {
		return nil, &Unavailable{unknownClusters}
	}
	if selectsAll(g.Selector) && !slices.ContainsFunc(known, func(c Cluster) bool { return c.Server == LocalServer }) {
		sets = append(sets, object{"name": LocalName, "nameNormalized": LocalName, "server": LocalServer, "project": ""})
	}
	e.guessedClusters = len(known) == 0
	for i, parameters := range sets {
		if !e.Spec.GoTemplate {
			parameters = flattened(parameters)
		}
		var err error
		if sets[i], err = e.withValues(parameters, g, field); err != nil {
			return nil, err
		}
	}
	if g.FlatList {
		return []object{{"clusters": sets}}, nil
	}
	return sets, nil
}

// unknownClusters is the cause when the cluster generator has nothing to go by.
const unknownClusters = "its cluster generator needs the list of clusters, which neither a cluster Secret in the repository nor .preroll.yaml gives"

var notInName = regexp.MustCompile(`[^a-z0-9.-]`)

// normalize makes text fit for the name of an object.
func normalize(text string) string {
	const longestName = 253
	name := notInName.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(name[:min(len(name), longestName)], "-.")
}
