package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/society"
)

const customersAtOnce = 48

var nodeNames = [...]string{"a", "b", "c"}

// trial is three processes of the service, and the orders that they were given.
type trial struct {
	t      *testing.T
	set    settings
	random *rand.Rand
	client *http.Client
	db     *sqldb.DB
	nodes  [len(nodeNames)]atomic.Pointer[process] // nil while it is dead
	placed []Order
	// hits counts the kills that left stages unfinished, and orphans those stages.
	hits, orphans int
}

func TestOrdersEndOnceThoughNodesAreKilled(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database string) {
		r := newTrial(t, database, 1, 300)
		r.run(300, 3)
		r.check()
		forge(t, r.db, r.placed)
	})
}

// newTrial takes a seed, which fixes the orders and the kills but not what each interrupts.
func newTrial(t *testing.T, database string, seed uint64, orders int) *trial {
	t.Log("seed", seed)
	r := &trial{t: t, set: newSettings(t, database), random: rand.New(rand.NewPCG(seed, 0)), client: newClient(t)}
	for i := range r.nodes {
		r.start(i)
	}
	var err error
	r.db, err = sqldb.Open(t.Context(), sqldb.Source{URL: database, File: society.DatabaseFile(r.set.data, r.set.society), Society: r.set.society}, sqldb.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, r.db.Close()) })
	fill(t, r.db, orders)
	return r
}

func (r *trial) start(i int) {
	set := r.set
	set.name = nodeNames[i]
	for other := range r.nodes {
		if p := r.nodes[other].Load(); p != nil {
			set.join += p.gossip + ","
		}
	}
	r.nodes[i].Store(launch(r.t, set))
}

// run has a round for each kill, and more until half as many have hit work in flight.
func (r *trial) run(orders, kills int) {
	began := time.Now()
	for round := 0; round < kills || 2*r.hits < kills; round++ {
		if round > 10*kills {
			r.t.Fatalf("only %d of %d kills hit work in flight", r.hits, round)
		}
		r.round(orders/kills, r.start)
		await(r.t, "the backlog to shrink", func() bool { return r.unfinished("%") <= orders/kills })
	}
	r.t.Logf("%.0f orders a second", float64(len(r.placed)-r.unfinished("%"))/time.Since(began).Seconds())
}

// round places orders, kills a node in their midst, and then calls after.
func (r *trial) round(orders int, after func(victim int)) {
	waiting := make(chan int, orders)
	for range orders {
		id := len(r.placed)
		waiting <- id
		r.placed = append(r.placed, Order{
			strconv.Itoa(id), fmt.Sprint("customer-", r.random.IntN(customers)), fmt.Sprint("item-", r.random.IntN(items)), 1 + r.random.Int64N(3),
		})
	}
	close(waiting)
	var placing sync.WaitGroup
	defer placing.Wait()
	for range customersAtOnce {
		placing.Go(func() {
			for id := range waiting {
				r.place(id)
			}
		})
	}

	victim, left := r.random.IntN(len(r.nodes)), r.random.IntN(orders)
	await(r.t, "the moment to kill", func() bool { return len(waiting) <= left && (r.heldBy(victim) > 0 || len(waiting) == 0) })
	r.nodes[victim].Swap(nil).kill()
	if held := r.heldBy(victim); held > 0 {
		r.hits, r.orphans = r.hits+1, r.orphans+held
	}
	after(victim)
}

// place tries one node after another until it has an answer. Some customers wait for
// the outcome, and some send their order twice.
func (r *trial) place(id int) {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	request, times := "POST /orders", 1
	if id%25 == 0 {
		request += "?wait"
	}
	if id%10 == 0 {
		times = 2
	}
	for turn := id; times > 0 && !r.t.Failed(); turn++ {
		p := r.nodes[turn%len(r.nodes)].Load()
		if p == nil {
			continue
		}
		code, a, err := p.ask(ctx, r.client, request, r.placed[id].json())
		if err == nil && (code == http.StatusOK || code == http.StatusAccepted) {
			times--
		} else if ctx.Err() != nil {
			r.t.Errorf("order %d was not accepted: %d %v %v", id, code, a, err)
		}
	}
}

// unfinished counts the live messages of orders whose owners match a pattern.
func (r *trial) unfinished(owner string) (n int) {
	must(r.t, r.db.Query(r.t.Context(), sqldb.Into(&n),
		r.db.Expand(`SELECT count(*) FROM rove.messages WHERE queue LIKE 'flow/fulfil%' AND state <> 3 AND owner LIKE $1`), owner))
	return n
}

func (r *trial) heldBy(node int) int { return r.unfinished(fmt.Sprintf("node %q%%", nodeNames[node])) }

func (r *trial) check() {
	await(r.t, "the last orders", func() bool { return r.unfinished("%") == 0 })
	var ended map[Status]int
	must(r.t, r.db.Read(r.t.Context(), func(tx *sqldb.Tx) (err error) {
		ended, err = audit(r.db, tx, r.placed)
		return err
	}))
	r.t.Logf("%d orders: %v; %d kills left %d stages unfinished", len(r.placed), ended, r.hits, r.orphans)
	if len(ended) != len(endings) {
		r.t.Error("no order ended in one of the ways")
	}
}
