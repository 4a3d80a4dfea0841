package sqlqueue

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
)

var backlog = flag.Int("backlog", 500, "how many ready messages, and as many delayed ones, the plans are checked with")

func TestCompetingClaimersPassEachMessageOnOnce(t *testing.T) {
	const messages = 90
	onBoth(t, func(t *testing.T, r rig) {
		items := make([]Item, messages)
		for i := range items {
			items[i] = item(fmt.Sprint(i))
		}
		r.put(items...)
		var group sync.WaitGroup
		for i := range 3 {
			own := open(t, r.source)
			group.Go(func() {
				// The first one's leases run out at once, so the others take its work.
				if err := forward(own, Claim{Queue: "q", Owner: fmt.Sprint(i), Limit: 6, Lease: 1 + time.Duration(i)*time.Hour}); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		out, err := r.Browse(t.Context(), Selection{Queue: "out", Limit: MaxBatch})
		check(t, err)
		distinct := map[string]bool{}
		for _, m := range out {
			distinct[string(m.Body)] = true
		}
		equal(t, []int{len(out), len(distinct)}, []int{messages, messages})
	})
}

// forward moves messages to the queue "out" until a claim finds none.
func forward(r rig, c Claim) error {
	for {
		var claimed []Message
		err := r.insist(func(tx *sqldb.Tx) (err error) {
			claimed, err = r.Claim(tx, c)
			return err
		})
		if err != nil || len(claimed) == 0 {
			return err
		}
		err = r.insist(func(tx *sqldb.Tx) error {
			held, err := r.Finish(tx, leases(claimed)...)
			var outputs []Item
			for i, ok := range held {
				if ok {
					outputs = append(outputs, Item{Queue: "out", Body: claimed[i].Body})
				}
			}
			_, putErr := r.Put(tx, outputs...)
			return errors.Join(err, putErr)
		})
		if err != nil {
			return err
		}
	}
}

// insist outlasts the other writers, however slow the machine.
func (r rig) insist(f func(*sqldb.Tx) error) error {
	for {
		if err := r.db.Write(r.t.Context(), f); !errors.Is(err, sqldb.ErrLocked) {
			return err
		}
	}
}

func leases(messages []Message) (all []Lease) {
	for _, m := range messages {
		all = append(all, m.Lease)
	}
	return all
}

// A plan is kept while the table grows, so that of an empty table matters too.
func TestPlansFollowTheirIndexes(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.checkPlans()
		if r.postgres {
			r.exec(`ANALYZE rove.messages`)
			r.checkPlans()
		}
		for left := 2 * *backlog; left > 0; left -= 20_000 {
			r.exec(`
				WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
				INSERT INTO rove.messages (queue, body, tag, rank, state, due, expires, created, attempts, turn, owner, cause)
				SELECT 'q', $2, '', -(i % 2), i % 2, (i % 2) * (@now + 86400000), 0, @now, 0, 0, '', '' FROM n`, min(left, 20_000), make([]byte, 100))
		}
		if r.postgres {
			r.exec(`ANALYZE rove.messages`)
		}
		r.checkPlans()
		if testing.Verbose() {
			empty := sqliteSource(t)
			empty.URL, empty.Society = r.source.URL, "empty"
			timeRounds(t, open(t, empty), r)
		}
	})
}

var slowStep = regexp.MustCompile(`Seq Scan|Sort|Join|Nested Loop|SCAN rove_|TEMP B-TREE`)

func (r rig) checkPlans() {
	r.t.Helper()
	lease := "1, 1"
	if r.postgres {
		lease = "'{1}', '{1}'"
	}
	for _, c := range []struct{ statement, args, index string }{
		{advance, "'q', 9", `(?s)messages_due.*due ?<`}, {claim, "'q', 9, 'x', 9, 0, 9", "messages_order"},
		{next, "'q'", "messages_order"}, {next, "'q'", "messages_due"},
		{finish, lease, "messages_pkey|PRIMARY KEY"}, {release, "'x', 'y', 'z'", "messages_owned"},
		{purge, "'q', 0, 0, '', 9, 0, 0", "messages_order"}, {forgetKeys, "9", "message_keys_expiry"},
		{finishRun, "1, 9, 0", "PRIMARY KEY"}, {survey, `'["q"]'`, "(?s)messages_order.*messages_due"},
		{pass, strings.Repeat("'{}', ", 7) + "'x', 1, 0", "messages_pkey"},
	} {
		if c.statement == finishRun && r.postgres || c.statement == pass && !r.postgres {
			continue
		}
		statement, _ := r.sql(c.statement)
		plan := r.plan(statement, c.args)
		if !regexp.MustCompile(c.index).MatchString(plan) || slowStep.MatchString(plan) {
			r.t.Errorf("%s\ndoes not just follow %s:\n%s", c.statement, c.index, plan)
		}
	}
}

func (r rig) plan(statement, args string) string {
	return write(r, func(tx *sqldb.Tx) (plan string, err error) {
		var line string
		into := []any{&line}
		add := func(rows *sql.Rows) error {
			err := rows.Scan(into...)
			plan += line + "\n"
			return err
		}
		if !r.postgres {
			into = []any{new(int), new(int), new(int), &line}
			err = tx.Query(add, `EXPLAIN QUERY PLAN `+statement, slices.Repeat([]any{1}, strings.Count(args, ",")+1)...)
			return plan, err
		}
		_, prepared := tx.Exec(`PREPARE planned AS ` + statement)
		explained := tx.Query(add, `EXPLAIN EXECUTE planned(`+args+`)`)
		_, dropped := tx.Exec(`DEALLOCATE planned`)
		return plan, errors.Join(prepared, explained, dropped)
	})
}

// timeRounds logs the median time to put, claim and finish ten messages, in three commits.
func timeRounds(t *testing.T, empty, full rig) {
	const rounds = 101
	var took [2][rounds]time.Duration
	for round := range rounds {
		for i, r := range []rig{empty, full} {
			began := time.Now()
			r.put(slices.Repeat([]Item{item("a")}, 10)...)
			equal(t, len(r.finish(leases(r.claim("x", 10))...)), 10)
			took[i][round] = time.Since(began)
		}
	}
	slices.Sort(took[0][:])
	slices.Sort(took[1][:])
	t.Logf("a round takes %v, and %v with the backlog", took[0][rounds/2], took[1][rounds/2])
}
