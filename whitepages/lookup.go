package whitepages

import (
	"cmp"
	"slices"
	"strings"
)

// Lookup returns the winner among the bindings and hand-offs of a name that
// this replica has heard of.
func (d *Directory) Lookup(name string) (Entry, bool) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if it := winner(d.names[name]); it != nil {
		return d.entry(it), true
	}
	return Entry{}, false
}

// List returns the winners whose names begin with prefix, sorted by name. It
// reads every name, whatever the prefix.
func (d *Directory) List(prefix string) []Entry {
	var entries []Entry
	d.Scan(func(name string) bool { return strings.HasPrefix(name, prefix) }, func(e Entry) { entries = append(entries, e) })
	return sortedByName(entries)
}

// Scan passes f the winners whose names match, in no order. Neither function may
// call the directory, which is locked meanwhile.
func (d *Directory) Scan(match func(name string) bool, f func(Entry)) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for name, first := range d.names {
		if !match(name) {
			continue
		}
		if it := winner(first); it != nil {
			f(d.entry(it))
		}
	}
}

// On returns the winners whose Node is node, sorted by name.
func (d *Directory) On(node string) []Entry {
	var entries []Entry
	add := func(it *item) {
		if winner(d.names[it.name]) == it {
			entries = append(entries, d.entry(it))
		}
	}
	d.mu.RLock()
	if s := d.sets[node]; s != nil {
		for it := range s.items() {
			if it.handOff == nil {
				add(it)
			}
		}
	}
	for it := range d.inbound[node] {
		add(it)
	}
	d.mu.RUnlock()
	return sortedByName(entries)
}

// From returns the winners that are hand-offs in a node's set, sorted by name.
func (d *Directory) From(node string) []Entry {
	var entries []Entry
	d.mu.RLock()
	if s := d.sets[node]; s != nil {
		for it := range s.items() {
			if it.handOff != nil && winner(d.names[it.name]) == it {
				entries = append(entries, d.entry(it))
			}
		}
	}
	d.mu.RUnlock()
	return sortedByName(entries)
}

// Count returns how many bindings a node's set holds, winners or not. Hand-offs
// do not count.
func (d *Directory) Count(node string) int {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if s := d.sets[node]; s != nil {
		return s.bindings
	}
	return 0
}

func (d *Directory) entry(it *item) Entry {
	e := Entry{Binding: it.binding()}
	e.Reachable = d.reachable(e.Node, e.Run)
	if it.handOff != nil {
		e.Move = it.handOff.move
	}
	return e
}

// winner returns the best of a chain of rivals, or nil.
func winner(first *item) *item {
	var best *item
	for it := first; it != nil; it = it.rival {
		if !it.spent && !it.void && (best == nil || beats(it, best)) {
			best = it
		}
	}
	return best
}

// beats orders rivals totally, so that replicas agree whatever they heard first.
func beats(a, b *item) bool {
	if order := a.binding().compare(b.binding()); order != 0 {
		return order > 0
	}
	if a.handOff == nil || b.handOff == nil {
		return a.handOff == nil
	}
	return cmp.Or(cmp.Compare(a.handOff.move, b.handOff.move), cmp.Compare(a.set.node, b.set.node)) > 0
}

func sortedByName(entries []Entry) []Entry {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}
