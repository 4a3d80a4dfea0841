package flows

import (
	"cmp"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/flowing"
)

type definition = flowing.Definition[flow.Settings]

func definitionOf(e flow.Endpoint) definition {
	return flowing.DefinitionOf(flowing.Endpoint[flow.Settings](e))
}

// endpoint is one that this node has.
type endpoint struct {
	definition
	stages []*stage
	// These are in force, and under the engine's lock.
	settings flow.Settings
	stopped  bool
}

func (e *Engine) add(d definition) {
	ep := &endpoint{definition: d}
	ep.configure(flow.Settings{})
	for i := range d.Steps {
		s := &stage{name: flowing.StageName(d.Name, uint32(i)), endpoint: ep, step: d.Steps[i], pace: unmeasured}
		ep.stages, e.stages[s.name] = append(ep.stages, s), s
	}
	e.endpoints[d.Name] = ep
}

// configure lays a node's settings over the program's, and those over the defaults.
func (ep *endpoint) configure(s flow.Settings) {
	own, workers := ep.Settings, 8
	if ep.Topic {
		workers = 1
	}
	s.Workers = cmp.Or(s.Workers, own.Workers, workers)
	s.Reserved = cmp.Or(s.Reserved, own.Reserved, max(1, s.Workers/4))
	s.Attempts = cmp.Or(s.Attempts, own.Attempts, 6)
	s.Backoff = cmp.Or(s.Backoff, own.Backoff, 500*time.Millisecond)
	s.MaxBackoff = cmp.Or(s.MaxBackoff, own.MaxBackoff, max(s.Backoff, 30*time.Second))
	s.Lease = cmp.Or(s.Lease, own.Lease, 30*time.Second)
	ep.settings, ep.stopped = s, *cmp.Or(s.Stopped, own.Stopped, new(false))
}

// Configure gives the settings of the node's configuration, by endpoint. Those that
// it leaves out go back to the program's. Stages that are running finish.
func (e *Engine) Configure(settings map[string]flow.Settings) {
	e.mu.Lock()
	for name, ep := range e.endpoints {
		ep.configure(settings[name])
	}
	e.reconsider()
	opened := e.opened
	e.mu.Unlock()
	if opened {
		e.cfg.Advertise()
	}
}

// serves reports whether the node takes new messages for an endpoint.
func (e *Engine) serves(ep *endpoint) bool { return !ep.stopped && !e.leaving }

// reconsider hands on the messages of stages that no longer serve, and sets the others going.
func (e *Engine) reconsider() {
	for _, s := range e.stages {
		if !e.serves(s.endpoint) {
			e.giveBack(s, time.Now())
			e.replace(s)
		}
		e.dispatch(s)
	}
	e.unpark()
	e.desk.surveyIn(0)
}
