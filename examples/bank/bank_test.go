package main

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/examples/internal/rig"
	"github.com/rove-agents/rove/internal/sqldb/pgtest"
)

// shortSeed begins with a kill of 7.5 s, in which the other nodes take the agents over.
const shortSeed = 386

func TestMain(m *testing.M) {
	rig.BeNode(kinds...)
	goleak.VerifyTestMain(m)
}

func balanceOnBothDatabases(t *testing.T, limit time.Duration, seed uint64) {
	for name, database := range map[string]func(testing.TB) string{
		"SQLite":     func(testing.TB) string { return "" },
		"PostgreSQL": pgtest.URL,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var out strings.Builder
			err := run(t.Context(), &out, t.ArtifactDir(), settings{limit: limit, seed: seed, database: database(t), durable: true})
			if t.Log(out.String()); err != nil {
				t.Fatal(err)
			}
			if !regexp.MustCompile(`injected kills [1-9]`).MatchString(out.String()) {
				t.Error("no node was killed")
			}
		})
	}
}

func TestShortRunBalances(t *testing.T) { balanceOnBothDatabases(t, 11*time.Second, shortSeed) }

func TestOrdinaryAgentsFailTheAudit(t *testing.T) {
	var out strings.Builder
	err := run(t.Context(), &out, t.ArtifactDir(), settings{limit: 2 * time.Second, seed: shortSeed})
	if t.Log(out.String(), err); err == nil || !strings.Contains(err.Error(), "out of turn") {
		t.Error("the audit missed what a kill did")
	}
}
