package tcp_test

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

// sink answers numbers, and drops all else.
type sink struct{}

func (*sink) Receive(ctx *agent.Context, msg any) error {
	if n, ok := msg.(int); ok {
		return ctx.Reply(n)
	}
	return nil
}

// BenchmarkLinks has two nodes in one process, on the real network.
func BenchmarkLinks(b *testing.B) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	for _, size := range []int{0, 72, 4 << 10, 256 << 10} {
		for _, link := range []string{"tcp", "tls"} {
			name := fmt.Sprint(size, "B/", link)
			if size == 0 {
				name = "round trip/" + link
			}
			b.Run(name, func(b *testing.B) {
				start := func(name string, join ...string) *node.Node {
					n, err := node.Start(b.Context(), node.WithName(name), node.WithJoin(join...), node.WithLogger(slog.New(slog.DiscardHandler)),
						node.WithFileText("s.yaml", fmt.Appendf(nil, twoNodes, "{type: "+link+"}")), node.WithKinds(agent.NewKind[sink]("sink")))
					must(err)
					b.Cleanup(n.Close)
					return n
				}
				from := start("a")
				must(start("b", from.GossipAddress()).Spawn(b.Context(), "sink", "sink"))
				ask := func() {
					_, err := node.Ask[int](b.Context(), from, "sink", 1)
					must(err)
				}
				ask()
				var payload any = string(make([]byte, size))
				b.SetBytes(int64(size))
				b.ResetTimer()
				for range b.N {
					if size == 0 {
						ask()
					} else {
						must(from.Send(b.Context(), "sink", payload))
					}
				}
				ask()
				b.StopTimer()
			})
		}
	}
}
