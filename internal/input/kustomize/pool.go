package kustomize

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

// maxWorkers bounds the memory of the workers together: each has a heap of its
// own, of some tens of megabytes.
const maxWorkers = 8

// workers are shared by all builds, since starting one costs as much as twenty
// small builds. They exit with this process.
var workers = newPool(min(runtime.GOMAXPROCS(0), maxWorkers))

type pool struct {
	// busy has an element for each build that is running.
	busy chan struct{}
	idle chan *worker
}

func newPool(size int) pool {
	return pool{busy: make(chan struct{}, size), idle: make(chan *worker, size)}
}

// worker is the parent's end of a worker process.
type worker struct {
	process *exec.Cmd
	in      *gob.Encoder
	out     *gob.Decoder
}

func startWorker() (*worker, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process := exec.Command(program)
	process.Env = []string{workerVariable + "=1"}
	in, inErr := process.StdinPipe()
	out, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &worker{process: process, in: gob.NewEncoder(in), out: gob.NewDecoder(out)}, process.Start()
}

func (w *worker) kill() { _ = w.process.Process.Kill() } // It may have exited.

func (w *worker) end() {
	w.kill()
	_ = w.process.Wait() // It was killed.
}

// StopWorkers ends the idle workers. A program calls it before it exits, so that
// they count towards its resource usage and leave no zombies in a container.
func StopWorkers() {
	for {
		select {
		case w := <-workers.idle:
			w.end()
		default:
			return
		}
	}
}

var errTimeLimit = errors.New("the time limit of a build")

// run has a worker do a job, and returns its last message. The worker is killed
// when ctx ends, and after buildTimeout.
func (p pool) run(ctx context.Context, j job, answer func(question, string) toWorker) (end fromWorker, err error) {
	select {
	case p.busy <- struct{}{}:
		defer func() { <-p.busy }()
	case <-ctx.Done():
		return end, context.Cause(ctx)
	}
	var w *worker
	select {
	case w = <-p.idle:
	default:
		if w, err = startWorker(); err != nil {
			return end, fmt.Errorf("starting a process for kustomize: %w", err)
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, buildTimeout, errTimeLimit)
	defer cancel()
	spare := context.AfterFunc(ctx, w.kill)
	end, err = w.converse(j, answer)
	if spare() && err == nil && end.MemoryLimit == 0 {
		p.idle <- w
		return end, nil
	}
	w.end()
	if err != nil && ctx.Err() == nil {
		return fromWorker{Err: errCrashed.Error()}, nil
	}
	return end, context.Cause(ctx)
}

func (w *worker) converse(j job, answer func(question, string) toWorker) (fromWorker, error) {
	for next := (toWorker{Job: j}); ; {
		var message fromWorker
		// A worker that has exited may still have said why.
		_ = w.in.Encode(next)
		if err := w.out.Decode(&message); err != nil || message.Question == noQuestion {
			return message, err
		}
		next = answer(message.Question, message.Path)
	}
}
