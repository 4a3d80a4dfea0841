package node

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/rove-agents/rove/node/internal/inside"
	"github.com/rove-agents/rove/node/internal/watch"
	"github.com/rove-agents/rove/proto/configpb"
)

// Explanation says what an agent is waiting for. Steps lead from Agent to the root
// cause, each with a Text for people. Cause is that of the last, such as "idle" or
// "slow-handler", and Culprit and Node are the agent and the node at fault, if any.
type Explanation = watch.Explanation

// WaitReason is one step of an [Explanation]: an Agent, its Node, a Cause and a Text.
type WaitReason = watch.Reason

// WaitCause is the kind of thing that an agent waits for. Later releases may have more.
type WaitCause = watch.Cause

// Why explains what an agent on any node is waiting for. It waits for no handler,
// and passes over a node that is silent for a second or so.
func (n *Node) Why(ctx context.Context, name string) (Explanation, error) {
	ctx, cancel := n.whileRunning(ctx)
	defer cancel()
	return inside.Of(n).Observer.Why(ctx, name)
}

func (n *Node) observe() {
	self := n.cluster.Self()
	observer := watch.New(watch.Config{
		Society: n.Society(), Node: self.Name, Run: self.Run, Host: n.host, Pages: n.pages, Journal: n.journal,
		Members: n.Members, Stepper: n.stepperReport,
		Work: func(ctx context.Context, name string) watch.Work {
			q, _ := n.Queue(ctx, name)
			return watch.Work{Ready: q.Ready, Consumers: len(q.Consumers)}
		},
		Call: func(ctx context.Context, node, question string, body []byte) ([]byte, error) {
			return callConfig[json.RawMessage](ctx, n.Configuration(node), &configpb.Request{Verb: configpb.Request_WATCH, Name: question, Body: body})
		},
	})
	inside.Of(n).Observer, inside.Of(n).GossipDropped = observer, n.cluster.Dropped
	var running sync.WaitGroup
	running.Go(func() { observer.Run(n.ending) })
	n.closers = append(n.closers, func() error { running.Wait(); return nil })
}

func (n *Node) stepperReport() any {
	for _, a := range n.Aspects() {
		if a.Type == "stepper" && a.Report != nil {
			return a.Report()
		}
	}
	return nil
}
