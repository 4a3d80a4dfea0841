package cluster

import (
	"context"
	"slices"
)

// maxBacklog is how many changes wait for a watcher before they are coalesced.
const maxBacklog = 1024

// Watch calls f with every present member, this node included, and then with
// each member whose run, status or profile changes, in order. A member that is dropped
// from the list causes no call.
//
// The calls come from a goroutine of their own, so f may block, and may call any
// method but Close. If it falls over a thousand changes behind, it gets only the
// latest for each member. cancel does not wait for a call that is under way.
func (c *Cluster) Watch(f func(Member)) (cancel func()) {
	ctx, stop := context.WithCancel(c.ctx)
	w := c.table.watch()
	cancel = func() {
		stop()
		c.table.unwatch(w)
	}
	c.spawn(func() {
		for ctx.Err() == nil {
			if m, ok := c.table.next(w); ok {
				f(m)
				continue
			}
			select {
			case <-w.added:
			case <-ctx.Done():
			}
		}
	})
	return cancel
}

// watcher is a backlog, guarded by the table's lock.
type watcher struct {
	backlog []Member
	added   chan struct{}
}

func (w *watcher) add(m Member) {
	if len(w.backlog) >= maxBacklog {
		w.backlog = slices.DeleteFunc(w.backlog, func(old Member) bool { return old.Name == m.Name })
	}
	w.backlog = append(w.backlog, m)
	wake(w.added)
}

func (t *table) watch() *watcher {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := &watcher{backlog: t.sorted(), added: make(chan struct{}, 1)}
	t.watchers[w] = struct{}{}
	return w
}

func (t *table) unwatch(w *watcher) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.watchers, w)
	w.backlog = nil
}

func (t *table) next(w *watcher) (Member, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(w.backlog) == 0 {
		w.backlog = nil
		return Member{}, false
	}
	m := w.backlog[0]
	w.backlog = w.backlog[1:]
	return m, true
}
