package webhook_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/serve/webhook"
	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/events"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/proposalvalidator"
	"github.com/preroll-dev/preroll/stores"
)

// fixture is the webhook over the real Service and a fixed state.
type fixture struct {
	webhook.Config
	// stub, if set, takes the place of the Service.
	stub      validatorFunc
	settings  *config.Config
	published []events.VerdictEvent
}

func newFixture(t testing.TB, state string) *fixture {
	p := ruletest.Pipeline(t)
	store := ruletest.State(t, p, ruletest.Scenario{State: state})
	f := &fixture{settings: config.Default()}
	f.Config = webhook.Config{
		Catalog: p.Catalog(), State: store,
		Validator: proposalvalidator.NewService(&proposalvalidator.ServiceConfig{Pipeline: p, BaseStoreProvider: store}),
		Settings:  func() *config.Config { return f.settings },
		Publish:   func(e events.Event) { f.published = append(f.published, e.(events.VerdictEvent)) },
	}
	return f
}

// request is a create if it has no old, and a delete if it has no object.
type request struct {
	old, object                       string
	user, group, manager, subResource string
	clusterScoped                     bool
}

// review leaves out the name, as a collection delete does.
func (r request) review(t testing.TB) []byte {
	out := &admissionv1.AdmissionRequest{
		UID: "uid-1", Namespace: ruletest.Namespace, Operation: admissionv1.Update, SubResource: r.subResource,
		UserInfo: authenticationv1.UserInfo{Username: cmp.Or(r.user, "ana"), Groups: []string{r.group}},
		Options:  runtime.RawExtension{Raw: []byte(`{"fieldManager":"` + r.manager + `"}`)},
	}
	if r.clusterScoped {
		out.Namespace = ""
	}
	read := func(yaml string, without admissionv1.Operation) runtime.RawExtension {
		if yaml == "" {
			out.Operation = without
			return runtime.RawExtension{}
		}
		documents, err := manifest.Parse("object.yaml", []byte(yaml))
		require.NoError(t, err)
		out.Kind = metav1.GroupVersionKind(schema.FromAPIVersionAndKind(documents[0].APIVersion, documents[0].Kind))
		return runtime.RawExtension{Raw: documents[0].JSON}
	}
	out.OldObject, out.Object = read(r.old, admissionv1.Create), read(r.object, admissionv1.Delete)
	body, err := json.Marshal(admissionv1.AdmissionReview{TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: out})
	require.NoError(t, err)
	return body
}

func (f *fixture) handler() http.Handler {
	if f.stub != nil {
		return webhook.NewWithValidator(f.Config, f.stub)
	}
	return webhook.New(f.Config)
}

func (f *fixture) post(target string, body []byte) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	f.handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, target, bytes.NewReader(body)))
	return recorder
}

func (f *fixture) send(t testing.TB, r request) *admissionv1.AdmissionResponse {
	t.Helper()
	return response(t, f.post("/validate", r.review(t)))
}

func response(t testing.TB, recorder *httptest.ResponseRecorder) *admissionv1.AdmissionResponse {
	t.Helper()
	require.Equal(t, http.StatusOK, recorder.Code, recorder.Body.String())
	var review admissionv1.AdmissionReview
	require.NoError(t, json.Unmarshal(recorder.Body.Bytes(), &review))
	require.Equal(t, "admission.k8s.io/v1 AdmissionReview", review.APIVersion+" "+review.Kind)
	require.NotEmpty(t, review.Response.UID)
	if !review.Response.Allowed {
		require.EqualValues(t, http.StatusForbidden, review.Response.Result.Code)
		require.Equal(t, metav1.StatusReasonForbidden, review.Response.Result.Reason)
	}
	return review.Response
}

// validatorFunc stands in for the Service where a test needs it to misbehave.
type validatorFunc func(ctx context.Context, aliases []string) *validation.ValidationResult

func (v validatorFunc) ValidateSyncWithAdmissionSubject(ctx context.Context, _ map[string]*stores.StoreOverlay, aliases []string, _, _ string) (*pipeline.PipelineResult, *validation.ValidationResult) {
	return &pipeline.PipelineResult{}, v(ctx, aliases)
}

func rejecting(findings ...validation.Finding) validatorFunc {
	return func(context.Context, []string) *validation.ValidationResult {
		return &validation.ValidationResult{Phase: validation.PhaseValidate, Findings: findings}
	}
}

func namespace(metadata string) string {
	return "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + ruletest.Namespace + ", " + metadata + "}}\n"
}
