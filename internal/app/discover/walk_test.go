package discover_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const here = "https://git.example/shop/deploy.git"

// folders is a sync tool whose objects of kind App apply the files of a folder. It
// replaces $VALUE by the value in the object that they name, and $NAME by their name.
type folders struct {
	mu       sync.Mutex
	rendered []string
}

func (f *folders) Roots(_ context.Context, scope *discover.Scope) (roots []*discover.Application, _ error) {
	for _, document := range scope.Written("test.example", "App") {
		roots = append(roots, f.Define(scope, nil, document))
	}
	return roots, nil
}

func (f *folders) Define(_ *discover.Scope, _ *discover.Application, document manifest.Document) *discover.Application {
	var app struct{ URL, Revision, Path, FromKind, From string }
	if document.Kind != "App" || json.Unmarshal(document.JSON, &app) != nil {
		return nil
	}
	render := func(ctx context.Context, scope *discover.Scope) (out discover.Output, err error) {
		f.mu.Lock()
		f.rendered = append(f.rendered, document.Name)
		f.mu.Unlock()
		if document.Origin == nil {
			return out, fmt.Errorf("%s has no origin", document.Name)
		}
		var from struct{ Data struct{ Value string } }
		if source, found := scope.Object("", app.FromKind, "", app.From); found {
			_ = json.Unmarshal(source.JSON, &from)
		}
		files, err := scope.Source(ctx, app.URL, app.Revision, app.Path)
		if err != nil {
			return out, err
		}
		entries, err := fs.ReadDir(files, app.Path)
		for _, entry := range entries {
			name := path.Join(app.Path, entry.Name())
			text, _ := fs.ReadFile(files, name)
			documents, err := manifest.Parse(name, []byte(strings.NewReplacer("$VALUE", from.Data.Value, "$NAME", document.Name).Replace(string(text))))
			if err != nil {
				return out, err
			}
			out.Documents = append(out.Documents, documents...)
		}
		return out, err
	}
	return &discover.Application{ID: document.Name, Name: document.Name, Definition: document, Render: render}
}

func app(name, path string, more ...string) string {
	return fmt.Sprintf("apiVersion: test.example/v1\nkind: App\nmetadata: {name: %s}\nurl: %s\npath: %s\n%s\n", name, here, path, strings.Join(more, "\n"))
}

func object(kind, name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s}\ndata: {value: '%s'}\n", kind, name, value)
}

type files map[string]string

// walk returns the applications by name, and the names of those that it rendered.
func (f files) walk(t *testing.T, options discover.Options) (map[string]*discover.Rendered, []string) {
	tool, tree := &folders{}, fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if options.Tools = []discover.Tool{tool}; options.URLs == nil {
		options.URLs = []string{"git@git.example:shop/deploy"}
	}
	found, err := discover.Walk(t.Context(), tree, options)
	require.NoError(t, err)
	byName := map[string]*discover.Rendered{}
	for _, a := range found {
		require.NotContains(t, byName, a.Name)
		byName[a.Name] = a
	}
	return byName, slices.Sorted(slices.Values(tool.rendered))
}

func shop() files {
	return files{
		"root.yaml": app("root", "apps"), "apps/a.yaml": app("a", "a"), "apps/b.yaml": app("b", "b"),
		"a/map.yaml": object("ConfigMap", "a", "1"), "b/map.yaml": object("ConfigMap", "b", "1"),
	}
}

func TestOnlyWhatChangedIsRenderedAgain(t *testing.T) {
	for name, edit := range map[string]func(files){
		"a file":          func(f files) { f["b/map.yaml"] = object("ConfigMap", "b", "2") },
		"a folder's list": func(f files) { f["b/new.yaml"] = object("ConfigMap", "new", "1") },
	} {
		f, options := shop(), discover.Options{Cache: &discover.Cache{}}
		before, _ := f.walk(t, options)
		edit(f)
		after, rendered := f.walk(t, options)
		assert.Equal(t, []string{"b"}, rendered, name)
		assert.True(t, before["a"].SameInputs(after["a"]), name)
		assert.False(t, before["b"].SameInputs(after["b"]), name)
	}
}

