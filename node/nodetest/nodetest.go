// Package nodetest runs a society of many nodes inside one test, and breaks it
// on demand.
//
// The nodes are real ones, and encode their messages on the links that they have. Only
// the network, the data folders and the database of durable agents are in memory, so
// a test opens no port. Flows, durable queues and a link that uses the database share
// a real SQLite file, in a temporary folder that goes when the test ends. Under
// [testing/synctest], time-outs and failure detection take no real time; create the
// society inside the bubble.
//
// A method that cannot do what it says fails the test, so call it from the
// test's own goroutine. [Society.Node], [Society.Running] and the methods that
// break or mend the network or the database may be called from any, an agent's
// handler included.
package nodetest

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/memnet"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/internal/vault"
)

// T is the part of [testing.TB] that a society uses.
type T interface {
	Helper()
	Log(args ...any)
	Fatalf(format string, args ...any)
	Cleanup(f func())
}

// Society is the nodes of one test, and the network between them. It ends with
// the test: its nodes are then killed.
type Society struct {
	// Timeout is how long any one call waits before it fails the test. It is a
	// minute unless the test changes it.
	Timeout time.Duration

	t        T
	net      *memnet.Net
	database *vault.Memory
	scratch  string  // a folder that exists once a node has opened the SQLite file
	receipts *sql.DB // that file, once a mock has looked at it
	calls    atomic.Int64
	log      *testLog
	options  []node.Option // for every node

	mu       sync.Mutex
	machines map[string]*machine
	probes   map[string]*Probe
}

// New starts a node for each name, all with the same options, and returns when
// each knows the others. The nodes log to t unless [node.WithLogger] is given.
func New(t T, names []string, options ...node.Option) *Society {
	t.Helper()
	s := newSociety(t, append([]node.Option{node.WithSociety("test")}, options...))
	for _, name := range names {
		s.Add(name)
	}
	return s
}

// FromFile is [New] for the nodes of a society file, given as its text in any of
// the formats. The addresses and the database in it are passed over, and so is
// the process's environment: give variables with [node.WithEnv].
func FromFile(t T, text string, options ...node.Option) *Society {
	t.Helper()
	s := newSociety(t, append([]node.Option{node.WithFileText("society", []byte(text)), node.WithEnv(nil)}, options...))
	config, err := node.Check(s.options...)
	if err != nil {
		t.Fatalf("%v", err)
	}
	for _, n := range config.Nodes() {
		s.Add(n.Name)
	}
	return s
}

func newSociety(t T, options []node.Option) *Society {
	s := &Society{
		Timeout: time.Minute, t: t, net: memnet.New(rand.Uint64()), log: &testLog{t: t, began: time.Now()},
		machines: map[string]*machine{}, probes: map[string]*Probe{}, database: vault.NewMemory(clock.System{}, rand.Uint64()|1),
	}
	s.scratch = filepath.Join(os.TempDir(), fmt.Sprintf("nodetest-%016x", rand.Uint64()))
	s.options = append([]node.Option{node.WithLogger(s.log.logger()), node.WithKinds(s.probeKind())}, options...)
	t.Cleanup(func() {
		s.log.close()
		for _, name := range s.names() {
			s.Kill(name)
		}
		if s.receipts != nil {
			_ = s.receipts.Close() // it has only read
		}
		if err := os.RemoveAll(s.scratch); err != nil {
			t.Log(err)
		}
	})
	return s
}

// WithoutKinds takes kinds away from a node that earlier options gave them to.
func WithoutKinds(names ...string) node.Option {
	return func(o *setup.Options) {
		o.Kinds = slices.DeleteFunc(o.Kinds, func(k agent.Kind) bool { return slices.Contains(names, k.Name()) })
	}
}

// Node returns the latest run of a node, which may have ended. It panics if no
// node of that name has ever started.
func (s *Society) Node(name string) *node.Node {
	n := s.latest(name)
	if n == nil {
		panic("nodetest: no node " + name + " has started; there are " + strings.Join(s.names(), ", "))
	}
	return n
}

// Running returns, sorted, the names of the nodes that have not ended.
func (s *Society) Running() []string {
	return slices.DeleteFunc(s.names(), func(name string) bool { return !running(s.latest(name)) })
}

// Spawn starts an agent on a node.
func (s *Society) Spawn(on, name, kind string, options ...agent.SpawnOption) {
	s.t.Helper()
	s.must(func(ctx context.Context) error { return s.Node(on).Spawn(ctx, name, kind, options...) })
}

// Move moves an agent to a node.
func (s *Society) Move(name, to string) {
	s.t.Helper()
	s.must(func(ctx context.Context) error { return s.Node(to).Move(ctx, name, to) })
}

// Ask sends a message from outside any agent on a node, and returns the reply,
// which must be an R.
func Ask[R any](s *Society, from, to string, msg any) (reply R) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), s.Timeout)
	defer cancel()
	reply, err := node.Ask[R](ctx, s.Node(from), to, msg)
	if err != nil {
		s.t.Fatalf("ask %s for a %T from node %s: %v", to, msg, from, err)
	}
	return reply
}

// must fails the test unless an operation succeeds in time.
func (s *Society) must(operation func(context.Context) error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), s.Timeout)
	defer cancel()
	if err := operation(ctx); err != nil {
		s.t.Fatalf("%v", err)
	}
}

// names returns every node's, running or not, sorted.
func (s *Society) names() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.machines))
}
