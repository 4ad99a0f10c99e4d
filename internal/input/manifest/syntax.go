package manifest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/preroll-dev/preroll/internal/base/squeeze"
)

// maxSearchBytes bounds the work of explaining a syntax error, for which a
// document is searched, and parsed again about 15 times.
const maxSearchBytes = 1 << 20

var (
	errSecondDocument = errors.New("a second document starts without a --- line, and kubectl would drop it")

	helmAction = regexp.MustCompile(`\{\{-?\s*(\$|/\*|(if|range|with|end|include|template|define|toYaml|tpl)\b)|\{\{[^}\n]*\.(Values|Release|Chart|Capabilities)\b`)
	// quotedCharacter matches where encoding/json repeats a part of a value.
	quotedCharacter = regexp.MustCompile(`^invalid (character '.+?'|escape sequence \S+)`)
	linePrefix      = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

// slips are what copying and merging leave in a file. The parser stumbles on
// them with messages about something else.
var slips = []struct {
	pattern    *regexp.Regexp
	cause, fix string
}{
	{regexp.MustCompile(`(?m)^<{7} `), "the file has an unresolved merge conflict", "resolve it and remove the markers"},
	{regexp.MustCompile("(?m)^```"), "the line is a Markdown code fence", "remove the fences around the manifest"},
	{regexp.MustCompile(`(?m)^(//|/\*)`), "neither YAML nor JSON has comments of this kind", "remove the comment"},
	{regexp.MustCompile(`(?m)^[ -]*([\w./-]+:)?\x{A0}`), "the line has a no-break space where YAML needs a plain one", "type the spaces again"},
	{regexp.MustCompile(`\r---`), "Kubernetes finds no document separator in lines that end with a bare CR", "save the file with LF or CRLF line ends"},
}

// tree parses the chunk. The root is nil if there are only comments.
func (c *chunk) tree() (*yaml.Node, *Error) { return c.treeUntil(context.Background()) }

func (c *chunk) treeUntil(ctx context.Context) (*yaml.Node, *Error) {
	if fault := c.sizeFault(); fault != nil {
		return nil, fault
	}
	var root *yaml.Node
	var err error
	if c.isJSON {
		root, err = jsonTree(c.text())
	} else {
		root, err = yamlTree(ctx, c.text())
	}
	if err != nil {
		return nil, c.syntaxFault(ctx, err)
	}
	return root, nil
}

// sizeFault refuses a document before its tree is built. Every value but the
// first follows a separator, so counting those bounds the tree.
func (c *chunk) sizeFault() *Error {
	const fix = "split the List: get one namespace at a time, or write each item as a document with kubectl get -o json | jq -c '.items[]'"
	if c.source.Len() > maxDocumentBytes {
		return explosive(c.fault(1, fmt.Sprintf("the document is larger than the limit of %d MiB", maxDocumentBytes>>20), fix))
	}
	if c.source.Len() <= maxValues {
		return nil
	}
	text, separators := c.text(), 0
	for _, separator := range []string{",", ":", "[", "{", "?", "- ", "-\t", "-\n", "-\r"} {
		separators += bytes.Count(text, []byte(separator))
	}
	if separators > maxValues {
		return explosive(c.fault(1, fmt.Sprintf("the document has more than the limit of %d values", maxValues), fix))
	}
	return nil
}

func yamlTree(ctx context.Context, text []byte) (root *yaml.Node, err error) {
	// The parser panics on states that it takes for impossible.
	defer func() {
		if recover() != nil {
			root, err = nil, errors.New("the parser gave up on this document")
		}
	}()
	decoder := yaml.NewDecoder(contextReader{ctx, bytes.NewReader(text)})
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, errSecondDocument
		default:
			root = document.Content[0]
		}
	}
}

// SyntaxError explains an error of the YAML parser in a file that is no manifest,
// such as the configuration.
func SyntaxError(name string, text []byte, err error) *Error {
	return (&chunk{file: name, source: squeeze.Plain(text), line: 1}).syntaxFault(context.Background(), err)
}

