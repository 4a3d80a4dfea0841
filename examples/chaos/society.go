package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/rove-agents/rove/examples/internal/rig"
	"github.com/rove-agents/rove/node/admin"
)

// settleTime is how long the society has to catch up after the last fault.
const settleTime = time.Minute

//go:embed society.yaml
var societyText []byte

// Each node of the file is home to an agent of each role, whose name ends in the node's.
var (
	nodeNames     = []string{"a", "b", "c"}
	ordinaryRoles = []string{"sender-", "receiver-"}
	senderRoles   = []string{"sender-", "durable-sender-"}
	receiverRoles = []string{"receiver-", "durable-receiver-"}
	durableRoles  = []string{"durable-sender-", "durable-receiver-"}
)

// newSociety returns one whose diaries and kills go into the ledger.
func newSociety(dir string, books *ledger) *rig.Society {
	return &rig.Society{
		Dir: dir, File: societyText, Nodes: nodeNames,
		Killed: func() { books.killed(time.Now()) },
		Output: func(line []byte) {
			var r record
			if json.Unmarshal(line, &r) == nil { // a line that is missing shows in the ledger
				books.add(r)
			}
		},
	}
}

// settle ends the streams, waits until all that the senders hold has been handled,
// gives the ledger the agents' last states, and waits until every job is done.
func settle(s *rig.Society, books *ledger) error {
	ctx, cancel := context.WithTimeout(context.Background(), settleTime)
	defer cancel()
	var errs []error
	for _, node := range nodeNames {
		for _, role := range senderRoles {
			if _, err := s.Client(node).Ask(ctx, admin.Message{To: role + node, Type: "Finish"}); err != nil {
				errs = append(errs, fmt.Errorf("mail waits, and then arrives: that of %s has not: %w", role+node, err))
			}
		}
	}
	senders, unreadSenders := states[Sender](ctx, s, senderRoles)
	receivers, unreadReceivers := states[Receiver](ctx, s, receiverRoles)
	for name, sender := range senders {
		if sender.Diary.Durable {
			books.addDurable(name, sender.Diary)
		}
	}
	for name, receiver := range receivers {
		if receiver.Diary.Durable {
			books.addDurable(name, receiver.Diary)
		}
	}
	books.judgeTails(senders, receivers)
	undone := books.undone(senders)
	for ; undone != nil && ctx.Err() == nil; undone = books.undone(senders) {
		rig.Pause(ctx, 10*time.Millisecond)
	}
	return errors.Join(append(errs, unreadSenders, unreadReceivers, undone, s.Running())...)
}

// states returns those of the agents that have some roles.
func states[T any](ctx context.Context, s *rig.Society, roles []string) (all map[string]T, failed error) {
	all = map[string]T{}
	for _, node := range nodeNames {
		for _, role := range roles {
			var state T
			text, err := s.Client(node).Inspect(ctx, role+node)
			if err == nil {
				err = json.Unmarshal(text, &state)
			}
			if err != nil {
				failed = errors.Join(failed, fmt.Errorf("read the state of %s: %w", role+node, err))
				continue
			}
			all[role+node] = state
		}
	}
	return all, failed
}
