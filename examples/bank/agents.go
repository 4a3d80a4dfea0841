package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rove-agents/rove/agent"
)

// Nothing here retries, deduplicates or saves. The society file says "durable: true".
var kinds = []agent.Kind{
	agent.NewKind[Teller]("teller", Beat{}, Transfer{}, Close{}),
	agent.NewKind[Account]("account", Transfer{}, Close{}),
}

type (
	// Transfer goes from a teller to the account that pays, and on to the one that is paid.
	Transfer struct {
		Teller, From, To string
		N                int // counts the transfers of its route, from 1
		Amount           int
	}
	// Beat is a teller's timer.
	Beat struct{}
	// Close ends the day. It is answered once all that the agent has sent is handled.
	Close struct{}
)

func (t Transfer) route() string { return t.Teller + " " + t.From + " " + t.To }

func accountName(i int) string { return fmt.Sprint("account-", i) }

// Teller orders transfers at random, until it is closed.
type Teller struct {
	Accounts int

	Issued map[string]int // how many transfers, by route
	Net    map[string]int // what they add up to, by account
	Closed bool
	Closer agent.Caller
}

// Receive implements [agent.Agent].
func (t *Teller) Receive(ctx *agent.Context, msg any) error {
	switch msg.(type) {
	case agent.Started:
		t.Issued, t.Net = map[string]int{}, map[string]int{}
		ctx.After(0, Beat{})
	case Beat:
		if !t.Closed {
			ctx.After(2*time.Millisecond, Beat{})
			return t.issue(ctx)
		}
	case Close:
		t.Closed, t.Closer = true, ctx.Caller()
		ctx.Flush()
	case agent.Response:
		return ctx.ReplyTo(t.Closer, true)
	}
	return nil
}

// issue is not repeatable, so the books would show a transfer that left before its commit.
func (t *Teller) issue(ctx *agent.Context) error {
	pair := rand.Perm(t.Accounts)
	order := Transfer{Teller: ctx.Name(), From: accountName(pair[0]), To: accountName(pair[1]), Amount: 1 + rand.N(100)}
	order.N = t.Issued[order.route()] + 1
	if err := ctx.Send(order.From, order); err != nil {
		return err
	}
	t.Issued[order.route()]++
	t.Net[order.From] -= order.Amount
	t.Net[order.To] += order.Amount
	return nil
}

// Account applies every transfer that reaches it, and may be overdrawn.
type Account struct {
	Balance int

	Applied   map[string]int // how many transfers, by route
	OutOfTurn int            // how many of them were not the next of their route
	Closer    agent.Caller
}

// Receive implements [agent.Agent].
func (a *Account) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		a.Applied = map[string]int{}
	case Transfer:
		if a.Applied[m.route()]++; a.Applied[m.route()] != m.N {
			a.OutOfTurn++
		}
		if m.From == ctx.Name() {
			a.Balance -= m.Amount
			return ctx.Send(m.To, m)
		}
		a.Balance += m.Amount
	case Close:
		a.Closer = ctx.Caller()
		ctx.Flush()
	case agent.Response:
		return ctx.ReplyTo(a.Closer, true)
	}
	return nil
}
