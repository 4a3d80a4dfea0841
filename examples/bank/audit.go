package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// openingBalance is each account's in the society file.
const openingBalance = 100_000

// books are the agents' states, by name.
type books struct {
	tellers  map[string]*Teller
	accounts map[string]*Account
}

// audit prints what closed books add up to, and returns all that is wrong with them.
//
// A route's transfers are numbered from 1. If both of its accounts have applied
// as many as the teller issued, and none out of turn, each was applied exactly once.
func (b books) audit(out io.Writer) error {
	issued, net, transfers := map[string]int{}, map[string]int{}, 0
	for _, t := range b.tellers {
		for route, n := range t.Issued {
			issued[route] = n
			transfers += n
		}
		for name, amount := range t.Net {
			net[name] += amount
		}
	}

	var errs []error
	var total, entries int
	for _, name := range slices.Sorted(maps.Keys(b.accounts)) {
		a := b.accounts[name]
		total += a.Balance
		for _, n := range a.Applied {
			entries += n
		}
		if want := openingBalance + net[name]; a.Balance != want {
			errs = append(errs, fmt.Errorf("%s holds %d, and by the tellers' books %d", name, a.Balance, want))
		}
		if missed, surplus := compare(name, a.Applied, issued); missed+surplus+a.OutOfTurn > 0 {
			errs = append(errs, fmt.Errorf("%s missed %d transfers, applied %d too many, and %d out of turn", name, missed, surplus, a.OutOfTurn))
		}
	}
	opening := openingBalance * len(b.accounts)
	if total != opening {
		errs = append(errs, fmt.Errorf("the total is off by %+d", total-opening))
	}
	if transfers == 0 {
		errs = append(errs, errors.New("no transfer was issued"))
	}
	fmt.Fprintf(out, "%d transfers issued, %d debits and credits applied; the total was %d and is %d\n", transfers, entries, opening, total)
	return errors.Join(errs...)
}

// compare sets what an account has applied against what was issued on its routes.
func compare(account string, applied, issued map[string]int) (missed, surplus int) {
	for route, n := range issued {
		if slices.Contains(strings.Fields(route), account) {
			missed += max(0, n-applied[route])
		}
	}
	for route, n := range applied {
		surplus += max(0, n-issued[route])
	}
	return missed, surplus
}
