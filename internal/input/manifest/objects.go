package manifest

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// extractor finds the Kubernetes objects in a chunk.
type extractor struct {
	converter
	parsed
}

// listed is what an object takes from the Lists around it.
type listed struct {
	// path holds its index in each of them, outermost first.
	path []int
	// The API server leaves these out of the items of a typed List.
	apiVersion, kind string
}

// usualDepth is that of a variable's source in a pod template.
const usualDepth = 10

// objects finds those in the chunk. Aliases may add allowance bytes.
func (c *chunk) objects(ctx context.Context, allowance int) parsed {
	root, fault := c.treeUntil(ctx)
	if fault != nil {
		return unparsed(c.text(), fault)
	}
	if root == nil {
		return parsed{}
	}
	e := extractor{converter: converter{
		chunk: c, budget: aliasFactor*len(c.text()) + allowance, done: ctx.Done(), out: make([]byte, 0, min(len(c.text()), 64<<10)),
		path: make([]step, 0, usualDepth),
	}}
	if fault := e.object(root, listed{}); fault != nil {
		e.faults = append(e.faults, fault)
	}
	e.expansion = min(max(allowance-e.budget, 0), allowance)
	c.portable = e.isPortable() && e.budget >= allowance
	return e.parsed
}

func (e *extractor) object(node *yaml.Node, in listed) *Error {
	if node.Kind != yaml.MappingNode {
		return e.notAnObject(node)
	}
	fields, fault := e.fields(node, len(in.path))
	if fault != nil {
		e.manifest = e.manifest || mentionsKind(e.chunk.text())
		return fault
	}
	if in.kind != "" && lookup(fields, "kind") == nil && lookup(fields, "apiVersion") == nil {
		fields = append(fields, textField("apiVersion", in.apiVersion, node.Line), textField("kind", in.kind, node.Line))
	}
	doc := Document{APIVersion: lookupText(fields, "apiVersion"), Kind: lookupText(fields, "kind")}
	switch {
	case strings.HasPrefix(doc.APIVersion, kustomizeGroup), doc.APIVersion == "" && IsKustomization(e.chunk.file):
		return e.kustomization(node, fields)
	case len(in.path) == 0 && doc.Kind != "List" && e.isValues(fields):
		return e.chunk.fault(node.Line, "these are Helm values, not a Kubernetes object", "leave the file out, or render the chart: helm template CHART | preroll check -f -")
	case doc.APIVersion == "" || doc.Kind == "":
		return e.untyped(node, fields, doc)
	}
	e.manifest = true
	if e.isSOPS(fields) {
		plain, readable := withoutSOPS(fields)
		if doc.Encrypted = !readable; doc.Encrypted {
			return e.keep(doc, fields, in)
		}
		fields = plain
	}
	switch {
	case !isIdentifier(doc.Kind, "-"):
		return e.chunk.fault(lookup(fields, "kind").Line, "no cluster has this kind: a kind is made of ASCII letters and digits", "correct the kind")
	case !isIdentifier(doc.APIVersion, "-./") || strings.HasSuffix(doc.APIVersion, "."):
		return e.chunk.fault(lookup(fields, "apiVersion").Line, "no cluster has this apiVersion: it is not of the form GROUP/VERSION", "correct it, as in argoproj.io/v1alpha1 or v1")
	case doc.APIVersion == "v1" && doc.Kind == "Status":
		return e.chunk.fault(node.Line, "this is an API server's error, not a Kubernetes object", rerunFix)
	case strings.HasPrefix("Lis", doc.Kind) && lookup(fields, "items") != nil:
		return e.chunk.fault(lookup(fields, "kind").Line, "the List is cut short", rerunFix)
	case doc.Kind == "List", strings.HasSuffix(doc.Kind, "List") && lookup(fields, "items") != nil:
		if fault := e.lostItems(fields); fault != nil {
			return fault
		}
		return e.list(lookup(fields, "items"), listed{in.path, doc.APIVersion, strings.TrimSuffix(doc.Kind, "List")})
	}
	return e.keep(doc, fields, in)
}

const rerunFix = "run the command that wrote the file again, and see that it succeeds"

