package nodetest_test

import (
	"fmt"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

type (
	Add struct{ N int }
	Get struct{}
)

type Counter struct{ Total int }

func (c *Counter) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case Add:
		c.Total += m.N
	case Get:
		return ctx.Reply(c.Total)
	}
	return nil
}

var kinds = node.WithKinds(agent.NewKind[Counter]("counter", Add{}, Get{}))

func Example() {
	t := new(standIn) // in a test, its *testing.T
	defer t.end()

	s := nodetest.New(t, []string{"a", "b", "c"}, kinds)
	s.Spawn("b", "counter", "counter")
	client := s.Probe("a", "client")

	client.Send("counter", Add{1})
	s.Cut("a", "b")
	client.Send("counter", Add{2})
	s.Move("counter", "c")
	client.Send("counter", Get{})

	fmt.Println(nodetest.Expect[int](client), "from", client.Sender())
	// Output: 3 from counter
}

func ExampleFromFile() {
	t := new(standIn) // in a test, its *testing.T
	defer t.end()

	s := nodetest.FromFile(t, `
society: shop
nodes:
  - name: front
  - name: back
    agents:
      - {name: stock, kind: counter, params: {Total: 5}}
`, kinds)

	fmt.Println(nodetest.Ask[int](s, "front", "stock", Get{}))
	// Output: 5
}

func ExampleSociety_Partition() {
	t := new(standIn) // in a test, its *testing.T
	defer t.end()

	s := nodetest.New(t, []string{"a", "b"}, kinds)
	s.Spawn("b", "counter", "counter")
	client := s.Probe("a", "client")

	s.Partition("b")
	client.Send("counter", Add{7})
	client.Send("counter", Get{})
	fmt.Println("cut off:", nodetest.Ask[int](s, "b", "counter", Get{}))

	s.Heal()
	fmt.Println("healed:", nodetest.Expect[int](client))
	// Output:
	// cut off: 0
	// healed: 7
}

func ExampleSociety_Restart() {
	t := new(standIn) // in a test, its *testing.T
	defer t.end()

	s := nodetest.New(t, []string{"a", "b"}, kinds)
	s.Spawn("b", "counter", "counter", agent.Params(Counter{Total: 100}))
	s.AwaitAgent("counter", "b")
	s.Shutdown("b")

	client := s.Probe("a", "client")
	client.Send("counter", Add{1}) // waits for the node to return
	client.Send("counter", Get{})
	s.Restart("b")

	fmt.Println(nodetest.Expect[int](client))
	// Output: 101
}

func ExampleSociety_StopDatabase() {
	t := new(standIn) // in a test, its *testing.T
	defer t.end()

	s := nodetest.New(t, []string{"a", "b"}, kinds)
	s.Spawn("b", "counter", "counter", agent.Durable())
	client := s.Probe("a", "client")

	s.StopDatabase()
	client.Send("counter", Add{7})
	client.Send("counter", Get{})
	client.ExpectNothing(100 * time.Millisecond)

	s.StartDatabase()
	client.Expect(7)

	s.Restart("b")
	fmt.Println(nodetest.Ask[int](s, "a", "counter", Get{}))
	// Output: 7
}

func ExampleProbe_Do() {
	t := new(standIn) // in a test, its *testing.T
	defer t.end()

	s := nodetest.New(t, []string{"a"}, kinds)
	parent := s.Probe("a", "parent")
	parent.Do(func(ctx *agent.Context) error {
		_, err := ctx.Spawn("child", "counter")
		return err
	})

	fmt.Println(nodetest.Expect[agent.Response](parent).Err)
	// Output: <nil>
}
