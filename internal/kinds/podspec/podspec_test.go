package podspec_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	corev1defaults "k8s.io/kubernetes/pkg/apis/core/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/internal/testing/property"
	"github.com/preroll-dev/preroll/pkg/plan"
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

func TestThePullPolicyIsKubernetesOwnDefault(t *testing.T) {
	parts := []string{"web", "localhost", "example.com", "latest", "5000", "v1", "Web", ":", ":", "/", "@sha256:" + strings.Repeat("a", 64)}
	property.Check(t, func(t *rapid.T) {
		for range 50 {
			want := corev1.Container{Image: strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 6).Draw(t, "image"), "")}
			got := podspec.Defaulted(&corev1.PodTemplateSpec{Spec: corev1.PodSpec{InitContainers: []corev1.Container{want}}})
			corev1defaults.SetDefaults_Container(&want)
			require.Equal(t, want, got.Spec.InitContainers[0])
		}
	})
}

func TestEqual(t *testing.T) {
	base := template(t, "serviceAccountName: a", "resources: {limits: {cpu: 500m}}")
	assert.True(t, podspec.Equal(base, base.DeepCopy()))
	assert.True(t, podspec.Equal(base, template(t, "serviceAccount: a, dnsPolicy: ClusterFirst", "resources: {limits: {cpu: 0.5}}")))
	assert.False(t, podspec.Equal(base, template(t, "serviceAccountName: a", "resources: {limits: {cpu: 501m}}")))
	assert.False(t, podspec.Equal(base, template(t, "serviceAccountName: a", "image: b, resources: {limits: {cpu: 500m}}")))
	assert.True(t, podspec.Equal(base, template(t, "serviceAccountName: a", "resources: {limits: {cpu: 499900u}}")))
	assert.True(t, podspec.Equal(template(t, "serviceAccountName: a, serviceAccount: b", ""), template(t, "serviceAccountName: a, serviceAccount: c", "")))
	assert.False(t, podspec.Equal(base, nil))
}

func TestADigestGoesByTheAmountAndNotItsUnit(t *testing.T) {
	digests := map[string]bool{}
	for _, spellings := range [][]string{
		{"1Gi", "1024Mi", "1073741824", "1073741824000m", "1.073741824e9"}, {"1.5Gi", "1536Mi", "1610612736"}, {"1G", "1000M", "1e9"},
		{"0.5", "500m", "5e-1", "499900u"}, {"0", "0Gi", "0m"}, {"4Ei", "4611686018427387904"},
	} {
		digestOf := func(amount string) string {
			return podspec.Digest(template(t, "", `resources: {limits: {memory: "`+amount+`"}}`), func(*corev1.PodTemplateSpec) {})
		}
		for _, spelling := range spellings {
			assert.Equal(t, digestOf(spellings[0]), digestOf(spelling), spelling)
		}
		assert.False(t, digests[digestOf(spellings[0])], spellings[0])
		digests[digestOf(spellings[0])] = true
	}
}

func TestAPullPolicyThatIsOnlySpeltOutIsNoEdit(t *testing.T) {
	compared := podspec.Compare("t", template(t, "", "image: web"), template(t, "", "image: web, imagePullPolicy: Always, workingDir: /srv"))
	assert.Equal(t, []plan.Edit{{Field: "t.spec.containers[0].workingDir"}}, compared.Edits)
}

// Compare leaves out what two templates share, which must alter no answer.
func TestCompareAgreesWithComparingWholeTemplates(t *testing.T) {
	pods := [][]string{
		{"", "serviceAccountName: a"}, {"", "serviceAccount: a", "serviceAccount: b"}, {"", "hostNetwork: true"}, {"", "securityContext: {}"},
		{"", "volumes: [{name: v}]", "volumes: [{name: v, emptyDir: {}}]"},
		{"", "initContainers: [{name: i, image: i}]", "initContainers: [{name: i, image: i, imagePullPolicy: Always}]"},
	}
	containers := [][]string{
		{"", "image: web"}, {"", "imagePullPolicy: Always", "imagePullPolicy: IfNotPresent"},
		{"", "env: []", "env: [{name: A, value: a}]", "env: [{name: A, value: b}]"},
		{"", "ports: [{containerPort: 80}]", "ports: [{containerPort: 80, protocol: TCP}]"},
		{"", "resources: {limits: {cpu: 1}}", "resources: {limits: {cpu: 1000m}}", "resources: {limits: {cpu: 999900u}}", "resources: {limits: {cpu: 2}}"},
	}
	property.Check(t, func(r *rapid.T) {
		draw := func(fields [][]string) (a, b string) {
			var x, y []string
			for _, choices := range fields {
				first := rapid.SampledFrom(choices).Draw(r, "first")
				second := rapid.SampledFrom(append([]string{first, first, first, first}, choices...)).Draw(r, "second")
				x, y = append(x, first), append(y, second)
			}
			empty := func(s string) bool { return s == "" }
			return strings.Join(slices.DeleteFunc(x, empty), ", "), strings.Join(slices.DeleteFunc(y, empty), ", ")
		}
		podA, podB := draw(pods)
		containerA, containerB := draw(containers)
		a, b := template(t, podA, containerA), template(t, podB, containerB)
		equal, edits := podspec.Equal(a, b), podspec.Compare("t", a, b).Edits
		require.Equal(r, template(t, podA, containerA), a, "an argument was edited")
		require.Equal(r, template(t, podB, containerB), b, "an argument was edited")

		require.Equal(r, equality.Semantic.DeepEqual(podspec.Defaulted(a), podspec.Defaulted(b)), equal)
		// A pull policy that only follows from a new image is part of that edit.
		if x, y := &a.Spec.Containers[0], &b.Spec.Containers[0]; x.ImagePullPolicy == y.ImagePullPolicy {
			x.ImagePullPolicy, y.ImagePullPolicy = corev1.PullNever, corev1.PullNever
		}
		a, b = podspec.Defaulted(a), podspec.Defaulted(b)
		for _, list := range [][]corev1.Container{a.Spec.Containers, a.Spec.InitContainers, b.Spec.Containers, b.Spec.InitContainers} {
			for i := range list {
				list[i].Image = ""
			}
		}
		require.Equal(r, podspec.Edits("t", a, b), edits)
	})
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
