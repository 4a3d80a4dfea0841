package sqldb

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func TestBackupUnderLoad(t *testing.T) {
	source := sqliteSource(t)
	db := open(t, source, Options{})
	ctx, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	var pairs atomic.Int64
	wg.Go(func() {
		for ctx.Err() == nil {
			key := pairs.Load() + 1
			err := db.Write(context.Background(), func(tx *Tx) error {
				_, err := tx.Exec(db.Expand(insertPart), key, make([]byte, 3000))
				if err == nil {
					_, err = tx.Exec(db.Expand(insertPart), -key, make([]byte, 3000))
				}
				return err
			})
			if err != nil {
				t.Error(err)
				return
			}
			pairs.Add(1)
		}
	})
	for i := range 5 {
		backup, restored := fmt.Sprint(source.File, ".", i), sqliteSource(t)
		committed := int(pairs.Load())
		check(t, Backup(t.Context(), source.File, backup))
		check(t, Restore(t.Context(), backup, restored))
		copied := open(t, restored, Options{})
		rows, sum := number(t, copied, `SELECT count(*) FROM rove.agent_parts`), number(t, copied, `SELECT coalesce(sum(incarnation), 0) FROM rove.agent_parts`)
		if rows < 2*committed || sum != 0 || copied.ID() != db.ID() {
			t.Errorf("after %d commits the copy has %d rows that sum to %d", committed, rows, sum)
		}
	}
}

func TestBackupCreatesAndReplacesNothingElse(t *testing.T) {
	source, folder := sqliteSource(t), t.TempDir()
	to := filepath.Join(folder, "backup")
	refused(t, Backup(t.Context(), source.File, to), fs.ErrNotExist, source.File)
	if left := must(os.ReadDir(filepath.Dir(source.File))); len(left) != 0 {
		t.Errorf("it created %v", left)
	}
	populate(t, source, 1)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	refused(t, Backup(cancelled, source.File, to), context.Canceled)
	refused(t, Backup(t.Context(), source.File, filepath.Join(to, "deeper")), fs.ErrNotExist)
	refused(t, Backup(t.Context(), source.File, source.File), fs.ErrExist)
	check(t, Backup(t.Context(), source.File, to))
	refused(t, Backup(t.Context(), source.File, to), fs.ErrExist, to)
	if left := must(os.ReadDir(folder)); len(left) != 1 {
		t.Errorf("it left %v", left)
	}
}

func TestRestoreWaitsForEveryone(t *testing.T) {
	source := sqliteSource(t)
	backup := source.File + ".backup"
	populate(t, source, 3)
	check(t, Backup(t.Context(), source.File, backup))

	db := open(t, source, Options{})
	refused(t, Restore(t.Context(), backup, source), ErrInUse)
	check(t, db.Close())
	for _, role := range []string{"stranger", "node"} {
		c := startChild(t, role, source)
		c.act()
		c.line()
		refused(t, Restore(t.Context(), backup, source), ErrInUse)
		c.kill()
	}

	// The node has left its row in the log, which must go with the old file.
	before := contents(source.File)
	refused(t, Restore(t.Context(), backup+"?", source), fs.ErrNotExist)
	refused(t, Restore(t.Context(), source.File, source), nil, "itself")
	if !maps.Equal(contents(source.File), before) {
		t.Error("a refusal has changed the files")
	}
	check(t, Restore(t.Context(), backup, source))
	check(t, Restore(t.Context(), backup, source))
	wantRows(t, open(t, source, Options{}), 3)
	kept := must(filepath.Glob(source.File + ".replaced-*[Z0-9]"))
	if len(kept) != 2 {
		t.Fatalf("it kept %v", kept)
	}
	wantRows(t, open(t, Source{File: kept[0], Society: "shop"}, Options{}), 4)
}

func TestRestoreOverLeftovers(t *testing.T) {
	source := sqliteSource(t)
	backup := source.File + ".backup"
	populate(t, source, 3)
	check(t, Backup(t.Context(), source.File, backup))
	crash(t, source.File)
	check(t, os.Rename(source.File, source.File+restoringFile))
	check(t, Restore(t.Context(), backup, source))
	wantRows(t, open(t, source, Options{}), 3)
}
