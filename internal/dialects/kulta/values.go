package kulta

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	fullWeight = 100

	defaultSurge       = "25%"
	defaultUnavailable = "0"
	defaultDeadline    = 600
	defaultPort        = 80
)

// parseDuration reads a duration as the controller does: one whole number above
// zero and one unit, up to a day in seconds or minutes and a week in hours.
func parseDuration(text string) (time.Duration, bool) {
	text = strings.TrimSpace(text)
	if text == "" {
		return 0, false
	}
	unit, longest := time.Second, 24*time.Hour
	switch text[len(text)-1] {
	case 's':
	case 'm':
		unit = time.Minute
	case 'h':
		unit, longest = time.Hour, 7*24*time.Hour
	default:
		return 0, false
	}
	count, err := strconv.ParseInt(text[:len(text)-1], 10, 64)
	if err != nil || count <= 0 || count > int64(longest/unit) {
		return 0, false
	}
	return time.Duration(count) * unit, true
}

// durationFix offers the same span in a spelling that parses, if there is one.
func durationFix(text string) string {
	text = strings.TrimSpace(text)
	span, err := time.ParseDuration(text)
	if days, found := strings.CutSuffix(text, "d"); found {
		if count, err := strconv.ParseUint(days, 10, 8); err == nil {
			span = time.Duration(count) * 24 * time.Hour
		}
	} else if err != nil {
		span, _ = time.ParseDuration(text + "s") // Zero if it is no bare number either.
	}
	for _, spelling := range []string{
		fmt.Sprintf("%dh", span/time.Hour), fmt.Sprintf("%dm", span/time.Minute), fmt.Sprintf("%ds", span/time.Second),
	} {
		if parsed, ok := parseDuration(spelling); ok && parsed == span {
			return "write " + spelling
		}
	}
	return "write one whole number and one unit: 1s to 86400s, 1m to 1440m, or 1h to 168h"
}

// parseAllowance reads maxSurge or maxUnavailable as a number of pods. Unlike a
// Deployment, KULTA rounds a percentage up for both.
func parseAllowance(text string, replicas int64) (int64, bool) {
	digits, isPercent := strings.CutSuffix(text, "%")
	number, err := strconv.ParseInt(digits, 10, 32)
	switch {
	case err != nil, number < 0, isPercent && number > fullWeight:
		return 0, false
	case isPercent:
		return percentUp(replicas, number), true
	}
	return number, true
}

// split shares the replicas out at a weight. The two always add up to replicas,
// so no value of maxSurge or maxUnavailable changes them.
func split(replicas, weight int64) (stable, canary int64) {
	canary = percentUp(replicas, weight)
	return replicas - canary, canary
}

func percentUp(total, percent int64) int64 {
	return (total*percent + fullWeight - 1) / fullWeight
}
