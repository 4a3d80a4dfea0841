//go:build unix

package console_test

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
)

type (
	Add  struct{ N int64 }
	Tick struct{}
	// Job fails, with its text as the cause, while its gate is shut.
	Job struct{ Gate, Text string }
	// Clerk adds up numbers, and does whichever of its other fields are set.
	Clerk struct {
		Total                     int64
		Note, Feeds, Hears, Takes string
	}
)

// gates are true when open.
var gates = map[string]*atomic.Bool{"shut": {}, "redrive": {}}

func (c *Clerk) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		ctx.After(time.Hour, Add{})
		switch {
		case c.Feeds != "":
			ctx.After(0, Tick{})
		case c.Hears != "":
			return ctx.Subscribe(c.Hears)
		case c.Takes != "":
			return queue.Listen(ctx, c.Takes)
		}
	case Tick:
		ctx.After(50*time.Millisecond, Tick{})
		return ctx.Send(c.Feeds, "item")
	case Add:
		c.Total += m.N
		return ctx.Reply(c.Total)
	case Job:
		if !gates[m.Gate].Load() {
			return errors.New(m.Text)
		}
		c.Total++
	}
	return nil
}

func pause(name string, d time.Duration) pipeline.Stage {
	return pipeline.Map(name, func(_ context.Context, item string) (string, error) {
		time.Sleep(d)
		return item, nil
	})
}

var price = flow.Single("price", func(_ *flow.Context, item string) (int, error) {
	if item == "" {
		return 0, flow.Refuse(errors.New("no such item"))
	}
	return len(item), nil
})

// site is a node with its admin server.
type site struct {
	*node.Node
	server *admin.Server
	url    string
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// start runs one node of a society file.
func start(t *testing.T, file, name, secret string, options ...node.Option) site {
	t.Helper()
	server, err := admin.Listen("", secret)
	must(t, err)
	t.Cleanup(func() { shut(server) })
	if secret != "" {
		options = append(options, node.WithSecret(secret))
	}
	n, err := node.Start(t.Context(), append(options, node.WithFileText("society.yaml", []byte(file)), node.WithName(name),
		node.WithEnv([]string{}), node.WithData(t.TempDir()), node.WithAdminAddress(server.Address()), node.WithLogger(slog.New(slog.DiscardHandler)),
		node.WithKinds(agent.NewKind[Clerk]("clerk", Add{}, Tick{}, Job{})), node.WithStages(pause("quick", 0), pause("slow", 100*time.Millisecond)))...)
	must(t, err)
	t.Cleanup(n.Close)
	server.Attach(n)
	return site{n, server, "http://" + server.Address() + "/"}
}

// shut does not wait for the connections that a browser opens in advance.
func shut(server *admin.Server) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = server.Close(ctx)
}

// startTwo runs nodes a and b.
func startTwo(t *testing.T, file string) (a, b site) {
	t.Helper()
	a = start(t, file, "a", "")
	b = start(t, file, "b", "", node.WithJoin(a.GossipAddress()))
	eventually(t, "the nodes to meet", func() bool { return len(a.Members()) == 2 && a.Sync(t.Context()) == nil && b.Sync(t.Context()) == nil })
	return a, b
}

func eventually(t *testing.T, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !met(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// awaitTotal waits until a clerk has counted up to a number.
func (s site) awaitTotal(t *testing.T, clerk string, want int64) {
	t.Helper()
	eventually(t, "the total of "+clerk, func() bool {
		total, err := node.Ask[int64](t.Context(), s.Node, clerk, Add{})
		return err == nil && total == want
	})
}
