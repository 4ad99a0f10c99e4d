package podspec_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/kinds/podspec"
)

// template builds a one-container template from YAML flow-style fragments.
func template(t testing.TB, pod, container string) *corev1.PodTemplateSpec {
	t.Helper()
	parsed := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:1"}}}}
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+container+"}"), &parsed.Spec.Containers[0]))
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+pod+"}"), &parsed.Spec))
	return parsed
}

func templatePath() *field.Path { return field.NewPath("spec", "template") }

func TestDefaultedCopies(t *testing.T) {
	original := template(t, "", "ports: [{containerPort: 80}]")
	defaulted := podspec.Defaulted(original)
	assert.Equal(t, corev1.ProtocolTCP, defaulted.Spec.Containers[0].Ports[0].Protocol)
	assert.Empty(t, original.Spec.Containers[0].Ports[0].Protocol)
	assert.Nil(t, podspec.Defaulted(nil))
}

func TestEqual(t *testing.T) {
	base := template(t, "serviceAccountName: a", "resources: {limits: {cpu: 500m}}")
	assert.True(t, podspec.Equal(base, base.DeepCopy()))
	assert.True(t, podspec.Equal(base, template(t, "serviceAccount: a, dnsPolicy: ClusterFirst", "resources: {limits: {cpu: 0.5}}")))
	assert.False(t, podspec.Equal(base, template(t, "serviceAccountName: a", "resources: {limits: {cpu: 501m}}")))
	assert.False(t, podspec.Equal(base, template(t, "serviceAccountName: a", "image: b, resources: {limits: {cpu: 500m}}")))
	assert.False(t, podspec.Equal(base, nil))
}

func TestLabelErrorsHaveTheirYAMLPathAndAFixedOrder(t *testing.T) {
	subject := template(t, "", "")
	subject.Labels = map[string]string{"a": "x y", "b": "y z", "c": "z z"}
	first := podspec.Validate(subject, templatePath())
	require.Len(t, first, 3)
	assert.Equal(t, "spec.template.metadata.labels", first[0].Field)
	for range 10 {
		assert.Equal(t, first, podspec.Validate(subject, templatePath()))
	}
}

func TestExplain(t *testing.T) {
	for container, want := range map[string][2]string{
		"volumeMounts: [{name: data, mountPath: /d}]":                                        {`name "data" refers to nothing`, "add a volume"},
		"resources: {requests: {cpu: 2}, limits: {cpu: 1}}":                                  {`requests "2" is invalid: must be less`, "lower the request"},
		"env: [{name: A, value: s3cret, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]": {"valueFrom is invalid", "correct valueFrom"},
	} {
		errs := podspec.Validate(template(t, "", container), templatePath())
		require.Len(t, errs, 1)
		problem, fix := podspec.Explain(errs[0])
		assert.Contains(t, problem, want[0])
		assert.Contains(t, fix, want[1])
		assert.NotContains(t, problem+fix+errs[0].Error(), "s3cret")
	}
}

func BenchmarkRefusal(b *testing.B) {
	subject := template(b, "", "ports: [{containerPort: 80}], resources: {limits: {cpu: 1}}")
	for b.Loop() {
		podspec.Refusal(subject, templatePath())
	}
}

func TestAControllersCheckComesFirstAndHidesNothingFromTheAPIServer(t *testing.T) {
	subject := template(t, "restartPolicy: Never", "")
	stage, _ := podspec.ControllerCheck{}.Refusal(subject, templatePath())
	assert.Equal(t, podspec.AtController, stage)

	lax := podspec.ControllerCheck{ClearOverlooked: func(spec *corev1.PodSpec) { spec.RestartPolicy = corev1.RestartPolicyAlways }}
	stage, _ = lax.Refusal(subject, templatePath())
	assert.Equal(t, podspec.AtReplicaSet, stage)
	stage, _ = lax.Refusal(template(t, "", `image: "web:1 "`), templatePath())
	assert.Equal(t, podspec.AtPod, stage)
}
