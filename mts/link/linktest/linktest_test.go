package linktest

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/memnet"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/loopback"
	"github.com/rove-agents/rove/mts/link/tcp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestLoopbackConforms(t *testing.T) { Run(t, loopback.Plugin(), Options{Local: true}) }

// flaw is what is done otherwise than a good link does it.
type flaw struct {
	env     func(env *mts.Env)
	forward func(next mts.Peer, f *mts.Frame)
	ack     func(next mts.Peer, a mts.Ack)
	cost    func(cost int) int
	close   func(l *flawed)
	// deaf ignores new addresses and streams.
	deaf bool
}

type flawed struct {
	mts.Streamer
	flaw
	in    mts.Inlet
	known []string
}

type flawedPeer struct {
	mts.Peer
	flaw
}

func (f flaw) plugin() mts.Plugin[mts.Link] {
	network := memnet.New(1)
	return mts.NewPlugin("flawed", func(_ struct{}, env mts.Env) (mts.Link, error) {
		if env.Network = network.Host(env.Node); f.env != nil {
			f.env(&env)
		}
		link, err := tcp.Plugin().New(nil, env)
		return &flawed{Streamer: link.(mts.Streamer), flaw: f}, err
	})
}

func (l *flawed) Start(in mts.Inlet)        { l.in = in; l.Streamer.Start(in) }
func (l *flawed) Peer(node string) mts.Peer { return flawedPeer{l.Streamer.Peer(node), l.flaw} }

func (l *flawed) SetAddress(node string, run uint64, address string) {
	if !l.deaf || !slices.Contains(l.known, node) {
		l.known = append(l.known, node)
		l.Streamer.SetAddress(node, run, address)
	}
}

func (l *flawed) SetStreams(streams []*mts.Stream) {
	if !l.deaf {
		l.Streamer.SetStreams(streams)
	}
}

func (l *flawed) Close() error {
	if l.close != nil {
		l.close(l)
	}
	return l.Streamer.Close()
}

func (p flawedPeer) Cost() int {
	if p.cost != nil {
		return p.cost(p.Peer.Cost())
	}
	return p.Peer.Cost()
}

func (p flawedPeer) Forward(f *mts.Frame) {
	if p.forward != nil {
		p.forward(p.Peer, f)
	} else {
		p.Peer.Forward(f)
	}
}

func (p flawedPeer) Acknowledge(a mts.Ack) {
	if p.ack != nil {
		p.ack(p.Peer, a)
	} else {
		p.Peer.Acknowledge(a)
	}
}

// verdict takes the failure of a check.
type verdict struct {
	*testing.T
	failure string
}

func (*verdict) Log(...any) {}

