package kustomize

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// editLog finds the line that gave a field a value which no manifest spells: one
// of a JSON patch, of a patch inside a kustomization, or of images or replicas.
// It reads them only when a finding asks.
type editLog struct {
	edits Edits
	// kustomizations come with the outermost first, whose edits are the last.
	kustomizations []loggedKustomization
}

type loggedKustomization struct {
	file manifest.File
	// patchFiles are by their paths, as it spells them.
	patchFiles map[string]manifest.File
}

type position struct {
	file         string
	line, column int
}

// subject is a field of a built object.
type subject struct {
	manifest.Printed
	kind string
	// names are those that the object has in its file and as built.
	names []string
}

func (log *editLog) tracer(kind string, names ...string) manifest.Tracer {
	return func(field manifest.Printed) (string, int, int) {
		s := subject{field, kind, names}
		at := log.inEdits(s)
		for i := 0; at.line == 0 && i < len(log.kustomizations); i++ {
			at = log.kustomizations[i].find(s)
		}
		return at.file, at.line, at.column
	}
}

func (log *editLog) inEdits(s subject) position {
	origin := log.edits.Origin
	at := func(field plan.FieldPath) position {
		location := origin.Location(field)
		file, line, column := location.File, location.Line, location.Column
		return position{file, line, column}
	}
	if setting := s.settingIn(log.edits); setting != "" {
		return at(log.edits.Field.Child(setting))
	}
	for _, image := range slices.Backward(log.edits.Images) {
		if image.Field != "" && s.isImage(image) {
			return at(image.Field)
		}
	}
	for _, replicas := range log.edits.Replicas {
		if replicas.Field != "" && s.isReplicas(replicas.Name, strconv.FormatInt(replicas.Count, 10)) {
			return at(replicas.Field)
		}
	}
	for _, patch := range slices.Backward(log.edits.Patches) {
		if node := s.inPatch([]byte(patch.Patch), patch.Target); node != nil && patch.Field != "" {
			text := patch.Field.Child("patch")
			return at(text).inText(node, origin.IsLiteralBlock(text))
		}
	}
	return position{}
}

// inText moves from the key of a string to a node of the YAML in it.
func (p position) inText(node *yaml.Node, isLiteralBlock bool) position {
	if isLiteralBlock { // A block is indented by two as a rule.
		p.line, p.column = p.line+node.Line, p.column+1+node.Column
	}
	return p
}

func (k loggedKustomization) find(s subject) position {
	top := treeOf(k.file.Data)
	at := func(node *yaml.Node) position { return position{k.file.Name, node.Line, node.Column} }
	for _, entry := range slices.Backward(field(top, "images").Content) {
		text := func(key string) string { return field(entry, key).Value }
		if s.isImage(Image{Name: text("name"), NewName: text("newName"), NewTag: text("newTag"), Digest: text("digest")}) {
			return at(entry)
		}
	}
	for _, entry := range field(top, "replicas").Content {
		if s.isReplicas(field(entry, "name").Value, field(entry, "count").Value) {
			return at(entry)
		}
	}
	for _, entry := range slices.Backward(slices.Concat(field(top, "patches").Content, field(top, "patchesJson6902").Content)) {
		var target *Selector
		if selector := field(entry, "target"); selector.Kind == yaml.MappingNode {
			target = &Selector{Kind: field(selector, "kind").Value, Name: field(selector, "name").Value}
		}
		text, file := field(entry, "patch"), k.patchFiles[field(entry, "path").Value]
		if node := s.inPatch([]byte(text.Value), target); node != nil {
			return position{k.file.Name, text.Line, entry.Column}.inText(node, text.Style&yaml.LiteralStyle != 0)
		}
		if node := s.inPatch(file.Data, target); node != nil {
			return position{file.Name, node.Line, node.Column}
		}
	}
	return position{}
}

// settingIn returns kustomize's name for the simple edit that sets the field, or "".
func (s subject) settingIn(edits Edits) string {
	if len(s.Path) < 2 || s.Value == "" {
		return ""
	}
	switch parent, key := s.Path[len(s.Path)-2], s.Path[len(s.Path)-1]; {
	case parent == "metadata" && key == "namespace" && s.Value == edits.Namespace:
		return "namespace"
	case parent == "annotations" && s.Value == edits.Annotations[key]:
		return "commonAnnotations"
	case slices.Contains([]string{"labels", "matchLabels", "selector"}, parent) && s.Value == edits.Labels.Pairs[key]:
		return "commonLabels"
	}
	return ""
}

