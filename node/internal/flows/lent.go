package flows

import (
	"context"
	"slices"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
)

// commitLent commits a result with an application's statements. The batch is then to be applied.
func (e *Engine) commitLent(ctx context.Context, lent *sqldb.Lent, r *result) (*batch, error) {
	store, b, err := e.lentBatch(ctx, r)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	for i := range b.puts {
		e.keep(&b.puts[i])
	}
	e.mu.Unlock()
	err = lent.Commit(func(tx *sqldb.Tx) error {
		return b.writeLent(store, tx)
	})
	if err != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.unkeep(b)
		return nil, err
	}
	return b, nil
}

// writeLent fails if the application's statements are not to be committed.
func (b *batch) writeLent(store *sqlqueue.Store, tx *sqldb.Tx) error {
	err := b.write(store, tx)
	switch r := b.results[0]; {
	case err != nil:
		return err
	case b.late[r]:
		return errLeaseLost
	case r.whole && slices.ContainsFunc(b.puts, func(p put) bool { return p.lease.ID == 0 }):
		return flow.ErrRepeated
	}
	return nil
}

// lentBatch is for a result that does not pass the clerk.
func (e *Engine) lentBatch(ctx context.Context, r *result) (*sqlqueue.Store, *batch, error) {
	store, err := e.store(ctx)
	if err != nil {
		return nil, nil, err
	}
	b := &batch{owner: e.owner, began: time.Now(), lent: true, results: []*result{r}}
	b.list()
	e.mu.Lock()
	defer e.mu.Unlock()
	return store, b, e.checkServers(r)
}
