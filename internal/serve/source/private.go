package source

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// withoutPrivate returns the record that may be stored, and shown to whoever may
// see its namespaces. It is whole itself if there is nothing to leave out.
func withoutPrivate(ctx context.Context, whole record, p parsed) (record, error) {
	public, rewritten, omits := map[string][]byte{}, map[string]bool{}, omitsFiles
	for _, document := range p.Documents {
		if err := ctx.Err(); err != nil {
			return record{}, err
		}
		text, hasPrivate, err := mask(document)
		if err != nil {
			return record{}, err
		}
		file := document.Origin.File()
		public[file] = appendDocument(public[file], text)
		// The earlier value of a repeated key is in the file, and was not looked at.
		if hasPrivate || len(document.Repeats) > 0 {
			rewritten[file] = true
		}
		if hasPrivate {
			omits = omitsValues
		}
	}
	var files []manifest.File
	for _, f := range p.files {
		if rewritten[f.Name] {
			f.Data = public[f.Name]
		}
		// There is no telling what is private in a file that is no manifest.
		if public[f.Name] != nil {
			files = append(files, f)
		}
	}
	if len(rewritten) == 0 && len(files) == len(p.files)+p.passedOver {
		return whole, nil
	}
	body, err := assemble(files, whole.content.IsArchive())
	return whole.reduced(body, omits), err
}

func mask(document manifest.Document) (text []byte, hasPrivate bool, err error) {
	if isPolicy(document) {
		// It has no private field, and must compile to the same rules when it is read back.
		return document.JSON, false, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(document.JSON))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return nil, false, fmt.Errorf("mask %s: %w", document.Origin.File(), err)
	}
	text, err = json.Marshal(redact.Rewrite(tree, func(string) string {
		hasPrivate = true
		return redact.Mask
	}))
	return text, hasPrivate, err
}

// policiesOnly returns a record with r's policies, each in its file, and no more.
func (r *revision) policiesOnly() (record, error) {
	var files []manifest.File
	for _, document := range r.policyDocuments {
		if name := document.Origin.File(); len(files) == 0 || files[len(files)-1].Name != name {
			files = append(files, manifest.File{Name: name})
		}
		last := &files[len(files)-1]
		last.Data = appendDocument(last.Data, document.JSON)
	}
	body, err := assemble(files, r.content.IsArchive())
	return r.reduced(body, omitsManifests), err
}

// appendDocument makes a JSON stream. With --- lines it would be read back as
// YAML, which refuses some characters and long keys that JSON allows.
func appendDocument(stream, document []byte) []byte {
	return fmt.Appendf(stream, "%s\n", document)
}

// assemble makes a body of files, of which there is one at most unless it is an archive.
func assemble(files []manifest.File, archive bool) ([]byte, error) {
	switch {
	case archive:
		return pack(files)
	case len(files) == 0:
		return nil, nil
	}
	return files[0].Data, nil
}
