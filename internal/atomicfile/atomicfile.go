// Package atomicfile replaces files so that a crash leaves the old content or
// the new, never a mixture.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Write replaces the file at path with data. The folder must exist. When Write
// returns nil, the content and its name are both on disk; after an error the
// file holds either its old content or data.
func Write(path string, data []byte, perm fs.FileMode) error {
	if err := replace(path, data, perm); err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	return nil
}

func replace(path string, data []byte, perm fs.FileMode) error {
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()

	name := filepath.Base(path)
	draft := "." + name + "." + rand.Text()[:8] + ".tmp"
	f, err := folder.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = folder.Rename(draft, name)
	}
	if err != nil {
		return errors.Join(err, folder.Remove(draft))
	}
	return syncFolder(folder)
}

func syncFolder(folder *os.Root) error {
	if runtime.GOOS == "windows" { // which refuses to flush a folder
		return nil
	}
	f, err := folder.Open(".")
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
