package host

import (
	"fmt"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/names"
)

// A wish is an agent's own request to move, made with MoveTo.

func (c *cell) MoveTo(node string) {
	if err := names.CheckNode(node); err != nil {
		c.notices = append(c.notices, agent.MoveFailed{To: node, Err: fault.UnknownNode.New("move %s: no such node: %v", c.name, err)})
		return
	}
	if c.traced != nil {
		c.traced.wish.Store(c.traced.handler.Load())
	}
	asked := c.nextNode != ""
	if c.nextNode = node; !asked {
		c.h.do(func() { c.h.fetchWish(c) })
	}
}

// fetchWish starts the move that an agent has asked for. Until then the wish
// stays in the cell, so that it follows the agent through another move.
func (h *Host) fetchWish(c *cell) {
	if h.cells.Get(c.name) != c {
		return
	}
	if c.operation != nil {
		c.operation.waiting = append(c.operation.waiting, func() { h.fetchWish(c) })
		return
	}
	op := new(operation)
	c.operation = op
	c.post(func() {
		node := c.nextNode
		if c.nextNode = ""; c.durable != nil && node != "" {
			c.durable.wish = node
		}
		h.do(func() {
			if c.operation = nil; node != "" && h.cells.Get(c.name) == c {
				h.moveCell(c, node, h.cfg.Clock.Now().Add(century), func(err error) { h.wishFailed(c, node, err) })
			}
			for _, next := range op.waiting {
				next()
			}
		})
	})
}

func (h *Host) wishFailed(c *cell, node string, err error) {
	if c.durable != nil {
		c.post(func() { c.durable.wish, c.durable.dirty = "", c.durable.dirty || c.phase == running })
	}
	if err != nil {
		err = fmt.Errorf("move %s to %s: %w", c.name, node, err)
		c.post(func() {
			if c.phase != ended {
				c.notices = append(c.notices, agent.MoveFailed{To: node, Err: err})
			}
		})
	}
}
