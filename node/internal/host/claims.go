package host

import (
	"bytes"
	"strconv"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/table"
	"github.com/rove-agents/rove/node/internal/vault"
)

// maxClaims is how many rows one transaction takes.
const maxClaims = 512

// lateClaim is how long after it seemed to fail a claim may still land. If it creates
// a row, only that row's presence keeps it from creating the same agent again.
const lateClaim = 20 * time.Second

// claims is the rows that this node is trying to take. It is the control agent's own.
type claims struct {
	queue    []claim
	busy     bool
	repeated bool // the batch whose results are being passed on
	pursuits table.Table[string, *pursuit]
}

type claim struct {
	vault.Claim
	done func(*vault.Claimed)
}

// pursuit is one attempt to take a row and run its agent. A name has one at a time.
type pursuit struct {
	name  string
	claim vault.Claim
	// A value that has been restored from state, which the row is expected to have.
	value any
	state []byte
	recovery
	// done may be nil. Without an error the agent runs here. The head is what is
	// known of the row, and zero if there is none.
	done func(vault.Head, error)
	next []*pursuit
}

var errOwned = fault.NameTaken.New("the database has an agent of that name")

func (h *Host) owner() vault.Owner { return vault.Owner{Node: h.cfg.Node, Run: h.cfg.Run} }

// pursuitName gives the row of a stopped agent a name that no agent can have.
func pursuitName(head *vault.Head) string {
	if head.Ended {
		return names.System + strconv.FormatUint(head.Incarnation, 16)
	}
	return head.Name
}

func (h *Host) claim(c vault.Claim, done func(*vault.Claimed)) {
	if h.claims.queue = append(h.claims.queue, claim{c, done}); !h.claims.busy {
		h.claims.busy = true
		h.do(h.flushClaims)
	}
}

func (h *Host) flushClaims() {
	cs := &h.claims
	if cs.busy = len(cs.queue) > 0; !cs.busy {
		cs.queue = nil
		return
	}
	h.db.whenReady(func() {
		n := min(len(cs.queue), maxClaims)
		batch, asked := cs.queue[:n:n], make([]vault.Claim, n)
		cs.queue = cs.queue[n:]
		for i := range batch {
			asked[i] = batch[i].Claim
		}
		var results []vault.Claimed
		tries := 0
		h.db.call(claiming, func() (err error) {
			tries++
			results, err = h.cfg.Vault.Claim(h.owner(), asked)
			return err
		}, func() {
			if h.survey.claimed, cs.repeated = true, tries > 1; cs.repeated {
				h.survey.doubts = doubtSurveys
			}
			for i := range batch {
				batch[i].done(&results[i])
			}
			clear(batch)
			h.flushClaims()
		})
	})
}

func (h *Host) pursue(p *pursuit) {
	c := h.cells.Get(p.name)
	switch other := h.claims.pursuits.Get(p.name); {
	case other != nil:
		other.next = append(other.next, p)
	case h.closing.Load():
		h.endPursuit(p, vault.Head{}, h.errClosed())
	case c != nil && c.durable != nil:
		h.endPursuit(p, vault.Head{Incarnation: c.ep.Incarnation(), Owner: h.owner()}, errOwned)
	case h.remnants.Get(p.claim.Incarnation) != nil:
		h.endPursuit(p, vault.Head{}, errOwned)
	default:
		h.claims.pursuits.Put(p.name, p)
		h.claim(p.claim, func(r *vault.Claimed) {
			if h.claims.repeated && p.claim.Seed != nil {
				p.keepUntil = h.after(lateClaim)
			}
			if r.Granted {
				h.resume(p, &r.Row)
			} else {
				h.endPursuit(p, r.Head, errOwned)
			}
		})
	}
}

// guardRow makes pursuits of a name that has none wait, until release is called.
func (h *Host) guardRow(name string) (release func()) {
	guard := &pursuit{name: name}
	h.claims.pursuits.Put(name, guard)
	return func() { h.endPursuit(guard, vault.Head{}, nil) }
}

func (h *Host) endPursuit(p *pursuit, head vault.Head, err error) {
	if h.claims.pursuits.Get(p.name) == p {
		h.claims.pursuits.Delete(p.name)
	}
	if value := p.value; value != nil {
		h.cfg.Runtime.Background(func() { h.releaseValue(p.name, value) })
	}
	if p.done != nil {
		p.done(head, err)
	}
	for _, next := range p.next {
		h.pursue(next)
	}
}

func (h *Host) tenantIn(head *vault.Head) tenant {
	return tenant{head.Name, h.kind(head.Kind), h.spec(string(head.Spec)), head.Epoch, durableRank, 0}
}

// resume runs on the new cell, so that a slow Restore holds up nothing else.
func (h *Host) resume(p *pursuit, row *vault.Row) {
	t := h.tenantIn(&row.Head)
	if e, bound := h.cfg.Pages.Lookup(t.name); bound {
		t.failovers = max(t.failovers, e.Failovers)
		if !e.Reachable && !row.Ended { // that binding may be disregarded before a slow Restore is done
			h.awaitOwner(t)
		}
	}
	c := h.newCell(t)
	c.durable = &durable{recovery: p.recovery, idle: t.spec.GetIdle()}
	var value any
	if bytes.Equal(p.state, row.State) {
		value, p.value = p.value, nil
	}
	c.post(func() {
		err, wish := errRestoreExited, false
		defer h.do(func() {
			err := h.resumed(c, row.Ended, wish, err)
			if err == nil && !row.Ended {
				h.reportResumed(c, p)
			}
			h.endPursuit(p, row.Head, err)
		})
		err = c.resume(row, value)
		wish = c.nextNode != ""
	})
}

func (h *Host) resumed(c *cell, ended, wish bool, err error) error {
	switch {
	case err != nil:
		c.post(c.discard)
		err = fault.Refused.New("it is halted on %s, and its stored state is untouched: %v", h.cfg.Node, err)
		if h.complain("cannot resume a durable agent; its mail waits", "agent", c.name, "error", err); !ended {
			h.reserve(c.tenant, halted, err)
		}
	case h.closing.Load():
		c.post(c.depart)
		err = h.errClosed()
	case ended:
		h.remnants.Put(c.ep.Incarnation(), c)
		c.post(func() {
			c.phase, c.durable.fate, c.durable.rowEnded = lingering, vault.End, true
			c.ep.Thaw()
		})
	default:
		if old := h.cells.Get(c.name); old != nil {
			h.journal.write(nil, unhosted(c.name))
		}
		c.post(func() {
			c.run()
			c.watchIdleness()
		})
		h.install(c)
		if h.checkRival(c); wish {
			h.fetchWish(c)
		}
	}
	return err
}
