package nodetest

import (
	"context"
	"fmt"
	"sync"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/ring"
)

// probeKind is the name of a kind that every node of a test has.
const probeKind = "nodetest-probe"

// Probe is an agent that a test acts through. It keeps all that it receives, in
// order, until the test expects it: the platform's messages too, except those
// about its own start, moves and stop.
//
// It moves, and starts again after a crash, as any agent does, and what it had
// received stays. Its node must list the types of its messages.
type Probe struct {
	s       *Society
	name    string
	arrived chan struct{}

	mu     sync.Mutex
	node   string
	inbox  ring.Ring[received]
	caller agent.Caller // of the message expected last
	sender string
	action func(*agent.Context)
}

type received struct {
	msg    any
	sender string
	caller agent.Caller
}

// act has a probe run its action.
type act struct{}

// probeAgent is a probe as its node sees it.
type probeAgent struct {
	s *Society `rove:"-"`
}

func (s *Society) probeKind() agent.Kind {
	return hosting.MadeBy(agent.NewKind[probeAgent](probeKind, act{}), func() any { return &probeAgent{s} })
}

func (a *probeAgent) Receive(ctx *agent.Context, msg any) error {
	a.s.mu.Lock()
	p := a.s.probes[ctx.Name()]
	a.s.mu.Unlock()
	if p == nil {
		return fmt.Errorf("%s was not made by Society.Probe", ctx.Name())
	}
	if action := p.receive(ctx, msg); action != nil {
		action(ctx)
	}
	return nil
}

func (p *Probe) receive(ctx *agent.Context, msg any) (action func(*agent.Context)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch msg.(type) {
	case act:
		action, p.action = p.action, nil
	case agent.Started, agent.Moved:
		p.node = ctx.Node()
	case agent.Restarted, agent.Stopping:
	default:
		p.inbox.Push(received{msg, ctx.Sender(), ctx.Caller()})
		select {
		case p.arrived <- struct{}{}:
		default:
		}
	}
	return action
}

// Probe starts a probe on a node. Any agent can send to it by its name.
func (s *Society) Probe(on, name string) *Probe {
	s.t.Helper()
	p := &Probe{s: s, name: name, node: on, arrived: make(chan struct{}, 1)}
	s.mu.Lock()
	s.probes[name] = p
	s.mu.Unlock()
	s.Spawn(on, name, probeKind)
	return p
}

// Name returns the probe's name.
func (p *Probe) Name() string { return p.name }

// Do runs f as the probe's handler and waits for it, so that a test can request,
// watch, or do anything else that an agent can. An error from f fails the test.
// f runs on another goroutine, and must not end the test itself.
func (p *Probe) Do(f func(ctx *agent.Context) error) {
	p.s.t.Helper()
	result := make(chan error, 1)
	p.mu.Lock()
	p.action = func(ctx *agent.Context) { result <- f(ctx) }
	on := p.node
	p.mu.Unlock()
	p.s.must(func(ctx context.Context) error {
		err := p.s.Node(on).Deliver(ctx, p.name, act{})
		if err == nil {
			err = <-result
		}
		if err != nil {
			return fmt.Errorf("probe %s: %w", p.name, err)
		}
		return nil
	})
}

// Send queues a message from the probe. Replies come to the probe, and so does
// [agent.Undeliverable].
func (p *Probe) Send(to string, msg any, options ...agent.SendOption) {
	p.s.t.Helper()
	p.Do(func(ctx *agent.Context) error { return ctx.Send(to, msg, options...) })
}

// Reply answers the message that was expected last.
func (p *Probe) Reply(msg any) {
	p.s.t.Helper()
	p.mu.Lock()
	caller := p.caller
	p.mu.Unlock()
	p.Do(func(ctx *agent.Context) error { return ctx.ReplyTo(caller, msg) })
}

// Watch has the probe watch an agent, as [agent.Context.Watch] does.
func (p *Probe) Watch(name string) {
	p.s.t.Helper()
	p.Do(func(ctx *agent.Context) error { ctx.Watch(name); return nil })
}

// Sender returns who sent the message that was expected last.
func (p *Probe) Sender() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sender
}
