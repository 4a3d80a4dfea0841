package vault

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
)

func TestDamageStaysInItsRow(t *testing.T) {
	eachSource(t, func(t *testing.T, source sqldb.Source) {
		v, claims := open(t, NewSQL(source)), seeds(6)
		for _, c := range claims {
			c.Seed.State, c.Seed.Image, c.Seed.Changes = text("s"), text("i"), [][]byte{text("1"), text("2")}
		}
		v.claim(a, claims...)
		v.tamper(`UPDATE rove.agents SET state = $1 WHERE incarnation = 1`, text("garbage"))
		v.tamper(`UPDATE rove.agents SET image = state WHERE incarnation = 2`)
		v.tamper(`UPDATE rove.agents SET spec = state WHERE incarnation = 3`)
		v.tamper(`UPDATE rove.agent_parts SET data = $1 WHERE incarnation = 4 AND part = 1`, text("garbage"))
		v.tamper(`DELETE FROM rove.agent_parts WHERE incarnation = 5 AND part = 2`)
		results := v.claim(a, claims...)
		for i, cause := range []string{"state does not match", "image does not match", "spec does not match", "change 1 does not match", "change 2 is missing"} {
			r := results[i]
			if !r.Granted || r.Name != claims[i].Name || !strings.Contains(fmt.Sprint(r.Damage), cause) || r.State != nil || r.Changes != nil {
				t.Errorf("want %q, got %+v", cause, r)
			}
		}
		same(t, "the sound row", results[5].Damage, nil)
		same(t, "found damaged", v.find("agent-1").Damage != nil, true)
	})
}

func TestSilentOwnersWithoutRowsAreForgotten(t *testing.T) {
	eachSource(t, func(t *testing.T, source sqldb.Source) {
		v := open(t, NewSQL(source))
		v.claim(a, seeds(1)...)
		v.claim(b)
		v.tamper(`UPDATE rove.owners SET beat = beat - 3600000`)
		silent := func() bool {
			s, err := v.Survey(Query{})
			check(t, err)
			return s.Owners[0].Silence >= time.Hour
		}
		same(t, "silent", silent(), true)
		same(t, "after a survey without a beat", v.count(`SELECT count(*) FROM rove.owners`), 2)
		v.survey(Query{Beat: c})
		same(t, "after a beat", v.count(`SELECT count(*) FROM rove.owners WHERE node <> 'c'`), 1)
		v.claim(a)
		same(t, "silent after a claim", silent(), false)
	})
}

func TestSocietiesShareADatabase(t *testing.T) {
	source, long := postgresSource(t), strings.Repeat("x", 63)
	ids := map[uint64]bool{}
	for _, source.Society = range []string{"shop", "Shop", `rove."; 店 $1`, long + "a", long + "b"} {
		v := open(t, NewSQL(source))
		id, _ := v.Open()
		if ids[id] || !v.claim(Owner{source.Society, 1}, seed("x", 1))[0].Granted {
			t.Errorf("society %q is not alone", source.Society)
		}
		ids[id] = true
		check(t, v.Close())
	}
}

func TestLargeValues(t *testing.T) { testLargeValues(t, 2<<20) }

func testLargeValues(t *testing.T, size int) {
	eachSource(t, func(t *testing.T, source sqldb.Source) {
		v, state := open(t, NewSQL(source)), filled(size, 's')
		v.claim(a, seeds(2)...)
		v.store(Write{Incarnation: 1, Epoch: 1, Number: 1, State: state, Data: state[:1<<20]}, Write{Incarnation: 2, Epoch: 1, Number: 1})

		// Small commits do not write the large values again.
		logged := func() int { return v.count(`SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint`) }
		if source.URL == "" {
			v.tamper(`PRAGMA wal_checkpoint(TRUNCATE)`)
			logged = func() int {
				info, err := os.Stat(source.File + "-wal")
				check(t, err)
				return int(info.Size())
			}
		}
		before := logged()
		v.store(Write{Incarnation: 1, Epoch: 1, Number: 2, Data: text("c"), Append: true})
		if n := logged() - before; n > 512<<10 {
			t.Errorf("a small commit logged %d bytes", n)
		}
		r := v.take(b, 1, 1)
		same(t, "whole", bytes.Equal(r.State, state) && len(r.Image) == 1<<20 && len(r.Changes) == 1, true)
	})
}

func TestBatches(t *testing.T) {
	sizes := []int{2 * maxBatch, 1, maxBatch - 1, 1, 2}
	got := slices.Collect(batches(sizes, func(n *int) int { return *n }))
	same(t, "batches", got, [][]int{sizes[:1], sizes[1:3], sizes[3:]})
}

// Plans are made while the tables are tiny, and must suit them when they are huge.
func TestStatementsUseIndexes(t *testing.T) {
	eachSource(t, func(t *testing.T, source sqldb.Source) {
		v := open(t, NewSQL(source))
		v.claim(a, seeds(1)...)
		queries := []string{selectSought, selectWhole, selectLiving, selectOwned, selectOwners, deleteSilent, selectDue}
		if source.URL != "" {
			v.tamper(`ANALYZE rove.agents, rove.agent_parts, rove.owners`)
			queries = append(queries, postgresPlain, postgresAppend, postgresWrite, postgresTake)
		}
		for _, query := range queries {
			steps := explain(v, query)
			for i, step := range steps {
				scans := strings.Contains(step, "Scan") && strings.Contains(step, " on agent") && !strings.Contains(steps[i+1], "Index Cond")
				if scans || strings.HasPrefix(step, "SCAN") && step != "SCAN o" && !strings.Contains(step, "json_each") || strings.Contains(step, "ORDER BY") {
					t.Errorf("%s\nhas the plan\n%s", query, strings.Join(steps, "\n"))
				}
			}
		}
	})
}

func explain(v probe, query string) (steps []string) {
	s := v.sql()
	query = s.db.Expand(s.phrase(query))
	var nulls []any
	for strings.Contains(query, fmt.Sprint("$", len(nulls)+1)) {
		nulls = append(nulls, nil)
	}
	var step string
	columns := []any{new(int), new(int), new(int), &step}
	each := func(rows *sql.Rows) error {
		err := rows.Scan(columns...)
		steps = append(steps, step)
		return err
	}
	check(v.t, s.db.Write(background, func(tx *sqldb.Tx) error {
		if s.db.Dialect() == sqldb.SQLite {
			return tx.Query(each, `EXPLAIN QUERY PLAN `+query, nulls...)
		}
		columns = columns[3:]
		name := fmt.Sprint("plan", checksum(0, 0, text(query)))
		if _, err := tx.Exec(`PREPARE ` + name + ` AS ` + query); err != nil {
			return err
		}
		if len(nulls) > 0 {
			name += "(NULL" + strings.Repeat(", NULL", len(nulls)-1) + ")"
		}
		return tx.Query(each, `EXPLAIN EXECUTE `+name)
	}))
	return append(steps, "")
}
