package flows

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/agentpb"
	"github.com/rove-agents/rove/proto/flowpb"
)

// Port is the agent through which an engine sends and receives. It is a relay, so it
// hears the fate of each letter, and takes messages of any type. Its lock may be
// taken under the engine's.
type Port struct {
	e *Engine

	mu        sync.Mutex
	stir      func() // nil until it runs
	tray      tray
	questions map[uint64]chan<- answer
	asked     uint64

	// The agent's own.
	blocked map[string][]*posting // by receiver, while its channel is full
	sent    map[sentLetter]func(error)
}

// tray is what the engine has left for the port's next turn.
type tray struct {
	postings []*posting
	news     map[string]*news // by receiver
	gone     []string
	settled  []settlement
}

// posting is a letter to send or, if it is buried, to make a dead letter of.
type posting struct {
	to     string
	letter hosting.Letter
	// message, if set, is the letter's, and is yet to be encoded.
	message proto.Message
	buried  error
	// done, if set, is called with the engine's lock.
	done func(error)
}

type sentLetter struct {
	to     string
	number uint64
}

type news struct {
	wakes     map[wake]time.Duration
	told      bool
	congested []string
}

type settlement struct {
	ticket hosting.Ticket
	err    error
}

type answer struct {
	letter *hosting.Letter
	err    error
}

func newPort(e *Engine) *Port {
	// A reply to an earlier run must not pass for one to this.
	return &Port{e: e, asked: rand.Uint64N(1 << 60), questions: map[uint64]chan<- answer{}, blocked: map[string][]*posting{}, sent: map[sentLetter]func(error){}}
}

func (p *Port) leave(f func(*tray)) {
	p.mu.Lock()
	f(&p.tray)
	stir := p.stir
	p.mu.Unlock()
	if stir != nil {
		stir()
	}
}

func (p *Port) post(l *posting)  { p.leave(func(t *tray) { t.postings = append(t.postings, l) }) }
func (p *Port) giveUp(to string) { p.leave(func(t *tray) { t.gone = append(t.gone, to) }) }

func (p *Port) settle(ticket hosting.Ticket, err error) {
	p.leave(func(t *tray) { t.settled = append(t.settled, settlement{ticket, err}) })
}

func (t *tray) newsFor(to string) *news {
	if t.news == nil {
		t.news = map[string]*news{}
	}
	if t.news[to] == nil {
		t.news[to] = &news{wakes: map[wake]time.Duration{}}
	}
	return t.news[to]
}

func (p *Port) wake(to string, w wake, delay time.Duration) {
	p.leave(func(t *tray) {
		wakes := t.newsFor(to).wakes
		if old, ok := wakes[w]; !ok || delay < old {
			wakes[w] = delay
		}
	})
}

func (p *Port) warn(to string, congested []string) {
	p.leave(func(t *tray) { t.newsFor(to).told, t.newsFor(to).congested = true, congested })
}

// ask returns an agent's reply.
func (p *Port) ask(ctx context.Context, to string, question hosting.Letter, timeout time.Duration) (*hosting.Letter, error) {
	answered := make(chan answer, 1)
	p.mu.Lock()
	p.asked++
	question.Request = p.asked | hosting.OwnRequest
	p.questions[question.Request] = answered
	p.mu.Unlock()
	defer p.answer(question.Request, answer{})
	p.post(&posting{to: to, letter: question, done: func(err error) {
		if err != nil {
			p.answer(question.Request, answer{err: err})
		}
	}})
	select {
	case a := <-answered:
		return a.letter, a.err
	case <-time.After(timeout):
		return nil, fault.Timeout.New("it did not answer in %v", timeout)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// answer ends a question, and reports whether it was open.
func (p *Port) answer(request uint64, a answer) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	answered := p.questions[request]
	if delete(p.questions, request); answered != nil {
		answered <- a
	}
	return answered != nil
}

// answerTo returns the reply, or the failure, for an agent that has called a flow.
func answerTo(e *flowpb.Envelope, done func(error)) *posting {
	to := e.GetTo()
	l := &posting{to: to.GetName(), letter: letterOf(e.GetMessage()), done: done}
	l.letter.Answers, l.letter.Deadline = to.GetNumber(), to.GetTime()
	if err := failureOf(e); err != nil {
		l.message = &agentpb.Outcome{Fault: fault.Encode(err)}
	}
	return l
}

// Receive implements [agent.Agent]. The platform has nothing to tell a port.
func (*Port) Receive(*agent.Context, any) error { return nil }

// Command implements [hosting.Relay]: it answers a [flowpb.Query].
func (p *Port) Command(_ hosting.Post, request []byte, answer func([]byte, error)) {
	query := new(flowpb.Query)
	if err := proto.Unmarshal(request, query); err != nil || query.GetVersion() > flowing.Version {
		answer(nil, fault.Refused.New("node %s cannot read the query; upgrade it", p.e.cfg.Node))
		return
	}
	answer(proto.Marshal(p.e.Report(query.GetTrace())))
}
