package manifest

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	kubeyaml "sigs.k8s.io/yaml"
)

// requireAsKubectl compares a value with what kubectl's YAML library makes of it.
func requireAsKubectl(t *testing.T, value string) {
	t.Helper()
	text := []byte(header + "x: " + value + "\n")
	want, wantErr := kubeyaml.YAMLToJSON(text)
	docs, err := Parse("in.yaml", text)
	if wantErr != nil {
		require.Error(t, err, value)
		return
	}
	require.NoError(t, err, value)
	exact := func(data []byte) (decoded any) {
		decoder := json.NewDecoder(strings.NewReader(string(data)))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&decoded))
		return decoded
	}
	require.Equal(t, exact(want), exact(docs[0].JSON), value)
}

func TestValuesReadAsInKubectl(t *testing.T) {
	scalars := strings.Fields(`no No NO nO on On off y Y n N yes true True tRUE ~ null Null nULL
		0 -0 +1 010 08 0o17 0x1F -0x1f 0b101 -0b11 1_000 1__0 _1 1e3 1E3 1e+3 1e-7 1.0 1.10 1. .5 -.5 ._5 .5_0 1e999 1e21 -0.0
		0x1p3 -inf +Infinity .inf -.INF .nan 9223372036854775807 9223372036854775808 18446744073709551616
		1:30 2024-01-02 2024-01-02T03:04:05Z 10% 100m 1.2.3 = << é 😀`)
	for _, scalar := range scalars {
		for _, form := range []string{"@", `"@"`, "'@'", "[@]", "|\n  @", "!!str @", "!!int @", `!!int "@"`, "!!bool @", "!!null @", "!own @"} {
			requireAsKubectl(t, strings.Replace(form, "@", scalar, 1))
		}
	}
	for _, value := range []string{
		"", `"a\tb\u2028\\\"\0"`, ">-\n  a\n  b\n", "|+\n  a\n\n", "!!binary aGk=", "!!binary /w==", "!!binary ?", "!!float 3",
		"{on: 1, 010: 2, 1.5: 3, 'n': 4}", "{~: 1}", "{[a]: 1}", `{"<<": 1}`, "{<<: 1}", "[&k a, {*k : 1}]",
		"[&a {p: 1, q: 1}, {<<: *a, p: 2}, {p: 2, <<: *a}]",
		"[&a {p: 1}, &b {p: 2, q: 2}, {<<: [*a, *b]}, {<<: *a, <<: *b}]",
	} {
		requireAsKubectl(t, value)
	}
}

func TestRandomNumbersReadAsInKubectl(t *testing.T) {
	const alphabet = "00119_.+-exobEX"
	random := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		value := make([]byte, 1+random.IntN(6))
		for i := range value {
			value[i] = alphabet[random.IntN(len(alphabet))]
		}
		requireAsKubectl(t, string(value))
	}
}
