package host

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/params"
)

// redeclareCell gives an agent another spec, and sets the fields whose parameters
// that changes.
func (h *Host) redeclareCell(j *job, c *cell) {
	t := h.tenantOf(j.order.GetAgent())
	changed, err := changedParams(c.spec.GetParams(), t.spec.GetParams())
	if err != nil || t.spec.encoded == c.spec.encoded {
		j.finish(err)
		return
	}
	c.operation = new(operation)
	end := func(err error) {
		h.endOperation(c)
		h.finishOrFollow(j, err)
	}
	c.post(func() {
		err := c.setParams(changed)
		switch {
		case err != nil:
			h.do(func() { end(err) })
		case c.durable != nil:
			c.storeSpec(t.spec, func(err error) { h.do(func() { end(err) }) })
		default:
			h.do(func() {
				if h.cells.Get(c.name) == c {
					c.spec = t.spec
					h.bind(c)
					h.journal.write(nil, hosted(&c.tenant))
				}
				c.post(c.run)
				end(nil)
			})
		}
	})
}

// setParams leaves the cell held, unless it fails.
func (c *cell) setParams(changed []byte) error {
	if c.phase != running {
		return errGone
	}
	if err := fault.Guard(func() error { return params.Apply(changed, c.value()) }); err != nil {
		return fault.Invalid.New("parameters of kind %s: %v", c.kind.Name, err)
	}
	c.ep.Acknowledge()
	c.phase = held
	return nil
}

// storeSpec commits, and has the agent resume under a claim that carries the spec.
func (c *cell) storeSpec(s *spec, done func(error)) {
	c.durable.touched = true
	c.whenStored(func(stored bool) {
		if !stored {
			done(errGone)
			return
		}
		defer done(nil)
		c.durable.respec = []byte(s.encoded)
		c.abandon()
	})
}

// changedParams returns the members of next that old lacks, or has another value for.
func changedParams(old, next []byte) ([]byte, error) {
	was, now := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	if len(next) > 0 {
		if err := json.Unmarshal(next, &now); err != nil {
			return nil, fault.Invalid.New("parameters: %v", err)
		}
	}
	_ = json.Unmarshal(old, &was) // then all have changed
	maps.DeleteFunc(now, func(key string, value json.RawMessage) bool { return bytes.Equal(value, was[key]) })
	return json.Marshal(now)
}
