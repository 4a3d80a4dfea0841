package flow_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
)

// What an attempt has written is undone if it fails, so the stock falls once.
func ExampleContext_Tx() {
	reserve := flow.Single("reserve", func(c *flow.Context, count int) (left int, err error) {
		tx, err := c.Tx()
		if err != nil {
			return 0, err
		}
		err = tx.QueryRowContext(c, `UPDATE stock SET count = count - $1 RETURNING count`, count).Scan(&left)
		if c.Attempt() == 1 {
			return 0, errors.New("a passing fault")
		}
		return left, err
	})
	n, stop := start(node.WithEndpoints(reserve.With(flow.Settings{Backoff: time.Millisecond})))
	defer stop()

	ctx, in := context.Background(), n.Initiator("shop")
	err := in.Transact(ctx, func(tx flow.Tx, _ *flow.Initiator) error {
		_, err := tx.ExecContext(ctx, `CREATE TABLE stock AS SELECT 10 AS count`)
		return err
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(flow.Call[int](ctx, in, "order-1", "reserve", 3))
	// Output: 7 <nil>
}

// An order's row and its flow are committed together.
func ExampleInitiator_Transact() {
	shipped := make(chan string, 1)
	ship := flow.Terminator("ship", func(c *flow.Context, _ *struct{}, id int) error {
		tx, err := c.Tx()
		if err != nil {
			return err
		}
		var item string
		c.AfterCommit(func() { shipped <- item })
		return tx.QueryRowContext(c, `SELECT item FROM orders WHERE id = $1`, id).Scan(&item)
	})
	n, stop := start(node.WithEndpoints(ship))
	defer stop()

	ctx := context.Background()
	err := n.Initiator("shop").Transact(ctx, func(tx flow.Tx, in *flow.Initiator) error {
		if _, err := tx.ExecContext(ctx, `CREATE TABLE orders AS SELECT 1 AS id, 'kettle' AS item`); err != nil {
			return err
		}
		return in.Send(ctx, "order-1", "ship", 1)
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("shipped a", <-shipped)
	// Output: shipped a kettle
}
