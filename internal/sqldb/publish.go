package sqldb

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// publish has fill write a new file that only this user can read, and then names
// it path, unless that is taken.
func publish(path string, fill func(draft string) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".rove-*.tmp")
	if err != nil {
		return err
	}
	draft := f.Name()
	defer func() {
		for _, ending := range []string{"", walFile, shmFile, journalFile} {
			_ = os.Remove(draft + ending)
		}
	}()
	if err = f.Close(); err == nil {
		err = fill(draft)
	}
	if err == nil {
		err = flush(draft, os.O_RDWR)
	}
	if err == nil {
		err = link(draft, path)
	}
	if err != nil {
		return err
	}
	return flushFolder(path)
}

func link(draft, path string) error {
	err := os.Link(draft, path)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// Where there are no hard links, an empty file holds the name for a moment.
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Rename(draft, path))
}

func flush(path string, flag int) error {
	f, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func flushFolder(path string) error {
	if runtime.GOOS == "windows" { // which refuses to
		return nil
	}
	return flush(filepath.Dir(path), os.O_RDONLY)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// size is 0 for a file that is missing.
func size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
