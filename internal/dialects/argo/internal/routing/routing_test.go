package routing_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/dialects/argo"
	"github.com/preroll-dev/preroll/internal/testing/ruletest"
)

// setup is a sound use of one router.
type setup struct {
	name, rollout, objects string
	// steered is objects in the middle of an update.
	steered string
	// writes is the kind of an object that the controller writes.
	writes string
}

func setups() []setup {
	const owned = ", ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web, uid: u, controller: true}]"
	shifted := strings.NewReplacer("weight: 100", "weight: 75", "weight: 0", "weight: 25", "{app: web}", "{app: web, rollouts-pod-template-hash: abc}").Replace
	subsets := ruletest.Join(httpRoutes(subsetRoute), destinationRule("{name: current, labels: {app: web}}, {name: next, labels: {app: web}}"))
	traefik, base := traefikService("traefik.containo.us"), mapping("web", "service: web-stable")
	return []setup{
		{"nginx", rollout(viaNginx, plainSteps), ingress(stablePath),
			ruletest.Join(ingress(stablePath), object("networking.k8s.io/v1", "Ingress", "web-web-canary"+owned, "")), "Ingress"},
		{"alb", rollout(viaALB+managed, headerSteps), ingress(actionPath),
			strings.Replace(ingress(strings.Replace(actionPath, "web-stable", "testers", 1), actionPath), "team: a", "alb.ingress.kubernetes.io/actions.web-stable: x, rollouts.argoproj.io/managed-alb-annotations: '{}'", 1), "Ingress"},
		{"istio hosts", rollout(viaOnlyRoute+managed, headerSteps), httpRoutes("{" + hostSplit + "}"),
			httpRoutes("{name: testers, match: [{headers: {a: {exact: b}}}], route: [{destination: {host: web-canary}, weight: 100}]}", shifted("{"+hostSplit+"}")), "VirtualService"},
		{"istio subsets", rollout(viaSubsets, plainSteps), subsets, shifted(subsets), "DestinationRule"},
		{"smi", rollout("smi: {}", plainSteps), "", object("split.smi-spec.io/v1alpha1", "TrafficSplit", "web"+owned, ""), "TrafficSplit"},
		{"traefik", rollout(viaTraefik, plainSteps), traefik, strings.Replace(traefik, "web-canary", "web-canary, weight: 25", 1), "TraefikService"},
		{"ambassador", rollout(viaAmbassador, plainSteps), base, ruletest.Join(base, mapping("web-canary", "service: web-canary, weight: 25")), "Mapping"},
		{"apisix", rollout(viaAPISIX+managed, headerSteps), apisixRoute("web"), ruletest.Join(apisixRoute("web"), apisixRoute("testers"+owned)), "ApisixRoute"},
		{"app mesh", rollout(viaAppMesh, plainSteps), mesh(), shifted(mesh()), "VirtualRouter"},
		{"gateway", rollout(viaGateway+managed, headerSteps), gatewayRoute("HTTPRoute", gatewayRule),
			gatewayRoute("HTTPRoute", gatewayRule, "{name: testers, backendRefs: [{name: web-canary}]}"), "HTTPRoute"},
	}
}

func TestSoundSetupsRaiseNothing(t *testing.T) {
	for _, s := range setups() {
		t.Run(s.name, func(t *testing.T) {
			update := strings.Replace(s.rollout, "web:1", "web:2", 1)
			for _, change := range []ruletest.Scenario{
				{Apply: all(s.rollout, s.objects)},
				{State: all(s.rollout, s.steered), Apply: update},
				{State: all(s.rollout, s.steered), Apply: all(update, s.objects)},
			} {
				verdict := ruletest.Judge(t, change)
				assert.Empty(t, verdict.Findings)
				require.Len(t, verdict.Plans, 1)
				assert.Len(t, verdict.Plans[0].Routers, 1)
				var written []string
				for _, write := range verdict.Plans[0].Writes {
					written = append(written, write.Object.Kind)
				}
				assert.Contains(t, written, s.writes)
			}
		})
	}
}

func TestFileIgnoresTheControllersEdits(t *testing.T) {
	p := ruletest.Pipeline(t)
	render := func(t *testing.T, state string) string {
		file, err := p.Render(ruletest.State(t, p, ruletest.Scenario{State: state}).Snapshot(), argo.Rollouts.Key(ruletest.Namespace, "web"))
		require.NoError(t, err)
		require.NotNil(t, file)
		return file.Content()
	}
	for _, s := range setups() {
		t.Run(s.name, func(t *testing.T) {
			assert.Equal(t, render(t, all(s.rollout, s.objects)), render(t, all(s.rollout, s.steered)))
		})
	}
}

func TestDeletingARoutersObjectJudgesItsRollout(t *testing.T) {
	for _, s := range setups() {
		for _, document := range strings.Split(s.objects, "\n---\n") {
			if document != "" {
				verdict := ruletest.Judge(t, ruletest.Scenario{State: all(s.rollout, s.objects), Delete: document})
				assert.False(t, verdict.Allowed, document)
				assert.Len(t, ruletest.Findings(verdict, "router-object-missing"), 1, document)
			}
		}
	}
}

func TestUnknownObjectsAreNotChecked(t *testing.T) {
	for _, s := range append(setups(), setup{name: "plugin", rollout: rollout("plugins: {example/router: {}}", plainSteps)}) {
		verdict := ruletest.Judge(t, ruletest.Scenario{Apply: all(s.rollout), Offline: true})
		assert.Empty(t, verdict.Findings, s.name)
		var fields []string
		for _, gap := range verdict.NotChecked {
			fields = append(fields, gap.Field.String())
		}
		assert.Contains(t, strings.Join(fields, " "), "trafficRouting", s.name)
	}
}

func TestAnIngressThatALBHasSteeredCountsAsAnnotated(t *testing.T) {
	bare := strings.Replace(ingress(actionPath), ", annotations: {team: a}", "", 1)
	withRoutes := ruletest.Join(rollout(viaALB+managed, headerSteps), bare)
	assert.True(t, ruletest.Judge(t, ruletest.Scenario{State: all(rollout(viaALB, plainSteps), bare), Apply: withRoutes}).Allowed)
	assert.True(t, ruletest.Judge(t, ruletest.Scenario{Apply: withRoutes, Offline: true}).Allowed)
	assert.False(t, ruletest.Judge(t, ruletest.Scenario{State: all(canary(bothServices), bare), Apply: withRoutes}).Allowed)
}
