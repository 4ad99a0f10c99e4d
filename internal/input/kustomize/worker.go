package kustomize

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// Kustomize runs in a worker, a second process of this program. It cannot be
// stopped while it computes, keeps its schemas in a global, fetches through
// http.DefaultTransport and writes to stderr, so it can share no process with
// other work. A worker asks its parent for all that it reads.

// workerVariable is the whole environment of a worker.
const workerVariable = "PREROLL_KUSTOMIZE_WORKER"

// A worker starts here rather than in main, so that every program and test that
// can call Build can also serve it.
func init() { //nolint:gochecknoinits // See above.
	if os.Getenv(workerVariable) != "" {
		serve()
	}
}

// job is one build.
type job struct {
	Root    string
	AnyFile bool
	// OwnSchema is whether a kustomization brings a schema, which takes the place of
	// Kubernetes' own unless AddSchema is set.
	OwnSchema, AddSchema bool
	// KeepOrigins is whether the user's own file asks for origins too.
	KeepOrigins     bool
	MemoryAllowance int64
}

// toWorker is a job, or the answer to a question.
type toWorker struct {
	Job          job
	Folder, File string
	Data         []byte
	Err          string
}

// fromWorker is a question about Path, or the end of a job.
type fromWorker struct {
	Question question
	Path     string

	Objects []builtObject
	Err     string
	// MemoryLimit is set if the build passed it. The worker then exits.
	MemoryLimit int64
}

type question int

const (
	noQuestion question = iota
	askResolve
	askRead
	askFetch
)

type builtObject struct {
	ID   string
	YAML []byte
	// Base is the local file that it came from, relative to the root, or "".
	Base string
	// Written is its kind, name and namespace in that file.
	Written writtenID
}

// parentLink is the disk and the network of a worker. Of a file system's
// methods a build calls only CleanedAbs and ReadFile.
type parentLink struct {
	filesys.FileSystem
	in   chan toWorker
	read atomic.Int64

	mu  sync.Mutex
	out *gob.Encoder
}

// serve builds until the parent's end of the pipe closes.
func serve() {
	// A terminal signals the whole group, and the parent decides what that means.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	// A build's heap is small and short-lived, and collecting it is a third of the work.
	debug.SetGCPercent(200)
	keepFormerIDs()
	parent := &parentLink{FileSystem: filesys.MakeFsInMemory(), in: make(chan toWorker), out: gob.NewEncoder(os.Stdout)}
	os.Stdout, http.DefaultTransport = os.Stderr, parent
	go func() {
		for decoder := gob.NewDecoder(os.Stdin); ; {
			var message toWorker
			if decoder.Decode(&message) != nil {
				os.Exit(0)
			}
			parent.in <- message
		}
	}()
	for {
		var end fromWorker
		var err error
		if end.Objects, err = parent.build((<-parent.in).Job); err != nil {
			end.Err = err.Error()
		}
		parent.send(end)
	}
}

func (p *parentLink) build(j job) (objects []builtObject, err error) {
	done := make(chan struct{})
	defer close(done)
	p.read.Store(0)
	go p.watchMemory(j.MemoryAllowance, done)
	defer func() {
		// Kustomize panics on some malformed patches and schemas.
		if recover() != nil {
			objects, err = nil, errCrashed
		}
	}()
	// Kustomize keeps the schemas that it has read for the next build.
	if j.OwnSchema {
		defer openapi.ResetOpenAPI()
		if openapi.ResetOpenAPI(); j.AddSchema {
			openapi.Schema()
		}
	}
	options := krusty.MakeDefaultOptions()
	if j.AnyFile {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	built, err := krusty.MakeKustomizer(options).Run(p, j.Root)
	if err != nil {
		return nil, err
	}
	return objectsOf(built, j.KeepOrigins)
}

var errCrashed = errors.New("kustomize crashed")

func objectsOf(built resmap.ResMap, keepOrigins bool) (objects []builtObject, err error) {
	for _, resource := range built.Resources() {
		object := builtObject{ID: resource.CurId().String()}
		if origin, err := resource.GetOrigin(); err == nil && origin != nil && origin.Repo == "" {
			object.Base = origin.Path
		}
		if object.Written, err = takeFirstID(resource); err != nil {
			return nil, err
		}
		if !keepOrigins {
			if err := resource.SetOrigin(nil); err != nil {
				return nil, err
			}
		}
		if object.YAML, err = resource.AsYAML(); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// watchMemory catches what no look at the files foresees, such as replacements
// that double a string.
func (p *parentLink) watchMemory(allowance int64, done <-chan struct{}) {
	before := liveHeap()
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
			if limit := allowance + memoryFactor*p.read.Load(); liveHeap() > before+limit {
				p.send(fromWorker{MemoryLimit: limit})
				os.Exit(1)
			}
		}
	}
}

func liveHeap() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func (p *parentLink) send(message fromWorker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out.Encode(message) != nil {
		os.Exit(1)
	}
}

func (p *parentLink) ask(q question, path string) (toWorker, error) {
	p.send(fromWorker{Question: q, Path: path})
	answer := <-p.in
	if answer.Err != "" {
		return answer, errors.New(answer.Err)
	}
	p.read.Add(int64(len(answer.Data)))
	return answer, nil
}

func (p *parentLink) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	answer, err := p.ask(askResolve, path)
	return filesys.ConfirmedDir(answer.Folder), answer.File, err
}

func (p *parentLink) ReadFile(path string) ([]byte, error) {
	answer, err := p.ask(askRead, path)
	return answer.Data, err
}

// RoundTrip answers for a patch, a schema or a generator's file that is given as a URL.
func (p *parentLink) RoundTrip(request *http.Request) (*http.Response, error) {
	answer, err := p.ask(askFetch, request.URL.String())
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(answer.Data)), Request: request}, nil
}
