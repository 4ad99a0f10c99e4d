// Package parallel spreads independent pieces of work over goroutines.
package parallel

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

// piecesPerWorker keeps small jobs, such as one admission, on the caller's
// goroutine, where they finish sooner than another could be woken.
const piecesPerWorker = 8

// Each runs work for 0 to n-1 on all cores. It stops at the first error or when
// ctx ends, and returns only after its goroutines have.
func Each(ctx context.Context, n int, work func(i int) error) error {
	return Limited(ctx, n, min(runtime.GOMAXPROCS(0), n/piecesPerWorker), work)
}

type betweenKey struct{}

// Between returns a context under which every worker calls pause before each piece.
func Between(ctx context.Context, pause func()) context.Context {
	return context.WithValue(ctx, betweenKey{}, pause)
}

// Pause calls the function that Between was given, for a loop that is neither Each nor Limited.
func Pause(ctx context.Context) {
	if pause, found := ctx.Value(betweenKey{}).(func()); found {
		pause()
	}
}

// Limited is Each with a given number of workers, for work that waits.
func Limited(ctx context.Context, n, workers int, work func(i int) error) error {
	var next atomic.Int64
	var failure atomic.Pointer[error]
	run := func() {
		for failure.Load() == nil && ctx.Err() == nil {
			i := int(next.Add(1)) - 1
			if i >= n {
				return
			}
			Pause(ctx)
			if err := guarded(work, i); err != nil {
				failure.CompareAndSwap(nil, &err)
			}
		}
	}
	var group sync.WaitGroup
	for range min(workers, n) - 1 {
		group.Go(run)
	}
	run()
	group.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return ctx.Err()
}

// guarded turns a panic into an error. On a goroutine of ours no caller could
// recover it, and one bad document would end the process.
func guarded(work func(int) error, i int) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return work(i)
}
