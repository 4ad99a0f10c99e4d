// Package kustomize builds a kustomization as `kubectl kustomize` does, and
// traces each object back to the files that it was made of.
package kustomize

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// turn lets one build run at a time. Kustomize keeps its schemas in a global,
// and fetches through another, http.DefaultTransport.
var turn = make(chan struct{}, 1)

// Build returns the objects of the kustomization in a folder of files, or of the
// disk if files is nil.
//
// Kustomize cannot be stopped while it computes. When ctx ends, or with
// ErrRunaway, Build returns at once and leaves no process or folder behind, but
// the computing goes on until it next reads a file.
func Build(ctx context.Context, files Files, dir string) ([]manifest.Document, error) {
	if manifest.IsKustomization(dir) {
		dir = filepath.Dir(dir)
	}
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	r := newRecorder(ctx, files, dir)
	defer r.remotes.close()
	defer cancel()

	var docs []manifest.Document
	done := make(chan error, 1)
	go func() {
		var err error
		docs, err = r.build()
		<-turn
		done <- err
	}()
	if err := watch(ctx, dir, &r.budget, done); err != nil {
		return nil, err
	}
	return docs, nil
}

func (r *recorder) build() (docs []manifest.Document, err error) {
	file, err := r.findTop()
	if err != nil {
		return nil, err
	}
	// Kustomize panics on some malformed patches.
	defer func() {
		if recover() != nil {
			docs, err = nil, r.explain(file, errors.New("kustomize crashed"))
		}
	}()
	if err := r.survey(); err != nil {
		return nil, err
	}
	defer func(usual http.RoundTripper) { http.DefaultTransport = usual }(http.DefaultTransport)
	http.DefaultTransport = r
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(r, r.root)
	switch {
	case r.refusal != nil:
		return nil, r.refusal
	case err != nil:
		return nil, r.explain(file, err)
	}
	return r.documents(file, built)
}

// findTop sets the root, and returns the name of its kustomization.
func (r *recorder) findTop() (string, error) {
	root, err := filesys.ConfirmDir(r, r.pathOf(r.dir))
	if err != nil {
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
		return "", &manifest.Error{File: r.dir, Cause: "cannot be read: " + err.Error(), Fix: "give -k the folder that holds kustomization.yaml"}
	}
	r.root = root.String()
	file := r.kustomizationIn(r.root)
	if file == "" {
		return "", &manifest.Error{File: r.dir, Cause: "the folder has no kustomization.yaml", Fix: "for plain manifests use -f " + r.dir}
	}
	return filepath.Join(r.dir, filepath.Base(file)), nil
}

func (r *recorder) documents(file string, built resmap.ResMap) ([]manifest.Document, error) {
	var docs []manifest.Document
	bases := map[string]bool{}
	var baseOf []string
	for _, object := range built.Resources() {
		base := ""
		if origin, err := object.GetOrigin(); err == nil && origin != nil && origin.Repo == "" && origin.Path != "" {
			base = filepath.Join(r.dir, origin.Path)
		}
		if !r.originsWanted {
			if err := object.SetOrigin(nil); err != nil {
				return nil, r.explain(file, err)
			}
		}
		text, err := object.AsYAML()
		if err != nil {
			return nil, r.explain(file, err)
		}
		parsed, err := manifest.Parse(file, text)
		if err != nil {
			return nil, fmt.Errorf("in %s as built: %w", object.CurId(), err)
		}
		for _, doc := range parsed {
			docs, baseOf, bases[base] = append(docs, doc), append(baseOf, base), true
		}
	}
	patches := r.patches(bases)
	for i, doc := range docs {
		docs[i].Origin = doc.Origin.BuiltFrom(sources(doc, r.parsed[baseOf[i]], patches))
	}
	return docs, nil
}

// sources picks the base and the patches of a built object. Its name may have
// gained a prefix and a suffix, so the base is the longest name inside it.
func sources(built manifest.Document, inBaseFile, patches []manifest.Document) []*manifest.Origin {
	var base *manifest.Document
	for i, doc := range inBaseFile {
		if doc.Kind != built.Kind || !strings.Contains(built.Name, doc.Name) {
			continue
		}
		if base == nil || len(doc.Name) > len(base.Name) || doc.Name == base.Name && doc.Namespace == built.Namespace {
			base = &inBaseFile[i]
		}
	}
	if base == nil {
		return nil
	}
	origins := []*manifest.Origin{base.Origin}
	for _, patch := range patches {
		if patch.Kind == built.Kind && (patch.Name == base.Name || patch.Name == built.Name) {
			origins = append(origins, patch.Origin)
		}
	}
	return origins
}

// quotedInput matches where kustomize's errors quote a patch or an object, which
// may hold env values.
var quotedInput = regexp.MustCompile("(?s)`.*`|\\[patch: .*\\]|map\\[.*\\]|\\{.*\\}|\\[[^\\]]*\n.*\\]|" +
	// It also quotes a generator's literals, and a value that a slip has made an alias or a key.
	`literal sources .*|'[^']*' referenced|"[^" ][^"]*[ :=][^"]*"`)

// explain puts our own reader's findings first: they have lines, and are the
// likely cause.
func (r *recorder) explain(file string, err error) error {
	cause, _, _ := strings.Cut(quotedInput.ReplaceAllString(err.Error(), "…"), "\n")
	cause = withoutCredentials(strings.ReplaceAll(cause, r.mountPoint+string(filepath.Separator), ""))
	fix := "see the whole error with: kubectl kustomize " + r.dir
	if strings.Contains(err.Error(), "--enable-helm") || strings.Contains(err.Error(), "external plugins disabled") {
		cause = "it needs Helm or a plugin, and preroll runs neither"
		fix = "build it yourself: kustomize build --enable-helm " + r.dir + " | preroll check -f -"
	}
	return errors.Join(append(r.faults, &manifest.Error{File: file, Cause: "cannot be built: " + cause, Fix: fix})...)
}
