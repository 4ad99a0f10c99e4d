package helm

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/preroll-dev/preroll/internal/base/parallel"
)

// Few renders lead to a finding, so none records where its lines came from. The
// first question about one renders the release again, with marks in the output.

// markStart and markEnd are noncharacters, which Unicode keeps for a program's own use.
const markStart, markEnd = "\uFDD0", "\uFDD1"

func mark(template, line int) string {
	return fmt.Sprintf("%s%d:%d%s", markStart, template, line, markEnd)
}

// tracing is what a release has worked out for its findings.
type tracing struct {
	mu   sync.Mutex
	done bool
	// run has the values as they were before any template edited them.
	run *run
	// lines has an entry for each line of each template's output.
	lines map[string][]outputLine
	// probes has the outputs that another value gave, by its path.
	probes map[string]map[string]string
}

// outputLine is a line of output, and the templates' lines that printed it.
type outputLine struct {
	text string
	// innermost is in a named template, if one printed the line. editable is the
	// same, unless that is outside the repository.
	innermost, editable templateLine
}

// templateLine is unknown if it has no template.
type templateLine struct {
	source
	line int
}

func (l templateLine) text() string {
	if l.template == nil {
		return ""
	}
	number := 0
	for text := range strings.Lines(string(l.template.text)) {
		if number++; number == l.line {
			return text
		}
	}
	return ""
}

// outputLine is called with the lock held. Lines count from 1.
func (r *release) outputLine(name string, line int) outputLine {
	if !r.tracing.done {
		r.tracing.done = true
		r.trace()
	}
	if lines := r.tracing.lines[name]; line >= 1 && line <= len(lines) {
		return lines[line-1]
	}
	return outputLine{}
}

func (r *release) trace() {
	r.tracing.run, _ = r.prepare() // It worked before.
	r.tracing.lines, r.tracing.probes = map[string][]outputLine{}, map[string]map[string]string{}
	missing := map[string][]outputLine{}
	for name, output := range r.rerun(metered, nil) {
		for text := range strings.SplitSeq(output, "\n") {
			r.tracing.lines[name] = append(r.tracing.lines[name], outputLine{text: text})
		}
		missing[name] = r.tracing.lines[name]
	}
	// A chart may parse what a named template prints, and the marks then change
	// the result. Its lines go to the templates that include it.
	for _, named := range []bool{true, false} {
		var marked []source
		outputs := r.rerun(func(s source) (*rewritten, error) {
			marked = append(marked, s)
			return rewrite(s.name, s.text, marking{len(marked), named})
		}, nil)
		for name, output := range outputs {
			if lines, wanted := missing[name]; wanted && attribute(lines, output, marked, !named) {
				delete(missing, name)
			}
		}
		if len(missing) == 0 {
			return
		}
	}
}

// rerun renders the release again, and gives nothing if that fails.
func (r *release) rerun(rewrite func(source) (*rewritten, error), edit func(values map[string]any)) map[string]string {
	ctx, cancel := context.WithTimeout(context.Background(), renderTimeout)
	defer cancel()
	output, _ := parallel.Await(ctx, func() (map[string]string, error) {
		p, err := r.prepare()
		if err != nil {
			return nil, err
		}
		if edit != nil {
			edit(p.values())
		}
		return p.execute(&budget{ctx: ctx}, rewrite)
	})
	return output
}

// attribute gives each line the last mark before its first character, and
// reports whether the marked output has the same lines. It goes by their keys
// and skips blank ones, since marks change a checksum and get in the way of trim.
func attribute(lines []outputLine, output string, marked []source, byCountAlone bool) bool {
	var found []outputLine
	var current outputLine
	for text := range strings.SplitSeq(output, "\n") {
		var line outputLine
		for {
			before, rest, isMarked := strings.Cut(text, markStart)
			if line.text == "" && strings.TrimSpace(before) != "" {
				line = current
			}
			if line.text != "" || strings.TrimSpace(before) != "" {
				line.text += before
			}
			if !isMarked {
				break
			}
			var inside string
			var template, number int
			inside, text, _ = strings.Cut(rest, markEnd)
			if _, err := fmt.Sscanf(inside, "%d:%d", &template, &number); err == nil && template >= 1 && template <= len(marked) {
				if current.innermost = (templateLine{marked[template-1], number}); current.innermost.chart.editable {
					current.editable = current.innermost
				}
			}
		}
		if line.text != "" {
			found = append(found, line)
		}
	}
	var filled []int
	for i, line := range lines {
		if strings.TrimSpace(line.text) != "" {
			filled = append(filled, i)
		}
	}
	if len(filled) != len(found) {
		return false
	}
	for i, at := range filled {
		if !byCountAlone && keyOf(lines[at].text) != keyOf(found[i].text) {
			return false
		}
	}
	for i, at := range filled {
		lines[at].innermost, lines[at].editable = found[i].innermost, found[i].editable
	}
	return true
}

func keyOf(line string) string {
	key, _, _ := strings.Cut(line, ":")
	return strings.TrimSpace(key)
}
