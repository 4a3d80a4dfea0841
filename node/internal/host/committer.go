package host

import (
	"sync"

	"github.com/rove-agents/rove/node/internal/vault"
)

// A transaction takes commits until it has this many, or this many bytes.
const maxCommits, maxCommitBytes = 2048, 16 << 20

// committer stores the commits of all the node's cells. Whatever gathers during
// one transaction goes into the next, so load sets the batch size and no timer is
// involved. A transaction that fails is repeated as it was: the vault knows by
// their numbers which of its commits it has stored already.
type committer struct {
	h *Host

	mu                    sync.Mutex
	queue                 []commit
	busy                  bool
	commits, transactions uint64
}

type commit struct {
	vault.Write
	// done runs on any goroutine. Not stored means that another node owns the agent.
	done func(stored bool)
}

func (cm *committer) add(c commit) {
	cm.mu.Lock()
	cm.queue = append(cm.queue, c)
	idle := !cm.busy
	cm.busy = true
	cm.mu.Unlock()
	if idle {
		cm.h.cfg.Runtime.Background(cm.flush)
	}
}

func (cm *committer) flush() {
	cm.mu.Lock()
	n := 0
	for bytes := 0; n < min(len(cm.queue), maxCommits) && bytes < maxCommitBytes; n++ {
		bytes += len(cm.queue[n].State) + len(cm.queue[n].Data)
	}
	batch := cm.queue[:n:n]
	if cm.queue = cm.queue[n:]; len(cm.queue) == 0 {
		cm.queue = nil
	}
	cm.mu.Unlock()
	cm.store(batch, 0)
}

func (cm *committer) store(batch []commit, failures int) {
	h := cm.h
	if h.db.closed.Load() {
		return
	}
	writes := make([]vault.Write, len(batch))
	for i := range batch {
		writes[i] = batch[i].Write
	}
	stored, err := h.cfg.Vault.Commit(writes)
	if err != nil || failures > 0 {
		h.db.away.Store(err != nil)
		h.db.note(committing, err)
	}
	if err != nil {
		h.cfg.Clock.AfterFunc(retryAfter(failures), func() {
			h.cfg.Runtime.Background(func() { cm.store(batch, failures+1) })
		})
		return
	}
	cm.mu.Lock()
	cm.commits, cm.transactions = cm.commits+uint64(len(batch)), cm.transactions+1
	more := len(cm.queue) > 0
	cm.busy = more
	cm.mu.Unlock()
	if more {
		h.cfg.Runtime.Background(cm.flush)
	}
	for i := range batch {
		batch[i].done(stored[i])
	}
	clear(batch)
}

func (cm *committer) counts() (commits, transactions uint64) {
	cm.mu.Lock()
	defer cm.mu.Unlock()
	return cm.commits, cm.transactions
}
