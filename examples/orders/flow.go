package main

import "github.com/rove-agents/rove/agent/flow"

// Order is what a customer asks for. The customer chooses its ID.
type Order struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Item     string `json:"item"`
	Count    int64  `json:"count"`
}

// Status is how far an order has come.
type Status string

// An order ends in one of the last three.
const (
	Accepted   Status = "accepted"
	Reserved   Status = "reserved"
	Charged    Status = "charged"
	Shipped    Status = "shipped"
	OutOfStock Status = "out of stock"
	Declined   Status = "declined"
)

func (s Status) final() bool { return s == Shipped || s == OutOfStock || s == Declined }

// fulfil replies with the status in which an order ends. No stage asks whether it
// has run before: if it has, nothing of that run was committed.
var fulfil = flow.Staged("fulfil", flow.Stage(reserve), flow.Stage(charge), flow.Last(ship))

func reserve(c *flow.Context, state *Order, order Order) error {
	*state = order
	tx, err := c.Tx()
	if err != nil {
		return err
	}
	price, inStock, err := update(c, tx,
		`UPDATE stock SET count = count - $1 WHERE item = $2 AND count >= $1 RETURNING price`, order.Count, order.Item)
	if err != nil {
		return err
	}
	if !inStock {
		return turnDown(c, tx, order, OutOfStock)
	}
	if err := record(c, tx, order, Reserved, 0); err != nil {
		return err
	}
	return c.Next(order.Count * price)
}

func charge(c *flow.Context, order *Order, amount int64) error {
	tx, err := c.Tx()
	if err != nil {
		return err
	}
	_, paid, err := update(c, tx,
		`UPDATE accounts SET balance = balance - $1 WHERE customer = $2 AND balance >= $1 RETURNING balance`, amount, order.Customer)
	if err != nil {
		return err
	}
	if !paid {
		if _, err := tx.ExecContext(c, `UPDATE stock SET count = count + $1 WHERE item = $2`, order.Count, order.Item); err != nil {
			return err
		}
		return turnDown(c, tx, *order, Declined)
	}
	if err := record(c, tx, *order, Charged, amount); err != nil {
		return err
	}
	return c.NextDirect(amount) // in this transaction, so no order is paid for and not shipped
}

func ship(c *flow.Context, order *Order, amount int64) (Status, error) {
	tx, err := c.Tx()
	if err != nil {
		return "", err
	}
	return Shipped, record(c, tx, *order, Shipped, amount)
}

// turnDown ends the flow with a reply. An error would have the stage rolled back and tried again.
func turnDown(c *flow.Context, tx flow.Tx, order Order, why Status) error {
	if err := record(c, tx, order, why, 0); err != nil {
		return err
	}
	return c.Reply(why)
}

// notify gets the replies that no HTTP request waits for. A real shop would write to the customer.
var notify = flow.Terminator("notify", func(c *flow.Context, order *Order, status Status) error {
	log := c.Logger()
	c.AfterCommit(func() { log.Info("an order has ended", "customer", order.Customer, "status", status) })
	return nil
})
