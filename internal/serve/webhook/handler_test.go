package webhook_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/pkg/validation"
)

func TestADenialSaysWhatToDoAndIsPublished(t *testing.T) {
	f := newFixture(t, Rollout{Name: "cart", Service: "cart"}.YAML()+Service("cart", "cart"))
	f.settings.Mode = "strict"
	got := f.send(t, request{old: Service("cart", "cart")})

	require.False(t, got.Allowed)
	assert.EqualValues(t, "uid-1", got.UID)
	assert.Regexp(t, `^\[service-missing\] Rollout shop/cart: spec.strategy.canary.stableService: .*; fix: `, got.Result.Message)
	assert.Contains(t, got.Result.Message, `annotate Rollout shop/cart with preroll.dev/waive="service-missing until YYYY-MM-DD"`)
	require.Len(t, f.published, 1)
	assert.Equal(t, "uid-1", f.published[0].RequestID)
	assert.Equal(t, "Service shop/cart", f.published[0].Subject.String())
	assert.False(t, f.published[0].Allowed || f.published[0].Verdict.Allowed)
}

func TestAValidWriteIsAdmittedInSilence(t *testing.T) {
	got := newFixture(t, Service("cart", "cart")).send(t, request{object: Rollout{Name: "cart", Service: "cart"}.YAML()})
	assert.True(t, got.Allowed)
	assert.Empty(t, got.Warnings)
}

func TestTheSubjectStandsUnderEveryAlias(t *testing.T) {
	f := newFixture(t, "")
	var aliases []string
	f.stub = validatorFunc(func(_ context.Context, got []string) *validation.ValidationResult {
		aliases = got
		return &validation.ValidationResult{Valid: true}
	})
	f.send(t, request{object: "{apiVersion: kulta.io/v1alpha1, kind: Rollout, metadata: {name: cart}}"})
	assert.ElementsMatch(t, []string{"kulta.io/v1alpha1/Rollout", "kulta.io/v1beta1/Rollout"}, aliases)
}

func TestUndecided(t *testing.T) {
	for name, validator := range map[string]validatorFunc{
		"out of time": func(ctx context.Context, _ []string) *validation.ValidationResult {
			<-ctx.Done()
			return &validation.ValidationResult{Phase: validation.PhaseRender, Error: ctx.Err()}
		},
		"a panic": func(context.Context, []string) *validation.ValidationResult { panic("boom") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, "")
				f.stub = validator

				start := time.Now()
				assert.Equal(t, http.StatusServiceUnavailable, f.post("/validate?timeout=3s", broken().review(t)).Code)
				assert.LessOrEqual(t, time.Since(start), 2*time.Second, "3s may stand for just over two")

				f.settings.Mode = "warn"
				warned := f.send(t, broken())
				assert.True(t, warned.Allowed)
				assert.Contains(t, warned.Warnings[0], "could not decide")

				f.settings.Mode = "strict"
				assert.False(t, f.send(t, broken()).Allowed)

				require.Len(t, f.published, 3)
				assert.Error(t, f.published[0].Err)
				assert.Equal(t, "uid-1", f.published[0].RequestID)
			})
		})
	}
}

func TestAnswersSurviveTheAPIServerAndFlux(t *testing.T) {
	var findings []validation.Finding
	for i := range 100 {
		message := fmt.Sprint(i, ": the field is\nimmutable, an Immutable Field ", strings.Repeat("é", 2000))
		findings = append(findings,
			validation.Finding{Severity: validation.SeverityError, Class: validation.ClassSpec, Message: message},
			validation.Finding{Severity: validation.SeverityWarning, Message: message})
	}
	f := newFixture(t, "")
	f.stub = rejecting(findings...)
	got := f.send(t, broken())

	assert.NotRegexp(t, `(?i)is\simmutable|immutable\sfield`, got.Result.Message)
	assert.Contains(t, got.Result.Message, "and 95 more errors")
	assert.Contains(t, got.Warnings[len(got.Warnings)-1], "95 more warnings")
	assert.Less(t, utf8.RuneCountInString(strings.Join(got.Warnings, "")), 2048)
	assertWellFormed(t, got.Warnings)
}

func assertWellFormed(t *testing.T, warnings []string) {
	for _, warning := range warnings {
		assert.LessOrEqual(t, utf8.RuneCountInString(warning), 256)
		assert.False(t, strings.ContainsFunc(warning, unicode.IsControl), warning)
	}
}

func TestBadRequests(t *testing.T) {
	f := newFixture(t, "")
	for _, body := range []string{"", "{", "null", `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"}`,
		strings.Replace(string(broken().review(t)), "admission.k8s.io/v1", "admission.k8s.io/v1beta1", 1)} {
		assert.Equal(t, http.StatusBadRequest, f.post("/validate", []byte(body)).Code, body)
	}
	assert.Equal(t, http.StatusRequestEntityTooLarge, f.post("/validate", bytes.Repeat([]byte(" "), 8<<20)).Code)

	newVersion := f.post("/validate", bytes.ReplaceAll(broken().review(t), []byte("v1alpha1"), []byte("v9")))
	assert.Equal(t, http.StatusServiceUnavailable, newVersion.Code, "an unknown version is not the user's fault")
}

func FuzzHandler(f *testing.F) {
	cart := Rollout{Name: "cart", Service: "cart", Template: "errors"}
	state := cart.YAML() + Service("cart", "cart") + Template("errors", "1m") + namespace("")
	for _, seed := range []request{
		broken(),
		{old: cart.YAML(), object: Rollout{Name: "cart", Image: "web:2", Service: "other"}.YAML()},
		{old: Service("cart", "cart"), object: Service("cart", "other"), manager: "helm"},
		{old: Template("errors", "1m"), object: Template("errors", "soon")},
		{old: Template("errors", "1m")},
		{old: cart.YAML()},
	} {
		f.Add(seed.review(f))
	}
	fixture := newFixture(f, state)
	fixture.Publish = nil
	f.Fuzz(func(t *testing.T, body []byte) {
		switch recorder := fixture.post("/validate", body); recorder.Code {
		case http.StatusBadRequest:
		case http.StatusServiceUnavailable:
			require.NotContains(t, recorder.Body.String(), "internal error")
		default:
			assertWellFormed(t, response(t, recorder).Warnings)
		}
	})
}
