// Package rig runs the nodes of a society as processes of the calling program,
// on loopback, and does them harm.
package rig

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
	"github.com/rove-agents/rove/node/cli"
)

const (
	// nodeVariable is set for the processes that are to be nodes.
	nodeVariable = "RIG_NODE"
	societyFile  = "society.yaml"
)

// BeNode returns at once, unless a [Society] has started this process. It is then
// an ordinary Rove program, except that it dies with whoever holds its input.
func BeNode(kinds ...agent.Kind) {
	if os.Getenv(nodeVariable) == "" {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	cli.Main(node.WithKinds(kinds...))
}

// Society is the nodes' processes. Fill in its fields, and call [Society.Start].
type Society struct {
	// Dir gets the nodes' logs and data.
	Dir string
	// File is the text of the society file, and Nodes are the names in it.
	File  []byte
	Nodes []string
	// Database is a PostgreSQL URL, or "" for SQLite in Dir.
	Database string
	// Output, if set, gets each line of each node's standard output, concurrently.
	Output func(line []byte)
	// Killed, if set, is called when a fault has killed a node.
	Killed func()
	// AroundKill, if set, can prepare for the death of a node. It must call kill.
	AroundKill func(node string, kill func())

	members []*member
}

type member struct {
	name  string
	front *forwarder
	run   atomic.Pointer[process] // the latest
}

// Start returns when every node is ready. Call [Society.Stop] even if it fails.
func (s *Society) Start() error {
	if err := os.WriteFile(filepath.Join(s.Dir, societyFile), s.File, 0o600); err != nil {
		return err
	}
	for _, name := range s.Nodes {
		front, err := newForwarder()
		if err != nil {
			return err
		}
		m := &member{name: name, front: front}
		s.members = append(s.members, m)
		if err := s.startNode(m); err != nil {
			return err
		}
	}
	return nil
}

func (s *Society) startNode(m *member) (err error) {
	var seeds []string
	for _, other := range s.members {
		if p := other.run.Load(); p != nil && p.running() {
			seeds = append(seeds, p.gossip)
		}
	}
	for range 3 { // another program may take one of its ports first
		var p *process
		if p, err = s.launch(m, seeds); err == nil {
			m.run.Store(p)
			break
		}
	}
	return err
}

// Client returns one for the latest run of a node. It may be called during faults.
func (s *Society) Client(node string) *admin.Client {
	return s.members[slices.Index(s.Nodes, node)].run.Load().client
}

// Running returns an error that names each node that has ended by itself.
func (s *Society) Running() error {
	var errs []error
	for _, m := range s.members {
		if !m.run.Load().running() {
			errs = append(errs, fmt.Errorf("node %s ended by itself", m.name))
		}
	}
	return errors.Join(errs...)
}

// Stop kills the nodes, and returns when Output has had all that they wrote.
// Their data stays, so Start may be called again.
func (s *Society) Stop() {
	for _, m := range s.members {
		if p := m.run.Load(); p != nil {
			p.kill()
		}
		m.front.close()
	}
	s.members = nil
}
