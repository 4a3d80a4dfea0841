package host

import (
	"errors"
	"runtime/debug"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/mts"
)

// These hand one message to a cell's agent, and say what became of it.

func (c *cell) takeNotice() {
	notice := c.notices[0]
	if c.notices = c.notices[1:]; len(c.notices) == 0 {
		c.notices = nil
	}
	c.started = true
	c.tell(notice)
}

func (c *cell) takeReturned(r mts.Returned) {
	if r.Tracked() && c.relay != nil {
		c.relay.guard(func() { c.relay.relay.Outcome(c.relay, r.To, r.Envelope.Seq, r.Err) })
		return
	}
	c.about(occasion{number: r.Envelope.Seq, text: r.To})
	if h := r.Envelope.Header(); h.Request != 0 && h.ReplyTo == "" {
		_, _ = c.answerFrom(r.To, h.Request, nil, r.Err) // if nobody waits, a time-out has said it already
		return
	}
	if h := r.Envelope.Header(); h.Request != 0 {
		c.failCaller(h.ReplyTo, h.Request, r.Err)
	}
	var msg any
	if !r.Envelope.Withdrawn() {
		msg, _ = r.Envelope.Payload.Value() // nil if this build cannot read what another sent
	}
	c.tell(agent.Undeliverable{To: r.To, Message: msg, Err: r.Err})
}

func (c *cell) takeMail() bool {
	if ws := c.waits; ws != nil && len(ws.interests.queues) > 0 {
		return c.takeWork(&ws.interests.listening)
	}
	e := c.ep.Next()
	return e != nil && c.takeEnvelope(e)
}

// takeEnvelope handles the oldest message, and returns true.
func (c *cell) takeEnvelope(e *mts.Envelope) bool {
	c.current = e
	err := c.handle(e)
	c.current = nil
	if err != nil && e.Header().Encrypted {
		err = c.discreet(err)
	}
	receipt := e.Header().Receipt
	if c.ep.Done(err); receipt {
		c.ep.Acknowledge()
	}
	return true
}

func (c *cell) handle(e *mts.Envelope) error {
	if e.Withdrawn() {
		return nil
	}
	h := e.Header()
	if h.Dropped != 0 {
		c.tell(agent.Dropped{Count: int(h.Dropped)})
	}
	if c.expired(h.Deadline) {
		return fault.Expired.New("its deadline passed before %s came to it", c.name)
	}
	msg, err := e.Payload.Value()
	if err != nil {
		err = fault.ClassOf(err).New("%s on node %s: %v", c.name, c.h.cfg.Node, err)
	}
	if h.Answers != 0 {
		awaited, failure := c.answerFrom(e.Channel.From, h.Answers, msg, err)
		if !awaited {
			return fault.Expired.New("%s no longer waits for this reply", c.name)
		}
		return errors.Join(err, failure)
	}
	if err != nil {
		return err
	}
	return c.invoke(msg)
}

func (c *cell) expired(deadline int64) bool {
	return deadline != 0 && deadline <= c.h.cfg.Clock.Now().UnixNano()
}

// discreet keeps an error's text, which may quote an encrypted message, off plain links.
func (c *cell) discreet(err error) error {
	if c.h.transport.AlwaysEncrypts() {
		return err
	}
	c.h.complain("a message that required encryption failed", "agent", c.name, "error", err)
	class := fault.ClassOf(err)
	return class.New("%s: %v; the cause is in the log of node %s, which has a link that does not encrypt", c.name, class, c.h.cfg.Node)
}

// tell hands the agent a message that has no sender to return to.
func (c *cell) tell(msg any) {
	if err := c.invoke(msg); err != nil {
		c.h.complain("a handler failed", "agent", c.name, "error", err)
	}
}

func (c *cell) invoke(msg any) (err error) {
	if c.traced != nil && c.traced.handler.Load() == nil {
		return c.invokeTraced(msg)
	}
	if c.durable != nil {
		return c.invokeDurably(msg)
	}
	defer func() {
		if r := recover(); r != nil {
			err = c.panicked(msg, r)
		}
	}()
	if err := c.agent.Receive((*agent.Context)(&c.context), msg); err != nil {
		if c.calls != nil {
			return err
		}
		return fault.HandlerFailed.New("%s failed to handle %T: %v", c.name, msg, err)
	}
	return nil
}

func (c *cell) panicked(msg, value any) error {
	if c.calls != nil {
		panic(value) // a fault of Rove's own, after which the node cannot be trusted
	}
	c.h.complain("a handler panicked", "agent", c.name, "panic", value, "stack", string(debug.Stack()))
	switch msg.(type) {
	case agent.Started, agent.Stopping:
	default:
		if c.kind.RestartOnPanic {
			c.startOver()
		}
	}
	return fault.HandlerFailed.New("%s panicked on %T: %v", c.name, msg, value)
}
