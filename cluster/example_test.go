package cluster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rove-agents/rove/cluster"
)

func Example() {
	ctx := context.Background()
	heard := make(chan string)
	a, err := cluster.Start(ctx, cluster.Config{
		Society: "shop",
		Name:    "a",
		Receive: func(from string, msg []byte) { heard <- from + " says " + string(msg) },
	})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = a.Close() }()

	// b learns the society's name from its seed.
	b, err := cluster.Start(ctx, cluster.Config{
		Name:    "b",
		Seeds:   []string{a.Self().Gossip},
		Profile: cluster.Profile{Kinds: []string{"counter"}},
	})
	if err != nil {
		log.Print(err)
		return
	}
	defer func() { _ = b.Close() }()
	fmt.Println("b joined", b.Society())

	b.Send("a", []byte("hello"))
	fmt.Println(<-heard)

	if err := b.Leave(ctx); err != nil {
		log.Print(err)
	}
	for _, m := range a.Members() {
		fmt.Println(m.Name, m.Status, m.Kinds)
	}
	// Output:
	// b joined shop
	// b says hello
	// a alive []
	// b left [counter]
}
