package objectdiff

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/pkg/plan"
)

func TestImagesAreFoundInAnyKind(t *testing.T) {
	cronJob := func(image string) []byte {
		return fmt.Appendf(nil, `{"spec": {"jobTemplate": {"spec": {"template": {"spec": {
			"initContainers": [{"name": "wait", "image": "wait:1"}], "containers": [{"name": "job", "image": %q}]}}}}}}`, image)
	}
	assert.Equal(t, []plan.Edit{{Field: "image job", Old: "job:1", New: "job:2"}}, Images(cronJob("job:1"), cronJob("job:2")))
	assert.Empty(t, Images(cronJob("job:1"), cronJob("job:1")))
	assert.Empty(t, Images(nil, cronJob("job:1")))
	assert.NotContains(t, Images(cronJob("job:1"), cronJob("job:2 --password hunter2"))[0].New, "hunter2")
}
