package sqldb

import (
	"bytes"
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rove-agents/rove/internal/sqldb/pgtest"
)

func TestProcessesStartTogether(t *testing.T) {
	eachSource(t, func(t *testing.T, source Source) {
		children := make([]child, 5)
		for i := range children {
			children[i] = startChild(t, "node", source)
		}
		for _, c := range children {
			c.act()
		}
		db := open(t, source, Options{})
		for _, c := range children {
			if got := c.line(); got != fmt.Sprint(db.ID()) {
				t.Errorf("one process has the id %d, and another says %s", db.ID(), got)
			}
		}
		wantRows(t, db, len(children))
	})
}

func TestFileIsPrivateAndDurableUnderAnyName(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has neither these names nor these permissions")
	}
	t.Chdir(t.TempDir())
	for _, file := range []string{"a b/c?mode=memory#%41 é'.db", ":memory:", "file:x"} {
		db := open(t, Source{File: file}, Options{})
		check(t, insert(db, 1))
		for _, ending := range []string{"", walFile, shmFile, lockFile} {
			if mode := must(os.Stat(file + ending)).Mode(); mode != 0o600 {
				t.Errorf("%s has mode %v", file+ending, mode)
			}
		}
		var sync int
		check(t, db.Write(t.Context(), func(tx *Tx) error { return tx.Query(Into(&sync), `PRAGMA synchronous`) }))
		if sync != 2 {
			t.Errorf("synchronous is %d", sync)
		}
		check(t, Backup(t.Context(), file, file+"?copy"))
	}
}

func edit(t *testing.T, file, statements string) {
	db := must(sql.Open("sqlite", file))
	_, err := db.Exec(statements)
	check(t, err)
	check(t, db.Close())
}

func overwrite(t *testing.T, file string, at int64) {
	f := must(os.OpenFile(file, os.O_WRONLY, 0))
	must(f.WriteAt(bytes.Repeat([]byte{0xa5}, 4096), at))
	check(t, f.Close())
}

// crash leaves a log with one more row in it.
func crash(t *testing.T, file string) {
	c := startChild(t, "node", Source{File: file})
	c.act()
	c.line()
	c.kill()
	if size(file+walFile) == 0 {
		t.Fatal("there is no log")
	}
}

var spoilers = []struct {
	name  string
	spoil func(t *testing.T, file string)
	cause error
	words string
}{
	{"text", func(t *testing.T, f string) { check(t, os.WriteFile(f, []byte("hello, this is no database"), 0o600)) }, ErrDamaged, "not a database"},
	{"one byte", func(t *testing.T, f string) { check(t, os.Truncate(f, 1)) }, ErrDamaged, ""},
	{"empty", func(t *testing.T, f string) { check(t, os.Truncate(f, 0)) }, ErrDamaged, "empty"},
	{"halved", func(t *testing.T, f string) { check(t, os.Truncate(f, size(f)/8192*4096)) }, ErrDamaged, ""},
	{"clipped", func(t *testing.T, f string) { check(t, os.Truncate(f, size(f)-10)) }, ErrDamaged, "cut short"},
	{"bad page", func(t *testing.T, f string) { overwrite(t, f, 20*4096) }, ErrDamaged, ""},
	{"bad page and a log", func(t *testing.T, f string) { crash(t, f); overwrite(t, f, 20*4096) }, ErrDamaged, ""},
	{"halved and a log", func(t *testing.T, f string) { crash(t, f); check(t, os.Truncate(f, size(f)/2)) }, ErrDamaged, ""},
	{"empty and a log", func(t *testing.T, f string) { crash(t, f); check(t, os.Truncate(f, 0)) }, ErrDamaged, "empty"},
	{"table dropped", func(t *testing.T, f string) { edit(t, f, `DROP TABLE rove_owners`) }, ErrDamaged, "rove_owners"},
	{"newer", func(t *testing.T, f string) { edit(t, f, `UPDATE rove_society SET version = 99`) }, ErrNewer, "99"},
	{"foreign", func(t *testing.T, f string) {
		check(t, os.Remove(f))
		edit(t, f, `CREATE TABLE recipes (name)`)
	}, ErrForeign, "not one of Rove's"},
	{"foreign in WAL mode", func(t *testing.T, f string) {
		check(t, os.Remove(f))
		edit(t, f, `PRAGMA journal_mode = WAL; CREATE TABLE recipes (name)`)
	}, ErrForeign, ""},
}

