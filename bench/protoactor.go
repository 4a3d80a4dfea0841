package main

import (
	"log/slog"
	"runtime"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
)

// protoactorSystem is protoactor-go with its remote package, as it comes.
type protoactorSystem struct {
	assignment
	system  *actor.ActorSystem
	options []actor.PropsOption
	there   string // the receivers' address
	senders []*actor.PID
}

func newProtoactor(a assignment) *protoactorSystem {
	s := &protoactorSystem{assignment: a}
	s.system = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
	if a.Trial.Remote {
		remote.NewRemote(s.system, remote.Configure("127.0.0.1", 0)).Start()
	}
	if workers := map[string]int{pooled: runtime.GOMAXPROCS(0), serial: 1}[a.Trial.System]; workers > 0 {
		s.options = append(s.options, actor.WithDispatcher(newReuser(workers)))
	}
	s.there = s.system.Address()
	return s
}

// reuser is a dispatcher whose goroutines stay.
type reuser chan func()

func newReuser(workers int) reuser {
	r := make(reuser, 1024)
	for range workers {
		go func() {
			for fn := range r {
				fn()
			}
		}()
	}
	return r
}

func (r reuser) Schedule(fn func()) { r <- fn }
func (reuser) Throughput() int      { return 300 }

func (s *protoactorSystem) props(receive actor.ReceiveFunc) *actor.Props {
	return actor.PropsFromFunc(receive, s.options...)
}

func (s *protoactorSystem) serve(t *tally) string {
	for i := range s.Trial.Receivers {
		must(s.system.Root.SpawnNamed(s.props(func(ctx actor.Context) {
			if f, ok := asFlat(ctx.Message()); ok {
				t.count(i, f)
			}
		}), receiverName(i)))
	}
	must(s.system.Root.SpawnNamed(s.props(func(ctx actor.Context) {
		if _, ok := asFlat(ctx.Message()); ok {
			ctx.Respond(ctx.Message())
		}
	}), "echo"))
	return s.system.Address()
}

func (s *protoactorSystem) connect(address string) { s.there = address }

func (s *protoactorSystem) stream(plans []*plan) {
	if s.senders == nil {
		receivers := make([]*actor.PID, s.Trial.Receivers)
		for i := range receivers {
			receivers[i] = actor.NewPID(s.there, receiverName(i))
		}
		for range plans {
			s.senders = append(s.senders, s.system.Root.Spawn(s.props(func(ctx actor.Context) {
				p, ok := ctx.Message().(*plan)
				if ok && p.next(func(i int, f Flat) { ctx.Send(receivers[i], f.message(s.Trial.Plain)) }) {
					ctx.Send(ctx.Self(), p)
				}
			})))
		}
	}
	for i, p := range plans {
		s.system.Root.Send(s.senders[i], p)
	}
}

func (s *protoactorSystem) trips(v *volley) {
	echo := actor.NewPID(s.there, "echo")
	s.system.Root.Send(s.system.Root.Spawn(s.props(func(ctx actor.Context) {
		if answer, ok := asFlat(ctx.Message()); ok {
			if f, more := v.next(answer); more {
				ctx.Request(echo, f.message(s.Trial.Plain))
			}
		}
	})), Flat{})
}
