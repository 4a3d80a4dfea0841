package vault

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
)

// together runs f for several nodes at once, each with its own connection.
func together(t *testing.T, connect func() Vault, nodes int, f func(node int, by Owner, v Vault) error) {
	var wg sync.WaitGroup
	vaults := make([]Vault, nodes)
	for i := range vaults {
		vaults[i] = open(t, connect())
	}
	for i, v := range vaults {
		wg.Go(func() {
			if err := f(i, Owner{fmt.Sprint("node-", i), 1}, v); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func TestRivalSeedsHaveOneWinner(t *testing.T) {
	eachVault(t, func(t *testing.T, connect func() Vault) {
		const nodes, rounds, names = 3, 10, 30
		var results [nodes][]Claimed
		together(t, connect, nodes, func(node int, by Owner, v Vault) error {
			for round := range rounds {
				var claims []Claim
				for _, i := range rand.Perm(names) {
					claim := seed(fmt.Sprint(round, "/", i), rand.Uint64()|1)
					claim.Seed.Changes = [][]byte{text(by.Node)}
					claims = append(claims, claim)
				}
				got, err := v.Claim(by, claims)
				if err != nil {
					return err
				}
				results[node] = append(results[node], got...)
			}
			return nil
		})
		v, winners := open(t, connect()), 0
		for node := range nodes {
			for _, r := range results[node] {
				same(t, "the head", r.Head, v.find(r.Name).Head)
				same(t, "granted", r.Granted, r.Owner.Node == fmt.Sprint("node-", node))
				if r.Granted {
					same(t, "the changes", r.Changes, [][]byte{text(r.Owner.Node)})
					winners++
				}
			}
		}
		same(t, "winners", winners, rounds*names)
	})
}

// Nodes take rows from each other and write to them, in any order. Every row that
// is handed over must be whole, and hold exactly the commits that were confirmed.
func TestClaimsRaceCommits(t *testing.T) {
	eachVault(t, func(t *testing.T, connect func() Vault) {
		const rows = 20
		first := open(t, connect())
		first.claim(a, seeds(rows)...)
		var confirmed [rows + 1]atomic.Uint64
		together(t, connect, 3, func(_ int, by Owner, v Vault) error {
			var epochs [rows + 1]uint64
			for range 30 {
				var claims []Claim
				for _, i := range rand.Perm(rows)[:rows/2] {
					claims = append(claims, Claim{Incarnation: uint64(i + 1), Epoch: epochs[i+1]})
				}
				results, err := v.Claim(by, claims)
				if err != nil {
					return err
				}
				writes := []Write{{Incarnation: 999, Fate: Fate(rand.N(4))}}
				for _, r := range results {
					if epochs[r.Incarnation] = r.Epoch; !r.Granted {
						continue
					}
					if n := len(r.Changes); r.Damage != nil || n != int(r.Commits) || n > 0 && string(r.State) != string(r.Changes[n-1]) {
						return fmt.Errorf("a torn row: %+v", r)
					}
					mark := text(fmt.Sprint(by, r.Commits))
					writes = append(writes, Write{Incarnation: r.Incarnation, Epoch: r.Epoch, Number: r.Commits + 1, State: mark, Data: mark, Append: true})
				}
				stored, err := v.Commit(writes)
				if err != nil {
					return err
				}
				for i, w := range writes[1:] {
					if stored[i+1] {
						confirmed[w.Incarnation].Add(1)
					}
				}
			}
			return nil
		})
		for i := 1; i <= rows; i++ {
			same(t, "commits", first.find(fmt.Sprint("agent-", i)).Commits, confirmed[i].Load())
		}
	})
}

// A writer that has had no answer repeats a commit that may still be under way.
func TestCommitRacesItsRepeat(t *testing.T) {
	eachVault(t, func(t *testing.T, connect func() Vault) {
		v := open(t, connect())
		v.claim(a, seeds(2)...)
		const rounds = 30
		for number := uint64(1); number <= rounds; number++ {
			writes := []Write{{Incarnation: 1, Epoch: 1, Number: number, Append: true}}
			if number%2 == 0 {
				writes = append(writes, Write{Incarnation: 2, Epoch: 1, Number: number / 2})
			}
			var wg sync.WaitGroup
			for range 3 {
				wg.Go(func() {
					if stored, err := v.Commit(writes); err != nil || !stored[0] || !stored[len(stored)-1] {
						t.Errorf("commit %d: stored %v, error %v", number, stored, err)
					}
				})
			}
			wg.Wait()
		}
		same(t, "changes", len(v.take(a, 1, 0).Changes), rounds)
	})
}
