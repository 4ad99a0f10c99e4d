package flux

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSubstitution(t *testing.T) {
	const fromSecret = "{substituteFrom: [{kind: Secret, name: vars}]}"
	for name, test := range map[string]struct{ postBuild, objects, replicas, image, want, assumed string }{
		"inline wins, and a later object": {
			"{substitute: {'N': '8'}, substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: vars}]}",
			object("v1", "ConfigMap", "vars", "data: {'N': '2', A: a, B: a}") + object("v1", "Secret", "vars", "data: {B: Ygo=}"),
			"${N}", "${A}:${B}", `8 "a:b"`, "",
		},
		"defaults and escapes": {"{substitute: {A: cart}}", "", "${N:=3}", "${A^^}$${B}$C", `3 "CART${B}$C"`, ""},
		"no variables at all":  {"{}", "", "1", "${A:=a}", `1 "${A:=a}"`, ""},
		"always":               {"{substituteStrategy: Always}", "", "1", "${A:=a}", `1 "a"`, ""},
		"unset":                {"{substituteFrom: [{kind: ConfigMap, name: gone, optional: true}]}", "", "1", "cart${TAG}", `1 "cart"`, "TAG"},
		"encrypted": {
			fromSecret, object("v1", "Secret", "vars", "stringData: {COUNT: "+ciphertext+", THE_HOST: "+ciphertext+"}"+sops),
			"${COUNT}", "${THE_HOST}/cart", `1 "placeholder-the-host/cart"`, "encrypted variables of Secret flux-system/vars",
		},
		"encrypted and unused":  {fromSecret, object("v1", "Secret", "vars", "stringData: {A: "+ciphertext+"}"+sops), "${N:=2}", "cart", `2 "cart"`, ""},
		"not in the repository": {fromSecret, "", "${N:=2}", "cart:${TAG}", `2 "cart:placeholder-tag"`, "not in the repository"},
	} {
		t.Run(name, func(t *testing.T) {
			app := render(t, test.objects+kustomizationOf("app", "./apps", "postBuild: "+test.postBuild), files{"apps/cart.yaml": deployment("cart", test.replicas, test.image)})
			assert.Equal(t, test.want, valueIn(t, app, "cart", "spec.replicas")+" "+valueIn(t, app, "cart", image))
			assert.Equal(t, "apps/cart.yaml:7", where(app, 0, "spec.replicas"))
			if test.assumed == "" {
				assert.Empty(t, app.Assumed)
			} else {
				assert.Contains(t, strings.Join(app.Assumed, "\n"), test.assumed)
			}
		})
	}
}

func TestSubstitutionCanBeDisabled(t *testing.T) {
	app := render(t, kustomizationOf("app", "./apps", "postBuild: {substitute: {A: a}}"), files{
		"apps/cart.yaml": strings.Replace(deployment("cart", "1", "${A}"), "metadata:", "metadata:\n  annotations: {"+exemption+": disabled}", 1),
	})
	assert.Equal(t, `"${A}"`, valueIn(t, app, "cart", image))
}

func TestVariablesComeFromAnotherApplication(t *testing.T) {
	app := render(t, kustomizationOf("app", "./apps", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}")+kustomizationOf("settings", "./settings"), files{
		"apps/cart.yaml": deployment("cart", "1", "cart:${TAG}"), "settings/vars.yaml": object("v1", "ConfigMap", "vars", "data: {TAG: v2}"),
	})
	assert.Equal(t, `"cart:v2"`, valueIn(t, app, "cart", image))
	assert.Empty(t, app.Assumed)
}

func TestSubstitutionFaults(t *testing.T) {
	controller := strings.Replace(deployment("kustomize-controller", "1", "ghcr.io/fluxcd/kustomize-controller:v1.9.0"), "metadata:", "metadata:\n  namespace: flux-system", 1)
	for want, test := range map[string]struct{ variables, image, objects string }{
		`refuses "a-b"`:                  {"{a-b: c}", "cart", ""},
		"cart.yaml:2: the variables of":  {"{A: a}", "${A", ""},
		"no longer one valid object":     {"{A: 'hunter2: ['}", "${A}", ""},
		"more than the limit of 64 MiB":  {"{A: " + strings.Repeat("a", 100) + "}", strings.Repeat("${A//a/", 8) + "a" + strings.Repeat("}", 8), ""},
		"uses the variable B, which the": {"{A: a}", "${A}${B}", controller},
	} {
		app := render(t, test.objects+kustomizationOf("app", "./apps", "postBuild: {substitute: "+test.variables+"}"), files{"apps/cart.yaml": deployment("cart", "1", test.image)})
		requireFault(t, app, want)
		require.NotContains(t, app.Err.Error(), "hunter2")
	}
}
