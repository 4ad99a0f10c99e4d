package testcluster

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// CRD describes a stand-in for another project's CRD. It accepts any fields
// and has a status subresource.
type CRD struct {
	Group, Kind, Plural string
	Versions            []string // the first is stored
	ClusterScoped       bool
}

// InstallArgo installs the Argo Rollouts CRDs that preroll reads, from the
// version of its Go module that go.mod names.
func (c *Cluster) InstallArgo(t testing.TB) {
	t.Helper()
	require.NoError(t, c.installArgo())
}

func (c *Cluster) installArgo() error {
	out, err := output(exec.Command("go", "mod", "download", "-json", "github.com/argoproj/argo-rollouts"))
	if err != nil {
		return err
	}
	var module struct{ Dir string }
	if err := json.Unmarshal([]byte(out), &module); err != nil {
		return err
	}
	options := envtest.CRDInstallOptions{ErrorIfPathMissing: true, MaxTime: Patience}
	for _, name := range []string{"rollout", "analysis-template", "cluster-analysis-template"} {
		options.Paths = append(options.Paths, filepath.Join(module.Dir, "manifests", "crds", name+"-crd.yaml"))
	}
	_, err = envtest.InstallCRDs(c.Config, options)
	return err
}

// InstallCRDs installs stand-ins and waits until they are served.
func (c *Cluster) InstallCRDs(t testing.TB, crds ...CRD) {
	t.Helper()
	options := envtest.CRDInstallOptions{MaxTime: Patience}
	for _, crd := range crds {
		options.CRDs = append(options.CRDs, crd.definition())
	}
	_, err := envtest.InstallCRDs(c.Config, options)
	require.NoError(t, err)
}

// RemoveCRD deletes a stand-in, and with it all its objects.
func (c *Cluster) RemoveCRD(t testing.TB, crd CRD) {
	t.Helper()
	c.Delete(t, "", "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: "+crd.name()+"}}")
}

func (crd CRD) name() string { return crd.Plural + "." + crd.Group }

func (crd CRD) definition() *apiextensionsv1.CustomResourceDefinition {
	definition := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{
			Name: crd.name(),
			// Groups under k8s.io, such as Gateway API's, need this.
			Annotations: map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, for tests"},
		},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: crd.Group,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: crd.Kind, Plural: crd.Plural},
			Scope: apiextensionsv1.NamespaceScoped,
		},
	}
	if crd.ClusterScoped {
		definition.Spec.Scope = apiextensionsv1.ClusterScoped
	}
	for i, version := range crd.Versions {
		definition.Spec.Versions = append(definition.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
			Name: version, Served: true, Storage: i == 0,
			Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
			Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
			},
		})
	}
	return definition
}
