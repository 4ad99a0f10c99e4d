package policy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/manifest"
	"github.com/preroll-dev/preroll/stores"
)

// Load compiles the policies in files and folders, under FileOwner. Its error
// names the file, line, cause and fix of every fault.
func Load(ctx context.Context, paths []string) ([]*stores.Object, error) {
	set, err := manifest.Load(ctx, paths, strings.NewReader(""))
	if err != nil {
		return nil, err
	}
	catalog, err := stores.NewCatalog(Kind)
	if err != nil {
		return nil, err
	}
	var objects []*stores.Object
	errs := emptyFiles(paths, set.Documents)
	fail := func(document manifest.Document, field, cause, fix string) {
		file, line, _, _ := document.Origin.Locate(field)
		errs = append(errs, &manifest.Error{File: file, Line: line, Cause: cause, Fix: fix})
	}
	for _, document := range set.Documents {
		o, err := catalog.Decode(document.JSON, stores.DecodeOptions{Strict: true, Origin: document.Origin})
		if o == nil || err != nil {
			fail(document, "kind", fmt.Sprintf("%s %s is not a Policy", document.APIVersion, document.Kind),
				"write apiVersion: preroll.dev/v1 and kind: Policy, or move the document elsewhere")
			continue
		}
		if slices.ContainsFunc(objects, func(other *stores.Object) bool { return other.Key == o.Key }) {
			fail(document, "metadata.name", fmt.Sprintf("two policies are named %q", o.Key.Name), "rename one")
		}
		for _, problem := range o.Problems {
			fail(document, problem.Field, problem.Field+": "+problem.Message, problem.Fix)
		}
		objects = append(objects, o)
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return InForce(FileOwner, objects), nil
}

// emptyFiles reports each file that was named and holds nothing. A failed export
// leaves one, and it would switch its rules off in silence. A folder may be empty.
func emptyFiles(paths []string, documents []manifest.Document) []error {
	var errs []error
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if !slices.ContainsFunc(documents, func(d manifest.Document) bool { return filepath.Clean(d.Origin.File()) == filepath.Clean(path) }) {
			errs = append(errs, &manifest.Error{File: path, Line: 1, Cause: "the file holds no Policy", Fix: "restore its content, or leave it out of --policy"})
		}
	}
	return errs
}
