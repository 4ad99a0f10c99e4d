package argo

import (
	"maps"
	"sync"

	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/stores"
)

// sweepSlack keeps a small cluster from being swept at every new name.
const sweepSlack = 64

// acceptedPods remembers each Rollout's last spec that passed checkPods, which is a
// quarter of a render. Most renders are of a known spec, as when a shared object is
// edited, or of one with other images.
type acceptedPods struct {
	mu      sync.RWMutex
	digests map[stores.Key]string
	kept    int // by the last sweep
}

func newAcceptedPods() *acceptedPods { return &acceptedPods{digests: map[stores.Key]string{}} }

func (a *acceptedPods) check(key stores.Key, ro resolved, view *stores.Snapshot, report *pipeline.Report) {
	spec := digest.Bytes(podspec.BlankImages(ro.written, &ro.Spec.Template))
	a.mu.RLock()
	known := a.digests[key] == spec
	a.mu.RUnlock()
	if known {
		return
	}
	checkPods(ro, report)
	if len(ro.written) > 0 && !report.HasErrors() {
		a.remember(key, spec, view)
	}
}

// remember drops the Rollouts that are gone each time the map has doubled, so that
// its size follows the cluster's at a constant cost for each name.
func (a *acceptedPods) remember(key stores.Key, spec string, view *stores.Snapshot) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.digests[key] = spec
	if len(a.digests) <= 2*a.kept+sweepSlack {
		return
	}
	maps.DeleteFunc(a.digests, func(key stores.Key, _ string) bool {
		o, _ := view.Get(key)
		return o == nil
	})
	a.kept = len(a.digests)
}
