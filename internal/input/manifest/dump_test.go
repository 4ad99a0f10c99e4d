package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLargeListReadsAsWhenParsedWhole(t *testing.T) {
	filler := "- apiVersion: v1\n  kind: ConfigMap\n  data:\n    a: |\n" + strings.Repeat("      - "+strings.Repeat("x", 1000)+"\n", 1100) + "# A comment.\n\n"
	const service = "- apiVersion: v1\n  kind: Service\n  metadata:\n    name: "
	for name, test := range map[string]struct {
		items string
		cut   bool
	}{
		"as kubectl writes it":  {service + "a\n" + service + "b\n", true},
		"alias across items":    {service + "&a a\n" + service + "*a\n", false},
		"dash inside a string":  {service + "\"a\n- b\"\n", false},
		"key inside a string":   {service + "\"a\nb: c\"\n", false},
		"items after a bare CR": {service + "a\r" + service + "b\n", false},
		"a fault":               {service + "a\n  x: .inf\n", false},
		"items twice":           {service + "a\nitems:\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			text := []byte("apiVersion: v1\nitems:\n" + filler + test.items + "kind: List\nmetadata: {}\n")
			describe := func(result parsed) (lines []string) {
				for _, doc := range result.documents {
					lines = append(lines, string(doc.JSON), fmt.Sprintln(doc.Origin.Locate("")), fmt.Sprintln(doc.Origin.Locate("metadata.name")))
				}
				return append(lines, fmt.Sprint(result.err()))
			}
			got := parseFile(t.Context(), "in.yaml", text, "")
			whole := (&chunk{file: "in.yaml", text: text, line: 1}).objects(t.Context(), 0)
			require.Equal(t, describe(whole), describe(got))
			require.Equal(t, test.cut, len(got.documents) > 0 && got.documents[0].Origin.chunk.isItem)
		})
	}
}
