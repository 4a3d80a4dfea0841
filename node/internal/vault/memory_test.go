package vault

import (
	"errors"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/clock"
)

func TestMemoryFaults(t *testing.T) {
	m, boom := NewMemory(clock.NewVirtual(), 1), errors.New("boom")
	conn := m.Connect()
	open(t, conn)
	fails := func(what string, rows int) {
		t.Helper()
		results, err := conn.Claim(a, seeds(1))
		if results != nil || !errors.Is(err, boom) || len(m.Rows()) != rows {
			t.Errorf("%s: results %v, error %v, rows %v", what, results, err, m.Rows())
		}
	}
	m.SetAway(boom)
	fails("away", 0)
	m.SetAway(nil)
	conn.SetFault(func() (before, after error) { return boom, nil })
	fails("before", 0)
	conn.SetFault(func() (before, after error) { return nil, boom })
	fails("after", 1)
	conn.SetFault(nil)
	open(t, conn).take(a, 1, 0)
}

func TestMemoryTimesOwners(t *testing.T) {
	now := clock.NewVirtual()
	m := NewMemory(now, 1)
	v := open(t, m.Connect())
	v.claim(a, seeds(1)...)
	v.claim(b)
	now.Advance(time.Hour)
	s, err := v.Survey(Query{Beat: c})
	check(t, err)
	same(t, "owners", s.Owners, []Presence{{Owner: a, Silence: time.Hour}})
	same(t, "owners remembered", len(m.beats), 2)
}
