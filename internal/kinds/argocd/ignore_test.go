package argocd

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/pkg/plan"
)

func TestCoverage(t *testing.T) {
	const weight, action = "spec.http[].route[].weight", `metadata.annotations["alb.example/actions.web"]`
	for _, c := range []struct {
		jq, pointer, field string
		want               Coverage
	}{
		{jq: ".spec.http[].route[].weight", field: weight, want: Covered},
		{jq: ".spec.http[]?.route[0] | .weight", field: weight, want: Covered},
		{jq: `.spec.http[] | select(.name == "a)" or (.name | test("b"))) | .route`, field: weight, want: Covered},
		{jq: ".spec.http[].route[].weight", field: "spec.http[]", want: NotCovered},
		{jq: ".spec.tcp[].route[].weight", field: weight, want: NotCovered},
		{jq: `.metadata.annotations."alb.example/actions.web"`, field: action, want: Covered},
		{jq: `.metadata.annotations["alb.example/actions.api"]`, field: action, want: NotCovered},
		{jq: ".. | .weight?", field: weight, want: MaybeCovered},
		{jq: ".spec | select(", field: weight, want: MaybeCovered},
		{pointer: "/spec/http/0", field: weight, want: Covered},
		{pointer: "/spec/http/*/route", field: weight, want: NotCovered},
		{pointer: "/metadata/annotations/alb.example~1actions.web", field: action, want: Covered},
		{pointer: "spec", field: weight, want: NotCovered},
	} {
		rule := ignoreRule{JSONPointers: []string{c.pointer}, JQPathExpressions: []string{c.jq}}
		assert.Equal(t, c.want, rule.coverage(parseField(plan.FieldPath(c.field))), "%+v", c)
	}
}
