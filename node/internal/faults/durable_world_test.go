package faults

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/node/nodetest"
)

// office is a world that also has clerks, and can look into its database.
type office struct {
	*world
	database *vault.Memory
	scripts  sync.Map // number → func(*clerk, *agent.Context) error
	numbers  atomic.Int64
	handled  atomic.Int64 // entries that clerks have made, committed or not
}

// simulateOffice is simulate for an office.
func simulateOffice(t *testing.T, nodes string, test func(*testing.T, *office), options ...node.Option) {
	t.Helper()
	o := new(office)
	own := []node.Option{
		node.WithKinds(kindOf("clerk", func() *clerk { return &clerk{office: o} })),
		node.WithMessages(script{}, readLog{}, logbook{}),
		func(s *setup.Options) { o.database = s.Database },
	}
	simulate(t, nodes, func(t *testing.T, w *world) {
		o.world = w
		test(t, o)
	}, append(own, options...)...)
}

// officeCase is simulateOffice as a subtest.
func officeCase(t *testing.T, name, nodes string, test func(*testing.T, *office), options ...node.Option) {
	t.Helper()
	t.Run(name, func(t *testing.T) { simulateOffice(t, nodes, test, options...) })
}

type (
	script  struct{ Number int64 }
	readLog struct{}
	logbook struct{ Entries []string }
)

// clerk runs its test's scripts, and logs all other messages in its state.
type clerk struct {
	Log     []string
	Ballast []byte
	// Witness, if set, is sent each entry.
	Witness string
	// Having logged an entry that contains Bane, it fails By "panic", "goexit" or "bloat".
	Bane, By string

	office *office `rove:"-"`
}

func (c *clerk) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case script:
		stored, _ := c.office.scripts.Load(m.Number)
		run, _ := stored.(func(*clerk, *agent.Context) error)
		return run(c, ctx)
	case readLog:
		return ctx.Reply(logbook{c.Log})
	}
	entry := entryFor(msg)
	c.office.handled.Add(1)
	if c.Log = append(c.Log, entry); c.Witness != "" {
		if err := ctx.Send(c.Witness, entry); err != nil {
			return err
		}
	}
	if c.Bane != "" && strings.Contains(entry, c.Bane) {
		c.fail()
	}
	return nil
}

func (c *clerk) fail() {
	switch c.By {
	case "goexit":
		runtime.Goexit()
	case "bloat":
		c.Ballast = make([]byte, smallMessage)
	default:
		panic("out of ink")
	}
}

// smallMessage is a limit that a bloated clerk's state is over.
const smallMessage = 64 << 10

func entryFor(msg any) string {
	switch m := msg.(type) {
	case string:
		return m
	case agent.Moved:
		return "Moved to " + m.To
	case agent.Terminated:
		return "Terminated " + m.Name
	case agent.Undeliverable:
		return fmt.Sprintf("Undeliverable %.10v", m.Message)
	case agent.Response:
		for _, known := range []error{agent.ErrInterrupted, agent.ErrTimeout} {
			if errors.Is(m.Err, known) {
				return fmt.Sprint("Response ", known)
			}
		}
		return fmt.Sprint("Response ", m.Message, " ", m.Err)
	}
	return reflect.TypeOf(msg).Name()
}

func (o *office) script(run func(*clerk, *agent.Context) error) script {
	s := script{o.numbers.Add(1)}
	o.scripts.Store(s.Number, run)
	return s
}

// do runs f as a clerk's handler, and waits until that is committed.
func (o *office) do(from, name string, f func(*agent.Context) error) {
	o.t.Helper()
	o.tell(from, name, o.script(func(_ *clerk, ctx *agent.Context) error { return f(ctx) }))
}

// wantLog waits until a clerk has logged these entries, and checks that it adds no more.
func (o *office) wantLog(from, name string, entries ...string) {
	o.t.Helper()
	check := func() error {
		if got := nodetest.Ask[logbook](o.Society, from, name, readLog{}).Entries; !slices.Equal(got, entries) {
			return fmt.Errorf("%s has logged %q, want %q", name, got, entries)
		}
		return nil
	}
	for end := time.Now().Add(o.Timeout); check() != nil && time.Now().Before(end); {
		time.Sleep(time.Second)
	}
	time.Sleep(time.Second)
	must(o.t, check())
}

// row returns what the database has of a living agent, or nothing.
func (o *office) row(name string) vault.Row {
	rows := o.database.Rows()
	if i := slices.IndexFunc(rows, func(r vault.Row) bool { return r.Name == name && !r.Ended }); i >= 0 {
		return rows[i]
	}
	return vault.Row{}
}

func (o *office) awaitRows(count int) {
	o.t.Helper()
	o.Await(func() error {
		if rows := o.database.Rows(); len(rows) != count {
			return fmt.Errorf("the database has %d rows, want %d", len(rows), count)
		}
		return nil
	})
}

// awaitCopies waits until the nodes run so many durable agents between them.
func (o *office) awaitCopies(count int, nodes ...string) {
	o.t.Helper()
	o.Await(func() error {
		copies := 0
		for _, on := range nodes {
			copies += o.status(on).Database.Agents
		}
		if copies != count {
			return fmt.Errorf("%v run %d durable agents, want %d", nodes, copies, count)
		}
		return nil
	})
}

func (o *office) awaitDatabase(on string, state node.DatabaseState) (found node.DatabaseStatus) {
	o.t.Helper()
	o.Await(func() error {
		if found = o.status(on).Database; found.State != state {
			return fmt.Errorf("the database of %s is not %s: %+v", on, state, found)
		}
		return nil
	})
	return found
}

// withoutFile is for a node that joins a society which others have the file of.
func withoutFile(society string) node.Option {
	return func(o *setup.Options) { o.File, o.FileText, o.Flags.Society = "", nil, society }
}
