package kustomize

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// maxRepeatedParts bounds the kustomizations and objects that a build goes
// through once more because a base is included several times. It is 500 tenants
// of a base with 20 objects, which takes kustomize minutes.
const maxRepeatedParts = 10_000

// layer is one kustomization of a build.
type layer struct {
	folder   string
	file     *input
	settings types.Kustomization
	// own counts the kustomization and the objects of its files.
	own   int
	bases []string

	charts []listedChart
	// entered marks the layers on the way to the charts that are being rendered.
	entered bool
}

// survey reads all the kustomizations and their YAML files before kustomize
// starts, a level at a time, and fetches their remote bases. It fails only on a
// limit or a remote: other faults are for kustomize to name.
func (r *recorder) survey() error {
	layers := map[string]*layer{}
	r.prefetch([]string{r.root})
	for folders := []string{r.root}; len(folders) > 0 && r.refusal == nil; {
		var level []*layer
		var paths []string
		for _, folder := range folders {
			if layers[folder] == nil {
				l := r.openLayer(folder)
				layers[folder], level = l, append(level, l)
				paths = append(paths, l.paths()...)
			}
		}
		r.prefetch(paths)
		folders = nil
		for _, l := range level {
			if err := r.refuse(r.surveyLayer(l)); err != nil {
				return err
			}
			folders = append(folders, l.bases...)
		}
	}
	if err := r.refuse(r.checkRepeats(layers)); err != nil || r.Helm == nil {
		return err
	}
	return r.inflateCharts(layers, layers[r.root], "")
}

func (r *recorder) openLayer(folder string) *layer {
	l := &layer{folder: folder, own: 1}
	if path := r.kustomizationIn(folder); path != "" {
		if file, err := r.load(r.fileIn(folder, path), true); err == nil && r.decode(l, file.data) == nil {
			l.file = file
		}
	}
	return l
}

func (r *recorder) decode(l *layer, data []byte) error {
	if r.Lenient && l.folder == r.root {
		return yaml.Unmarshal(data, &l.settings)
	}
	return l.settings.Unmarshal(data)
}

// listsOfObjects counts the first includes, which add objects and change none.
const listsOfObjects = 2

// includes are the lists whose entries are files, folders or git URLs.
func (l *layer) includes() [][]string {
	k := &l.settings
	return [][]string{k.Resources, k.Bases, k.Components, k.Generators, k.Transformers, k.Validators} //nolint:staticcheck // Kustomize still reads bases.
}

// yamlFiles are the other entries that name YAML.
func (l *layer) yamlFiles() []string {
	k := &l.settings
	names := slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Kustomize still reads them.
		names = append(names, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Kustomize still reads them.
		names = append(names, string(patch))
	}
	for _, replacement := range k.Replacements {
		names = append(names, replacement.Path)
	}
	return names
}

// paths lists all that the kustomization may name.
func (l *layer) paths() []string {
	names := append(slices.Concat(l.includes()...), l.yamlFiles()...)
	for _, chart := range l.settings.HelmCharts {
		names = append(append(names, chart.ValuesFile), chart.AdditionalValuesFiles...)
	}
	addSources := func(generator types.GeneratorArgs) {
		for _, source := range generator.FileSources { // [KEY=]PATH
			names = append(names, source[strings.Index(source, "=")+1:])
		}
		names = append(append(names, generator.EnvSources...), generator.EnvSource)
	}
	for _, generator := range l.settings.ConfigMapGenerator {
		addSources(generator.GeneratorArgs)
	}
	for _, generator := range l.settings.SecretGenerator {
		addSources(generator.GeneratorArgs)
	}
	for i, name := range names {
		names[i] = filepath.Join(l.folder, name)
	}
	return names
}

func (r *recorder) surveyLayer(l *layer) error {
	if l.file == nil {
		return nil
	}
	r.ownSchema = r.ownSchema || len(l.settings.OpenAPI) > 0
	edited := l.folder == r.root
	if edited {
		if err := r.edit(l); err != nil {
			return err
		}
		if r.originsWanted = slices.Contains(l.settings.BuildMetadata, types.OriginAnnotations); !r.originsWanted {
			l.settings.BuildMetadata = append(l.settings.BuildMetadata, types.OriginAnnotations)
		}
	}
	for which, list := range l.includes() {
		for i, entry := range list {
			local, err := r.localize(l, entry)
			if err != nil && which < listsOfObjects && r.Omit != nil && r.Omit(err) {
				local = r.newStandIn()
				r.given[filepath.Join(l.folder, local)] = nil
			} else if err != nil {
				return err
			}
			list[i], edited = local, edited || local != entry
			if err := r.include(l, filepath.Join(l.folder, local)); err != nil {
				return err
			}
		}
	}
	for _, name := range l.yamlFiles() {
		r.loadYAML(l, filepath.Join(l.folder, name))
	}
	r.log(l)
	if hasCharts := r.replaceCharts(l); !hasCharts && !edited {
		return nil
	}
	var err error
	if l.file.edited, err = yaml.Marshal(l.settings); err != nil || l.folder != r.root {
		return err
	}
	if len(r.Edits.Patches) > 0 {
		l.file.cost, err = measure(l.file.name, l.file.edited)
		// Its line would be one of the edited file.
		if fault, ok := errors.AsType[*manifest.Error](err); ok {
			return r.Edits.fault(l.file.name, fault.Cause, fault.Fix)
		}
	}
	return err
}

// loadYAML returns how many objects a file holds.
func (r *recorder) loadYAML(l *layer, path string) int {
	if path = r.fileIn(l.folder, path); path != "" && r.readings[path] == nil {
		if file, err := r.load(path, true); err == nil {
			return file.objects
		}
	}
	return 0
}

func (r *recorder) include(l *layer, path string) error {
	folder, file, err := r.CleanedAbs(path)
	if isFolder := err == nil && file == ""; !isFolder {
		l.own += r.loadYAML(l, path)
		return nil
	}
	if clone := r.remotes.cloneOf(l.folder); clone != "" && r.cloned[path] == "" && r.remotes.cloneOf(folder.String()) != clone {
		return &manifest.Error{File: l.file.name, Cause: "a base of this remote kustomization lies outside its repository", Fix: "name that base by its URL"}
	}
	l.bases = append(l.bases, folder.String())
	return nil
}

// checkRepeats refuses bases that include each other so often that the build
// multiplies: 30 levels that each take the next one twice make a billion.
func (r *recorder) checkRepeats(layers map[string]*layer) error {
	limit := maxRepeatedParts
	for _, l := range layers {
		limit += l.own
	}
	totals := map[string]int{}
	var total func(folder string) int
	total = func(folder string) int {
		if sum, known := totals[folder]; known || layers[folder] == nil {
			return sum
		}
		totals[folder] = 0 // Kustomize names a cycle.
		sum := layers[folder].own
		for _, base := range layers[folder].bases {
			sum = min(sum+total(base), limit+1)
		}
		totals[folder] = sum
		return sum
	}
	if total(r.root) <= limit {
		return nil
	}
	return &manifest.Error{
		File: layers[r.root].file.name, Explosive: true,
		Cause: fmt.Sprintf("bases that are included many times over repeat more than the limit of %d kustomizations and objects", maxRepeatedParts),
		Fix:   "include each base fewer times, or check the overlays one at a time",
	}
}
