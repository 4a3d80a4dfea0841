package builtin_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

// sleeper takes a second for each message.
type sleeper struct{}

func (*sleeper) Receive(_ *agent.Context, msg any) error {
	if _, ok := msg.(string); ok {
		time.Sleep(time.Second)
	}
	return nil
}

var withSleeper = node.WithKinds(agent.NewKind[sleeper]("sleeper"))

func file(aspect string) string {
	return "society: s\nnodes: [{name: a, aspects: [" + aspect + "], agents: [{name: x, kind: sleeper, count: 3}]}]"
}

func send(t *testing.T, n *node.Node, to string, times int, options ...agent.SendOption) {
	t.Helper()
	for range times {
		if err := n.Send(t.Context(), to, strings.Repeat(".", 1000), options...); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSequenceSetsTheWindow(t *testing.T) {
	for aspect, want := range map[string]int64{"": 8, "{type: sequence, window: 4KiB}": 4} {
		synctest.Test(t, func(t *testing.T) {
			var arrived atomic.Int64
			count := mts.Aspect{ReceiveLink: func(_ mts.Agent, next mts.ReceiveLink) mts.ReceiveLink {
				return mts.FrameFunc(func(f *mts.Frame) { arrived.Add(int64(len(f.Envelopes))); next.Receive(f) })
			}}
			a := nodetest.FromFile(t, file(aspect), withSleeper, node.WithAspects(count)).Node("a")
			send(t, a, "x-0", 8)
			time.Sleep(50 * time.Millisecond)
			if arrived.Load() != want {
				t.Errorf("with %q, %d messages are in the mailbox, want %d", aspect, arrived.Load(), want)
			}
			if err := a.Deliver(t.Context(), "x-0", 0); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestTimeoutGivesADeadlineAndAGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := nodetest.FromFile(t, file("{type: timeout, deadline: 2500ms, grace: 300ms}"), withSleeper).Node("a")
		began := time.Now()
		if err := a.Deliver(t.Context(), "nobody", 0); !errors.Is(err, agent.ErrUnknownName) || time.Since(began) > time.Second {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
		send(t, a, "x-0", 5)
		send(t, a, "x-1", 5, agent.Timeout(time.Minute))
		time.Sleep(10 * time.Second)
		dead := a.DeadLetters()[1:]
		if len(dead) != 2 || dead[0].To != "x-0" || dead[1].To != "x-0" || !errors.Is(dead[0].Err, agent.ErrExpired) {
			t.Errorf("dead letters: %v", dead)
		}
	})
}

func TestMulticastLimitsTheReceivers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := nodetest.FromFile(t, file("{type: multicast, receivers: 2}"), withSleeper).Node("a")
		if _, err := a.Multicast(t.Context(), agent.Everyone(), 0); !errors.Is(err, agent.ErrTooBig) {
			t.Errorf("to three: %v", err)
		}
		if err := a.Stop(t.Context(), "x-0"); err != nil {
			t.Fatal(err)
		}
		if copies, err := a.Multicast(t.Context(), agent.Everyone(), 0); copies != 2 || err != nil {
			t.Errorf("to two: %d, %v", copies, err)
		}
	})
}

func TestSettingsOutOfRangeAreRefused(t *testing.T) {
	for aspect, want := range map[string]string{
		"{type: sequence, window: 1GiB}": "window: 1GiB is not from", "{type: sequence, early: -1}": "early: -1 is not from",
		"{type: timeout, deadline: 1ns}": "deadline: 1ns is not from", "{type: multicast, receivers: -5}": "receivers: -5 is not from",
	} {
		if _, err := node.Check(node.WithFileText("s.yaml", []byte(file(aspect))), withSleeper); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", aspect, err)
		}
	}
}
