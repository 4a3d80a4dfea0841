package main

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rove-agents/rove/internal/sqldb"
)

const items, customers = 40, 100

// fill replaces the shop's goods and customers, and keeps a copy for the audit. A
// tenth of each run out early, and the rest never do.
func fill(t *testing.T, db *sqldb.DB, orders int) {
	supply := func(i, scarce int) int {
		if i%10 == 0 {
			return scarce
		}
		return 1e9
	}
	statements := []string{`DELETE FROM stock`, `DELETE FROM accounts`}
	for i := range items {
		statements = append(statements, fmt.Sprintf(`INSERT INTO stock VALUES ('item-%d', %d, %d)`, i, 100+i, supply(i, orders/items/2)))
	}
	for i := range customers {
		statements = append(statements, fmt.Sprintf(`INSERT INTO accounts VALUES ('customer-%d', %d)`, i, supply(i, 30*orders/customers)))
	}
	statements = append(statements, `CREATE TABLE first_stock AS SELECT * FROM stock`, `CREATE TABLE first_accounts AS SELECT * FROM accounts`)
	_, err := db.Exec(t.Context(), strings.Join(statements, ";"))
	must(t, err)
}

// faults are queries that find nothing in sound books.
var faults = map[string]string{
	"stock is not conserved": `
		SELECT item FROM stock s JOIN first_stock f USING (item) WHERE s.count < 0
		OR f.count - s.count <> (SELECT coalesce(sum(count), 0) FROM history h WHERE h.item = s.item AND status = 'shipped')`,
	"money is not conserved": `
		SELECT customer FROM accounts a JOIN first_accounts f USING (customer) WHERE a.balance < 0
		OR f.balance - a.balance <> (SELECT coalesce(sum(amount), 0) FROM history h WHERE h.customer = a.customer AND status = 'charged')`,
	"the amount is wrong": `
		SELECT order_id FROM history h JOIN first_stock USING (item) WHERE status IN ('charged', 'shipped') AND amount <> h.count * price`,
	"a message is dead": `SELECT tag || ': ' || cause FROM rove.messages WHERE state = 3`,
}

// endings has the steps, in alphabetical order, of an order that has ended once.
var endings = map[string]Status{"[charged reserved shipped]": Shipped, "[declined reserved]": Declined, "[out of stock]": OutOfStock}

// audit counts the orders by how they ended, or says what is wrong with the books.
func audit(db *sqldb.DB, tx *sqldb.Tx, placed []Order) (map[Status]int, error) {
	steps, ended := map[Order][]Status{}, map[Status]int{}
	errs := []error{tx.Query(func(rows *sql.Rows) error {
		var o Order
		var status Status
		err := rows.Scan(&o.ID, &o.Customer, &o.Item, &o.Count, &status)
		steps[o] = append(steps[o], status)
		return err
	}, `SELECT order_id, customer, item, count, status FROM history ORDER BY status`)}
	for _, o := range placed {
		if status, ok := endings[fmt.Sprint(steps[o])]; ok {
			ended[status]++
		} else if len(errs) < 10 {
			errs = append(errs, fmt.Errorf("order %s has not ended exactly once: %v", o.ID, steps[o]))
		}
		delete(steps, o)
	}
	if len(steps) > 0 {
		errs = append(errs, fmt.Errorf("%d orders were never placed", len(steps)))
	}
	for fault, query := range faults {
		errs = append(errs, tx.Query(func(rows *sql.Rows) error {
			var culprit string
			err := rows.Scan(&culprit)
			return errors.Join(err, fmt.Errorf("%s: %s", fault, culprit))
		}, db.Expand(query)))
	}
	return ended, errors.Join(errs...)
}

// forge spoils sound books in one way after another, and expects the audit to notice.
func forge(t *testing.T, db *sqldb.DB, placed []Order) {
	undo := errors.New("roll back")
	for forgery, want := range map[string]string{
		`INSERT INTO history SELECT * FROM history WHERE status = 'shipped' LIMIT 1`: "shipped shipped]",
		`DELETE FROM history WHERE order_id = '7'`:                                   "order 7 has not ended exactly once",
		`INSERT INTO history VALUES ('x', 'out of stock', 'x', 'x', 1, 0)`:           "never placed",
		`UPDATE stock SET count = count - 1 WHERE item = 'item-1'`:                   "stock is not conserved: item-1",
		`UPDATE accounts SET balance = balance - 1 WHERE customer = 'customer-1'`:    "money is not conserved: customer-1",
		`UPDATE history SET amount = 1 WHERE status = 'shipped'`:                     "the amount is wrong",
	} {
		err := db.Write(t.Context(), func(tx *sqldb.Tx) error {
			_, err := tx.Exec(forgery)
			if err == nil {
				_, err = audit(db, tx, placed)
			}
			return errors.Join(err, undo)
		})
		if !strings.Contains(err.Error(), want) {
			t.Errorf("after %s, the audit says: %v", forgery, err)
		}
	}
}
