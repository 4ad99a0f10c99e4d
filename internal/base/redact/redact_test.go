package redact

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/pkg/plan"
)

func TestWhatAReportShows(t *testing.T) {
	for _, test := range []struct {
		path, value string
		shown       bool
	}{
		{"spec.replicas", "three", true},
		{"spec.replicass", "3", true},
		{"spec.containers[0].image", "registry.example:5000/cart@sha256:ab", true},
		{"spec.containers[0].image", "cart:1 - --password", false},
		{"spec.containers[0].env[0].name", "PASS", true},
		{"spec.containers[0].env[0].name", "PASS=x", false},
		{"spec.containers[0].env[0].value", "1", false},
		{"spec.containers[0].env[0].valueFrom.secretKeyRef.name", "db", true},
		{"spec.containers[0].value", "1", false},
		{"spec.containers[0].unheardOf", "x", false},
		{"spec.containers[0].args[1]", "x", false},
		{"spec.containers[0].livenessProbe.httpGet.httpHeaders[0].value", "x", false},
		{"metadata.labels.env", "prod", true},
		{"metadata.labels[a.b/token]", "prod", true},
		{"metadata.labels.args[0]", "x", false},
		{"spec.selector.matchExpressions[0].values[0]", "prod", true},
		{"spec.values.db.name", "x", false},
		{"spec.metrics[0].successCondition", "result[0] >= 0.9", true},
		{"spec.metrics[0].provider.prometheus.address", "http://prometheus:9090", true},
		{"spec.metrics[0].provider.prometheus.address", "http://u:x@prometheus", false},
		{"spec.rolloutWebhooks[0].metadata.name", "x", false},
		{"data.host", "x", false},
	} {
		assert.Equal(t, test.shown, At(plan.FieldPath(test.path)).Shows(test.value), "%s: %s", test.path, test.value)
	}
}

func TestWhichKeysAReportNames(t *testing.T) {
	for path, keys := range map[string]map[string]bool{
		"spec":              {"replicass": true, "Replicas": true, "hostIPC": true, "max_surge": true, "value:x": false, "hunter2": false, "SEKRET": false},
		"spec.env[0]":       {"vaule": true, "Value": true, "valuefrom": true, "value:x": false, "hunter": false},
		"spec.env[0].value": {"name": false},
		"metadata.labels":   {"app.kubernetes.io/name": true, "a=b": false},
	} {
		for key, shown := range keys {
			assert.Equal(t, shown, At(plan.FieldPath(path)).ShowsKey(key), "%s: %s", path, key)
		}
	}
}

func TestRewrite(t *testing.T) {
	decoder := json.NewDecoder(strings.NewReader(`{"metadata": {"labels": {"env": "prod"}}, "data": {"a": "x", "spec": {"replicas": 3}},
		"env": [{"name": "A", "value": 7}, {"name": "B", "value": "", "value:x": null}, {"name": "C", "valueFrom": {"secretKeyRef": {"name": "db", "key": "k"}}}],
		"args": ["5", {"name": "count", "value": "5"}, {"name": "token", "value": "x"}], "set": [{"name": "X-Key", "value": "x"}],
		"volumes": [{"secret": {"secretName": "db"}}], "url": "https://u:x@host/x?x", "note": "see db://u:x@host", "target": {"value": "10"}}`))
	decoder.UseNumber()
	var tree any
	require.NoError(t, decoder.Decode(&tree))
	masked, err := json.Marshal(Rewrite(tree, func(string) string { return Mask }))
	require.NoError(t, err)
	assert.JSONEq(t, `{"metadata": {"labels": {"env": "prod"}}, "data": {"a": "***", "spec": {"replicas": 3}},
		"env": [{"name": "A", "value": "***"}, {"name": "B", "value": "", "***": null}, {"name": "C", "valueFrom": {"secretKeyRef": {"name": "db", "key": "k"}}}],
		"args": ["***", {"name": "count", "value": "5"}, {"name": "token", "value": "***"}], "set": [{"name": "X-Key", "value": "***"}],
		"volumes": [{"secret": {"secretName": "db"}}], "url": "https://host/***", "note": "***", "target": {"value": "10"}}`, string(masked))
}

func TestURL(t *testing.T) {
	for text, want := range map[string]string{
		"http://host:9090/": "http://host:9090/", "host:9090": "host:9090", "u:x@host": "host/***",
		"https://host/hooks/x": "https://host/***", "https://host?x": "https://host/***", "https://u:x/y@host": "https://host.invalid/***",
	} {
		assert.Equal(t, want, URL(text))
	}
}

func TestMessage(t *testing.T) {
	for text, want := range map[string]string{
		`the method "POST url https://host/x" of "notify"`: `the method "POST ***" of "notify"`,
		`image "cart:1 - x"`:                      `image "cart:1 ***"`,
		`"my app" and "result[0] >= 1" and "a=b"`: `"my app" and "result[0] >= 1" and "a=b"`,
	} {
		assert.Equal(t, want, Message(text))
	}
}
