package sqldb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rove-agents/rove/internal/filelock"
)

// The files beside a database, by their endings. Only SQLite may open the database
// itself while it is in use: on Unix, closing any descriptor of a file drops all
// the locks that the process has on it.
const (
	walFile       = "-wal"
	shmFile       = "-shm"
	journalFile   = "-journal"
	lockFile      = "-lock"      // locked by all who have the database open
	restoringFile = "-restoring" // about to take its place
)

func openSQLite(ctx context.Context, source Source, l limits) (_ *sqliteFile, err error) {
	path, err := resolve(source.File)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	presence, err := enter(path)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = presence.Close()
		}
	}()
	if err := createIfMissing(ctx, path, source.Society); err != nil {
		return nil, err
	}
	s, err := inspect(ctx, path, checkQuickly, l)
	if err == nil {
		err = s.checkSociety(source.Society)
	}
	if err != nil {
		return nil, err
	}
	f, err := connect(ctx, path, readWrite, sqliteReaders, l.lock)
	if err != nil {
		return nil, err
	}
	if err := f.useWAL(ctx); err != nil { // a backup that was copied into place has no log yet
		return nil, errors.Join(err, f.close())
	}
	f.presence = presence
	return f, nil
}

// resolve returns the name to which SQLite adds its endings.
func resolve(file string) (string, error) {
	if file == "" {
		return "", errors.New("no file is named")
	}
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	} else if target, err := os.Readlink(file); err == nil {
		return "", fmt.Errorf("it is a link to %s, which is missing", target)
	}
	return filepath.Abs(file)
}

// enter keeps Restore away until its result is closed.
func enter(path string) (*os.File, error) {
	f, err := filelock.Lock(path+lockFile, false)
	if errors.Is(err, ErrInUse) {
		return nil, fmt.Errorf("%w: a backup is being restored", ErrLocked)
	}
	return f, err
}

// createIfMissing builds the database under another name. Whoever finds one finds
// it whole, so an empty file can only be one that has lost its contents.
func createIfMissing(ctx context.Context, path, society string) error {
	// In this order, because another process creates the database before its log.
	hasLog, restoring := size(path+walFile) > 0, exists(path+restoringFile)
	switch {
	case exists(path):
		return nil
	case restoring:
		return fmt.Errorf("%w: a restore was cut short; repeat it", ErrDamaged)
	case hasLog:
		return fmt.Errorf("%w: the file is missing, but %s is there; restore a backup, or remove that too to start afresh", ErrDamaged, path+walFile)
	}
	err := publish(path, func(draft string) error {
		return withFile(ctx, Source{File: draft, Society: society}, readWrite, limits{}, func(db *DB, f *sqliteFile) error {
			if err := f.exec(ctx, fmt.Sprint(`PRAGMA application_id = `, applicationID)); err != nil {
				return err
			}
			if err := db.migrate(ctx); err != nil {
				return err
			}
			return f.useWAL(ctx)
		})
	})
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// withFile gives use one connection to a file, which it neither checks nor migrates.
func withFile(ctx context.Context, source Source, mode openMode, l limits, use func(*DB, *sqliteFile) error) error {
	f, err := connect(ctx, source.File, mode, 0, l.orDefault().lock)
	if err != nil {
		return err
	}
	return errors.Join(use(&DB{source: source, engine: f, prefix: source.prefix()}, f), f.close())
}

// exec runs a statement that may be long, and which ctx therefore interrupts.
func (f *sqliteFile) exec(ctx context.Context, query string, args ...any) error {
	return f.run(ctx, writeOne, func(r runner) error {
		_, err := r.(*session).conn.ExecContext(ctx, query, args...)
		return err
	})
}

func (f *sqliteFile) useWAL(ctx context.Context) error {
	return f.exec(ctx, `PRAGMA journal_mode = WAL`)
}
