// Package bench measures the figures in docs/performance.md, on Linux:
//
//	go test ./test/bench -bench . -benchtime 1x -timeout 2h
//
// It holds benchmarks only, so a plain go test runs nothing here. Each takes a
// fixed number of samples, talks to loopback alone and stops by itself. The two
// sides of a ratio take turns, so that a busy machine slows both alike.
package bench
