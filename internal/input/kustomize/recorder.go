package kustomize

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/preroll-dev/preroll/internal/base/textfile"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// recorder is the disk and the network as kustomize sees them. It holds all that
// is read to the limits, and notes the manifests among it.
type recorder struct {
	mounts
	Options
	// ctx is kept because kustomize passes none.
	ctx context.Context
	// dir is the folder as the user named it, and root is its real path.
	dir, root string

	inputs map[string]*input
	// readings are the contents of a given file, one for each time that it is read.
	readings        map[string][]*input
	budget          budget
	memoryAllowance int64
	// refusal is the first limit that was passed. Kustomize drops some errors, and
	// rewords the others.
	refusal error
	// failure is kustomize's own error, without the values that it quotes.
	failure string

	// ownSchema is whether any kustomization has an openapi field.
	ownSchema bool
	// originsWanted is whether the user's own file asks for origins too.
	originsWanted bool
	order         []string
	parsed        map[string][]manifest.Document
	faults        []error
	editLog       *editLog
}

// input is a file that is within the limits.
type input struct {
	// name is what messages call it.
	name string
	data []byte
	cost cost
	// objects counts its manifests.
	objects int
	// edited is the kustomization that kustomize is given, if that differs.
	edited []byte
	served bool
}

func (o Options) newRecorder(ctx context.Context, files Files, dir string) *recorder {
	r := &recorder{
		mounts: newMounts(files, o.AnyFile), Options: o, ctx: ctx, dir: dir, memoryAllowance: memoryAllowance, editLog: &editLog{edits: o.Edits},
		inputs: map[string]*input{}, readings: map[string][]*input{}, parsed: map[string][]manifest.Document{},
	}
	r.remotes.noFetch, r.remotes.repository = o.NoFetch, o.Repository
	if o.Download != nil {
		r.remotes.download = o.Download
	}
	return r
}

// answer serves a worker.
func (r *recorder) answer(q question, path string) (answer toWorker) {
	var in *input
	var err error
	switch q {
	case askResolve:
		var folder filesys.ConfirmedDir
		folder, answer.File, err = r.CleanedAbs(path)
		answer.Folder = folder.String()
	case askFetch:
		in, err = r.loadURL(path)
	default:
		in, err = r.loadFile(path)
	}
	if in != nil {
		answer.Data, err = r.serve(in)
	}
	if err != nil {
		answer.Err = err.Error()
	}
	return answer
}

// serve charges for each reading, since kustomize parses a file each time.
func (r *recorder) serve(in *input) ([]byte, error) {
	if !in.served {
		in.served, r.order = true, append(r.order, in.name)
	}
	if err := r.refuse(r.budget.spend(in.name, in.cost)); err != nil || in.edited == nil {
		return in.data, err
	}
	return in.edited, nil
}

func (r *recorder) loadFile(path string) (*input, error) {
	if readings := r.readings[path]; len(readings) > 0 {
		r.readings[path] = readings[1:]
		return readings[0], nil
	}
	// Without its load restrictor kustomize resolves no links.
	if r.AnyFile {
		folder, file, err := r.CleanedAbs(path)
		if err != nil || file == "" {
			return nil, cmp.Or(err, errors.New("it is a folder"))
		}
		path = folder.Join(file)
	}
	return r.load(path, false)
}

func (r *recorder) loadURL(url string) (*input, error) {
	data, err := r.remotes.fetch(r.ctx, url)
	if err != nil {
		return nil, r.refuse(err)
	}
	r.given[url] = data
	return r.load(url, false)
}

func (r *recorder) refuse(err error) error {
	r.refusal = cmp.Or(r.refusal, err)
	return r.refusal
}

// load reads a file once. What is not known as YAML keeps its bytes, since a
// generator's hash depends on them.
func (r *recorder) load(path string, isYAML bool) (*input, error) {
	if in, err := r.inputs[path], r.refuse(context.Cause(r.ctx)); in != nil || err != nil {
		return in, err
	}
	data, err := r.read(path)
	if err != nil {
		return nil, err
	}
	in := &input{name: r.nameOf(path), data: data}
	if err := r.refuse(r.budget.hold(in.name, len(data))); err != nil {
		return nil, err
	}
	if isYAML {
		if in.data, err = textfile.Decode(data); err != nil {
			return nil, err
		}
	}
	if in.cost, err = measure(in.name, in.data); err != nil {
		return nil, r.refuse(err)
	}
	r.inputs[path] = in
	if manifest.IsKustomization(path) {
		return in, nil
	}
	// A file that does not parse may be a partial patch, or the content of a ConfigMap.
	docs, err := manifest.ParseFound(in.name, in.data)
	if fault, ok := errors.AsType[*manifest.Error](err); ok && fault.Explosive {
		return nil, r.refuse(err)
	} else if err != nil {
		r.faults = append(r.faults, err)
	}
	if in.objects = len(docs); r.remotes.nameOf(path) == "" {
		r.parsed[in.name] = docs
	}
	return in, nil
}

func (r *recorder) nameOf(path string) string {
	if name := r.remotes.nameOf(path); name != "" {
		return name
	}
	if relative, err := filepath.Rel(r.root, path); err == nil {
		return filepath.Join(r.dir, relative)
	}
	return path
}

// patches lists the documents of the files that are no object's base. Kustomize
// reads them in the order in which it applies them.
func (r *recorder) patches(bases map[string]bool) []manifest.Document {
	var patches []manifest.Document
	for _, path := range r.order {
		if !bases[path] {
			patches = append(patches, r.parsed[path]...)
		}
	}
	return patches
}
