package host

import (
	"testing"
	"testing/synctest"
	"time"
)

// noCore is a dispatcher that never runs a turn.
type noCore struct{}

func (noCore) Schedule(func()) {}
func (noCore) Throughput() int { return 1 }

func TestAScheduledTurnIsNoTimeInTheHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, began := &cell{h: &Host{}}, time.Now()
		c.mailbox.RunOn(noCore{})
		c.h.coarse.Store(began.UnixNano())
		seen := Sighting{cell: c}
		var during time.Time
		c.post(func() { during, _ = seen.InTurn() })
		if c.turn(nil); !during.Equal(began) {
			t.Errorf("its turn began at %v, want %v", during, began)
		}

		time.Sleep(3 * time.Hour)
		c.Wake()
		if since, inTurn := seen.InTurn(); inTurn {
			t.Errorf("it has been in a turn for %v", time.Since(since))
		}
	})
}
