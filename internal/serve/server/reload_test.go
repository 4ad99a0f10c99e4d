package server

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/config"
)

func TestAReloadThatTakesAwayIsReadUntilItSettles(t *testing.T) {
	// Each case has every read that is made, the first of them at the start.
	for name, reads := range map[string][]string{
		"an addition holds at once":   {"ab", "abc"},
		"a removal is read twice":     {"ab", "a", "a"},
		"half a file never holds":     {"ab", "a", "ab"},
		"a slow writer is waited for": {"abcd", "a", "ab", "abc", "abc"},
		"an error ends the wait":      {"ab", "a", "error"},
	} {
		synctest.Test(t, func(t *testing.T) {
			left := reads
			r, err := newReloadable(t.Context(), "test", nil, strings.HasPrefix, func(context.Context) (value string, err error) {
				if value, left = left[0], left[1:]; value == "error" {
					err = errors.New("broken")
				}
				return value, err
			})
			require.NoError(t, err)
			value, err := r.loadSettled(t.Context())
			assert.Equal(t, reads[len(reads)-1], value, name)
			assert.Equal(t, value == "error", err != nil, name)
			assert.Empty(t, left, name)
		})
	}
}

func TestWhatAConfigurationMayHaveLost(t *testing.T) {
	earlier := func() *config.Config {
		c := config.Default()
		c.Mode, c.Rules, c.Sources = "strict", map[string]string{"a": "error"}, []config.Source{{Name: "a", URL: "https://example.com/ab"}}
		return c
	}
	for name, c := range map[string]struct {
		edit    func(*config.Config)
		retains bool
	}{
		"a new source": {func(c *config.Config) { c.Sources = append(c.Sources, config.Source{Name: "b"}) }, true},
		"warn mode":    {func(c *config.Config) { c.Mode = "warn" }, true},
		"no mode":      {func(c *config.Config) { c.Mode = config.Default().Mode }, false},
		"no sources":   {func(c *config.Config) { c.Sources = nil }, false},
		"half a URL":   {func(c *config.Config) { c.Sources[0].URL = "https://example.com/a" }, false},
		"no rules":     {func(c *config.Config) { c.Rules = nil }, false},
	} {
		edited := earlier()
		c.edit(edited)
		assert.Equal(t, c.retains, retainsSettings(edited, earlier()), name)
	}
}
