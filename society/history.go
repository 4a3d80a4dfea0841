package society

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Limits on a store's history. The latest revision is kept whatever its size.
const (
	maxRevisions     = 100
	maxHistoryWeight = 8 << 20
	maxCause         = 200
)

// revision holds only what changed, from which the version before can be had.
type revision struct {
	version uint64
	time    time.Time
	cause   string
	steps   []step
	// These name the aspects in their order, if that list changed.
	aspectsBefore, aspectsAfter []string
	weight                      int
}

func (rev *revision) measure() {
	rev.weight = 0
	for _, s := range rev.steps {
		for _, o := range [...]*object{s.old, s.next} {
			if o != nil {
				rev.weight += valueWeight + len(o.name)
				for _, v := range o.attrs {
					rev.weight += weight(v)
				}
			}
		}
	}
}

func shorten(cause string) string { return strings.ToValidUTF8(cause[:min(len(cause), maxCause)], "") }

// remember returns history with rev, and without what no longer fits.
func remember(history []*revision, rev *revision) []*revision {
	rev.measure()
	first, total := len(history), rev.weight
	for first > 0 && len(history)-first < maxRevisions-1 && total+history[first-1].weight <= maxHistoryWeight {
		first--
		total += history[first].weight
	}
	return slices.Concat(history[first:], []*revision{rev})
}

// History returns the latest versions, oldest first: up to 100, and fewer if
// their differences come to more than 8 MiB.
func (st *Store) History() []Revision {
	var all []Revision
	for _, rev := range st.current.Load().history {
		all = append(all, Revision{Version: rev.version, Time: rev.time, Cause: rev.cause, Differences: rev.differences()})
	}
	return all
}

// Rollback makes the tree what it was at a version, as a new version. It reaches
// back to the one before the oldest in the history.
func (st *Store) Rollback(ctx context.Context, version uint64, req Request) (Result, error) {
	return st.transact(ctx, req, func(cur *state) (*plan, error) {
		oldest := max(cur.version-uint64(len(cur.history)), 1)
		if version < oldest || version > cur.version {
			return nil, classed(ErrNotFound, "the history has no version %d; choose one from %d to %d", version, oldest, cur.version)
		}
		r := new(report)
		tree := st.revive(undo(cur.tree, cur.history[len(cur.history)-int(cur.version-version):]), r)
		if err := checkVersion(req, "the node", cur.version); err != nil {
			return nil, err
		}
		return &plan{tree: tree, cause: fmt.Sprint("rollback to version ", version), whole: true}, r.err()
	})
}

// undo returns tree as it was before these revisions, which led to it.
func undo(tree part, revisions []*revision) part {
	var back []step
	var order []string
	undone := map[identity]bool{}
	for _, rev := range revisions {
		for _, s := range rev.steps {
			if id := s.object().identity(); !undone[id] {
				undone[id], back = true, append(back, step{old: s.next, next: s.old})
			}
		}
		if order == nil && len(rev.aspectsBefore)+len(rev.aspectsAfter) > 0 {
			order = append([]string{}, rev.aspectsBefore...)
		}
	}
	return tree.with(back).withAspectOrder(order)
}
