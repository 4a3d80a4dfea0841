package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/rove-agents/rove/node/admin"
)

// closingTime is how long the bank has to catch up after the last fault.
const closingTime = time.Minute

// These are in the society file. Each node is home to a teller.
var nodeNames = []string{"a", "b", "c"}

const accounts = 9

// closeBooks stops the tellers, waits until no money is on its way, and reads every state.
func closeBooks(client *admin.Client) (books, error) {
	ctx, cancel := context.WithTimeout(context.Background(), closingTime)
	defer cancel()
	b := books{map[string]*Teller{}, map[string]*Account{}}
	var names []string // the tellers first, since an account's credits follow from their orders
	states := map[string]any{}
	for _, node := range nodeNames {
		name := "teller-" + node
		b.tellers[name] = new(Teller)
		names, states[name] = append(names, name), b.tellers[name]
	}
	for i := range accounts {
		name := accountName(i)
		b.accounts[name] = new(Account)
		names, states[name] = append(names, name), b.accounts[name]
	}

	for _, name := range names {
		if _, err := client.Ask(ctx, admin.Message{To: name, Type: "Close"}); err != nil {
			return b, fmt.Errorf("close %s: %w", name, err)
		}
	}
	for name, state := range states {
		text, err := client.Inspect(ctx, name)
		if err == nil {
			err = json.Unmarshal(text, state)
		}
		if err != nil {
			return b, fmt.Errorf("read %s: %w", name, err)
		}
	}
	return b, nil
}
