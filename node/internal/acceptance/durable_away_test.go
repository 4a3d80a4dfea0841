package acceptance

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func (w *world) awaitDatabase(on string, state node.DatabaseState) (found node.DatabaseStatus) {
	w.t.Helper()
	w.until(fmt.Sprintf("the database of %s is %s", on, state), func() bool {
		found = w.database(on)
		return found.State == state
	})
	return found
}

// sqlite opens the society's file in a data folder as another program would.
func (w *world) sqlite(dir string) *sql.DB {
	w.t.Helper()
	db, err := sql.Open("sqlite", society.DatabaseFile(dir, w.society)+"?_pragma=busy_timeout(20000)")
	w.must(err)
	db.SetMaxOpenConns(1)
	w.t.Cleanup(func() { w.check(db.Close()) })
	return db
}

func (w *world) exec(db *sql.DB, statement string) {
	w.t.Helper()
	_, err := db.ExecContext(w.ctx, statement)
	w.must(err)
}

func TestDurableAgentsWaitForALockOnSQLiteAndFillNoChannel(t *testing.T) {
	const agents, rounds = 16, 100
	dir := t.TempDir()
	w := newWorld(t, "a b", node.WithData(dir), withTill, node.WithLimits(society.Limits{Channel: 256 << 10, Node: 1 << 20}))
	w.must(w.first.Spawn(w.ctx, "sink", "till"))
	w.spawn("ordinary", "b")
	for i := range agents {
		w.spawnDurable(fmt.Sprint("x", i), "probe", "b")
	}
	bulk := strings.Repeat(".", 4000)
	send := w.script(func(_ *probe, ctx *agent.Context) error {
		// Replies would make a cycle, whose agents are let past their pause.
		return errors.Join(ctx.Send("sink", bulk), ctx.Send("sink", 1))
	})

	other := w.sqlite(dir)
	w.exec(other, "BEGIN IMMEDIATE")
	for range rounds {
		for i := range agents {
			w.must(w.first.Send(w.ctx, fmt.Sprint("x", i), send))
		}
	}
	fails(t, w.awaitDatabase("b", node.DatabaseAway).Err, agent.ErrUnreachable, "locked")
	w.send("ordinary", "sink", bulk)
	equal(t, ask[int](w, "sink", add{0}), 0)
	w.exec(other, "ROLLBACK")

	for i := range agents {
		w.in(fmt.Sprint("x", i), func(*agent.Context) {})
	}
	if dead := w.first.DeadLetters(); len(dead) > 0 {
		t.Fatalf("%d messages failed, the first with: %v", len(dead), dead[0].Err)
	}
	w.until("all has arrived", func() bool { return ask[int](w, "sink", add{0}) == agents*rounds })
}

func TestNodesWithAFolderEachRefuseDurableWork(t *testing.T) {
	w := newWorld(t, "")
	w.join("a", node.WithData(t.TempDir()))
	w.join("b", node.WithData(t.TempDir()))
	fails(t, w.first.Spawn(w.ctx, "x", "probe", agent.Durable(), w.params()), agent.ErrRefused, "another database", "one data folder")
	fails(t, w.awaitDatabase("b", node.DatabaseRefused).Err, agent.ErrRefused, "another database than a")
	w.spawn("x", "b")

	w.must(w.nodes["b"].Drain(w.ctx, "b"))
	w.awaitDatabase("a", node.DatabaseInUse)
	w.must(w.first.Spawn(w.ctx, "y", "probe", agent.Durable(), w.params()))
}

func TestANodeWithNoDatabaseRefusesDurableAgents(t *testing.T) {
	w := newWorld(t, "a")
	fails(t, w.first.Spawn(w.ctx, "x", "probe", agent.Durable(), w.params()), agent.ErrRefused, "data folder")
	w.spawn("x", "a")
}

func TestADamagedOrNewerDatabaseIsRefusedAndUntouched(t *testing.T) {
	t.Parallel()
	for says, spoil := range map[string]func(w *world, dir string){
		"damaged": func(w *world, dir string) { w.must(os.Truncate(society.DatabaseFile(dir, w.society), 5000)) },
		"newer": func(w *world, dir string) {
			db := w.sqlite(dir)
			w.exec(db, "UPDATE rove_society SET version = version + 1")
			w.must(db.Close())
		},
	} {
		t.Run(says, func(t *testing.T) {
			dir := t.TempDir()
			w := newWorld(t, "a", node.WithData(dir))
			file := society.DatabaseFile(dir, w.society)
			read := func() []byte {
				data, err := os.ReadFile(file)
				w.must(err)
				return data
			}
			w.spawnDurable("x", "probe", "a")
			equal(t, ask[int](w, "x", add{1}), 1)
			w.must(w.first.Shutdown(w.ctx))
			sound := read()
			spoil(w, dir)
			spoilt := read()

			w.first = nil
			w.start("a")
			fails(t, w.database("a").Err, nil, says)
			fails(t, w.first.Spawn(w.ctx, "y", "probe", agent.Durable(), w.params()), nil, says)
			w.spawn("ordinary", "a")
			w.first.Close()
			if !bytes.Equal(read(), spoilt) {
				t.Error("the file has changed")
			}

			w.must(os.WriteFile(file, sound, 0o600))
			w.first = nil
			w.start("a")
			equal(t, ask[int](w, "x", add{1}), 2)
		})
	}
}

func TestADamagedRowHaltsOnlyItsAgent(t *testing.T) {
	dir := t.TempDir()
	w := newWorld(t, "a b", node.WithData(dir))
	for _, name := range []string{"x", "y"} {
		w.spawnDurable(name, "probe", "b")
		equal(t, ask[int](w, name, add{1}), 1)
	}
	w.nodes["b"].Close()
	db := w.sqlite(dir)
	w.exec(db, "CREATE TEMP TABLE kept AS SELECT state FROM rove_agents WHERE name = 'x'")
	w.exec(db, "UPDATE rove_agents SET state = zeroblob(length(state)) WHERE name = 'x'")
	w.join("b")
	equal(t, ask[int](w, "y", add{1}), 2)
	w.until("x is halted", func() bool { x, _ := w.first.Lookup("x"); return x.Status == node.Halted })
	fails(t, w.database("b").Halted[0].Err, nil, "untouched")

	w.exec(db, "UPDATE rove_agents SET state = (SELECT state FROM kept) WHERE name = 'x'")
	w.must(w.first.Restart(w.ctx, "x"))
	equal(t, ask[int](w, "x", add{1}), 2)
}
