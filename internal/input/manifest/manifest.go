// Package manifest reads Kubernetes objects from YAML and JSON the way kubectl
// does, and remembers where each one came from.
package manifest

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/internal/base/squeeze"
)

const (
	// maxFileBytes bounds one file or stream: about 140,000 Rollouts with
	// their dependencies, at 1.8 kB each.
	maxFileBytes = 256 << 20
	// maxDocumentBytes bounds one document. It is parsed as a whole, into a
	// tree many times its size; only a List comes anywhere near.
	maxDocumentBytes = 64 << 20
	// maxValues bounds the tree of one document, at about 200 bytes for each value.
	// 64 MiB of `kubectl get -o json` has a separator in every 20 bytes.
	maxValues = 4_000_000
	// maxDocuments is above the 140,000 Rollouts of the largest file, each with
	// six other objects.
	maxDocuments = 1_000_000
	// maxDepth is four times the nesting of the deepest CRD schemas.
	maxDepth = 200
	// Aliases may expand a file to aliasFactor times its size plus
	// aliasAllowance, which is more than two of the largest objects that the
	// API server accepts (3 MiB).
	aliasFactor    = 10
	aliasAllowance = 8 << 20
	// squeezeFromBytes is the size from which a file's text is kept compressed. Only a
	// finding reads it again.
	squeezeFromBytes = 1 << 20
	// maxErrorsPerFile keeps a generated file's one mistake from filling the screen.
	maxErrorsPerFile = 20
)

// Document is one Kubernetes object.
type Document struct {
	// JSON is the object as kubectl would send it, with keys in source order.
	JSON []byte
	// APIVersion and Kind are empty only if they are Encrypted. Namespace and Name
	// are as written.
	APIVersion, Kind, Namespace, Name string
	Origin                            *Origin
	// Repeats are the keys of which JSON has only the later value.
	Repeats []Repeat
	// Encrypted marks a document of which SOPS hides more than a Secret's or a
	// ConfigMap's data, so that it cannot be judged.
	Encrypted bool
}

// Error says why some input cannot be read. It never quotes a value, which may
// be a secret.
type Error struct {
	File string
	// Line is 0 when the fault concerns the whole file.
	Line       int
	Cause, Fix string
	// Explosive marks input that would exhaust a reader without limits.
	Explosive bool
}

func (e *Error) Error() string {
	where := e.File
	if e.Line > 0 {
		where = fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	return fmt.Sprintf("%s: %s\n  fix: %s", where, e.Cause, e.Fix)
}

// Parse reads every object in a YAML or JSON stream, with Lists flattened. The
// error joins one *Error for each faulty document.
func Parse(name string, data []byte) ([]Document, error) {
	set, err := ParseFiles(context.Background(), []File{{name, data}})
	return set.Documents, err
}

// ParseFound is Parse for a file that need not be a manifest. One that plainly
// is none, such as Helm values, holds no documents.
func ParseFound(name string, data []byte) ([]Document, error) {
	set, err := ParseFolder(context.Background(), []File{{name, data}})
	return set.Documents, err
}

// File is a named stream of manifests.
type File struct {
	Name string
	Data []byte
}

// ParseFiles reads files that must all be manifests. It stops at the first that
// is not, or when ctx ends.
func ParseFiles(ctx context.Context, files []File) (Set, error) {
	set, _, err := parseEach(ctx, files, reachNamed)
	return set, err
}

// ParseFolder is ParseFiles for all the files of a folder or an archive, which
// has other things in it too. Their names are paths with slashes.
func ParseFolder(ctx context.Context, files []File) (Set, error) {
	set, results, err := parseEach(ctx, files, reachFound)
	if err == nil {
		set.Unclear = append(set.Unclear, disagreements(files, results)...)
	}
	return set, err
}

func parseEach(ctx context.Context, files []File, how reach) (Set, []parsed, error) {
	var set Set
	var aliases aliasBudget
	results := make([]parsed, len(files))
	for i, f := range files {
		results[i] = parseFile(ctx, f.Name, f.Data, "", earlier{})
		if err := cmp.Or(ctx.Err(), set.add(f.Name, how, results[i]), aliases.spend(f.Name, results[i])); err != nil {
			return Set{}, nil, err
		}
	}
	return set, results, nil
}

// aliasBudget bounds the expansion of files that are read together, since each
// has an allowance and there may be thousands. One that uses its own up is
// reported by line, and so leaves room for the others.
type aliasBudget struct{ spent atomic.Int64 }

func (b *aliasBudget) spend(name string, file parsed) error {
	if b.spent.Add(int64(file.expansion)) > 2*aliasAllowance {
		return &Error{File: name, Cause: "YAML aliases make the files too large", Fix: "write the values out", Explosive: true}
	}
	return nil
}

// parseFile reads one file. chart is the Helm chart whose template it is, or "".
func parseFile(ctx context.Context, name string, data []byte, chart string, known earlier) parsed {
	if len(data) > maxFileBytes {
		return parsed{manifest: true, faults: []*Error{tooLarge(name)}}
	}
	text, fault := decodeText(name, data)
	if fault != nil {
		return unparsed(text, fault)
	}
	// A template may well be valid YAML, with its actions inside strings.
	if chart != "" {
		if at := helmAction.FindIndex(text); at != nil {
			return parsed{manifest: true, faults: []*Error{helmFault(name, lineAt(text, at[0]), chart)}}
		}
	}
	chunks, fault := split(ctx, name, text)
	if fault != nil {
		return unparsed(text, fault)
	}
	file := readChunks(ctx, name, chunks, known, len(text) >= squeezeFromBytes)
	file.commented = opensWithComment(text)
	return file
}

func tooLarge(name string) *Error {
	return &Error{File: name, Cause: fmt.Sprintf("the input is larger than the limit of %d MiB", maxFileBytes>>20), Fix: "split it into several files", Explosive: true}
}

// readChunks shares out the bytes that aliases may add.
func readChunks(ctx context.Context, name string, chunks []*chunk, known earlier, large bool) parsed {
	results := make([]parsed, len(chunks))
	var press squeeze.Press
	err := parallel.Limited(ctx, len(chunks), runtime.GOMAXPROCS(0), func(i int) error {
		c := chunks[i]
		if result, found := known.read(c); found {
			results[i] = result
			return nil
		}
		if results[i] = c.objects(ctx, aliasAllowance/len(chunks)); large {
			c.source = press.Text(c.text())
		}
		return nil
	})
	if err != nil { // A panic, or the end of ctx, which the caller reports instead.
		return parsed{manifest: true, faults: []*Error{{File: name, Cause: err.Error(), Fix: "report this as a fault in preroll"}}}
	}
	file := parsed{documents: make([]Document, 0, len(chunks))}
	for _, result := range results {
		file.merge(result)
	}
	// Comments may stand in documents of their own around a kustomization.
	for _, result := range results {
		if result.plainKustomization && len(file.faults) == 1 && len(file.documents) == 0 {
			file.plainKustomization, file.resources = true, result.resources
		}
	}
	return file
}
