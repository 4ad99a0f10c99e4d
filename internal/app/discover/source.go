package discover

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/internal/input/remote"
)

// Sources give the files that are not those of the revision being rendered.
type Sources interface {
	// Pinned returns this repository at a branch, tag, commit or range of
	// versions, and the id of that commit. The id is "" if the clone lacks it.
	Pinned(ctx context.Context, revision string) (files fs.FS, id string, err error)
	// Local returns the checkout that the project file gives for a URL, or nil.
	Local(ctx context.Context, url, revision string) (fs.FS, error)
	// Remote fetches a repository. It fails as package remote does.
	Remote(ctx context.Context, url, revision string) (fs.FS, error)
}

// Branches tell which revisions follow the change. Each may be unknown.
type Branches struct {
	// Current is checked out, and will be merged into Target. Default is what HEAD
	// stands for on the server.
	Current, Target, Default string
}

// identity tells which URLs and revisions stand for this checkout. It learns
// from the sources that applications name, and never unlearns, so a walk settles.
type identity struct {
	Branches
	// own are the URLs as Canonical gives them, and hostless the same without hosts.
	own, hostless []string
	// named is whether any manifest has one of them.
	named bool

	mu      sync.Mutex
	adopted map[string]bool
	// targetTracked is whether an application follows Target by name.
	targetTracked bool
}

func newIdentity(urls []string, branches Branches) *identity {
	self := &identity{Branches: branches, adopted: map[string]bool{}}
	for _, address := range urls {
		canonical := Canonical(address)
		_, hostless, _ := strings.Cut(canonical, "/")
		self.own, self.hostless = append(self.own, canonical), append(self.hostless, hostless)
	}
	return self
}

var (
	scpAddress = regexp.MustCompile(`^(?:[^/@]+@)?([^/:]+):(.*)$`)
	// Hosts serve ssh under another name, and some put a word before the path.
	hostAliases = strings.NewReplacer("ssh.github.com/", "github.com/", "altssh.", "", "ssh.dev.azure.com/v3/", "dev.azure.com/", "/_git/", "/", "/scm/", "/")
)

// Canonical gives one form to the https and ssh addresses of a repository: its
// host and path, in lower case.
func Canonical(address string) string {
	address = strings.ToLower(strings.TrimSpace(address))
	if parsed, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		address = parsed.Hostname() + "/" + parsed.Path
	} else if parts := scpAddress.FindStringSubmatch(address); parts != nil {
		address = parts[1] + "/" + parts[2]
	}
	return strings.TrimSuffix(hostAliases.Replace(path.Clean(address)), ".git")
}

func (i *identity) isNamedIn(text []byte) bool {
	text = bytes.ToLower(text)
	return slices.ContainsFunc(i.hostless, func(name string) bool { return name != "" && bytes.Contains(text, []byte(name)) })
}

// owns takes the same path on another host for a mirror, or an alias in the
// user's ssh configuration.
func (i *identity) owns(canonical string) bool {
	_, hostless, _ := strings.Cut(canonical, "/")
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Contains(i.own, canonical) || strings.Contains(hostless, "/") && slices.Contains(i.hostless, hostless) || i.adopted[canonical]
}

// learn adopts the URL of a source that is evidently here, in a clone whose own
// URLs no manifest has: a fork, or a copy without a remote.
func (i *identity) learn(canonical, revision string, isHere func() bool) {
	adopt := !i.named && !i.owns(canonical) && isHere()
	tracks := i.Target != "" && branchName(revision) == i.Target && (adopt || i.owns(canonical))
	i.mu.Lock()
	defer i.mu.Unlock()
	i.adopted[canonical] = i.adopted[canonical] || adopt
	i.targetTracked = i.targetTracked || tracks
}

func branchName(revision string) string { return strings.TrimPrefix(revision, "refs/heads/") }

// follows reports whether a revision will have the change. One that is merged
// into a branch of no application's is taken to be on its way to the default one.
func (i *identity) follows(revision string) bool {
	switch branch := branchName(revision); branch {
	case "", "HEAD", i.Default:
		i.mu.Lock()
		defer i.mu.Unlock()
		return !i.targetTracked || i.Default == "" || i.Default == i.Target
	default:
		return branch == i.Target || branch == i.Current
	}
}

