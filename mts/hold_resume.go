package mts

import (
	"fmt"

	"github.com/rove-agents/rove/internal/table"
	"github.com/rove-agents/rove/proto/agentpb"
)

// Resume returns the frozen endpoint of a durable agent, from a whole checkpoint
// and those after it. A new agent has none.
func (t *Transport) Resume(name string, incarnation uint64, checkpoints [][]byte, owner Waker) (*Endpoint, error) {
	saved, err := merge(checkpoints)
	if err != nil {
		return nil, fmt.Errorf("damaged channels: %w", err)
	}
	saved.Name, saved.Incarnation = name, incarnation
	return t.restore(saved, owner, &hold{ended: saved.GetEnded()})
}

func merge(checkpoints [][]byte) (*agentpb.Endpoint, error) {
	var backlogs table.Table[string, *agentpb.Backlog]
	var cursors table.Table[uint64, *agentpb.Cursor]
	last := new(agentpb.Endpoint)
	for _, data := range checkpoints {
		last = new(agentpb.Endpoint)
		if err := readEndpoint(data, last); err != nil {
			return nil, err
		}
		for _, c := range last.GetCursors() {
			cursors.Put(c.GetIncarnation(), c)
		}
		for _, b := range last.GetBacklogs() {
			if kept := b.GetKept(); kept > 0 {
				old := backlogs.Get(b.GetTo())
				passed, had := b.GetLow()-old.GetLow(), uint64(len(old.GetLetters()))
				if passed > had || kept > had-passed {
					return nil, fmt.Errorf("messages to %s from number %d on are missing", b.GetTo(), b.GetLow())
				}
				letters := old.GetLetters()[passed : passed+kept] // whose room is used again, to stay linear
				letters = append(letters, b.GetLetters()...)
				b.Letters = letters
			}
			// Any of them may have been transmitted since.
			b.Exposed = b.GetLow() + uint64(len(b.GetLetters())) - 1
			backlogs.Put(b.GetTo(), b)
		}
	}
	last.Backlogs, last.Cursors = backlogs.Values(), cursors.Values()
	return last, nil
}
