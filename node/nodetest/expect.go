package nodetest

import (
	"fmt"
	"reflect"
	"time"

	"google.golang.org/protobuf/proto"
)

// Expect waits for the probe's next message, which must be an M, and returns it.
func Expect[M any](p *Probe) M {
	p.s.t.Helper()
	r := p.await("a " + reflect.TypeFor[M]().String())
	msg, ok := r.msg.(M)
	if !ok {
		p.s.t.Fatalf("probe %s expected a %s, but got %s", p.name, reflect.TypeFor[M](), r)
	}
	return msg
}

// Expect waits for the probe's next messages, which must equal these, in order.
func (p *Probe) Expect(messages ...any) {
	p.s.t.Helper()
	for _, want := range messages {
		if r := p.await(describe(want)); !equal(r.msg, want) {
			p.s.t.Fatalf("probe %s expected %s, but got %s", p.name, describe(want), r)
		}
	}
}

// ExpectNothing fails the test if a message waits for the probe, or comes within d.
func (p *Probe) ExpectNothing(d time.Duration) {
	p.s.t.Helper()
	if r, ok := p.next(d); ok {
		p.s.t.Fatalf("probe %s expected nothing, but got %s", p.name, r)
	}
}

func (p *Probe) await(what string) received {
	p.s.t.Helper()
	r, ok := p.next(p.s.Timeout)
	if !ok {
		p.s.t.Fatalf("probe %s expected %s, but nothing came in %v%s", p.name, what, p.s.Timeout, p.s.lastDeadLetter())
	}
	return r
}

func (p *Probe) next(patience time.Duration) (received, bool) {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for {
		if r, ok := p.take(); ok {
			return r, true
		}
		select {
		case <-p.arrived:
		case <-timer.C:
			return p.take()
		}
	}
}

func (p *Probe) take() (received, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inbox.Len() == 0 {
		return received{}, false
	}
	r := p.inbox.Pop()
	p.sender, p.caller = r.sender, r.caller
	return r, true
}

// lastDeadLetter gives the likeliest reason why a message has not come.
func (s *Society) lastDeadLetter() (hint string) {
	var newest time.Time
	for _, name := range s.Running() {
		letters := s.Node(name).DeadLetters()
		if len(letters) == 0 {
			continue
		}
		if d := letters[len(letters)-1]; d.Time.After(newest) {
			newest, hint = d.Time, fmt.Sprintf("; the last dead letter is a %s from %s to %s: %v", d.Type, d.From, d.To, d.Err)
		}
	}
	return hint
}

func (r received) String() string {
	if r.sender == "" {
		return describe(r.msg)
	}
	return describe(r.msg) + " from " + r.sender
}

func describe(msg any) string {
	const most = 500
	text := []rune(fmt.Sprintf("%T %+v", msg, msg))
	if len(text) > most {
		return string(text[:most]) + "…"
	}
	return string(text)
}

func equal(got, want any) bool {
	if w, ok := want.(proto.Message); ok {
		g, ok := got.(proto.Message)
		return ok && proto.Equal(g, w)
	}
	return reflect.DeepEqual(got, want)
}
