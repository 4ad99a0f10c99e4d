package repository

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/git"
	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/remote"
)

// sources finds other revisions of this repository, and other repositories.
type sources struct {
	repository *Repository
	client     *remote.Client
	charts     *helm.Loader

	mu     sync.Mutex
	opened map[[2]string]pinned
}

// pinned is a checkout's files at one commit. Its tree is nil if the clone lacks that.
type pinned struct {
	tree   *git.Tree
	commit string
	err    error
}

func newSources(r *Repository) *sources {
	client := remote.New(remote.Options{NoFetch: r.NoFetch, CacheDir: r.cacheDir})
	return &sources{repository: r, client: client, charts: helm.NewLoader(client), opened: map[[2]string]pinned{}}
}

func (s *sources) close() {
	s.client.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.opened {
		if p.tree != nil {
			p.tree.Close()
		}
	}
}

func (s *sources) open(dir, revision string, find func() pinned) pinned {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := [2]string{dir, revision}
	if _, known := s.opened[key]; !known {
		s.opened[key] = find()
	}
	return s.opened[key]
}

func pin(ctx context.Context, clone *git.Repository, branches git.Branches, revision string) pinned {
	p := pinned{commit: clone.Published(ctx, branches, revision)}
	if p.commit != "" {
		// The tree outlives the render that asked for it, and ends with Close.
		p.tree, p.err = clone.Tree(context.WithoutCancel(ctx), p.commit)
	}
	return p
}

func (s *sources) Pinned(ctx context.Context, revision string) (fs.FS, string, error) {
	r := s.repository
	if revision == "" || revision == "HEAD" {
		revision = r.branches.Default
	}
	p := s.open(".", revision, func() pinned { return pin(ctx, r.clone, r.branches, revision) })
	if p.tree == nil || p.err != nil {
		return nil, "", p.err
	}
	return p.tree, p.commit, nil
}

func (s *sources) Remote(ctx context.Context, url, revision string) (fs.FS, error) {
	tree, err := s.client.Repository(ctx, url, revision)
	if err != nil {
		return nil, err
	}
	return tree, nil
}

// Local takes a checkout as it is on the disk, unless it has the revision as a tag,
// a commit or another branch than its own.
func (s *sources) Local(ctx context.Context, url, revision string) (fs.FS, error) {
	for _, mapped := range s.repository.Project.Repositories {
		if discover.Canonical(mapped.URL) != discover.Canonical(url) {
			continue
		}
		files, err := s.checkout(ctx, mapped)
		if err != nil || revision == "" || revision == "HEAD" || filepath.IsLocal(mapped.Path) {
			return files, err
		}
		dir := s.repository.onDisk(mapped.Path)
		p := s.open(dir, revision, func() pinned {
			clone, err := git.Find(ctx, dir)
			if err != nil {
				return pinned{}
			}
			if branches, err := clone.Branches(ctx); err == nil && branches.Current != revision && isTop(clone, dir) {
				return pin(ctx, clone, branches, revision)
			}
			return pinned{}
		})
		if p.tree != nil && p.err == nil {
			return p.tree, nil
		}
		return files, p.err
	}
	return nil, nil
}

func isTop(clone *git.Repository, dir string) bool {
	name, err := clone.Name(dir)
	return err == nil && name == "."
}

func (s *sources) checkout(ctx context.Context, mapped config.Repository) (fs.FS, error) {
	ctx, dir := context.WithoutCancel(ctx), s.repository.onDisk(mapped.Path)
	missing := &discover.Unrenderable{Cause: "there is no checkout at " + mapped.Path}
	if filepath.IsLocal(mapped.Path) {
		// A change could put a link there.
		name, err := git.Folder(ctx, s.repository.clone.Top).RealName(path.Clean(filepath.ToSlash(mapped.Path)))
		if err != nil {
			return nil, missing
		}
		dir = s.repository.onDisk(name)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, missing
	}
	return s.open(dir, "", func() pinned { return pinned{tree: git.Folder(ctx, dir)} }).tree, nil
}
