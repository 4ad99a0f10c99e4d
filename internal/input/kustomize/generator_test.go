package kustomize

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALiteralAmongAGeneratorsFilesIsNotShown(t *testing.T) {
	for generator, want := range map[string]string{
		"files: [password=hunter2]": "move a KEY=value pair to literals",
		"envs: [PASSWORD=hunter2]":  "move a KEY=value pair to literals",
		"files: [missing.txt]":      "missing.txt",
	} {
		inFolder(t, map[string]string{"kustomization.yaml": "secretGenerator: [{name: db, " + generator + "}]"})
		_, err := Build(t.Context(), nil, ".")
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
