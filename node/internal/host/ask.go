package host

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/agentpb"
)

// These give orders to the control agents of other nodes.

// ask has a node carry out an order itself, and fill in its result.
func (h *Host) ask(node string, order *agentpb.Order, deadline time.Time, done func(error)) {
	order.Relayed = true
	if node == h.cfg.Node {
		h.do(func() { h.take(order, deadline, done) })
		return
	}
	if _, err := h.peer(node); err != nil {
		done(err)
		return
	}
	var id uint64
	id = h.control.calls.beginWithin(h.cfg.Clock, deadline.Sub(h.cfg.Clock.Now()), "node "+node, func(reply any, err error) {
		h.do(func() {
			order.Result, _ = reply.([]byte)
			h.asks.Delete(id)
			done(asTimeout(err))
		})
	})
	h.asks.Put(id, node)
	h.sendWave()
	if err := h.control.Send(controlName(node), order, &hosting.SendOptions{Request: id, Deadline: deadline, Encrypted: order.GetEncrypted()}); err != nil {
		h.control.calls.end(id, nil, err)
	}
}

func (h *Host) relay(j *job, node string, done func(error)) {
	j.waitsFor = "node " + node
	order := proto.CloneOf(j.order)
	h.ask(node, order, h.sooner(j.deadline), func(err error) {
		j.order.Result = order.GetResult()
		done(err)
	})
}

// endAsks gives up on a node that has failed, or whose run is over.
func (h *Host) endAsks(node string, over bool) {
	err := fault.Unreachable.New("node %s failed before it answered", node)
	if over {
		err = fault.Elsewhere.New("node %s left or restarted before it answered", node)
	}
	for id, asked := range h.asks.All() {
		if asked == node {
			h.control.calls.end(id, nil, err)
		}
	}
}
