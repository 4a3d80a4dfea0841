package sim

import (
	"errors"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/hosting"
)

// It would seem to have no agents, and leave with them in its ledger.
func TestANodeThatIsStartingRefusesToDrain(t *testing.T) {
	w := newWorld(1, nil)
	for _, m := range w.machines {
		w.boot(m)
	}
	last := w.machines[len(w.machines)-1]
	var result error
	last.life.host.Drain(last.name, orderTime, func(err error) { result = err })
	if w.advance(time.Second); !errors.Is(result, agent.ErrRefused) || last.life == nil {
		t.Errorf("the drain ended with %v", result)
	}
}

// No peer has heard of the name, and for some names the one that holds up the start is no arbiter.
func TestANodeThatIsStartingSpawnsNoNameOfItsLedger(t *testing.T) {
	for _, name := range []string{"p", "q", "r", "s", "t", "u"} {
		w := newWorld(1, nil)
		w.declared, w.durables, w.calm = nil, nil, true
		m := w.machines[0]
		spawn := func(want error) {
			w.boot(m)
			result := errors.New("no answer")
			m.life.host.Spawn(name, "worker", hosting.SpawnOptions{}, orderTime, func(err error) { result = err })
			if w.advance(orderTime); !errors.Is(result, want) {
				t.Fatalf("the spawn ended with %v, want %v", result, want)
			}
		}
		spawn(nil)
		m.life.end(true)
		for _, peer := range w.machines[1:] {
			w.boot(peer)
		}
		w.advance(time.Second)
		w.machines[2].life.frozenUntil = w.clock.Now().Add(3 * time.Second) // longer than an arbiter waits for it
		spawn(agent.ErrNameTaken)
	}
}
