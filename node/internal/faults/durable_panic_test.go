package faults

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

var (
	smallMessages = node.WithLimits(society.Limits{Message: smallMessage, Grace: time.Second})
	waysToFail    = map[string]error{"panic": agent.ErrHandlerFailed, "goexit": agent.ErrHandlerFailed, "bloat": agent.ErrTooBig}
)

func TestTheCulpritsOfABurstFailOnceAndTheRestTakeEffectOnce(t *testing.T) {
	for by, identity := range waysToFail {
		for _, from := range []string{"a", "b"} {
			officeCase(t, by+" for mail from "+from, "a b", func(t *testing.T, o *office) {
				witness, sender := o.Probe("b", "witness"), o.Probe(from, "sender")
				o.Spawn("a", "x", "clerk", agent.Durable(), agent.Params(clerk{Witness: "witness", Bane: "bad", By: by}))
				var all, bad []string
				good := []string{"Started"}
				for i := range 300 {
					if i%97 < 2 || i == 299 {
						all = append(all, fmt.Sprint("bad ", i))
						bad = append(bad, all[i])
					} else {
						all = append(all, fmt.Sprint("good ", i))
						good = append(good, all[i])
					}
				}
				sender.Do(func(ctx *agent.Context) (err error) {
					for _, text := range all {
						err = errors.Join(err, ctx.Send("x", text))
					}
					return err
				})
				for _, text := range bad {
					if u := nodetest.Expect[agent.Undeliverable](sender); u.Message != text || !errors.Is(u.Err, identity) {
						t.Fatalf("got %+v, want %q back", u, text)
					}
				}
				for _, text := range good {
					witness.Expect(text)
				}
				o.AwaitAgent("x", "a")
				o.Kill("a")
				o.wantLog("b", "x", good...)
				witness.ExpectNothing(0)
			}, smallMessages)
		}
	}
}

func TestAnyMessageCanBeTheCulprit(t *testing.T) {
	cases := map[string]struct {
		bane    string
		provoke func(*agent.Context) error
		rest    []string
	}{
		"Started": {bane: "Started"},
		"timers": {"bad", func(ctx *agent.Context) error {
			for _, text := range []string{"one", "bad", "two", "bad", "bad", "three"} {
				ctx.After(0, text)
			}
			return nil
		}, []string{"one", "two", "three"}},
		"returned mail": {"bad", func(ctx *agent.Context) error {
			return errors.Join(ctx.Send("nobody", "one"), ctx.Send("nobody", "bad"), ctx.Send("nobody", "two"))
		}, []string{"Undeliverable one", "Undeliverable two"}},
		"refused timers": {"bad", func(ctx *agent.Context) error {
			for _, text := range []string{"one", "bad", "two"} {
				ctx.After(0, text+strings.Repeat(".", smallMessage))
			}
			return nil
		}, []string{"Undeliverable one.......", "Undeliverable two......."}},
		"a reply": {"Response", func(ctx *agent.Context) error {
			_, err := ctx.Request("helper", bump{}, time.Second)
			return err
		}, nil},
		"a time-out": {"Response", func(ctx *agent.Context) error {
			_, err := ctx.Request("helper", grow{}, time.Second)
			return err
		}, nil},
		"a flush": {"Response", func(ctx *agent.Context) error { defer ctx.Flush(); return ctx.Send("helper", grow{}) }, nil},
		"a result": {"Response", func(ctx *agent.Context) error {
			ctx.Go(func(context.Context) (any, error) { return 1, nil })
			return nil
		}, nil},
		"Terminated": {"bad", func(ctx *agent.Context) error { ctx.Watch("bad"); ctx.Watch("nobody"); return nil }, []string{"Terminated nobody"}},
		"Moved":      {"Moved", func(ctx *agent.Context) error { ctx.MoveTo("b"); return nil }, nil},
		"MoveFailed": {"MoveFailed", func(ctx *agent.Context) error { ctx.MoveTo("nowhere"); return nil }, nil},
	}
	for name, c := range cases {
		for by := range waysToFail {
			officeCase(t, by+" for "+name, "a b", func(t *testing.T, o *office) {
				o.Spawn("b", "helper", "worker")
				o.Spawn("a", "x", "clerk", agent.Durable(), agent.Params(clerk{Bane: c.bane, By: by}))
				var want []string
				if c.provoke != nil {
					want = append([]string{"Started"}, c.rest...)
					o.do("b", "x", c.provoke)
				}
				time.Sleep(time.Second)
				o.wantLog("b", "x", want...)
				o.tell("b", "x", "last")
				o.wantLog("b", "x", append(want, "last")...)
				if handled := o.handled.Load(); handled > 30 {
					t.Errorf("%d handlers ran", handled)
				}
			}, smallMessages)
		}
	}
}

