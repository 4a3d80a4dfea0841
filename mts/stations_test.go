package mts_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/aspect/observe"
	"github.com/rove-agents/rove/mts/link/tcp"
	"github.com/rove-agents/rove/node"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// mirror replies to a text with the attribute of that name, and takes numbers in silence.
type mirror struct{}

func (*mirror) Receive(ctx *agent.Context, msg any) error {
	if key, ok := msg.(string); ok {
		return ctx.Reply(ctx.Attribute(key))
	}
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pair starts node a with the agent "near", and node b with "far".
func pair(t *testing.T, options ...node.Option) (a, b *node.Node) {
	t.Helper()
	start := func(name, resident string, more ...node.Option) *node.Node {
		n, err := node.Start(t.Context(), slices.Concat(options, more, []node.Option{
			node.WithName(name), node.WithKinds(agent.NewKind[mirror]("mirror")), node.WithLogger(slog.New(slog.DiscardHandler)),
		})...)
		check(t, err)
		t.Cleanup(func() { check(t, n.Shutdown(context.Background())) })
		check(t, n.Spawn(t.Context(), resident, "mirror"))
		return n
	}
	a = start("a", "near")
	return a, start("b", "far", node.WithJoin(a.GossipAddress()))
}

// witness writes down which stations each number passed, in order.
type witness struct {
	mu     sync.Mutex
	passed map[int][]string
}

func (w *witness) see(station string, batch ...*mts.Envelope) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, e := range batch {
		msg, _ := e.Payload.Value()
		if n, ok := msg.(int); ok && !slices.Contains(w.passed[n], station) { // a frame may be repeated
			w.passed[n] = append(w.passed[n], station)
		}
	}
}

func (w *witness) aspect(label string, prompt bool) mts.Aspect {
	batches := func(station string, next func([]*mts.Envelope)) mts.BatchFunc {
		return func(batch []*mts.Envelope) { w.see(label+station, batch...); next(batch) }
	}
	frames := func(station string, next func(*mts.Frame)) mts.FrameFunc {
		return func(f *mts.Frame) { w.see(label+station, f.Envelopes...); next(f) }
	}
	return mts.Aspect{
		Pace: map[bool]mts.Pace{true: mts.Prompt}[prompt],
		SendLink: func(_ mts.Agent, next mts.SendLink) mts.SendLink {
			return mts.SendLinkFunc(func(e *mts.Envelope) error { w.see(label+"SendLink", e); return next.Send(e) })
		},
		SendQueue: func(next mts.SendQueue) mts.SendQueue { return batches("SendQueue", next.Enqueue) },
		Router:    func(next mts.Router) mts.Router { return batches("Router", next.Route) },
		DestinationQueue: func(_ string, next mts.DestinationQueue) mts.DestinationQueue {
			return batches("DestinationQueue", next.Dispatch)
		},
		DestinationLink: func(_, _, link string, next mts.DestinationLink) mts.DestinationLink {
			return mts.Forwarding(next, frames("DestinationLink:"+link, next.Forward))
		},
		MessageDeliverer: func(next mts.MessageDeliverer) mts.MessageDeliverer { return frames("MessageDeliverer", next.Deliver) },
		ReceiveLink:      func(_ mts.Agent, next mts.ReceiveLink) mts.ReceiveLink { return frames("ReceiveLink", next.Receive) },
	}
}

func TestAnAspectOnEveryStationSeesEveryMessage(t *testing.T) {
	const each = 2000
	for _, prompt := range []bool{true, false} {
		w := &witness{passed: map[int][]string{}}
		a, _ := pair(t, node.WithAspects(w.aspect("", prompt)))
		for n := range 2 * each {
			check(t, a.Send(t.Context(), []string{"near", "far"}[n%2], n))
		}
		check(t, errors.Join(a.Deliver(t.Context(), "near", true), a.Deliver(t.Context(), "far", true)))
		w.mu.Lock()
		for n := range 2 * each {
			want := "SendLink SendQueue Router DestinationQueue DestinationLink:" + []string{"loopback", "tcp"}[n%2] + " MessageDeliverer ReceiveLink"
			if got := strings.Join(w.passed[n], " "); got != want {
				t.Errorf("prompt %v: message %d passed %s", prompt, n, got)
				break
			}
		}
		w.mu.Unlock()
	}
}

func TestReceivingUndoesSendingInReverse(t *testing.T) {
	w := &witness{passed: map[int][]string{}}
	a, _ := pair(t, node.WithAspects(w.aspect("1", true), w.aspect("2", true)))
	check(t, a.Deliver(t.Context(), "far", 0))
	w.mu.Lock()
	defer w.mu.Unlock()
	if got := strings.Join(w.passed[0], " "); !strings.HasSuffix(got,
		"2DestinationLink:tcp 1DestinationLink:tcp 1MessageDeliverer 2MessageDeliverer 1ReceiveLink 2ReceiveLink") {
		t.Error(got)
	}
}

