package host

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/proto/agentpb"
)

// A cell is the [hosting.Host] of its agent. What the agent can wait for is in
// timers.go, requests.go, gather.go, background.go and watch.go.

// orderTimeout is how long an agent's spawn or stop of another may take.
const orderTimeout = 30 * time.Second

func (c *cell) Name() string         { return c.name }
func (c *cell) Node() string         { return c.h.cfg.Node }
func (c *cell) Flows() *flowing.Site { return c.h.cfg.Flows() }
func (c *cell) Logger() *slog.Logger { return c.h.cfg.Logger.With("agent", c.name) }

func (c *cell) Sender() string {
	if c.current == nil {
		return ""
	}
	return c.current.Channel.From
}

func (c *cell) Caller() (string, uint64) {
	if c.current == nil {
		return "", 0
	}
	h := c.current.Header()
	name := cmp.Or(h.ReplyTo, c.current.Channel.From)
	if h.Receipt { // a reply must not pass for the receipt, since the handler may yet fail
		return name, 0
	}
	return name, h.Request
}

func (c *cell) Topic() string {
	if c.current == nil {
		return ""
	}
	return c.current.Header().Topic
}

func (c *cell) Encrypted() bool { return c.current != nil && c.current.Header().Encrypted }

func (c *cell) Attribute(key string) string {
	if c.current == nil {
		return ""
	}
	return c.current.Attribute(key)
}

func (c *cell) Nodes() (nodes []string) {
	for _, m := range c.h.roster.view().open {
		nodes = append(nodes, m.Name)
	}
	return nodes
}

func (c *cell) Agents(prefix string) (found []string) {
	for _, e := range c.h.cfg.Pages.List(prefix) {
		found = append(found, e.Name)
	}
	return found
}

func (c *cell) Locate(name string) (string, bool) {
	e, ok := c.h.cfg.Pages.Lookup(name)
	return e.Node, ok
}

func (c *cell) Send(to string, msg any, o *hosting.SendOptions) error {
	if c.traced != nil {
		span, o := c.traceSend("send", to, msg, o)
		return span.End(c.ep.Send(to, msg, o != nil && o.Shared, c.h.header(o)))
	}
	return c.ep.Send(to, msg, o != nil && o.Shared, c.h.header(o))
}

// header returns nil for a message that needs none.
func (h *Host) header(o *hosting.SendOptions) *mts.Header {
	if o == nil {
		return nil
	}
	header := mts.Header{Request: o.Request, Answers: o.Answers, ReplyTo: o.ReplyTo, Receipt: o.Receipt, Encrypted: o.Encrypted, Attributes: o.Attributes}
	if o.HasTimeout {
		header.Deadline = h.after(o.Timeout)
	}
	if !o.Deadline.IsZero() {
		deadline := h.after(o.Deadline.Sub(h.cfg.Clock.Now()))
		header.Deadline = min(deadline, cmp.Or(header.Deadline, deadline))
	}
	if header.Empty() {
		return nil
	}
	return new(header)
}

// century bounds a wait, so that a time in nanoseconds cannot overflow.
const century = 100 * 365 * 24 * time.Hour

// after returns the time d from now, in Unix nanoseconds.
func (h *Host) after(d time.Duration) int64 {
	return h.cfg.Clock.Now().UnixNano() + int64(min(max(d, 0), century))
}

func (c *cell) Withdraw(to string) (messages []any) {
	for _, e := range c.ep.Withdraw(to) {
		c.Cancel(e.Header().Request)
		msg, _ := e.Payload.Value()
		messages = append(messages, msg)
	}
	return messages
}

func (c *cell) Spawn(name, kind string, o hosting.SpawnOptions) (uint64, error) {
	order, err := c.h.spawnOrder(name, kind, o)
	if err != nil {
		return 0, err
	}
	return c.order(order)
}

func (c *cell) StopAgent(name string) (uint64, error) {
	if err := names.CheckAgent(name); err != nil {
		return 0, fault.Invalid.New("stop: %v", err)
	}
	return c.order(&agentpb.Order{Verb: agentpb.Order_STOP, Agent: &agentpb.Tenant{Name: name}})
}

// order makes an ordinary request of it, so that the outcome follows a move.
func (c *cell) order(order *agentpb.Order) (uint64, error) {
	return c.Request(controlName(c.h.cfg.Node), order, &hosting.SendOptions{Timeout: orderTimeout, HasTimeout: true})
}

func (c *cell) Stop() { c.stopping = true }

// refuse returns a message whose sender was given no error to check.
func (c *cell) refuse(to string, msg any, cause error) {
	p, err := c.h.cfg.Types.Pack(msg, false)
	if err != nil {
		p = codec.Unsendable(msg)
	}
	c.ep.Return(to, c.returnNumber(), p, cause)
}

// returnNumber lets a durable agent tell a culprit from the other returned messages.
func (c *cell) returnNumber() uint64 {
	if c.durable == nil {
		return 0
	}
	return c.newWait(agentpb.Pending_TIMER).id
}
