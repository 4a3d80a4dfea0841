package host

import (
	"time"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/proto/agentpb"
)

// Inspect passes on the state of an agent on any node, as JSON. One that is
// halted or put away is read from the database, and not woken.
func (h *Host) Inspect(name string, timeout time.Duration, done func(json []byte, err error)) {
	order := &agentpb.Order{Verb: agentpb.Order_INSPECT, Agent: &agentpb.Tenant{Name: name}}
	h.submit(order, timeout, func(err error) { done(order.GetResult(), err) })
}

func (h *Host) inspectCell(j *job, c *cell) {
	j.waitsFor = "its handler to return"
	c.post(func() {
		if c.phase != running && c.phase != held {
			h.do(func() { h.retry(j) })
			return
		}
		var result []byte
		err := fault.Refused.New("the state of kind %s cannot be read: %v", c.kind.Name, c.kind.Immovable)
		defer h.do(func() { j.answer(result, err) })
		if c.kind.State != nil {
			result, err = c.kind.State.JSON(c.value())
		}
	})
}

// inspectRow shows a state as this build would have it or, failing that, as it is stored.
func (h *Host) inspectRow(j *job, row *vault.Row) {
	t := h.tenantIn(&row.Head)
	var result []byte
	h.offControl(func() error {
		if row.Damage != nil {
			return row.Damage
		}
		value, err := h.reviveStored(&t, row.State)
		defer h.releaseValue(t.name, value)
		if err == nil {
			result, err = t.kind.State.JSON(value)
		} else {
			result, err = codec.StateJSON(row.State)
		}
		return err
	}, func(err error) { j.answer(result, err) })
}
