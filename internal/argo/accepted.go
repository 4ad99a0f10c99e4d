package argo

import (
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/lru"

	"github.com/preroll-dev/preroll/internal/podspec"
)

// rememberedDigests take about 6 MiB, and cover 16,000 Rollouts.
const rememberedDigests = 1 << 15

// acceptedTemplates remembers pod templates that passed validation, which is a
// quarter of a render. Most renders are of a known template, as when a shared object
// is edited, or of one with other images.
type acceptedTemplates struct{ digests *lru.Cache }

func newAcceptedTemplates() acceptedTemplates { return acceptedTemplates{lru.New(rememberedDigests)} }

// refusal is podspec.ArgoRefusal. It looks for the spec's digest first, which costs nothing to get.
func (a acceptedTemplates) refusal(ro resolved) (podspec.Stage, field.ErrorList) {
	if _, found := a.digests.Get(ro.specDigest); found {
		return podspec.Accepted, nil
	}
	validity := podspec.ValidityDigest(&ro.Spec.Template)
	if _, found := a.digests.Get(validity); !found {
		if stage, errs := podspec.ArgoRefusal(&ro.Spec.Template, field.NewPath(ro.templateField)); stage != podspec.Accepted {
			return stage, errs
		}
		a.digests.Add(validity, nil)
	}
	if ro.specDigest != "" {
		a.digests.Add(ro.specDigest, nil)
	}
	return podspec.Accepted, nil
}
