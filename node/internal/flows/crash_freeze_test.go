//go:build unix

package flows_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/sqldb/pgtest"
)

func TestCrashFrozenNodeLosesItsLease(t *testing.T) { crashFreeze(t, time.Second) }

// crashFreeze stops a node inside a stage, and has it finish while another has the
// message. It needs PostgreSQL: on SQLite a frozen writer holds up all others.
func crashFreeze(t *testing.T, lease time.Duration) {
	t.Parallel()
	for _, endpoint := range []string{"plain", "tx"} {
		t.Run(endpoint, func(t *testing.T) {
			t.Parallel()
			s := newCrashSite(t, pgtest.URL(t))
			s.send(endpoint, "done")
			a := s.start(crashRole{Name: "a", Lease: lease, Held: true})
			a.expect("entered")
			b := s.start(crashRole{Name: "b", Lease: time.Hour, Held: true, Join: a.gossip})

			frozen := time.Now()
			s.must(a.cmd.Process.Signal(syscall.SIGSTOP))
			b.expect("entered")
			t.Logf("with a lease of %v, b took over in %v", lease, time.Since(frozen).Round(time.Millisecond))

			a.release() // first, so that its stage races with its finding out
			s.must(a.cmd.Process.Signal(syscall.SIGCONT))
			a.expect("returning")
			a.shutDown()
			if effects, live := s.effects(), s.live(); len(effects) > 0 || !slices.Equal(live, []string{"flow/" + endpoint}) {
				t.Fatalf("the late stage left the effects %q, and messages in %q", effects, live)
			}

			b.release()
			s.awaitEnd(nil)
			if effects, dead := s.effects(), s.dead(); !slices.Equal(effects, []string{"done on b"}) || len(dead) > 0 {
				t.Errorf("the effects are %q, and the dead letters %q", effects, dead)
			}
		})
	}
}

func (p *crashProcess) release() {
	_, err := fmt.Fprintln(p.input)
	p.site.must(err)
}

// shutDown returns when the node has committed all that it can.
func (p *crashProcess) shutDown() {
	p.site.must(p.input.Close())
	select {
	case <-p.ended:
	case <-time.After(time.Minute):
		p.site.Fatal("the node has not shut down")
	}
	if !p.cmd.ProcessState.Success() {
		p.site.Fatal("the node ended with", p.cmd.ProcessState)
	}
}
