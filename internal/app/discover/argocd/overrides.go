package argocd

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// applyOverrideFiles merges in the files by which a folder overrides its
// Applications' options. Argo CD Image Updater writes them.
func (s *sourceRender) applyOverrideFiles() error {
	for _, base := range []string{".argocd-source.yaml", ".argocd-source-" + s.document.Name + ".yaml"} {
		if !s.hasFile(base) {
			continue
		}
		name := path.Join(s.dir, base)
		text, err := readText(s.files, name)
		if err != nil {
			return s.explain(s.field.Child("path"), err, "correct the file, or remove it")
		}
		patch, err := helm.ToJSON(name, text)
		if err != nil {
			return err
		}
		if string(patch) == "null" {
			continue
		}
		origin := manifest.OriginOf(name, text)
		if _, faults := decode.Into[source](patch, false); len(faults) > 0 {
			return faultAt(helm.Place{Origin: origin, Field: faults[0].Field}, faults[0].Message, faults[0].Fix)
		}
		if err := s.merge(patch); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		s.overrideFiles = append(s.overrideFiles, origin)
	}
	return nil
}

// merge takes the tools' options from a patch, but no other repository or path.
func (s *source) merge(patch []byte) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if data, err = jsonpatch.MergePatch(data, patch); err != nil {
		return err
	}
	var merged source
	err = decode.Unmarshal(data, &merged)
	s.Directory, s.Helm, s.Kustomize, s.Plugin = merged.Directory, merged.Helm, merged.Kustomize, merged.Plugin
	return err
}

// place finds a field of the source in the last override file that sets it, or
// else in the Application.
func (s *sourceRender) place(field plan.FieldPath) helm.Place {
	option, ok := strings.CutPrefix(field.String(), s.field.String()+".")
	if ok && strings.Contains(option, ".") {
		for _, origin := range slices.Backward(s.overrideFiles) {
			if origin.Has(plan.FieldPath(option)) {
				return helm.Place{Origin: origin, Field: plan.FieldPath(option)}
			}
		}
	}
	return helm.Place{Origin: s.document.Origin, Field: field}
}

// fault blames a field of the source, wherever it was set.
func (s *sourceRender) fault(field plan.FieldPath, cause, fix string) error {
	return faultAt(s.place(field), cause, fix)
}

func faultAt(at helm.Place, cause, fix string) error {
	file, line := at.Origin.Line(at.Field)
	return &manifest.Error{File: file, Line: line, Cause: cause, Fix: fix}
}
