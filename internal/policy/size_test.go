package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPolicyTooLargeAsAWholeIsRefusedBeforeAnyRuleIsCompiled(t *testing.T) {
	policyOf := func(rules int) string {
		var text strings.Builder
		text.WriteString("apiVersion: preroll.dev/v1\nkind: Policy\nmetadata: {name: big}\nspec:\n  rules:\n")
		for i := range rules {
			fmt.Fprintf(&text, "  - {name: r%d, message: m, expression: 'undeclared%s'}\n", i, strings.Repeat(" ", 4096-len("undeclared")))
		}
		return text.String()
	}
	_, err := load(t, policyOf(33))
	require.ErrorContains(t, err, "limit of 128 KiB")
	assert.NotContains(t, err.Error(), "undeclared")

	_, err = load(t, policyOf(32))
	assert.ErrorContains(t, err, "undeclared")
}
