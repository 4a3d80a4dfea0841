package sqldb

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/internal/sqldb/pgtest"
)

func TestMain(m *testing.M) {
	if role := os.Getenv("SQLDB_ROLE"); role != "" {
		if err := play(role, Source{URL: os.Getenv("SQLDB_URL"), File: os.Getenv("SQLDB_FILE"), Society: "shop"}); err != nil {
			fmt.Println(err)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// play is a child process. It says when it is ready, acts on its first line of
// input, prints the result, and keeps the database open until its input ends.
func play(role string, source Source) error {
	input := bufio.NewScanner(os.Stdin)
	fmt.Println("ready")
	input.Scan()
	if role == "stranger" {
		db, err := sql.Open("sqlite", source.File)
		if err == nil {
			_, err = db.Exec(`SELECT * FROM rove_society`)
		}
		fmt.Println(err)
		input.Scan()
		return db.Close()
	}
	db, err := Open(context.Background(), source, Options{})
	if err == nil {
		err = insert(db, os.Getpid())
	}
	if err != nil {
		return err
	}
	fmt.Println(db.ID())
	input.Scan()
	return db.Close()
}

type child struct {
	*exec.Cmd
	in  io.WriteCloser
	out *bufio.Scanner
}

func startChild(t *testing.T, role string, source Source) child {
	c := child{Cmd: exec.Command(os.Args[0])}
	c.Env = append(os.Environ(), "SQLDB_ROLE="+role, "SQLDB_URL="+source.URL, "SQLDB_FILE="+source.File, "GORACE=atexit_sleep_ms=0")
	c.in = must(c.StdinPipe())
	c.out = bufio.NewScanner(must(c.StdoutPipe()))
	check(t, c.Start())
	t.Cleanup(c.kill)
	c.line()
	return c
}

func (c child) act() { fmt.Fprintln(c.in) }

func (c child) line() string {
	c.out.Scan()
	return c.out.Text()
}

func (c child) kill() { _, _ = c.Process.Kill(), c.Wait() }

// hasty has limits that a test can wait for.
var hasty = Options{limits: limits{lock: 100 * time.Millisecond, idle: time.Minute, connect: time.Minute, silence: time.Minute}}

func sqliteSource(t *testing.T) Source {
	return Source{File: filepath.Join(t.TempDir(), "society.db"), Society: "shop"}
}

func eachSource(t *testing.T, test func(*testing.T, Source)) {
	t.Run("sqlite", func(t *testing.T) { test(t, sqliteSource(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Source{URL: pgtest.URL(t), Society: "shop"}) })
}

func open(t *testing.T, source Source, options Options) *DB {
	t.Helper()
	db, err := Open(t.Context(), source, options)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused wants an error with a cause, unless that is nil, and with some words.
func refused(t *testing.T, err, cause error, words ...string) {
	t.Helper()
	if err == nil || cause != nil && !errors.Is(err, cause) {
		t.Fatalf("the error is %v, want %v", err, cause)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error does not say %q: %v", word, err)
		}
	}
}

const insertPart = `INSERT INTO rove.agent_parts VALUES ($1, 1, $2)`

func insert(db *DB, key int) error {
	_, err := db.Exec(context.Background(), db.Expand(insertPart), key, bytes.Repeat([]byte{'x'}, 500))
	return err
}

func run(t *testing.T, db *DB, query string) {
	t.Helper()
	_, err := db.Exec(t.Context(), db.Expand(query))
	check(t, err)
}

func number(t *testing.T, db *DB, query string) (n int) {
	t.Helper()
	check(t, db.Query(t.Context(), Into(&n), db.Expand(query)))
	return n
}

func wantRows(t *testing.T, db *DB, want int) {
	t.Helper()
	if got := number(t, db, `SELECT count(*) FROM rove.agent_parts`); got != want {
		t.Errorf("there are %d rows, want %d", got, want)
	}
}

// populate leaves a closed file with some rows of 500 bytes.
func populate(t *testing.T, source Source, rows int) {
	db := open(t, source, Options{})
	run(t, db, fmt.Sprintf(`
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO rove.agent_parts SELECT -i, 1, zeroblob(500) FROM n`, rows))
	check(t, db.Close())
}

// contents are those of the files that hold data.
func contents(file string) map[string]string {
	files := map[string]string{}
	for _, ending := range []string{"", walFile, journalFile} {
		if data, err := os.ReadFile(file + ending); err == nil {
			files[ending] = string(data)
		}
	}
	return files
}
