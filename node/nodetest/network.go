package nodetest

import (
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/memnet"
)

// Partition cuts the named nodes off from all others that have been added, in
// addition to earlier partitions. Nothing reports it: packets vanish, and
// connections stall and stay open. It outlasts restarts.
func (s *Society) Partition(side ...string) {
	s.t.Helper()
	s.check(side...)
	s.net.Partition(side, slices.DeleteFunc(s.names(), func(name string) bool { return slices.Contains(side, name) }))
}

// Sever is [Society.Partition] between two nodes alone. Both still reach the
// others, through whom gossip finds them alive.
func (s *Society) Sever(a, b string) {
	s.t.Helper()
	s.check(a, b)
	s.net.Partition([]string{a}, []string{b})
}

// Heal ends all partitions and blocks. What [Society.SetLink] set stays.
func (s *Society) Heal() { s.net.Heal() }

// Cut resets every connection between two nodes, and loses what was in transit.
// They can connect again at once.
func (s *Society) Cut(a, b string) {
	s.t.Helper()
	s.check(a, b)
	s.net.Reset(a, b)
}

// Link is the quality of the network between two nodes. The zero Link is perfect.
type Link struct {
	// Loss, from 0 to 1, is the share of gossip packets that vanish. Each write
	// to a connection resets it with a tenth of this probability.
	Loss float64
	// Delay is how long everything takes to arrive, in each direction.
	Delay time.Duration
	// Jitter is the most that is added to Delay at random. It reorders packets.
	Jitter time.Duration
	// Duplicate, from 0 to 1, is the share of packets that arrive twice.
	Duplicate float64
}

// SetLink sets the quality of the network between two nodes. It outlasts restarts.
func (s *Society) SetLink(a, b string, link Link) {
	s.t.Helper()
	s.check(a, b)
	s.net.SetLink(a, b, memnet.Faults(link))
}
