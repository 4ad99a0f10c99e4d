package kustomize

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testbudget"
)

// aliasBomb expands to a billion values.
func aliasBomb() string {
	text := "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: cart}\nx:\n  a0: &a0 [x,x,x,x,x,x,x,x,x,x]\n"
	for i := 1; i < 10; i++ {
		text += fmt.Sprintf("  a%d: &a%[1]d [%sx]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	return text
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // It spells & as \u0026, which hides the anchors.
	return string(encoded)
}

// numbered repeats a text, with its number in place of each #.
func numbered(count int, text string) (all string) {
	for i := range count {
		all += strings.ReplaceAll(text, "#", fmt.Sprint(i))
	}
	return all
}

const withCart = "resources: [cart.yaml]\n"

// explosive maps kustomizations to the limits that they pass.
func explosive() map[string]string {
	const aliases, copies = "aliases expand", "copies of copies"
	bomb := quoted(aliasBomb())
	plugin := quoted("apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: a}\npatch: " + bomb)
	jsonPatch := func(operations string) string {
		return "- {target: {kind: Deployment}, patch: " + quoted(operations) + "}\n"
	}
	const double = "- {op: copy, from: /spec, path: /spec/x#}\n"
	const swap = "- {op: copy, from: /spec, path: /metadata/x#}\n- {op: copy, from: /metadata, path: /spec/x#}\n"
	const replacement = "- {source: {kind: Deployment, fieldPath: spec}, targets: [{select: {kind: Deployment}, fieldPaths: [spec.x#], options: {create: true}}]}\n"
	return map[string]string{
		aliasBomb(): aliases,
		withCart + "patches: [{patch: " + bomb + "}]":                   aliases,
		withCart + "patches: [{path: bomb.yaml}]":                       aliases,
		withCart + "patchesStrategicMerge: [" + bomb + "]":              aliases,
		withCart + "transformers: [" + plugin + "]":                     aliases,
		withCart + "generators: [" + bomb + "]":                         aliases,
		withCart + "validators: [" + bomb + "]":                         aliases,
		withCart + "patches: [{patch: '{x: &x [*x]}'}]":                 "nesting is deeper",
		withCart + "patches:\n" + jsonPatch(numbered(40, double)):       copies,
		withCart + "patches:\n" + numbered(40, jsonPatch(double)):       copies,
		withCart + "patchesJson6902:\n" + jsonPatch(numbered(40, swap)): copies,
		withCart + "replacements:\n" + numbered(40, replacement):        copies,
	}
}

// memory is a repository without links.
type memory struct{ fstest.MapFS }

func (m memory) RealName(name string) (string, error) {
	_, err := m.Stat(name)
	return name, err
}

func (memory) Prefetch([]string, func(string) bool) {}

func inMemory(files map[string]string) memory {
	m := memory{fstest.MapFS{"cart.yaml": {Data: []byte(deployment)}, "bomb.yaml": {Data: []byte(aliasBomb())}}}
	for name, text := range files {
		m.MapFS[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return m
}

func TestExplosiveInputIsRefusedBeforeTheWork(t *testing.T) {
	for kustomization, want := range explosive() {
		testbudget.Require(t, 16<<20, func() {
			_, err := Build(t.Context(), inMemory(map[string]string{"kustomization.yaml": kustomization}), ".")
			assert.ErrorContains(t, err, want, kustomization)
			assert.ErrorContains(t, err, ".yaml:")
		})
	}
}

func TestRepeatedBases(t *testing.T) {
	levels := func(count int) memory {
		files := map[string]string{fmt.Sprintf("%d/kustomization.yaml", count): withCart, fmt.Sprintf("%d/cart.yaml", count): deployment}
		for i := range count {
			files[fmt.Sprintf("%d/kustomization.yaml", i)] = fmt.Sprintf("resources: [../a%d, ../b%[1]d]", i)
			for _, side := range []string{"a", "b"} {
				files[fmt.Sprintf("%s%d/kustomization.yaml", side, i)] = fmt.Sprintf("namePrefix: %s\nresources: [../%d]", side, i+1)
			}
		}
		return inMemory(files)
	}
	docs, err := Build(t.Context(), levels(3), "0")
	require.NoError(t, err)
	assert.Len(t, docs, 8)
	testbudget.Require(t, 32<<20, func() {
		_, err = Build(t.Context(), levels(70), "0")
	})
	assert.ErrorContains(t, err, "included many times over")
}

func TestOrdinaryCopiesAndAliasesBuild(t *testing.T) {
	patch := numbered(200, "- {op: copy, from: /spec/replicas, path: /spec/x#}\n- {op: copy, from: /spec/x#, path: /spec/replicas}\n") +
		strings.Repeat("- {op: copy, from: /spec/template/spec/containers/0, path: /spec/template/spec/containers/0}\n", 20) +
		"- {op: add, path: /spec/a, value: &a [1]}\n- {op: add, path: /spec/b, value: *a}\n"
	docs, err := Build(t.Context(), inMemory(map[string]string{"kustomization.yaml": withCart + "patches: [{target: {kind: Deployment}, patch: " + quoted(patch) + "}]"}), ".")
	require.NoError(t, err)
	assert.Contains(t, string(docs[0].JSON), `"b":[1]`)
}

func FuzzBuild(f *testing.F) {
	f.Add(withCart + "patches: [{target: {kind: Deployment}, patch: '[{op: copy, from: /spec, path: /x}, &a {op: add, path: /y, value: 1}, *a]'}]")
	for kustomization := range explosive() {
		f.Add(kustomization)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := Options{NoFetch: true}.newRecorder(t.Context(), inMemory(map[string]string{"kustomization.yaml": text}), ".")
		testbudget.Require(t, memoryAllowance+20_000*len(text), func() { _, _ = r.build() })
	})
}

func TestRemoteFiles(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch filepath.Base(r.URL.Path) {
		case "cart.yaml":
			_, _ = io.WriteString(w, deployment)
		case "patch.yaml":
			_, _ = io.WriteString(w, strings.Replace(deployment, "replicas: 2", "replicas: 7", 1))
		case "bomb.yaml":
			_, _ = io.WriteString(w, aliasBomb())
		case "large.yaml":
			_, _ = w.Write(make([]byte, maxRemoteBytes+1))
		case "interrupted.yaml":
			cancel()
			fallthrough
		case "silent.yaml":
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	url := strings.Replace(server.URL, "//", "//user:hunter2@", 1) + "/org/repo/"
	files := func(kustomization string) memory {
		return inMemory(map[string]string{"kustomization.yaml": strings.ReplaceAll(kustomization, "URL/", url)})
	}
	docs, err := Build(ctx, files("resources: ['URL/cart.yaml']\npatches: [{path: 'URL/patch.yaml'}]"), ".")
	require.NoError(t, err)
	assert.Contains(t, string(docs[0].JSON), `"replicas":7`)

	for _, use := range []string{"resources: ['URL/%s?token=hunter2']", withCart + "patches: [{path: 'URL/%s'}]"} {
		for file, want := range map[string]string{"bomb.yaml": "aliases expand", "large.yaml": "larger than 32 MiB", "gone.yaml": "status 404"} {
			_, err := Build(ctx, files(fmt.Sprintf(use, file)), ".")
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}

	impatient := newRemotes()
	impatient.client.Timeout = time.Millisecond
	_, err = impatient.fetch(ctx, url+"silent.yaml")
	assert.ErrorContains(t, err, "takes longer than")

	_, err = Build(ctx, files("resources: ['URL/interrupted.yaml']"), ".")
	assert.ErrorIs(t, err, context.Canceled)
}

func TestRemoteBase(t *testing.T) {
	inFolder(t, map[string]string{
		"kustomization.yaml": "resources: [base]", "base/kustomization.yaml": withCart, "base/cart.yaml": deployment,
		"escape/kustomization.yaml": "resources: [../..]",
	})
	output, err := exec.Command("sh", "-ec", "git init -q -b v1; git add .; git -c user.name=test -c user.email=test@example.com commit -qm base").CombinedOutput()
	require.NoError(t, err, string(output))
	remote, err := os.Getwd()
	require.NoError(t, err)
	// A hook's variables must not turn the clone's commands on the user's repository.
	own, scratch := t.TempDir(), t.TempDir()
	t.Setenv("GIT_DIR", own)
	t.Setenv("TMPDIR", scratch)
	for suffix, want := range map[string]string{"": "", "//base?ref=v1": "", "//escape": "outside its repository", "//gone": "no such folder", "?ref=v2": "cannot be fetched"} {
		inFolder(t, map[string]string{"kustomization.yaml": "resources: ['file://" + remote + suffix + "']"})
		docs, err := Build(t.Context(), nil, ".")
		if want != "" {
			assert.ErrorContains(t, err, want)
		} else if assert.NoError(t, err) {
			assert.Len(t, docs, 1)
		}
	}
	for _, folder := range []string{own, scratch} {
		left, err := os.ReadDir(folder)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func TestWindowsFilesBuild(t *testing.T) {
	utf16 := func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	docs, err := Build(t.Context(), inMemory(map[string]string{
		"kustomization.yaml": utf16(withCart),
		"cart.yaml":          utf16(deployment + "---\r\n" + strings.Replace(deployment, "name: cart", "name: till", 1)),
	}), ".")
	require.NoError(t, err)
	assert.Len(t, docs, 2)
}
