//go:build unix

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
)

const gitopsApplications, gitopsClusters = 500, 5

// gitops is a repository of Argo CD Applications. Half of them render one chart
// with values of their own, and half an overlay on one base.
type gitops struct {
	b   *testing.B
	dir string
}

const gitopsWorkload = `apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 5
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      serviceAccountName: web
      containers:
      - name: web
        image: IMAGE
        args: [--release=RELEASE]
        envFrom:
        - configMapRef: {name: web}
        ports:
        - containerPort: 8080
        resources:
          requests: {cpu: 100m, memory: 128Mi}
  strategy:
    canary:
      stableService: web
      canaryService: web-canary
      steps:
      - setWeight: 20
      - pause: {duration: 5m}
      - setWeight: 60
      - pause: {duration: 5m}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: web-canary}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {LOG_LEVEL: info}
`

const gitopsApplication = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s, namespace: argocd}
spec:
  project: default
  destination: {name: cluster-%[2]d, namespace: %[1]s}
  syncPolicy: {automated: {prune: true}}
  source:
    repoURL: https://git.example/shop/deploy.git
    targetRevision: main
    %[3]s
`

func newGitops(b *testing.B) gitops {
	r := gitops{b, b.TempDir()}
	r.write("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")
	r.write("base/kustomization.yaml", "resources: [web.yaml]\n")
	r.release("1")
	for i := range gitopsApplications {
		source := "path: overlays/" + r.name(i)
		if r.isChart(i) {
			source = "path: chart\n    helm: {valueFiles: [/values/" + r.name(i) + ".yaml]}"
		}
		r.write("argocd/"+r.name(i)+".yaml", fmt.Sprintf(gitopsApplication, r.name(i), i%gitopsClusters, source))
		r.tag(i, "1")
	}
	for _, args := range []string{"init -b main", "remote add origin https://git.example/shop/deploy.git", "add -A", "-c user.name=test -c user.email=test@example.com commit -m first"} {
		r.run("git", strings.Fields(args)...)
	}
	return r
}

func (gitops) name(i int) string  { return fmt.Sprintf("app-%03d", i) }
func (gitops) isChart(i int) bool { return i%2 == 0 }

func (r gitops) write(name, content string) {
	testbinary.WriteFile(r.b, r.dir, name, content)
}

func (r gitops) run(program string, args ...string) {
	command := exec.CommandContext(r.b.Context(), program, args...)
	command.Dir = r.dir
	output, err := command.CombinedOutput()
	require.NoError(r.b, err, "%s", output)
}

// release edits the pods of every application.
func (r gitops) release(release string) {
	r.write("chart/templates/web.yaml", strings.NewReplacer("IMAGE", "example.com/web:{{ .Values.tag }}", "RELEASE", release).Replace(gitopsWorkload))
	r.write("base/web.yaml", strings.NewReplacer("IMAGE", "example.com/web", "RELEASE", release).Replace(gitopsWorkload))
}

// tag edits the image of one.
func (r gitops) tag(i int, tag string) {
	if r.isChart(i) {
		r.write("values/"+r.name(i)+".yaml", "tag: v"+tag+"\n")
		return
	}
	r.write("overlays/"+r.name(i)+"/kustomization.yaml", "resources: [../../base]\nimages: [{name: example.com/web, newTag: v"+tag+"}]\n")
}

// renderEach is what a script would do without preroll, for one revision.
func (r gitops) renderEach() {
	for i := range gitopsApplications {
		if r.isChart(i) {
			r.run("helm", "template", r.name(i), "chart", "-n", r.name(i), "-f", "values/"+r.name(i)+".yaml")
		} else {
			r.run("kustomize", "build", "overlays/"+r.name(i))
		}
	}
}

func (r gitops) check(name string) *program {
	return &program{name: name, args: []string{installedPreroll(r.b), "check", "--repo", r.dir, "--base", "HEAD"}}
}

// treeMebibytes is the memory of a process's descendants, such as those in which
// preroll runs kustomize.
func treeMebibytes(pid int) (sum float64) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			var child int
			_, _ = fmt.Sscan(field, &child)
			sum += mebibytes(child, residentNow) + treeMebibytes(child)
		}
	}
	return sum
}

// peakOfChildren samples all that the benchmark has started, while work runs.
func peakOfChildren(work func()) float64 {
	done, peak := make(chan struct{}), make(chan float64)
	go func() {
		highest := 0.0
		for tick := time.Tick(20 * time.Millisecond); ; {
			select {
			case <-tick:
				highest = max(highest, treeMebibytes(os.Getpid()))
			case <-done:
				peak <- highest
				return
			}
		}
	}()
	func() {
		defer close(done)
		work()
	}()
	return <-peak
}

func BenchmarkRepository(b *testing.B) {
	b.Run("one-changed", func(b *testing.B) {
		r := newGitops(b)
		b.Setenv("PREROLL_CACHE_DIR", b.TempDir())
		r.check("cold").run(b)
		p, edits := r.check("preroll"), 1
		for b.Loop() {
			// Each edit is new, so the application that it changes is not in the cache.
			for i := range 10 {
				edits++
				r.tag(i, fmt.Sprint(edits))
				p.run(b)
				r.tag(i, "1")
			}
		}
		figures{"preroll-cpu-ms": p.cpu.median() * milli, "preroll-wall-ms": p.wall.median() * milli, "preroll-MiB": p.rss.median()}.report(b)
	})
	b.Run("all-changed", func(b *testing.B) {
		r := newGitops(b)
		p := r.check("preroll")
		_, noHelm := exec.LookPath("helm")
		_, noKustomize := exec.LookPath("kustomize")
		var tools, memory samples
		for b.Loop() {
			if noHelm == nil && noKustomize == nil {
				tools.time(func() {
					for _, release := range []string{"1", "2"} {
						r.release(release)
						r.renderEach()
					}
				})
			}
			r.release("2")
			b.Setenv("PREROLL_CACHE_DIR", b.TempDir())
			memory = append(memory, peakOfChildren(func() { p.run(b) }))
		}
		f := figures{"preroll-cpu-ms": p.cpu.median() * milli, "preroll-wall-ms": p.wall.median() * milli, "preroll-MiB": memory.median()}
		if len(tools) > 0 {
			f["tools-wall-ms"], f["wall/tools"] = tools.median()*milli, p.wall.median()/tools.median()
		}
		f.report(b)
	})
}