func (v *verdict) Fatalf(format string, args ...any) {
	v.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func judge(t *testing.T, name string, f flaw) string {
	v := new(verdict)
	synctest.Test(t, func(t *testing.T) {
		v.T = t
		c, done := checks[slices.IndexFunc(checks, func(c check) bool { return c.name == name })], make(chan struct{})
		t.Cleanup(func() { time.Sleep(time.Hour) }) // for what a flaw has left running
		go func() { defer close(done); c.apply(v, f.plugin(), Options{Overtakes: true, Timeout: 5 * time.Second}) }()
		<-done
	})
	return v.failure
}

// only loses the frames that are not so.
func only(keep func(f *mts.Frame) bool) flaw {
	return flaw{forward: func(next mts.Peer, f *mts.Frame) {
		if keep(f) {
			next.Forward(f)
		}
	}}
}

// remaking passes on a frame with other envelopes.
func remaking(remake func(e *mts.Envelope) (codec.Payload, *mts.Header)) flaw {
	return flaw{forward: func(next mts.Peer, f *mts.Frame) {
		for i, e := range f.Envelopes {
			payload, header := remake(e)
			f.Envelopes[i] = new(mts.Spares).Arrived(e.Channel, e.Seq, &payload, header)
		}
		next.Forward(f)
	}}
}

func TestFlawsAreFound(t *testing.T) {
	var kept *mts.Frame
	for _, c := range []struct {
		check, failure string
		flaw
	}{
		{"messages", "was not sent", flaw{forward: func(next mts.Peer, f *mts.Frame) { f.Receiver &= 1<<32 - 1; next.Forward(f) }}},
		{"messages", "a frame that the link kept", flaw{forward: func(next mts.Peer, f *mts.Frame) {
			if kept != nil {
				next.Forward(kept)
			}
			kept = f
		}}},
		{"messages", "withdrawn messages to arrive", only(func(f *mts.Frame) bool { return !f.Envelopes[0].Withdrawn() })},
		{"headers", "header none", remaking(func(e *mts.Envelope) (codec.Payload, *mts.Header) { return *codec.Unseal(&e.Payload), nil })},
		{"probes", "probes to arrive", only(func(f *mts.Frame) bool { return len(f.Envelopes) > 0 })},
		{"acknowledgements", "was not sent", flaw{ack: func(next mts.Peer, a mts.Ack) { a.Trouble = nil; next.Acknowledge(a) }}},
		{"large messages", "of 1048576 bytes", remaking(func(e *mts.Envelope) (codec.Payload, *mts.Header) {
			t, data := codec.Unseal(&e.Payload).Encode(new([]byte))
			return codec.Encoded(t, data[:min(len(data), 1<<20)]), nil
		})},
		{"many channels", "many channels to arrive", only(func(f *mts.Frame) bool { return !strings.HasSuffix(f.Channel.To, "3-99") })},
		{"unknown peer", "has the cost 7", flaw{cost: func(cost int) int { return min(cost, 7) }}},
		{"unknown type", "that its node lacks", only(func(f *mts.Frame) bool { return !strings.Contains(f.Envelopes[0].Payload.Type(), "foreign") })},
		{"stuck receiver", "while the receiver is stuck", flaw{ack: func(mts.Peer, mts.Ack) { time.Sleep(time.Minute) }}},
		{"restart", "after a restart", flaw{deaf: true}},
		{"wrong society", "not by a node that may", flaw{env: func(env *mts.Env) { env.Society = "any" }}},
		{"wrong secret", "not by a node that may", flaw{env: func(env *mts.Env) { env.Secrets = keyring.New() }}},
		{"rotation", "accept both", flaw{env: func(env *mts.Env) { env.Secrets = keyring.New(env.Secrets.All()[0]) }}},
		{"streams", "saw 0 written", flaw{deaf: true}},
		{"probes", "goroutines are left", flaw{close: func(*flawed) { go time.Sleep(time.Minute) }}},
		{"probes", "after Close had returned", flaw{close: func(l *flawed) { go func() { time.Sleep(time.Second); l.in.Connected("b") }() }}},
	} {
		if failure := judge(t, c.check, c.flaw); !strings.Contains(failure, c.failure) {
			t.Errorf("check %q was to fail with %q, and gave %q", c.check, c.failure, failure)
		}
	}
}

func TestASmallMessageThatWaitsIsFound(t *testing.T) {
	late := flaw{forward: func(next mts.Peer, f *mts.Frame) {
		kept, delay := *f, time.Duration(0)
		if kept.Envelopes = slices.Clone(f.Envelopes); f.Channel.To == "other" {
			delay = time.Second
		}
		time.AfterFunc(delay, func() { next.Forward(&kept) })
	}}
	if failure := judge(t, "overtaking", late); !strings.Contains(failure, "a small message waited") {
		t.Errorf("got %q", failure)
	}
}

func TestALinkMayLoseRepeatAndReorder(t *testing.T) {
	for _, name := range []string{"messages", "headers", "probes", "restart"} {
		seen := map[*mts.Channel]bool{}
		if failure := judge(t, name, flaw{forward: func(next mts.Peer, f *mts.Frame) {
			if !seen[f.Channel] {
				seen[f.Channel] = true
				return
			}
			for _, e := range slices.Backward(f.Envelopes) {
				one := *f
				one.First, one.Envelopes = e.Seq, []*mts.Envelope{e}
				next.Forward(&one)
			}
			next.Forward(f)
		}}); failure != "" {
			t.Errorf("%s: %s", name, failure)
		}
	}
}
