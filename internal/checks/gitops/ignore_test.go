package gitops

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCoverage(t *testing.T) {
	const weight, action = "spec.http[].route[].weight", `metadata.annotations["alb.example/actions.web"]`
	for _, c := range []struct {
		jq, pointer, field string
		want               coverage
	}{
		{jq: ".spec.http[].route[].weight", field: weight, want: covered},
		{jq: ".spec.http[]?.route[0] | .weight", field: weight, want: covered},
		{jq: `.spec.http[] | select(.name == "a)" or (.name | test("b"))) | .route`, field: weight, want: covered},
		{jq: ".spec.http[].route[].weight", field: "spec.http[]", want: notCovered},
		{jq: ".spec.tcp[].route[].weight", field: weight, want: notCovered},
		{jq: `.metadata.annotations."alb.example/actions.web"`, field: action, want: covered},
		{jq: `.metadata.annotations["alb.example/actions.api"]`, field: action, want: notCovered},
		{jq: ".. | .weight?", field: weight, want: maybeCovered},
		{jq: ".spec | select(", field: weight, want: maybeCovered},
		{pointer: "/spec/http/0", field: weight, want: covered},
		{pointer: "/spec/http/*/route", field: weight, want: notCovered},
		{pointer: "/metadata/annotations/alb.example~1actions.web", field: action, want: covered},
		{pointer: "spec", field: weight, want: notCovered},
	} {
		rule := ignoreRule{JSONPointers: []string{c.pointer}, JQPathExpressions: []string{c.jq}}
		assert.Equal(t, c.want, rule.coverage(parseField(c.field)), "%+v", c)
	}
}
