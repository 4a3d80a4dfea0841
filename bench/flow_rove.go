package main

import (
	"context"
	"slices"
	"strconv"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/node"
)

// roveChain is one node with default settings or, in a remote trial, two that take turns.
type roveChain struct {
	*roveSystem
	in      *flow.Initiator
	options []flow.Option
	peer    *process
}

func newRoveChain(a assignment, line finishLine) *roveChain {
	c := &roveChain{roveSystem: newRove(a)}
	if a.Trial.Remote {
		a.Peer = true
		c.peer = must(start(context.Background(), a))
		var address string
		check(c.peer.read(&address))
		c.startDurable("a", node.WithJoin(address), node.WithEndpoints(c.trunk(line)))
	} else {
		c.startDurable("a", node.WithEndpoints(c.trunk(line), c.leaf()))
	}
	switch c.in = c.node.Initiator("bench"); a.Trial.Work {
	case volatileFlows:
		c.options = []flow.Option{flow.NonPersistent()}
	case txFlows:
		check(c.in.Transact(context.Background(), func(tx flow.Tx, _ *flow.Initiator) error {
			_, err := tx.ExecContext(context.Background(), `CREATE TABLE visits (flow INTEGER, stage INTEGER, PRIMARY KEY (flow, stage))`)
			return err
		}))
	}
	return c
}

func (s *roveSystem) serveLeaf() string {
	s.startDurable("b", node.WithEndpoints(s.leaf()))
	return s.node.GossipAddress()
}

func (s *roveSystem) trunk(line finishLine) flow.Endpoint {
	type state struct{ Calls int }
	call := flow.Stage(func(c *flow.Context, st *state, b baton) error {
		s.visit(c, b)
		st.Calls++
		return c.Request("leaf", b.next())
	})
	end := flow.Stage(func(c *flow.Context, st *state, b baton) error {
		s.visit(c, b)
		expect("calls in a flow's state", st.Calls, chainStages/2)
		c.AfterCommit(func() { line.cross(b) })
		return nil
	})
	return flow.Staged("trunk", append(slices.Repeat([]flow.Step[state]{call}, chainStages/2), end)...)
}

func (s *roveSystem) leaf() flow.Endpoint {
	return flow.Single("leaf", func(c *flow.Context, b baton) (baton, error) {
		s.visit(c, b)
		return b.next(), nil
	})
}

func (s *roveSystem) visit(c *flow.Context, b baton) {
	if s.Trial.Work == txFlows {
		must(must(c.Tx()).ExecContext(c, `INSERT INTO visits VALUES ($1, $2)`, b.Flow, b.Stage))
	}
}

func (c *roveChain) begin(b baton) {
	check(c.in.Send(context.Background(), "flow-"+strconv.Itoa(b.Flow), "trunk", b, c.options...))
}

func (c *roveChain) finish(flows int) {
	if c.Trial.Database != "" {
		db := c.openDatabase()
		expect("messages left", countRows(db, "rove.messages"), 0)
		if c.Trial.Work == txFlows {
			expect("visits", countRows(db, "visits"), flows*chainStages)
		}
		check(db.Close())
	}
	if c.peer != nil {
		check(c.peer.stop())
	}
}

func countRows(db *sqldb.DB, table string) (n int) {
	check(db.Query(context.Background(), sqldb.Into(&n), db.Expand(`SELECT count(*) FROM `+table)))
	return n
}
