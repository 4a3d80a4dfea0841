package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/table"
	"github.com/rove-agents/rove/proto/agentpb"
)

// lane is one series of calls to the vault. Each has its own trouble, since on a
// full disk reading still works.
type lane uint8

const (
	opening lane = iota
	committing
	claiming
	surveying
	reading
	lanes
)

// database is the node's standing with the vault. It is the control agent's own,
// but for what is atomic or under the lock.
type database struct {
	h       *Host
	wanted  bool
	id      uint64 // 0 until it is open
	checked bool   // the peers have been asked for theirs
	peers   table.Table[string, peerDatabase]
	waiting []func() bool // each reports whether it is done

	// unsure is set until the node has learnt which durable agents there are.
	unsure atomic.Bool
	away   atomic.Bool // commits are failing
	closed atomic.Bool

	mu       sync.Mutex
	troubles [lanes]error
}

// peerDatabase is what one run of a peer has answered.
type peerDatabase struct {
	run         uint64
	same, other bool // neither, if it has none
}

func retryAfter(failures int) time.Duration {
	return min(20*time.Millisecond<<min(failures, 6), time.Second)
}

// note records how a call went, and logs only that trouble begins and ends.
func (db *database) note(l lane, err error) {
	db.mu.Lock()
	before := cmp.Or(db.troubles[:]...)
	db.troubles[l] = err
	after := cmp.Or(db.troubles[:]...)
	db.mu.Unlock()
	switch {
	case db.closed.Load():
	case before == nil && after != nil:
		db.h.cfg.Logger.Warn("cannot use the database; durable agents wait", "error", after)
		db.h.report(News{Kind: DatabaseAway, Err: after})
	case before != nil && after == nil:
		db.h.cfg.Logger.Info("the database is back")
		db.h.report(News{Kind: DatabaseBack})
	}
}

// call repeats work, off the control agent, until it succeeds or the node closes.
func (db *database) call(l lane, work func() error, then func()) {
	failures := 0
	var try func()
	try = func() {
		if db.closed.Load() {
			return
		}
		db.h.offControl(work, func(err error) {
			if db.note(l, err); err == nil {
				then()
			} else {
				db.h.later(retryAfter(failures), try)
				failures++
			}
			db.changed()
		})
	}
	try()
}

// refusal returns why durable work cannot be done now, as far as is known.
func (db *database) refusal() error {
	if db.h.cfg.Vault == nil && db.wanted {
		return fault.Refused.New("node %s has neither a data folder nor a database", db.h.cfg.Node)
	}
	db.mu.Lock()
	err := cmp.Or(db.troubles[:]...)
	db.mu.Unlock()
	if err != nil {
		return fault.Unreachable.New("node %s cannot use the database: %v", db.h.cfg.Node, err)
	}
	return db.outvoted()
}

// explain adds to a time-out what is wrong with the database, if anything.
func (db *database) explain(err error) error {
	if cause := db.refusal(); cause != nil && errors.Is(err, fault.Timeout) && !strings.Contains(err.Error(), cause.Error()) {
		return fmt.Errorf("%w; %v", err, cause)
	}
	return err
}

// outvoted lets a society work on beside one stray node, and stops the stray.
func (db *database) outvoted() error {
	same := 1
	var others []string
	for _, m := range db.h.roster.view().live {
		if p := db.peers.Get(m.Name); p.run == m.Run && p.same {
			same++
		} else if p.run == m.Run && p.other {
			others = append(others, m.Name)
		}
	}
	if len(others) < same {
		return nil
	}
	return fault.Refused.New("node %s has another database than %s; give them one data folder, or one PostgreSQL database",
		db.h.cfg.Node, strings.Join(others, ", "))
}

func (db *database) isStranger(node string) bool {
	if node == db.h.cfg.Node {
		return db.h.cfg.Vault == nil
	}
	p := db.peers.Get(node)
	return p.run != 0 && p.run == db.h.roster.view().members[node].Run && !p.same
}

func (db *database) ready() bool { return db.checked && db.outvoted() == nil }

// await opens the database, and calls done now and after each change until it
// reports true.
func (db *database) await(done func() bool) {
	if db.open(); !done() {
		db.waiting = append(db.waiting, done)
	}
}

func (db *database) changed() {
	waiting := db.waiting
	db.waiting = nil
	db.waiting = append(slices.DeleteFunc(waiting, func(done func() bool) bool { return done() }), db.waiting...)
}

// whenReady calls then once this node may take rows.
func (db *database) whenReady(then func()) {
	db.await(func() bool {
		if !db.ready() {
			return false
		}
		then()
		return true
	})
}

// ifReady is whenReady for a caller who would rather hear what is wrong than wait.
func (db *database) ifReady(then func(error)) {
	db.await(func() bool {
		err := db.refusal()
		if err == nil && !db.checked {
			return false
		}
		then(err)
		return true
	})
}

func (db *database) open() {
	h := db.h
	if db.wanted {
		return
	}
	if db.wanted = true; h.cfg.Vault == nil {
		return
	}
	var id uint64
	db.call(opening, func() (err error) {
		id, err = h.cfg.Vault.Open()
		return err
	}, func() {
		db.id = id
		all := join(func() {
			db.checked = true
			db.changed()
			h.survey.run()
		})
		for _, m := range h.roster.view().live {
			db.compare(m.Name, all.add())
		}
		all.start()
	})
}

// compare asks a peer whether it has this database. That also makes the peer open
// its own, so that it is ready to take this node's agents over.
func (db *database) compare(node string, done func()) {
	h := db.h
	m := h.roster.view().members[node]
	if db.id == 0 || node == h.cfg.Node || !m.Status.Live() || h.closing.Load() {
		done()
		return
	}
	order := &agentpb.Order{Verb: agentpb.Order_CONFIRM_DATABASE, Node: h.cfg.Node, Database: db.id}
	h.ask(node, order, h.cfg.Clock.Now().Add(pollTimeout), func(err error) {
		defer done()
		p := peerDatabase{run: m.Run, same: err == nil, other: errors.Is(err, fault.Invalid)}
		if !p.same && !p.other && !errors.Is(err, fault.Refused) {
			h.later(pollTimeout, func() { db.compare(node, func() {}) })
			return
		}
		if p.other && db.peers.Get(node) != p {
			h.cfg.Logger.Error("a node has another database, and shares no durable work with this one", "peer", node)
		}
		db.peers.Put(node, p)
		db.changed()
	})
}

// confirm is this node's answer to compare.
func (db *database) confirm(j *job) {
	if db.h.cfg.Vault == nil {
		j.finish(fault.Refused.New("node %s has no database", db.h.cfg.Node))
		return
	}
	db.await(func() bool {
		if db.id == j.order.GetDatabase() {
			j.finish(nil)
		} else if db.id != 0 {
			j.finish(fault.Invalid.New("node %s has another database", db.h.cfg.Node))
		}
		return j.done == nil
	})
}
