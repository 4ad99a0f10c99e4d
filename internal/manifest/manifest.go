// Package manifest reads Kubernetes objects from YAML and JSON the way kubectl
// does, and remembers where each one came from.
package manifest

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/preroll-dev/preroll/internal/parallel"
)

const (
	// maxFileBytes bounds one file or stream: about 140,000 Rollouts with
	// their dependencies, at 1.8 kB each.
	maxFileBytes = 256 << 20
	// maxDocumentBytes bounds one document. It is parsed as a whole, into a
	// tree many times its size; only a List comes anywhere near.
	maxDocumentBytes = 64 << 20
	// maxDepth is four times the nesting of the deepest CRD schemas.
	maxDepth = 200
	// Aliases may expand a file to aliasFactor times its size plus
	// aliasAllowance, which is more than two of the largest objects that the
	// API server accepts (3 MiB).
	aliasFactor    = 10
	aliasAllowance = 8 << 20
	// maxErrorsPerFile keeps a generated file's one mistake from filling the screen.
	maxErrorsPerFile = 20
)

// Document is one Kubernetes object.
type Document struct {
	// JSON is the object as kubectl would send it, with keys in source order.
	JSON []byte
	// APIVersion and Kind are never empty. Namespace and Name are as written.
	APIVersion, Kind, Namespace, Name string
	Origin                            *Origin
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
// error joins one *Error for each faulty document. The Documents keep data, so
// the caller must not change it afterwards.
func Parse(name string, data []byte) ([]Document, error) {
	return parseFile(name, data).result()
}

// ParseFound is Parse for a file that was found in a folder or an archive. One
// that is plainly not a manifest, such as Helm values, holds no documents.
func ParseFound(name string, data []byte) ([]Document, error) {
	file := parseFile(name, data)
	if file.skippable() {
		return nil, nil
	}
	return file.result()
}

// File is a named stream of manifests.
type File struct {
	Name string
	Data []byte
}

// ParseAll reads files with parse, which is Parse or ParseFound, and bounds what
// they come to in all: each has an allowance for aliases, and there may be thousands.
func ParseAll(files []File, parse func(string, []byte) ([]Document, error)) ([]Document, error) {
	var documents []Document
	room := aliasAllowance
	for _, f := range files {
		found, err := parse(f.Name, f.Data)
		if err != nil {
			return nil, err
		}
		room += aliasFactor * len(f.Data)
		for _, document := range found {
			room -= len(document.JSON)
		}
		if room < 0 {
			return nil, &Error{File: f.Name, Cause: "YAML aliases make the files too large", Fix: "write the values out", Explosive: true}
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

// parsed is the outcome of reading a file, or one chunk of it.
type parsed struct {
	documents []Document
	faults    []*Error
	// manifest is whether anything looked meant for Kubernetes, valid or not.
	manifest bool
	// plainKustomization marks a kustomization that only lists resources, so
	// that the files beside it mean what they say.
	plainKustomization bool
}

func parseFile(name string, data []byte) parsed {
	text, fault := decodeText(name, data)
	if fault != nil {
		return parsed{faults: []*Error{fault}, manifest: mentionsKind(data)}
	}
	chunks, fault := split(name, text)
	if fault != nil {
		return parsed{faults: []*Error{fault}, manifest: mentionsKind(text)}
	}
	return readChunks(name, chunks, aliasAllowance)
}

// readChunks shares out the bytes that aliases may add.
func readChunks(name string, chunks []*chunk, allowance int) parsed {
	results := make([]parsed, len(chunks))
	err := parallel.Limited(context.Background(), len(chunks), runtime.GOMAXPROCS(0), func(i int) error {
		results[i] = chunks[i].read(allowance / len(chunks))
		return nil
	})
	if err != nil { // only a panic gives one
		return parsed{manifest: true, faults: []*Error{{File: name, Cause: err.Error(), Fix: "report this as a fault in preroll"}}}
	}
	file := parsed{documents: make([]Document, 0, len(chunks))}
	for _, result := range results {
		file.documents = append(file.documents, result.documents...)
		file.faults = append(file.faults, result.faults...)
		file.manifest = file.manifest || result.manifest
		file.plainKustomization = len(chunks) == 1 && result.plainKustomization
	}
	return file
}

func (p parsed) skippable() bool {
	return p.plainKustomization || !p.manifest && len(p.faults) > 0
}

func (p parsed) result() ([]Document, error) {
	if err := p.err(); err != nil {
		return nil, err
	}
	return p.documents, nil
}

func (p parsed) err() error {
	var errs []error
	for i, fault := range p.faults {
		if i == maxErrorsPerFile {
			errs = append(errs, fmt.Errorf("%s: %d more errors", fault.File, len(p.faults)-i))
			break
		}
		errs = append(errs, fault)
	}
	return errors.Join(errs...)
}
