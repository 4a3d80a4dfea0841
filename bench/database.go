package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the drivers that Rove uses
	_ "modernc.org/sqlite"

	"github.com/rove-agents/rove/internal/sqldb/pgtest"
)

// databases gives each trial an empty database on a real disk.
type databases struct{ server *pgtest.Server }

// prepare returns the cases that can run here, and says why the others cannot.
func (d *databases) prepare(cases []benchCase, progress io.Writer) (_ []benchCase, err error) {
	for _, db := range []string{sqlite, postgres} {
		needs := func(c benchCase) bool { return c.subject.database() == db }
		if !slices.ContainsFunc(cases, needs) {
			continue
		}
		folder := os.TempDir()
		if db == postgres {
			folder, err = d.startServer()
		}
		switch {
		case errors.Is(err, pgtest.ErrMissing):
			fmt.Fprintf(progress, "skipping the cases on %s: %v\n", db, err)
		case err != nil:
			return nil, err
		case inMemory(folder):
			fmt.Fprintf(progress, "skipping the cases on %s: %s is in memory; set TMPDIR to a folder on a disk\n", db, folder)
		default:
			continue
		}
		cases = slices.DeleteFunc(cases, needs)
	}
	return cases, nil
}

// startServer returns where its files are.
func (d *databases) startServer() (folder string, err error) {
	if d.server, err = pgtest.New(); err != nil {
		return "", err
	}
	url, err := d.server.NewDatabase()
	if err != nil {
		return "", err
	}
	db, err := sql.Open("pgx", url)
	if err != nil {
		return "", err
	}
	err = db.QueryRowContext(context.Background(), `SHOW data_directory`).Scan(&folder)
	return folder, errors.Join(err, db.Close())
}

// run is runTrial with a database, if the trial needs a server.
func (d *databases) run(ctx context.Context, a assignment) (figures map[string]float64, err error) {
	if a.Trial.Database == postgres {
		if a.URL, err = d.server.NewDatabase(); err != nil {
			return nil, err
		}
	}
	return runTrial(ctx, a)
}

func (d *databases) close() {
	if d.server != nil {
		check(d.server.Close())
	}
}

// bareRow is the baseline: a row that a prepared UPDATE commits by itself, through
// Rove's driver and with its sync setting.
type bareRow struct {
	db      *sql.DB
	update  *sql.Stmt
	commits int
}

func newBareRow(a assignment) *bareRow {
	driver, source, settings := "pgx", a.URL, `SET synchronous_commit = on`
	if a.URL == "" {
		driver, source, settings = "sqlite", filepath.Join(a.Folder, "bare.db"), `PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL`
	}
	ctx, db := context.Background(), must(sql.Open(driver, source))
	db.SetMaxOpenConns(1) // the settings are the connection's
	must(db.ExecContext(ctx, settings))
	must(db.ExecContext(ctx, `CREATE TABLE bare (id INTEGER PRIMARY KEY, total BIGINT); INSERT INTO bare VALUES (1, 0)`))
	r := &bareRow{db: db, update: must(db.PrepareContext(ctx, `UPDATE bare SET total = total + 1 WHERE id = 1`))}
	r.time(int(walFrames * min(1, a.Scale)))
	return r
}

// walFrames is past where SQLite starts its log again. Until then each commit
// makes the file longer, which is slower and would flatter Rove.
const walFrames = 1100

// time returns how long each of n commits took.
func (r *bareRow) time(n int) []time.Duration {
	r.commits += n
	return timeEach(n, func() { must(r.update.ExecContext(context.Background())) })
}

func (r *bareRow) close() {
	var total int
	if check(r.db.QueryRowContext(context.Background(), `SELECT total FROM bare`).Scan(&total)); total != r.commits {
		fail(fmt.Errorf("the row has counted %d commits of %d", total, r.commits))
	}
	check(errors.Join(r.update.Close(), r.db.Close()))
}

func bareCommits(a assignment) map[string]float64 {
	row := newBareRow(a)
	defer row.close()
	began := time.Now()
	row.time(a.count())
	return map[string]float64{"rate": float64(a.count()) / time.Since(began).Seconds()}
}

func timeEach(n int, f func()) []time.Duration {
	times := make([]time.Duration, n)
	for i := range times {
		began := time.Now()
		f()
		times[i] = time.Since(began)
	}
	return times
}
