package cluster_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/cluster"
)

type message struct {
	from string
	body []byte
}

func withInbox(cfg cluster.Config) (cluster.Config, chan message) {
	inbox := make(chan message, 100)
	cfg.Receive = func(from string, msg []byte) { inbox <- message{from, msg} }
	return cfg, inbox
}

// exchange checks that a message of every class of size arrives intact.
func exchange(t *testing.T, from *cluster.Cluster, to string, inbox <-chan message) {
	t.Helper()
	for _, size := range []int{0, 1, 1300, 1400, 100_000, cluster.MaxMessage} {
		want := bytes.Repeat([]byte("0123456"), size/7+1)[:size]
		sent := bytes.Clone(want)
		from.Send(to, sent)
		clear(sent)
		select {
		case got := <-inbox:
			if got.from != from.Self().Name || !bytes.Equal(got.body, want) {
				t.Errorf("sent %d bytes, and got %d other ones from %q", size, len(got.body), got.from)
			}
		case <-time.After(20 * time.Second):
			t.Fatalf("a message of %d bytes did not arrive", size)
		}
	}
}

func TestMessagesOfEverySizeArrive(t *testing.T) {
	inSociety(t, func(s society) {
		cfg, inbox := withInbox(s.config("a"))
		a, b := s.start(cfg), s.start(s.config("b", "a"))
		exchange(s.T, b, "a", inbox)
		exchange(s.T, a, "a", inbox)
		b.Send("a", make([]byte, cluster.MaxMessage+1))
		b.Send("nobody", nil)
		synctest.Wait()
		equal(s, "dropped", b.Dropped(), 2)
		equal(s, "left over", len(inbox), 0)
	})
}

func TestAMessageForOneRunDoesNotReachTheNextAtItsAddress(t *testing.T) {
	inSociety(t, func(s society) {
		a := s.startAll("ab")[0]
		s.net.Kill("b")
		cfg, inbox := withInbox(s.namesake("other", "b"))
		other := s.start(cfg)
		a.Send("b", []byte("small"))
		a.Send("b", make([]byte, 5000))
		synctest.Wait()
		equal(s, "received", len(inbox), 0)
		equal(s, "dropped", other.Dropped(), 2)
	})
}

func TestASilentPeerFillsOnlyItsOwnQueue(t *testing.T) {
	inSociety(t, func(s society) {
		a := s.startAll("ab")[0]
		cfg, inbox := withInbox(s.config("c", "a"))
		s.start(cfg)
		s.net.Partition(letters("a"), letters("b"))
		began, big := time.Now(), make([]byte, 1<<20)
		for range 40 {
			a.Send("b", big)
		}
		if dropped := a.Dropped(); dropped < 24 {
			s.Errorf("only %d of 40 MiB were dropped", dropped)
		}
		exchange(s.T, a, "c", inbox)
		equal(s, "time taken", time.Since(began), 0)
		time.Sleep(3 * time.Second)
		equal(s, "dropped in the end", a.Dropped(), 40)
	})
}

func TestABlockedReceiverLosesMessagesButNotItsMembership(t *testing.T) {
	inSociety(t, func(s society) {
		cfg := s.config("a")
		cfg.Receive = func(string, []byte) { <-s.Context().Done() }
		a, b := s.start(cfg), s.start(s.config("b", "a"))
		big := make([]byte, 1<<20)
		for range 40 {
			b.Send("a", big)
			time.Sleep(time.Second)
		}
		equal(s, "dropped", a.Dropped(), 8)
		expect(s, 0, "a b", a, b)
	})
}

func TestAWatcherMayListSendAndBlock(t *testing.T) {
	inSociety(t, func(s society) {
		a := s.startAll("a")[0]
		resume := make(chan struct{})
		var heard journal
		cancel := a.Watch(func(m cluster.Member) {
			a.Send(m.Name, []byte(view(a)))
			if m.Name == "b" {
				<-resume
			}
			fmt.Fprint(&heard, describe(m))
		})
		cfg, inbox := withInbox(s.config("b", "a"))
		b := s.start(cfg)
		equal(s, "greeting", string((<-inbox).body), "a b")
		s.leave(s.start(s.config("c", "a")))
		time.Sleep(time.Minute)
		expect(s, 0, "a b c:left", a, b)
		close(resume)
		synctest.Wait()
		cancel()
		s.leave(b)
		synctest.Wait()
		equal(s, "heard", strings.Join(heard.matching(""), " "), "a b c c:left")
	})
}

func TestAStuckWatchersBacklogIsCoalesced(t *testing.T) {
	inSociety(t, func(s society) {
		a := s.startAll("ab")[0]
		resume := make(chan struct{})
		var heard journal
		a.Watch(func(m cluster.Member) {
			<-resume
			fmt.Fprint(&heard, describe(m))
		})
		for i := range 1501 {
			a.SetDraining(i%2 == 0)
		}
		close(resume)
		synctest.Wait()
		lines := heard.matching("")
		if len(lines) > 1100 {
			s.Errorf("%d changes were kept", len(lines))
		}
		equal(s, "last", lines[len(lines)-1], "a:draining")
		equal(s, "mentions of b", len(heard.matching("b")), 1)
	})
}
