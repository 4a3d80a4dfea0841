package cluster_test

import (
	"testing"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/memnet"
)

func (s society) leave(c *cluster.Cluster) {
	s.Helper()
	if err := c.Leave(s.Context()); err != nil {
		s.Fatal(err)
	}
	_ = c.Close()
}

func TestAMemberThatLeftIsNeverCalledFailed(t *testing.T) {
	inSociety(t, func(s society) {
		nodes := s.startAll("abc")
		heard := history(nodes[0], "c")
		for _, step := range []struct {
			draining bool
			want     string
		}{{true, "a b c:draining"}, {false, "a b c"}, {true, "a b c:draining"}} {
			nodes[2].SetDraining(step.draining)
			expect(s, 10*time.Millisecond, step.want, nodes...)
		}
		s.leave(nodes[2])
		expect(s, 0, "a b c:left", nodes...)
		time.Sleep(4 * time.Minute)
		expect(s, 0, "a b c:left", nodes[:2]...)
		time.Sleep(2 * time.Minute)
		expect(s, 0, "a b", nodes[:2]...)
		equal(s, "history", heard(), "c c:draining c c:draining c:left")
	})
}

func TestALeaveReachesAPeerThroughOthers(t *testing.T) {
	inSociety(t, func(s society) {
		nodes := s.startAll("abc")
		heard := history(nodes[0], "c")
		s.net.Partition(letters("a"), letters("c"))
		time.Sleep(10 * time.Second)
		s.leave(nodes[2])
		time.Sleep(time.Minute)
		equal(s, "history", heard(), "c c:left")
	})
}

func TestALeaveDuringAPartitionIsLearnedAfterIt(t *testing.T) {
	inSociety(t, func(s society) {
		nodes := s.startAll("abc")
		s.net.Partition(letters("a"), letters("bc"))
		s.leave(nodes[2])
		time.Sleep(time.Hour)
		expect(s, 0, "a b:failed c:failed", nodes[0])
		s.net.Heal()
		expect(s, 4*time.Second, "a b c:left", nodes[0])
		expect(s, time.Second, "a b", nodes[1])
	})
}

func TestACrashIsFoundInSeconds(t *testing.T) {
	for hosts, want := range map[string]string{"ab": "a:failed b", "abc": "a:failed b c", "abcdef": "a:failed b c d e f"} {
		inSociety(t, func(s society) {
			nodes := s.startAll(hosts)
			time.Sleep(time.Minute)
			s.net.Kill("a")
			expect(s, 7*time.Second, want, nodes[1:]...)
		})
	}
}

func TestAFailedMemberStaysUntilForgotten(t *testing.T) {
	inSociety(t, func(s society) {
		nodes := s.startAll("abc")
		_ = nodes[2].Close()
		time.Sleep(20 * time.Minute)
		expect(s, 0, "a b c:failed", nodes[:2]...)
		for _, name := range []string{"a", "b", "c", "nobody"} {
			nodes[0].Forget(name)
		}
		time.Sleep(5 * time.Minute)
		expect(s, 0, "a b", nodes[0])
		expect(s, 0, "a b c:failed", nodes[1])
	})
}

func TestPartitionsOfAnyLengthHeal(t *testing.T) {
	for _, length := range []time.Duration{time.Second, 3 * time.Second, 5 * time.Second, 15 * time.Second, 10 * time.Minute} {
		inSociety(t, func(s society) {
			var log journal
			cfg := s.config("e", "a")
			cfg.Logger = log.logger()
			nodes := append(s.startAll("abcd"), s.start(cfg))
			neighbour := history(nodes[0], "b")
			s.net.Partition(letters("abc"), letters("de"))
			time.Sleep(length)
			if length > time.Minute {
				expect(s, 0, "a b c d:failed e:failed", nodes[:3]...)
				expect(s, 0, "a:failed b:failed c:failed d e", nodes[3:]...)
			}
			s.net.Heal()
			time.Sleep(4 * time.Second)
			expect(s, 0, "a b c d e", nodes...)
			time.Sleep(time.Minute)
			expect(s, 0, "a b c d e", nodes...)
			equal(s, "what a heard of a node on its own side", neighbour(), "b")
			if lines := log.matching("cannot reach"); len(lines) > 6 {
				s.Errorf("%d complaints about three addresses in %v", len(lines), length)
			}
		})
	}
}

func TestABadLinkRaisesNoFalseAlarm(t *testing.T) {
	inSociety(t, func(s society) {
		nodes := s.startAll("abc")
		heard := history(nodes[0], "c")
		for _, link := range []string{"ab", "ac", "bc"} {
			s.net.SetLink(link[:1], link[1:], memnet.Faults{Loss: 0.15, Delay: 10 * time.Millisecond, Jitter: 30 * time.Millisecond, Duplicate: 0.1})
		}
		time.Sleep(10 * time.Minute)
		equal(s, "history", heard(), "c")
	})
}

func TestAShortStallRaisesNoFalseAlarm(t *testing.T) {
	inSociety(t, func(s society) {
		heard := history(s.startAll("abc")[0], "c")
		for range 20 {
			s.net.Partition(letters("ab"), letters("c"))
			time.Sleep(2500 * time.Millisecond)
			s.net.Heal()
			time.Sleep(5300 * time.Millisecond)
		}
		equal(s, "history", heard(), "c")
	})
}

// The bubble fails the test if any goroutine is left waiting for a timer.
func TestCloseInterruptsProbesAndDials(t *testing.T) {
	for wait := time.Duration(0); wait < 3*time.Second; wait += 130 * time.Millisecond {
		inSociety(t, func(s society) {
			nodes := s.startAll("abcd")
			s.net.Partition(letters("abc"), letters("d"))
			nodes[0].Send("d", make([]byte, 1<<20))
			time.Sleep(wait)
			began := time.Now()
			for _, c := range nodes {
				_ = c.Close()
			}
			equal(s, "time to close", time.Since(began), 0)
		})
	}
}
