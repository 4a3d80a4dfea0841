package flows_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/flow"
)

func TestNextSendsAMessageToEachStage(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		reached, proceed := newInbox[string](t), newInbox[bool](t)
		pause := func(c *flow.Context) {
			reached.put(c.Stage())
			select {
			case <-proceed.c:
			case <-c.Done():
			}
		}
		by := func(factor int) flow.Step[struct{}] {
			return flow.Stage(func(c *flow.Context, _ *struct{}, n int) error { pause(c); return c.Next(n * factor) })
		}
		ends := newInbox[int](t)
		r.start("a", ends.at("end"), flow.Staged("chain", by(2), by(3),
			flow.Last(func(c *flow.Context, _ *struct{}, n int) (int, error) { pause(c); return n * 5, nil })))
		r.request("chain", 42, nil)
		for _, stage := range []string{"chain", "chain.stage1", "chain.stage2"} {
			if reached.expect(stage); r.mode != inMemory {
				checkEqual(t, r.count(`SELECT count(*) FROM rove.messages WHERE queue = 'flow/`+stage+`'`), 1)
				checkEqual(t, r.count(`SELECT count(*) FROM rove.messages`), 1)
			}
			proceed.put(true)
		}
		ends.expect(1260)
	})
}

func TestNextDirectStaysInTheEarlierStagesTransaction(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		r.makeTable()
		r.start("a", flow.Staged("direct",
			flow.Stage(func(c *flow.Context, s *string, m string) error {
				*s = "kept"
				return errors.Join(r.note(c, m), c.NextDirect(m))
			}),
			flow.Last(func(c *flow.Context, s *string, m string) (string, error) {
				if m == "bad" {
					return "", flow.Refuse(errors.New("no good"))
				}
				tx, err := c.Tx()
				if err != nil {
					return "", err
				}
				var uncommitted, queue string
				err = errors.Join(
					tx.QueryRowContext(c, `SELECT note FROM `+r.table).Scan(&uncommitted),
					tx.QueryRowContext(c, r.queues.DB().Expand(`SELECT max(queue) FROM rove.messages`)).Scan(&queue))
				return fmt.Sprintln(*s, c.Stage(), uncommitted, queue), err
			})))
		checkCall(r, "direct", "good", "kept direct.stage1 good flow/direct\n")
		r.send("direct", "bad")
		checkSays(t, r.dead("direct").Cause, "no good")
		r.checkNotes("good")
	})
}

func TestGoToIsATailCall(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		ends := newInbox[ending[string, int]](t)
		r.start("a", endAt(ends), flow.Single("front", func(c *flow.Context, n int) (int, error) {
			if n > 1 {
				return -1, c.GoTo("back", n, flow.State(100))
			}
			return -1, c.GoTo("back", n)
		}))
		r.start("b", flow.Staged("back", flow.Last(func(_ *flow.Context, state *int, n int) (int, error) { return *state + n, nil })))
		r.request("front", 1, "without")
		r.request("front", 2, "with")
		ends.expect(ending[string, int]{"without", 1}, ending[string, int]{"with", 102})
		r.settle()
		ends.expectNoMore()
	})
}

func TestEachRequestKeepsTheStateAsItThenWas(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		seen := newInbox[string](t)
		r.start("a", times("double", 2), flow.Staged("twice",
			flow.Stage(func(c *flow.Context, s *[]string, _ int) error {
				*s = []string{"first"}
				err := c.Request("double", 1)
				(*s)[0] = "second"
				err = errors.Join(err, c.Request("double", 2))
				(*s)[0] = "too late"
				return err
			}),
			flow.Stage(func(c *flow.Context, s *[]string, n int) error { return seen.keep(c, fmt.Sprint(*s, n)) })))
		r.send("twice", 0)
		seen.expect("[first] 2", "[second] 4")
	})
}

func TestAnImpossibleMoveNamesItsStage(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		escaped := newInbox[int](t)
		r.start("a", escaped.at("other"), flow.Staged("wrong",
			flow.Stage(func(c *flow.Context, _ *struct{}, both bool) error {
				if !both {
					return c.Next(0)
				}
				_, _ = c.Reply(1), c.Request("other", 1) // the stage fails all the same
				return nil
			}),
			flow.Stage(func(c *flow.Context, _ *struct{}, _ int) error { return c.Request("other", 1) })))

		_, err := callFrom[int](r, "wrong", true)
		checkSays(t, err, "stage wrong cannot request", "chosen to reply")
		checkEqual(t, errors.Is(err, agent.ErrHandlerFailed), true)
		_, err = callFrom[int](r, "wrong", false)
		checkSays(t, err, "stage wrong.stage1 cannot request", "last stage")
		r.settle()
		escaped.expectNoMore()
	})
}

func TestAReplyToNobodyIsLoggedAndIgnored(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		done := newInbox[int](t)
		r.start("a", flow.Single("echo", func(c *flow.Context, n int) (int, error) { return n, done.keep(c, n) }))
		r.send("echo", 1)
		done.expect(1)
		r.awaitLog("a reply is ignored", "trace=t", "stage=echo")
	})
}

func TestAStashOutlastsEveryNode(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		stashes, ends := newInbox[[]byte](t), newInbox[ending[string, int]](t)
		r.start("a b", endAt(ends), flow.Terminator("park", func(c *flow.Context, s *string, _ int) error {
			*s = "parked"
			stash, err := c.Stash()
			return errors.Join(err, stashes.keep(c, stash))
		}))
		r.request("park", 42, "original")
		stash := stashes.take()
		r.Restart("a")
		r.Restart("b")

		double := func(c *flow.Context, s *string, n int) error {
			checkEqual(t, *s+" "+c.TraceID(), "parked t")
			return c.Reply(2 * n)
		}
		must(t, flow.Unstash(r.ctx, r.from("b"), stash, double))
		ends.expect(ending[string, int]{"original", 84})
		checkSays(t, flow.Unstash(r.ctx, r.from("b"), stash[:len(stash)/2], double), "unstash")
	})
}
