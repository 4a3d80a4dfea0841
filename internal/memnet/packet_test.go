package memnet_test

import (
	"encoding/binary"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/internal/memnet"
)

// arrivals sends 1,000 numbered packets from a to b, and returns those that come.
func arrivals(t *testing.T, seed uint64, spoil func(*memnet.Net)) (got []uint16) {
	synctest.Test(t, func(t *testing.T) {
		n := memnet.New(seed)
		a, b := must(n.Host("a").ListenPacket(":0")), must(n.Host("b").ListenPacket(":0"))
		spoil(n)
		buf := make([]byte, 2)
		for i := range uint16(1000) {
			binary.BigEndian.PutUint16(buf, i)
			must(a.WriteTo(buf, b.LocalAddr()))
		}
		_ = b.SetDeadline(time.Now().Add(time.Minute))
		for _, _, err := b.ReadFrom(buf); err == nil; _, _, err = b.ReadFrom(buf) {
			got = append(got, binary.BigEndian.Uint16(buf))
		}
	})
	return got
}

func link(f memnet.Faults) func(*memnet.Net) {
	return func(n *memnet.Net) { n.SetLink("a", "b", f) }
}

func TestPacketFaults(t *testing.T) {
	for name, c := range map[string]struct {
		spoil       func(*memnet.Net)
		least, most int
		ordered     bool
	}{
		"delay":     {link(memnet.Faults{Delay: time.Second}), 1000, 1000, true},
		"too late":  {link(memnet.Faults{Delay: time.Hour}), 0, 0, true},
		"loss":      {link(memnet.Faults{Loss: 0.3}), 650, 750, true},
		"duplicate": {link(memnet.Faults{Duplicate: 0.3}), 1250, 1350, true},
		"jitter":    {link(memnet.Faults{Jitter: time.Second}), 1000, 1000, false},
		"partition": {func(n *memnet.Net) { n.Partition([]string{"b"}, []string{"a"}) }, 0, 0, true},
	} {
		got := arrivals(t, 1, c.spoil)
		if len(got) < c.least || len(got) > c.most || slices.IsSorted(got) != c.ordered {
			t.Errorf("%s: %d packets arrived; in order: %v", name, len(got), slices.IsSorted(got))
		}
	}
}

func TestTheSeedFixesTheFaults(t *testing.T) {
	bad := link(memnet.Faults{Loss: 0.2, Jitter: time.Second, Duplicate: 0.2})
	first := arrivals(t, 1, bad)
	if !slices.Equal(first, arrivals(t, 1, bad)) {
		t.Error("one seed gave two outcomes")
	}
	if slices.Equal(first, arrivals(t, 2, bad)) {
		t.Error("two seeds gave one outcome")
	}
}
