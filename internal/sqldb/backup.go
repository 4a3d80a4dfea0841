package sqldb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/rove-agents/rove/internal/filelock"
)

// Backup copies an SQLite database, as it was at one moment, to a new file. Nodes
// may go on writing. The copy is checked and on disk before it gets its name.
// If that name is taken the error is [fs.ErrExist], and if there is no database
// [fs.ErrNotExist].
func Backup(ctx context.Context, file, to string) error {
	if err := backup(ctx, file, to); err != nil {
		return fmt.Errorf("back up %s to %s: %w", file, to, err)
	}
	return nil
}

func backup(ctx context.Context, file, to string) error {
	path, err := resolve(file)
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); err != nil {
		return err
	}
	if to == "" {
		return errors.New("no file is named")
	}
	if to, err = filepath.Abs(to); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Dir(to)); err != nil {
		return err
	}
	for _, taken := range []string{to, to + walFile} { // SQLite would apply a stray log to the copy
		if _, err := os.Lstat(taken); err == nil {
			return fmt.Errorf("%s: %w", taken, fs.ErrExist)
		}
	}
	presence, err := enter(path)
	if err != nil {
		return err
	}
	defer func() { _ = presence.Close() }()
	return publish(to, func(draft string) error { return snapshot(ctx, path, draft) })
}

// snapshot fills the empty file draft with a checked copy of a database and its log.
func snapshot(ctx context.Context, path, draft string) error {
	if _, err := inspect(ctx, path, checkQuickly, limits{}); err != nil {
		return err
	}
	err := look(ctx, path, limits{}, func(_ *DB, f *sqliteFile) error { return f.exec(ctx, `VACUUM INTO $1`, draft) })
	if err == nil {
		_, err = inspect(ctx, draft, checkFully, limits{})
	}
	return err
}

// Restore makes a backup the database in to.File, which may be damaged or missing.
// It refuses a backup that is not a whole database of that society, in a version that
// this build reads, and fails with [ErrInUse] while any process has the database open. What
// it replaces is kept, with its log, as FILE.replaced-TIME.
func Restore(ctx context.Context, from string, to Source) error {
	if err := restore(ctx, from, to.File, to.Society); err != nil {
		return fmt.Errorf("restore %s: %w", to.File, err)
	}
	return nil
}

func restore(ctx context.Context, from, file, society string) error {
	path, err := resolve(file)
	if err != nil {
		return err
	}
	source, err := resolve(from)
	if err != nil {
		return fmt.Errorf("the backup: %w", err)
	}
	backup, err := os.Stat(source)
	if err != nil {
		return err
	}
	if present, err := os.Stat(path); err == nil && os.SameFile(backup, present) {
		return errors.New("the backup is the database itself")
	} else if err == nil && !present.Mode().IsRegular() {
		return errors.New("it is not a file")
	}
	stamp, err := inspect(ctx, source, checkQuickly, limits{})
	if err == nil {
		err = stamp.checkSociety(society)
	}
	if err != nil {
		return fmt.Errorf("backup %s: %w", from, err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	alone, err := filelock.Lock(path+lockFile, true)
	if errors.Is(err, ErrInUse) {
		return fmt.Errorf("%w: stop the nodes that have it open", err)
	} else if err != nil {
		return err
	}
	defer func() { _ = alone.Close() }()

	// A successor that a crash left stays until the new one is ready: it stops
	// nodes from taking a missing database for a new society.
	successor := path + restoringFile
	err = publish(successor, func(draft string) error {
		if err := snapshot(ctx, source, draft); err != nil {
			return fmt.Errorf("backup %s: %w", from, err)
		}
		if err := checkUnused(path); err != nil {
			return err
		}
		return remove(successor)
	})
	if err == nil {
		err = setAside(path)
	}
	if err == nil {
		err = os.Rename(successor, path)
	}
	if err != nil {
		return err
	}
	return flushFolder(path)
}

// setAside renames the database before its log, so that a crash cannot leave it in
// place without its last commits.
func setAside(path string) error {
	base := path + ".replaced-" + time.Now().UTC().Format("20060102T150405Z")
	kept := base
	for n := 2; size(kept)+size(kept+walFile) > 0; n++ {
		kept = fmt.Sprint(base, ".", n)
	}
	for _, ending := range []string{"", walFile, journalFile} {
		if err := os.Rename(path+ending, kept+ending); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return errors.Join(remove(path+shmFile), flushFolder(path))
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
