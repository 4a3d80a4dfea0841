package flows

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/flowpb"
)

// Work implements [hosting.Relay].
func (p *Port) Work(post hosting.Post) (again bool) {
	p.mu.Lock()
	t := p.tray
	if p.tray = (tray{}); p.stir == nil {
		p.stir = post.Wake
	}
	p.mu.Unlock()
	for _, s := range t.settled {
		post.Settle(s.ticket, s.err)
	}
	for to, waiting := range p.blocked {
		delete(p.blocked, to)
		for i := range waiting {
			if p.send(post, waiting[i]); p.blocked[to] != nil {
				p.blocked[to] = waiting[i:]
				break
			}
		}
	}
	for to, n := range t.news {
		p.sendNews(post, to, n)
	}
	for _, l := range t.postings {
		p.send(post, l)
	}
	for _, to := range t.gone {
		for _, l := range p.blocked[to] {
			p.end(l.done, fault.Unreachable.New("%s is gone or cut off", to))
		}
		delete(p.blocked, to)
		post.GiveUp(to)
	}
	return p.take(post)
}

// sendNews leaves out the wake-ups for a peer that is behind: it will find the rows by itself.
func (p *Port) sendNews(post hosting.Post, to string, n *news) {
	if p.blocked[to] != nil && !n.told {
		return
	}
	s := &flowpb.Signal{Version: flowing.Version, Told: n.told, Congested: n.congested}
	for w, delay := range n.wakes {
		s.Wakes = append(s.Wakes, &flowpb.Wake{Queue: w.stage, Interactive: w.class == interactive, Delay: int64(delay)})
	}
	p.send(post, &posting{to: to, message: s})
}

func (p *Port) send(post hosting.Post, l *posting) {
	var err error
	if l.message != nil {
		l.letter.Type = string(proto.MessageName(l.message))
		l.letter.Data, err = proto.Marshal(l.message)
		l.message = nil
	}
	if l.buried != nil {
		post.Bury(&l.letter, l.buried)
		return
	}
	var number uint64
	if err == nil && p.blocked[l.to] == nil {
		number, err = post.Forward(l.to, &l.letter)
	}
	switch {
	case p.blocked[l.to] != nil || errors.Is(err, fault.Full):
		p.blocked[l.to] = append(p.blocked[l.to], l)
	case err != nil:
		p.end(l.done, err)
	case l.done != nil:
		p.sent[sentLetter{l.to, number}] = l.done
	}
}

// Outcome implements [hosting.Relay].
func (p *Port) Outcome(_ hosting.Post, to string, number uint64, err error) {
	done := p.sent[sentLetter{to, number}]
	delete(p.sent, sentLetter{to, number})
	p.end(done, err)
}

func (p *Port) end(done func(error), err error) {
	if done != nil {
		p.e.mu.Lock()
		defer p.e.mu.Unlock()
		done(err)
	}
}
