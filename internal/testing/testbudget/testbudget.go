// Package testbudget holds work to a budget of allocated bytes, which unlike a
// time is the same on a loaded machine. The count is the whole process's, so a
// test that uses it must not run in parallel with others.
package testbudget

import (
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
)

// Allocated returns how many bytes work allocates.
func Allocated(work func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

// Require fails the test if work allocates more than budget bytes. Under the race
// detector it only does the work: there a sync.Pool drops what it is given at
// random, so the count says little of the code.
func Require(t testing.TB, budget int, work func()) {
	t.Helper()
	if spent := Allocated(work); spent > int64(budget) && !detectsRaces() {
		t.Fatalf("allocated %d bytes, and the budget is %d", spent, budget)
	}
}

func detectsRaces() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
