package conformance

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/stores"
)

// The cases run on files, and a server packs what it reads from a cluster. So each is
// judged on both forms of its state, and its proposal is rendered in both.
func TestAPackedStateGivesTheSameVerdicts(t *testing.T) {
	var paths []string
	for _, folder := range []string{"argo", "deployment", "flagger", "kruise", "kubevela"} {
		cases, err := filepath.Glob("testdata/" + folder + "/*.txtar")
		require.NoError(t, err)
		paths = append(paths, cases...)
	}
	p, packed := ruletest.Pipeline(t), 0
	both := func(yaml string) (objects []*stores.Object, plain, small *stores.Snapshot) {
		objects, twins := ruletest.Objects(t, p, yaml), ruletest.Objects(t, p, yaml)
		for _, o := range twins {
			if value := o.Value; o.Kind.Pack != nil {
				if o.Kind.Pack(o, new(stores.Pool)); o.Value != value {
					packed++
				}
			}
		}
		return objects, stores.NewSnapshot(objects...), stores.NewSnapshot(twins...)
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		require.NoError(t, err)
		files := map[string]string{}
		for _, file := range archive.Files {
			files[file.Name] = string(file.Data)
		}
		change := ruletest.Scenario{Apply: files["proposal.yaml"], Delete: files["delete.yaml"]}
		_, plain, small := both(files["state.yaml"])
		assert.Equal(t, ruletest.JudgeOn(t, p, plain, change), ruletest.JudgeOn(t, p, small, change), path)

		objects, plain, small := both(ruletest.Join(files["state.yaml"], change.Apply))
		for _, o := range objects {
			want, _ := p.Render(plain, o.Key)
			got, err := p.Render(small, o.Key)
			require.NoError(t, err)
			assert.Equal(t, want.Content(), got.Content(), path)
		}
	}
	assert.Greater(t, packed, len(paths))
}
