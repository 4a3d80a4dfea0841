package flows

import (
	"context"
	"slices"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
)

// commit writes the batch as a transaction of its own.
func (b *batch) commit(ctx context.Context, store *sqlqueue.Store) error {
	if !b.onlyPasses() {
		return store.DB().Write(ctx, func(tx *sqldb.Tx) error { return b.write(store, tx) })
	}
	r, items := b.results[0], make([]sqlqueue.Item, len(b.puts))
	for i := range b.puts {
		items[i] = b.puts[i].item()
	}
	var input sqlqueue.Lease
	if r.job != nil {
		input = r.job.lease
	}
	added, held, err := store.Pass(ctx, input, b.owner, items...)
	b.late = map[*result]bool{r: !held}
	for i, l := range added {
		b.puts[i].lease = l
	}
	return err
}

// onlyPasses reports whether the batch is one plain step of one flow, as on a node that is not busy.
func (b *batch) onlyPasses() bool {
	if len(b.results) != 1 || len(b.renewals)+len(b.gone)+len(b.overdue)+len(b.claims) > 0 || b.accused != nil || b.sweep != "" {
		return false
	}
	r := b.results[0]
	return r.fate == finished && len(r.parts) == 0 && r.gathering == nil && len(b.puts) <= sqlqueue.MaxBatch &&
		!slices.ContainsFunc(b.puts, func(p put) bool { return p.Envelope.GetGathering() != nil })
}
