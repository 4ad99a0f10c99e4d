// Package kustomize builds a kustomization as `kubectl kustomize` does, and
// traces each object back to the files that it was made of.
package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// These errors mark a kustomization that may be sound, but cannot be built here.
var (
	ErrNotFetched   = errors.New("fetching is turned off")
	ErrUnavailable  = errors.New("a remote file is unavailable")
	ErrPlugin       = errors.New("it needs a plugin")
	ErrHelmDisabled = errors.New("it needs Helm")
)

// marked is an error that errors.Is and errors.As also take for its mark.
type marked struct {
	mark error
	error
}

func (m marked) Unwrap() error        { return m.error }
func (m marked) Is(target error) bool { return errors.Is(m.mark, target) }
func (m marked) As(target any) bool   { return errors.As(m.error, target) || errors.As(m.mark, target) }

// Options say how a sync tool runs kustomize. The zero value is `kubectl kustomize`.
type Options struct {
	Edits Edits
	// Generate gives the resources of a folder that has no kustomization.
	Generate func() ([]string, error)
	// Lenient drops unknown fields from the folder's own kustomization.
	Lenient bool
	// AnyFile lets a kustomization read files outside its folder, as
	// LoadRestrictionsNone does. They must still be among the Files.
	AnyFile bool
	// AddSchema has a kustomization's openapi add to Kubernetes' schema, not replace it.
	AddSchema bool
	// NoFetch gives ErrNotFetched for a remote file, and for a base that would be cloned.
	NoFetch bool
	// Download, unless nil, is asked for each remote file. It may call get, or give
	// what that gave in another build.
	Download func(url string, get func() ([]byte, error)) ([]byte, error)
	// Omit, unless nil, is told why a remote entry of resources cannot be had. If it
	// returns true, the build goes on without that entry.
	Omit func(error) bool
	// Repository gives the files of a remote base. If it is nil, they are cloned.
	Repository func(ctx context.Context, url, ref string) (Files, error)
	// Helm renders helmCharts. If it is nil, they give ErrHelmDisabled.
	Helm func(context.Context, Chart) ([]manifest.Document, error)
}

// Build returns the objects of the kustomization in a folder of files, or of the
// disk if files is nil.
func Build(ctx context.Context, files Files, dir string) ([]manifest.Document, error) {
	return Options{}.Build(ctx, files, dir)
}

// Build is safe for concurrent use. It calls files and the options' functions
// from the caller's goroutine only.
func (o Options) Build(ctx context.Context, files Files, dir string) ([]manifest.Document, error) {
	if manifest.IsKustomization(dir) {
		dir = filepath.Dir(dir)
	}
	r := o.newRecorder(ctx, files, dir)
	docs, err := r.build()
	// Kustomize does not say whose patch it stumbled over.
	if r.failure != "" && o.Edits.Origin != nil && !reflect.DeepEqual(o.Edits, Edits{Origin: o.Edits.Origin, Field: o.Edits.Field}) {
		edits := o.Edits
		o.Edits = Edits{}
		if _, without := o.Build(ctx, files, dir); without == nil {
			return nil, edits.fault(dir, "its settings cannot be applied to "+dir+": "+r.failure, "correct its patches, components and other settings for kustomize")
		}
	}
	return docs, err
}

// Apply edits documents, as a post-renderer does. They keep their origins.
func Apply(ctx context.Context, docs []manifest.Document, edits Edits) ([]manifest.Document, error) {
	const name = "documents.yaml"
	options := Options{Edits: edits, NoFetch: true, Generate: func() ([]string, error) { return []string{name}, nil }}
	r := options.newRecorder(ctx, noFiles{}, ".")
	r.root = r.mountPoint
	in, err := r.give(r.pathOf(name), docs, false)
	if err != nil {
		return nil, err
	}
	r.readings[r.pathOf(name)] = []*input{in}
	if docs, err = r.build(); r.failure != "" {
		err = edits.fault(name, "its patches cannot be applied: "+r.failure, "correct them")
	}
	return docs, err
}

func (r *recorder) build() ([]manifest.Document, error) {
	defer r.remotes.close()
	file, err := r.findTop()
	if err == nil {
		err = r.survey()
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(r.ctx), err)
	}
	end, err := workers.run(r.ctx, job{
		Root: r.root, AnyFile: r.AnyFile, OwnSchema: r.ownSchema, AddSchema: r.AddSchema,
		KeepOrigins: r.originsWanted, MemoryAllowance: r.memoryAllowance,
	}, r.answer)
	switch {
	case errors.Is(err, errTimeLimit):
		return nil, runaway(file, buildTimeout.String())
	case err != nil || r.refusal != nil:
		return nil, cmp.Or(err, r.refusal)
	case end.MemoryLimit > 0:
		return nil, runaway(file, fmt.Sprintf("%d MiB of memory", end.MemoryLimit>>20))
	case end.Err != "":
		return nil, r.explain(file, end.Err)
	}
	return r.documents(file, end.Objects)
}

