package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const tempSuffix = ".tmp"

// dataDir keeps one file for each source. The empty dataDir keeps nothing.
type dataDir string

func openDataDir(root string) (dataDir, error) {
	if root == "" {
		return "", nil
	}
	dir := filepath.Join(root, "sources")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("create the data folder: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", fmt.Errorf("read the data folder: %w", err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), tempSuffix) {
			// Left by a process killed in mid-write. It is never read, so it does no harm if it stays.
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return dataDir(dir), nil
}

func (d dataDir) path(name string) string { return filepath.Join(string(d), name+".accepted") }

// load returns nil if nothing was ever kept for the source.
func (d dataDir) load(name string) (*record, error) {
	if d == "" {
		return nil, nil
	}
	data, err := os.ReadFile(d.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r, err := decodeRecord(name, data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", d.path(name), err)
	}
	return r, nil
}

// save replaces the source's file in one step: after a crash or a failed
// write at any point, the file is the old record or the new one, whole.
func (d dataDir) save(r *record) error {
	if d == "" {
		return nil
	}
	data, err := r.encode()
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(string(d), r.Name+".*"+tempSuffix)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), d.path(r.Name)); err != nil {
		return err
	}
	// The rename has happened, and not every file system can sync a folder.
	if dir, err := os.Open(string(d)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}
