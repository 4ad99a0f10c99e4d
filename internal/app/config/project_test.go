package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const projectHeader = "apiVersion: preroll.dev/v1\nkind: Config\n"

func TestFaultsInAProjectFileNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"policies: [../policies]":                                 "leaves the repository",
		"clusters: [{server: a}]":                                 "needs a name",
		"clusters: [{name: a}, {name: a}]":                        "a second cluster",
		"clusters: [{name: a, state: b, context: c}]":             "keep either state or context",
		"clusters: [{name: a, kubeVersion: latest}]":              "is not a version",
		"clusters: [{name: a, label: {}}]":                        `unknown field "label"`,
		"repositories: [{url: a}]":                                "needs a url, and the path",
		"repositories: [{url: a, path: b, applications: [/etc]}]": "leaves the repository",
		"applications: [{metadata: {name: a}}]":                   "kind",
		"applications: [cart]":                                    "",
		"complete: perhaps":                                       "as true or false",
	} {
		_, err := Parse(ProjectFile, []byte(projectHeader+text), nil)
		assert.ErrorContains(t, err, ProjectFile+":3: ", text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAnApplicationKeepsItsLines(t *testing.T) {
	c, err := Parse(ProjectFile, []byte(projectHeader+`clusters: [{name: eu, kubeVersion: 1.30}]
applications:
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata: {name: cart}
`), nil)
	require.NoError(t, err)
	assert.Equal(t, "1.30", c.Clusters[0].KubeVersion)
	assert.Equal(t, 7, c.Applications[0].Document.Origin.Location("metadata.name").Line)
}
