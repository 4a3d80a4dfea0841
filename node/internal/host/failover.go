package host

import "time"

// unseenWait is how long a node that gossip has never shown is given to appear.
const unseenWait = 10 * time.Second

func (h *Host) namesChanged(names []string) {
	for _, name := range names {
		h.nameChanged(name)
	}
}

func (h *Host) nameChanged(name string) {
	e, bound := h.cfg.Pages.Lookup(name)
	if bound && !e.Reachable && e.Node != h.cfg.Node {
		if e.Move == 0 && h.roster.entries.Get(e.Node) == nil {
			h.readMembers()
		}
		if e.Move == 0 && h.roster.entries.Get(e.Node) == nil && !h.cfg.Pages.Forgotten(e.Node, e.Run) {
			h.enrolUnseen(e.Node, e.Run, 0)
		}
		if h.spec(e.Spec).GetRestart() {
			h.considerFailOver()
		}
	}
	if !h.opened {
		return
	}
	if m := h.arriving.Get(name); m != nil && m.id == e.Move {
		h.arrive(m)
	}
	if c := h.cells.Get(name); c != nil && bound && e.Node != h.cfg.Node {
		h.checkRival(c)
	}
	if r := h.reserved.Get(name); r != nil {
		h.checkWanted(r)
	}
}

// checkRival stops an agent whose name another node holds with a higher rank.
// It asks that node first, since the binding may be one that it has dropped.
func (h *Host) checkRival(c *cell) {
	e, bound := h.cfg.Pages.Lookup(c.name)
	if !bound || e.Node == h.cfg.Node || h.cells.Get(c.name) != c {
		return
	}
	h.cfg.Pages.Sync(e.Node, func(err error) {
		h.do(func() {
			now, bound := h.cfg.Pages.Lookup(c.name)
			switch {
			case !bound || h.cells.Get(c.name) != c:
			case now.Binding != e.Binding || err != nil && now.Reachable:
				h.later(10*time.Millisecond, func() { h.checkRival(c) })
			default:
				h.dismiss(c)
				h.cfg.Pages.Unbind(c.name)
				h.journal.write(nil, h.gone(&c.tenant))
			}
		})
	})
}

// heir returns the node that is to start an agent afresh. Nodes with the same
// view agree on it without talking, and a failed node's agents spread evenly.
func (h *Host) heir(t *tenant) (heir string) {
	var best uint64
	for _, m := range h.roster.view().open {
		if score := hash(m.Name, t.name); score >= best && suits(&m, t.kind.Name, t.spec) == nil {
			heir, best = m.Name, score
		}
	}
	return heir
}

func (h *Host) considerFailOver() {
	if !h.failingOver {
		h.failingOver = true
		h.do(h.failOver)
	}
}

// failOver starts this node's share of the "restart: true" agents of failed nodes.
func (h *Host) failOver() {
	h.failingOver = false
	v := h.roster.view()
	if !h.opened || h.closing.Load() || 2*len(v.live) <= len(v.members) {
		return
	}
	for _, lost := range h.roster.entries.Values() {
		if lost.Status.Live() || h.cfg.Clock.Now().Before(lost.unseen.Add(unseenWait)) {
			continue
		}
		for _, e := range h.cfg.Pages.On(lost.Name) {
			if t := h.tenantAt(e.Binding); t.spec.GetRestart() && !e.Reachable && e.Epoch > 0 && h.heir(&t) == h.cfg.Node {
				h.cfg.Logger.Info("restarting an agent of a failed node", "agent", t.name, "failed", lost.Name)
				t.failovers++
				h.takeOver(t, func() {})
			}
		}
	}
}

// takeOver starts another node's agent afresh. It is stored first: the old copy
// gives way to it for good, so this node must not forget it in a crash.
func (h *Host) takeOver(t tenant, done func()) {
	if h.cells.Get(t.name) != nil {
		done()
		return
	}
	h.journal.write(func() {
		h.startAgain(t, nil)
		done()
	}, hosted(&t))
}
