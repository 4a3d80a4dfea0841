package watch

import (
	"context"
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/node/internal/host"
)

// maxListed bounds each list of an agent's details.
const maxListed = 50

// Details is what an agent is doing and waiting for.
type Details struct {
	// Its status can also be absent: it has yet to start, or is put away.
	Listed
	// Problem is why it does not run.
	Problem string `json:"problem,omitempty"`
	// Types are those of the messages that its kind lists.
	Types []string `json:"types"`
	// Backlog is how many messages are in its mailbox, and Handled how many it has finished on this node.
	Backlog int    `json:"backlog"`
	Handled uint64 `json:"handled"`
	// Paused says that it takes no mail, because of what it has sent.
	Paused     bool `json:"paused"`
	Committing bool `json:"committing"`
	// Database is what is wrong with that of a durable agent.
	Database string `json:"database,omitempty"`
	// With Handling, its timers, requests and background work are not known.
	Handling     *Handling     `json:"handling,omitempty"`
	Move         *OpenMove     `json:"move,omitempty"`
	Out          []Channel     `json:"out"`
	In           []Channel     `json:"in"`
	Timers       []Timer       `json:"timers"`
	Requests     []OpenRequest `json:"requests"`
	TimerCount   int           `json:"timerCount"`
	RequestCount int           `json:"requestCount"`
	Background   int           `json:"background"`
	// Moves are those that the live nodes remember, oldest first.
	Moves []PastMove `json:"moves"`
	// Silent are the live nodes that did not answer.
	Silent []string `json:"silent"`

	relay, flushing bool
	gathering       *host.Gathering
}

// Handling is a handler that has not returned in a quarter of a second.
type Handling struct {
	Seconds float64 `json:"seconds"`
	// From and Type are set if just one channel's mail has waited as long.
	From string `json:"from,omitempty"`
	Type string `json:"type,omitempty"`
}

// Timer is one that an agent has set.
type Timer struct {
	Due  time.Time `json:"due"`
	Type string    `json:"type"`
}

// OpenRequest is one whose reply an agent waits for.
type OpenRequest struct {
	To  string    `json:"to"`
	Due time.Time `json:"due"`
}

// PastMove is one that has ended.
type PastMove struct {
	Time time.Time `json:"time"`
	From string    `json:"from"`
	To   string    `json:"to"`
}

// Details asks the agent's node about it, and every node about its mail and moves.
// A name that is not known is an error, unless mail is waiting for it.
func (o *Observer) Details(ctx context.Context, name string) (Details, error) {
	if err := names.CheckAgent(name); err != nil {
		return Details{}, fault.Invalid.New("%v", err)
	}
	s := o.find(ctx, name)
	if !s.Found { // the white pages may be behind
		o.sync(ctx)
		s = o.find(ctx, name)
	}
	d := s.Details
	d.relay, d.flushing, d.gathering = s.Relay, s.Flushing, s.Gathering
	o.addTraces(ctx, &d, s.Next)
	switch {
	case ctx.Err() != nil:
		return d, fault.Timeout.New("the nodes did not answer about %s in time", name)
	case d.Status == "" && len(d.In) == 0:
		return d, fault.UnknownName.New("no agent is named %q", name)
	case d.Status == "":
		d.Status, d.Problem = absent, noSuchName
	}
	d.Types, d.Out, d.In, d.Timers = orNone(d.Types), orNone(d.Out), orNone(d.In), orNone(d.Timers)
	d.Requests, d.Moves, d.Silent = orNone(d.Requests), orNone(d.Moves), orNone(d.Silent)
	return d, nil
}

const (
	noSuchName = "no agent has that name"
	dormant    = "it starts when there is mail for it"
)

// find leaves the status empty for a name that is not known.
func (o *Observer) find(ctx context.Context, name string) (s sighting) {
	e, bound := o.cfg.Pages.Lookup(name)
	if !bound {
		s.Details.Name = name
		if at, known := o.cfg.Host.Lookup(name); known && at.Node != "" {
			s.Details.Node, s.Details.Status, s.Details.Problem = at.Node, unreachable, "node "+at.Node+" has not started"
		} else if known {
			s.Details.Status, s.Details.Problem = absent, dormant
			s.Details.Database = o.databaseTrouble(ctx)
		}
		return s
	}
	s, err := askAgent.put(ctx, o, e.Node, name, patience+2*handlerWait)
	if s.Details.Listed = listed(e); err != nil {
		s.Found, s.Details.Status, s.Details.Problem = true, unreachable, textOf(err)
	} else if !s.Found {
		s.Details.Status, s.Details.Problem = reserved, "node "+e.Node+" has its name, but does not run it"
	}
	if !s.Details.Durable {
		s.Details.Database = ""
	}
	return s
}

func (o *Observer) sync(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, _ = await(ctx, o, o.cfg.Host.Sync) // the traces name a node that is silent
}

// orNone makes a list that JSON does not show as null.
func orNone[T any](list []T) []T { return append([]T{}, list...) }

func first[T any](list []T, limit int) []T { return slices.Clip(list[:min(len(list), limit)]) }
