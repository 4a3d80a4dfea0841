package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/bench/benchpb"
	"github.com/rove-agents/rove/node"
)

// roveSystem is one node with the trial's transport and, as the program has, a data folder.
type roveSystem struct {
	assignment
	node    *node.Node
	joined  time.Duration // how long its start took
	scripts int
}

// script is an agent that runs a function of the trial's, as protoactor's do.
type script struct {
	Number  int
	receive func(*agent.Context, any) error `rove:"-"`
}

var scripts sync.Map // by number

func (s *script) Receive(ctx *agent.Context, msg any) error {
	if s.receive == nil {
		receive, _ := scripts.Load(s.Number)
		s.receive, _ = receive.(func(*agent.Context, any) error)
	}
	if returned, ok := msg.(agent.Undeliverable); ok {
		fail(returned.Err)
	}
	err := s.receive(ctx, msg)
	check(err)
	return err
}

// echo is the agent that answers, idles and moves.
type echo struct {
	State []byte
	Moves uint32
}

func (e *echo) Receive(ctx *agent.Context, msg any) error {
	if _, moved := msg.(agent.Moved); moved {
		e.Moves++
	} else if item, ok := msg.(*benchpb.Item); ok {
		item.Sender += e.Moves
		return ctx.Reply(item)
	} else if _, ok := msg.(Flat); ok {
		return ctx.Reply(msg)
	}
	return nil
}

func newRove(a assignment) *roveSystem { return &roveSystem{assignment: a} }

func (s *roveSystem) start(name string, options ...node.Option) {
	began := time.Now()
	s.node = must(node.Start(context.Background(), append(append(options, s.options(name)...),
		node.WithName(name), node.WithData(s.Folder),
		node.WithKinds(agent.NewKind[script]("script", Flat{}, &benchpb.Item{}), agent.NewKind[echo]("echo")),
		node.WithLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))))...))
	if s.joined = time.Since(began); s.Trial.Removed {
		s.removeAspects()
	}
	if s.Console && !s.Peer {
		openConsole(s.node, strings.Join(s.node.Secrets().All(), ","))
	}
}

func (s *roveSystem) spawn(name string, receive func(*agent.Context, any) error) {
	s.scripts++
	scripts.Store(s.scripts, receive)
	check(s.node.Spawn(context.Background(), name, "script", agent.Params(script{Number: s.scripts})))
}

func (s *roveSystem) spawnEchoes(n int) {
	var group sync.WaitGroup
	const workers = 16
	for w := range workers {
		group.Go(func() {
			for i := w; i < n; i += workers {
				check(s.node.Spawn(context.Background(), fmt.Sprint("echo-", i), "echo"))
			}
		})
	}
	group.Wait()
}

func (s *roveSystem) spawnReceivers(t *tally) {
	for i := range s.Trial.Receivers {
		s.spawn(receiverName(i), func(_ *agent.Context, msg any) error {
			if f, ok := asFlat(msg); ok {
				t.count(i, f)
			}
			return nil
		})
	}
}

func (s *roveSystem) serve(t *tally) string {
	if messagingWork[s.Trial.Work] != nil {
		return s.serveMessaging(t)
	} else if flowWork[s.Trial.Work] != nil {
		return s.serveLeaf()
	} else if s.Trial.Database != "" {
		return s.serveDurable()
	}
	s.start("b")
	s.spawnReceivers(t)
	check(s.node.Spawn(context.Background(), "echo", "echo", agent.Params(echo{State: make([]byte, 1024)})))
	if s.Trial.Work == "join" {
		s.spawnEchoes(s.count() - 1)
		s.settle()
	}
	return s.node.GossipAddress()
}

// settle waits until the node has written its ledger, as a stop does.
func (s *roveSystem) settle() {
	check(s.node.Spawn(context.Background(), "last", "echo"))
	check(s.node.Stop(context.Background(), "last"))
}

func (s *roveSystem) connect(address string) { s.start("a", node.WithJoin(address)) }

func (s *roveSystem) stream(plans []*plan) {
	receivers := make([]string, s.Trial.Receivers)
	for i := range receivers {
		receivers[i] = receiverName(i)
	}
	for i, p := range plans {
		name := fmt.Sprint("sender-", i)
		if _, exists := s.node.Lookup(name); !exists {
			s.spawn(name, s.sender(receivers, *p))
		}
		check(s.node.Send(context.Background(), name, p.until))
	}
}

// sender is told up to where to send, and tells itself again until it is there.
func (s *roveSystem) sender(receivers []string, p plan) func(*agent.Context, any) error {
	return func(ctx *agent.Context, msg any) error {
		until, ok := msg.(int)
		if !ok {
			return nil
		}
		if p.until = until; p.next(func(i int, f Flat) { check(ctx.Send(receivers[i], f.message(s.Trial.Plain))) }) {
			return ctx.Send(ctx.Name(), msg)
		}
		return nil
	}
}

func (s *roveSystem) trips(v *volley) {
	name := fmt.Sprint("caller-", s.scripts)
	s.spawn(name, func(ctx *agent.Context, msg any) error {
		if answer, ok := asFlat(msg); ok {
			if f, more := v.next(answer); more {
				return ctx.Send("echo", f.message(s.Trial.Plain))
			}
		}
		return nil
	})
	check(s.node.Send(context.Background(), name, Flat{}))
}
