package argo

import (
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/lru"

	"github.com/preroll-dev/preroll/internal/digest"
	"github.com/preroll-dev/preroll/internal/podspec"
)

// rememberedDigests take about 6 MiB, and cover as many Rollouts.
const rememberedDigests = 1 << 15

// acceptedTemplates remembers the specs whose pod template passed validation, which
// is a quarter of a render. Most renders are of a known spec, as when a shared object
// is edited, or of one with other images.
type acceptedTemplates struct{ digests *lru.Cache }

func newAcceptedTemplates() acceptedTemplates { return acceptedTemplates{lru.New(rememberedDigests)} }

// refusal is podspec.ArgoRefusal.
func (a acceptedTemplates) refusal(ro resolved) (podspec.Stage, field.ErrorList) {
	key := digest.Bytes(podspec.BlankImages(ro.written, &ro.Spec.Template))
	if _, found := a.digests.Get(key); found {
		return podspec.Accepted, nil
	}
	stage, errs := podspec.ArgoRefusal(&ro.Spec.Template, field.NewPath(ro.templateField))
	if stage == podspec.Accepted && len(ro.written) > 0 {
		a.digests.Add(key, nil)
	}
	return stage, errs
}
