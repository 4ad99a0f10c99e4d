package manifest

import (
	"path"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

const kustomizeGroup = "kustomize.config.k8s.io/"

// IsKustomization reports whether kustomize looks for a file of this name.
func IsKustomization(file string) bool {
	name := filepath.Base(file)
	return name == "kustomization.yaml" || name == "kustomization.yml" || name == "Kustomization"
}

// resource is an entry in a kustomization's list.
type resource struct {
	path string
	line int
}

// fault leaves the entry out, since a remote one may hold a token.
func (r resource) fault(kustomization, cause string) *Error {
	return &Error{File: kustomization, Line: r.line, Cause: cause, Fix: "correct the entry, or build the folder: preroll check -k " + filepath.Dir(kustomization)}
}

func (e *extractor) kustomization(node *yaml.Node, fields []field) *Error {
	e.manifest = true
	e.plainKustomization = countFields(fields, "apiVersion", "kind", "metadata", "resources") == len(fields)
	if list := lookup(fields, "resources"); list != nil && !isNull(list) {
		e.plainKustomization = e.plainKustomization && list.Kind == yaml.SequenceNode
		for _, item := range list.Content {
			e.plainKustomization = e.plainKustomization && target(item).Kind == yaml.ScalarNode && target(item).Value != ""
			e.resources = append(e.resources, resource{target(item).Value, e.chunk.line + item.Line - 1})
		}
	}
	return e.chunk.fault(node.Line, "this is a kustomization, not a manifest", "build it instead: preroll check -k "+filepath.Dir(e.chunk.file))
}

// disagreements finds where the plain kustomizations among the files of an
// archive would apply something other than the manifests that lie under them.
func disagreements(files []File, results []parsed) (faults []*Error) {
	exists, listed, kustomized := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for i, file := range files {
		exists[path.Clean(file.Name)] = true
		if results[i].plainKustomization {
			exists[path.Dir(file.Name)], kustomized[path.Dir(file.Name)] = true, true
		}
	}
	for i, file := range files {
		for _, r := range results[i].resources {
			entry := path.Join(path.Dir(file.Name), r.path)
			if listed[entry] = true; results[i].plainKustomization && !exists[entry] {
				faults = append(faults, &Error{File: file.Name, Line: r.line, Cause: "this resource is not among the files", Fix: "publish the output of kustomize build"})
			}
		}
	}
	for i, file := range files {
		folder := nearestOf(path.Dir(file.Name), kustomized)
		if len(results[i].documents) > 0 && folder != "" && !listed[path.Clean(file.Name)] {
			faults = append(faults, &Error{File: file.Name, Cause: "the kustomization in " + folder + " does not list this file", Fix: "list it, remove it, or publish the output of kustomize build"})
		}
	}
	return faults
}

// nearestOf returns dir or its nearest ancestor among folders, or "".
func nearestOf(dir string, folders map[string]bool) string {
	for ; !folders[dir]; dir = path.Dir(dir) {
		if dir == path.Dir(dir) {
			return ""
		}
	}
	return dir
}
