package stream

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/mts"
)

// logEvery is the least time between two warnings of one kind about one node.
const logEvery = 30 * time.Second

// refusal is a failure that somebody has to mend, where others are the network's.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

func isRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

// throttle spaces warnings. The zero value allows one.
type throttle struct{ last atomic.Pointer[time.Time] }

func (t *throttle) allow() bool {
	last := t.last.Load()
	return (last == nil || time.Since(*last) >= logEvery) && t.last.CompareAndSwap(last, new(time.Now()))
}

// failed notes why a connection between two nodes that know each other came to nothing.
func (p *peer) failed(err error) {
	p.problem.Store(new(err.Error()))
	if isRefusal(err) && p.link.ctx.Err() == nil && p.refusals.allow() {
		p.link.env.Logger.Warn("no connection with a node", "peer", p.node, "error", err)
	} else {
		p.link.env.Logger.Debug("no connection with a node", "peer", p.node, "error", err)
	}
}

func (p *peer) Report() mts.PeerReport {
	r := mts.PeerReport{Written: p.traffic.written.Load(), Read: p.traffic.read.Load()}
	if c := p.conn.Load(); c != nil {
		r.Streams = slices.Clone(c.streamNames)
	} else if problem := p.problem.Load(); problem != nil {
		r.Problem = *problem
	}
	return r
}
