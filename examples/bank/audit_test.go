package main

import (
	"io"
	"strings"
	"testing"
)

func TestAuditCatchesEachFault(t *testing.T) {
	const route = "t x y"
	for name, c := range map[string]struct {
		spoil func(t *Teller, x, y *Account)
		want  string
	}{
		"all is well":    {func(*Teller, *Account, *Account) {}, ""},
		"money vanishes": {func(_ *Teller, _, y *Account) { y.Balance -= 5 }, "the total is off by -5"},
		"a wrong amount": {func(_ *Teller, x, y *Account) { x.Balance--; y.Balance++ }, "x holds 99989"},
		"a lost credit":  {func(_ *Teller, _, y *Account) { delete(y.Applied, route) }, "y missed 2"},
		"a double debit": {func(_ *Teller, x, _ *Account) { x.Applied[route]++ }, "applied 1 too many"},
		"never issued":   {func(_ *Teller, x, _ *Account) { x.Applied["u x y"]++ }, "applied 1 too many"},
		"one for other":  {func(_ *Teller, x, _ *Account) { x.OutOfTurn++ }, "1 out of turn"},
		"an idle bank":   {func(t *Teller, _, _ *Account) { t.Issued = nil }, "no transfer was issued"},
	} {
		t.Run(name, func(t *testing.T) {
			teller := &Teller{Issued: map[string]int{route: 2}, Net: map[string]int{"x": -10, "y": 10}}
			x := &Account{Balance: openingBalance - 10, Applied: map[string]int{route: 2}}
			y := &Account{Balance: openingBalance + 10, Applied: map[string]int{route: 2}}
			c.spoil(teller, x, y)
			err := books{map[string]*Teller{"t": teller}, map[string]*Account{"x": x, "y": y}}.audit(io.Discard)
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
