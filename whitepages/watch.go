package whitepages

import (
	"cmp"
	"slices"
	"sync/atomic"
)

// watches finds the watchers of a name with one look-up for each length of
// prefix in use, however many watchers there are.
type watches struct {
	byPrefix map[string][]*watcher
	lengths  []prefixLength
	// stirred holds the watchers with names to be told about.
	stirred      []*watcher
	nodeWatchers []*watcher
	nodesChanged bool
	watchCount   uint64
}

type prefixLength struct{ bytes, watchers int }

type watcher struct {
	order     uint64
	changed   func(names []string)
	names     []string
	cancelled atomic.Bool
}

// notice is one pending call of a watcher.
type notice struct {
	watcher *watcher
	names   []string
}

// Watch calls changed with the names under prefix whose [Directory.Lookup]
// result may have changed, reachability included. They are sorted, without
// repeats, and the watcher's to keep. A call that is already on its way on
// another goroutine may still arrive after cancel.
func (d *Directory) Watch(prefix string, changed func(names []string)) (cancel func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.watchCount++
	w := &watcher{order: d.watchCount, changed: changed}
	put(&d.byPrefix, prefix, append(d.byPrefix[prefix], w))
	d.countLength(len(prefix), 1)
	return d.canceller(w, func() {
		if d.byPrefix[prefix] = without(d.byPrefix[prefix], w); len(d.byPrefix[prefix]) == 0 {
			delete(d.byPrefix, prefix)
		}
		d.countLength(len(prefix), -1)
	})
}

// WatchNodes calls changed whenever [Directory.Opened] or [Directory.Forgotten]
// may have a new answer, as when this run learns that it was forgotten.
func (d *Directory) WatchNodes(changed func()) (cancel func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := &watcher{changed: func([]string) { changed() }}
	d.nodeWatchers = append(d.nodeWatchers, w)
	return d.canceller(w, func() { d.nodeWatchers = without(d.nodeWatchers, w) })
}

func (d *Directory) canceller(w *watcher, remove func()) func() {
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if !w.cancelled.Swap(true) {
			remove()
		}
	}
}

func (ws *watches) countLength(bytes, change int) {
	i := slices.IndexFunc(ws.lengths, func(l prefixLength) bool { return l.bytes == bytes })
	if i < 0 {
		i, ws.lengths = len(ws.lengths), append(ws.lengths, prefixLength{bytes: bytes})
	}
	if ws.lengths[i].watchers += change; ws.lengths[i].watchers == 0 {
		ws.lengths = slices.Delete(ws.lengths, i, i+1)
	}
}

// touch notes that the look-up of a name may have changed.
func (ws *watches) touch(name string) {
	for _, l := range ws.lengths {
		if l.bytes > len(name) {
			continue
		}
		for _, w := range ws.byPrefix[name[:l.bytes]] {
			if w.names == nil {
				ws.stirred = append(ws.stirred, w)
			}
			w.names = append(w.names, name)
		}
	}
}

// takeNotices returns the calls that are due, oldest watcher first.
func (ws *watches) takeNotices() []notice {
	var notices []notice
	slices.SortFunc(ws.stirred, func(a, b *watcher) int { return cmp.Compare(a.order, b.order) })
	for _, w := range ws.stirred {
		notices = append(notices, notice{w, w.names})
		w.names = nil
	}
	clear(ws.stirred)
	ws.stirred = ws.stirred[:0]
	if ws.nodesChanged {
		ws.nodesChanged = false
		for _, w := range ws.nodeWatchers {
			notices = append(notices, notice{watcher: w})
		}
	}
	return notices
}

func (n notice) deliver() {
	if !n.watcher.cancelled.Load() {
		slices.Sort(n.names)
		n.watcher.changed(slices.Compact(n.names))
	}
}

// without removes every x from list, in place.
func without[T comparable](list []T, x T) []T {
	return slices.DeleteFunc(list, func(y T) bool { return x == y })
}
