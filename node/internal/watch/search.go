package watch

import (
	"strings"

	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/whitepages"
)

// Query selects agents. Its empty fields select all.
type Query struct {
	// Text is a part of the name, in any case.
	Text       string
	Node, Kind string
	// After is the last name of the page before. Limit must be above zero.
	After string
	Limit int
}

// Listed is an entry of the white pages.
type Listed struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	Node string `json:"node"`
	// Status is running, unreachable, reserved or halted.
	Status  string `json:"status"`
	Epoch   uint64 `json:"epoch"`
	Durable bool   `json:"durable"`
}

// Matches is one page of the agents that a query selects, by name.
type Matches struct {
	// Total counts those of all pages.
	Total  int      `json:"total"`
	Agents []Listed `json:"agents"`
	// Next is the [Query.After] of the next page, if there is one.
	Next string `json:"next,omitempty"`
}

// The statuses of an agent. One that is absent has no entry, but its mail is kept.
const (
	running     = "running"
	unreachable = "unreachable"
	reserved    = "reserved"
	halted      = "halted"
	absent      = "absent"
)

// Search reads this node's white pages once, and sorts only the page.
func (o *Observer) Search(q Query) Matches {
	m, text, later := Matches{Agents: []Listed{}}, strings.ToLower(q.Text), 0
	match := func(name string) bool { return text == "" || strings.Contains(strings.ToLower(name), text) }
	byName := func(a, b Listed) int { return strings.Compare(a.Name, b.Name) }
	o.cfg.Pages.Scan(match, func(e whitepages.Entry) {
		if q.Node != "" && e.Node != q.Node || q.Kind != "" && e.Kind != q.Kind {
			return
		}
		if m.Total++; e.Name > q.After {
			later++
			m.Agents = keepBest(m.Agents, listed(e), q.Limit, byName)
		}
	})
	if later > q.Limit {
		m.Next = m.Agents[q.Limit-1].Name
	}
	return m
}

func listed(e whitepages.Entry) Listed {
	return Listed{e.Name, e.Kind, e.Node, StatusOf(e), e.Epoch, host.IsDurable(e.Binding)}
}

// StatusOf says whether an agent can take mail.
func StatusOf(e whitepages.Entry) string {
	switch {
	case !e.Reachable:
		return unreachable
	case host.IsHalted(e.Binding):
		return halted
	case e.Incarnation == 0:
		return reserved
	}
	return running
}
