package host

import (
	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/agentpb"
)

func (c *cell) Request(to string, msg any, o *hosting.SendOptions) (uint64, error) {
	if o.Timeout <= 0 {
		return 0, fault.Invalid.New("a request to %s needs a time-out above zero", to)
	}
	if err := c.checkRoom(); err != nil {
		return 0, err
	}
	w := c.newWait(agentpb.Pending_REQUEST)
	w.to, o.Request = to, w.id
	if err := c.Send(to, msg, o); err != nil {
		return 0, err
	}
	c.addWait(w)
	c.schedule(w, c.h.after(o.Timeout))
	return w.id, nil
}

// answerFrom is answer for what may be one of the answers to a publication. Those
// that come after there were enough count as awaited.
func (c *cell) answerFrom(from string, id uint64, reply any, cause error) (awaited bool, err error) {
	if outcome, ok := reply.(*agentpb.Outcome); ok {
		reply, cause = nil, fault.Decode(outcome.GetFault())
	}
	if id&gatherBit == 0 {
		return c.answer(id, reply, cause)
	}
	if c.calls != nil {
		c.calls.gather(id, from, reply, cause)
	} else if w := c.waiting().pending.Get(id &^ gatherBit); w != nil && w.gathering != nil {
		c.gather(w, from, reply, cause)
	}
	return true, nil
}

// answer ends a request, and reports whether anyone waited and how its handler did.
func (c *cell) answer(id uint64, reply any, cause error) (awaited bool, err error) {
	if c.calls != nil {
		return c.calls.end(id, reply, cause) || c.answerActor(id, reply, cause), nil
	}
	if w := c.waiting().pending.Get(id); w == nil || w.sort != agentpb.Pending_REQUEST {
		return false, nil
	}
	c.Cancel(id)
	response := agent.Response{ID: agent.ID(id), Message: reply, Err: asTimeout(cause)}
	if c.current == nil {
		c.tell(response)
		return true, nil
	}
	return true, c.invoke(response)
}

// asTimeout gives a request one error for being late, whichever end noticed first.
func asTimeout(err error) error {
	if fault.ClassOf(err) == fault.Expired {
		return fault.Timeout.New("no reply in time: %v", err)
	}
	return err
}

func (c *cell) Flush() uint64 {
	w := c.newWait(agentpb.Pending_FLUSH)
	if w.err = c.checkRoom(); w.err != nil {
		w.sort = agentpb.Pending_WORK // that has failed, so it does not wait its turn
		c.addWait(w)
		c.schedule(w, 0)
		return w.id
	}
	w.marks = c.ep.Marks()
	c.addWait(w)
	return w.id
}

// takeFlush ends the oldest flush if it is over. No later one can be over first.
func (c *cell) takeFlush() bool {
	flushes := c.waits.flushes
	if len(flushes) == 0 || !c.mayEnd(flushes[0]) || !c.ep.Passed(flushes[0].marks) {
		return false
	}
	if r, ok := c.ep.Returned(); ok { // what failed comes before the flush's end
		c.takeReturned(r)
	} else {
		c.finish(flushes[0])
	}
	return true
}
