package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/proto/flowpb"
)

// view never waits for other nodes, so it serves to find out who is at an address.
func view(_ context.Context, n *node.Node, _ url.Values) (View, error) {
	return View{n.Society(), n.Name(), membersOf(n)}, nil
}

func members(ctx context.Context, n *node.Node, _ url.Values) ([]Member, error) {
	if err := n.Sync(ctx); err != nil {
		return nil, fmt.Errorf("list the members: %w", err)
	}
	return membersOf(n), nil
}

func membersOf(n *node.Node) []Member {
	list := []Member{}
	for _, m := range n.Members() {
		list = append(list, Member{m.Name, m.Status.String(), n.Count(m.Name), m.Gossip, m.Admin, m.Links, m.Labels, m.Kinds})
	}
	return list
}

func agents(ctx context.Context, n *node.Node, q url.Values) ([]Agent, error) {
	if err := n.Sync(ctx); err != nil {
		return nil, fmt.Errorf("list the agents: %w", err)
	}
	list := []Agent{}
	for _, a := range n.Agents(q.Get("prefix")) {
		list = append(list, Agent{a.Name, a.Kind, a.Node, string(a.Status), a.Epoch, a.Durable})
	}
	return list, nil
}

func inspect(ctx context.Context, n *node.Node, q url.Values) (json.RawMessage, error) {
	return n.Inspect(ctx, q.Get("agent"))
}

func status(ctx context.Context, n *node.Node, _ url.Values) (Status, error) {
	var found node.Status
	var err error
	if panicked := contained("an aspect's", "report", func() { found, err = n.Status(ctx) }); panicked != nil {
		return Status{}, panicked
	} else if err != nil {
		return Status{}, err
	}
	u := found.Transport
	s := Status{
		Node: n.Name(), Lanes: lanesOf(n), Moves: []OpenMove{}, Aspects: map[string]json.RawMessage{}, Database: databaseOf(found.Database),
		Transport: Usage{u.Outbound, u.Inbound, u.Endpoints, u.DestinationQueues, u.Backlogs, u.Cursors, u.DeadLetters},
	}
	for _, m := range found.Moves {
		s.Moves = append(s.Moves, OpenMove{Agent: m.Agent, From: m.From, To: m.To, WaitsFor: m.WaitsFor, Began: m.Began})
	}
	for name, report := range found.Aspects {
		if s.Aspects[name], err = codec.ToJSON(report); err != nil {
			return Status{}, fmt.Errorf("the report of aspect %s: %w", name, err)
		}
	}
	return s, nil
}

func databaseOf(found node.DatabaseStatus) Database {
	d := Database{
		Source: found.Source, State: string(found.State), Strangers: found.Strangers,
		Agents: found.Agents, Commits: found.Commits, Transactions: found.Transactions, Halted: []HaltedAgent{},
	}
	if found.Err != nil {
		d.Problem = found.Err.Error()
	}
	for _, h := range found.Halted {
		d.Halted = append(d.Halted, HaltedAgent{h.Name, h.Err.Error()})
	}
	return d
}

func deadLettersRoute() route {
	return route{
		method: http.MethodGet, path: "dead-letters", id: "get-dead-letters", summary: "This node's messages that were not handled",
		params: []parameter{nodeParam, {name: "limit", typ: "integer", help: "Only so many of the newest."}},
		out:    shapeOf[[]DeadLetter](), handle: deadLetters,
	}
}

func deadLetters(_ context.Context, n *node.Node, _ http.ResponseWriter, r *http.Request) (any, error) {
	limit, err := numberIn(r.URL.Query(), "limit", math.MaxInt32, 1, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	list, all, forwarded := []DeadLetter{}, n.DeadLetters(), r.Header.Get(viaHeader) != ""
	for _, d := range all[max(0, len(all)-limit):] {
		letter := DeadLetter{n.Name(), d.ID, d.Time, d.From, d.To, d.Type, d.Err.Error(), className(d.Err), nil}
		switch msg := d.Message().(type) {
		case nil:
		case *flowpb.Envelope:
			letter.Cause = "flow " + msg.GetTrace() + ": " + letter.Cause
			letter.Body, _ = envelopeJSON(msg)
		default:
			if !d.Encrypted || !forwarded {
				letter.Body, _ = codec.ToJSON(msg) // the letter is listed without it
			}
		}
		list = append(list, letter)
	}
	return list, nil
}
