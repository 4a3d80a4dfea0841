package flows_test

import (
	"errors"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent/flow"
)

func TestAScatterGathersOnce(t *testing.T) {
	type plain flow.Gathered[int]
	type order struct {
		To      []string
		Timeout time.Duration
	}
	everywhere(t, func(t *testing.T, r *rig) {
		ends, late := newInbox[ending[string, plain]](t), newInbox[int](t)
		r.start("a", endAt(ends), times("double", 2), flow.Staged("survey",
			flow.Stage(func(c *flow.Context, s *int, o order) error {
				var parts []flow.Part
				for _, to := range o.To {
					parts = append(parts, flow.Part{To: to, Message: 10})
				}
				*s = 1000
				return c.Scatter(o.Timeout, parts...)
			}),
			flow.Last(func(_ *flow.Context, s *int, g flow.Gathered[int]) (plain, error) {
				g.Replies["state"] = *s
				return plain(g), nil
			})))
		r.start("b", times("triple", 3), flow.Staged("twice",
			flow.Stage(func(c *flow.Context, _ *struct{}, n int) error { return errors.Join(c.Next(n), c.Next(n)) }),
			flow.Last(func(_ *flow.Context, _ *struct{}, n int) (int, error) { return n, nil })))
		expect := func(replies map[string]int, missing ...string) {
			t.Helper()
			replies["state"] = 1000
			ends.expect(ending[string, plain]{"mine", plain{Replies: replies, Missing: missing}})
		}

		r.request("survey", order{[]string{"double", "triple", "twice"}, time.Hour}, "mine")
		expect(map[string]int{"double": 20, "triple": 30, "twice": 10})
		r.request("survey", order{nil, time.Hour}, "mine")
		expect(map[string]int{})

		if r.mode == onPostgres { // no reply can be counted on to beat a deadline in real time
			r.request("survey", order{[]string{"absent"}, 20 * time.Millisecond}, "mine")
			expect(map[string]int{}, "absent")
		} else {
			began := time.Now()
			r.request("survey", order{[]string{"twice", "absent", "triple"}, 3 * time.Second}, "mine")
			expect(map[string]int{"twice": 10, "triple": 30}, "absent")
			checkEqual(t, time.Since(began).Truncate(100*time.Millisecond), 3*time.Second)
		}
		r.start("c", flow.Single("absent", func(c *flow.Context, n int) (int, error) { return n, late.keep(c, n) }))
		late.expect(10)
		r.settle()
		if ends.expectNoMore(); r.mode != inMemory {
			checkEqual(t, r.count(`SELECT (SELECT count(*) FROM rove.gatherings) + (SELECT count(*) FROM rove.gathered)`), 0)
		}
	})
}

func TestAGatheringKeepsItsRepliesAcrossARestart(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		ends := newInbox[map[string]int](t)
		r.start("a", times("double", 2), flow.Staged("survey",
			flow.Stage(func(c *flow.Context, _ *struct{}, n int) error {
				return c.Scatter(time.Hour, flow.Part{Name: "early", To: "double", Message: n}, flow.Part{Name: "late", To: "triple", Message: n})
			}),
			flow.Stage(func(c *flow.Context, _ *struct{}, g flow.Gathered[int]) error { return ends.keep(c, g.Replies) })))
		r.send("survey", 1)
		r.awaitCount(`SELECT count(*) FROM rove.gathered`, 1)
		r.Restart("a")
		r.start("b", times("triple", 3))
		ends.expect(map[string]int{"early": 2, "late": 3})
	})
}
