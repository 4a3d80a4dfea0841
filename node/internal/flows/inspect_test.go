package flows_test

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqldb/pgtest"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func TestPurgeEndsTheGatheringsOfItsMessages(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) {
		data := t.TempDir()
		inspectGatherings(t, sqldb.Source{File: society.DatabaseFile(data, "rove"), Society: "rove"}, node.WithData(data))
	})
	t.Run("postgres", func(t *testing.T) {
		url := pgtest.URL(t)
		inspectGatherings(t, sqldb.Source{URL: url, Society: "rove"}, node.WithDatabase(url))
	})
}

func inspectGatherings(t *testing.T, source sqldb.Source, database node.Option) {
	ctx := t.Context()
	if store, err := (&sqlqueue.Opener{Source: source}).Find(ctx); store != nil || err != nil {
		t.Fatal("looking has created the database, or failed:", err)
	}
	endpoints := node.WithEndpoints(flow.Single("quick", func(*flow.Context, int) (int, error) { return 1, nil }), flow.Staged("poll",
		flow.Stage(func(c *flow.Context, _ *int, _ int) error {
			return c.Scatter(time.Hour, flow.Part{To: "quick", Message: 0}, flow.Part{To: "absent", Message: 0})
		}),
		flow.Stage(func(*flow.Context, *int, flow.Gathered[int]) error { return nil }),
	))
	n, err := node.Start(ctx, database, endpoints, node.WithName("a"), node.WithSingleNode(), node.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	in := n.Initiator("test")
	err = errors.Join(in.Send(ctx, "é|purged", "poll", 0), in.Send(ctx, "kept", "poll", 0))
	db, unopened := sqldb.Open(ctx, source, sqldb.Options{})
	if present, unseen := sqldb.Present(ctx, source); !present || errors.Join(err, unopened, unseen) != nil {
		t.Fatal(present, err, unopened, unseen)
	}
	defer func() { _ = db.Close() }()
	rows := func() (count int) {
		if err := db.Query(ctx, sqldb.Into(&count), db.Expand(`SELECT (SELECT count(*) FROM rove.gatherings) + (SELECT count(*) FROM rove.gathered)`)); err != nil {
			t.Fatal(err)
		}
		return count
	}
	for deadline := time.Now().Add(time.Minute); rows() != 4; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the two gatherings do not each have a reply")
		}
	}
	if found, err := n.TraceFlow(ctx, "é"); len(found.Messages) != 2 || err != nil {
		t.Errorf("%+v, %v", found, err)
	}
	if page, _, err := n.BrowseQueue(ctx, "poll.stage1", node.QueueSelection{Trace: "kept"}); len(page) != 1 || page[0].Delay == 0 || err != nil {
		t.Errorf("%+v, %v", page, err)
	}
	if count, err := n.PurgeQueue(ctx, "poll.stage1", node.QueueSelection{Trace: "é|purged"}); count != 1 || err != nil || rows() != 2 {
		t.Errorf("purged %d and left %d rows of gatherings: %v", count, rows(), err)
	}
}
