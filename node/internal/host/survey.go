package host

import (
	"slices"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/node/internal/vault"
)

const (
	surveyEvery = time.Second
	// silentAfter is when an owner that has stopped beating is taken to be dead.
	silentAfter = 5 * surveyEvery / 2
	// absentWait is how long an owner on which gossip has no verdict is given to
	// appear and take its rows back, as when a whole society starts again.
	absentWait = 5 * time.Second
	// heirWait is when any node takes a row, since its heir may not reach the database.
	heirWait = 15 * time.Second
	maxDue   = 4096
	// After a claim has failed, a node looks through its own rows now and then.
	doubtSurveys, doubtEvery = 32, 8
	// So it does while a node that it cannot hear is at work.
	auditEvery = 4
	checksEach = 64
	// dueWait is heirWait for an agent that is put away and due.
	dueWait                    = 3 * time.Second
	maxHomeless, complainEvery = 100, 60
)

// survey looks, every second, for rows whose owner is gone and for agents that
// are put away and due. Each node takes its share of them. It is the control
// agent's own.
//
// Any node could safely take any row, since a claim fences the old owner. The
// rules only keep the two sides of a partition from taking rows back and forth:
// an owner that gossip has lost, and that still beats, yields only to a larger side.
type survey struct {
	h       *Host
	timer   clock.Timer
	running bool
	again   bool
	owns    bool // this run had rows at the last survey
	claimed bool // or may have taken some since
	missed  map[vault.Owner]time.Time
	// doubts is for how many more surveys a claim that seemed to fail may yet be granted.
	doubts           int
	beat             bool                 // in the present survey
	passedOver       map[uint64]time.Time // since when each has been due
	homeless, noting []Halt               // at the last survey, and at this
	count            int
}

func (s *survey) run() {
	h := s.h
	if s.again = s.running; s.running || !h.db.checked || h.closing.Load() {
		return
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	if !h.db.ready() {
		s.finish()
		return
	}
	live := h.roster.view().live
	q := vault.Query{Side: vault.Side{Nodes: len(live), First: live[0].Name}, Due: h.after(surveyEvery), Limit: maxDue + len(s.passedOver)}
	if s.beat = s.owns || s.claimed; s.beat {
		q.Beat = h.owner()
	}
	s.running, s.claimed = true, false
	var found vault.Survey
	h.db.call(surveying, func() (err error) {
		found, err = h.cfg.Vault.Survey(q)
		return err
	}, func() { s.act(&found) })
}

func (s *survey) act(found *vault.Survey) {
	h := s.h
	all := join(func() {
		s.homeless, s.noting = s.noting, nil
		s.checkReservations()
		s.finish()
	})
	missed := map[vault.Owner]time.Time{}
	owned, rivalled := s.beat, false
	s.owns = slices.ContainsFunc(found.Owners, func(p vault.Presence) bool { return p.Owner == h.owner() })
	uncovered := s.disregard(found.Owners)
	for _, p := range found.Owners {
		if m := h.roster.view().members[p.Node]; m.Run == p.Run && m.Status.Live() {
			continue
		}
		since, known := s.missed[p.Owner]
		if !known {
			since = h.cfg.Clock.Now()
		}
		missed[p.Owner], rivalled = since, rivalled || p.Silence < silentAfter
		if gone := s.gone(&p, since); gone || !known || uncovered {
			s.inherit(p.Owner, gone, h.cfg.Clock.Now().Sub(since) > heirWait, all.add())
		}
	}
	if s.doubts > 0 {
		if s.doubts--; s.doubts%doubtEvery == 0 && s.owns {
			s.inherit(h.owner(), true, false, all.add())
		}
	}
	s.missed = missed
	if s.count++; owned && !s.owns || rivalled && s.owns && s.count%auditEvery == 0 {
		s.audit(all.add())
	}
	s.wake(found.Due)
	all.start()
}

// disregard hides the durable bindings of failed nodes that have no rows left.
// They would come to light again when their agents stop or are put away.
func (s *survey) disregard(owners []vault.Presence) (news bool) {
	for _, e := range s.h.roster.entries.All() {
		rank := uint64(durableRank)
		if slices.ContainsFunc(owners, func(p vault.Presence) bool { return p.Node == e.Name }) {
			rank = 0
		}
		news = s.h.cfg.Pages.Disregard(e.Name, e.Run, rank) || news
	}
	return news
}

func (s *survey) finish() {
	h := s.h
	if h.db.unsure.Swap(false) {
		h.transport.AllNamesChanged()
	}
	wait := surveyEvery
	if s.again {
		wait /= 20
	}
	s.running, s.timer = false, h.later(wait, s.run)
}

// gone reports whether the rows of an owner that is not live may be taken.
func (s *survey) gone(p *vault.Presence, since time.Time) bool {
	h := s.h
	if p.Node == h.cfg.Node {
		return p.Run < h.cfg.Run
	}
	e := h.roster.entries.Get(p.Node)
	judged := e != nil && e.Run >= p.Run && e.unseen.IsZero() && !e.Status.Live()
	if judged && e.Status == cluster.Left {
		return true
	}
	live := h.roster.view().live
	larger := p.Side.Nodes > 0 && (len(live) > p.Side.Nodes || len(live) == p.Side.Nodes && live[0].Name < p.Side.First)
	return (judged || h.cfg.Clock.Now().Sub(since) >= absentWait) && (larger || p.Silence >= silentAfter)
}

func (s *survey) list(owner vault.Owner, then func([]vault.Head)) {
	var heads []vault.Head
	s.h.db.call(surveying, func() (err error) {
		heads, err = s.h.cfg.Vault.List(owner)
		return err
	}, func() { then(heads) })
}

// audit ends the copies whose rows have been taken. An idle one on the far side of
// a partition has no commit and no gossip by which to find that out.
func (s *survey) audit(done func()) {
	h := s.h
	cells := slices.DeleteFunc(h.cells.Values(), func(c *cell) bool { return c.durable == nil })
	s.list(h.owner(), func(heads []vault.Head) {
		defer done()
		own := make(map[uint64]bool, len(heads))
		for i := range heads {
			own[heads[i].Incarnation] = true
		}
		for _, c := range cells {
			if !own[c.ep.Incarnation()] && c.operation == nil {
				c.post(func() {
					if c.phase == running {
						c.abandon()
					}
				})
			}
		}
	})
}

// checkReservations ends, a few at a time, those for agents that have stopped.
func (s *survey) checkReservations() {
	h := s.h
	waiting := slices.DeleteFunc(h.reserved.Values(), func(r *reservation) bool { return r.why != stored || h.claims.pursuits.Get(r.name) != nil })
	for i := range min(len(waiting), checksEach) {
		r := waiting[(s.count*checksEach+i)%len(waiting)]
		h.find(r.name, func(row *vault.Row) {
			if h.reserved.Get(r.name) == r && h.claims.pursuits.Get(r.name) == nil && (row == nil || row.Owner == vault.Owner{}) {
				h.unreserve(r.name)
			}
		})
	}
}