// location is where a source's files are.
type location struct {
	// here is whether they are those being rendered. Otherwise files are nil if
	// they have to be fetched, and commit is "" unless they are in this clone.
	here   bool
	files  fs.FS
	commit string
	err    error
}

func (l location) String() string { return fmt.Sprint(l.here, l.files != nil, l.commit, l.err) }

func (r *revision) locate(ctx context.Context, address, revision string) location {
	own := r.self.owns(Canonical(address))
	if own && r.self.follows(revision) {
		return location{here: true}
	}
	var at location
	switch {
	case r.Sources == nil:
	case own:
		at.files, at.commit, at.err = r.Sources.Pinned(ctx, revision)
	default:
		at.files, at.err = r.Sources.Local(ctx, address, revision)
	}
	// A clone of one branch, or of a commit, need not know the default's name.
	at.here = own && at.files == nil && at.err == nil && branchName(revision) != r.self.Default &&
		slices.Contains([]string{"main", "master"}, branchName(revision))
	return at
}

// Source returns the files of a repository, from its top. The revision is a
// branch, a tag, a commit, a range of versions, HEAD or "". dir is the path that
// will be read, or "". It helps to recognise this repository in a fork.
func (s *Scope) Source(ctx context.Context, address, revision, dir string) (Files, error) {
	r := s.revision
	if dir != "" {
		dir = path.Join(".", dir)
	}
	r.self.learn(Canonical(address), revision, func() bool { return r.seemsHere(ctx, address, dir) })
	at := r.locate(ctx, address, revision)
	s.record(ask(askSource, address, revision), at.String())
	if !at.here {
		s.mark(&s.foreign)
	}
	switch {
	case at.err != nil:
		return nil, at.err
	case at.here:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.folders = append(s.folders, dir)
		return s.Files(), nil
	case at.files != nil:
		if at.commit == "" { // Nothing tells when such files change.
			s.mark(&s.private)
		}
		return asFiles(at.files), nil
	case r.Sources == nil:
		return nil, &Unrenderable{Cause: "the source is in " + redact.URL(address)}
	}
	s.mark(&s.fetched)
	files, err := r.Sources.Remote(ctx, address, revision)
	failed, _ := errors.AsType[*remote.Error](err)
	where := "the source is in "
	if r.self.owns(Canonical(address)) {
		where = "this clone lacks the revision " + cmp.Or(revision, "HEAD") + " of "
	}
	switch {
	case errors.Is(err, remote.ErrNoFetch):
		return nil, &Unrenderable{Cause: where + failed.Source + ", and --no-fetch is set"}
	case errors.Is(err, remote.ErrUnavailable):
		return nil, &Unrenderable{Cause: where + failed.Source + ", and " + failed.Cause}
	case err != nil:
		return nil, err
	}
	if tree, is := files.(withSubmodules); is {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.remoteFolders = append(s.remoteFolders, remoteFolder{tree, dir})
	}
	return asFiles(files), nil
}

// withSubmodules are files among which a submodule that was not fetched seems empty.
type withSubmodules interface {
	// Unread names those that were looked into.
	Unread() []string
}

type remoteFolder struct {
	files withSubmodules
	dir   string
}

// unreadSubmodule returns the cause if a submodule of a fetched repository may be
// why a render lacks something, or has failed.
func (s *Scope) unreadSubmodule(failed bool) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, folder := range s.remoteFolders {
		for _, name := range folder.files.Unread() {
			if failed || folder.dir == "." || strings.HasPrefix(name+"/", folder.dir+"/") || strings.HasPrefix(folder.dir, name+"/") {
				return "the submodule " + name + " of a remote repository is not fetched"
			}
		}
	}
	return ""
}

// seemsHere reports whether this repository has a source's folder, and the project
// file does not map its URL elsewhere.
func (r *revision) seemsHere(ctx context.Context, address, dir string) bool {
	if dir == "" || dir == "." { // Every repository has these, so its name decides.
		name := path.Base(Canonical(address))
		if !slices.ContainsFunc(r.self.own, func(own string) bool { return path.Base(own) == name }) {
			return false
		}
	} else if info, err := fs.Stat(r.files, dir); err != nil || !info.IsDir() {
		return false
	}
	if r.Sources == nil {
		return true
	}
	local, err := r.Sources.Local(ctx, address, "")
	return local == nil && err == nil
}
