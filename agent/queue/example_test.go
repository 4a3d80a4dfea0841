package queue_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/node"
)

type Resize struct{ File string }

// Resizer fails on each file once.
type Resizer struct{}

func (*Resizer) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		return queue.Listen(ctx, "images", queue.Credit(2))
	case Resize:
		if queue.Attempt(ctx) == 1 {
			return errors.New("the disk is busy")
		}
		return ctx.Reply(fmt.Sprintf("%s resized at attempt %d", m.File, queue.Attempt(ctx)))
	}
	return nil
}

func Example() {
	ctx := context.Background()
	n, err := node.Start(ctx, node.WithName("a"), node.WithKinds(agent.NewKind[Resizer]("resizer", Resize{})), node.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		log.Fatal(err)
	}
	defer n.Close()

	fmt.Println(n.Spawn(ctx, "images", queue.Kind, queue.With(queue.Settings{Attempts: 3, Backoff: time.Millisecond})))
	fmt.Println(n.Deliver(ctx, "images", Resize{"later.png"}, queue.Delay(time.Hour)))
	fmt.Println(n.Spawn(ctx, "resizer", "resizer"))
	fmt.Println(node.Ask[string](ctx, n, "images", Resize{"cat.png"}, queue.Priority(1)))

	waiting, _, err := n.BrowseQueue(ctx, "images", node.QueueSelection{})
	fmt.Println(waiting[0].Message, err)
	fmt.Println(n.PurgeQueue(ctx, "images", node.QueueSelection{}))
	// Output:
	// <nil>
	// <nil>
	// <nil>
	// cat.png resized at attempt 2 <nil>
	// {later.png} <nil>
	// 1 <nil>
}
