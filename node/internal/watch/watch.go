// Package watch shows a society to its operator: what the nodes hold, what has
// happened, and what an agent is waiting for.
//
// Each node has an [Observer], which answers for its own node and asks the others
// over their control channel. Nothing here waits for an agent's handler, and nothing
// is counted for each message. The types with JSON tags are those of the admin API.
package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/whitepages"
)

const (
	// tickEvery is the grain of a handler's time, and how often a stream asks for events.
	tickEvery = 250 * time.Millisecond
	// patience is how long an answer about the society waits for one node.
	patience = 700 * time.Millisecond
)

// Config is what an observer sees its node through.
type Config struct {
	Society, Node string
	Run           uint64
	Host          *host.Host
	Pages         *whitepages.Directory
	Journal       *Journal
	Members       func() []cluster.Member
	// Call returns what [Observer.Answer] makes of a question on another node.
	Call func(ctx context.Context, node, question string, body []byte) ([]byte, error)
	// Stepper returns the report of the node's stepper, or nil.
	Stepper func() any
	// Work asks a queue, and returns none if that does not answer.
	Work func(ctx context.Context, queue string) Work
}

// Observer is safe for concurrent use.
type Observer struct {
	cfg     Config
	sampler sampler
	admin   atomic.Pointer[func(context.Context, Request) Response]
}

// New returns an observer, whose [Observer.Run] must run as long as its node.
func New(cfg Config) *Observer {
	return &Observer{cfg: cfg, sampler: sampler{taken: time.Now()}}
}

// Run keeps time until ctx ends.
func (o *Observer) Run(ctx context.Context) {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for ticks := 1; ; ticks++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if o.cfg.Host.Tick(); ticks%int(time.Second/tickEvery) == 0 {
			o.cfg.Journal.endSecond(o.cfg.Host.Transport().LastDeadLetter())
		}
	}
}

// question is something that one node asks another. Its name is on the wire.
type question[In, Out any] struct {
	name   string
	answer func(*Observer, context.Context, In) (Out, error)
}

var (
	askLoad    = question[struct{}, sample]{"load", (*Observer).sample}
	askAgent   = question[string, sighting]{"agent", (*Observer).sight}
	askTraces  = question[traceQuery, traces]{"traces", (*Observer).traces}
	askEvents  = question[bookmark, page]{"events", (*Observer).events}
	askRequest = question[Request, Response]{"admin", (*Observer).serve}
)

// Answer returns the answer to another node's question, for encoding as JSON.
func (o *Observer) Answer(ctx context.Context, name string, body []byte) (any, error) {
	switch name {
	case askLoad.name:
		return askLoad.hear(ctx, o, body)
	case askAgent.name:
		return askAgent.hear(ctx, o, body)
	case askTraces.name:
		return askTraces.hear(ctx, o, body)
	case askEvents.name:
		return askEvents.hear(ctx, o, body)
	case askRequest.name:
		return askRequest.hear(ctx, o, body)
	}
	return nil, fault.Refused.New("node %s does not know the question %.40q; upgrade it", o.cfg.Node, name)
}

func (q question[In, Out]) hear(ctx context.Context, o *Observer, body []byte) (any, error) {
	var in In
	if err := json.Unmarshal(body, &in); err != nil {
		return nil, fault.Invalid.New("node %s cannot read the question: %v", o.cfg.Node, err)
	}
	return q.answer(o, ctx, in)
}

// put asks any node, this one included, and waits at most so long.
func (q question[In, Out]) put(ctx context.Context, o *Observer, node string, in In, limit time.Duration) (out Out, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if node == o.cfg.Node {
		return q.answer(o, ctx, in)
	}
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	if body, err = o.cfg.Call(ctx, node, q.name, body); err != nil {
		return out, err
	}
	if err := json.Unmarshal(body, &out); err != nil {
		return out, fmt.Errorf("cannot read the answer of node %s: %w", node, err)
	}
	return out, nil
}

// answer is one member's.
type answer[Out any] struct {
	cluster.Member
	out Out
	err error
}

// putToAll asks every live member at once. The others have an error.
func (q question[In, Out]) putToAll(ctx context.Context, o *Observer, in In) []answer[Out] {
	members := o.cfg.Members()
	answers := make([]answer[Out], len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		if a := &answers[i]; m.Status.Live() {
			asking.Go(func() { a.out, a.err = q.put(ctx, o, m.Name, in, patience) })
		} else {
			a.err = fault.Unreachable.New("node %s has %s", m.Name, m.Status)
		}
		answers[i].Member = m
	}
	asking.Wait()
	return answers
}

// await returns what the host passes to a callback.
func await[T any](ctx context.Context, o *Observer, start func(done func(T))) (none T, err error) {
	found := make(chan T, 1)
	start(func(value T) { found <- value })
	select {
	case value := <-found:
		return value, nil
	case <-ctx.Done():
		return none, fault.Timeout.New("node %s did not answer in time", o.cfg.Node)
	}
}
