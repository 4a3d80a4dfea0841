package database_test

import (
	"context"
	"database/sql"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/sqldb/pgtest"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/database"
	"github.com/rove-agents/rove/mts/link/linktest"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func TestConformanceOnSQLite(t *testing.T) {
	t.Parallel()
	// A file belongs to the first society that opens it, so a stranger needs its own.
	linktest.Run(t, database.Plugin(), linktest.Options{Overtakes: true, Env: func(env *mts.Env) {
		env.Database = filepath.Join(filepath.Dir(env.Database), env.Society+".db")
	}})
}

func TestConformanceOnPostgres(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	linktest.Run(t, database.Plugin(), linktest.Options{Overtakes: true, Secret: true, Env: func(env *mts.Env) { env.Database = url }})
}

const file = `
society: shop
secret: only the nodes of the shop know this
nodes:
  - {name: a, links: [{type: database}]}
  - {name: b, links: [{type: database}]}
`

// list keeps the numbers that it is sent, and answers a string with them.
type list struct{ Numbers []byte }

func (l *list) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case int:
		l.Numbers = append(l.Numbers, byte(m))
	case string:
		return ctx.Reply(string(l.Numbers))
	}
	return nil
}

func options(name string, more ...node.Option) []node.Option {
	return append(more, node.WithFileText("society.yaml", []byte(file)), node.WithEnv(nil), node.WithName(name),
		node.WithKinds(agent.NewKind[list]("list")), node.WithLogger(slog.New(slog.DiscardHandler)))
}

func start(t *testing.T, ctx context.Context, name string, more ...node.Option) *node.Node {
	t.Helper()
	n, err := node.Start(ctx, options(name, more...)...)
	must(t, err)
	t.Cleanup(n.Close)
	return n
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, ctx context.Context, what string, done func() bool) {
	t.Helper()
	for ; !done(); time.Sleep(10 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatal("waited in vain until", what)
		}
	}
}

func wayToB(a *node.Node) mts.Way {
	for _, way := range a.Ways() {
		if way.Node == "b" && way.Link == "database" {
			return way
		}
	}
	return mts.Way{}
}

func TestMailKeepsItsOrderThroughAnOutageAndAMove(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	dir := t.TempDir()
	a := start(t, ctx, "a", node.WithData(dir))
	other, err := sql.Open("sqlite", society.DatabaseFile(dir, "shop")+"?_pragma=busy_timeout(60000)")
	must(t, err)
	defer func() { must(t, other.Close()) }()
	b := start(t, ctx, "b", node.WithData(dir), node.WithJoin(a.GossipAddress()))
	must(t, b.Spawn(ctx, "list", "list"))
	send := func(text string) {
		for _, letter := range text {
			must(t, a.Send(ctx, "list", int(letter)))
		}
	}
	must(t, a.Deliver(ctx, "list", int('>'), agent.Encrypted()))

	_, err = other.ExecContext(ctx, `ALTER TABLE rove_messages RENAME TO hidden`)
	must(t, err)
	await(t, ctx, "the link is unusable", func() bool {
		way := wayToB(a)
		return way.Cost == mts.Unusable && strings.Contains(way.Problem, "rove_messages")
	})
	send("stored")
	_, err = other.ExecContext(ctx, `ALTER TABLE hidden RENAME TO rove_messages`)
	must(t, err)
	send(" and")
	must(t, b.Move(ctx, "list", "a"))
	send(" forwarded")
	must(t, a.Move(ctx, "list", "b"))
	got, err := node.Ask[string](ctx, a, "list", "?")
	if err != nil || got != ">stored and forwarded" {
		t.Errorf("the list is %q, with error %v", got, err)
	}

	// The file exists only for the link, so durable work has no reason to wait for it.
	b.Close()
	status, err := start(t, ctx, "b", node.WithData(dir), node.WithJoin(a.GossipAddress())).Status(ctx)
	if err != nil || status.Database.State != node.DatabaseUnused {
		t.Errorf("after a restart the database is %q, with error %v", status.Database.State, err)
	}
}

func TestANodeWithoutADatabaseIsRefused(t *testing.T) {
	n, err := node.Start(t.Context(), options("a")...)
	if err == nil {
		n.Close()
	}
	if err == nil || !strings.Contains(err.Error(), "has no database") {
		t.Errorf("the error is %v", err)
	}
}