// findTop sets the root, and returns the name of its kustomization, or that of
// the folder if the kustomization is generated.
func (r *recorder) findTop() (string, error) {
	root, file, err := r.CleanedAbs(r.pathOf(r.dir))
	if err == nil && file != "" {
		err = errors.New("it is not a folder")
	}
	if err != nil {
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
		return "", &manifest.Error{File: r.dir, Cause: "cannot be read: " + err.Error(), Fix: "give -k the folder that holds kustomization.yaml"}
	}
	r.root = root.String()
	if file := r.kustomizationIn(r.root); file != "" {
		return filepath.Join(r.dir, filepath.Base(file)), nil
	}
	if r.Generate == nil {
		return "", &manifest.Error{File: r.dir, Cause: "the folder has no kustomization.yaml", Fix: "for plain manifests use -f " + r.dir}
	}
	resources, err := r.Generate()
	if err == nil {
		r.given[root.Join(konfig.DefaultKustomizationFileName())], err = yaml.Marshal(types.Kustomization{Resources: resources})
	}
	return r.dir, err
}

func (r *recorder) documents(file string, objects []builtObject) ([]manifest.Document, error) {
	var docs []manifest.Document
	bases := map[string]bool{}
	var baseOf []*manifest.Document
	for _, object := range objects {
		base := ""
		if object.Base != "" {
			base = filepath.Join(r.dir, object.Base)
		}
		parsed, err := manifest.Parse(file, object.YAML)
		if err != nil {
			return nil, fmt.Errorf("in %s as built: %w", object.ID, err)
		}
		for _, doc := range parsed {
			docs, baseOf, bases[base] = append(docs, doc), append(baseOf, findWritten(r.parsed[base], object.Written)), true
		}
	}
	patches := r.patches(bases)
	for i, doc := range docs {
		written := cmp.Or(baseOf[i], &doc).Name
		docs[i].Origin = doc.Origin.BuiltFrom(sources(doc, baseOf[i], patches)).EditedBy(r.editLog.tracer(doc.Kind, written, doc.Name))
	}
	return docs, nil
}

// quotedInput matches where kustomize's errors quote a patch or an object, which
// may hold env values.
var quotedInput = regexp.MustCompile("(?s)`.*`|\\[patch: .*\\]|map\\[.*\\]|\\{.*\\}|\\[[^\\]]*\n.*\\]|" +
	// It also quotes a generator's literals, and a value that a slip has made an alias or a key.
	`literal sources .*|'[^']*' referenced|"[^" ][^"]*[ :=][^"]*"`)

// generatorPair matches the failure to read a generator's file that is given as
// KEY=text. The text may be a value that belongs under literals.
var generatorPair = regexp.MustCompile(`(?s)(file sources|env source files): \[[^\]]*=.*`)

// explain puts our own reader's findings first: they have lines, and are the
// likely cause.
func (r *recorder) explain(file, failure string) error {
	failure = generatorPair.ReplaceAllString(failure, "a generator cannot read one of its $1; correct the path, or move a KEY=value pair to literals")
	cause, _, _ := strings.Cut(quotedInput.ReplaceAllString(failure, "…"), "\n")
	r.failure = withoutCredentials(strings.ReplaceAll(cause, r.mountPoint+string(filepath.Separator), ""))
	fault := &manifest.Error{File: file, Cause: "cannot be built: " + r.failure, Fix: "see the whole error with: kubectl kustomize " + r.dir}
	const ownBuild = "build it yourself: kustomize build %s %s | preroll check -f -"
	switch {
	case strings.Contains(failure, "external plugins disabled"), strings.Contains(failure, "--enable-helm") && r.Helm != nil:
		fault.Cause, fault.Fix = "cannot be built: it needs a plugin, and preroll runs none", fmt.Sprintf(ownBuild, "--enable-alpha-plugins", r.dir)
		r.failure = ""
		return marked{ErrPlugin, fault}
	case strings.Contains(failure, "--enable-helm"):
		fault.Cause, fault.Fix = "cannot be built: it needs Helm", fmt.Sprintf(ownBuild, "--enable-helm", r.dir)
		return marked{ErrHelmDisabled, fault}
	case file == r.dir:
		fault.Fix = "correct the folder's manifests, or list them in a kustomization.yaml"
	}
	return errors.Join(append(r.faults, fault)...)
}
