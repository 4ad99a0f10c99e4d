package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/app/live"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/serve/webhook"
	"github.com/preroll-dev/preroll/internal/testing/fleet"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// running is a fleet as a cluster holds it.
func running(rollouts int) fleet.Fleet {
	return fleet.Fleet{Rollouts: rollouts, Revision: 3, Running: true, ReplicaSets: 3}
}

// versioned gives each object a resourceVersion, by which preroll knows a review's
// old object for the one that it has stored.
func versioned(manifests string) string {
	return strings.ReplaceAll(manifests, "\nmetadata:\n", "\nmetadata:\n  resourceVersion: \"1\"\n")
}

// admitter is the webhook's handler over a fleet, with no network before it.
type admitter struct {
	*live.Validator
	handler http.Handler

	mu        sync.Mutex
	decisions samples
}

func newAdmitter(b *testing.B, state fleet.Fleet) *admitter {
	v, err := live.New(b.Context(), live.Config{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(b, err)
	documents, err := manifest.Parse("state.yaml", []byte(versioned(state.YAML())))
	require.NoError(b, err)
	v.Store.Update(func(tx *stores.Txn) {
		tx.Know(stores.Scope{})
		for _, document := range documents {
			o, err := v.Pipeline.Catalog().Decode(document.JSON, stores.DecodeOptions{})
			require.NoError(b, err)
			tx.Put(o)
		}
	})
	var group sync.WaitGroup
	b.Cleanup(group.Wait)
	group.Go(func() { assert.NoError(b, v.Baseline.Run(b.Context())) })
	<-v.Baseline.Ready()
	a, settings := &admitter{Validator: v}, config.Default()
	a.handler = webhook.New(webhook.Config{
		Catalog: v.Pipeline.Catalog(), Validator: a, State: v.Store, Publish: v.Bus.Publish,
		Settings: func() *config.Config { return settings },
	})
	v.Bus.Start()
	return a
}

// ValidateSyncWithAdmissionSubject times the decision inside the handler.
func (a *admitter) ValidateSyncWithAdmissionSubject(ctx context.Context, overlays map[string]*stores.StoreOverlay, aliases []string, namespace, name string) (*pipeline.PipelineResult, *validation.ValidationResult) {
	start := time.Now()
	output, result := a.Admissions.ValidateSyncWithAdmissionSubject(ctx, overlays, aliases, namespace, name)
	took := time.Since(start)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.decisions = append(a.decisions, took.Seconds())
	return output, result
}

// admit returns how long the handler took, in seconds.
func (a *admitter) admit(b *testing.B, review []byte, allowed bool) float64 {
	request, recorder := httptest.NewRequest(http.MethodPost, "/validate?timeout=30s", bytes.NewReader(review)), httptest.NewRecorder()
	start := time.Now()
	a.handler.ServeHTTP(recorder, request)
	took := time.Since(start)
	var answer admissionv1.AdmissionReview
	if assert.NoError(b, json.Unmarshal(recorder.Body.Bytes(), &answer), recorder.Body) {
		assert.Equal(b, allowed, answer.Response.Allowed, recorder.Body)
	}
	return took.Seconds()
}

// review is the AdmissionReview of an update from one manifest to another.
func review(b *testing.B, old, updated string) []byte {
	documents, err := manifest.Parse("review.yaml", []byte(versioned(old+"---\n"+updated)))
	require.NoError(b, err)
	subject := documents[1]
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "1", Operation: admissionv1.Update, Namespace: subject.Namespace, Name: subject.Name,
			Kind:      metav1.GroupVersionKind(schema.FromAPIVersionAndKind(subject.APIVersion, subject.Kind)),
			OldObject: runtime.RawExtension{Raw: documents[0].JSON}, Object: runtime.RawExtension{Raw: subject.JSON},
		},
	})
	require.NoError(b, err)
	return body
}

// newImages returns the n-th review of an endless series, which goes round 100
// Rollouts from all over the fleet and never repeats an image.
func newImages(b *testing.B, f fleet.Fleet) func(n int) []byte {
	var reviews [][]byte
	for i := range 100 {
		old := f.Rollout(i * f.Rollouts / 100)
		reviews = append(reviews, review(b, old, strings.Replace(old, ":v3\n", ":next\n", 1)))
	}
	return func(n int) []byte {
		return bytes.Replace(reviews[n%len(reviews)], []byte(":next"), fmt.Appendf(nil, ":build-%d", n), 1)
	}
}

func BenchmarkAdmission(b *testing.B) {
	few, many := newAdmitter(b, running(100)), newAdmitter(b, running(10_000))
	toFew, toMany := newImages(b, running(100)), newImages(b, running(10_000))
	var fewHandled, manyHandled samples
	for b.Loop() {
		for range 5000 {
			fewHandled = append(fewHandled, few.admit(b, toFew(len(fewHandled)), true))
			manyHandled = append(manyHandled, many.admit(b, toMany(len(manyHandled)), true))
		}
	}
	require.Len(b, many.decisions, len(manyHandled), "some writes were exempt")
	figures{
		"100-decision-µs": few.decisions.median() * micro, "100-handler-µs": fewHandled.median() * micro,
		"10000-decision-µs": many.decisions.median() * micro, "10000-handler-µs": manyHandled.median() * micro,
		"decision-10000/100": many.decisions.median() / few.decisions.median(), "handler-10000/100": manyHandled.median() / fewHandled.median(),
	}.report(b)
}

// BenchmarkSharedTemplate edits a template that 5,000 of 10,000 Rollouts use,
// while another client has a Rollout admitted every 10 ms.
func BenchmarkSharedTemplate(b *testing.B) {
	state := running(10_000)
	state.Sharing = 5000
	a, others, template := newAdmitter(b, state), newImages(b, state), fleet.SharedTemplate()
	for _, edit := range []struct {
		name, from, to string
		allowed        bool
	}{
		{"valid", "count: 4", "count: 5", true},
		{"breaking", "  - name: service\n", "  - name: service\n  - name: region\n", false},
	} {
		b.Run(edit.name, func(b *testing.B) {
			body := review(b, template, strings.Replace(template, edit.from, edit.to, 1))
			var edits, meanwhile samples
			var client sync.WaitGroup
			ctx, stop := context.WithCancel(b.Context())
			client.Go(func() {
				for i, tick := 0, time.Tick(10*time.Millisecond); ctx.Err() == nil; i++ {
					// The clock starts at the tick, so that waiting for a core counts.
					due := <-tick
					a.admit(b, others(i), true)
					meanwhile = append(meanwhile, time.Since(due).Seconds())
				}
			})
			for b.Loop() {
				for range 7 {
					edits = append(edits, a.admit(b, body, edit.allowed))
				}
			}
			stop()
			client.Wait()
			figures{
				"edit-ms": edits.median() * milli, "edit-max-ms": edits.quantile(1) * milli,
				"others-ms": meanwhile.median() * milli, "others-p99-ms": meanwhile.quantile(0.99) * milli,
			}.report(b)
		})
	}
}
