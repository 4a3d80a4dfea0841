package agent

import (
	"context"
	"log/slog"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
)

// Context is how an agent acts. None of its methods blocks. It may be used only
// inside Receive: from other goroutines, use [Context.Go] or the node itself.
type Context hosting.Context

func (c *Context) at() hosting.Host { return hosting.HostOf((*hosting.Context)(c)) }

// Name returns the agent's name.
func (c *Context) Name() string { return c.at().Name() }

// Node returns the name of the node that the agent is on.
func (c *Context) Node() string { return c.at().Node() }

// Sender returns who sent the present message: an agent's name, or "@" and a
// node's name for a caller outside any agent. It is "" for a timer's message
// and for the platform's.
func (c *Context) Sender() string { return c.at().Sender() }

// Attribute returns an [Attribute] of the present message, or "".
func (c *Context) Attribute(key string) string { return c.at().Attribute(key) }

// Logger returns the node's logger, with the agent's name bound.
func (c *Context) Logger() *slog.Logger { return c.at().Logger() }

// TraceContext returns a context that never ends. If the node traces, it has the
// span of the present message, as the parent of the handler's own spans and calls.
func (c *Context) TraceContext() context.Context { return c.at().TraceContext() }

// Nodes returns, sorted, the nodes that are alive and not draining.
func (c *Context) Nodes() []string { return c.at().Nodes() }

// Agents returns, sorted, the names that begin with prefix, as this node knows them.
func (c *Context) Agents(prefix string) []string { return c.at().Agents(prefix) }

// Locate returns the node that an agent is on, as this node knows it.
func (c *Context) Locate(name string) (node string, ok bool) { return c.at().Locate(name) }

// Send queues a message. After nil it is handled once and in order, wherever the
// receiver is or goes, or comes back as [Undeliverable]. After an error, such as
// [ErrFull], it was not sent.
//
// An agent that sends faster than its receivers handle is paused between two of
// its own messages, until they catch up.
func (c *Context) Send(to string, msg any, options ...SendOption) error {
	if len(options) == 0 {
		return c.at().Send(to, msg, nil)
	}
	return c.at().Send(to, msg, sendOptions(hosting.SendOptions{}, options))
}

func sendOptions(o hosting.SendOptions, options []SendOption) *hosting.SendOptions {
	for _, option := range options {
		option(&o)
	}
	return &o
}

// Reply sends msg to whoever sent the present message. If that was a request,
// msg is its answer.
func (c *Context) Reply(msg any) error { return c.ReplyTo(c.Caller(), msg) }

// Caller returns where a reply to the present message goes, for [Context.ReplyTo].
func (c *Context) Caller() Caller {
	name, request := c.at().Caller()
	return Caller{name, ID(request), c.at().Encrypted()}
}

// ReplyTo is [Context.Reply] for an earlier message.
func (c *Context) ReplyTo(caller Caller, msg any) error {
	switch {
	case caller.Name == "":
		return fault.Invalid.New("there is nobody to reply to: the message came from a timer or the platform")
	case caller.Request == 0 && !caller.Encrypted:
		return c.at().Send(caller.Name, msg, nil)
	}
	return c.at().Send(caller.Name, msg, &hosting.SendOptions{Answers: uint64(caller.Request), Encrypted: caller.Encrypted})
}

// Request sends a message whose reply arrives as a [Response]. If the message
// fails, or no reply comes within timeout, the Response has the error.
func (c *Context) Request(to string, msg any, timeout time.Duration, options ...SendOption) (ID, error) {
	id, err := c.at().Request(to, msg, sendOptions(hosting.SendOptions{Timeout: timeout, HasTimeout: true}, options))
	return ID(id), err
}

// Flush asks for a [Response] once every message that the agent has sent so far
// has been handled or has come back.
func (c *Context) Flush() ID { return ID(c.at().Flush()) }

// Withdraw takes back, and returns in order, the agent's messages to a receiver
// that have never been transmitted. None of them will be handled, and those that
// were requests are cancelled.
func (c *Context) Withdraw(to string) []any { return c.at().Withdraw(to) }

// After hands msg to the agent once d has passed, on whichever node it then is.
// A message that Send would refuse comes back as [Undeliverable] at once.
func (c *Context) After(d time.Duration, msg any) ID { return ID(c.at().After(d, msg)) }

// Go runs slow work in the background; its result arrives as a [Response], and a
// panic as [ErrHandlerFailed]. The work must not touch the agent or its Context.
// If the agent stops or moves first, the work's context is cancelled, and after
// a move the Response has [ErrInterrupted]. So it has for a [Durable] agent whose
// work a crash, a fail-over or a panic cut short.
func (c *Context) Go(work func(ctx context.Context) (any, error)) ID { return ID(c.at().Go(work)) }

// Cancel ends a timer or anything else with an ID, and reports whether it was
// still pending. Nothing more arrives for it, even if it had fallen due.
func (c *Context) Cancel(id ID) bool { return c.at().Cancel(uint64(id)) }

// Spawn starts another agent, on this node unless [On] says otherwise. Mail can
// be sent to it at once. A [Response] says whether it started.
func (c *Context) Spawn(name, kind string, options ...SpawnOption) (ID, error) {
	var o hosting.SpawnOptions
	for _, option := range options {
		option(&o)
	}
	id, err := c.at().Spawn(name, kind, o)
	return ID(id), err
}

// Stop ends the agent after the present message. Mail in its mailbox returns
// with [ErrStopped]; what it has sent is still delivered.
func (c *Context) Stop() { c.at().Stop() }

// StopAgent stops an agent on any node, ahead of any mail that waits for it. A
// [Response] says when it has stopped.
func (c *Context) StopAgent(name string) (ID, error) {
	id, err := c.at().StopAgent(name)
	return ID(id), err
}

// MoveTo moves the agent to a node, with its state, mail, timers, requests and
// watches. It goes on handling messages here while the move is arranged; then
// [Moved] or [MoveFailed] arrives. Nothing does if it is there already. Of
// several calls during one move, the last counts, after that move.
func (c *Context) MoveTo(node string) { c.at().MoveTo(node) }

// Watch asks for [Terminated], [Unreachable] and [Reachable] about an agent on
// any node. Its moves are not reported.
func (c *Context) Watch(name string) { c.at().Watch(name) }

// Unwatch ends a watch. Nothing more arrives for it.
func (c *Context) Unwatch(name string) { c.at().Unwatch(name) }
