package flows_test

import (
	"errors"
	"runtime"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/proto/flowpb"
)

func TestAStageThatKeepsFailingLeavesOnlyADeadLetter(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		runs, escaped := newInbox[int](t), newInbox[int](t)
		r.start("a", escaped.at("end"), sink("failing", func(c *flow.Context, n int) error {
			runs.put(c.Attempt())
			return errors.Join(c.Reply(n), escaped.keep(c, n), errors.New("out of paper"))
		}).With(flow.Settings{Attempts: 2, Backoff: time.Millisecond}))
		r.request("failing", 1, nil)
		letter := r.dead("failing")
		checkSays(t, letter.Cause, "attempt 2 at stage failing on node a", "out of paper")
		if r.mode != inMemory {
			e, err := flowing.Parse(letter.Body)
			must(t, err)
			checkEqual(t, []any{letter.Attempts, letter.Tag, e.GetStack()[0].GetName()}, []any{2, "t", "end"})
		}
		r.settle()
		runs.expect(1, 2)
		runs.expectNoMore()
		escaped.expectNoMore()
	})
}

func TestByDefaultThereAreSixAttemptsWithBackOff(t *testing.T) {
	inModes(t, func(t *testing.T, r *rig) {
		runs := newInbox[time.Time](t)
		r.start("a", sink("failing", func(*flow.Context, int) error { runs.put(time.Now()); return errors.New("no") }))
		r.send("failing", 1)
		for last, want := runs.take(), time.Second/2; want <= 8*time.Second; want *= 2 {
			now := runs.take()
			checkEqual(t, now.Sub(last).Truncate(50*time.Millisecond), want)
			last = now
		}
		checkSays(t, r.dead("failing").Cause, "attempt 6")
		runs.expectNoMore()
	}, onSQLite, inMemory)
}

func TestARefusedMessageIsDeadAtOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		runs := newInbox[int](t)
		r.start("a", sink("picky", func(c *flow.Context, _ int) error { runs.put(c.Attempt()); return flow.Refuse(errors.New("not this")) }))
		r.send("picky", 1)
		checkSays(t, r.dead("picky").Cause, "attempt 1", "not this")
		runs.expect(1)
		runs.expectNoMore()
	})
}

func TestAPanicOrAnExitCostsNoWorker(t *testing.T) {
	inModes(t, func(t *testing.T, r *rig) {
		r.start("a", flow.Single("wild", func(_ *flow.Context, how string) (string, error) {
			switch how {
			case "panic":
				panic("boom")
			case "exit":
				runtime.Goexit()
			}
			return how, nil
		}).With(flow.Settings{Workers: 1, Attempts: 1}))
		r.send("wild", "panic")
		checkSays(t, r.dead("wild").Cause, "panic: boom", "failure_test.go")
		_, err := callFrom[string](r, "wild", "exit")
		checkSays(t, err, "ended its goroutine")
		checkCall(r, "wild", "tame", "tame")
	}, onSQLite, inMemory)
}

func TestAFlowWithoutEndIsDead(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		depths, calls := newInbox[int](t), newInbox[int](t)
		r.start("a",
			flow.Staged("deep",
				flow.Stage(func(c *flow.Context, _ *struct{}, n int) error { depths.put(n); return c.Request("deep", n+1) }),
				flow.Last(func(_ *flow.Context, _ *struct{}, n int) (int, error) { return n, nil })),
			sink("again", func(c *flow.Context, n int) error {
				calls.put(n)
				return c.Initiator().Send(c, "child", "again", n+1, r.options()...)
			}))
		r.send("deep", 0)
		r.send("again", 0)
		checkSays(t, r.dead("deep").Cause, "a depth of 35")
		checkSays(t, r.dead("again").Cause, "200 calls")
		checkEqual(t, []int{len(depths.c), len(calls.c)}, []int{36, 200})
	})
}

func TestAFlowIsDeadOnceItsTimeToLiveHasPassed(t *testing.T) {
	inModes(t, func(t *testing.T, r *rig) {
		handled := newInbox[string](t)
		r.start("a", sink("slow", func(c *flow.Context, m string) error {
			time.Sleep(time.Second)
			return handled.keep(c, m)
		}).With(flow.Settings{Workers: 1}))
		r.send("slow", "first", flow.TTL(time.Second/2))
		r.send("slow", "second", flow.TTL(time.Second/2))
		r.send("slow", "last")
		handled.expect("first", "last")
		checkSays(t, r.dead("slow").Cause, "time to live")
		if r.mode == onSQLite {
			must(t, r.store().DB().Write(r.ctx, func(tx *sqldb.Tx) error {
				_, err := r.store().Redrive(tx, sqlqueue.Selection{Queue: "flow/slow", Limit: 1})
				return err
			}))
			handled.expect("second")
		}
	}, onSQLite, inMemory)
}

// putRow stores a message as another build, or an accident, might.
func (r *rig) putRow(stage string, edit func(*flowpb.Envelope)) {
	r.t.Helper()
	msg, err := flowing.Encode(1)
	must(r.t, err)
	e := &flowpb.Envelope{Version: flowing.Version, Trace: "t", To: &flowpb.Address{Name: stage}, Message: msg}
	edit(e)
	body, err := proto.Marshal(e)
	must(r.t, err)
	must(r.t, r.store().DB().Write(r.ctx, func(tx *sqldb.Tx) error {
		_, err := r.store().Put(tx, sqlqueue.Item{Queue: "flow/" + stage, Tag: "t", Body: body})
		return err
	}))
}

func TestAnEnvelopeThatCannotBeRunIsDeadAndSparesOthers(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		r.putRow("newer", func(e *flowpb.Envelope) { e.Version++ })
		r.putRow("damaged", func(e *flowpb.Envelope) { e.Stack = []*flowpb.Address{{Name: "no\x00name"}} })
		r.start("a", times("newer", 1).With(flow.Settings{Attempts: 2, Backoff: time.Millisecond}), times("damaged", 1))
		checkSays(t, r.dead("newer").Cause, "attempt 2", "version 2", "upgrade this node")
		checkSays(t, r.dead("damaged").Cause, "no flow's envelope")
		checkCall(r, "damaged", 3, 3)
	})
}
