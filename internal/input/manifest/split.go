package manifest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/preroll-dev/preroll/internal/base/squeeze"
	"github.com/preroll-dev/preroll/internal/base/textfile"
)

// chunk is the text of one YAML document or JSON value.
type chunk struct {
	file string
	// source is compressed once the chunk of a large file has been read.
	source squeeze.Text
	// line and indent place its first byte in the file: its line from
	// 1, and the characters before it on that line.
	line, indent int
	isJSON       bool
	// portable is set by reading the chunk. See parsed.isPortable.
	portable bool

	once   sync.Once
	cached *outline
}

func (c *chunk) text() []byte { return c.source.Bytes() }

// fault describes a problem on a line of the chunk, counted from 1.
func (c *chunk) fault(line int, cause, fix string) *Error {
	return &Error{File: c.file, Line: c.line + line - 1, Cause: cause, Fix: fix}
}

// decodeText returns data as UTF-8, also where it refuses it as binary.
func decodeText(name string, data []byte) ([]byte, *Error) {
	const fix = "pass YAML or JSON saved as UTF-8, or as UTF-16 with a byte order mark"
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, &Error{File: name, Line: 1, Cause: "the text cannot be decoded: " + err.Error(), Fix: fix}
	}
	if at := bytes.IndexByte(data, 0); at >= 0 {
		return data, &Error{File: name, Line: lineAt(data, at), Cause: "this is binary data (it holds a NUL byte), not text", Fix: fix}
	}
	return data, nil
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}

// split cuts a stream into documents. Text that opens with a brace is JSON for
// as long as it parses; kubectl falls back to YAML up to the second value.
func split(ctx context.Context, name string, text []byte) ([]*chunk, *Error) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return splitYAML(name, text, 1)
	}
	var chunks []*chunk
	decoder := json.NewDecoder(contextReader{ctx, bytes.NewReader(text)})
	start, line, indent := 0, 1, 0
	for {
		err := decoder.Decode(&ignored{})
		if errors.Is(err, io.EOF) {
			return chunks, nil
		}
		if err != nil {
			return splitAfterJSON(chunks, &chunk{file: name, source: squeeze.Plain(text[start:]), line: line})
		}
		if len(chunks) == maxDocuments {
			return nil, tooManyDocuments(name, line)
		}
		value := text[start:decoder.InputOffset()]
		chunks = append(chunks, &chunk{file: name, source: squeeze.Plain(value), line: line, indent: indent, isJSON: true})
		start += len(value)
		if last := bytes.LastIndexByte(value, '\n'); last >= 0 {
			line += bytes.Count(value, []byte("\n"))
			value, indent = value[last+1:], 0
		}
		indent += utf8.RuneCount(value)
	}
}

func tooManyDocuments(name string, line int) *Error {
	return &Error{File: name, Line: line, Cause: fmt.Sprintf("the input has more than the limit of %d documents", maxDocuments), Fix: "split it into several files", Explosive: true}
}

// ignored lets a json.Decoder check and delimit a value without building it.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// splitAfterJSON deals with the rest of a stream that stopped being JSON.
func splitAfterJSON(chunks []*chunk, rest *chunk) ([]*chunk, *Error) {
	if len(chunks) > 1 {
		return nil, rest.jsonFault()
	}
	more, fault := splitYAML(rest.file, rest.text(), rest.line)
	return append(chunks, more...), fault
}

// splitYAML cuts at every line that starts with three dashes, as kubectl does
// before it parses, so anchors do not reach from one document to the next.
func splitYAML(name string, text []byte, line int) ([]*chunk, *Error) {
	var chunks []*chunk
	start, startLine, offset := 0, line, 0
	emit := func() {
		if body := text[start:offset]; len(bytes.TrimSpace(body)) > 0 && !isHelmProgress(body) {
			chunks = append(chunks, &chunk{file: name, source: squeeze.Plain(body), line: startLine})
		}
	}
	for current := range bytes.Lines(text) {
		if rest, ok := bytes.CutPrefix(current, []byte("---")); ok {
			if rest = bytes.TrimSpace(rest); len(rest) > 0 && rest[0] != '#' {
				return nil, &Error{File: name, Line: line, Cause: "Kubernetes allows only a comment after the document separator ---", Fix: "put --- on a line of its own, ended by LF or CRLF"}
			}
			if emit(); len(chunks) > maxDocuments {
				return nil, tooManyDocuments(name, line)
			}
			start, startLine = offset+len(current), line+1
		}
		offset += len(current)
		line++
	}
	emit()
	return chunks, nil
}
