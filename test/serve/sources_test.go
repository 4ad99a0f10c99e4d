package serve

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/serve/source"
	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

func rollout(replicas int) string {
	return testmanifest.Rollout{Name: "cart", Replicas: replicas}.YAML()
}

// needing returns a Rollout that is valid only with a Service of that name.
func needing(service string) string {
	return testmanifest.Rollout{Name: "cart", Service: service}.YAML()
}

func capPolicy(pods int, admissionOnly bool) string {
	return fmt.Sprintf(`---
apiVersion: preroll.dev/v1
kind: Policy
metadata: {name: careful}
spec:
  rules:
  - {name: cap, expression: "plan.peakPods <= %d", message: too many pods, admissionOnly: %t}
`, pods, admissionOnly)
}

const brokenPolicy = `{apiVersion: preroll.dev/v1, kind: Policy, metadata: {name: careful},
  spec: {rules: [{name: cap, expression: "plan.peekPods <= 1", message: too many pods}]}}`

func archive(t *testing.T, files map[string]string) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipped)
	for name, content := range files {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := io.WriteString(w, content)
		require.NoError(t, err)
	}
	require.NoError(t, errors.Join(w.Close(), zipped.Close()))
	return packed.String()
}

func TestSourceGoesGoodBadGood(t *testing.T) {
	t.Parallel()
	o, dir := newOrigin(t, rollout(4)), t.TempDir()
	p := start(t, "--state", dir, "--source", "team="+o.url)
	awaitContent(t, p, "team", rollout(4))
	assert.NotContains(t, p.Get("/baseline"), "cart", "accepted manifests are not cluster state")

	o.serve(needing("stable"))
	status := awaitSource(t, p, "team", source.StateRejected, "service-missing")
	assert.Equal(t, status.Revision, status.LastVerdict.Revision)
	assert.Equal(t, rollout(4), p.Get("/sources/team/content"))
	assert.Contains(t, p.Get("/metrics"), `preroll_source_state{source="team",state="rejected"} 1`)

	testbinary.WriteFile(t, dir, "service.yaml", testmanifest.Service("stable", "cart"))
	awaitContent(t, p, "team", needing("stable"))

	for content, cause := range map[string]string{"a: [": "team:1", "# nothing\n": "no Kubernetes objects"} {
		o.serve(content)
		awaitSource(t, p, "team", source.StateRejected, cause)
	}
	o.serve(needing("stable"))
	awaitSource(t, p, "team", source.StateAccepted, "")

	packed := archive(t, map[string]string{"apps/cart.yaml": rollout(5), "values.yaml": "replicas: 3", "README.md": "a: ["})
	o.serve(packed)
	awaitContent(t, p, "team", packed)
}

func TestContentEqualToAnInvalidBaselineIsRefused(t *testing.T) {
	t.Parallel()
	broken := needing("missing")
	o := newOrigin(t, rollout(4))
	p := start(t, "--state", state(t, broken), "--source", "team="+o.url)
	o.serve(broken)
	awaitSource(t, p, "team", source.StateRejected, "service-missing")
	assert.Equal(t, rollout(4), p.Get("/sources/team/content"))
	assert.Equal(t, http.StatusOK, p.Propose(broken), "a proposal is excused for it")
}

func TestDroppedManifestsAreDeletions(t *testing.T) {
	t.Parallel()
	used, spare := testmanifest.Service("stable", "cart"), testmanifest.Service("spare", "other")
	o := newOrigin(t, used+spare)
	p := start(t, "--state", state(t, needing("stable")+used+spare), "--source", "team="+o.url)
	awaitContent(t, p, "team", used+spare)
	o.serve(spare)
	awaitSource(t, p, "team", source.StateRejected, "Rollout default/cart")
	o.serve(used)
	awaitContent(t, p, "team", used)
}

