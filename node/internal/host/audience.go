package host

import (
	"maps"
	"slices"
	"sync"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/node/internal/vault"
)

// maxListed bounds the lists of receivers that are kept between sends.
const maxListed = 256

// audiences indexes the interests in the white pages. The lists that it returns
// are sorted, and never changed.
type audiences struct {
	mu      sync.RWMutex
	members map[string]*member // the agents that have any interests
	groups  map[string]*crowd
	listed  map[hosting.Audience][]string // the other audiences, until a name changes
}

type member struct {
	interests   string
	incarnation uint64
	durable     bool
	lapsed      bool // it is durable, and between two owners
}

type crowd struct {
	names  map[string]bool
	sorted []string // nil after a change
}

// noteInterests follows the white pages. It holds the lock while it reads them, so
// that of two calls at once the later reading stands.
func (h *Host) noteInterests(changed []string) {
	a := &h.audiences
	a.mu.Lock()
	defer a.mu.Unlock()
	a.listed = nil
	for _, name := range changed {
		old := a.members[name]
		switch e, _ := h.cfg.Pages.Lookup(name); {
		case old != nil && old.durable && e.Incarnation == 0:
			if !old.lapsed {
				old.lapsed = true
				h.do(func() { h.checkLapsed(name, old) })
			}
		case e.Interests == "":
			a.set(name, nil)
		default:
			a.set(name, &member{interests: e.Interests, incarnation: e.Incarnation, durable: IsDurable(e.Binding) && h.cfg.Vault != nil})
		}
	}
}

// checkLapsed keeps the interests of a durable agent for as long as it has a row.
func (h *Host) checkLapsed(name string, m *member) {
	h.find(name, func(row *vault.Row) {
		a := &h.audiences
		a.mu.Lock()
		defer a.mu.Unlock()
		switch {
		case a.members[name] != m:
		case row == nil || row.Incarnation != m.incarnation || row.Owner == vault.Owner{}:
			a.set(name, nil)
		default:
			h.later(surveyEvery, func() { h.checkLapsed(name, m) })
		}
	})
}

func (a *audiences) set(name string, m *member) {
	var was, is string
	if old := a.members[name]; old != nil {
		was = old.interests
	}
	if m == nil {
		delete(a.members, name)
	} else {
		a.members[name], is = m, m.interests
	}
	if was == is {
		return
	}
	for _, group := range decodeInterests([]byte(was)).GetGroups() {
		if c := a.groups[group]; c != nil {
			if delete(c.names, name); len(c.names) == 0 {
				delete(a.groups, group)
			}
			c.sorted = nil
		}
	}
	for _, group := range decodeInterests([]byte(is)).GetGroups() {
		if a.groups[group] == nil {
			a.groups[group] = &crowd{names: map[string]bool{}}
		}
		a.groups[group].names[name], a.groups[group].sorted = true, nil
	}
}

// Audience returns the receivers that a multicast would have now.
func (h *Host) Audience(to hosting.Audience) ([]string, error) {
	switch err := names.CheckAgent(to.Name); {
	case to.Sort == 0:
		return nil, fault.Invalid.New("the multicast has no audience")
	case to.Sort != hosting.Everyone && err != nil:
		return nil, fault.Invalid.New("cannot multicast: %v", err)
	case to.Sort == hosting.OnNode && to.Name != h.cfg.Node && h.roster.view().members[to.Name].Name == "":
		return nil, fault.UnknownNode.New("cannot multicast: no node is named %q", to.Name)
	}
	a := &h.audiences
	a.mu.Lock()
	defer a.mu.Unlock()
	if to.Sort == hosting.InGroup {
		return a.groups[to.Name].list(), nil
	}
	receivers, ok := a.listed[to]
	if !ok {
		for _, e := range h.cfg.Pages.List("") {
			if to.Sort == hosting.Everyone || to.Sort == hosting.OnNode && e.Node == to.Name || to.Sort == hosting.OfKind && e.Kind == to.Name {
				receivers = append(receivers, e.Name)
			}
		}
		if len(a.listed)%maxListed == 0 {
			a.listed = map[hosting.Audience][]string{}
		}
		a.listed[to] = receivers
	}
	return receivers, nil
}

func (c *crowd) list() []string {
	if c == nil {
		return nil
	}
	if c.sorted == nil {
		c.sorted = slices.Sorted(maps.Keys(c.names))
	}
	return c.sorted
}
