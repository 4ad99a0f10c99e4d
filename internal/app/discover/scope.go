package discover

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// Scope is all that a render may read. It records what is read, which tells
// whether the render holds at another revision. It is safe for concurrent use.
type Scope struct {
	// ctx is kept for the methods that take none, as those of an fs.FS.
	ctx         context.Context
	revision    *revision
	destination string
	// home is the destination whose objects are looked up.
	home    string
	objects *objects
	memos   once[string, any]
	// optional is the application, if its charts need not be fetched.
	optional *Application
	// tracing lists the renders that wait for this one. It is empty outside a render.
	tracing []*render

	mu     sync.Mutex
	inputs map[question]string
	// folders are the paths that were named to Source.
	folders       []string
	remoteFolders []remoteFolder
	// fetched is whether anything came from the network, and private whether
	// anything was read that must not be cached on disk.
	fetched, private bool
	// foreign is whether Source gave other files than those being rendered.
	foreign bool
}

// question is one thing that a render asked. Its answer is recorded as a digest.
type question struct {
	Verb verb
	Args [4]string
}

type verb uint8

const (
	askStat     verb = iota // name
	askContent              // name of a file or a folder
	askSubtree              // name
	askNames                //
	askWritten              // group, kind
	askObject               // group, kind, namespace, name
	askObjects              // group, kind
	askLabelled             // group, kind, label, value
	askSource               // URL, revision
	askClusters             //
	askCluster              //
	askOptional             //
)

func ask(v verb, args ...string) question {
	q := question{Verb: v}
	copy(q.Args[:], args)
	return q
}

func (s *Scope) record(q question, answer string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inputs == nil {
		s.inputs = map[question]string{}
	}
	s.inputs[q] = answer
}

func (s *Scope) note(q question) { s.record(q, s.answer(q)) }

func (s *Scope) mark(flag *bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*flag = true
}

// answer gives the digest of what a question would get now.
func (s *Scope) answer(q question) string {
	switch q.Verb {
	case askObject, askObjects, askLabelled:
		return digestOfObjects(s.objects.find(s.home, q))
	case askSource:
		return s.revision.locate(s.ctx, q.Args[0], q.Args[1]).String()
	case askOptional:
		return strconv.FormatBool(s.optional != nil)
	case askCluster:
		return digestOfClusters(s.revision.cluster(s.destination))
	}
	return s.revision.answer(q)
}

// agrees reports whether every question would get its recorded answer again.
func (s *Scope) agrees(inputs map[question]string) bool {
	for q, answer := range inputs {
		if s.answer(q) != answer {
			return false
		}
	}
	return true
}

// Files returns this repository, at the revision that is rendered.
func (s *Scope) Files() Files { return recordedFiles{s} }

// Names returns the name of every file and link in the repository, sorted. The
// caller must not change them.
func (s *Scope) Names() []string {
	s.note(ask(askNames))
	return s.revision.names
}

// Written returns the objects of a kind as the repository's files spell them,
// outside the templates of charts, and those that the project file declares.
func (s *Scope) Written(group, kind string) []manifest.Document {
	s.note(ask(askWritten, group, kind))
	documents := s.revision.written(group, kind)
	if slices.ContainsFunc(documents, holdsSecret) {
		s.mark(&s.private)
	}
	return slices.Clone(documents)
}

// Object returns an object that an application renders for this destination.
// If it turns up only later, the walk renders again.
func (s *Scope) Object(group, kind, namespace, name string) (manifest.Document, bool) {
	if found := s.lookUp(ask(askObject, group, kind, namespace, name)); len(found) > 0 {
		return found[0], true
	}
	return manifest.Document{}, false
}

// Objects is Object for all of a kind.
func (s *Scope) Objects(group, kind string) []manifest.Document {
	return s.lookUp(ask(askObjects, group, kind))
}

// Labelled returns the rendered objects of a kind that have a label, in whatever
// destination. That is how a sync tool finds its own settings.
func (s *Scope) Labelled(group, kind, label, value string) []manifest.Document {
	return s.lookUp(ask(askLabelled, group, kind, label, value))
}

func (s *Scope) lookUp(q question) []manifest.Document {
	found := s.objects.find(s.home, q)
	s.record(q, digestOfObjects(found))
	documents := make([]manifest.Document, len(found))
	for i, o := range found {
		documents[i] = o.document()
		secret := o.owner.render.secret[o.index]
		if secret {
			s.mark(&s.private)
		}
		if secret || len(s.tracing) > 0 {
			documents[i] = o.owner.tracedDocument(s.ctx, o.index, s.tracing)
		}
		documents[i].Namespace = o.namespace()
	}
	return documents
}

// Clusters returns those that the project file describes.
func (s *Scope) Clusters() []Cluster {
	s.note(ask(askClusters))
	return s.revision.Clusters
}

// Cluster describes the application's destination.
func (s *Scope) Cluster() Cluster {
	s.note(ask(askCluster))
	return s.revision.cluster(s.destination)
}

// NoFetch reports whether the network must not be reached.
func (s *Scope) NoFetch() bool { return s.revision.NoFetch }

// Memo computes a value once for each Scope and key.
func Memo[T any](s *Scope, key string, compute func() T) T {
	value, _ := s.memos.get(key, func() any { return compute() }).(T) // A nil interface gives the zero value.
	return value
}
