package privacy

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/check"
	"github.com/preroll-dev/preroll/internal/app/report"
	"github.com/preroll-dev/preroll/internal/testing/ruletest"
)

const kustomization = `resources:
  - base.yaml
secretGenerator:
  - name: cart
    literals:
      - pass=SEKRET
      - key=SEKRET
patches:
  - path: patch.yaml
  - target:
      kind: Deployment
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value:
          name: KEY
          value: SEKRET
`

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
spec:
  template:
    spec:
      containers:
        - name: cart
          image: registry.example/cart:1
          args:
            - SEKRET
          env:
            - name: PASS
              value: SEKRET
`

// Kustomize's own errors quote whole files.
func TestNoFailedBuildShowsAPrivateValue(t *testing.T) {
	rules, dir, s := ruletest.Pipeline(t), t.TempDir(), slipper{rand.New(rand.NewPCG(*seed, 0))}
	for range *rounds / 3 {
		files := map[string]string{"kustomization.yaml": kustomization, "base.yaml": deployment, "patch.yaml": deployment}
		broken := pick(s, "kustomization.yaml", "base.yaml", "patch.yaml")
		files[broken] = s.spoil(files[broken])
		for name, content := range files {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
		var out bytes.Buffer
		verdict, err := check.Run(t.Context(), rules, check.Request{Kustomizations: []string{dir}, Stdin: strings.NewReader(""), Step: func(string) {}})
		if err != nil {
			out.WriteString(err.Error())
		} else {
			require.NoError(t, report.Write(&out, report.JSON, verdict, report.Options{}))
		}
		assertPrivate(t, "a build", out.String(), files[broken])
	}
}
