package argo

import (
	"k8s.io/utils/lru"

	"github.com/preroll-dev/preroll/internal/digest"
	"github.com/preroll-dev/preroll/internal/podspec"
	"github.com/preroll-dev/preroll/pipeline"
)

// rememberedSpecs take about 6 MiB.
const rememberedSpecs = 1 << 15

// acceptedPods remembers the specs that passed checkPods, which is a quarter of a
// render. Most renders are of a known spec, as when a shared object is edited, or of
// one with other images.
type acceptedPods struct{ digests *lru.Cache }

func newAcceptedPods() acceptedPods { return acceptedPods{lru.New(rememberedSpecs)} }

func (a acceptedPods) check(ro resolved, report *pipeline.Report) {
	key := digest.Bytes(podspec.BlankImages(ro.written, &ro.Spec.Template))
	if _, found := a.digests.Get(key); found {
		return
	}
	checkPods(ro, report)
	if len(ro.written) > 0 && !report.HasErrors() {
		a.digests.Add(key, nil)
	}
}