func TestTheDiskSparesRendersAndOriginsComeBack(t *testing.T) {
	f, dir := shop(), t.TempDir()
	delete(f, "apps/b.yaml")
	f["apps/b.yaml"] = app("$NAME-b", "b") // Only its parent gives it a name.
	f.walk(t, discover.Options{Cache: discover.OpenCache(dir, "1")})
	found, rendered := f.walk(t, discover.Options{Cache: discover.OpenCache(dir, "1")})
	assert.Empty(t, rendered)
	traced := found["root-b"].Traced(t.Context())
	require.NoError(t, traced.Err)
	assert.Equal(t, "b/map.yaml", traced.Documents[0].Origin.File())
	assert.Equal(t, "apps/b.yaml", traced.File())

	_, rendered = f.walk(t, discover.Options{Cache: discover.OpenCache(dir, "another program")})
	assert.Contains(t, rendered, "a")
}

func TestTheDiskHoldsNoSecretAndSurvivesDamage(t *testing.T) {
	f, dir := shop(), t.TempDir()
	f["a/secret.yaml"], f["apps/b.yaml"], f["b/map.yaml"] = object("Secret", "s", "hunter2"), app("b", "b", "fromKind: Secret", "from: s"), object("ConfigMap", "b", "$VALUE")
	for run := range 3 {
		found, _ := f.walk(t, discover.Options{Cache: discover.OpenCache(dir, "")})
		assert.Contains(t, string(found["b"].Documents[0].JSON), "hunter2")
		entries, err := filepath.Glob(filepath.Join(dir, "*", "*"))
		require.NoError(t, err)
		require.Greater(t, len(entries), 2)
		for _, entry := range entries {
			data, err := os.ReadFile(entry)
			require.NoError(t, err)
			assert.NotContains(t, string(data), "hunter2")
			info, err := os.Stat(entry)
			require.NoError(t, err)
			assert.Zero(t, info.Mode().Perm()&0o077)
			if run == 1 {
				require.NoError(t, os.WriteFile(entry, data[:len(data)/2], 0o600))
			}
		}
	}
}

func TestALookUpGetsWhatASiblingRenders(t *testing.T) {
	f := shop()
	f["apps/a.yaml"], f["a/map.yaml"] = app("a", "a", "fromKind: ConfigMap", "from: b"), object("ConfigMap", "a", "got $VALUE")
	found, _ := f.walk(t, discover.Options{})
	assert.Contains(t, string(found["a"].Documents[0].JSON), "got 1")
}

func TestCyclesEnd(t *testing.T) {
	found, _ := files{"apps/root.yaml": app("root", "apps"), "apps/twin.yaml": app("twin", "apps")}.walk(t, discover.Options{})
	assert.Len(t, found, 2)

	found, _ = files{"root.yaml": app("root", "apps"), "apps/next.yaml": app("x$NAME", "apps")}.walk(t, discover.Options{})
	var failures []string
	for _, a := range found {
		if a.Err != nil {
			failures = append(failures, a.Err.Error())
		}
	}
	require.Len(t, failures, 1)
	assert.Contains(t, failures[0], "nested deeper than the limit")

	tree := fstest.MapFS{
		"app.yaml":   {Data: []byte(app("a", "a", "fromKind: ConfigMap", "from: a"))},
		"a/map.yaml": {Data: []byte(object("ConfigMap", "a", "x$VALUE"))},
	}
	_, err := discover.Walk(t.Context(), tree, discover.Options{Tools: []discover.Tool{&folders{}}, URLs: []string{here}})
	assert.ErrorContains(t, err, "still change after")
}

