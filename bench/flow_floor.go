package main

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"time"
)

// bareStages is the baseline on SQLite: for each stage one transaction of prepared
// statements, which deletes a row and inserts its successor. Its table has no index,
// and it claims, reads and decodes nothing.
func bareStages(a assignment) map[string]float64 {
	ctx, db := context.Background(), must(sql.Open("sqlite", filepath.Join(a.Folder, "bare.db")))
	db.SetMaxOpenConns(1) // the settings and the transaction are the connection's
	must(db.ExecContext(ctx, `PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL`))
	must(db.ExecContext(ctx, `CREATE TABLE bare (id INTEGER PRIMARY KEY, body BLOB); INSERT INTO bare VALUES (0, '')`))
	prepare := func(query string) *sql.Stmt { return must(db.PrepareContext(ctx, query)) }
	begin, commit := prepare(`BEGIN IMMEDIATE`), prepare(`COMMIT`)
	consume, produce := prepare(`DELETE FROM bare WHERE id = $1`), prepare(`INSERT INTO bare VALUES ($1, $2)`)
	id := 0
	stage := func() {
		must(begin.ExecContext(ctx))
		expect("inputs", int(must(must(consume.ExecContext(ctx, id)).RowsAffected())), 1)
		id++
		must(produce.ExecContext(ctx, id, []byte(body)))
		must(commit.ExecContext(ctx))
	}
	timeEach(int(walFrames*min(1, a.Scale)), stage)
	began := time.Now()
	timeEach(a.count(), stage)
	took := time.Since(began)
	check(errors.Join(begin.Close(), consume.Close(), produce.Close(), commit.Close(), db.Close()))
	return map[string]float64{"rate": float64(a.count()) / took.Seconds()}
}
