package tcp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/internal/memnet"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/tcp"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

const twoNodes = `
society: s
secret: sixteen bytes or more
nodes:
  - {name: a, links: [%[1]s]}
  - {name: b, links: [%[1]s]}
`

// exchange is numbered messages each way between two nodes.
type exchange struct {
	*nodetest.Society
	a, b *nodetest.Probe
	sent []any
	next int
}

func newExchange(t *testing.T, links string, options ...node.Option) *exchange {
	s := nodetest.FromFile(t, fmt.Sprintf(twoNodes, links), options...)
	return &exchange{Society: s, a: s.Probe("a", "on-a"), b: s.Probe("b", "on-b")}
}

func (x *exchange) send() {
	for range 20 {
		x.a.Send("on-b", x.next)
		x.b.Send("on-a", x.next)
		x.sent, x.next = append(x.sent, x.next), x.next+1
		time.Sleep(time.Millisecond)
	}
}

// settleOn checks that a link is chosen and carries, and that all has come once and in order.
func (x *exchange) settleOn(link string) {
	carried := func(from string) (messages uint64, err error) {
		ways := x.Node(from).Ways()
		i := slices.IndexFunc(ways, func(w mts.Way) bool { return w.Node != from && w.Chosen && w.Link == link })
		if i < 0 {
			return 0, fmt.Errorf("node %s has not chosen %s: %+v", from, link, ways)
		}
		return ways[i].Messages, nil
	}
	for _, from := range []string{"a", "b"} {
		var before uint64
		x.Await(func() (err error) { before, err = carried(from); return err })
		x.send()
		x.Await(func() error {
			after, err := carried(from)
			if err == nil && after < before+20 {
				err = fmt.Errorf("%s has carried %d of 20 messages from %s", link, after-before, from)
			}
			return err
		})
	}
	x.a.Expect(x.sent...)
	x.b.Expect(x.sent...)
	x.sent = nil
}

func TestAFailingLinkYieldsAndIsTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		apart := memnet.New(1)
		apart.SetLink("a", "b", memnet.Faults{Delay: 5 * time.Millisecond})
		x := newExchange(t, "{type: tcp}, {type: cheap}", node.WithLinkTypes(mts.NewPlugin("cheap", func(_ struct{}, env mts.Env) (mts.Link, error) {
			env.Network = apart.Host(env.Node)
			return tcp.TLSPlugin().New(nil, env)
		})))
		x.settleOn("cheap")
		for _, silently := range []bool{true, false} {
			x.send()
			if apart.Partition([]string{"a"}, []string{"b"}); !silently {
				apart.Reset("a", "b")
			}
			x.send()
			x.settleOn("tcp")
			if ways := x.Node("a").Ways(); !slices.ContainsFunc(ways, func(w mts.Way) bool { return w.Link == "cheap" && w.Problem != "" }) {
				t.Errorf("no problem is shown: %+v", ways)
			}
			x.send()
			apart.Heal()
			x.send()
			x.settleOn("cheap")
		}
		x.a.ExpectNothing(time.Minute)
		x.b.ExpectNothing(0)
	})
}

func TestLinksComeAndGoUnderTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newExchange(t, "{type: tcp}")
		x.SetLink("a", "b", nodetest.Link{Delay: 5 * time.Millisecond})
		for _, step := range []struct{ edit, settings, chosen string }{
			{"add tls", "{}", "tls"},
			{"patch tcp", "{cost: 2, frame: 1KiB}", "tcp"},
			{"remove tcp", "", "tls"},
			{"patch tls", "{clients: want}", "tls"},
			{"add tcp", "{}", "tls"},
			{"remove tls", "", "tcp"},
		} {
			op, name, _ := strings.Cut(step.edit, " ")
			for _, on := range []string{"a", "b"} {
				x.send()
				edit := society.Edit{Op: society.Op(op), Type: society.TypeLink, Name: name, Body: []byte(step.settings)}
				if _, err := x.Node(on).Configuration(on).Edit(t.Context(), edit); err != nil {
					t.Fatalf("%s on %s: %v", step.edit, on, err)
				}
			}
			x.send()
			x.settleOn(step.chosen)
		}
		x.a.ExpectNothing(time.Minute)
		x.b.ExpectNothing(0)
	})
}
