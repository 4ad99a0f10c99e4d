package crdschema_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/base/crdschema"
)

func TestProblemsNameTheirFields(t *testing.T) {
	d := crdschema.Parse([]byte(`{"spec": {
		"hooks": [{"name": "", "mode": "on"}, {"name": null, "mode": "up"}, 3],
		"limits": {"cpu": "1", "example.com/gpu": 1}, "old": {}}}`))
	d.Require("", "spec", "kind")
	d.Require("spec.hooks[]", "name")
	d.Require("spec.absent", "name")
	d.OneOf("spec.hooks[].mode", "on", "off")
	d.Quoted("spec.limits.*")
	d.Forbid("spec.old", "gone", "remove it")

	var fields []string
	for _, problem := range d.Problems {
		fields = append(fields, problem.Field.String())
	}
	assert.Equal(t, []string{"kind", "spec.hooks[1].name", "spec.hooks[1].mode", "spec.limits[example.com/gpu]", "spec.old"}, fields)
}
