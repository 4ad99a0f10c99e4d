package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
)

const chartFile = "{apiVersion: v2, name: web, version: 1.0.0}\n"

// filesOf reads a txtar archive, and adds chart/Chart.yaml if it has none.
func filesOf(archive string) fstest.MapFS {
	files := fstest.MapFS{"chart/Chart.yaml": {Data: []byte(chartFile)}}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		files[file.Name] = &fstest.MapFile{Data: file.Data}
	}
	return files
}

func sample(t testing.TB, name string) fstest.MapFS {
	data, err := os.ReadFile(filepath.Join("testdata", name+".txtar"))
	require.NoError(t, err)
	return filesOf(string(data))
}

func render(t testing.TB, files fstest.MapFS, options Options) ([]Document, error) {
	chart, err := NewLoader(nil).Load(t.Context(), files, "chart")
	if err != nil {
		return nil, err
	}
	return Render(t.Context(), chart, options)
}

func mustRender(t testing.TB, files fstest.MapFS, options Options) []Document {
	documents, err := render(t, files, options)
	require.NoError(t, err)
	return documents
}

// printing is a chart that prints a text on the fourth line of its template.
func printing(text string) fstest.MapFS {
	return filesOf("-- chart/templates/a.yaml --\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {text: '" + text + "'}\n")
}

func printed(t testing.TB, document Document) string {
	var object struct{ Data struct{ Text string } }
	require.NoError(t, json.Unmarshal(document.JSON, &object))
	return object.Data.Text
}

func pack(t testing.TB, files map[string]string) []byte {
	var packed bytes.Buffer
	compressed, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	require.NoError(t, err)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: "chart/" + name, Size: int64(len(files[name]))}))
		_, err := archive.Write([]byte(files[name]))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, compressed.Close())
	return packed.Bytes()
}

func TestObjectsEqualThoseOfHelmTemplate(t *testing.T) {
	binary := testcluster.Binary(t, "helm")
	for name, c := range map[string]struct {
		flags   []string
		values  func(fstest.MapFS) []Layer
		objects int
	}{
		"language": {objects: 4},
		"umbrella": {
			objects: 6,
			flags: []string{
				"-f", "first.yaml", "-f", "second.yaml", "--set", `order.set=a\,b,list[1]=5,search.enabled=true,cart.replicas=null`,
				"--set-string", "order.number=007", "--set-file", "order.file=first.yaml",
			},
			values: func(files fstest.MapFS) []Layer {
				return []Layer{
					ValuesFile("first.yaml", files["first.yaml"].Data), ValuesText(Place{}, string(files["second.yaml"].Data)),
					Set(Place{}, `order.set=a\,b,list[1]=5,search.enabled=true,cart.replicas=null`),
					SetString(Place{}, "order.number=007"), SetFile(Place{}, "order.file", files["first.yaml"].Data),
				}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			files, dir := sample(t, name), t.TempDir()
			require.NoError(t, os.CopyFS(dir, files))
			helm := func(args ...string) []byte {
				var stderr strings.Builder
				command := exec.CommandContext(t.Context(), binary, args...)
				command.Dir, command.Env, command.Stderr = dir, []string{"HOME=" + t.TempDir()}, &stderr
				out, err := command.Output()
				require.NoError(t, err, stderr.String())
				return out
			}
			helm("dependency", "build", "--skip-refresh", "chart")
			want, err := manifest.Parse("helm", helm(append([]string{
				"template", "demo", "chart", "--namespace", "shop", "--kube-version", "1.33.2", "--api-versions", "example.com/v1/Thing", "--include-crds",
			}, c.flags...)...))
			require.NoError(t, err)
			require.Len(t, want, c.objects)

			options := Options{ReleaseName: "demo", Namespace: "shop", KubeVersion: "1.33.2", APIVersions: []string{"example.com/v1/Thing"}, IncludeCRDs: true}
			if c.values != nil {
				options.Values = c.values(files)
			}
			// Once from the sources, and once with the archives that Helm has put into charts/.
			for _, from := range []fs.FS{files, os.DirFS(dir)} {
				chart, err := NewLoader(nil).Load(t.Context(), from, "chart")
				require.NoError(t, err)
				got, err := Render(t.Context(), chart, options)
				require.NoError(t, err)
				require.Len(t, got, len(want))
				for _, object := range want {
					at := slices.IndexFunc(got, func(d Document) bool { return d.Name == object.Name })
					require.GreaterOrEqual(t, at, 0, object.Name)
					assert.JSONEq(t, string(object.JSON), string(got[at].JSON))
				}
			}
		})
	}
}
