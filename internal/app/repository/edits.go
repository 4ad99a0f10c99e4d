package repository

import (
	"bytes"
	"context"
	"io/fs"
	"path"
	"slices"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/base/finding"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// strayEdits accounts for the changed manifests that no render has read.
type strayEdits struct {
	// any is whether any YAML or JSON file is edited, read or not.
	any bool
	// brokenDefinitions are the files among the roots' that do not parse.
	brokenDefinitions map[string]bool
	findings          []validation.Finding
	gaps              []validation.Gap
}

func (r *Repository) readEdits(ctx context.Context, before, after []*discover.Rendered) strayEdits {
	read, unfinished, roots, rootFolders := map[string]bool{config.ProjectFile: true}, map[string]bool{}, map[string]*discover.Rendered{}, map[string]bool{}
	for _, a := range after {
		for _, name := range a.Read() {
			read[name] = true
		}
		for _, name := range a.Unfinished() {
			unfinished[name] = true
		}
	}
	for _, a := range slices.Concat(before, after) {
		if a.Parent == nil && a.Definition.Origin != nil {
			roots[a.File()], rootFolders[path.Dir(a.File())] = a, true
		}
	}
	edits := strayEdits{brokenDefinitions: map[string]bool{}}
	narrowed := len(r.Applications)+len(r.Destinations) > 0
	_ = fs.WalkDir(r.work, ".", func(name string, entry fs.DirEntry, err error) error { // The walk of the applications has read every folder.
		switch {
		case err != nil || entry.IsDir() && unfinished[name]:
			return fs.SkipDir
		case entry.IsDir() || !manifest.HasManifestExtension(name) || read[name] && edits.any || !r.isEdited(name):
			return nil
		}
		if edits.any = true; read[name] || manifest.IsKustomization(name) {
			return nil
		}
		content, _ := fs.ReadFile(r.work, name) // What cannot be read holds nothing.
		documents, err := manifest.ParseFound(name, content)
		if root := roots[name]; root != nil && err == nil && len(documents) == 0 {
			// A slip may leave text that is no longer taken for a manifest.
			_, err = manifest.Parse(name, content)
		}
		switch {
		case err != nil && (roots[name] != nil || rootFolders[path.Dir(name)] && r.wasSound(name)):
			edits.brokenDefinitions[name] = true
			if !narrowed || roots[name] != nil && r.isSelected(roots[name]) {
				edits.reportBroken(name, roots[name], err)
			}
		case !narrowed && roots[name] == nil && slices.ContainsFunc(documents, r.isJudged):
			edits.gaps = append(edits.gaps, validation.Gap{Reason: name + ": no application that follows this branch reads it"})
		}
		return ctx.Err()
	})
	return edits
}

func (r *Repository) isEdited(name string) bool {
	if r.base.tree.IsOnDisk(name) && !r.work.Differs {
		return false
	}
	now, _ := fs.ReadFile(r.work, name) // What cannot be read holds nothing.
	before, err := fs.ReadFile(r.base.tree, name)
	return err != nil || !bytes.Equal(now, before)
}

// wasSound is true also of a file that is new.
func (r *Repository) wasSound(name string) bool {
	content, _ := fs.ReadFile(r.base.tree, name)
	_, err := manifest.ParseFound(name, content)
	return err == nil
}

func (r *Repository) isJudged(document manifest.Document) bool {
	return r.rules.Catalog().Kind(groupKindOf(document)) != nil
}

// reportBroken reports a file among the definitions. root was defined there, unless it is nil.
func (e *strayEdits) reportBroken(name string, root *discover.Rendered, err error) {
	for _, cause := range causes(err) {
		f := findingOf(finding.SourceFailed, root)
		f.File, f.Line, f.Message, f.Fix = name, cause.Line, cause.Cause, cause.Fix
		if root != nil {
			f.Message = root.Name + doesNotRender + f.Message
		}
		e.findings = append(e.findings, f)
	}
}