func (c *chunk) syntaxFault(ctx context.Context, err error) *Error {
	if fault := c.templateFault(); fault != nil {
		return fault
	}
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(c.head()); at != nil {
			return c.fault(lineAt(c.text(), at[1]-1), slip.cause, slip.fix)
		}
	}
	cause, fix := explainSyntax(linePrefix.ReplaceAllString(err.Error(), ""))
	start := bytes.TrimSpace(c.text())
	switch {
	case bytes.HasPrefix(start, []byte("%")):
		return c.fault(1, "Kubernetes does not accept YAML directives such as %YAML", "remove the line")
	case bytes.HasPrefix(start, []byte("{")) && bytes.HasPrefix(bytes.TrimSpace(start[1:]), []byte(`"`)):
		if fault := c.jsonFault(); fault != nil {
			return fault
		}
	}
	return c.fault(c.errorLine(ctx, err), "invalid YAML: "+cause, fix)
}

// templateFault recognises a Helm template that has not been rendered.
func (c *chunk) templateFault() *Error {
	at := helmAction.FindIndex(c.head())
	if at == nil {
		return nil
	}
	return helmFault(c.file, c.line+lineAt(c.text(), at[0])-1, "CHART")
}

func helmFault(file string, line int, chart string) *Error {
	return &Error{File: file, Line: line, Cause: "this is a Helm template, not a manifest", Fix: "render it first: helm template " + chart + " | preroll check -f -"}
}

// errorLine finds the first line by which the error has happened. The parser
// itself names the start of the enclosing block, which may be far above.
func (c *chunk) errorLine(ctx context.Context, err error) int {
	if len(c.text()) > maxSearchBytes {
		line := 1
		if match := linePrefix.FindStringSubmatch(err.Error()); match != nil {
			line, _ = strconv.Atoi(match[1])
		}
		return max(line, 1)
	}
	var ends []int
	end := 0
	for line := range bytes.Lines(c.text()) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, got := yamlTree(ctx, c.text()[:ends[i]])
		return got != nil && got.Error() == err.Error()
	})
}

func explainSyntax(problem string) (cause, fix string) {
	has := func(part string) bool { return strings.Contains(problem, part) }
	switch {
	case has("unknown anchor"): // The name is left out: it may be a password that starts with a star.
		return "an alias has no anchor before it in this document", "define the anchor in the same document, or quote a value that starts with *"
	case has("max depth"):
		return tooDeep()
	case has("tab character"), has("cannot start any token"):
		return problem, "indent with spaces, not tabs, and quote a value that starts with @, ` or %"
	case has("mapping values are not allowed"):
		return problem, `line the key up with its siblings, or quote a value that holds ": "`
	case has("end of stream"), has("document indicator"):
		return "a quoted string is never closed", "add the closing quote"
	case has("expected ',' or"), has("expected node content"):
		return problem, "close the bracket or brace, or add the missing comma"
	case has("escape"), has("hexdecimal"):
		return problem, `write \\ for a backslash, or use single quotes`
	case has("control characters"):
		return problem, "remove the control character; if this is binary data, pass YAML or JSON instead"
	case has("document start"), has("second document"):
		return problem, "separate documents with a --- line, and line up the top-level keys"
	}
	return problem, "check the indentation, colons and quotes of this line and the one before"
}

func tooDeep() (cause, fix string) {
	return fmt.Sprintf("the nesting is deeper than the limit of %d levels", maxDepth), "flatten it, and let no anchor contain its own alias"
}

// jsonFault describes why the chunk does not start with a JSON value, if so.
func (c *chunk) jsonFault() *Error {
	err := json.NewDecoder(bytes.NewReader(c.text())).Decode(&ignored{})
	var syntax *json.SyntaxError
	switch {
	case err == nil:
		return nil
	case !errors.As(err, &syntax):
		return c.fault(lineAt(c.text(), len(bytes.TrimRight(c.text(), " \t\r\n"))), "invalid JSON: it ends too early", "close every string, bracket and brace; the file may be cut short")
	case strings.Contains(err.Error(), "max depth"):
		cause, fix := tooDeep()
		return c.fault(lineAt(c.text(), int(syntax.Offset)), cause, fix)
	}
	return c.fault(lineAt(c.text(), max(int(syntax.Offset)-1, 0)), "invalid JSON: "+quotedCharacter.ReplaceAllString(err.Error(), "unexpected character"), "check the commas, quotes and braces here; JSON has no comments")
}

func (c *chunk) head() []byte { return c.text()[:min(len(c.text()), maxSearchBytes)] }
