package agent_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rove-agents/rove/agent"
)

// Clerk reports the failure of what it sends.
type Clerk struct{ Waiting agent.Caller }

func (c *Clerk) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case Get:
		c.Waiting = ctx.Caller()
		return ctx.Send("visits", Add{-1}, agent.Timeout(time.Minute))
	case agent.Undeliverable:
		if errors.Is(m.Err, agent.ErrHandlerFailed) {
			return ctx.ReplyTo(c.Waiting, fmt.Sprint(m.Message, " came back: ", m.Err))
		}
	}
	return nil
}

func ExampleContext_Send() {
	n := start(agent.NewKind[Clerk]("clerk"))
	defer n.Close()

	check(n.Spawn(background, "visits", "counter"))
	check(n.Spawn(background, "c", "clerk"))
	show(n, "c", Get{})
	// Output: {-1} came back: visits failed to handle agent_test.Add: it only counts up
}

// Front answers each Get with what the counter says, and serves others meanwhile.
type Front struct{ Waiting map[agent.ID]agent.Caller }

func (f *Front) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		f.Waiting = map[agent.ID]agent.Caller{}
	case Get:
		id, err := ctx.Request("visits", Get{}, 5*time.Second)
		if err != nil {
			return err
		}
		f.Waiting[id] = ctx.Caller()
	case agent.Response:
		caller := f.Waiting[m.ID]
		delete(f.Waiting, m.ID)
		if m.Err != nil {
			return ctx.ReplyTo(caller, "no count: "+m.Err.Error())
		}
		return ctx.ReplyTo(caller, fmt.Sprint(m.Message, " visits"))
	}
	return nil
}

func ExampleContext_Request() {
	n := start(agent.NewKind[Front]("front"))
	defer n.Close()

	check(n.Spawn(background, "visits", "counter", agent.Params(Counter{Total: 3})))
	check(n.Spawn(background, "f", "front"))
	show(n, "f", Get{})
	// Output: 3 visits
}

type Ring struct{ Caller agent.Caller }

// Alarm answers the last caller once it has been left alone for a while.
type Alarm struct{ Timer agent.ID }

func (a *Alarm) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case time.Duration:
		ctx.Cancel(a.Timer)
		a.Timer = ctx.After(m, Ring{ctx.Caller()})
	case Ring:
		return ctx.ReplyTo(m.Caller, "wake up")
	}
	return nil
}

func ExampleContext_After() {
	n := start(agent.NewKind[Alarm]("alarm", Ring{}))
	defer n.Close()

	check(n.Spawn(background, "clock", "alarm"))
	check(n.Send(background, "clock", time.Hour))
	show(n, "clock", time.Millisecond)
	// Output: wake up
}

func download(_ context.Context, page string) (any, error) { return "the text of " + page, nil }

// Fetcher downloads one page, and starts again if it is moved meanwhile.
type Fetcher struct {
	Page   string
	Caller agent.Caller
}

func (f *Fetcher) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case string:
		f.Page, f.Caller = m, ctx.Caller()
		f.fetch(ctx)
	case agent.Response:
		if errors.Is(m.Err, agent.ErrInterrupted) {
			f.fetch(ctx)
		} else if m.Err == nil {
			return ctx.ReplyTo(f.Caller, m.Message)
		}
	}
	return nil
}

func (f *Fetcher) fetch(ctx *agent.Context) {
	page := f.Page // the work must not touch f
	ctx.Go(func(work context.Context) (any, error) { return download(work, page) })
}

func ExampleContext_Go() {
	n := start(agent.NewKind[Fetcher]("fetcher"))
	defer n.Close()

	check(n.Spawn(background, "f", "fetcher"))
	show(n, "f", "index.html")
	// Output: the text of index.html
}

// Batcher answers when all that it has sent has been handled.
type Batcher struct{ Caller agent.Caller }

func (b *Batcher) Receive(ctx *agent.Context, msg any) error {
	switch msg.(type) {
	case Get:
		b.Caller = ctx.Caller()
		err := errors.Join(ctx.Send("visits", Add{1}), ctx.Send("absent", Add{2}))
		fmt.Println("withdrew", ctx.Withdraw("absent"))
		ctx.Flush()
		return err
	case agent.Response:
		return ctx.ReplyTo(b.Caller, "flushed")
	}
	return nil
}

func ExampleContext_Flush() {
	n := start(agent.NewKind[Batcher]("batcher"))
	defer n.Close()

	check(n.Spawn(background, "visits", "counter"))
	check(n.Spawn(background, "b", "batcher"))
	show(n, "b", Get{})
	show(n, "visits", Get{})
	// Output:
	// withdrew [{2}]
	// flushed
	// 1
}