func TestWhichSourcesAreThisCheckout(t *testing.T) {
	other := strings.Replace(app("other", "a"), "shop/deploy", "vendor/charts", 1)
	for name, c := range map[string]struct {
		app      string
		urls     []string
		branches discover.Branches
		here     bool
	}{
		"no revision":         {app: app("x", "a"), here: true},
		"the target":          {app: app("x", "a", "revision: refs/heads/prod"), branches: discover.Branches{Target: "prod", Default: "main"}, here: true},
		"another branch":      {app: app("x", "a", "revision: prod"), branches: discover.Branches{Target: "main", Default: "main"}},
		"a stacked branch":    {app: app("x", "a", "revision: main"), branches: discover.Branches{Target: "feature", Default: "main"}, here: true},
		"a branch each":       {app: app("x", "a", "revision: main") + "---\n" + app("y", "a", "revision: test"), branches: discover.Branches{Target: "test", Default: "main"}},
		"a tag":               {app: app("x", "a", "revision: v1.0.0")},
		"a fork":              {app: app("x", "a"), urls: []string{"https://git.example/me/mine"}, here: true},
		"a folder not here":   {app: app("x", "elsewhere"), urls: []string{"https://git.example/me/mine"}},
		"a namesake's folder": {app: strings.Replace(other, "other", "x", 1) + "---\n" + app("y", "a")},
	} {
		found, _ := files{"apps.yaml": c.app, "a/map.yaml": object("ConfigMap", "a", "1")}.walk(t, discover.Options{URLs: c.urls, Branches: c.branches})
		_, elsewhere := found["x"].Unrenderable()
		assert.Equal(t, c.here, !elsewhere, name)
	}
}

func TestCanonical(t *testing.T) {
	for want, forms := range map[string][]string{
		"github.com/shop/deploy": {
			"https://github.com/Shop/deploy.git/", "https://user:token@github.com/shop/deploy", "git@github.com:shop/deploy.git",
			"ssh://git@github.com/shop/deploy", "ssh://git@ssh.github.com:443/shop/deploy.git", " github.com:/shop/deploy\n",
		},
		"dev.azure.com/org/project/deploy": {"https://org@dev.azure.com/org/project/_git/deploy", "git@ssh.dev.azure.com:v3/org/project/deploy"},
		"git.example/shop/deploy":          {"https://git.example/scm/shop/deploy.git", "ssh://git@git.example:7999/shop/deploy.git"},
	} {
		for _, form := range forms {
			assert.Equal(t, want, discover.Canonical(form), form)
		}
	}
}

// hollow is a remote repository whose folder vendor is a submodule.
type hollow struct{ fstest.MapFS }

func (hollow) Unread() []string                                        { return []string{"vendor"} }
func (hollow) Pinned(context.Context, string) (fs.FS, string, error)   { return nil, "", nil }
func (hollow) Local(context.Context, string, string) (fs.FS, error)    { return nil, nil }
func (h hollow) Remote(context.Context, string, string) (fs.FS, error) { return h, nil }

func TestARemoteSubmoduleIsNotTakenForEmpty(t *testing.T) {
	remote := hollow{fstest.MapFS{"vendor": {Mode: fs.ModeDir}, "own/map.yaml": {Data: []byte(object("ConfigMap", "a", "1"))}}}
	f := files{"apps.yaml": app("top", "vendor", "revision: v1") + "---\n" + app("deep", "vendor/deep", "revision: v1") + "---\n" + app("own", "own", "revision: v1")}
	found, _ := f.walk(t, discover.Options{Sources: remote})
	assert.Len(t, found["top"].Missing, 1)
	cause, _ := found["deep"].Unrenderable()
	assert.Contains(t, cause, "the submodule vendor")
	assert.Empty(t, found["own"].Missing)
	assert.Equal(t, "apps.yaml", found["own"].Documents[0].Origin.File(), "a finding must point into this repository")
}
