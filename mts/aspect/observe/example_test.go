package observe_test

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts/aspect/observe"
	"github.com/rove-agents/rove/node"
)

func ExampleWatcher() {
	watcher := observe.Watcher{Received: func(e observe.Event) {
		msg, _ := e.Message()
		fmt.Println(e.From, "to", e.To+":", msg)
	}}
	ctx := context.Background()
	n, err := node.Start(ctx, node.WithName("a"), node.WithAspects(watcher.Aspect()),
		node.WithKinds(agent.NewKind[clock]("clock")), node.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		panic(err)
	}
	defer n.Close()
	fmt.Println(n.Spawn(ctx, "tower", "clock"), n.Deliver(ctx, "tower", "tick"))
	// Output:
	// @a to tower: tick
	// <nil> <nil>
}
