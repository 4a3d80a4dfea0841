package sqlqueue

import (
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqldb/pgtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig makes each call a transaction of its own.
type rig struct {
	*Store
	t      *testing.T
	source sqldb.Source
}

func onBoth(t *testing.T, test func(*testing.T, rig)) {
	t.Run("sqlite", func(t *testing.T) { test(t, open(t, sqliteSource(t))) })
	t.Run("postgres", func(t *testing.T) { test(t, open(t, sqldb.Source{URL: pgtest.URL(t), Society: "shop"})) })
}

func sqliteSource(t *testing.T) sqldb.Source {
	return sqldb.Source{File: filepath.Join(t.TempDir(), "society.db"), Society: "shop"}
}

func open(t *testing.T, source sqldb.Source) rig {
	db, err := sqldb.Open(t.Context(), source, sqldb.Options{Keyed: true})
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return rig{New(db), t, source}
}

func write[T any](r rig, f func(*sqldb.Tx) (T, error)) (result T) {
	r.t.Helper()
	check(r.t, r.db.Write(r.t.Context(), func(tx *sqldb.Tx) (err error) {
		result, err = f(tx)
		return err
	}))
	return result
}

func (r rig) put(items ...Item) []bool {
	r.t.Helper()
	return write(r, func(tx *sqldb.Tx) ([]bool, error) { return r.Put(tx, items...) })
}

func (r rig) claim(owner string, limit int) []Message {
	r.t.Helper()
	return write(r, func(tx *sqldb.Tx) ([]Message, error) {
		return r.Claim(tx, Claim{Queue: "q", Owner: owner, Limit: limit, Lease: time.Hour})
	})
}

func (r rig) finish(leases ...Lease) []bool {
	r.t.Helper()
	return write(r, func(tx *sqldb.Tx) ([]bool, error) { return r.Finish(tx, leases...) })
}

func (r rig) browse(state State) []Message {
	r.t.Helper()
	messages, err := r.Browse(r.t.Context(), Selection{Queue: "q", State: state, Limit: 100})
	check(r.t, err)
	return messages
}

func (r rig) exec(statement string, args ...any) {
	r.t.Helper()
	statement, args = r.sql(statement, args...)
	_, err := r.db.Exec(r.t.Context(), statement, args...)
	check(r.t, err)
}

// pass moves all stored times back, as if d had passed.
func (r rig) pass(d time.Duration) {
	r.t.Helper()
	r.exec(`UPDATE rove.message_keys SET expires = expires - $1`, millis(d))
	r.exec(`UPDATE rove.messages SET created = created - $1,
		due = CASE due WHEN 0 THEN 0 ELSE due - $1 END, expires = CASE expires WHEN 0 THEN 0 ELSE expires - $1 END`, millis(d))
}

func item(body string) Item { return Item{Queue: "q", Body: []byte(body)} }

func bodies(messages []Message) (all string) {
	for _, m := range messages {
		all += string(m.Body)
	}
	return all
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}
