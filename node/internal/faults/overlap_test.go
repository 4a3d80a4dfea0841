package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/rove-agents/rove/node/nodetest"
)

// upheavals are what befalls a node while another, which lasts, rearranges the agents.
var upheavals = []func(w *world, victim string){
	func(w *world, victim string) { w.Restart(victim) },
	func(w *world, victim string) { w.Kill(victim); lull(); w.Restart(victim) },
	func(w *world, victim string) { w.Shutdown(victim); lull(); w.Restart(victim) },
	func(w *world, victim string) { w.Drain(victim); w.Restart(victim) },
	func(w *world, victim string) { w.Partition(victim); lull(); w.Heal(); lull() },
	func(w *world, victim string) { w.Partition(victim); w.Restart(victim); lull(); w.Heal(); lull() },
	func(w *world, _ string) {
		name := fmt.Sprintf("guest-%d", rand.Uint32())
		w.Add(name)
		_, _ = w.Node(name).Rebalance(w.t.Context()) // a move may fail for the last upheaval
		w.Drain(name)
	},
}

func lull() { time.Sleep(rand.N(12 * time.Second)) }

func TestNoNameRunsTwiceWhileNodesComeAndGo(t *testing.T) {
	count := size(100, 1000)
	file := fmt.Sprintf(`
society: overlap
nodes:
  - {name: a, agents: [{name: x, kind: worker, count: %d, params: {Every: 250ms}}]}
  - {name: b}
  - {name: c}
  - {name: lasting}`, count)
	simulate(t, file, func(t *testing.T, w *world) {
		nodes, names, lasting := w.Running(), numbered("x", count), w.Node("lasting")
		w.forbidOverlap()
		w.setLinks(nodetest.Link{Delay: 2 * time.Millisecond, Jitter: 20 * time.Millisecond})
		load, stop := context.WithCancel(t.Context())
		var movers []func() error
		for range 8 {
			movers = append(movers, background(func() error {
				for ; load.Err() == nil; time.Sleep(100 * time.Millisecond) {
					ctx, cancel := context.WithTimeout(load, 2*time.Second)
					name := names[rand.N(count)]
					// Either may fail, with nodes down; the ledger is what counts.
					_ = lasting.Send(ctx, name, nap{time.Millisecond})
					_ = lasting.Move(ctx, name, nodes[rand.N(len(nodes))])
					cancel()
				}
				return nil
			}))
		}
		defer func() {
			stop()
			for _, ended := range movers {
				must(t, ended())
			}
		}()

		for range size(1, 5) {
			for _, i := range rand.Perm(len(upheavals)) {
				time.Sleep(time.Second)
				upheavals[i](w, nodes[rand.N(3)])
			}
		}
		stop()
		w.awaitNoMoves()
		awaitAgreement(w)
		held := 0
		for _, name := range nodes {
			held += w.Node(name).Count(name)
		}
		for _, name := range names {
			w.AwaitAgent(name, w.tally("lasting", name).Node)
		}
		if w.ledger.mu.Lock(); held != count || w.ledger.copies < 2*count {
			t.Errorf("the nodes hold %d names of %d, which have had %d copies", held, count, w.ledger.copies)
		}
		w.ledger.mu.Unlock()
	})
}
