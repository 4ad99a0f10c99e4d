package e2e

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/pkg/plan"
)

type outcome string

const (
	admitted outcome = "admitted" // without a word
	warned   outcome = "warned"
	denied   outcome = "denied"
)

// write is one object to apply or to delete.
type write struct {
	apply, delete, manager string
}

type answer struct {
	outcome outcome
	text    string
}

func (c *cluster) send(namespace string, w write, dryRun bool) answer {
	how := testcluster.Write{Namespace: namespace, FieldManager: w.manager, DryRun: dryRun}
	try, manifest := c.TryApply, w.apply
	if w.delete != "" {
		try, manifest = c.TryDelete, w.delete
	}
	switch warnings, err := try(how, manifest); {
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), `admission webhook "validate.preroll.dev" denied`):
		return answer{denied, err.Error()}
	case err != nil:
		return answer{"failed", err.Error()}
	case len(warnings) > 0:
		return answer{warned, strings.Join(warnings, "\n")}
	}
	return answer{outcome: admitted}
}

// expect makes dry runs until preroll's cache has caught up and gives the
// outcome. The write itself must then get the very same answer.
func (c *cluster) expect(t *testing.T, namespace string, w write, want outcome, mentions string) {
	t.Helper()
	var dry answer
	testcluster.Eventually(t, func(t *assert.CollectT) {
		dry = c.send(namespace, w, true)
		assert.Equal(t, want, dry.outcome, dry.text)
		assert.Contains(t, dry.text, mentions)
	})
	assert.Equal(t, dry, c.send(namespace, w, false))
}

type baseline struct {
	Files             map[string]entry
	Invalid, Rejected []entry
}

type entry struct{ Object plan.ObjectRef }

func published(b baseline) []entry { return slices.Collect(maps.Values(b.Files)) }
func invalid(b baseline) []entry   { return b.Invalid }
func rejected(b baseline) []entry  { return b.Rejected }

// awaitListed waits until a list of GET /baseline has the object.
func (r *replica) awaitListed(t *testing.T, list func(baseline) []entry, kind, namespace, name string) {
	t.Helper()
	testcluster.Eventually(t, func(t *assert.CollectT) {
		var b baseline
		require.NoError(t, json.Unmarshal([]byte(r.MustGet(t, "/baseline?namespace="+namespace)), &b))
		var listed []string
		for _, entry := range list(b) {
			listed = append(listed, entry.Object.Kind+" "+entry.Object.Name)
		}
		assert.Contains(t, listed, kind+" "+name)
	})
}
