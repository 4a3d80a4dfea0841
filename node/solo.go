package node

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node/internal/host"
)

// membership is the part of a [cluster.Cluster] that a node uses.
type membership interface {
	host.Membership
	Society() string
	Self() cluster.Member
	Member(name string) (cluster.Member, bool)
	SetProfile(cluster.Profile) error
	Watch(func(cluster.Member)) (cancel func())
	Evicted() <-chan error
	Dropped() uint64
	Leave(context.Context) error
	Close() error
}

// solo is the membership of a node with mts: singlenode.
type solo struct {
	society  string
	ctx      context.Context // ends at Close
	stop     context.CancelFunc
	watchers sync.WaitGroup

	mu      sync.Mutex
	self    cluster.Member
	changed chan struct{} // closed, and replaced, when self changes
}

func newSolo(cfg cluster.Config) (*solo, error) {
	s := &solo{
		society: cfg.Society, changed: make(chan struct{}),
		self: cluster.Member{Name: cfg.Name, Run: cfg.Run, Identity: cfg.Identity},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s, s.SetProfile(cfg.Profile)
}

func (s *solo) Society() string           { return s.society }
func (s *solo) Members() []cluster.Member { return []cluster.Member{s.Self()} }
func (s *solo) Forget(string)             {}
func (s *solo) Evicted() <-chan error     { return nil }
func (s *solo) Dropped() uint64           { return 0 }

func (s *solo) Self() cluster.Member {
	self, _ := s.state()
	return self
}

func (s *solo) Member(name string) (cluster.Member, bool) {
	if self := s.Self(); self.Name == name {
		return self, true
	}
	return cluster.Member{}, false
}

func (s *solo) SetDraining(draining bool) {
	s.change(func(m *cluster.Member) {
		switch {
		case m.Status == cluster.Left:
		case draining:
			m.Status = cluster.Draining
		default:
			m.Status = cluster.Alive
		}
	})
}

func (s *solo) SetProfile(p cluster.Profile) error {
	err := p.Check()
	if err == nil {
		s.change(func(m *cluster.Member) { m.Profile = p })
	}
	return err
}

func (s *solo) Leave(context.Context) error {
	s.change(func(m *cluster.Member) { m.Status = cluster.Left })
	return nil
}

func (s *solo) state() (cluster.Member, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.self, s.changed
}

func (s *solo) change(f func(*cluster.Member)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was := s.self
	if f(&s.self); was.Status != s.self.Status || !was.Equal(s.self.Profile) {
		close(s.changed)
		s.changed = make(chan struct{})
	}
}

// Watch gives a watcher that falls behind only the latest state.
func (s *solo) Watch(f func(cluster.Member)) (cancel func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return cancel
	}
	s.watchers.Go(func() {
		for ctx.Err() == nil {
			self, changed := s.state()
			f(self)
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	})
	return cancel
}

func (s *solo) Close() error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.watchers.Wait()
	return nil
}

// alone adds to the error of an operation that needed another node why a single node has none.
func (n *Node) alone(err error) error {
	if _, single := n.cluster.(*solo); !single || err == nil {
		return err
	}
	if !errors.Is(err, fault.UnknownNode) && !errors.Is(err, fault.Refused) {
		return err
	}
	return fmt.Errorf("%w (node %s runs with mts: singlenode, so there is no other)", err, n.Name())
}
