package decode_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/testing/testbudget"
)

const mebibyte = 1 << 20

func quota(cpu string) []byte {
	return fmt.Appendf(nil, `{"spec":{"hard":{"cpu":%s,"pods":"3"}}}`, cpu)
}

func repeated(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func TestAQuantityPastTheLimitIsLeftOut(t *testing.T) {
	for _, cpu := range []string{
		`"1e-999999999"`, `1e-999999999`, `"1E999999999"`, `"0e+101"`, `" 1e-999999999\n"`, `"1e\u002d999999999"`,
		`"1e4294967296"`, `"1e-99999999999999999999"`, `"0.` + strings.Repeat("0", 200) + `1"`, strings.Repeat("9", 200),
	} {
		testbudget.Require(t, mebibyte, func() {
			got, findings := decode.Into[corev1.ResourceQuota](quota(cpu), false)
			require.Len(t, findings, 1, cpu)
			assert.Equal(t, decode.LimitExceeded.ID, findings[0].Rule, cpu)
			assert.EqualValues(t, "spec.hard.cpu", findings[0].Field)
			assert.Equal(t, corev1.ResourceList{"pods": resource.MustParse("3")}, got.Spec.Hard)
			assert.Error(t, decode.Unmarshal(quota(cpu), new(corev1.ResourceQuota)))
		})
	}
	for _, cpu := range []string{`"1E"`, `"2Ei"`, `"129e6"`, `1e-100`, `"1e+100"`, `0.5`, `null`} {
		_, findings := decode.Into[corev1.ResourceQuota](quota(cpu), true)
		assert.Empty(t, findings, cpu)
	}
}

func TestCountsPastTheLimitAreLeftOut(t *testing.T) {
	env := func(n int) string { return `{"env":` + repeated("{}", n) + `}` }
	for containers, field := range map[string]string{
		repeated("{}", 250):       "",
		repeated("{}", 251):       "spec.containers",
		repeated("{}", 100_000):   "spec.containers",
		repeated(env(10_000), 1):  "",
		repeated(env(10_001), 1):  "spec.containers[0].env",
		repeated(env(10_000), 11): "spec",
	} {
		document := []byte(`{"metadata":{"name":"web"},"spec":{"containers":` + containers + `}}`)
		testbudget.Require(t, 64*mebibyte, func() {
			got, findings := decode.Into[corev1.Pod](document, true)
			assert.Equal(t, "web", got.Name)
			if field == "" {
				assert.Empty(t, findings)
				return
			}
			require.Len(t, decode.PastLimit(findings), 1, field)
			assert.EqualValues(t, field, findings[0].Field)
			assert.Less(t, decode.SizeOf(got).Entries, 2)
		})
	}
}

func FuzzQuantity(f *testing.F) {
	for _, seed := range []string{`"500m"`, `"1e-999999999"`, `9e99999`, `"1.5Ei"`, `"1e\u0039999999"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cpu string) {
		testbudget.Require(t, mebibyte+1000*len(cpu), func() {
			got, _ := decode.Into[corev1.ResourceQuota](quota(cpu), true)
			for _, q := range got.Spec.Hard {
				q.Add(resource.MustParse("1n"))
				assert.Less(t, len(q.String()), 300)
			}
		})
	})
}
