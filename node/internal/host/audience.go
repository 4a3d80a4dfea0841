package host

import (
	"maps"
	"slices"
	"sync"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/topics"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/proto/agentpb"
)

// maxListed bounds the lists of receivers that are kept between sends.
const maxListed = 256

// audiences indexes the interests in the white pages. The lists that it returns
// are sorted, and never changed.
type audiences struct {
	mu       sync.RWMutex
	members  map[string]*member // the agents that have any interests
	crowds   map[subject]*crowd
	patterns topics.Tree[*crowd]
	version  uint64                        // of patterns
	topics   map[string]*topic             // that have been published here
	listed   map[hosting.Audience][]string // the other audiences, until a name changes
}

type member struct {
	interests   string
	incarnation uint64
	durable     bool
	reachable   bool
	lapsed      bool // it is durable, and between two owners
}

// crowd is the agents that have one interest.
type crowd struct {
	amounts map[string]int
	// These are nil after a change.
	sorted    []string
	listeners []hosting.Listener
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
				h.lapse(name, old.interests, old.incarnation)
			}
		case e.Incarnation == 0 && e.Interests != "" && h.cfg.Vault != nil:
			h.lapse(name, e.Interests, 0)
		case e.Interests == "":
			h.setMember(name, nil)
		default:
			h.setMember(name, &member{e.Interests, e.Incarnation, IsDurable(e.Binding) && h.cfg.Vault != nil, e.Reachable, false})
		}
	}
}

// lapse takes an incarnation of 0 for whichever the agent's row has.
func (h *Host) lapse(name, interests string, incarnation uint64) {
	m := &member{interests: interests, incarnation: incarnation, durable: true, lapsed: true}
	h.setMember(name, m)
	h.do(func() { h.checkLapsed(name, m) })
}

// lastInterests returns those that this node last heard of for a durable agent.
func (h *Host) lastInterests(name string) string {
	if e, _ := h.cfg.Pages.Lookup(name); e.Interests != "" && (IsDurable(e.Binding) || e.Incarnation == 0) {
		return e.Interests // which the audiences may have yet to note
	}
	h.audiences.mu.RLock()
	defer h.audiences.mu.RUnlock()
	if m := h.audiences.members[name]; m != nil && m.durable {
		return m.interests
	}
	return ""
}

// checkLapsed keeps the interests of a durable agent for as long as it has a row.
func (h *Host) checkLapsed(name string, m *member) {
	h.find(name, func(row *vault.Row) {
		a := &h.audiences
		a.mu.Lock()
		defer a.mu.Unlock()
		switch {
		case a.members[name] != m:
		case row == nil || m.incarnation != 0 && row.Incarnation != m.incarnation || row.Owner == vault.Owner{}:
			h.setMember(name, nil)
		default:
			h.later(surveyEvery, func() { h.checkLapsed(name, m) })
		}
	})
}

func (h *Host) setMember(name string, m *member) {
	a := &h.audiences
	old := a.members[name]
	if old == nil && m == nil || old != nil && m != nil && *old == *m {
		return
	}
	var queues []string
	each := func(m *member, change func(subject, int)) {
		for _, i := range decodeInterests([]byte(m.interests)) {
			if change(subject{i.GetSort(), i.GetName()}, int(i.GetAmount())); i.GetSort() == agentpb.Interest_QUEUE {
				queues = append(queues, i.GetName())
			}
		}
	}
	if delete(a.members, name); old != nil {
		each(old, func(s subject, _ int) { a.remove(s, name) })
	}
	if m != nil {
		a.members[name] = m
		each(m, func(s subject, amount int) { a.add(s, name, amount) })
	}
	if len(queues) > 0 {
		h.do(func() { h.wakeAll(queues) })
	}
}

func (h *Host) wakeAll(agents []string) {
	for _, name := range agents {
		if c := h.cells.Get(name); c != nil {
			c.Wake()
		}
	}
}

func (a *audiences) add(s subject, name string, amount int) {
	c := a.crowds[s]
	if c == nil {
		c = &crowd{amounts: map[string]int{}}
		a.crowds[s] = c
	}
	if c.amounts[name], c.sorted, c.listeners = amount, nil, nil; s.sort == agentpb.Interest_PATTERN && topics.CheckPattern(s.name) == nil {
		*a.patterns.At(s.name) = c
		a.version++
	}
}

func (a *audiences) remove(s subject, name string) {
	c := a.crowds[s]
	if c == nil {
		return
	}
	delete(c.amounts, name)
	if c.sorted, c.listeners = nil, nil; len(c.amounts) == 0 {
		delete(a.crowds, s)
	}
	if s.sort == agentpb.Interest_PATTERN {
		if a.version++; len(c.amounts) == 0 {
			a.patterns.Delete(s.name)
		}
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
		return a.crowds[subject{agentpb.Interest_GROUP, to.Name}].list(), nil
	}
	receivers, ok := a.listed[to]
	if !ok {
		for _, e := range h.cfg.Pages.List("") {
			if to.Sort == hosting.OfKind && e.Kind == to.Name ||
				!h.kind(e.Kind).Relay && (to.Sort == hosting.Everyone || to.Sort == hosting.OnNode && e.Node == to.Name) {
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
		c.sorted = slices.Sorted(maps.Keys(c.amounts))
	}
	return c.sorted
}

func (a *audiences) listenersOf(queue string) []hosting.Listener {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.crowds[subject{agentpb.Interest_QUEUE, queue}]
	if c == nil {
		return nil
	}
	if c.listeners == nil {
		for _, name := range c.list() {
			c.listeners = append(c.listeners, hosting.Listener{Name: name, Credit: max(1, c.amounts[name])})
		}
	}
	return c.listeners
}
