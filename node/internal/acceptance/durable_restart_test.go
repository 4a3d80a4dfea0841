//go:build long

package acceptance

import (
	"strings"
	"testing"

	"github.com/rove-agents/rove/internal/sqldb/pgtest"
	"github.com/rove-agents/rove/node"
)

func TestDurableAgentsWaitForPostgreSQLToRestart(t *testing.T) {
	server := pgtest.Own(t)
	w := newWorld(t, "a b", node.WithDatabase(server.URL(t)))
	w.spawnDurable("x", "probe", "a")
	w.spawnDurable("y", "probe", "b")
	w.spawn("ordinary", "a")
	further, end := w.count("x", "y")
	defer end()
	for _, stop := range []func() error{server.Stop, server.Kill} {
		further()
		w.must(stop())
		if away := w.awaitDatabase("b", node.DatabaseAway); strings.Contains(away.Err.Error()+away.Source, "postgres://rove:") {
			t.Errorf("the status may show the password: %+v", away)
		}
		equal(t, ask[string](w, "ordinary", echo{"hello"}), "hello")
		w.crash("b")
		w.must(server.Start())
	}
	further()
	w.awaitDatabase("b", node.DatabaseInUse)
}
