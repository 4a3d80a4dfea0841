package mts_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

type (
	join  struct{ Group string }
	leave struct{ Group string }
	heard struct{}
	// blob counts as its number.
	blob struct {
		N    int
		Data []byte
	}
	// shout has a listener multicast these blobs to the group g.
	shout struct{ From, To, Size int }
)

type listener struct {
	Numbers []int
	Caller  agent.Caller
}

func (l *listener) Receive(ctx *agent.Context, msg any) (err error) {
	switch m := msg.(type) {
	case join:
		if l.Caller, err = ctx.Caller(), ctx.Join(m.Group); err == nil {
			_, err = ctx.Announce()
		}
	case leave:
		ctx.Leave(m.Group)
		l.Caller = ctx.Caller()
		_, err = ctx.Announce()
	case agent.Response:
		return ctx.ReplyTo(l.Caller, m.Err == nil)
	case shout:
		for n := m.From; n < m.To && err == nil; n++ {
			_, err = ctx.Multicast(agent.InGroup("g"), blob{n, make([]byte, m.Size)})
		}
	case int:
		l.Numbers = append(l.Numbers, m)
	case blob:
		l.Numbers = append(l.Numbers, m.N)
	case heard:
		return ctx.Reply(blob{N: len(l.Numbers), Data: fmt.Append(nil, l.Numbers)})
	}
	return err
}

var withListeners = node.WithKinds(
	agent.NewKind[listener]("listener", join{}, leave{}, heard{}, blob{}, shout{}), agent.NewKind[listener]("other"), agent.NewKind[mirror]("mirror"))

// simulate runs a society on the in-memory network, in virtual time.
func simulate(t *testing.T, file string, test func(*testing.T, *nodetest.Society), options ...node.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, nodetest.FromFile(t, file, append(options, withListeners)...)) })
}

const threeNodes = "society: s\nnodes: [{name: a}, {name: b}, {name: c}]"

func enrol(t *testing.T, s *nodetest.Society, on, name string, options ...agent.SpawnOption) {
	t.Helper()
	s.Spawn(on, name, "listener", options...)
	if !nodetest.Ask[bool](s, on, name, join{"g"}) {
		t.Fatalf("%s could not announce its group", name)
	}
}

func awaitHeard(s *nodetest.Society, name string, want ...int) {
	s.Await(func() error {
		if got := string(nodetest.Ask[blob](s, "a", name, heard{}).Data); got != fmt.Sprint(want) {
			return fmt.Errorf("%s heard %s, want %v", name, got, want)
		}
		return nil
	})
}

func upTo(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}

func TestEachAudienceIsItsAgents(t *testing.T) {
	simulate(t, threeNodes, func(t *testing.T, s *nodetest.Society) {
		a := s.Node("a")
		enrol(t, s, "a", "w")
		enrol(t, s, "b", "x")
		s.Spawn("b", "y", "other")
		s.Spawn("c", "z", "other")
		check(t, a.Sync(t.Context()))
		multicast := func(to agent.Audience, n, want int) {
			t.Helper()
			if copies, err := a.Multicast(t.Context(), to, n); err != nil || copies != want {
				t.Fatalf("%d went to %d agents (%v), want %d", n, copies, err, want)
			}
		}
		multicast(agent.Everyone(), 1, 4)
		check(t, a.Send(t.Context(), "x", 2))
		multicast(agent.OnNode("b"), 3, 2)
		multicast(agent.OfKind("other"), 4, 2)
		multicast(agent.InGroup("g"), 5, 2)
		multicast(agent.InGroup("empty"), 6, 0)
		nodetest.Ask[bool](s, "a", "x", leave{"g"})
		multicast(agent.InGroup("g"), 7, 1)
		awaitHeard(s, "w", 1, 5, 7)
		awaitHeard(s, "x", 1, 2, 3, 5)
		awaitHeard(s, "y", 1, 3, 4)
		awaitHeard(s, "z", 1, 4)

		check(t, a.Stop(t.Context(), "w"))
		multicast(agent.InGroup("g"), 8, 0)
		multicast(agent.Everyone(), 9, 3)
		for to, want := range map[agent.Audience]error{{}: agent.ErrInvalid, agent.InGroup(""): agent.ErrInvalid, agent.OnNode("d"): agent.ErrUnknownNode} {
			if _, err := a.Multicast(t.Context(), to, 0); !errors.Is(err, want) {
				t.Errorf("%v: got %v, want %v", to, err, want)
			}
		}
	})
}

func TestAGroupMissesNothingWhileEitherEndMoves(t *testing.T) {
	simulate(t, threeNodes, func(t *testing.T, s *nodetest.Society) {
		enrol(t, s, "b", "plain")
		enrol(t, s, "b", "durable", agent.Durable())
		s.Spawn("a", "crier", "listener")
		const rounds, each = 12, 40
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			for n := range rounds * each {
				if err := s.Node("a").Send(t.Context(), "crier", shout{n, n + 1, n % 3 * 1000}); err != nil {
					t.Error(err)
				}
				time.Sleep(time.Millisecond)
			}
		}()
		s.SetLink("a", "b", nodetest.Link{Delay: 3 * time.Millisecond})
		s.SetLink("b", "c", nodetest.Link{Delay: 3 * time.Millisecond})
		for round := range rounds {
			s.Move([]string{"plain", "durable", "crier"}[round%3], []string{"c", "b", "a"}[round/3%3])
			time.Sleep(10 * time.Millisecond)
		}
		<-ended
		awaitHeard(s, "plain", upTo(rounds*each)...)
		awaitHeard(s, "durable", upTo(rounds*each)...)
	})
}

