package flux

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/app/discover"
)

func TestPlainFolder(t *testing.T) {
	app := render(t, kustomizationOf("app", "/apps/../../apps"), files{
		".sourceignore":             "*.draft.yaml",
		"apps/a.yml":                deployment("a", "1", "a"),
		"apps/deep/er/b.yaml":       deployment("b", "1", "b"),
		"apps/b.draft.yaml":         "not: [valid",
		"apps/c.json":               `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}`,
		"apps/d/kustomization.yaml": "resources: [d.yaml, ../../shared.yaml]",
		"apps/d/d.yaml":             deployment("d", "1", "d"),
		"apps/d/unlisted.yaml":      deployment("unlisted", "1", "d"),
		"apps/e/.sourceignore":      "/e.yaml",
		"apps/e/e.yaml":             deployment("e", "1", "e"),
		"shared.yaml":               deployment("shared", "1", "d"),
	})
	assert.Equal(t, []string{"a", "d", "shared", "b"}, names(t, app))
	assert.Equal(t, "apps/deep/er/b.yaml:7", where(app, 3, "spec.replicas"))

	app = render(t, kustomizationOf("app", "./apps"), files{"apps/.sops.yaml": "creation_rules: []"})
	assert.Empty(t, names(t, app))
}

func TestOverrides(t *testing.T) {
	app := render(t, kustomizationOf("app", "./apps", "targetNamespace: shop", "namePrefix: a-", "nameSuffix: -z",
		"commonMetadata: {labels: {team: shop}}", "images: [{name: cart, newTag: v3}]", "components: [../extra, ../gone]", "ignoreMissingComponents: true",
		`patches: [{target: {kind: Deployment}, patch: "- {op: replace, path: /spec/replicas, value: 6}"}]`,
	), files{
		"apps/kustomization.yaml":  "resources: [cart.yaml]\nnamespace: other\nunknown: field\nimages: [{name: cart, newName: mirror/cart, newTag: v2}]",
		"apps/cart.yaml":           deployment("cart", "1", "cart:v1"),
		"extra/kustomization.yaml": "kind: Component\nlabels: [{pairs: {extra: 'yes'}}]",
	})
	assert.JSONEq(t, `{"name": "a-cart-z", "namespace": "shop", "labels": {"team": "shop", "extra": "yes"}}`, valueIn(t, app, "a-cart-z", "metadata"))
	assert.JSONEq(t, `{"replicas": 6, "template": {"spec": {"containers": [{"name": "app", "image": "mirror/cart:v3"}]}}}`, valueIn(t, app, "a-cart-z", "spec"))
}

func TestWhatIsDeleted(t *testing.T) {
	for fields, want := range map[string][3]bool{
		"prune: true":                         {true, true, false},
		"prune: false":                        {false, false, false},
		"prune: true;deletionPolicy: Orphan":  {true, false, false},
		"prune: false;deletionPolicy: Delete": {false, true, false},
		"prune: true;suspend: true":           {true, false, true},
	} {
		app := render(t, kustomizationOf("app", "./apps", strings.Split(fields, ";")...), files{})
		assert.Equal(t, want, [3]bool{app.Prunes, app.Cascades, app.Suspended}, fields)
	}
}

func TestFaults(t *testing.T) {
	cart := deployment("cart", "1", "cart")
	for want, test := range map[string]struct {
		definition string
		repository files
	}{
		"app.yaml:6: its source has no folder gone": {kustomizationOf("app", "./gone"), files{}},
		"app.yaml:7: spec.prune of the":             {kustomizationOf("app", "./apps", "prune: sure"), files{}},
		"app.yaml:7: spec.suspend of the":           {kustomizationOf("app", "./apps", "suspend: sure"), files{}},
		"values.yaml":                               {kustomizationOf("app", "./apps"), files{"apps/values.yaml": "replicas: 2"}},
		"ignore rules":                              {kustomizationOf("app", "./apps"), files{"apps/kustomization.yaml": "resources: [cart.yaml]", "apps/cart.yaml": cart, ".sourceignore": "cart.yaml"}},
		"has helmCharts":                            {kustomizationOf("app", "./apps"), files{"apps/kustomization.yaml": "helmCharts: [{name: a}]"}},
		"app.yaml:5: its settings cannot be applied": {
			kustomizationOf("app", "./apps", `patches: [{target: {kind: Deployment}, patch: "- {op: remove, path: /no/such}"}]`), files{"apps/cart.yaml": cart},
		},
	} {
		requireFault(t, render(t, test.definition, test.repository), want)
	}
}

