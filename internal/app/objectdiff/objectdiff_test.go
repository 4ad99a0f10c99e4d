package objectdiff_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/app/objectdiff"
)

func TestAMaskedValueShowsThatItChanged(t *testing.T) {
	text := objectdiff.Text(
		[]byte(`{"kind":"Secret","stringData":{"a":"hunter2","b":"same-secret"}}`),
		[]byte(`{"stringData":{"b":"same-secret","a":"hunter3"},"kind":"Secret"}`))
	assert.Equal(t, "@@ -1,4 +1,4 @@\n kind: Secret\n stringData:\n-  a: ***\n+  a: *** (changed)\n   b: ***\n", text)
}

func TestANewObjectIsMaskedToo(t *testing.T) {
	text := objectdiff.Text(nil, []byte(`{"spec":{"containers":[{"image":"web:2","env":[{"name":"PASSWORD","value":"hunter2"}]}]}}`))
	assert.Contains(t, text, "image: web:2")
	assert.Contains(t, text, "value: ***\n")
	assert.NotContains(t, text, "hunter2")
}

func TestAnObjectThatNoClusterWouldStoreHasNoText(t *testing.T) {
	assert.Empty(t, objectdiff.Text(nil, []byte(`{"kind":"`+strings.Repeat("x", 2<<20)+`"}`)))
}

func TestDisagreement(t *testing.T) {
	for name, c := range map[string]struct {
		a, b, field string
		differs     bool
	}{
		"spelling":          {a: `{"a":1,"b":2}`, b: `{"b":2, "a":1}`},
		"default namespace": {a: `{"metadata":{"name":"a"}}`, b: `{"metadata":{"name":"a","namespace":"shop"}}`},
		"own labels":        {a: `{"metadata":{"labels":{"a":"1"}}}`, b: `{"metadata":{}}`},
		"one label":         {a: `{"metadata":{"labels":{"a":"1"}}}`, b: `{"metadata":{"labels":{"a":"2"}}}`, field: "metadata.labels.a", differs: true},
		"spec":              {a: `{"spec":{"replicas":1}}`, b: `{"spec":{}}`, field: "spec.replicas", differs: true},
	} {
		field, differs := objectdiff.Disagreement([]byte(c.a), []byte(c.b))
		assert.Equal(t, c.differs, differs, name)
		assert.EqualValues(t, c.field, field, name)
	}
}