// keep converts an object, and adds it to the documents.
func (e *extractor) keep(doc Document, fields []field, in listed) *Error {
	e.out, e.repeats = e.out[:0], nil
	if fault := e.writeFields(fields, len(in.path)); fault != nil {
		return fault
	}
	metadata := e.entries(lookup(fields, "metadata"))
	doc.Namespace, doc.Name, doc.Repeats = lookupText(metadata, "namespace"), lookupText(metadata, "name"), e.repeats
	if fault := e.chunk.lostPolicy(doc); fault != nil {
		return fault
	}
	if doc.Encrypted {
		doc.blankCiphertext()
	}
	doc.JSON, doc.Origin = bytes.Clone(e.out), &Origin{file: e.chunk.file, chunk: e.chunk, path: in.path}
	e.documents = append(e.documents, doc)
	return nil
}

// lostItems refuses a List that has swallowed what stood before it, as when two
// outputs of kubectl are appended to one file.
func (e *extractor) lostItems(fields []field) *Error {
	for _, f := range fields {
		if f.earlier != nil && (f.name == "items" || f.name == "kind" && target(f.earlier.value).Value != target(f.value).Value) {
			return e.chunk.repeatFault(f.name, e.chunk.line+f.earlier.key.Line-1)
		}
	}
	return nil
}

func (e *extractor) list(items *yaml.Node, in listed) *Error {
	if items == nil || isNull(items) {
		return nil
	}
	if items.Kind != yaml.SequenceNode {
		return e.chunk.fault(items.Line, "the items of a List must be a list", "start each object with a dash")
	}
	for i, item := range items.Content {
		e.budget -= detourCost
		if fault := e.spend(item, len(in.path)); fault != nil {
			return fault
		}
		fault := e.object(target(item), listed{append(slices.Clip(in.path), i), in.apiVersion, in.kind})
		if fault == nil {
			continue
		}
		if e.budget < 0 || len(in.path) > 0 || len(e.faults) > maxErrorsPerFile {
			return fault
		}
		e.faults = append(e.faults, fault)
	}
	return nil
}

func (e *extractor) notAnObject(node *yaml.Node) *Error {
	if node.Kind != yaml.SequenceNode {
		e.unclear = e.chunk.fault(node.Line, "this is plain text, not a Kubernetes object", "remove it, or start the line with # to make it a comment")
		e.manifest = e.manifest || strings.HasPrefix(node.Value, "apiVersion")
		return e.unclear
	}
	if len(node.Content) > 0 && target(node.Content[0]).Kind == yaml.MappingNode {
		first, _ := e.fields(target(node.Content[0]), 0)
		e.manifest = e.manifest || countFields(first, "apiVersion", "kind") == 2
	}
	return e.chunk.fault(node.Line, "Kubernetes does not accept a bare list", "separate the objects with --- lines, or make them the items of an object with apiVersion: v1 and kind: List")
}

func (e *extractor) untyped(node *yaml.Node, fields []field, doc Document) *Error {
	e.manifest = e.manifest || e.meantAsManifest(fields)
	if e.isErrorMessage(fields) {
		e.unclear = e.chunk.fault(node.Line, "this is an error message, not a Kubernetes object", rerunFix)
		return e.unclear
	}
	missing := "apiVersion and no kind"
	switch {
	case doc.APIVersion != "":
		missing = "kind"
	case doc.Kind != "":
		missing = "apiVersion"
	}
	if filepath.Base(e.chunk.file) == chartFile {
		return &Error{File: e.chunk.file, Cause: "this is a Helm chart, not a manifest", Fix: helmFault("", 0, filepath.Dir(e.chunk.file)).Fix}
	}
	return e.chunk.fault(node.Line, "this is not a Kubernetes object: it has no "+missing, "set apiVersion and kind, spelled just so, or leave this document out")
}

// isIdentifier keeps a mistyped kind from passing as one of no interest.
func isIdentifier(text, punctuation string) bool {
	return !strings.ContainsFunc(text, func(char rune) bool {
		return char > unicode.MaxASCII || !unicode.IsLetter(char) && !unicode.IsDigit(char) && !strings.ContainsRune(punctuation, char)
	})
}

func countFields(fields []field, names ...string) (count int) {
	for _, name := range names {
		if lookup(fields, name) != nil {
			count++
		}
	}
	return count
}

func textField(name, value string, line int) field {
	return field{name: name, value: &yaml.Node{Line: line, Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value}}
}
