package kustomize

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/kustomize/api/resource"

	"github.com/preroll-dev/preroll/internal/input/git"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const (
	// maxRemoteBytes is several times the largest install bundles, which come to
	// a few megabytes of CRDs.
	maxRemoteBytes = 32 << 20
	// fetchTimeout lets the largest file through at about 1 MiB a second.
	fetchTimeout = 30 * time.Second
	// cloneTimeout is about twice the 27 seconds that kustomize gives each git
	// command, of which two use the network. A URL's timeout parameter raises it.
	cloneTimeout = time.Minute
)

// remotes fetches each remote file and base of a build once. Kustomize would do
// so itself, but with no limits, beyond the reach of a cancellation, and with
// the variables by which a hook binds git to the user's own repository.
type remotes struct {
	client   *http.Client
	noFetch  bool
	download func(string, func() ([]byte, error)) ([]byte, error)
	// repository, unless nil, gives a remote base's files in place of a clone.
	repository func(ctx context.Context, url, ref string) (Files, error)

	files map[string][]byte
	// clones holds a folder for each repository and ref, and names says what
	// messages call such a folder or the stand-in for a file.
	clones, names map[string]string
	// mounted has the files of the clones that are not on the disk.
	mounted map[string]Files
	scratch string
}

func newRemotes() *remotes {
	return &remotes{
		client:   &http.Client{Timeout: fetchTimeout},
		download: func(_ string, get func() ([]byte, error)) ([]byte, error) { return get() },
		files:    map[string][]byte{}, clones: map[string]string{}, names: map[string]string{}, mounted: map[string]Files{},
	}
}

// close removes the clones.
func (r *remotes) close() {
	_ = os.RemoveAll(r.scratch) // The verdict does not depend on it.
}

// localize returns a local path that stands in for a remote entry of a
// kustomization, and any other entry as it is.
func (r *recorder) localize(l *layer, entry string) (string, error) {
	base, isRepository := parseRepository(entry)
	standIn := r.newStandIn()
	path := filepath.Join(l.folder, standIn)
	// A ref marks a repository, whose page need not be fetched.
	if isURL(entry) && (!isRepository || base.ref == "" || isYAMLName(entry)) {
		data, err := r.remotes.fetch(r.ctx, entry)
		// Like kustomize, take the URL for a repository unless it gives manifests.
		switch {
		case err == nil && (!isRepository || holdsManifests(data)):
			r.given[path], r.remotes.names[path] = data, withoutCredentials(entry)
			return standIn, nil
		case err != nil && (!isRepository || errors.Is(err, errRemoteLimit) || isYAMLName(entry)):
			return "", err
		}
	}
	switch {
	case !isRepository:
		return entry, nil
	case r.fileIn(l.folder, filepath.Join(l.folder, entry)) != "":
		return "./" + entry, nil
	}
	clone, err := r.remotes.clone(r.ctx, base)
	if err == nil {
		folder, file, missing := r.CleanedAbs(filepath.Join(clone, base.folder))
		if r.cloned[path] = folder.String(); missing != nil || file != "" || r.remotes.cloneOf(folder.String()) != clone {
			err = errors.New("the repository has no such folder")
		}
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return "", marked{err, &manifest.Error{File: l.file.name, Cause: withoutCredentials("the remote base " + entry + " cannot be fetched: " + cause), Fix: "check its URL and ref, and that git can reach it"}}
	}
	return standIn, nil
}

func (r *recorder) newStandIn() string { return fmt.Sprint(".remote-", len(r.cloned)+len(r.given)) }

func isURL(entry string) bool {
	address, err := url.Parse(entry)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https")
}

func isYAMLName(address string) bool {
	path, _, _ := strings.Cut(address, "?")
	return strings.HasSuffix(path, ".yaml") || strings.HasSuffix(path, ".yml")
}

// holdsManifests tells a file from a forge's page. A faulty manifest counts.
func holdsManifests(data []byte) bool {
	docs, err := manifest.ParseFound("", data)
	return len(docs) > 0 || err != nil && !strings.HasPrefix(http.DetectContentType(data), "text/html")
}

var errRemoteLimit = errors.New("the limit for a remote file")

