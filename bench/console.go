package main

import (
	"context"
	"time"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
)

// openConsole asks of a node what the console's map does, until the process ends:
// the society's overview each second, and its events as they come.
func openConsole(n *node.Node, secret string) {
	server := must(admin.Listen("127.0.0.1:0", secret))
	server.Attach(n)
	client, ctx := admin.NewClient(server.Address(), secret), context.Background()
	must(client.Overview(ctx))
	go func() {
		for ; ; time.Sleep(time.Second) {
			_, _ = client.Overview(ctx) // the page, too, asks again after a failure
		}
	}()
	go func() {
		for ; ; time.Sleep(time.Second) {
			_ = client.Events(ctx, 100, func(admin.Event) error { return nil })
		}
	}()
}
