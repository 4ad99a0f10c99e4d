package testcluster

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// BreakConversion gives a stand-in a conversion webhook at a closed loopback port.
// Its objects can then be read only in the stored version. The function that it
// returns undoes that.
func (c *Cluster) BreakConversion(t testing.TB, crd CRD) (repair func()) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	client, err := apiextensionsclient.NewForConfig(c.Config)
	require.NoError(t, err)
	set := func(conversion string) {
		patch := []byte(`{"spec": {"conversion": ` + conversion + `}}`)
		_, err := client.ApiextensionsV1().CustomResourceDefinitions().Patch(t.Context(), crd.name(), types.MergePatchType, patch, metav1.PatchOptions{})
		require.NoError(t, err)
	}
	set(fmt.Sprintf(`{"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://%s/convert"}}}`, listener.Addr()))
	return func() { set(`{"strategy": "None", "webhook": null}`) }
}
