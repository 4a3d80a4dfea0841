package watch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node/internal/host"
)

// handlerWait is how long an agent is given to come to the end of a message.
const handlerWait = 250 * time.Millisecond

// sighting is what an agent's own node knows of it.
type sighting struct {
	Found   bool    `json:"found"`
	Relay   bool    `json:"relay"`
	Details Details `json:"details"`
	// Next is the oldest unhandled number of each listed channel, by its sender's incarnation.
	Next map[uint64]uint64 `json:"next"`
	// Gathering and Flushing are for explanations.
	Gathering *host.Gathering `json:"gathering,omitempty"`
	Flushing  bool            `json:"flushing,omitempty"`
}

func (o *Observer) sight(ctx context.Context, name string) (sighting, error) {
	seen, err := await(ctx, o, func(done func(host.Sighting)) { o.cfg.Host.Sight(name, done) })
	if err != nil {
		return sighting{}, err
	}
	s := sighting{Found: seen.Endpoint != nil || seen.Problem != "" || seen.Move != nil, Relay: seen.Relay, Next: map[uint64]uint64{}}
	d := &s.Details
	d.Problem, d.Database = seen.Problem, textOf(seen.Database)
	if seen.Move != nil {
		d.Move = new(OpenMove(*seen.Move))
	}
	if seen.Endpoint == nil {
		return s, nil
	}
	d.Types = first(seen.Types(), maxListed)
	o.addWaits(ctx, &s, seen)

	ends := seen.Endpoint.Ends()
	d.Backlog, d.Handled, d.Paused = ends.Waiting, ends.Handled, ends.Paused
	d.Out = o.channels(ends.Out)
	slices.SortFunc(ends.In, func(a, b mts.ReceivingEnd) int {
		return cmp.Or(cmp.Compare(b.Waiting, a.Waiting), cmp.Compare(a.From, b.From))
	})
	for _, e := range first(ends.In, maxListed) {
		s.Next[e.Incarnation] = e.Next
		d.In = append(d.In, Channel{From: e.From, To: name, Node: e.Node, Pending: e.Waiting})
	}
	return s, nil
}

// addWaits asks the agent itself or, if that does not answer, says how long it has been busy.
func (o *Observer) addWaits(ctx context.Context, s *sighting, seen host.Sighting) {
	d, asked, limit := &s.Details, time.Now(), handlerWait
	if _, inTurn := seen.InTurn(); !inTurn {
		limit *= 2 // it may only be waiting for a core
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	w, err := await(ctx, o, func(done func(host.Waits)) { seen.Waits(maxListed, done) })
	if err != nil {
		if since, inTurn := seen.InTurn(); inTurn && since.Before(asked) {
			asked = since
		}
		d.Handling = &Handling{Seconds: time.Since(asked).Seconds()}
		return
	}
	d.TimerCount, d.RequestCount, d.Background, d.Committing = w.TimerCount, w.RequestCount, w.Background, w.Committing
	s.Gathering, s.Flushing = w.Gathering, w.Flushing
	for _, t := range w.Timers {
		d.Timers = append(d.Timers, Timer{t.Due, t.What})
	}
	for _, r := range w.Requests {
		d.Requests = append(d.Requests, OpenRequest{r.What, r.Due})
	}
}

func (o *Observer) databaseTrouble(ctx context.Context) string {
	a, _ := await(ctx, o, func(done func(host.Activity)) { o.cfg.Host.Activity(0, done) }) // the caller looks at ctx
	return textOf(a.Database)
}

type traceQuery struct {
	Agent string            `json:"agent"`
	Next  map[uint64]uint64 `json:"next"`
}

// traces is what any node knows of an agent: its own mail for it, and its arrivals.
type traces struct {
	Mail  []Channel  `json:"mail"`
	Moves []PastMove `json:"moves"`
}

func (o *Observer) traces(_ context.Context, q traceQuery) (traces, error) {
	return traces{o.channels(o.cfg.Host.Transport().EndsTo(q.Agent, q.Next)), o.cfg.Journal.arrivalsOf(q.Agent)}, nil
}

// addTraces prefers a sender's view of a channel, which includes what has yet to arrive.
func (o *Observer) addTraces(ctx context.Context, d *Details, next map[uint64]uint64) {
	mailbox, sent := d.In, map[string]Channel{}
	d.In = nil
	for _, a := range askTraces.putToAll(ctx, o, traceQuery{d.Name, next}) {
		if a.err != nil && a.Status.Live() {
			d.Silent = append(d.Silent, a.Name)
		}
		for _, c := range a.out.Mail {
			c.Node = a.Name
			d.In, sent[c.From] = append(d.In, c), c
		}
		d.Moves = append(d.Moves, a.out.Moves...)
	}
	var old []Channel // as old as the handler's call, or of unknown age
	for _, c := range mailbox {
		s, ok := sent[c.From]
		if !ok {
			d.In, s = append(d.In, c), c
		}
		if d.Handling != nil && c.Pending > 0 && (!ok || s.Quiet >= d.Handling.Seconds*0.9-2*tickEvery.Seconds()) {
			old = append(old, s)
		}
	}
	if len(old) == 1 {
		d.Handling.From, d.Handling.Type = old[0].From, old[0].Type
	}
	slices.SortFunc(d.In, worstFirst)
	slices.SortStableFunc(d.Moves, func(a, b PastMove) int { return a.Time.Compare(b.Time) })
	d.In, d.Moves = first(d.In, maxListed), d.Moves[max(0, len(d.Moves)-maxListed):]
}
