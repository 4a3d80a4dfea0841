// Http is a society for programs in other languages. In this folder, run
//
//	go run . up society.yaml
//
// and from another terminal either of:
//
//	sh client.sh
//	python3 client.py
package main

import (
	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/cli"
)

// Sale is for the till, directly or on the topic "sales".
type Sale struct {
	Item  string
	Count int
}

// Sold asks how many of an item have been.
type Sold struct{ Item string }

// Till counts sales. It announces each on the topic "receipts", and leaves its
// packing to whoever takes work from the queue "parcels".
type Till struct{ Counts map[string]int }

// Receive handles one message at a time.
func (t *Till) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		t.Counts = map[string]int{}
		return ctx.Subscribe("sales")
	case Sale:
		t.Counts[m.Item] += m.Count
		if err := ctx.Send("parcels", m); err != nil {
			return err
		}
		return ctx.Publish("receipts", m)
	case Sold:
		return ctx.Reply(t.Counts[m.Item])
	}
	return nil
}

var price = flow.Single("price", func(_ *flow.Context, s Sale) (int, error) { return s.Count * len(s.Item), nil })

func main() {
	cli.Main(node.WithKinds(agent.NewKind[Till]("till", Sale{}, Sold{})), node.WithEndpoints(price))
}
