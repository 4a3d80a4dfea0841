package sim

import (
	"errors"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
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
