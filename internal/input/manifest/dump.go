package manifest

import (
	"bytes"
	"context"

	"go.yaml.in/yaml/v3"
)

// dumpFromBytes is the size from which a List is worth reading item by item.
const dumpFromBytes = 1 << 20

// read finds the objects in a chunk, where aliases may add allowance bytes. A
// large List is first tried item by item, which needs no tree of the whole and
// uses all cores. That fails if, say, an alias reaches across items.
func (c *chunk) read(ctx context.Context, allowance int) parsed {
	if !c.isJSON && len(c.text) >= dumpFromBytes {
		if items := c.cutList(); len(items) > 0 {
			if result := readChunks(ctx, c.file, items, allowance); len(result.faults) == 0 || c.sizeFault() != nil {
				return result
			}
		}
	}
	return c.objects(ctx, allowance)
}

// cutList cuts a List that is laid out as `kubectl get -o yaml` does it, with
// each item's dash in the first column. It returns nothing for any other chunk.
func (c *chunk) cutList() (items []*chunk) {
	const key = "\nitems:"
	keyAt := bytes.Index(c.text, []byte(key))
	if c.isItem || keyAt < 0 {
		return nil
	}
	after, body, _ := bytes.Cut(c.text[keyAt+len(key):], []byte("\n"))
	if len(bytes.TrimSpace(after)) > 0 || !bytes.HasPrefix(body, []byte("- ")) {
		return nil
	}
	head := c.text[:len(c.text)-len(body)]
	keyLine := bytes.Count(head, []byte("\n"))
	start, end, line := 0, 0, c.line+keyLine
	for current := range bytes.Lines(body) {
		if bytes.HasPrefix(current, []byte("- ")) {
			if len(items) == maxDocuments {
				return nil
			}
			start, items = end, append(items, &chunk{file: c.file, line: line, isItem: true})
		} else if bytes.IndexByte([]byte(" #\r\n"), current[0]) < 0 {
			break
		}
		end, line = end+len(current), line+1
		items[len(items)-1].text = body[start:end]
	}
	if !isEmptyList(append(bytes.Clone(head), body[end:]...), keyLine) {
		return nil
	}
	return items
}

// isEmptyList confirms that what was cut out were the items of a List.
func isEmptyList(text []byte, itemsLine int) bool {
	rest := &chunk{text: text}
	root, _ := rest.tree() // A fault is reported when the whole is parsed.
	if root == nil || root.Kind != yaml.MappingNode {
		return false
	}
	fields := (&outline{chunk: rest}).fields(root)
	items := lookup(fields, "items")
	return items != nil && isNull(items) && items.Line == itemsLine &&
		lookupText(fields, "kind") == "List" && lookupText(fields, "apiVersion") == "v1"
}
