package parallel

import "context"

// Await runs work on a goroutine of its own, and returns its result or, as soon
// as ctx ends, ctx's error. So a caller is answered in time even if the work is
// in a library that heeds no context. The work must release what it holds
// itself, since it may outlive the call.
func Await[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		done <- guarded(func(int) (err error) {
			value, err = work()
			return err
		}, 0)
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