func TestOnlyTransmittedAttributesLeaveTheNode(t *testing.T) {
	a, _ := pair(t, node.WithAspects(mts.Aspect{
		SendLink: func(_ mts.Agent, next mts.SendLink) mts.SendLink {
			return mts.SendLinkFunc(func(e *mts.Envelope) error {
				e.SetAttribute("stamp", "sent")
				e.SetLocal("note", 7)
				return next.Send(e)
			})
		},
		ReceiveLink: func(_ mts.Agent, next mts.ReceiveLink) mts.ReceiveLink {
			return mts.FrameFunc(func(f *mts.Frame) {
				for _, e := range f.Envelopes {
					e.SetAttribute("seen", fmt.Sprint(e.Attribute("own"), " ", e.Attribute("stamp"), " ", e.Local("note")))
				}
				next.Receive(f)
			})
		},
	}))
	for to, want := range map[string]string{"near": "mine sent 7", "far": "mine sent <nil>"} {
		if got, err := node.Ask[string](t.Context(), a, to, "seen", agent.Attribute("own", "mine")); got != want {
			t.Errorf("%s saw %q (%v), want %q", to, got, err, want)
		}
	}
}

func TestAspectsCanRefuseAndWrapNameSupport(t *testing.T) {
	refusal := errors.New("no floats")
	var asked atomic.Bool
	a, _ := pair(t, node.WithAspects(mts.Aspect{
		SendLink: func(_ mts.Agent, next mts.SendLink) mts.SendLink {
			return mts.SendLinkFunc(func(e *mts.Envelope) error {
				if e.Payload.Type() == "float64" {
					return refusal
				}
				return next.Send(e)
			})
		},
		NameSupport: func(next mts.NameSupport) mts.NameSupport {
			return mts.NameSupportFunc(func(name string) (mts.Location, bool) {
				asked.CompareAndSwap(false, name == "far")
				return next.Lookup(name)
			})
		},
	}))
	if err := a.Send(t.Context(), "far", 1.5); !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
	if check(t, a.Deliver(t.Context(), "far", 1)); !asked.Load() {
		t.Error("NameSupport was not asked")
	}
}

// priced is a tcp link whose cost a test sets.
type priced struct {
	mts.Link
	cost *atomic.Int64
}

type pricedPeer struct {
	mts.Peer
	cost *atomic.Int64
}

func (l priced) Peer(node string) mts.Peer { return pricedPeer{l.Link.Peer(node), l.cost} }

func (p pricedPeer) Cost() int {
	if p.Peer.Cost() == mts.Unusable {
		return mts.Unusable
	}
	return int(p.cost.Load())
}

func TestTheCheapestUsableLinkIsChosenAndCounted(t *testing.T) {
	var cost atomic.Int64
	second := mts.NewPlugin("second", func(_ struct{}, env mts.Env) (mts.Link, error) {
		link, err := tcp.Plugin().New(nil, env)
		return priced{link, &cost}, err
	})
	node1 := "{links: [{type: tcp}, {type: second}], aspects: [{type: statistics}], name: "
	a, _ := pair(t, node.WithLinkTypes(second), node.WithEnv(nil), node.WithFileText("s.yaml", []byte("{society: s, nodes: ["+node1+"a}, "+node1+"b}]}")))
	report := func() observe.Statistics {
		status, err := a.Status(t.Context())
		check(t, err)
		return status.Aspects["statistics"].(observe.Statistics)
	}
	for report().Forwarded["second"].Messages == 0 { // until it has connected
		check(t, a.Deliver(t.Context(), "far", 0))
	}
	for _, step := range []struct {
		cost         int
		used, unused string
	}{{1, "second", "tcp"}, {mts.Unusable, "tcp", "second"}, {100, "tcp", "second"}, {1, "second", "tcp"}} {
		cost.Store(int64(step.cost))
		check(t, a.Deliver(t.Context(), "far", 0))
		before := report()
		for range 10 {
			check(t, a.Deliver(t.Context(), "far", 0))
		}
		after := report()
		if after.Sent.Messages != before.Sent.Messages+10 || after.Forwarded[step.unused] != before.Forwarded[step.unused] ||
			after.Forwarded[step.used].Messages < before.Forwarded[step.used].Messages+10 {
			t.Errorf("at cost %d, ten messages changed %+v to %+v", step.cost, before, after)
		}
	}
}
