package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/serve/auth"
	"github.com/preroll-dev/preroll/internal/serve/source"
	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

func as(token string) []string { return []string{"Authorization", "Bearer " + token} }

func assertNameless(t *testing.T, got answer) {
	t.Helper()
	assert.NotContains(t, got.body, "bank")
	assert.NotContains(t, got.body, "vault")
}

func TestANeighbourNeitherDeniesNorShows(t *testing.T) {
	f := guarded(t, in("shop", VirtualService("main"))+in("bank", Routed("vault", "edge.shop")))
	edit := in("shop", VirtualService("renamed"))

	got := f.post(edit, as("shop")...)
	assert.Equal(t, 200, got.status)
	assert.Contains(t, got.body, "a Rollout in a namespace that you may not read")
	assertNameless(t, got)

	for _, token := range []string{"all", "shop,bank"} {
		got = f.post(edit, as(token)...)
		assert.Equal(t, 422, got.status)
		assert.Contains(t, got.body, "vault")
	}
}

func TestReferringToANamespaceTellsNothingOfIt(t *testing.T) {
	own := in("shop", Routed("cart", "edge.bank"))
	pointing := strings.Replace(in("shop", VirtualService("main")), "host: web", "host: web.bank.svc.cluster.local", 1)
	answers := func(bank string) []string {
		f := guarded(t, own+in("bank", bank))
		var bodies []string
		for _, got := range []answer{
			f.post(own, as("shop")...), f.post(strings.Replace(own, "web:1", "web:2", 1), as("shop")...),
			f.post(pointing, as("shop")...), f.get("/baseline?namespace=shop", as("shop")...),
		} {
			assert.Equal(t, 200, got.status, got.body)
			bodies = append(bodies, got.body)
		}
		return bodies
	}
	empty := answers("")
	assert.Contains(t, empty[1], "VirtualService bank/edge: it is in a namespace that you may not read")
	assert.Equal(t, empty, answers(VirtualService("main")+Routed("vault", "edge")))
	assert.Equal(t, empty, answers(VirtualService("other")))
}

func TestAProposedPolicyCannotQuestionOtherNamespaces(t *testing.T) {
	const question = `{apiVersion: preroll.dev/v1, kind: Policy, metadata: {name: ask},
  spec: {rules: [{name: it, expression: "object.metadata.name != 'vault'", message: found, admissionOnly: false}]}}`
	with, without := guarded(t, in("bank", Rollout{Name: "vault"}.YAML())), guarded(t, in("bank", Rollout{Name: "other"}.YAML()))
	assert.Equal(t, without.post(question, as("shop")...).body, with.post(question, as("shop")...).body)
}

func TestAnApplicationIsWarnedOfWithoutItsName(t *testing.T) {
	const application = `---
{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: vault, namespace: bank}, spec: {syncPolicy: {automated: {selfHeal: true}}}}
`
	tracked := strings.Replace(VirtualService("main"), "name: edge", "name: edge, labels: {app.kubernetes.io/instance: vault}", 1)
	f := guarded(t, application+in("shop", tracked+Routed("cart", "edge")))
	update := strings.Replace(in("shop", Routed("cart", "edge")), "web:1", "web:2", 1)

	got := f.post(update, as("shop")...)
	assert.Contains(t, got.body, "self-heal-reverts-rollout")
	assertNameless(t, got)
	assert.Contains(t, f.post(update, as("all")...).body, "Application bank/vault")
}

func TestTheBaselineOfANamespaceLeavesOutItsNeighbours(t *testing.T) {
	f := guarded(t, in("shop", VirtualService("renamed"))+in("bank", Routed("vault", "edge.shop")))
	got := f.get("/baseline?namespace=shop", as("shop")...)
	assert.Equal(t, 200, got.status)
	assertNameless(t, got)
	assert.Contains(t, f.get("/baseline?namespace=shop", as("all")...).body, "vault")
}

func TestSourcesLeaveOutOtherNamespaces(t *testing.T) {
	vault := plan.ObjectRef{APIVersion: "argoproj.io/v1alpha1", Kind: "Rollout", Namespace: "bank", Name: "vault"}
	cart := plan.ObjectRef{APIVersion: "argoproj.io/v1alpha1", Kind: "Rollout", Namespace: "shop", Name: "cart"}
	finding := func(rule string, object plan.ObjectRef) validation.Finding {
		return validation.Finding{Rule: rule, Severity: validation.SeverityError, Object: object}
	}
	f := newFixture(t, "", func(c *Config) {
		c.Authenticator = func() auth.Authenticator { return byName{} }
		c.Sources = func() []*source.Status {
			return []*source.Status{{Name: "vault", State: source.StatePending, Namespaces: []string{"bank"}}, {
				Name: "apps", State: source.StateRejected, Namespaces: []string{"shop"}, Error: vault.String() + ": broken",
				LastVerdict: &source.Judged{Verdict: &validation.Verdict{
					APIVersion: validation.APIVersion, Plans: []plan.Plan{},
					Findings:   []validation.Finding{finding("theirs", vault), finding("ours", cart)},
					NotChecked: []validation.Gap{{Object: cart, Reason: "the jq expressions of Application bank/vault"}},
				}},
			}}
		}
	})
	got := f.get("/sources", as("shop")...)
	assert.Equal(t, 200, got.status)
	assert.Contains(t, got.body, `"ours"`)
	assertNameless(t, got)
	assert.Contains(t, f.get("/sources", as("all")...).body, `"theirs"`)

	refused := f.get("/sources?name=vault", as("shop")...)
	assert.Equal(t, 403, refused.status)
	assertNameless(t, refused)
}
