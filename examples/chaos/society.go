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
// and gives the ledger the diaries of the durable agents.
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
	for _, node := range nodeNames {
		for _, role := range durableRoles {
			var state struct{ Diary Diary }
			text, err := s.Client(node).Inspect(ctx, role+node)
			if err == nil {
				err = json.Unmarshal(text, &state)
			}
			if err != nil {
				errs = append(errs, fmt.Errorf("read the diary of %s: %w", role+node, err))
				continue
			}
			books.addDurable(role+node, state.Diary)
		}
	}
	return errors.Join(append(errs, s.Running())...)
}
