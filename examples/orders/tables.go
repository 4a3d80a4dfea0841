package main

import (
	"context"
	"database/sql"
	"errors"

	"github.com/rove-agents/rove/agent/flow"
)

// schema is for SQLite and PostgreSQL alike. Money is in cents. The history has no
// unique key, so a step that took effect twice would be there twice.
const schema = `
	CREATE TABLE stock (item text PRIMARY KEY, price bigint NOT NULL, count bigint NOT NULL);
	CREATE TABLE accounts (customer text PRIMARY KEY, balance bigint NOT NULL);
	CREATE TABLE history (
		order_id text NOT NULL, status text NOT NULL,
		customer text NOT NULL, item text NOT NULL, count bigint NOT NULL, amount bigint NOT NULL);
	CREATE INDEX history_by_order ON history (order_id);

	INSERT INTO stock VALUES ('kettle', 3500, 100), ('teapot', 2400, 10), ('mug', 600, 1000);
	INSERT INTO accounts VALUES ('ada', 1000000), ('bob', 5000)`

// createTables does nothing if they are there, or if another node is quicker.
func (s shop) createTables(ctx context.Context) error {
	exec := func(statements string) error {
		return s.flows.Transact(ctx, func(tx flow.Tx, _ *flow.Initiator) error {
			_, err := tx.ExecContext(ctx, statements)
			return err
		})
	}
	exist := func() bool { return exec(`SELECT order_id FROM history LIMIT 0`) == nil }
	if exist() {
		return nil
	}
	if err := exec(schema); err != nil && !exist() {
		return err
	}
	return nil
}

// update runs a statement that returns a number if it has changed a row.
func update(ctx context.Context, tx flow.Tx, statement string, args ...any) (n int64, changed bool, err error) {
	if err = tx.QueryRowContext(ctx, statement, args...).Scan(&n); errors.Is(err, sql.ErrNoRows) {
		return 0, false, nil
	}
	return n, err == nil, err
}

func record(ctx context.Context, tx flow.Tx, o Order, status Status, amount int64) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO history VALUES ($1, $2, $3, $4, $5, $6)`, o.ID, status, o.Customer, o.Item, o.Count, amount)
	return err
}

// status returns [sql.ErrNoRows] until the order's first stage has committed.
func (s shop) status(ctx context.Context, id string) (status Status, err error) {
	err = s.flows.Transact(ctx, func(tx flow.Tx, _ *flow.Initiator) error {
		return tx.QueryRowContext(ctx, `
			SELECT status FROM history WHERE order_id = $1
			ORDER BY CASE status WHEN 'reserved' THEN 1 WHEN 'charged' THEN 2 ELSE 3 END DESC LIMIT 1`, id).Scan(&status)
	})
	return status, err
}
