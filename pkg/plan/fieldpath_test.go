package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFieldPathsAreBuiltAndTakenApart(t *testing.T) {
	step := FieldPath("").Child("spec").Child("canary.steps").Index(2)
	assert.EqualValues(t, "spec.canary.steps[2].pause", step.Child("pause"))
	assert.EqualValues(t, "spec.canary.steps[2][0]", step.Join("[0]"))
	assert.Equal(t, step, step.Join(""))
	assert.Equal(t, step, step.Child("pause").Parent())
	assert.EqualValues(t, "spec.canary.steps", step.Parent())
	assert.EqualValues(t, "metadata.labels", FieldPath("metadata.labels").Key("a.b/c").Parent())
	assert.Empty(t, FieldPath("spec").Parent())

	for ancestor, within := range map[FieldPath]bool{
		"": true, "spec": true, "spec.canary.steps": true, step: true,
		"spec.canary.step": false, "spec.canary.steps[20]": false, step.Child("pause"): false,
	} {
		assert.Equal(t, within, step.Within(ancestor), ancestor)
	}
}
