package sim

import (
	"errors"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/hosting"
)

// The dead node's binding refuses the claim at about the time that the database shows it to be void.
func TestTheNameOfAStoppedDurableAgentIsFreeAfterACrash(t *testing.T) {
	for seed := range uint64(100) {
		w := newWorld(seed, nil)
		w.declared, w.durables, w.calm = nil, []string{durableGuest}, true
		for _, m := range w.machines {
			w.boot(m)
		}
		owner, other := w.machines[0].life, w.machines[1].life
		options := hosting.SpawnOptions{Durable: true}
		other.host.Spawn("d/0", "worker", options, orderTime, func(error) {}) // so that it surveys the database
		owner.host.Spawn(durableGuest, "worker", options, orderTime, func(error) {})
		w.advance(time.Second + w.upTo(time.Second))

		result := errors.New("no answer")
		w.machines[0].side = 1 // the others do not hear of the stop
		owner.host.Stop(durableGuest, false, orderTime, func(err error) { result = err })
		if w.advance(time.Second); result != nil {
			t.Fatalf("seed %d: the stop ended with %v", seed, result)
		}
		owner.end(true)
		result = errors.New("no answer")
		other.host.Spawn(durableGuest, "worker", options, orderTime, func(err error) { result = err })
		w.advance(100 * time.Millisecond)
		for _, m := range w.machines[1:] {
			m.life.learn(w.machines[0].last)
		}
		w.advance(w.upTo(300 * time.Microsecond))
		other.frozenUntil = w.clock.Now().Add(time.Second) // so that both fall due together
		if w.advance(orderTime); result != nil || w.failure != "" {
			t.Errorf("seed %d: the spawn ended with %v %s", seed, result, w.failure)
		}
	}
}
