package whitepages

import (
	"maps"
	"slices"

	"github.com/rove-agents/rove/proto/pagespb"
)

// ending says that a node's set is gone, in every version up to the stamp.
type ending struct {
	stamp
	// at is in Unix milliseconds, and never before the set was opened.
	at uint64
}

// ledger remembers the latest endings by name, and all earlier ones only by a
// time, its horizon. Replicas merge ledgers in any order to the same result.
type ledger struct {
	endings map[string]ending
	horizon uint64
	// latest is the greatest time seen, which a new ending must pass.
	latest uint64
	// sum is a hash of the endings' stamps.
	sum uint64
}

func (l *ledger) covers(v stamp) bool {
	e, ok := l.endings[v.node]
	return ok && e.compare(v) >= 0
}

func (l *ledger) names(node string) bool {
	_, ok := l.endings[node]
	return ok
}

func (l *ledger) hash() uint64 { return l.sum ^ mix(l.horizon) }

// add reports whether e covers more than the ledger did.
func (l *ledger) add(e ending) bool {
	old, known := l.endings[e.node]
	news := !l.covers(e.stamp)
	if known {
		l.sum ^= old.hash()
	}
	if !news {
		e.stamp = old.stamp
	}
	e.at = max(e.at, old.at)
	put(&l.endings, e.node, e)
	l.sum ^= e.hash()
	l.latest = max(l.latest, e.at)
	return news
}

// prune moves the horizon to at least the given time, and further if the ledger
// is full, and drops what is then behind it.
func (l *ledger) prune(horizon uint64) {
	l.horizon = max(l.horizon, horizon)
	if len(l.endings) > keptEndings {
		times := make([]uint64, 0, len(l.endings))
		for _, e := range l.endings {
			times = append(times, e.at)
		}
		slices.Sort(times)
		l.horizon = max(l.horizon, times[len(times)-keptEndings-1])
	}
	l.latest = max(l.latest, l.horizon)
	if l.horizon == 0 {
		return
	}
	for node, e := range l.endings {
		if e.at <= l.horizon {
			l.sum ^= e.hash()
			delete(l.endings, node)
		}
	}
}

func (l *ledger) encode() *pagespb.Ledger {
	out := &pagespb.Ledger{Horizon: l.horizon}
	for _, node := range slices.Sorted(maps.Keys(l.endings)) {
		out.Endings = append(out.Endings, l.endings[node].encode())
	}
	return out
}

func (e ending) encode() *pagespb.Ending {
	return &pagespb.Ending{Stamp: e.stamp.encode(), At: e.at}
}

func decodeEnding(e *pagespb.Ending) ending { return ending{decodeStamp(e.GetStamp()), e.GetAt()} }
