package main

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/bench/benchpb"
	"github.com/rove-agents/rove/node"
)

// register is the durable agent. Every item changes its state, and must be its sender's next.
type register struct {
	Answers bool
	Last    map[uint32]uint64 // by sender
	Count   int
}

// readCount asks a register how many items it has had.
type readCount struct{}

func (r *register) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		r.Last = map[uint32]uint64{}
	case readCount:
		return ctx.Reply(r.Count)
	case *benchpb.Item:
		r.Count++
		if r.Last[m.GetSender()]++; m.GetSeq() != r.Last[m.GetSender()] || m.GetBody() != body {
			fail(fmt.Errorf("%s got %v in place of number %d", ctx.Name(), m, r.Last[m.GetSender()]))
		}
		if r.Answers {
			return ctx.Reply(m)
		}
	}
	return nil
}

func (s *roveSystem) startDurable(name string, options ...node.Option) {
	if s.URL != "" {
		options = append(options, node.WithDatabase(s.URL))
	}
	s.start(name, append(options, node.WithKinds(agent.NewKind[register]("register", readCount{})))...)
}

// serveDurable is serve for a trial with a database.
func (s *roveSystem) serveDurable() string {
	s.startDurable("b")
	check(s.node.Spawn(context.Background(), "echo", "echo"))
	first := agent.Params(register{Answers: s.Trial.Work != "durable stream"})
	inParallel(s.Trial.Receivers, func(i int) {
		check(s.node.Spawn(context.Background(), receiverName(i), "register", first, agent.Durable()))
	})
	return s.node.GossipAddress()
}

// inParallel calls f for 0 to n-1, enough at once for their commits to be shared.
func inParallel(n int, f func(i int)) {
	const workers = 1000
	var group sync.WaitGroup
	for w := range min(n, workers) {
		group.Go(func() {
			for i := w; i < n; i += workers {
				f(i)
			}
		})
	}
	group.Wait()
}

// joinRegisters starts a process with the trial's registers, and a node beside it.
// finish checks that each register has had so many items.
func joinRegisters(a assignment) (s *roveSystem, finish func(each int)) {
	s = newRove(a)
	a.Peer = true
	peer := must(start(context.Background(), a))
	var address string
	check(peer.read(&address))
	s.startDurable("a", node.WithJoin(address))
	return s, func(each int) {
		inParallel(a.Trial.Receivers, func(i int) { s.expectCount(receiverName(i), each) })
		check(peer.stop())
	}
}

func (s *roveSystem) expectCount(name string, want int) {
	if got := must(node.Ask[int](context.Background(), s.node, name, readCount{})); got != want {
		fail(fmt.Errorf("%s has had %d items of %d", name, got, want))
	}
}

func receiverNames(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = receiverName(i)
	}
	return names
}

// durableStream stops its clock when every sender's Flush is answered, which is
// when all its items have been acknowledged, and so committed.
func durableStream(a assignment) map[string]float64 {
	s, finish := joinRegisters(a)
	receivers, flushed := receiverNames(a.Trial.Receivers), make(chan struct{}, a.Trial.Senders)
	for i := range a.Trial.Senders {
		p := plan{sender: i, receivers: len(receivers)}
		s.spawn(fmt.Sprint("sender-", i), func(ctx *agent.Context, msg any) error {
			switch m := msg.(type) {
			case int:
				if p.until = m; p.next(func(i int, f Flat) { check(ctx.Send(receivers[i], f.item())) }) {
					return ctx.Send(ctx.Name(), m)
				}
				ctx.Flush()
			case agent.Response:
				flushed <- struct{}{}
				return m.Err
			}
			return nil
		})
	}
	figures := timeStream(a, s, func() {
		for range a.Trial.Senders {
			<-flushed
		}
	})
	warm, timed := a.passes()
	finish((warm + timed) * a.Trial.Senders)
	return figures
}

// durableVolleys sends each register an item when it has answered the one before.
// An agent's commit then covers one item, and only the transaction is shared.
func durableVolleys(a assignment) map[string]float64 {
	s, finish := joinRegisters(a)
	receivers, over := receiverNames(a.Trial.Receivers), make(chan struct{}, 1)
	var reached, until uint64
	var open int
	s.spawn("caller", func(ctx *agent.Context, msg any) error {
		switch m := msg.(type) {
		case int:
			reached, until, open = until, until+uint64(m), len(receivers)
			for _, name := range receivers {
				check(ctx.Send(name, Flat{1, reached + 1, body}.item()))
			}
		case *benchpb.Item:
			if m.GetSeq() < until {
				return ctx.Send(ctx.Sender(), Flat{1, m.GetSeq() + 1, body}.item())
			} else if open--; open == 0 {
				over <- struct{}{}
			}
		}
		return nil
	})
	run := func(passes int) time.Duration {
		runtime.GC()
		began := time.Now()
		check(s.node.Send(context.Background(), "caller", passes))
		<-over
		return time.Since(began)
	}
	warm, timed := a.passes()
	run(warm)
	took := run(timed)
	finish(warm + timed)
	return map[string]float64{"rate": float64(timed*len(receivers)) / took.Seconds()}
}

// durableAsks takes turns at asks and bare commits, so that a disk's slow spell
// falls on both sides. The round trips are to an ordinary agent of the same peer.
func durableAsks(a assignment) map[string]float64 {
	s, finish := joinRegisters(a)
	row := newBareRow(a)
	defer row.close()
	var seq uint64
	ask := func() {
		seq++
		must(node.Ask[*benchpb.Item](context.Background(), s.node, receiverName(0), Flat{1, seq, body}.item()))
	}
	timeEach(int(walFrames*min(1, a.Scale)), ask)

	const turn = 20
	var asks, commits []time.Duration
	for len(asks) < a.count() {
		asks = append(asks, timeEach(turn, ask)...)
		commits = append(commits, row.time(turn)...)
	}
	trip := timeTrips(a, s)["p50"]
	finish(int(seq))
	figures := percentiles(asks)
	figures["commit and trip"] = percentiles(commits)["p50"] + trip
	return figures
}