func (s subject) isImage(image Image) bool {
	set := func(value string) string { return strings.TrimPrefix(value, Keep) }
	name := cmp.Or(set(image.NewName), image.Name)
	rest, named := strings.CutPrefix(s.Value, name)
	named = named && (rest == "" || rest[0] == ':' || rest[0] == '@') || image.NewName == Keep && strings.Contains(s.Value, path.Base(name)+":")
	return named && len(s.Path) > 0 && s.Path[len(s.Path)-1] == "image" && strings.HasSuffix(s.Value, cmp.Or(set(image.Digest), set(image.NewTag)))
}

func (s subject) isReplicas(name, count string) bool {
	return slices.Equal(s.Path, []string{"spec", "replicas"}) && s.Value == count && slices.Contains(s.names, name)
}

// inPatch returns the node of a patch that sets the field, or nil. It looks at
// no labels: that the patch has the field's very value is evidence enough.
func (s subject) inPatch(text []byte, target *Selector) *yaml.Node {
	patch := treeOf(text)
	if target == nil {
		target = &Selector{Kind: field(patch, "kind").Value, Name: regexp.QuoteMeta(field(field(patch, "metadata"), "name").Value)}
	}
	if !matches(target.Kind, s.kind) || !matches(target.Name, s.names...) {
		return nil
	}
	if patch.Kind != yaml.SequenceNode {
		return s.inValue(nil, patch, s.Path, false)
	}
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, operation := range slices.Backward(patch.Content) {
		steps := strings.Split(field(operation, "path").Value, "/")[1:]
		if len(steps) > len(s.Path) || field(operation, "op").Value == "test" || !slices.EqualFunc(steps, s.Path[:len(steps)], func(step, own string) bool {
			return step == "-" && s.Scalar || unescape.Replace(step) == own
		}) {
			continue
		}
		if value := field(operation, "value"); value.Line > 0 {
			if node := s.inValue(value, value, s.Path[len(steps):], true); node != nil {
				return node
			}
		}
	}
	return nil
}

// inValue follows the rest of the field's path from a value, which key introduces.
// whole is whether the value replaces the object's, rather than merges into it.
func (s subject) inValue(key, value *yaml.Node, rest []string, whole bool) *yaml.Node {
	if len(rest) == 0 {
		if s.Scalar && value.Value == s.Value || !s.Scalar && (whole || s.Unknown) {
			return key
		}
		return nil
	}
	for i, child := range value.Content {
		var found *yaml.Node
		switch merges := field(child, "name").Line > 0; {
		case value.Kind == yaml.MappingNode && i%2 == 0 && child.Value == rest[0]:
			found = s.inValue(child, value.Content[i+1], rest[1:], whole)
		case value.Kind != yaml.SequenceNode:
		case merges && !whole: // A list that merges by name has another order.
			found = s.inValue(child, child, rest[1:], false)
		case strconv.Itoa(i) == rest[0]:
			found = s.inValue(child, child, rest[1:], true)
		}
		if found != nil {
			return found
		}
	}
	return nil
}

func matches(pattern string, names ...string) bool {
	expression, err := regexp.Compile("^(?:" + pattern + ")$")
	return pattern == "" || err == nil && slices.ContainsFunc(names, expression.MatchString)
}

// log notes a kustomization whose patches have been loaded.
func (r *recorder) log(l *layer) {
	logged := loggedKustomization{manifest.File{Name: l.file.name, Data: l.file.data}, map[string]manifest.File{}}
	for _, patch := range slices.Concat(l.settings.Patches, l.settings.PatchesJson6902) { //nolint:staticcheck // Kustomize still reads them.
		if patch.Path == "" {
			continue
		}
		if in := r.inputs[r.fileIn(l.folder, filepath.Join(l.folder, patch.Path))]; in != nil {
			logged.patchFiles[patch.Path] = manifest.File{Name: in.name, Data: in.data}
		}
	}
	if r.remotes.cloneOf(l.folder) == "" {
		r.editLog.kustomizations = append(r.editLog.kustomizations, logged)
	}
}
