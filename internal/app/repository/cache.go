package repository

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/preroll-dev/preroll/internal/app/discover"
)

const cacheVariable = "PREROLL_CACHE_DIR"

// openCache takes no folder in the checkout, where a change could plant renders,
// charts, and settings that git would follow.
func (r *Repository) openCache() (err error) {
	isInside := func(dir string) bool {
		_, outside := r.clone.Name(dir)
		return outside == nil
	}
	if r.cacheDir = os.Getenv(cacheVariable); r.cacheDir != "" && isInside(r.cacheDir) {
		return fmt.Errorf("%s is inside the repository, where a change could write to it\n  fix: set it to a folder outside %s, or leave it out", cacheVariable, r.clone.Top)
	}
	if user, err := os.UserCacheDir(); err == nil && r.cacheDir == "" {
		r.cacheDir = filepath.Join(user, "preroll")
	}
	switch {
	case r.cacheDir == "":
	case isInside(r.cacheDir): // Some CI systems make the checkout the home folder.
		r.cacheDir, err = os.MkdirTemp("", "preroll-cache-")
		r.temporary = err == nil
	default:
		r.cache = discover.OpenCache(filepath.Join(r.cacheDir, "renders"), r.Program+"\x00"+r.clone.Top)
	}
	return err
}
