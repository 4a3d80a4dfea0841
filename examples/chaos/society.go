package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/node/admin"
)

const (
	societyFile = "society.yaml"
	// settleTime is how long the society has to catch up after the last fault.
	settleTime = time.Minute
)

//go:embed society.yaml
var societyText []byte

// nodeNames are those of the file. Each node is home to a sender and a receiver.
var nodeNames = []string{"a", "b", "c"}

// society is the nodes' processes.
type society struct {
	dir     string
	books   *ledger
	members []*member
}

type member struct {
	name  string
	front *forwarder
	run   atomic.Pointer[process] // the latest
}

func (s *society) start() error {
	if err := os.WriteFile(filepath.Join(s.dir, societyFile), societyText, 0o600); err != nil {
		return err
	}
	for _, name := range nodeNames {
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

func (s *society) startNode(m *member) (err error) {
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

// settle ends the streams, and waits until all that the senders hold has been handled.
func (s *society) settle() error {
	ctx, cancel := context.WithTimeout(context.Background(), settleTime)
	defer cancel()
	var errs []error
	for _, m := range s.members {
		p, sender := m.run.Load(), "sender-"+m.name
		if !p.running() {
			errs = append(errs, fmt.Errorf("node %s ended by itself", m.name))
		} else if _, err := p.client.Ask(ctx, admin.Message{To: sender, Type: "Finish"}); err != nil {
			errs = append(errs, fmt.Errorf("mail waits, and then arrives: that of %s has not: %w", sender, err))
		}
	}
	return errors.Join(errs...)
}

// stop returns when the nodes have ended, and the ledger has all that they wrote.
func (s *society) stop() {
	for _, m := range s.members {
		if p := m.run.Load(); p != nil {
			p.kill()
		}
		m.front.close()
	}
}
