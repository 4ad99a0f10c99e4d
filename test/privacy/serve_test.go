package privacy

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

func TestTheServerShowsNoPrivateValue(t *testing.T) {
	// The state has each broken document that parses, in a namespace of its own.
	state := []string{sound(t)}
	for document := range spoilt(t, *rounds/3) {
		if _, err := manifest.Parse("state.yaml", []byte(document)); err == nil {
			state = append(state, strings.ReplaceAll(document, "shop", fmt.Sprint("shop-", len(state))))
		}
	}
	dir, roots := t.TempDir(), x509.NewCertPool()
	roots.AppendCertsFromPEM(testserve.WriteCertificate(t, dir))
	command := exec.CommandContext(t.Context(), testbinary.Path(t), "serve", "--state", write(t, strings.Join(state, "\n---\n")),
		"--listen", "127.0.0.1:0", "--webhook-listen", "127.0.0.1:0", "--tls-dir", dir, "--log-level", "debug")
	command.Env = []string{"HOME=" + dir}
	server := testserve.Start(t, command)
	api, webhook := server.URL(t, "api"), server.URL(t, "webhook")

	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}, Timeout: testcluster.Patience}
	defer client.CloseIdleConnections()
	call := func(method, url, body string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
		require.NoError(t, err)
		response, err := client.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.StatusCode, string(answer)
	}
	testcluster.Eventually(t, func(c *assert.CollectT) {
		status, _ := call(http.MethodGet, api+"/readyz", "")
		assert.Equal(c, http.StatusOK, status)
	})

	var proposals, admissions strings.Builder
	for document := range spoilt(t, *rounds/3) {
		_, answer := call(http.MethodPost, api+"/proposals", document)
		assertPrivate(t, "/proposals", answer, document)
		proposals.WriteString(answer)
		if documents, err := manifest.Parse("object.yaml", []byte(document)); err == nil && len(documents) == 1 {
			_, answer = call(http.MethodPost, webhook+"/validate?timeout=30s", review(t, documents[0]))
			assertPrivate(t, "the webhook", answer, document)
			admissions.WriteString(answer)
		}
	}
	_, baseline := call(http.MethodGet, api+"/baseline", "")
	assertPrivate(t, "/baseline", baseline, "")
	assertPrivate(t, "the log", server.Log(), "")
	for what, output := range map[string]string{"/proposals": proposals.String(), "the webhook": admissions.String(), "/baseline": baseline} {
		assert.True(t, strings.Contains(output, "field-type"), "%s told of no slip", what)
	}
}

// review asks about creating an object.
func review(t *testing.T, document manifest.Document) string {
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "review", Operation: admissionv1.Create, Namespace: "shop", Name: document.Name, Object: runtime.RawExtension{Raw: document.JSON},
			Kind: metav1.GroupVersionKind(schema.FromAPIVersionAndKind(document.APIVersion, document.Kind)),
		},
	})
	require.NoError(t, err)
	return string(body)
}
