// Package pods finds pods that cannot start or restart although their template
// is valid, because of the namespace around them.
package pods

import (
	"github.com/preroll-dev/preroll/internal/checks/internal/newpods"
	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Check implements pipeline.Check.
type Check struct{}

// Kinds implements pipeline.Check.
func (Check) Kinds() []*stores.Kind {
	return []*stores.Kind{core.Namespaces, workload.ReplicaSets, core.ConfigMaps, core.ServiceAccounts, core.PersistentVolumeClaims, budgets}
}

// Rules implements pipeline.Check.
func (Check) Rules() []*validation.Rule {
	return []*validation.Rule{podSecurity, needMissing, needPruned, restartBlocked, safeguardLost}
}

// Inspect implements pipeline.Check.
func (Check) Inspect(change *pipeline.Change, report *pipeline.Report) {
	if !newpods.Planned(change) {
		return
	}
	checkSecurity(change, report)
	checkNeeds(change, report)
	checkPruned(change, report)
	checkRestart(change, report)
	checkSafeguards(change, report)
}
