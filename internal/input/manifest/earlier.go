package manifest

import (
	"bytes"
	"hash/maphash"
)

// earlier finds documents by their text. A change repeats most of its base word for
// word, and parsing costs a hundred times more than comparing. The zero value is empty.
type earlier struct {
	seed   maphash.Seed
	byText map[uint64]*Document
}

func newEarlier(documents []Document) earlier {
	e := earlier{seed: maphash.MakeSeed(), byText: make(map[uint64]*Document, len(documents))}
	for i := range documents {
		if origin := documents[i].Origin; origin != nil && origin.chunk.portable && !origin.built && origin.traced == nil {
			e.byText[maphash.Bytes(e.seed, origin.chunk.text())] = &documents[i]
		}
	}
	return e
}

// read returns what parsing the chunk would, if an earlier document has the same text.
func (e earlier) read(c *chunk) (result parsed, found bool) {
	if len(e.byText) == 0 {
		return parsed{}, false
	}
	twin := e.byText[maphash.Bytes(e.seed, c.text())]
	if twin == nil || twin.Origin.chunk.isJSON != c.isJSON || !bytes.Equal(twin.Origin.chunk.text(), c.text()) {
		return parsed{}, false
	}
	doc := *twin
	doc.Origin, c.source, c.portable = &Origin{file: c.file, chunk: c}, twin.Origin.chunk.source, true
	return parsed{manifest: true, documents: []Document{doc}}, true
}

// isPortable reports whether a chunk is one object that reads the same in any file and
// on any line. One without a name may be Helm values, depending on the file's name.
func (p parsed) isPortable() bool {
	if len(p.documents) != 1 || len(p.faults) > 0 {
		return false
	}
	doc := p.documents[0]
	return doc.Name != "" && !doc.Encrypted && len(doc.Repeats) == 0 && len(doc.Origin.path) == 0
}
