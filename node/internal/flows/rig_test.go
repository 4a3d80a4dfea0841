package flows_test

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqldb/pgtest"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/nodetest"
)

// A mode is where a test's flows keep their messages. Only PostgreSQL needs real time.
type mode string

const (
	onSQLite   mode = "sqlite"
	onPostgres mode = "postgres"
	inMemory   mode = "memory" // non-persistent flows, on nodes that have no database
)

func everywhere(t *testing.T, test func(*testing.T, *rig)) {
	inModes(t, test, onSQLite, onPostgres, inMemory)
}

func stored(t *testing.T, test func(*testing.T, *rig)) { inModes(t, test, onSQLite, onPostgres) }

// virtually is for a test of how long something takes.
func virtually(t *testing.T, test func(*testing.T, *rig)) { inModes(t, test, onSQLite) }

func inModes(t *testing.T, test func(*testing.T, *rig), modes ...mode) {
	for _, m := range modes {
		t.Run(string(m), func(t *testing.T) {
			if m == onPostgres {
				t.Parallel()
				test(t, newRig(t, m))
			} else {
				synctest.Test(t, func(t *testing.T) { test(t, newRig(t, m)) })
			}
		})
	}
}

// rig is a society, with a view of its database and its log.
type rig struct {
	*nodetest.Society
	t      *testing.T
	ctx    context.Context
	mode   mode
	source sqldb.Source
	queues *sqlqueue.Store
	log    logBook
	// table is the name of the application's, once the test has made it.
	table string
}

// onePostgres is shared, since a society's schema is much cheaper than a database.
var onePostgres struct {
	sync.Mutex
	url string
}

func newRig(t *testing.T, m mode) *rig {
	r := &rig{t: t, mode: m, source: sqldb.Source{Society: fmt.Sprintf("s%x", rand.Uint64())}}
	r.table = r.source.Society + "_notes"
	limit := 24 * time.Hour
	switch m {
	case onSQLite:
		r.source.File = filepath.Join(t.TempDir(), "society.db")
	case onPostgres:
		onePostgres.Lock()
		defer onePostgres.Unlock()
		if onePostgres.url == "" {
			onePostgres.url = pgtest.URL(t)
		}
		r.source.URL, limit = onePostgres.url, 3*time.Minute
	case inMemory:
	}
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	r.ctx = ctx
	return r
}

func onDatabase(address string) node.Option {
	return func(o *setup.Options) { o.PluginDatabase = address }
}

// start starts the nodes whose names are listed, with the same endpoints.
func (r *rig) start(names string, endpoints ...flow.Endpoint) {
	r.t.Helper()
	if r.Society == nil {
		r.Society = nodetest.New(r.t, nil, node.WithSociety(r.source.Society), onDatabase(r.source.File+r.source.URL), node.WithLogger(r.log.open(r.t)))
	}
	for name := range strings.FieldsSeq(names) {
		r.Add(name, node.WithEndpoints(endpoints...))
	}
}

func (r *rig) from(node string) *flow.Initiator { return r.Node(node).Initiator("test") }

// options adds what the mode needs.
func (r *rig) options(options ...flow.Option) []flow.Option {
	if r.mode == inMemory {
		return append(options, flow.NonPersistent())
	}
	return options
}

// send and request begin a flow on node a, under the trace id "t". The reply goes to "end".
func (r *rig) send(to string, msg any, options ...flow.Option) {
	r.t.Helper()
	must(r.t, r.from("a").Send(r.ctx, "t", to, msg, r.options(options...)...))
}

func (r *rig) request(to string, msg, state any, options ...flow.Option) {
	r.t.Helper()
	must(r.t, r.from("a").Request(r.ctx, "t", to, msg, flow.To("end", state), r.options(options...)...))
}

func callFrom[R any](r *rig, to string, msg any, options ...flow.Option) (R, error) {
	return flow.Call[R](r.ctx, r.from("a"), "t", to, msg, r.options(options...)...)
}

func checkCall[R any](r *rig, to string, msg any, want R, options ...flow.Option) {
	r.t.Helper()
	got, err := callFrom[R](r, to, msg, options...)
	must(r.t, err)
	checkEqual(r.t, got, want)
}

func (r *rig) store() *sqlqueue.Store {
	r.t.Helper()
	if r.queues == nil {
		db, err := sqldb.Open(r.ctx, r.source, sqldb.Options{})
		must(r.t, err)
		r.t.Cleanup(func() { must(r.t, db.Close()) })
		r.queues = sqlqueue.New(db)
	}
	return r.queues
}

// count returns the number that a query yields.
func (r *rig) count(query string) (n int) {
	r.t.Helper()
	db := r.store().DB()
	must(r.t, db.Query(r.ctx, sqldb.Into(&n), db.Expand(query)))
	return n
}

// settle waits until every message has been handled or is dead.
func (r *rig) settle() {
	r.t.Helper()
	if r.mode != inMemory {
		r.awaitCount(`SELECT count(*) FROM rove.messages WHERE state <> 3`, 0)
	}
	if r.mode != onPostgres {
		time.Sleep(time.Second)
	}
}

func (r *rig) awaitCount(query string, want int) {
	r.t.Helper()
	r.Await(func() error {
		if got := r.count(query); got != want {
			return fmt.Errorf("%s gives %d, want %d", query, got, want)
		}
		return nil
	})
}

// makeTable makes the application's table, which has no key that could hide a repetition.
func (r *rig) makeTable() {
	r.t.Helper()
	_, err := r.store().DB().Exec(r.ctx, `CREATE TABLE `+r.table+` (note text NOT NULL)`)
	must(r.t, err)
}

func (r *rig) insert(tx flow.Tx, note string) error {
	_, err := tx.ExecContext(r.ctx, `INSERT INTO `+r.table+` (note) VALUES ($1)`, note)
	return err
}

// note writes the table in a stage's transaction.
func (r *rig) note(c *flow.Context, note string) error {
	tx, err := c.Tx()
	if err != nil {
		return err
	}
	return r.insert(tx, note)
}

func (r *rig) checkNotes(want ...string) {
	r.t.Helper()
	var got []string
	must(r.t, r.store().DB().Query(r.ctx, func(rows *sql.Rows) error {
		got = append(got, "")
		return rows.Scan(&got[len(got)-1])
	}, `SELECT note FROM `+r.table))
	checkSameSet(r.t, got, want)
}
