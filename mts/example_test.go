package mts_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
)

// An aspect sets only the stations that it cares about. This one stamps every
// message with its sender's name.
func ExampleAspect() {
	stamp := mts.Aspect{
		SendLink: func(sender mts.Agent, next mts.SendLink) mts.SendLink {
			return mts.SendLinkFunc(func(e *mts.Envelope) error {
				e.SetAttribute("stamp", "from "+sender.Name())
				return next.Send(e)
			})
		},
	}

	ctx := context.Background()
	n, err := node.Start(ctx, node.WithName("a"), node.WithAspects(stamp), node.WithKinds(agent.NewKind[mirror]("mirror")))
	if err != nil {
		log.Fatal(err)
	}
	defer n.Close()
	fmt.Println(n.Spawn(ctx, "m", "mirror"))
	fmt.Println(node.Ask[string](ctx, n, "m", "stamp"))
	// Output:
	// <nil>
	// from @a <nil>
}
