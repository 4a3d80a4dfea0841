package acceptance

import (
	"bytes"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func TestSendAndReply(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", "a")
		w.spawn("y", there)
		w.send("x", "y", "hello", agent.Attribute("colour", "blå"))
		equal(t, w.event("y"), event{"hello", there, "x", agent.Caller{Name: "x"}, "blå"})
		w.send("x", "y", echo{"back"})
		equal(t, w.event("x"), event{"back", "a", "y", agent.Caller{Name: "y"}, ""})
		w.must(w.first.Send(w.ctx, "y", 7))
		equal(t, w.event("y").sender, "@a")
	})
}

func TestContextDescribesTheSociety(t *testing.T) {
	w := newWorld(t, "b c a")
	w.spawn("team/2", "c")
	w.spawn("team/1", "a")
	w.spawn("other", "b")
	w.in("team/2", func(ctx *agent.Context) {
		equal(t, ctx.Name()+" on "+ctx.Node(), "team/2 on c")
		equal(t, ctx.Nodes(), []string{"a", "b", "c"})
		equal(t, ctx.Agents("team/"), []string{"team/1", "team/2"})
		at, ok := ctx.Locate("team/1")
		_, ghost := ctx.Locate("ghost")
		equal(t, []any{at, ok, ghost}, []any{"a", true, false})
	})
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) has(part string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Contains(b.text.String(), part)
}

func TestLoggerNamesTheNodeAndTheAgent(t *testing.T) {
	var log logBuffer
	w := newWorld(t, "a", node.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	w.spawn("x", "a")
	w.in("x", func(ctx *agent.Context) { ctx.Logger().Info("hello") })
	equal(t, log.has("msg=hello node=a agent=x"), true)
}

func TestSendRefusesAtOnce(t *testing.T) {
	w := newWorld(t, "a", node.WithLimits(society.Limits{Message: 1 << 10, Channel: 64 << 10}))
	w.spawn("x", "a")
	w.in("x", func(ctx *agent.Context) {
		fails(t, ctx.Send("", 1), agent.ErrInvalid, "empty")
		fails(t, ctx.Send("y\n", 1), agent.ErrInvalid, "control character")
		fails(t, ctx.Send("y", nil), agent.ErrInvalid, "nil")
		fails(t, ctx.Send("y", (*echo)(nil)), agent.ErrInvalid, "nil")
		fails(t, ctx.Send("y", unlisted{}), agent.ErrUnknownType, "acceptance.unlisted", "agent.NewKind")
		fails(t, ctx.Send("y", make([]byte, 2<<10)), agent.ErrTooBig, "limits.message")
		fails(t, ctx.Send("y", 1, agent.Attribute("k", strings.Repeat("v", 65<<10))), agent.ErrTooBig, "attributes")
		fails(t, ctx.ReplyTo(agent.Caller{}, 1), agent.ErrInvalid, "nobody to reply to")
		var err error
		for i := 0; i < 1000 && err == nil; i++ {
			err = ctx.Send("y", i)
		}
		fails(t, err, agent.ErrFull, "wait for y")
	})
}

func TestUnknownNameComesBack(t *testing.T) {
	w := newWorld(t, "a b", shortGrace)
	w.spawn("x", "b")
	w.send("x", "ghost", echo{"boo"})
	e := w.event("x")
	back, _ := e.msg.(agent.Undeliverable)
	equal(t, []any{back.To, back.Message, e.sender}, []any{"ghost", echo{"boo"}, ""})
	fails(t, back.Err, agent.ErrUnknownName, `"ghost"`)
	fails(t, w.response("x", w.request("x", "ghost", 1)).Err, agent.ErrUnknownName)
}

func TestDeadlineExpiresWaitingMail(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", "a")
		w.spawn("y", there)
		release := w.hold("y")
		w.in("x", func(ctx *agent.Context) {
			w.check(errors.Join(
				ctx.Send("y", 1, agent.Timeout(time.Millisecond)),
				ctx.Send("y", 2, agent.Deadline(time.Now().Add(-time.Hour))),
				ctx.Send("y", 3, agent.Deadline(time.Now().AddDate(1000, 0, 0)), agent.Timeout(time.Hour))))
			ctx.After(5*time.Millisecond, "late")
		})
		var expired []int
		for late := false; !late || len(expired) < 2; {
			if back, ok := w.event("x").msg.(agent.Undeliverable); ok {
				fails(t, back.Err, agent.ErrExpired)
				n, _ := back.Message.(int)
				expired = append(expired, n)
			} else {
				late = true
				release()
			}
		}
		slices.Sort(expired) // the sender may give 2 up before it has transmitted either
		equal(t, expired, []int{1, 2})
		equal(t, next[int](w, "y"), 3)
	})
}

func TestWithdrawTakesBackWhatWasNeverTransmitted(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "a")
	w.send("x", "later", 1)
	id := w.request("x", "later", echo{"2"})
	w.travel("x", "b")
	w.in("x", func(ctx *agent.Context) {
		equal(t, ctx.Withdraw("later"), []any{1, echo{"2"}})
		equal(t, len(ctx.Withdraw("later"))+len(ctx.Withdraw("nobody")), 0)
		equal(t, ctx.Cancel(id), false)
		w.check(ctx.Send("later", 3))
	})
	w.spawn("later", "a")
	equal(t, next[int](w, "later"), 3)
	w.quiet("x")
}

func TestWithdrawLeavesWhatWasTransmitted(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", "a")
		w.spawn("y", there)
		entered, release := make(chan struct{}), make(chan struct{})
		w.send("x", "y", w.script(func(*probe, *agent.Context) error { close(entered); <-release; return nil }))
		take(w, entered, "y has the message")
		w.in("x", func(ctx *agent.Context) { equal(t, len(ctx.Withdraw("y")), 0) })
		close(release)
	})
}
