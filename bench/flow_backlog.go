package main

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/node"
)

const (
	// A message of the backlog is a number of eight digits and a body.
	firstNumber = 10_000_000
	// fillStep keeps each statement well within the time that the database is given to answer.
	fillStep = 20_000
)

func (a assignment) openDatabase() *sqldb.DB {
	source := sqldb.Source{URL: a.URL, Society: "rove"}
	if a.URL == "" {
		source.File = filepath.Join(a.Folder, source.Society, "society.db")
	}
	return must(sqldb.Open(context.Background(), source, sqldb.Options{}))
}

// timeBacklog times a stage over the messages at the head of its queue: first with
// none behind them, and then with the trial's count.
func timeBacklog(a assignment) map[string]float64 {
	ctx, s := context.Background(), newRove(a)
	s.startDurable("a")
	check(s.node.Initiator("bench").Send(ctx, "backlog", "sink", strconv.Itoa(firstNumber)+body))
	s.node.Close()
	db := a.openDatabase()
	defer func() { check(db.Close()) }()
	var sample []byte
	check(db.Query(ctx, sqldb.Into(&sample), db.Expand(`SELECT body FROM rove.messages`)))
	must(db.Exec(ctx, db.Expand(`DELETE FROM rove.messages`)))

	timed := max(10, a.count()/50)
	warm, figures := timed/10, map[string]float64{}
	for i, name := range []string{"time without", "time"} {
		all := warm + timed + i*a.count()
		fillQueue(db, sample, all)
		took, handled := s.drainQueue(all, warm, timed)
		expect("messages left", countRows(db, "rove.messages"), all-handled)
		figures[name] = took.Seconds() * 1e6 / float64(timed)
	}
	if a.URL != "" { // or the server would vacuum it during the next trial
		must(db.Exec(ctx, db.Expand(`TRUNCATE rove.messages`)))
	}
	return figures
}

// fillQueue stores copies of a message, each with its own number.
func fillQueue(db *sqldb.DB, sample []byte, n int) {
	before, after, _ := bytes.Cut(sample, []byte(strconv.Itoa(firstNumber)))
	numbered := `CAST($1 || i || $2 AS BLOB)`
	if db.Dialect() == sqldb.Postgres {
		numbered = `$1::bytea || i::text::bytea || $2::bytea`
	}
	fill := db.Expand(`
		WITH RECURSIVE n (i) AS (SELECT CAST($3 AS INTEGER) UNION ALL SELECT i + 1 FROM n WHERE i + 1 < $4)
		INSERT INTO rove.messages (queue, body, tag, rank, state, due, expires, created, attempts, turn, owner, cause)
		SELECT 'flow/sink', ` + numbered + `, 'backlog', 0, 0, 0, 0, $5, 0, 0, '', '' FROM n`)
	for from := 0; from < n; from += fillStep {
		must(db.Exec(context.Background(), fill, before, after, firstNumber+from, firstNumber+min(n, from+fillStep), time.Now().UnixMilli()))
	}
}

// drainQueue runs a node until it has committed the timed messages. It handles a few more as it shuts down.
func (s *roveSystem) drainQueue(all, warm, timed int) (took time.Duration, handled int) {
	seen, marks := make([]atomic.Bool, all), make(chan time.Time, 2)
	var committed atomic.Int64
	s.startDurable("a", node.WithEndpoints(flow.Terminator("sink", func(c *flow.Context, _ *struct{}, msg string) error {
		c.AfterCommit(func() {
			if number := must(strconv.Atoi(msg[:len(msg)-len(body)])); seen[number-firstNumber].Swap(true) {
				fail(fmt.Errorf("message %d was handled twice", number))
			}
			if n := int(committed.Add(1)); n == warm || n == warm+timed {
				marks <- time.Now()
			}
		})
		return nil
	})))
	began, ended := <-marks, <-marks
	check(s.node.Shutdown(context.Background()))
	return ended.Sub(began).Abs(), int(committed.Load())
}
