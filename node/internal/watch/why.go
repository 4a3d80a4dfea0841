package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/internal/fault"
)

// maxChain is how many agents an explanation follows.
const maxChain = 16

// Cause is the kind of thing that an agent, or a channel, is waiting for.
type Cause string

// The causes. Channels have the troubles that are listed in [troubles].
const (
	Idle        Cause = "idle"
	Busy        Cause = "busy"
	SlowHandler Cause = "slow-handler"
	FullChannel Cause = "full-channel"
	Stalled     Cause = "stalled"
	Reply       Cause = "reply"
	Background  Cause = "background"
	Unreachable Cause = "unreachable"
	UnknownName Cause = "unknown-name"
	NotRunning  Cause = "not-running"
	Consumers   Cause = "consumers"
	Database    Cause = "database"
	Move        Cause = "move"
	Stepper     Cause = "stepper"
	Aspect      Cause = "aspect"
	Cycle       Cause = "cycle"
)

// Explanation says what an agent is waiting for.
type Explanation struct {
	Agent string `json:"agent"`
	// Cause is that of the last step. Culprit is the agent at fault and Node the node, if there is one.
	Cause   Cause  `json:"cause"`
	Culprit string `json:"culprit,omitempty"`
	Node    string `json:"node,omitempty"`
	// Steps lead from the agent to the root cause.
	Steps []Reason `json:"steps"`
}

// Reason is one step of an explanation.
type Reason struct {
	Agent string `json:"agent"`
	Node  string `json:"node,omitempty"`
	Cause Cause  `json:"cause"`
	// Text is a sentence for people.
	Text string `json:"text"`
}

// Why follows what an agent waits for, from agent to agent.
func (o *Observer) Why(ctx context.Context, name string) (Explanation, error) {
	x := Explanation{Agent: name}
	var chain []string
	for name != "" {
		d, err := o.Details(ctx, name)
		if errors.Is(err, fault.UnknownName) && len(chain) > 0 {
			d.Status, d.Problem, err = absent, noSuchName, nil
		}
		if err != nil {
			return Explanation{}, err
		}
		chain = append(chain, name)
		switch name = (&inquiry{&x, &d, o.workOf(ctx, &d)}).next(); {
		case name == "":
		case slices.Contains(chain, name):
			x.add(&d, Cycle, fmt.Sprintf("%s and %s wait for each other, in a circle of %s", d.Name, name, counted(len(chain)-slices.Index(chain, name), "agent")))
			x.Culprit, x.Node, name = name, "", ""
		case len(chain) == maxChain:
			x.add(&d, x.Cause, fmt.Sprintf("the chain is over %d agents long; ask why %s", maxChain, name))
			x.Culprit, x.Node, name = name, "", ""
		}
	}
	return x, nil
}

// Work is what a queue has for its consumers, and how many of those it has.
type Work struct{ Ready, Consumers int }

func (o *Observer) workOf(ctx context.Context, d *Details) Work {
	if d.Kind != queue.Kind || d.Status != running {
		return Work{}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return o.cfg.Work(ctx, d.Name)
}

func (x *Explanation) add(d *Details, cause Cause, text string) {
	x.Cause, x.Steps = cause, append(x.Steps, Reason{d.Name, d.Node, cause, text})
}
