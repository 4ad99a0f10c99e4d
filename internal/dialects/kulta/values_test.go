package kulta

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"1s": time.Second, " 5m ": 5 * time.Minute, "+2h": 2 * time.Hour, "86400s": 24 * time.Hour, "1440m": 24 * time.Hour, "168h": 168 * time.Hour,
		"": 0, "s": 0, "0s": 0, "-1s": 0, "30": 0, "1h30m": 0, "1.5h": 0, "500ms": 0, "7d": 0, "5 m": 0, "5µ": 0,
		"86401s": 0, "1441m": 0, "169h": 0, "99999999999999999999h": 0,
	} {
		got, ok := parseDuration(text)
		assert.Equal(t, want, got, text)
		assert.Equal(t, want != 0, ok, text)
	}
}

func TestDurationFixRespells(t *testing.T) {
	for text, want := range map[string]string{"7d": "write 168h", "1h30m": "write 90m", "30": "write 30s", "2880m": "write 48h"} {
		assert.Equal(t, want, durationFix(text))
	}
	assert.Contains(t, durationFix("8d"), "1h to 168h")
}

func TestParseAllowance(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "+3": 3, "25%": 3, "1%": 1, "100%": 10, "2147483647": 2147483647} {
		got, ok := parseAllowance(text, 10)
		assert.True(t, ok, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "%", "-1", "-10%", "101%", " 1", "1.5", "25%%", "2147483648"} {
		_, ok := parseAllowance(text, 10)
		assert.False(t, ok, text)
	}
}
