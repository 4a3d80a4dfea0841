package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strconv"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node"
)

// QueueSelection is a [node.QueueSelection] of a queue, or of a flow's stage.
type QueueSelection struct {
	Queue string `json:"queue"`
	Dead  bool   `json:"dead,omitempty"`
	ID    int64  `json:"id,omitempty"`
	Trace string `json:"trace,omitempty"`
	Skip  int    `json:"skip,omitempty"`
	Limit int    `json:"limit,omitempty"`
}

func (s QueueSelection) which() node.QueueSelection {
	return node.QueueSelection{Dead: s.Dead, ID: s.ID, Trace: s.Trace, Skip: s.Skip, Limit: s.Limit}
}

// QueuePage is some of a queue's work, and whether there is more.
type QueuePage struct {
	Messages []QueuedMessage `json:"messages"`
	More     bool            `json:"more"`
}

// QueuedMessage is a [node.QueuedMessage].
type QueuedMessage struct {
	ID           int64             `json:"id"`
	From         string            `json:"from"`
	Type         string            `json:"type"`
	Size         int               `json:"size"`
	Priority     int               `json:"priority"`
	AgeSeconds   float64           `json:"ageSeconds"`
	DelaySeconds float64           `json:"delaySeconds"`
	Failures     int               `json:"failures"`
	Cause        string            `json:"cause,omitempty"`
	Attributes   map[string]string `json:"attributes,omitempty"`
	Body         json.RawMessage   `json:"body,omitempty"`
	Trace        string            `json:"trace,omitempty"`
	Node         string            `json:"node,omitempty"`
	To           string            `json:"to,omitempty"`
	Stack        []string          `json:"stack,omitempty"`
	State        json.RawMessage   `json:"state,omitempty"`
}

func queuedOf(m node.QueuedMessage) QueuedMessage {
	out := QueuedMessage{
		ID: m.ID, From: m.From, Type: m.Type, Size: m.Size, Priority: m.Priority, AgeSeconds: m.Age.Seconds(), DelaySeconds: m.Delay.Seconds(),
		Failures: m.Failures, Cause: m.Cause, Attributes: m.Attributes, Trace: m.Trace, Node: m.Node, To: m.To, Stack: m.Stack, State: m.State,
	}
	if text, ok := m.Message.(json.RawMessage); ok && m.Trace != "" {
		out.Body = text
	} else if m.Message != nil {
		out.Body, _ = codec.ToJSON(m.Message) // it is listed without it
	}
	return out
}

type queueChange struct {
	Messages int `json:"messages"`
}

func selectionOf(q url.Values) (s QueueSelection, err error) {
	number := func(name string) int64 {
		n, bad := strconv.ParseInt(cmp.Or(q.Get(name), "0"), 10, 64)
		if bad != nil {
			err = errors.Join(err, fault.Invalid.New("%s: %.40q is not a whole number", name, q.Get(name)))
		}
		return n
	}
	dead, bad := strconv.ParseBool(cmp.Or(q.Get("dead"), "false"))
	if bad != nil {
		return s, fault.Invalid.New("dead: %.40q is neither true nor false", q.Get("dead"))
	}
	s = QueueSelection{q.Get("queue"), dead, number("id"), q.Get("trace"), int(number("skip")), int(number("limit"))}
	return s, err
}

func browseQueue(ctx context.Context, n *node.Node, q url.Values) (QueuePage, error) {
	s, err := selectionOf(q)
	if err != nil {
		return QueuePage{}, err
	}
	found, more, err := n.BrowseQueue(ctx, s.Queue, s.which())
	page := QueuePage{Messages: []QueuedMessage{}, More: more}
	for _, m := range found {
		page.Messages = append(page.Messages, queuedOf(m))
	}
	return page, err
}

func redriveQueue(ctx context.Context, n *node.Node, s QueueSelection) (queueChange, error) {
	count, err := n.RedriveQueue(ctx, s.Queue, s.which())
	return queueChange{count}, err
}

func purgeQueue(ctx context.Context, n *node.Node, s QueueSelection) (queueChange, error) {
	count, err := n.PurgeQueue(ctx, s.Queue, s.which())
	return queueChange{count}, err
}

// BrowseQueue is [node.Node.BrowseQueue].
func (c *Client) BrowseQueue(ctx context.Context, s QueueSelection) (QueuePage, error) {
	return get[QueuePage](ctx, c, "queue-browse", url.Values{
		"queue": {s.Queue}, "dead": {strconv.FormatBool(s.Dead)}, "id": {strconv.FormatInt(s.ID, 10)},
		"skip": {strconv.Itoa(s.Skip)}, "limit": {strconv.Itoa(s.Limit)}, "trace": {s.Trace},
	})
}

// RedriveQueue is [node.Node.RedriveQueue].
func (c *Client) RedriveQueue(ctx context.Context, s QueueSelection) (int, error) {
	out, err := post[queueChange](ctx, c, "queue-redrive", s)
	return out.Messages, err
}

// PurgeQueue is [node.Node.PurgeQueue].
func (c *Client) PurgeQueue(ctx context.Context, s QueueSelection) (int, error) {
	out, err := post[queueChange](ctx, c, "queue-purge", s)
	return out.Messages, err
}
