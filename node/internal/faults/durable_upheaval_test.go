package faults

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestStreamsBetweenDurableAgentsAreExactWhileNodesComeAndGo(t *testing.T) {
	file := `
society: overlap
ondemand: [{prefix: cart/, kind: worker, durable: true, idle: 300ms}]
nodes: [{name: a}, {name: b}, {name: c}, {name: lasting}]`
	simulateOffice(t, file, func(_ *testing.T, o *office) {
		nodes, pairs, count := o.Running(), size(6, 100), size(100, 500)
		o.setLinks(nodetest.Link{Delay: 2 * time.Millisecond, Jitter: 20 * time.Millisecond})
		receiver := func(i int) string { return []string{"to-", "cart/"}[i%2] + fmt.Sprint(i) }
		for i, name := range numbered("from", pairs) {
			o.Spawn(nodes[i%3], name, "worker", agent.Durable())
			if i%2 == 0 {
				o.Spawn(nodes[i/3%3], receiver(i), "worker", agent.Durable())
			}
			o.tell("lasting", name, stream{To: receiver(i), Count: count, Batch: 2, Pause: time.Second})
		}
		for range size(1, 5) {
			for _, i := range rand.Perm(len(upheavals)) {
				time.Sleep(time.Second)
				upheavals[i](o.world, nodes[rand.N(3)])
			}
		}
		for i, name := range numbered("from", pairs) {
			o.awaitCount("lasting", receiver(i), count)
			o.tally("lasting", name)
		}
		o.awaitCopies(pairs+pairs/2, o.Running()...)
		awaitAgreement(o.world)
	})
}

func TestARollingRestartFailsNoAskOfADurableAgent(t *testing.T) {
	count := size(3, 100)
	file := fmt.Sprintf(`
society: rolling
ondemand: [{prefix: cart/, kind: counter, durable: true, idle: 20ms}]
nodes:
  - {name: a, agents: [{name: x, kind: counter, count: %d, durable: true}]}
  - {name: b}
  - {name: c}`, count)
	simulateOffice(t, file, func(t *testing.T, o *office) {
		nodes, names := o.Running(), append(numbered("x", count), numbered("cart/x", count)...)
		o.setLinks(nodetest.Link{Delay: time.Millisecond, Jitter: time.Millisecond})
		for i, name := range names {
			o.Spawn(nodes[i%3], fmt.Sprint("asker-", i), "asker", agent.Params(asker{To: name}), agent.Durable())
		}
		for i := range size(1, 2) * len(nodes) {
			o.Drain(nodes[i%3])
			o.Restart(nodes[i%3], build[newCounter]())
			time.Sleep(time.Duration(i%2) * 300 * time.Millisecond)
		}
		time.Sleep(2100 * time.Millisecond) // for a last time-out
		for _, name := range numbered("asker", len(names)) {
			if asked := o.tally("a", name).Count; asked < 20 {
				t.Fatalf("%s asked %d times", name, asked)
			}
		}
	}, build[counter](), node.WithKinds(agent.NewKind[asker]("asker")))
}
