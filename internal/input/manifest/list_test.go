package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testbudget"
)

func TestALargeListIsParsedOnceForAllItsPositions(t *testing.T) {
	const items, linesEach = 5000, 4
	var list strings.Builder
	list.WriteString("apiVersion: v1\nitems:\n")
	for i := range items {
		fmt.Fprintf(&list, "- apiVersion: v1\n  kind: Service\n  metadata:\n    name: service-%d\n", i)
	}
	list.WriteString("kind: List\nmetadata: {}\n")
	testbudget.Require(t, 400*list.Len(), func() {
		docs, err := Parse("in.yaml", []byte(list.String()))
		require.NoError(t, err)
		require.Len(t, docs, items)
		for i, doc := range docs {
			at := doc.Origin.Location("metadata.name")
			require.Equal(t, 2+(i+1)*linesEach, at.Line)
			require.Equal(t, "    name: "+doc.Name, at.Source)
		}
	})
}
