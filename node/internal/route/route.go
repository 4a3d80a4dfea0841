// Package route is the agent behind a route. Package agent/route has its settings.
package route

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/node/internal/route/settle"
)

// Env is what the routes of one node have from it.
type Env struct {
	Funcs map[string]route.Func
	// KindOf returns the kind of an agent, or "" if the name is not known.
	KindOf func(name string) string
	// Depth returns how many messages a queue holds.
	Depth func(ctx context.Context, queue string) (int, error)
}

// Kind returns the kind of routes. The environment must be complete before one runs.
func Kind(env *Env) agent.Kind {
	return hosting.MadeBy(agent.NewKind[Route](route.Kind), func() any { return &Route{env: env} })
}

// Route holds each letter until its targets have acknowledged it.
type Route struct {
	Spec string

	Book settle.Book[note]
	// Parcel is the letter that has been taken and cannot yet be forwarded.
	Parcel *parcel
	// Keys says where the keys with outstanding letters have them, by their hashes.
	Keys map[uint64]lease
	// Turn is the index of the target to try first.
	Turn int
	// Down counts the ticks for which a target has been out of reach.
	Down    map[string]int
	Ticking bool

	Taken, Refused, Unrouted uint64
	Counts                   map[string]*count
	Audit                    []route.Record

	env    *Env   `rove:"-"`
	plan   *plan  `rove:"-"`
	depths depths `rove:"-"`
}

// note is what is kept of a letter that has been forwarded.
type note struct {
	From, Type string
	Size       int
	Key        uint64 // 0 for none
}

type parcel struct {
	Letter  hosting.Letter
	Ticket  hosting.Ticket
	Note    note
	Targets []string // those that have yet to get it
}

type lease struct {
	Target  string
	Letters int
}

// Receive implements [agent.Agent].
func (r *Route) Receive(_ *agent.Context, msg any) error {
	switch m := msg.(type) {
	case time.Duration:
		r.Ticking = false
	case agent.Response:
		r.depths.take(m)
	}
	return nil
}

// Work implements [hosting.Relay].
func (r *Route) Work(p hosting.Post) bool {
	r.follow()
	if !r.Ticking {
		r.tick(p)
	}
	if r.Parcel != nil && !r.forward(p, r.Parcel) {
		return false
	}
	if r.Parcel = nil; p.Paused() {
		return false
	}
	l := p.Peek()
	return l != nil && r.take(p, l)
}

// take deals with the oldest letter, and reports false if that has to wait.
func (r *Route) take(p hosting.Post, l *hosting.Letter) bool {
	n := note{From: l.From, Type: l.Type, Size: len(l.Data)}
	if r.plan.err == nil && !r.plan.allows(l.From) {
		r.Refused++
		r.reject(p, n, fault.Refused.New("%s is not among the senders that it allows", l.From))
		return true
	}
	targets, err := r.choose(p, l, &n)
	if err == nil {
		err = r.markWay(p.Name(), l, targets)
	}
	switch {
	case err != nil:
		r.Unrouted++
		r.reject(p, n, err)
		return true
	case len(targets) == 0:
		return false
	}
	r.Taken++
	c := parcel{*l, p.Hold(), n, targets}
	if r.Book.Open(c.Ticket); !r.forward(p, &c) {
		r.Parcel = new(c)
	}
	return true
}

func (r *Route) reject(p hosting.Post, n note, err error) {
	r.Taken++
	r.record(p, n, "", err)
	p.Done(fmt.Errorf("route %s: %w", p.Name(), err))
}

// forward reports false if the parcel must wait: for room, or for its key's earlier
// letters to leave the target that the key had before a change.
func (r *Route) forward(p hosting.Post, c *parcel) bool {
	for key := c.Note.Key; len(c.Targets) > 0; c.Targets = c.Targets[1:] {
		to, held := c.Targets[0], r.Keys[key]
		if held.Letters > 0 && held.Target != to {
			return false
		}
		number, err := p.Forward(to, &c.Letter)
		if errors.Is(err, fault.Full) {
			return false
		}
		if err != nil {
			r.Book.Open(c.Ticket)
			r.Book.Close(p, c.Ticket, blame(p, to, err))
			r.record(p, c.Note, to, err)
			continue
		}
		r.Book.Sent(to, number, c.Note, c.Ticket)
		if r.depths.add(to); key != 0 {
			r.Keys[key] = lease{to, held.Letters + 1}
		}
	}
	r.Book.Close(p, c.Ticket, nil)
	return true
}

// Outcome implements [hosting.Relay].
func (r *Route) Outcome(p hosting.Post, to string, number uint64, err error) {
	r.follow()
	n, ok := r.Book.Outcome(p, to, number, blame(p, to, err))
	if !ok {
		return
	}
	if held := r.Keys[n.Key]; held.Letters > 1 {
		r.Keys[n.Key] = lease{held.Target, held.Letters - 1}
	} else {
		delete(r.Keys, n.Key)
	}
	r.record(p, n, to, err)
}

func blame(p hosting.Post, to string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("route %s to %s: %w", p.Name(), to, err)
}
