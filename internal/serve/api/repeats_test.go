package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARepeatedKeyIsJudgedAsInCheck(t *testing.T) {
	f := newFixture(t, "", nil)
	for earlier, status := range map[string]int{"4": 200, "2": 422} {
		got := f.post(strings.Replace(app(), "replicas: 4", "replicas: "+earlier+", replicas: 4", 1))
		assert.Equal(t, status, got.status, got.body)
		assert.Equal(t, status == 422, strings.Contains(got.body, "key-repeated"), got.body)
	}
}
