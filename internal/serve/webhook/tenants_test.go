package webhook_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

func in(namespace, manifests string) string {
	return strings.ReplaceAll(manifests, "\nmetadata: {", "\nmetadata: {namespace: "+namespace+", ")
}

func labelled(name, mode string) string {
	return "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + name + ", labels: {preroll.dev/mode: " + mode + "}}}\n"
}

// said returns all that the writer reads of an answer.
func (f *fixture) said(t *testing.T, r request) (allowed bool, text string) {
	got := f.send(t, r)
	if got.Result != nil {
		text = got.Result.Message
	}
	return got.Allowed, text + fmt.Sprint(got.Warnings)
}

func TestANeighbourCannotDenyAWrite(t *testing.T) {
	f := newFixture(t, VirtualService("main")+in("bank", Routed("vault", "edge.shop"))+labelled("bank", "strict"))
	f.settings.Mode = "strict"
	edit := request{old: VirtualService("main"), object: VirtualService("renamed")}

	allowed, text := f.said(t, edit)
	assert.True(t, allowed)
	assert.Contains(t, text, "VirtualService shop/edge: a Rollout in a namespace that you may not read")
	assert.NotRegexp(t, "bank|vault", text)

	edit.group = "system:masters"
	allowed, text = f.said(t, edit)
	assert.True(t, allowed)
	assert.Contains(t, text, "Rollout bank/vault")
}

func TestAReferenceTellsAWriterNothingOfAnotherNamespace(t *testing.T) {
	create := request{object: Routed("cart", "edge.bank")}
	state := Service("web", "cart") + Service("next", "cart")
	absent := newFixture(t, state).send(t, create)
	assert.Equal(t, absent, newFixture(t, state+in("bank", VirtualService("main"))).send(t, create))
	broken := newFixture(t, state+in("bank", VirtualService("other")))
	assert.Equal(t, absent, broken.send(t, create))

	create.group = "system:masters"
	assert.False(t, broken.send(t, create).Allowed)
}

func TestAClusterScopedWriteGoesByTheModeOfEachNamespace(t *testing.T) {
	shared := func(interval string) string {
		return strings.Replace(Template("shared", interval), "kind: Analysis", "kind: ClusterAnalysis", 1)
	}
	user := Rollout{Name: "vault", Template: "shared, clusterScope: true"}.YAML()
	for _, c := range []struct {
		configured, bank, mall string
		allowed                bool
	}{
		{"enforce", "warn", "warn", true},
		{"strict", "warn", "warn", true},
		{"warn", "warn", "enforce", false},
		{"enforce", "warn", "unset", false},
		{"warn", "unset", "unset", true},
	} {
		f := newFixture(t, shared("1m")+in("bank", user)+in("mall", user)+labelled("bank", c.bank)+labelled("mall", c.mall))
		f.settings.Mode = c.configured
		for _, group := range []string{"system:masters", "developers"} {
			allowed, text := f.said(t, request{old: shared("1m"), object: shared("soon"), group: group, clusterScoped: true})
			assert.Equal(t, c.allowed, allowed, "%+v, %s: %s", c, group, text)
			assert.Equal(t, group == "system:masters", strings.Contains(text, "vault"), text)
			assert.Contains(t, text, "[analysis-")
		}
	}
}

func TestProgramsOnHelmsSDKAreSyncTools(t *testing.T) {
	const release = "annotations: {meta.helm.sh/release-name: cart}"
	setBy := func(manager string) string {
		return release + `, managedFields: [{manager: "` + manager + `", operation: Update, fieldsV1: {"f:metadata": {"f:annotations": {"f:meta.helm.sh/release-name": {}}}}}]`
	}
	f := newFixture(t, "")
	for _, c := range []struct {
		manager, metadata string
		syncTool          bool
	}{
		{"helm", "", true},
		{"terraform-provider-helm_v2.13.0_x5", setBy("helm"), true},
		{"zarf", setBy("zarf"), true},
		{"deployer_v2.1.0", setBy("deployer_v1.9.0"), true},
		{"zarf", release, true},
		{"zarf", "", false},
		{"script", setBy("helm"), false},
		{"kubectl-edit", setBy("helm"), false},
		{"kubectl-client-side-apply", setBy("kubectl-client-side-apply"), false},
	} {
		old := Rollout{Name: "cart", Metadata: c.metadata}
		updated := old
		updated.Service = "missing"
		assert.Equal(t, c.syncTool, f.send(t, request{old: old.YAML(), object: updated.YAML(), manager: c.manager}).Allowed, "%+v", c)
	}
}
