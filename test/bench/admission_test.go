//go:build unix

package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/app/live"
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/serve/webhook"
	"github.com/preroll-dev/preroll/internal/testing/fleet"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
	"github.com/preroll-dev/preroll/pkg/events"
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
	// judged counts the writes that the handler did not exempt.
	judged atomic.Int64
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
		Catalog: v.Pipeline.Catalog(), Validator: v.Admissions, State: v.Store,
		Publish: func(event events.Event) {
			a.judged.Add(1)
			v.Bus.Publish(event)
		},
		Settings: func() *config.Config { return settings },
	})
	v.Bus.Start()
	return a
}

// decide returns how long it takes to decode an allowed update and to decide on it, in
// seconds. It does both as the handler does, which then words the answer. Without stored
// it decodes the whole request, as the handler does when its store lags.
func (a *admitter) decide(b *testing.B, body []byte, stored *stores.Snapshot) (decoding, deciding float64) {
	start := time.Now()
	var review admissionv1.AdmissionReview
	err := decode.Unmarshal(body, &review)
	old, oldErr := a.Pipeline.Catalog().Decode(review.Request.OldObject.Raw, stores.DecodeOptions{Stored: stored})
	updated, updatedErr := a.Pipeline.Catalog().Decode(review.Request.Object.Raw, stores.DecodeOptions{})
	decoding = time.Since(start).Seconds()
	require.NoError(b, errors.Join(err, oldErr, updatedErr))
	aliases, overlays := updated.Kind.Aliases(), map[string]*stores.StoreOverlay{}
	overlay := &stores.StoreOverlay{Merged: true, Previous: []*stores.Object{old}, Modifications: []*stores.Object{updated}}
	for _, alias := range aliases {
		overlays[alias] = overlay
	}

	start = time.Now()
	output, result := a.Admissions.WithoutFiles().ValidateSyncWithAdmissionSubject(b.Context(), overlays, aliases, updated.Key.Namespace, updated.Key.Name)
	took := time.Since(start)
	require.NoError(b, result.Error)
	require.Len(b, output.Plans, 1)
	return decoding, took.Seconds()
}

// admit returns how long the handler took, in seconds.
func (a *admitter) admit(b *testing.B, review []byte, allowed bool) float64 {
	request, recorder := httptest.NewRequest(http.MethodPost, testserve.ValidatePath, bytes.NewReader(review)), httptest.NewRecorder()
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
	return []byte(testserve.Review{Old: versioned(old), Object: versioned(updated)}.JSON(b))
}

// edit sets the field at path of a fleet's Rollout to value, in which $n stands for a
// number. In the YAML, the old value is the group in the first match of pattern.
type edit struct{ name, path, pattern, value string }

const firstContainer = "/spec/template/spec/containers/0"

func imageEdit() edit {
	return edit{"image", firstContainer + "/image", `image: (\S+)`, "registry.example.com/app:build-$n"}
}

func edits() []edit {
	return []edit{
		imageEdit(),
		{"env", firstContainer + "/env/0/value", "value: (info)", "level-$n"},
		{"resources", firstContainer + "/resources/requests/memory", "memory: (128Mi)", "1$nKi"},
		{"steps", "/spec/strategy/canary/steps/1/pause/duration", "duration: (5m)", "5m$ns"},
	}
}

// forEachPod runs a benchmark on a fleet with a small pod template, and with a realistic one.
func forEachPod(b *testing.B, state fleet.Fleet, run func(*testing.B, fleet.Fleet)) {
	b.Run("plain", func(b *testing.B) { run(b, state) })
	state.Realistic = true
	b.Run("realistic", func(b *testing.B) { run(b, state) })
}

// reviews returns the n-th review of an endless series, which goes round 100
// Rollouts from all over the fleet and never repeats a value.
func (e edit) reviews(b *testing.B, f fleet.Fleet) func(n int) []byte {
	var reviews [][]byte
	for i := range 100 {
		old := f.Rollout(i * f.Rollouts / 100)
		at := regexp.MustCompile(e.pattern).FindStringSubmatchIndex(old)
		require.NotNil(b, at, e.pattern)
		reviews = append(reviews, review(b, old, old[:at[2]]+e.value+old[at[3]:]))
	}
	return func(n int) []byte {
		return bytes.Replace(reviews[n%len(reviews)], []byte("$n"), strconv.AppendInt(nil, int64(n), 10), 1)
	}
}

// BenchmarkAdmission sets each decision beside the decoding of its request.
func BenchmarkAdmission(b *testing.B) {
	forEachPod(b, running(100), func(b *testing.B, state fleet.Fleet) {
		a := newAdmitter(b, state)
		for _, e := range edits() {
			b.Run(e.name, func(b *testing.B) { a.compare(b, e.reviews(b, state)) })
		}
	})
}

// compare sets each decision beside the decoding of the same request, so that the two meet
// the same host, and caches that the handler has used since their last turn.
func (a *admitter) compare(b *testing.B, reviews func(n int) []byte) {
	var decided, handled, toOwn, toWhole samples
	a.judged.Store(0)
	for b.Loop() {
		for range 2500 {
			n := 2 * len(handled)
			decoding, deciding := a.decide(b, reviews(n), a.Store.Snapshot())
			decided, toOwn, handled = append(decided, deciding), append(toOwn, deciding/decoding), append(handled, a.admit(b, reviews(n+1), true))
			decoding, deciding = a.decide(b, reviews(n+2), nil)
			toWhole, handled = append(toWhole, deciding/decoding), append(handled, a.admit(b, reviews(n+3), true))
		}
	}
	require.EqualValues(b, len(handled), a.judged.Load(), "some writes were exempt")
	figures{
		"decision-µs": decided.median() * micro, "handler-µs": handled.median() * micro,
		"decision/decoding": toOwn.median(), "decision/whole-request": toWhole.median(),
	}.report(b)
}

// BenchmarkClusterSize sets an admission among 10,000 Rollouts beside one among 100.
func BenchmarkClusterSize(b *testing.B) {
	few, many := newAdmitter(b, running(100)), newAdmitter(b, running(10_000))
	toFew, toMany := imageEdit().reviews(b, running(100)), imageEdit().reviews(b, running(10_000))
	var amongFew, amongMany samples
	for b.Loop() {
		for range 5000 {
			n := len(amongFew)
			amongFew, amongMany = append(amongFew, few.admit(b, toFew(n), true)), append(amongMany, many.admit(b, toMany(n), true))
		}
	}
	require.EqualValues(b, len(amongMany), many.judged.Load(), "some writes were exempt")
	figures{
		"100-handler-µs": amongFew.median() * micro, "10000-handler-µs": amongMany.median() * micro,
		"handler-10000/100": amongMany.median() / amongFew.median(),
	}.report(b)
}

// BenchmarkSharedTemplate edits a template that 5,000 of 10,000 Rollouts use,
// while another client has a Rollout admitted every 10 ms.
func BenchmarkSharedTemplate(b *testing.B) {
	state := running(10_000)
	state.Sharing = 5000
	a, others, template := newAdmitter(b, state), imageEdit().reviews(b, state), fleet.SharedTemplate()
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
