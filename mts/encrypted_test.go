package mts_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

// Plain tcp is the cheaper here, and c has nothing else.
const mixedLinks = `
society: s
secret: a-secret-that-is-long-enough
nodes:
  - {name: a, links: [{type: tcp, cost: 1}, {type: tls}], agents: [{name: near, kind: mirror}]}
  - {name: b, links: [{type: tcp, cost: 1}, {type: tls}], agents: [{name: far, kind: mirror}, {name: list, kind: listener}]}
  - {name: c, links: [{type: tcp}], agents: [{name: open, kind: listener}]}
`

// exposure counts the messages that were given to each link and for each receiver, by
// whether they required encryption.
type exposure struct {
	mu    sync.Mutex
	given map[string]int
}

func (x *exposure) option() node.Option {
	x.given = map[string]int{}
	return node.WithAspects(mts.Aspect{Pace: mts.Prompt, DestinationLink: func(receiver, _, link string, next mts.DestinationLink) mts.DestinationLink {
		return mts.Forwarding(next, func(f *mts.Frame) {
			x.mu.Lock()
			for _, e := range f.Envelopes {
				x.given[fmt.Sprint(link, " ", e.Header().Encrypted)]++
				x.given[fmt.Sprint(receiver, " ", e.Header().Encrypted)]++
			}
			x.mu.Unlock()
			next.Forward(f)
		})
	}})
}

func (x *exposure) count(key string) int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.given[key]
}

func TestAMessageAndItsReplyCanRequireEncryption(t *testing.T) {
	var x exposure
	simulate(t, mixedLinks, func(t *testing.T, s *nodetest.Society) {
		a := s.Node("a")
		for _, to := range []string{"near", "far"} {
			_, err := node.Ask[string](t.Context(), a, to, "", agent.Encrypted())
			check(t, err)
		}
		if x.count("@a false") > 0 {
			t.Error("the reply did not require encryption")
		}
		for n := range 200 {
			check(t, a.Send(t.Context(), "list", n, [][]agent.SendOption{nil, nil, {agent.Encrypted()}}[n%3]...))
			time.Sleep(time.Duration(n%2) * time.Millisecond)
		}
		awaitHeard(s, "list", upTo(200)...)

		check(t, errors.Join(a.Send(t.Context(), "open", 0), a.Send(t.Context(), "open", 7, agent.Encrypted()), a.Send(t.Context(), "open", 1)))
		awaitHeard(s, "open", 0, 1)
		if err := a.Deliver(t.Context(), "open", 8, agent.Encrypted()); !errors.Is(err, agent.ErrRefused) {
			t.Errorf("with no link that encrypts: %v", err)
		}
		if x.count("tcp true") > 0 || x.count("tcp false") == 0 {
			t.Errorf("the links were given %v", x.given)
		}
	}, x.option())
}

// courier sends on what it is given, encrypted.
type courier struct{}

func (*courier) Receive(ctx *agent.Context, msg any) error {
	if to, ok := msg.(string); ok {
		return ctx.Send(to, 0, agent.Encrypted())
	}
	return nil
}

func TestAnAgentThatHoldsAnEncryptedMessageMovesOnlyEncrypted(t *testing.T) {
	var x exposure
	simulate(t, mixedLinks, func(t *testing.T, s *nodetest.Society) {
		a := s.Node("a")
		s.Spawn("a", "courier", "courier")
		check(t, a.Deliver(t.Context(), "courier", "later"))
		if err := a.Move(t.Context(), "courier", "c"); !errors.Is(err, agent.ErrRefused) {
			t.Errorf("a move over plain tcp: %v", err)
		}
		s.Move("courier", "b")
		if x.count("tls true") == 0 {
			t.Errorf("the snapshot did not require encryption: %v", x.given)
		}
		s.Spawn("a", "later", "listener")
		awaitHeard(s, "later", 0)
		if x.count("tcp true") > 0 {
			t.Errorf("the links were given %v", x.given)
		}
	}, x.option(), node.WithKinds(agent.NewKind[courier]("courier")))
}

// blabber quotes what it is sent, in a reply.
type blabber struct{}

func (*blabber) Receive(ctx actor.Context) {
	if text, ok := ctx.Message().(string); ok {
		ctx.Respond(text)
	}
}

// complainer does so in an error.
type complainer struct{}

func (*complainer) Receive(_ *agent.Context, msg any) error {
	if text, ok := msg.(string); ok {
		return errors.New(text)
	}
	return nil
}

func TestAnActorsReplyAndAnErrorDoNotGiveAnEncryptedMessageAway(t *testing.T) {
	var x exposure
	simulate(t, mixedLinks, func(t *testing.T, s *nodetest.Society) {
		a := s.Node("a")
		s.Spawn("b", "blabber", "blabber")
		s.Spawn("b", "complainer", "complainer")
		if reply, err := node.Ask[string](t.Context(), a, "blabber", "hush", agent.Encrypted()); reply != "hush" || x.count("@a true") == 0 {
			t.Errorf("got %q, %v; the links were given %v", reply, err, x.given)
		}
		if err := a.Deliver(t.Context(), "complainer", "hush", agent.Encrypted()); !errors.Is(err, agent.ErrHandlerFailed) || strings.Contains(err.Error(), "hush") {
			t.Error(err)
		}
	}, x.option(), node.WithKinds(agent.NewActorKind("blabber", func() actor.Actor { return new(blabber) }), agent.NewKind[complainer]("complainer")))
}

func TestAMoveThatNeedsALinkWhichIsDownHoldsUpNoOther(t *testing.T) {
	simulate(t, mixedLinks, func(t *testing.T, s *nodetest.Society) {
		s.Spawn("a", "courier", "courier")
		s.Block("a", "tls")
		s.Block("b", "tls")
		a, began := s.Node("a"), time.Now()
		check(t, a.Deliver(t.Context(), "courier", "list"))
		if err := a.Move(t.Context(), "courier", "b"); !errors.Is(err, agent.ErrUnreachable) {
			t.Errorf("the move: %v", err)
		}
		if s.Move("near", "b"); time.Since(began) > 3*time.Second {
			t.Errorf("another move ended after %v", time.Since(began))
		}
		s.Heal()
		awaitHeard(s, "list", 0)
	}, node.WithKinds(agent.NewKind[courier]("courier")))
}
