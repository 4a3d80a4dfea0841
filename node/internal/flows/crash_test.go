package flows_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/sqlqueue"
)

func TestCrashingMessageDiesAlone(t *testing.T) {
	crashOnBoth(t, func(s *crashSite) {
		const innocents = 20
		var messages, want []string
		for i := range innocents {
			messages, want = append(messages, fmt.Sprintf("%02d", i)), append(want, fmt.Sprintf("%02d on a", i))
		}
		s.send("plain", slices.Insert(messages, innocents/2, "poison")...)

		crashes := 0
		for ; crashes < 10; crashes++ {
			role := crashRole{Name: "a"}
			if crashes < sqlqueue.Suspect { // so that all are in flight, and become suspects together
				role.Held, role.Company = true, innocents
			}
			p := s.start(role)
			if s.awaitEnd(p.ended) {
				break
			}
			if p.cmd.ProcessState.ExitCode() != crashExit {
				s.Fatal("the node ended with", p.cmd.ProcessState)
			}
		}

		if dead := s.dead(); crashes != 4 || len(dead) != 1 || !strings.HasPrefix(dead[0], "poison: ") ||
			!strings.Contains(dead[0], "on node a: 4 nodes in a row ended while they had it") {
			s.Errorf("after %d crashes the dead letters are %q", crashes, dead)
		}
		if got := s.effects(); !slices.Equal(got, want) {
			s.Errorf("the effects are %q", got)
		}
	})
}

func TestCrashDuringADelayLeavesOneRequest(t *testing.T) {
	crashOnBoth(t, func(s *crashSite) {
		s.send("delaying", "go")
		first := s.start(crashRole{Name: "a", Held: true})
		first.expect("requested")
		first.kill()

		s.start(crashRole{Name: "a"})
		s.awaitEnd(nil)
		effects := s.effects()
		if len(effects) != 1 || len(s.dead()) > 0 {
			s.Fatalf("the effects are %q, and the dead letters %q", effects, s.dead())
		}
		if took, err := time.ParseDuration(effects[0]); err != nil || took < crashDelay {
			s.Errorf("a delay of %v took %s", crashDelay, effects[0])
		}
		s.Logf("a delay of %v took %s", crashDelay, effects[0])
	})
}
