package helm

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// maxFaults keeps one mistake in a loop from filling the screen.
const maxFaults = 10

// Document is one object of a release.
type Document struct {
	manifest.Document
	// Hooks are the events in its helm.sh/hook annotation, in lower case.
	Hooks []string
	// CRD marks an object from a crds folder.
	CRD bool
}

// IsTest reports whether only `helm test` creates the object.
func (d Document) IsTest() bool {
	return len(d.Hooks) > 0 && !slices.ContainsFunc(d.Hooks, func(event string) bool { return event != "test" && event != "test-success" })
}

// collector reads the engine's output.
type collector struct {
	*release
	documents []Document
	faults    []error
	// size counts the bytes of JSON, which aliases can make far more than were printed.
	size int
}

func (c *collector) addOutput(ctx context.Context, name string, from partTemplate, output string) {
	for first, text := range pieces(output) {
		t := tracer{c.release, name, from.source, from.prefix, first}
		for _, document := range c.parse(ctx, from.chart.path(from.name), text, t.fault) {
			hooks, known := hooksOf(document, text)
			if !known {
				continue // Helm drops it.
			}
			document.Origin = document.Origin.Traced(t.file(), t.locate)
			for i, repeat := range document.Repeats {
				document.Repeats[i].EarlierLine = t.templateLine(repeat.EarlierLine).line
			}
			c.documents = append(c.documents, Document{Document: document, Hooks: hooks})
		}
	}
}

func (c *collector) addCRDs(ctx context.Context, chart *Chart, file *common.File) {
	placed := func(fault *manifest.Error) *manifest.Error { return c.editable(chart.editable, fault) }
	for _, document := range c.parse(ctx, chart.path(file.Name), string(file.Data), placed) {
		if definition := c.options.Definition; !chart.editable && definition.Origin != nil {
			document.Origin = document.Origin.Traced(definition.Origin.File(), func(manifest.Printed) (string, int, int) {
				at := definition.position()
				return at.file, at.line, at.column
			})
		}
		c.documents = append(c.documents, Document{Document: document, CRD: true})
	}
}

func (c *collector) parse(ctx context.Context, file, text string, place func(*manifest.Error) *manifest.Error) []manifest.Document {
	if len(c.faults) >= maxFaults || c.size > maxOutputBytes || ctx.Err() != nil {
		return nil
	}
	set, err := manifest.ParseFiles(ctx, []manifest.File{{Name: file, Data: []byte(text)}})
	for _, document := range set.Documents {
		c.size += len(document.JSON)
	}
	if c.size > maxOutputBytes {
		err = explosive(file, fmt.Sprintf("the objects are larger than the limit of %d MiB", maxOutputBytes>>20), "split the chart into several releases")
	}
	if err != nil && ctx.Err() == nil {
		c.faults = append(c.faults, place(asFault(err)))
	}
	return set.Documents
}

// pieces cuts output into documents as Helm does, each with the number of its
// first line. Helm cuts at any line that starts with ---, whatever follows, and
// trims each piece's start; charts rely on both.
func pieces(output string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		rest := strings.TrimPrefix(strings.TrimLeftFunc(output, unicode.IsSpace), "---")
		line := 1 + strings.Count(output[:len(output)-len(rest)], "\n")
		for piece := range strings.SplitSeq(rest, "\n---") {
			text := strings.TrimLeftFunc(piece, unicode.IsSpace)
			first := line + strings.Count(piece[:len(piece)-len(text)], "\n")
			if text != "" && !yield(first, text+"\n") {
				return
			}
			line += strings.Count(piece, "\n") + 1
		}
	}
}

// hooksOf also reports whether Helm knows each of the events.
func hooksOf(document manifest.Document, text string) (events []string, known bool) {
	const key = "helm.sh/hook"
	if !strings.Contains(text, key) {
		return nil, true
	}
	var object struct {
		Metadata struct {
			Annotations map[string]any `json:"annotations"`
		} `json:"metadata"`
	}
	_ = json.Unmarshal(document.JSON, &object) // Metadata of another shape is a finding later.
	list, isHook := object.Metadata.Annotations[key].(string)
	if !isHook {
		return nil, true
	}
	for event := range strings.SplitSeq(list, ",") {
		event = strings.ToLower(strings.TrimSpace(event))
		switch event {
		case "pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete", "pre-rollback", "post-rollback", "test", "test-success":
			events = append(events, event)
		default:
			return nil, false
		}
	}
	return events, true
}
