package cluster

import (
	"maps"
	"slices"
	"sync"
)

// seeds remembers which run last answered at each seed, since a seed's address
// need not be the one that the run advertises.
type seeds struct {
	mu  sync.Mutex
	ids map[string]string // "" until one has answered
}

func (s *seeds) add(addrs []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, addr := range addrs {
		if _, known := s.ids[addr]; !known {
			s.ids[addr] = ""
		}
	}
}

// answered does nothing if addr is not a seed.
func (s *seeds) answered(addr, id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.ids[addr]; known {
		s.ids[addr] = id
	}
}

func (s *seeds) snapshot() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.ids)
}

func (s *seeds) all() []string { return slices.Collect(maps.Keys(s.snapshot())) }