func (r *remotes) fetch(ctx context.Context, address string) ([]byte, error) {
	if data, found := r.files[address]; found {
		return data, nil
	}
	data, err := r.download(address, func() ([]byte, error) { return r.get(ctx, address) })
	if failed, ok := errors.AsType[net.Error](err); ok && failed.Timeout() {
		err = marked{ErrUnavailable, fmt.Errorf("it takes longer than %s, %w", r.client.Timeout, errRemoteLimit)}
	}
	if err != nil {
		return nil, marked{err, &manifest.Error{File: withoutCredentials(address), Cause: "cannot be fetched: " + err.Error(), Fix: "check the URL, or keep a copy of the file in the repository"}}
	}
	r.files[address], r.names[address] = data, withoutCredentials(address)
	return data, nil
}

func (r *remotes) get(ctx context.Context, address string) ([]byte, error) {
	if r.noFetch {
		return nil, ErrNotFetched
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := r.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok { // Its own text has the URL's query.
		err = failed.Err
	}
	if err != nil {
		return nil, marked{ErrUnavailable, err}
	}
	defer response.Body.Close()
	if status := response.StatusCode; status/100 != 2 {
		err := fmt.Errorf("the server answered with status %d", status)
		if status != http.StatusNotFound && status != http.StatusGone {
			err = marked{ErrUnavailable, err}
		}
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxRemoteBytes+1))
	if len(data) > maxRemoteBytes {
		return nil, fmt.Errorf("it is larger than %d MiB, %w", maxRemoteBytes>>20, errRemoteLimit)
	}
	return data, err
}

// repository is a remote base.
type repository struct {
	url, ref, folder string
	submodules       bool
	timeout          time.Duration
}

// parseRepository reads a URL with kustomize's own parser, which only an Origin
// makes public.
func parseRepository(entry string) (repository, bool) {
	origin := new(resource.Origin).Append(entry)
	base := repository{url: origin.Repo, ref: origin.Ref, folder: filepath.ToSlash(origin.Path), submodules: true, timeout: cloneTimeout}
	// Where the URL names no folder, a placeholder for the clone is left over.
	if first, rest, _ := strings.Cut(base.folder, "/"); first == "notCloned" {
		base.folder = rest
	}
	_, query, _ := strings.Cut(entry, "?")
	options, _ := url.ParseQuery(query) // Kustomize ignores what it cannot read.
	if submodules, err := strconv.ParseBool(options.Get("submodules")); err == nil {
		base.submodules = submodules
	}
	for _, unit := range []string{"", "s"} {
		if timeout, err := time.ParseDuration(options.Get("timeout") + unit); err == nil {
			base.timeout = max(base.timeout, timeout)
		}
	}
	return base, origin.Repo != ""
}

func (r *remotes) clone(ctx context.Context, base repository) (string, error) {
	key := fmt.Sprint(base.url, " ", base.ref, " ", base.submodules)
	if folder, found := r.clones[key]; found {
		return folder, nil
	}
	switch {
	case r.repository != nil:
		files, err := r.repository(ctx, base.url, base.ref)
		folder := mountPoint(fmt.Sprint("remote-", len(r.clones)))
		if err == nil {
			r.clones[key], r.names[folder], r.mounted[folder] = folder, withoutCredentials(base.url), files
		}
		return folder, err
	case r.noFetch:
		return "", ErrNotFetched
	}
	folder, err := r.newFolder()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, base.timeout, fmt.Errorf("it takes longer than the limit of %s", base.timeout))
	defer cancel()
	r.clones[key], r.names[folder] = folder, withoutCredentials(base.url)
	return folder, git.Clone(ctx, folder, base.url, base.ref, base.submodules)
}

func (r *remotes) newFolder() (string, error) {
	var err error
	if r.scratch == "" {
		r.scratch, err = os.MkdirTemp("", "preroll-remote-")
	}
	if err != nil {
		return "", err
	}
	folder, err := os.MkdirTemp(r.scratch, "")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(folder)
}

// cloneOf returns the folder of the clone that holds a real path, or "".
func (r *remotes) cloneOf(path string) string {
	for _, folder := range r.clones {
		if _, inside := below(folder, path); inside {
			return folder
		}
	}
	return ""
}

// nameOf returns the URL of a path, or "" if it is not remote.
func (r *remotes) nameOf(path string) string {
	if clone := r.cloneOf(path); clone != "" {
		name, _ := below(clone, path)
		return r.names[clone] + "//" + name
	}
	return r.names[path]
}

// urlInText splits a URL around its user and its query, where tokens travel.
var urlInText = regexp.MustCompile(`(\w+://)(?:[^/\s]*@)?([^\s?'"]*)(?:\?[^\s'"]*)?`)

func withoutCredentials(text string) string { return urlInText.ReplaceAllString(text, "$1$2") }