func TestSpoiledFileIsRefusedUntouched(t *testing.T) {
	for _, test := range spoilers {
		t.Run(test.name, func(t *testing.T) {
			source := sqliteSource(t)
			backup := source.File + ".backup"
			populate(t, source, 300)
			check(t, Backup(t.Context(), source.File, backup))
			test.spoil(t, source.File)
			before := contents(source.File)

			_, err := Open(t.Context(), source, Options{})
			refused(t, err, test.cause, source.File, test.words)
			refused(t, Backup(t.Context(), source.File, backup+"2"), test.cause)
			refused(t, Restore(t.Context(), source.File, Source{File: backup, Society: source.Society}), test.cause)
			if !maps.Equal(contents(source.File), before) || exists(backup+"2") {
				t.Error("the files have changed")
			}

			check(t, Restore(t.Context(), backup, source))
			wantRows(t, open(t, source, Options{}), 300)
			if kept := must(filepath.Glob(source.File + ".replaced-*Z")); len(kept) != 1 || !maps.Equal(contents(kept[0]), before) {
				t.Errorf("what was replaced is not whole in %v", kept)
			}
		})
	}
}

func TestLargeFileIsNotReadWhole(t *testing.T) {
	source := sqliteSource(t)
	db := open(t, source, Options{})
	run(t, db, fmt.Sprintf(`INSERT INTO rove.agent_parts VALUES (1, 1, zeroblob(%d))`, checkedWhole))
	check(t, db.Close())
	overwrite(t, source.File, checkedWhole/2)
	db = open(t, source, Options{})
	refused(t, db.Query(t.Context(), Into(new([]byte)), `SELECT data FROM rove_agent_parts`), ErrDamaged, source.File)
}

func TestMissingFileIsNotAlwaysANewSociety(t *testing.T) {
	source := sqliteSource(t)
	for _, ending := range []string{walFile, restoringFile} {
		check(t, os.WriteFile(source.File+ending, []byte("x"), 0o600))
		_, err := Open(t.Context(), source, Options{})
		refused(t, err, ErrDamaged)
		check(t, os.Remove(source.File+ending))
	}
	open(t, source, Options{})
	source.Society = "other"
	_, err := Open(t.Context(), source, Options{})
	refused(t, err, ErrForeign, `"shop"`, `"other"`)
}

func TestSpoiledSchemaIsRefused(t *testing.T) {
	source := Source{URL: pgtest.URL(t), Society: "shop"}
	db := open(t, source, Options{})
	for _, test := range []struct {
		spoil, mend string
		cause       error
	}{
		{`UPDATE rove.society SET version = version + 1`, `UPDATE rove.society SET version = version - 1`, ErrNewer},
		{`ALTER TABLE rove.owners RENAME TO x`, `ALTER TABLE rove.x RENAME TO owners`, ErrDamaged},
		{`DROP SCHEMA rove_shop CASCADE; CREATE SCHEMA rove_shop; CREATE TABLE rove.recipes ()`, `DROP TABLE rove.recipes`, ErrForeign},
	} {
		run(t, db, test.spoil)
		_, err := Open(t.Context(), source, Options{})
		refused(t, err, test.cause, source.String())
		run(t, db, test.mend)
		open(t, source, Options{})
	}
}

func TestPasswordsAreNeverShown(t *testing.T) {
	server := pgtest.URL(t)
	place := server[strings.Index(server, "@")+1 : strings.Index(server, "?")]
	for _, url := range []string{
		"postgres://rove:sesame@PLACE", "postgres://rove@PLACE?password=sesame", "postgres://rove:sesame@PLACE?sslmode=bad",
		"postgres://rove:1/sesame@PLACE", "postgres://rove:a@sesame@PLACE", "postgres://rove:sesame#?@PLACE", "postgres://rove:sesame%zz@PLACE",
		"postgres://rove@PLACE?password=a&sesame", "postgres://rove@PLACE?password=sesame%zz", "postgres://rove:sesame x@PLACE",
		"mysql://rove:sesame@PLACE", "rove:sesame@PLACE", "password=sesame",
	} {
		source := Source{URL: strings.Replace(url, "PLACE", place, 1)}
		_, err := Open(t.Context(), source, Options{})
		if shown := fmt.Sprintf("%v %+v %#v", err, source, source); err == nil || strings.Contains(shown, "sesame") {
			t.Errorf("%s: %s", url, shown)
		}
	}
}
