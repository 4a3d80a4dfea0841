package sqldb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// checkedWhole is the size up to which opening a file reads all its pages.
const checkedWhole = 32 << 20

type thoroughness uint8

const (
	checkQuickly thoroughness = iota
	checkFully                // reads everything, and compares the indexes with the tables
)

// look gives use a connection that leaves the file and its log as they are.
func look(ctx context.Context, path string, l limits, use func(*DB, *sqliteFile) error) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a file")
	case info.Size() <= 1: // SQLite would take it for a new database, and delete its log
		return fmt.Errorf("%w: the file is empty; restore a backup, or remove it to start afresh", ErrDamaged)
	}
	// A connection that may write would fold a log into the file. One that may not
	// would leave an empty log behind where there was none.
	mode := readWrite
	if exists(path+walFile) || exists(path+journalFile) {
		mode = readOnly
	}
	return withFile(ctx, Source{File: path}, mode, l, use)
}

// inspect fails unless the file is a sound database of Rove's that this build reads.
func inspect(ctx context.Context, path string, t thoroughness, l limits) (s stamp, err error) {
	err = look(ctx, path, l, func(db *DB, _ *sqliteFile) error {
		return db.transact(ctx, readTx, func(tx *Tx) (err error) {
			var application, pages, pageSize int64
			err = tx.Query(Into(&application, &pages, &pageSize), `SELECT * FROM pragma_application_id, pragma_page_count, pragma_page_size`)
			if err != nil {
				return err
			}
			if application != applicationID {
				return fmt.Errorf("%w: it is an SQLite database, but not one of Rove's", ErrForeign)
			}
			// Pages move from the log to the file, so the log is measured first.
			if have := size(path+walFile) + size(path); have < pages*pageSize {
				return fmt.Errorf("%w: it is cut short, with %d of its %d bytes", ErrDamaged, have, pages*pageSize)
			}
			if s, err = db.readStamp(tx); err != nil {
				return err
			}
			switch {
			case s.version == 0:
				return fmt.Errorf("%w: its tables are missing", ErrDamaged)
			case t == checkFully:
				return checkPages(tx, `PRAGMA integrity_check(1)`)
			case pages*pageSize <= checkedWhole:
				return checkPages(tx, `PRAGMA quick_check(1)`)
			}
			return db.checkRoots(tx)
		})
	})
	return s, err
}

func checkPages(tx *Tx, pragma string) error {
	var verdict string
	if err := tx.runner.(*session).conn.QueryRowContext(tx.ctx, pragma).Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return fmt.Errorf("%w: %s", ErrDamaged, strings.ReplaceAll(strings.TrimPrefix(verdict, "*** in database main ***\n"), "\n", "; "))
}

// checkRoots descends each table once. Damage elsewhere is reported by the call that meets it.
func (db *DB) checkRoots(tx *Tx) error {
	names, err := db.listTables(tx)
	for _, name := range names {
		if err == nil {
			table := strings.ReplaceAll(db.prefix+name, `"`, `""`)
			err = tx.Query(Into(new(int)), `SELECT 1 FROM "`+table+`" NOT INDEXED LIMIT 1`)
		}
	}
	return err
}
