package flux

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEntryPoints(t *testing.T) {
	apps := kustomizationOf("apps", "./apps/prod")
	for name, test := range map[string]struct {
		repository files
		want       []string
	}{
		"bootstrapped": {files{
			"clusters/prod/flux-system/gotk-sync.yaml": bootstrap("./clusters/prod"), "clusters/prod/apps.yaml": apps,
			"clusters/eu/dev/flux-system/gotk-sync.yaml": bootstrap("./clusters/eu/dev"), "clusters/eu/dev/apps.yaml": apps,
		}, []string{"eu/dev apps", "eu/dev flux-system", "prod apps", "prod flux-system"}},
		"at the top": {files{"flux-system/gotk-sync.yaml": bootstrap("./")}, []string{"default flux-system"}},
		"the bootstrap is in the cluster only": {files{
			"clusters/prod/apps.yaml": apps, "clusters/prod/notes.yaml": "owner: shop", "clusters/prod/more/a.yaml": kustomizationOf("a", "./apps/prod"),
		}, []string{"prod a", "prod apps", "prod flux-system"}},
		"a base of definitions": {files{
			"base/kustomization.yaml": "resources: [apps.yaml]", "base/apps.yaml": apps,
			"clusters/a/kustomization.yaml": "resources: [../../base]", "clusters/b/kustomization.yaml": "resources: [../../base]",
		}, []string{"a apps", "a flux-system", "b apps", "b flux-system"}},
		"a bootstrap that each cluster patches": {files{
			"flux/kustomization.yaml":          "resources: [sync.yaml]",
			"flux/sync.yaml":                   kustomizationOf("flux-system", "./clusters/${NAME}") + kustomizationOf("apps", "./apps/${NAME}"),
			"clusters/prod/kustomization.yaml": "resources: [../../flux]\npatches: [{path: sync.yaml}]",
			"clusters/prod/sync.yaml":          object(kustomizeGroup+"/v1", "Kustomization", "flux-system", "spec: {path: ./clusters/prod, postBuild: {substitute: {NAME: prod}}}"),
			"apps/prod/more.yaml":              kustomizationOf("more", "./more"), "more/a.yaml": deployment("a", "1", "a"),
		}, []string{"prod apps", "prod flux-system", "prod more"}},
		"definitions behind a base": {files{
			"clusters/prod/tenants.yaml":      kustomizationOf("tenants", "./tenants/prod"),
			"tenants/prod/kustomization.yaml": "resources: [../base]", "tenants/base/kustomization.yaml": "resources: [apps.yaml]", "tenants/base/apps.yaml": apps,
		}, []string{"prod apps", "prod flux-system", "prod tenants"}},
		"a definition that is commented out": {files{
			"clusters/prod/tenants.yaml": kustomizationOf("tenants", "./tenants"),
			"tenants/kustomization.yaml": "resources: []", "tenants/apps.yaml": apps,
		}, []string{"prod flux-system", "prod tenants"}},
		"a definition that no cluster takes": {files{
			"clusters/prod/apps.yaml": apps, "apps/retired/sync.yaml": kustomizationOf("retired", "./apps/prod"), "management/apps.yaml": apps,
		}, []string{"management apps", "management flux-system", "prod apps", "prod flux-system"}},
		"a broken parent": {files{
			"clusters/prod/tenants.yaml": kustomizationOf("tenants", "./tenants"),
			"tenants/kustomization.yaml": "resources: [", "tenants/apps.yaml": apps,
		}, []string{"prod flux-system", "prod tenants"}},
		"one that applies itself": {files{
			"kubernetes/flux/config/cluster.yaml": kustomizationOf("cluster", "./kubernetes/flux"), "kubernetes/flux/apps.yaml": apps,
		}, []string{"kubernetes/flux apps", "kubernetes/flux cluster"}},
		"the Flux Operator": {files{
			"instance.yaml": object(operatorGroup+"/v1", "FluxInstance", "flux", "spec: {sync: {kind: GitRepository, url: '"+ownURL+"', ref: refs/heads/main, path: apps/prod}}"),
		}, []string{"apps/prod flux-system"}},
		"two of one name": {files{"a/clusters/prod/apps.yaml": apps, "b/clusters/prod/apps.yaml": apps},
			[]string{"a/clusters/prod apps", "a/clusters/prod flux-system", "b/clusters/prod apps", "b/clusters/prod flux-system"}},
		"only another repository's": {files{"addon.yaml": kustomizationOf("addon", "./deploy", "sourceRef: {kind: GitRepository, name: addon}")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			test.repository["apps/prod/cart.yaml"] = deployment("cart", "1", "cart:1")
			found := walk(t, test.repository)
			assert.Equal(t, test.want, slices.Sorted(maps.Keys(found)))
			for _, application := range found {
				if name != "a broken parent" {
					assert.NoError(t, application.Err)
				}
			}
		})
	}
}

func TestEntryPointTakesItsOwnPatches(t *testing.T) {
	found := walk(t, files{
		"clusters/prod/flux-system/gotk-sync.yaml": bootstrap("./clusters/prod"),
		"clusters/prod/flux-system/kustomization.yaml": `resources: [gotk-sync.yaml]
patches: [{target: {kind: Kustomization}, patch: "- {op: add, path: /spec/postBuild, value: {substitute: {TAG: v2}}}"}]`,
		"clusters/prod/cart.yaml": deployment("cart", "1", "cart:${TAG}"),
	})
	assert.Equal(t, `"cart:v2"`, valueIn(t, found["prod flux-system"], "cart", image))
}

func TestKubeConfigNamesAnotherCluster(t *testing.T) {
	found := walk(t, files{
		"hub/flux-system/gotk-sync.yaml": bootstrap("./hub"),
		"hub/spoke.yaml": object("v1", "ConfigMap", "vars", "data: {TAG: v2}") +
			kustomizationOf("app", "./apps", "kubeConfig: {secretRef: {name: edge}}", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"),
		"apps/cart.yaml": deployment("cart", "1", "cart:${TAG}"),
	})
	assert.Equal(t, `"cart:v2"`, valueIn(t, found["hub/flux-system/edge app"], "cart", image))
}
