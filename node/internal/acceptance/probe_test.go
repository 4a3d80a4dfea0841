package acceptance

import (
	"errors"
	"runtime"
	"sync"

	"github.com/rove-agents/rove/agent"
)

// probe is an agent that runs its test's scripts, and shows it all other messages.
type probe struct {
	World string
	Total int
}

type (
	script struct{ Index int }
	// echo is answered with its text.
	echo struct{ Text string }
	// add is answered with the new total.
	add struct{ N int }
	// failure counts itself in the total, and then fails by "error", "panic" or "goexit".
	failure struct{ By string }
	// unlisted is known to no node.
	unlisted struct{ N int }
)

var probeKind = agent.NewKind[probe]("probe", script{}, echo{}, add{}, failure{})

// event is a message as an agent saw it.
type event struct {
	msg          any
	node, sender string
	caller       agent.Caller
	colour       string // its attribute of that name
}

func (p *probe) Receive(ctx *agent.Context, msg any) error {
	w := worldOf(p.World)
	switch m := msg.(type) {
	case script:
		w.mu.Lock()
		run := w.scripts[m.Index]
		w.mu.Unlock()
		return run(p, ctx)
	case echo:
		return ctx.Reply(m.Text)
	case add:
		p.Total += m.N
		return ctx.Reply(p.Total)
	case failure:
		p.Total++
		return m.happen()
	}
	w.inbox(ctx.Name()) <- event{msg, ctx.Node(), ctx.Sender(), ctx.Caller(), ctx.Attribute("colour")}
	return nil
}

func (f failure) happen() error {
	switch f.By {
	case "panic":
		panic("out of cheese")
	case "goexit":
		runtime.Goexit()
	}
	return errors.New("out of cheese")
}

func (w *world) inbox(name string) chan event {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.inboxes[name] == nil {
		w.inboxes[name] = make(chan event, 2048)
	}
	return w.inboxes[name]
}

func (w *world) params() agent.SpawnOption { return agent.Params(map[string]any{"World": w.id}) }

// spawnKind starts an agent of a kind with a World field.
func (w *world) spawnKind(name, kind, on string) {
	w.t.Helper()
	w.must(w.first.Spawn(w.ctx, name, kind, agent.On(on), w.params()))
	w.sync()
}

// spawn starts a probe, and takes its Started.
func (w *world) spawn(name, on string) {
	w.t.Helper()
	w.spawnKind(name, "probe", on)
	next[agent.Started](w, name)
}

// travel moves a probe, and takes its Moved.
func (w *world) travel(name, to string) {
	w.t.Helper()
	w.move(name, to)
	equal(w.t, next[agent.Moved](w, name).To, to)
}

func (w *world) script(run func(*probe, *agent.Context) error) script {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.scripts = append(w.scripts, run)
	return script{len(w.scripts) - 1}
}

// in runs f as a handler of a probe, and waits for it.
func (w *world) in(name string, f func(ctx *agent.Context)) {
	w.t.Helper()
	done := make(chan struct{}) // the race detector cannot see through a socket
	w.must(w.first.Deliver(w.ctx, name, w.script(func(_ *probe, ctx *agent.Context) error {
		defer close(done)
		f(ctx)
		return nil
	})))
	<-done
}

// hold blocks a probe in a handler, which runs last once it is released.
func (w *world) hold(name string, last ...func(*agent.Context)) (release func()) {
	w.t.Helper()
	entered, released := make(chan struct{}), make(chan struct{})
	w.must(w.first.Send(w.ctx, name, w.script(func(_ *probe, ctx *agent.Context) error {
		close(entered)
		<-released
		for _, f := range last {
			f(ctx)
		}
		return nil
	})))
	release = sync.OnceFunc(func() { close(released) })
	w.t.Cleanup(release)
	take(w, entered, name+" is held")
	return release
}

func take[T any](w *world, from <-chan T, what string) (value T) {
	w.t.Helper()
	select {
	case value = <-from:
	case <-w.ctx.Done():
		w.t.Fatalf("waited in vain until %s", what)
	}
	return value
}

func (w *world) event(name string) event {
	w.t.Helper()
	return take(w, w.inbox(name), name+" gets a message")
}

// next returns an agent's next message, which must be a T.
func next[T any](w *world, name string) T {
	w.t.Helper()
	e := w.event(name)
	msg, ok := e.msg.(T)
	if !ok {
		w.t.Fatalf("%s got %T%+[2]v, want a %T", name, e.msg, msg)
	}
	return msg
}

// quiet checks that a probe gets nothing before a timer that it sets now.
func (w *world) quiet(name string) {
	w.t.Helper()
	w.in(name, func(ctx *agent.Context) { ctx.After(soon/5, "quiet") })
	equal(w.t, w.event(name).msg, "quiet")
}

func (w *world) request(from, to string, msg any, options ...agent.SendOption) (id agent.ID) {
	w.t.Helper()
	w.in(from, func(ctx *agent.Context) {
		var err error
		id, err = ctx.Request(to, msg, patience, options...)
		w.check(err)
	})
	return id
}

func (w *world) send(from, to string, msg any, options ...agent.SendOption) {
	w.t.Helper()
	w.in(from, func(ctx *agent.Context) { w.check(ctx.Send(to, msg, options...)) })
}

// response returns an agent's next message, which must be the Response to id.
func (w *world) response(name string, id agent.ID) agent.Response {
	w.t.Helper()
	r := next[agent.Response](w, name)
	equal(w.t, r.ID, id)
	return r
}
