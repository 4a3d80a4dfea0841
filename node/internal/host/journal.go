package host

import (
	"slices"
	"time"

	"github.com/rove-agents/rove/node/internal/ledger"
)

// journalRetry is the wait after the ledger has refused a write.
const journalRetry = time.Second

// journal writes changes to the ledger in order, off the control agent. All
// that gathers during one write goes into the next, so a thousand moves share
// one sync. A write that fails is repeated until it succeeds.
type journal struct {
	h       *Host
	changes []ledger.Change
	spare   []ledger.Change // kept only from one write to one that follows it
	waiting []func()
	writing bool
	err     error // of the last write
}

// write calls stored, if there is one, once these changes and all earlier ones
// are on disk.
func (j *journal) write(stored func(), changes ...ledger.Change) {
	if j.h.cfg.Ledger == nil {
		if stored != nil {
			j.h.do(stored)
		}
		return
	}
	j.changes = append(j.changes, changes...)
	if stored != nil {
		j.waiting = append(j.waiting, stored)
	}
	if !j.writing {
		j.writing = true
		j.h.do(j.flush)
	}
}

// putOff delays the next write a little. A move calls it at its commit, so that
// the sync does not compete for processors with the mail that has been waiting.
func (j *journal) putOff() {
	if !j.writing && j.h.cfg.Ledger != nil {
		j.writing = true
		j.h.later(time.Millisecond, j.flush)
	}
}

func (j *journal) flush() {
	changes, waiting := j.changes, j.waiting
	j.changes, j.spare, j.waiting = j.spare, nil, nil
	if j.writing = len(changes)+len(waiting) > 0; !j.writing {
		j.changes = nil
		return
	}
	j.h.offControl(func() error {
		if len(changes) == 0 {
			return nil
		}
		return j.h.cfg.Ledger.Apply(changes)
	}, func(err error) {
		if j.err = err; err != nil {
			j.h.complain("cannot write the ledger; moves wait", "error", err)
			j.changes, j.waiting = slices.Concat(changes, j.changes), slices.Concat(waiting, j.waiting)
			j.h.later(journalRetry, j.flush)
			return
		}
		for _, stored := range waiting {
			stored()
		}
		if clear(changes); len(j.changes) > 0 {
			j.spare = changes[:0]
		}
		j.flush()
	})
}
