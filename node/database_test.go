package node_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/sqldb/pgtest"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func TestPostgresNeedsNoDataFolder(t *testing.T) {
	database := pgtest.URL(t)
	start := func() *node.Node {
		n, err := node.Start(t.Context(), node.WithName("a"), node.WithKinds(counterKind), node.WithDatabase(database), silent)
		check(err)
		t.Cleanup(n.Close)
		return n
	}
	n := start()
	check(n.Spawn(t.Context(), "visits", "counter", agent.Durable()))
	check(n.Deliver(t.Context(), "visits", Add{3}))
	n.Close()

	n = start()
	if total, err := node.Ask[int](t.Context(), n, "visits", Get{}); total != 3 {
		t.Errorf("got %d, %v", total, err)
	}
	status, err := n.Status(t.Context())
	check(err)
	parsed, _ := url.Parse(database)
	password, _ := parsed.User.Password()
	if d := status.Database; d.State != node.DatabaseInUse || !strings.Contains(d.Source, parsed.Host) || strings.Contains(d.Source, ":"+password+"@") {
		t.Errorf("got %+v", d)
	}
}

func TestAKindThatCannotBeSavedCannotBeDurable(t *testing.T) {
	kind := agent.NewActorKind("func", func() actor.Actor { return actor.ReceiveFunc(func(actor.Context) {}) })
	_, err := node.Check(node.WithKinds(kind), node.WithOnDemand(society.OnDemand{Prefix: "f/", Kind: "func", Durable: true}))
	if err == nil || !strings.Contains(err.Error(), `on-demand rule "f/": kind "func" cannot be durable`) {
		t.Errorf("got %v", err)
	}
}