func TestWhatAHandlerDidBeforeItsPanicIsUndone(t *testing.T) {
	simulateOffice(t, "a b", func(t *testing.T, o *office) {
		p := o.Probe("b", "p")
		o.Spawn("a", "x", "clerk", agent.Durable())
		var timer atomic.Uint64
		o.do("b", "x", func(ctx *agent.Context) error { timer.Store(uint64(ctx.After(2*time.Second, "kept"))); return nil })
		_, err := node.Ask[string](t.Context(), o.Node("b"), "x", o.script(func(c *clerk, ctx *agent.Context) error {
			c.Log = nil
			ctx.Cancel(agent.ID(timer.Load()))
			ctx.After(0, "timer")
			ctx.Watch("nobody")
			ctx.MoveTo("b")
			ctx.Stop()
			panic(errors.Join(errors.New("out of ink"), ctx.Send("p", "sent"), ctx.Reply("replied")))
		}))
		wantError(t, err, agent.ErrHandlerFailed, "out of ink")
		p.ExpectNothing(5 * time.Second)
		o.wantLog("b", "x", "Started", "kept")
		o.AwaitAgent("x", "a")
	}, smallMessages)
}

func TestWhatAHandlerDidBeforeItsErrorStands(t *testing.T) {
	simulateOffice(t, "a b", func(t *testing.T, o *office) {
		p := o.Probe("b", "p")
		o.Spawn("a", "x", "clerk", agent.Durable())
		o.tell("b", "x", "one")
		o.StopDatabase()
		p.Send("x", o.script(func(c *clerk, _ *agent.Context) error {
			c.Log = append(c.Log, "failing")
			return errors.New("out of ink")
		}))
		p.ExpectNothing(time.Second)
		o.Partition("a") // so that the failure is committed, and not heard of
		o.StartDatabase()
		time.Sleep(2 * time.Second)
		o.Kill("a")
		wantError(t, nodetest.Expect[agent.Undeliverable](p).Err, agent.ErrHandlerFailed, "out of ink")
		o.wantLog("b", "x", "Started", "one", "failing")
		p.ExpectNothing(0)
	})
}

func TestASnapshotThatFailsFailsOneMessage(t *testing.T) {
	for by, fail := range map[string]func() error{
		"error":  func() error { return errors.New("out of ink") },
		"panic":  func() error { panic("out of ink") },
		"goexit": func() error { runtime.Goexit(); return nil },
	} {
		officeCase(t, by, "a b", func(t *testing.T, o *office) {
			o.Spawn("a", "x", "hooked", agent.Durable())
			bumpAll(o.world, "b", []string{"x"}, 1)
			var calls atomic.Int64
			o.hooks.Store("Snapshot", func() error {
				if calls.Add(1) > 100 { // or a loop would never let time pass
					return nil
				}
				return fail()
			})
			_, err := node.Ask[int](within(t, time.Minute), o.Node("b"), "x", bump{})
			if calls.Load() > 10 || err == nil || !strings.Contains(err.Error(), "went back") {
				t.Fatalf("Snapshot was called %d times, and the ask gave %v", calls.Load(), err)
			}
			o.hooks.Clear()
			bumpAll(o.world, "b", []string{"x"}, 2)
		})
	}
}
