package source

import (
	"slices"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// excuseNeighbours makes warnings of the errors in namespaces where the source has
// no manifest. Anybody can make a Rollout that names a source's VirtualService,
// and could otherwise hold back its content, policies and all. What is meant for
// every namespace, a policy or a cluster-scoped object, still answers for them all.
func (r *revision) excuseNeighbours(verdict *validation.Verdict, accepted *revision) {
	if verdict.Allowed {
		return
	}
	own := map[string]bool{}
	for _, key := range r.manifests {
		own[key.Home()] = true
	}
	if accepted != nil {
		for _, key := range accepted.manifests {
			own[key.Home()] = true
		}
	}
	if own[""] || len(own) == 0 {
		return
	}
	verdict.Findings = slices.Clone(verdict.Findings) // The log and the metrics share them.
	for i, f := range verdict.Findings {
		byOwnPolicy := f.Class == validation.ClassPolicy && len(r.policies) > 0
		if f.IsError() && f.Object.Namespace != "" && !own[f.Object.Namespace] && !byOwnPolicy {
			f.Severity, f.Excused = validation.SeverityWarning, "the source has no manifest in this namespace"
			verdict.Findings[i], verdict.Allowed = f, true
		}
	}
	verdict.Allowed = verdict.Allowed && !slices.ContainsFunc(verdict.Findings, validation.Finding.IsError)
}
