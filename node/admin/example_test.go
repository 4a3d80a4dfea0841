package admin_test

import (
	"context"
	"fmt"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
)

// A program that embeds a node serves the API so that the commands can reach it.
func Example() {
	ctx := context.Background()
	server, err := admin.Listen("", "")
	if err != nil {
		panic(err)
	}
	defer func() { _ = server.Close(ctx) }()
	n, err := node.Start(ctx, node.WithName("a"), node.WithAdminAddress(server.Address()))
	if err != nil {
		panic(err)
	}
	defer n.Close()
	server.Attach(n)

	members, err := admin.NewClient(server.Address(), "").Members(ctx)
	if err != nil {
		panic(err)
	}
	fmt.Println(members[0].Name, members[0].Status)
	// Output: a alive
}

func ExampleWithLimits() {
	ctx := context.Background()
	server, err := admin.Listen("", "", admin.WithLimits(admin.Limits{Rate: 500, Body: 16}))
	if err != nil {
		panic(err)
	}
	defer func() { _ = server.Close(ctx) }()
	n, err := node.Start(ctx, node.WithName("a"))
	if err != nil {
		panic(err)
	}
	defer n.Close()
	server.Attach(n)

	fmt.Println(admin.NewClient(server.Address(), "").Send(ctx, admin.Message{To: "anyone", Type: "string"}))
	// Output: the request is over the limit of 16 bytes
}