func TestADurableMemberMissesNothingWhenItsNodeEnds(t *testing.T) {
	for name, end := range map[string]func(*nodetest.Society, string){"kill": (*nodetest.Society).Kill, "shutdown": (*nodetest.Society).Shutdown} {
		t.Run(name, func(t *testing.T) {
			simulate(t, threeNodes, func(t *testing.T, s *nodetest.Society) {
				enrol(t, s, "b", "durable", agent.Durable())
				a, ended := s.Node("a"), make(chan struct{})
				go func() {
					defer close(ended)
					for n := range 600 {
						if copies, err := a.Multicast(t.Context(), agent.InGroup("g"), n); copies != 1 || err != nil {
							t.Errorf("%d went to %d agents: %v", n, copies, err)
						}
						time.Sleep(20 * time.Millisecond)
					}
				}()
				end(s, "b")
				<-ended
				awaitHeard(s, "durable", upTo(600)...)
				check(t, a.Stop(t.Context(), "durable"))
				s.Await(func() error {
					if members, _ := a.Audience(agent.InGroup("g")); len(members) > 0 {
						return fmt.Errorf("the group still has %v", members)
					}
					return nil
				})
			})
		})
	}
}

func written(n *node.Node, to string) (bytes uint64) {
	for _, way := range n.Ways() {
		if way.Node == to {
			bytes += way.Written
		}
	}
	return bytes
}

func TestAPayloadCrossesToEachNodeOnce(t *testing.T) {
	simulate(t, threeNodes, func(t *testing.T, s *nodetest.Society) {
		const members = 120
		for i := range members {
			enrol(t, s, []string{"b", "c"}[i%2], fmt.Sprint("m", i))
		}
		s.Spawn("a", "crier", "listener")
		a := s.Node("a")
		// Copies of the largest come to more than the node's limit.
		for n, size := range []int{900, 30_000, 1 << 20} {
			before := written(a, "b")
			check(t, a.Deliver(t.Context(), "crier", shout{2 * n, 2*n + 2, size}))
			time.Sleep(50 * time.Millisecond)
			if crossed := int(written(a, "b") - before); crossed < 2*size || crossed > 2*size+members*100 {
				t.Errorf("two payloads of %d bytes took %d on the link", size, crossed)
			}
			time.Sleep(5 * time.Second) // so that the connection forgets them
		}
		for i := range members {
			awaitHeard(s, fmt.Sprint("m", i), upTo(6)...)
		}
		time.Sleep(time.Second)
		if status, _ := a.Status(t.Context()); status.Transport.Outbound != 0 {
			t.Errorf("%d bytes are still counted", status.Transport.Outbound)
		}
	})
}

func TestCopiesThatWaitShareTheirPayloadThroughAMove(t *testing.T) {
	for _, options := range [][]agent.SpawnOption{nil, {agent.Durable()}} {
		simulate(t, threeNodes, func(t *testing.T, s *nodetest.Society) {
			const members, size = 50, 200_000
			for i := range members {
				enrol(t, s, "c", fmt.Sprint("m", i))
			}
			s.Spawn("a", "crier", "listener", options...)
			s.Partition("c")
			check(t, s.Node("a").Deliver(t.Context(), "crier", shout{0, 1, size}))
			check(t, s.Node("a").Move(t.Context(), "crier", "b"))
			status, err := s.Node("b").Status(t.Context())
			if held, crossed := status.Transport.Outbound, written(s.Node("a"), "b"); err != nil || held < size || held > 2*size || crossed > 2*size {
				t.Errorf("the move took %d bytes, and b holds %d (%v)", crossed, held, err)
			}
			s.Heal()
			for i := range members {
				awaitHeard(s, fmt.Sprint("m", i), 0)
			}
			if status, _ = s.Node("a").Status(t.Context()); status.Transport.Outbound > 1000 || status.Transport.Outbound < 0 {
				t.Errorf("a still counts %d bytes", status.Transport.Outbound)
			}
		})
	}
}

func TestAMemberThatIsCutOffHoldsUpNoOther(t *testing.T) {
	simulate(t, threeNodes+"\nlimits: {channel: 64KiB, message: 32KiB}", func(t *testing.T, s *nodetest.Society) {
		enrol(t, s, "b", "near")
		enrol(t, s, "c", "lost")
		s.Kill("c")
		for n := range 100 {
			_, err := s.Node("a").Multicast(t.Context(), agent.InGroup("g"), blob{n, make([]byte, 4000)})
			check(t, err)
		}
		awaitHeard(s, "near", upTo(100)...)
		dead := s.Node("a").DeadLetters()
		if len(dead) < 80 || slices.ContainsFunc(dead, func(d node.DeadLetter) bool { return d.To != "lost" || !errors.Is(d.Err, agent.ErrFull) }) {
			t.Errorf("dead letters: %v", dead)
		}
	})
}

func TestCopiesThatComeBackCountOnce(t *testing.T) {
	simulate(t, threeNodes+"\nlimits: {channel: 512KiB, node: 1MiB, message: 256KiB}", func(t *testing.T, s *nodetest.Society) {
		for i := range 40 {
			enrol(t, s, "c", fmt.Sprint("dead", i))
			enrol(t, s, "b", fmt.Sprint("live", i))
		}
		s.Spawn("a", "crier", "listener")
		s.Kill("c")
		for n := range 8 {
			check(t, s.Node("a").Deliver(t.Context(), "crier", shout{n, n + 1, 100_000}))
		}
		for i := range 40 {
			awaitHeard(s, fmt.Sprint("live", i), upTo(8)...)
		}
	})
}
