package webhook_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

func broken() request { return request{object: Rollout{Name: "cart", Weight: 200}.YAML()} }

func TestModeTable(t *testing.T) {
	cart := Rollout{Name: "cart"}.YAML()
	create, update, remove := request{object: cart}, request{old: cart, object: cart}, request{old: cart}
	byFlux := request{old: cart, object: cart, manager: "kustomize-controller"}
	for _, row := range []struct {
		name        string
		request     request
		class       validation.Class
		preexisting bool
		enforce     string
	}{
		{"a delete, even against a policy", remove, validation.ClassPolicy, false, "warned"},
		{"a policy, even if preexisting", byFlux, validation.ClassPolicy, true, "denied"},
		{"preexisting, even in the spec", update, validation.ClassSpec, true, "warned"},
		{"its own spec", byFlux, validation.ClassSpec, false, "denied"},
		{"an outage", byFlux, validation.ClassOutage, false, "denied"},
		{"a create refers to a missing object", create, validation.ClassMissing, false, "warned"},
		{"an update refers to a missing object", update, validation.ClassMissing, false, "denied"},
		{"the same from Flux", byFlux, validation.ClassMissing, false, "warned"},
		{"a create contradicts another object", create, validation.ClassConflict, false, "denied"},
		{"an update from Flux does", byFlux, validation.ClassConflict, false, "warned"},
	} {
		f := newFixture(t, "")
		f.stub = rejecting(validation.Finding{Rule: "rule", Severity: validation.SeverityError, Class: row.class, Preexisting: row.preexisting})
		for mode, want := range map[string]string{"warn": "warned", "enforce": row.enforce, "strict": "denied"} {
			f.settings.Mode = mode
			got := f.send(t, row.request)
			assert.Equal(t, map[string]string{"decision": want, "mode": mode, want: "rule"}, got.AuditAnnotations, row.name)
			assert.Equal(t, want == "warned", got.Allowed, "%s under %s", row.name, mode)
			assert.Equal(t, want == "warned", len(got.Warnings) == 1, "%s under %s", row.name, mode)
		}
	}
}

func TestTheNamespaceLabelOverridesTheMode(t *testing.T) {
	assert.True(t, newFixture(t, namespace("labels: {preroll.dev/mode: warn}")).send(t, broken()).Allowed)

	misspelt := newFixture(t, namespace("labels: {preroll.dev/mode: wran}")).send(t, broken())
	assert.False(t, misspelt.Allowed)
	assert.Contains(t, strings.Join(misspelt.Warnings, "\n"), "preroll.dev/mode=wran is ignored")

	lagging := newFixture(t, namespace(""))
	lagging.Fresh = func(context.Context) (stores.StoreProvider, error) {
		return ruletest.State(t, ruletest.Pipeline(t), ruletest.Scenario{State: namespace("labels: {preroll.dev/mode: warn}")}), nil
	}
	assert.True(t, lagging.send(t, broken()).Allowed, "a label that the cache lacks yet")
}

func TestSyncToolsAreKnownByFieldManager(t *testing.T) {
	managed := func(service, entries string) string {
		return Rollout{Name: "cart", Service: service, Metadata: "managedFields: [" + entries + "]"}.YAML()
	}
	const (
		argoThen    = `{manager: argocd-controller, operation: Update, time: "2026-01-01T00:00:00Z"},`
		argoNow     = `{manager: argocd-controller, operation: Update, time: "2026-01-02T00:00:00Z"},`
		somebodyNow = `{manager: script, operation: Update, time: "2026-01-02T00:00:00Z"},`
	)
	f := newFixture(t, "")
	allowed := func(manager, entries string) bool {
		return f.send(t, request{old: managed("", argoThen), object: managed("missing", entries), manager: manager}).Allowed
	}
	assert.True(t, allowed("", argoNow), "it sent no name, but the API server noted one")
	assert.False(t, allowed("", argoThen+somebodyNow), "Argo CD wrote the object, but not this time")
	assert.False(t, allowed("deployer", ""))
	f.settings.FieldManagers = []string{"deployer"}
	assert.True(t, allowed("deployer", ""))
}

func TestExemptions(t *testing.T) {
	const deleted = `deletionTimestamp: "2026-01-01T00:00:00Z"`
	bad := func(metadata string) string { return Rollout{Name: "cart", Weight: 200, Metadata: metadata}.YAML() }
	for _, c := range []struct {
		exemption, state string
		request          request
	}{
		{"controller", "", request{object: bad(""), user: "system:serviceaccount:argo-rollouts:argo-rollouts"}},
		{"controller", "", request{object: bad(""), user: "configured"}},
		{"namespace-terminating", namespace(deleted), request{old: bad("")}},
		{"object-terminating", "", request{old: bad(deleted + ", finalizers: [a.example/b]"), object: bad(deleted)}},
		{"finalizers", "", request{old: bad(""), object: bad("finalizers: [a.example/b]")}},
		{"unrelated", "", request{old: bad(""), object: bad(""), subResource: "status"}},
		{"unrelated", "", request{object: "{apiVersion: v1, kind: Secret, metadata: {name: key}}"}},
		{"", "", request{old: Rollout{Name: "cart"}.YAML(), object: bad("finalizers: [a.example/b]")}},
		{"", "", request{object: bad(""), user: "system:serviceaccount:shop:argo-rollouts"}},
	} {
		f := newFixture(t, c.state)
		f.settings.Mode, f.settings.ControllerAccounts = "strict", []string{"configured"}
		got := f.send(t, c.request)
		assert.Equal(t, c.exemption, got.AuditAnnotations["exemption"], "%+v", c.request)
		assert.Equal(t, c.exemption != "", got.Allowed, "%+v", c.request)
	}
}

func TestANamespaceCanAlwaysBeRelabelled(t *testing.T) {
	strict := namespace("labels: {preroll.dev/mode: strict}")
	f := newFixture(t, strict)
	f.stub = rejecting(validation.Finding{Severity: validation.SeverityError, Class: validation.ClassSpec})
	assert.True(t, f.send(t, request{old: strict, object: namespace("")}).Allowed)
}
