// Package stage runs protoactor actors a batch at a time. It has the mailbox
// and the dispatcher that Rove's agents and stations share.
package stage

import (
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
)

// Turn is the message with which a [Mailbox] tells its actor to take a batch
// from its typed queue. Typed queues spare each message its trip through an
// interface and a list node.
type Turn struct{}

const (
	idle    int32 = iota
	running       // and will be idle afterwards
	wanted        // running, and must run again
)

// Mailbox is a protoactor mailbox that schedules turns. Messages sent to the
// actor's PID are delivered one by one, ahead of each turn.
type Mailbox struct {
	state      atomic.Int32
	hasPosts   atomic.Bool
	stopped    bool
	invoker    actor.MessageInvoker
	dispatcher actor.Dispatcher
	runner     func() // m.run, bound once
	pid        *actor.PID

	mu    sync.Mutex
	posts []post
}

type post struct {
	message any
	system  bool
}

// PID returns the address of the actor.
func (m *Mailbox) PID() *actor.PID { return m.pid }

// RunOn replaces the dispatcher of an actor that has never been woken.
func (m *Mailbox) RunOn(d actor.Dispatcher) { m.dispatcher = d }

// Wake makes the actor take a turn that begins after this call.
func (m *Mailbox) Wake() {
	for {
		switch state := m.state.Load(); {
		case state == wanted:
			return
		case m.state.CompareAndSwap(state, state+1):
			if state == idle {
				m.dispatcher.Schedule(m.runner)
			}
			return
		}
	}
}

// Enter lets the caller act in the actor's place if it is idle, which means
// that its queue is empty too. The caller must then call [Mailbox.Leave].
func (m *Mailbox) Enter() bool { return m.state.CompareAndSwap(idle, running) }

// Leave ends a turn. Work that arrived meanwhile goes to the dispatcher.
func (m *Mailbox) Leave() {
	if !m.state.CompareAndSwap(running, idle) {
		m.dispatcher.Schedule(m.runner)
	}
}

func (m *Mailbox) run() {
	m.state.Store(running)
	defer m.Leave()
	if m.hasPosts.Load() {
		m.deliverPosts()
	}
	if !m.stopped {
		m.invoker.InvokeUserMessage(Turn{})
	} else if ctx, ok := m.invoker.(actor.Context); ok {
		if a, ok := ctx.Actor().(Finisher); ok {
			a.Finish(ctx)
		}
	}
}

// Finisher is an actor whose queue must be served even after it has stopped,
// when protoactor gives it no more messages.
type Finisher interface {
	Finish(actor.Context)
}

func (m *Mailbox) deliverPosts() {
	m.mu.Lock()
	posts := m.posts
	m.posts = nil
	m.hasPosts.Store(false)
	m.mu.Unlock()
	for _, p := range posts {
		m.deliver(p)
	}
}

// deliver survives a panic in a continuation, which protoactor runs outside
// the actor's Receive. Escalating it would replace the actor and lose its state.
func (m *Mailbox) deliver(p post) {
	defer func() {
		if r := recover(); r != nil {
			m.invoker.InvokeUserMessage(Panicked{r})
		}
	}()
	if p.system {
		if _, stop := p.message.(*actor.Stop); stop {
			m.stopped = true
		}
		m.invoker.InvokeSystemMessage(p.message)
	} else {
		m.invoker.InvokeUserMessage(p.message)
	}
}

// Panicked tells an actor that a callback of its own panicked.
type Panicked struct{ Value any }

func (m *Mailbox) add(p post) {
	m.mu.Lock()
	m.posts = append(m.posts, p)
	m.hasPosts.Store(true)
	m.mu.Unlock()
	m.Wake()
}

// PostUserMessage implements [actor.Mailbox].
func (m *Mailbox) PostUserMessage(message any) {
	if _, ok := actor.UnwrapEnvelopeMessage(message).(*actor.PoisonPill); ok {
		message = StopRequest{}
	}
	m.add(post{message, false})
}

// StopRequest tells an actor that somebody has stopped or poisoned its PID. Only
// [Runtime.Stop] ends it, so that it can first put its affairs in order.
type StopRequest struct{}

// PostSystemMessage implements [actor.Mailbox].
func (m *Mailbox) PostSystemMessage(message any) {
	switch message.(type) {
	case *actor.Started, *actor.SuspendMailbox, *actor.ResumeMailbox:
	case *actor.Stop:
		m.add(post{StopRequest{}, false})
	default:
		m.add(post{message, true})
	}
}

// RegisterHandlers implements [actor.Mailbox].
func (m *Mailbox) RegisterHandlers(invoker actor.MessageInvoker, dispatcher actor.Dispatcher) {
	m.invoker, m.dispatcher, m.runner = invoker, dispatcher, m.run
}

// Start implements [actor.Mailbox].
func (*Mailbox) Start() {}

// UserMessageCount implements [actor.Mailbox]. It counts what was sent to the PID.
func (m *Mailbox) UserMessageCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.posts)
}