func TestSources(t *testing.T) {
	from := func(kind, definitions string) string {
		return definitions + kustomizationOf("app", "./apps", "sourceRef: {kind: "+kind+", name: other}")
	}
	cart := func() files { return files{"apps/cart.yaml": deployment("cart", "1", "cart")} }
	assert.Len(t, names(t, render(t, from("GitRepository", source("GitRepository", "other", "{url: https://git.example/shop/deploy.git}")), cart())), 1)
	assert.Empty(t, names(t, render(t, from("GitRepository", source("GitRepository", "other", "{url: '"+ownURL+"', ignore: /apps/}")), cart())))
	for want, definitions := range map[string]string{
		"source is in https://git.example": from("GitRepository", source("GitRepository", "other", "{url: https://git.example/else/where}")),
		"source is in ssh://git.example":   from("GitRepository", source("GitRepository", "other", "{url: '"+ownURL+"', ref: {branch: main, tag: v1}}")),
		"does not say where GitRepos":      from("GitRepository", ""),
		"OCIRepository":                    from("OCIRepository", source("OCIRepository", "other", "{url: oci://registry.example/apps}")),
	} {
		requireUnrenderable(t, render(t, definitions, cart()), want)
	}
}

func TestArtifactGenerator(t *testing.T) {
	app := render(t, object(artifactGroup+"/v1beta1", "ArtifactGenerator", "all", `spec:
  sources: [{alias: repo, kind: GitRepository, name: flux-system}]
  artifacts:
  - name: apps
    copy:
    - {from: "@repo/apps/base/**", to: "@artifact/top/base/", exclude: ["*.old.yaml"]}
    - {from: "@repo/apps/more/", to: "@artifact/top/"}
    - {from: "@repo/apps/*.yaml", to: "@artifact/top/"}
    - {from: "@repo/one.txt", to: "@artifact/top/z.yaml"}`)+kustomizationOf("app", "./top", "sourceRef: {kind: ExternalArtifact, name: apps}"), files{
		"apps/base/a.yaml": deployment("a", "1", "a"), "apps/base/a.old.yaml": deployment("old", "1", "a"),
		"apps/more/b.yaml": deployment("b", "1", "a"), "apps/n.yaml": deployment("c", "1", "a"), "one.txt": deployment("d", "1", "a"),
	})
	assert.Equal(t, []string{"a", "b", "c", "d"}, names(t, app))
	assert.Equal(t, "apps/base/a.yaml:7", where(app, 0, "spec.replicas"))
}

func TestIncludedRepository(t *testing.T) {
	app := render(t, source("GitRepository", "both", "{url: '"+ownURL+"', include: [{repository: {name: flux-system}, fromPath: lib, toPath: apps/lib}]}")+
		kustomizationOf("app", "./apps", "sourceRef: {kind: GitRepository, name: both}"),
		files{"apps/a.yaml": deployment("a", "1", "a"), "lib/b.yaml": deployment("b", "1", "b")})
	assert.Equal(t, []string{"a", "b"}, names(t, app))
}

func TestEncryptedObjects(t *testing.T) {
	app := render(t, kustomizationOf("app", "./apps"), files{
		"apps/a.yaml": deployment("a", "1", "a") + "        env: [{name: KEY, value: " + ciphertext + "}]" + sops,
		"apps/b.yaml": deployment("b", "1", ciphertext) + sops,
	})
	assert.Equal(t, `"placeholder"`, valueIn(t, app, "a", "spec.template.spec.containers.env.value"))
	assert.Equal(t, []bool{false, true}, []bool{app.Documents[0].Encrypted, app.Documents[1].Encrypted})
	assert.Len(t, app.Assumed, 1)
}

func TestRemoteResourcesHideNoLocalOnes(t *testing.T) {
	build := func(more string) *discover.Rendered {
		return render(t, kustomizationOf("app", "./apps"), files{
			"apps/kustomization.yaml": "resources: [https://files.example/install.yaml, cart.yaml, 'https://git.example/other/repo//base?ref=v1']\n" + more,
			"apps/cart.yaml":          deployment("cart", "1", "cart"),
		})
	}
	app := build("")
	assert.Equal(t, []string{"cart"}, names(t, app))
	assert.Len(t, app.Missing, 2)
	requireUnrenderable(t, build("replicas: [{name: remote, count: 1}]"), "files.example")
	requireUnrenderable(t, build("components: ['https://git.example/other/repo//part?ref=v1']"), "files.example")
}
