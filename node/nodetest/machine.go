package nodetest

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/node/internal/setup"
)

// machine is what outlives the runs of one node.
type machine struct {
	disk    *setup.Disk
	options []node.Option
	node    *node.Node // the latest run; under the society's lock
}

// Add starts a new node, with the society's options and then these.
func (s *Society) Add(name string, options ...node.Option) *node.Node {
	s.t.Helper()
	if s.latest(name) != nil {
		s.t.Fatalf("there is a node %s already; use Restart to start it again", name)
	}
	return s.Restart(name, options...)
}

// Restart starts a node again, with its data folder and at its gossip address,
// after killing it if it still runs. The options are added to those that it had,
// so [node.WithKinds] makes it a new build.
func (s *Society) Restart(name string, options ...node.Option) *node.Node {
	s.t.Helper()
	n, err := s.Start(name, options...)
	if err != nil {
		s.t.Fatalf("%v", err)
	}
	return n
}

// Start is [Society.Add] or [Society.Restart], whichever applies, for a test that
// expects an error. After one, the options are not kept.
func (s *Society) Start(name string, options ...node.Option) (*node.Node, error) {
	s.mu.Lock()
	m := s.machines[name]
	if m == nil {
		m = &machine{disk: &setup.Disk{Ledger: ledger.NewDisk(rand.Uint64())}}
		s.machines[name] = m
	}
	s.mu.Unlock()
	s.Kill(name)

	options = slices.Concat(m.options, options)
	ctx, cancel := context.WithTimeout(context.Background(), s.Timeout)
	defer cancel()
	n, err := node.Start(ctx, slices.Concat([]node.Option{s.wire(name, m.disk)}, s.options, options)...)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	m.node, m.options = n, options
	s.mu.Unlock()
	return n, nil
}

// wire puts a node on the society's network, and has it join those that run.
func (s *Society) wire(name string, disk *setup.Disk) node.Option {
	return func(o *setup.Options) {
		o.Network, o.Disk, o.IgnoreAddresses, o.Flags.Name = s.net.Host(name), disk, true, name
		o.Database, o.PluginDatabase = s.database, s.databaseFile()
		if last := s.latest(name); last != nil {
			o.Flags.Gossip = last.GossipAddress()
		}
		for _, other := range s.Running() {
			o.Flags.Join = append(o.Flags.Join, s.Node(other).GossipAddress())
		}
	}
}

// Kill ends a node as kill -9 ends a process, and keeps its data folder. Its
// peers need a few seconds to find it failed. A handler that is running cannot
// be killed, but nothing that it does reaches another node.
func (s *Society) Kill(name string) {
	s.t.Helper()
	s.check(name)
	s.net.Kill(name)
	if n := s.latest(name); n != nil {
		n.Close()
	}
}

// Shutdown ends a node in good order, with its agents on it. Their mail waits
// for [Society.Restart].
func (s *Society) Shutdown(name string) {
	s.t.Helper()
	s.must(s.Node(name).Shutdown)
}

// Drain moves a node's agents to the others, and waits until it has ended.
func (s *Society) Drain(name string) {
	s.t.Helper()
	s.must(func(ctx context.Context) error { return s.Node(name).Drain(ctx, name) })
}

// check fails the test for a name that is no node's.
func (s *Society) check(names ...string) {
	s.t.Helper()
	known := s.names()
	for _, name := range names {
		if !slices.Contains(known, name) {
			s.t.Fatalf("no node is named %q; there are %s", name, strings.Join(known, ", "))
		}
	}
}

// latest returns nil for a node that has never started.
func (s *Society) latest(name string) *node.Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.machines[name]; m != nil {
		return m.node
	}
	return nil
}

func running(n *node.Node) bool {
	if n == nil {
		return false
	}
	select {
	case <-n.Done():
		return false
	default:
		return true
	}
}
