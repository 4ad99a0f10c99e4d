package testserve

import (
	"cmp"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// ReviewID is the uid of every Review, which the server's log repeats.
const ReviewID = "review-1"

// Review is a write by the user dev, as the API server reports it to a webhook.
type Review struct {
	// Object is the manifest that is written. With Old, the write is an update.
	Object, Old string
	// Namespace is the request's if Object names none. A kind that is not
	// cluster-scoped needs one of the two.
	Namespace string
}

// JSON returns the AdmissionReview.
func (r Review) JSON(t testing.TB) string {
	t.Helper()
	object := parse(t, r.Object)
	kind := schema.FromAPIVersionAndKind(object.APIVersion, object.Kind)
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	request := &admissionv1.AdmissionRequest{
		UID: ReviewID, Operation: admissionv1.Create, UserInfo: authenticationv1.UserInfo{Username: "dev"},
		Kind: metav1.GroupVersionKind(kind), Resource: metav1.GroupVersionResource(resource),
		Namespace: cmp.Or(object.Namespace, r.Namespace), Name: object.Name, Object: runtime.RawExtension{Raw: object.JSON},
	}
	if r.Old != "" {
		request.Operation, request.OldObject.Raw = admissionv1.Update, parse(t, r.Old).JSON
	}
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: request,
	})
	require.NoError(t, err)
	return string(body)
}

func parse(t testing.TB, object string) manifest.Document {
	t.Helper()
	documents, err := manifest.Parse("review.yaml", []byte(object))
	require.NoError(t, err)
	require.Len(t, documents, 1)
	return documents[0]
}

// ValidatePath gives the webhook its longest timeout, for a slow machine.
const ValidatePath = "/validate?timeout=30s"

// Review returns a webhook's answer.
func (c Client) Review(t testing.TB, review Review) *admissionv1.AdmissionResponse {
	t.Helper()
	status, body := c.Post(ValidatePath, review.JSON(t))
	require.Equal(t, http.StatusOK, status, body)
	var answer admissionv1.AdmissionReview
	require.NoError(t, json.Unmarshal([]byte(body), &answer))
	return answer.Response
}

// Admit asks a webhook about creating an object in the namespace default.
func (c Client) Admit(t testing.TB, object string) *admissionv1.AdmissionResponse {
	t.Helper()
	return c.Review(t, Review{Object: object, Namespace: "default"})
}