func TestPolicyAtASource(t *testing.T) {
	t.Parallel()
	o := newOrigin(t, capPolicy(100, true))
	stored := testmanifest.Rollout{Name: "vault", Replicas: 30}.YAML()
	p := start(t, testserve.WithWebhook(t, "--state", state(t, stored), "--source", "platform="+o.url)...)
	webhook := p.Webhook(t)
	assert.Empty(t, awaitSource(t, p, "platform", source.StateAccepted, "").NextEdit)
	assert.True(t, webhook.Admit(t, rollout(40)).Allowed)

	o.serve(capPolicy(20, true))
	awaitContent(t, p, "platform", capPolicy(20, true))
	denial := webhook.Admit(t, rollout(40))
	require.False(t, denial.Allowed)
	assert.Contains(t, denial.Result.Message, "careful/cap")
	offenders := awaitSource(t, p, "platform", source.StateAccepted, "").NextEdit
	require.Len(t, offenders, 1)
	assert.Equal(t, "vault", offenders[0].Object.Name)

	for content, cause := range map[string]string{brokenPolicy: "peekPods", capPolicy(10, false): "Rollout default/vault"} {
		o.serve(content)
		awaitSource(t, p, "platform", source.StateRejected, cause)
		assert.False(t, webhook.Admit(t, rollout(40)).Allowed, "the old policy stays")
		assert.True(t, webhook.Admit(t, rollout(12)).Allowed, "the new one is not in force")
	}
	assert.Equal(t, http.StatusUnprocessableEntity, p.Propose(rollout(40)+capPolicy(100, true)), "a proposal brings no policy of its own")

	o.serve(testmanifest.Service("spare", "other"))
	p.AwaitProposal(t, rollout(40), http.StatusOK)
}

func TestFaultySourcesKeepTheirContentAndHarmNoOther(t *testing.T) {
	t.Parallel()
	faults := []struct {
		name    string
		state   source.State
		cause   string
		handler http.HandlerFunc
	}{
		{"hangs", source.StateUnreachable, "timeout", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		{"drips", source.StateUnreachable, "timeout", func(w http.ResponseWriter, r *http.Request) {
			for ; r.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
				_, _ = io.WriteString(w, "#")
				_ = http.NewResponseController(w).Flush()
			}
		}},
		{"loops", source.StateUnreachable, "redirects", func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.RequestURI, http.StatusFound)
		}},
		{"huge", source.StateUnreachable, "maxSize", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 1<<20)) }},
		{"escapes", source.StateRejected, "leaves the archive", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, archive(t, map[string]string{"../cart.yaml": rollout(5)}))
		}},
		{"rooted", source.StateRejected, "leaves the archive", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, archive(t, map[string]string{"/cart.yaml": rollout(5)}))
		}},
		{"swells", source.StateRejected, "aliases make the files too large", func(w http.ResponseWriter, _ *http.Request) {
			files := map[string]string{}
			for _, name := range strings.Split("abcdefg", "") { // Each comes to 3 MB, which one file may.
				files[name+".yaml"] = fmt.Sprintf("{apiVersion: example.com/v1, kind: Note, metadata: {name: %s}, a: &a %s, b: &b [%s], c: [%s]}",
					name, strings.Repeat("x", 1000), strings.Repeat("*a,", 50), strings.Repeat("*b,", 60))
			}
			_, _ = io.WriteString(w, archive(t, files))
		}},
	}
	healthy := newOrigin(t, rollout(4))
	settings, origins := "sources:\n- {name: healthy, url: '"+healthy.url+"'}\n", map[string]*origin{}
	token := testbinary.WriteFile(t, t.TempDir(), "token", "hunter2")
	for _, f := range faults {
		origins[f.name] = newOrigin(t, rollout(4))
		settings += fmt.Sprintf("- {name: %s, url: '%s?sig=hunter2', timeout: 2s, maxSize: 64Ki, tokenFile: %q}\n", f.name, origins[f.name].url, token)
	}
	p := start(t, "--state", t.TempDir(), "--config", configFile(t, settings))
	for _, f := range faults {
		awaitContent(t, p, f.name, rollout(4))
		origins[f.name].handle(f.handler)
	}
	for _, f := range faults {
		awaitSource(t, p, f.name, f.state, f.cause)
		assert.Equal(t, rollout(4), p.Get("/sources/"+f.name+"/content"), f.name)
	}
	healthy.serve(rollout(6))
	awaitContent(t, p, "healthy", rollout(6))
	assert.NotContains(t, p.Log()+p.Get("/sources")+p.Get("/metrics"), "hunter2")

	origins["hangs"].serve(rollout(7))
	awaitContent(t, p, "hangs", rollout(7))
}
