package host

import (
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

// Call passes on what [Config.Serve] makes of a request on a node. An error
// keeps only its class and the first kilobyte of its text.
func (h *Host) Call(node string, request []byte, timeout time.Duration, done func(answer []byte, err error)) {
	order := &agentpb.Order{Verb: agentpb.Order_SERVE, Request: request}
	deadline := h.cfg.Clock.Now().Add(timeout)
	h.do(func() { h.ask(node, order, deadline, func(err error) { done(order.GetResult(), err) }) })
}

func (h *Host) serve(j *job) {
	if h.cfg.Serve == nil {
		j.finish(fault.Refused.New("node %s serves no configuration", h.cfg.Node))
		return
	}
	j.waitsFor = "the answer of " + h.cfg.Node
	request := j.order.GetRequest()
	var answer []byte
	h.offControl(func() (err error) {
		answer, err = h.cfg.Serve(request, j.deadline)
		return err
	}, func(err error) { j.answer(answer, err) })
}
