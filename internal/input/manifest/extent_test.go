package manifest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/pkg/plan"
)

func TestALocationSpansItsField(t *testing.T) {
	for _, test := range []struct{ body, field, want string }{
		{"replicas: -1  # oops", "replicas", "replicas: -1"},
		{"steps:\n- {setWeight: 120, pause: {}}", "steps[0].setWeight", "setWeight: 120"},
		{"steps:\n- {setWeight: 120, pause: {}}", "steps[0].pause", "pause: {}"},
		{"steps: [{pause: {duration: 1s }}]", "steps[0].pause", "pause: {duration: 1s }"},
		{"steps:\n- setWeight: 1\n  pause: {}\n- setWeight: 2", "steps[0]", "setWeight: 1\n  pause: {}"},
		{"steps:\n- setWeight: 1\n  pause: {}", "steps[0].missing", "setWeight: 1"},
		{"spec:\n  replicas: 1", "spec.missing", "spec:"},
		{"spec:\n  replicas: 1", "", "apiVersion: v1"},
		{"a: {é: 1, image: \"café\", b: 2}", "a.image", `image: "café"`},
		{"a: &n 1\nreplicas: *n\nb: 2", "replicas", "replicas: *n"},
		// The length of a private value is private too.
		{"env:\n- value: hunter2", "env[0].value", "value:"},
		{"env: [{value: hunter2, name: A}]", "env[0]", "{value:"},
		{"env:\n- name: A\n  value: hunter2", "env[0]", "name: A\n  value:"},
	} {
		text := header + test.body
		docs, err := Parse("in.yaml", []byte(text))
		require.NoError(t, err)
		at := docs[0].Origin.Location(plan.FieldPath(test.field))
		require.GreaterOrEqual(t, at.EndLine, at.Line, test.body)
		lines := strings.Split(text, "\n")[at.Line-1 : at.EndLine]
		lines[len(lines)-1] = string([]rune(lines[len(lines)-1])[:at.EndColumn-1])
		assert.Equal(t, test.want, string([]rune(strings.Join(lines, "\n"))[at.Column-1:]), test.body)
	}
}

func TestAMaskedItemHasNoEnd(t *testing.T) {
	docs, err := Parse("in.yaml", []byte(header+"env:\n- A=hunter2"))
	require.NoError(t, err)
	at := docs[0].Origin.Location("env[0]")
	assert.Equal(t, []int{4, 3, 0, 0}, []int{at.Line, at.Column, at.EndLine, at.EndColumn})
}
