package vault

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/sqldb"
)

// A fuzzer makes calls that mostly fit the rows of a model.
type fuzzer struct {
	*rand.Rand
	model *Memory
}

var fuzzedOwners = []Owner{a, {"a", 2}, {"a", 1 << 63}, b, c, {"Zoë", 0}}

func pick[T any](f *fuzzer, from ...T) T { return from[f.IntN(len(from))] }

func (f *fuzzer) bytes() []byte {
	n := pick(f, -1, -1, 0, 1, 20, 20, maxInline, maxInline+1, 9000)
	if n < 0 {
		return nil
	}
	return filled(n, byte(f.Uint32()))
}

func (f *fuzzer) near(n uint64) uint64 { return pick(f, n, n, n, n, n, n, n, n-1, n+1) }

func fuzzedName(i int) string {
	return []string{"x", "X", "é", "a b", `q"\{,}'`, "cart/1", "NULL", "1", "<😀>"}[i]
}

func (f *fuzzer) claims() (claims []Claim) {
	rows := f.model.Rows()
	for _, i := range f.Perm(9)[:f.IntN(5)] { // one claim for a name, so that no row is in two
		claim := Claim{Name: fuzzedName(i), Spec: f.bytes()}
		fresh := f.Uint64()
		incarnations := []uint64{fresh, fresh}
		for _, r := range rows {
			if r.Name == claim.Name {
				incarnations = append(incarnations, r.Incarnation)
				claim.Epoch = pick(f, 0, f.near(r.Epoch))
			}
		}
		switch f.IntN(4) {
		case 0:
			claim.Incarnation = pick(f, incarnations...)
		case 1, 2:
			head := Head{Incarnation: pick(f, incarnations...), Kind: "k", Spec: f.bytes(), Ended: f.IntN(20) == 0}
			head.Epoch, head.Commits = pick[uint64](f, 1, 5, 1<<63+9), pick[uint64](f, 0, 7)
			claim.Seed, claim.OnlySeed = &Row{Head: head, State: f.bytes(), Image: f.bytes()}, f.IntN(3) == 0
			for range f.IntN(3) {
				claim.Seed.Changes = append(claim.Seed.Changes, f.bytes())
			}
		}
		claims = append(claims, claim)
	}
	return claims
}

func (f *fuzzer) writes() (writes []Write) {
	rows := append(f.model.Rows(), Row{Head: Head{Incarnation: f.Uint64(), Epoch: 1}})
	for _, i := range f.Perm(len(rows))[:min(len(rows), pick(f, 0, 1, 1, 1, 3, 8))] {
		r := rows[i]
		w := Write{Incarnation: r.Incarnation, Epoch: f.near(r.Epoch), Number: f.near(r.Commits + 1), State: f.bytes(), Data: f.bytes()}
		w.Append = f.IntN(2) == 0
		w.Truncate = !w.Append && f.IntN(3) == 0
		w.Fate, w.WakeAt = pick(f, Keep, Keep, Keep, Keep, Keep, Keep, PutAway, PutAway, End, Delete), f.Int64N(5)-1
		writes = append(writes, w)
	}
	return writes
}

func TestSQLAgreesWithMemory(t *testing.T) { compareWithMemory(t, 0) }

func compareWithMemory(t *testing.T, seeds ...uint64) {
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			eachSource(t, func(t *testing.T, source sqldb.Source) {
				f := &fuzzer{Rand: rand.New(rand.NewPCG(seed, 0)), model: NewMemory(clock.NewVirtual(), 1)}
				v, m := open(t, NewSQL(source)), open(t, f.model.Connect())
				for step := range 700 {
					at, owner := fmt.Sprint("step ", step), pick(f, fuzzedOwners...)
					switch f.IntN(10) {
					case 0, 1, 2:
						claims := f.claims()
						same(t, at+": claim", v.claim(owner, claims...), m.claim(owner, claims...))
					case 3:
						q := Query{Beat: pick(f, owner, Owner{}), Side: Side{f.IntN(3), owner.Node}, Due: f.Int64N(5), Limit: f.IntN(5) - 1}
						same(t, at+": survey", v.survey(q), m.survey(q))
					case 4:
						owner, name := pick(f, owner, Owner{}), fuzzedName(f.IntN(9))
						same(t, at+": list", v.list(owner), m.list(owner))
						same(t, at+": find", v.find(name), m.find(name))
					default:
						writes := f.writes()
						same(t, at+": commit", v.commit(writes...), m.commit(writes...))
					}
				}
				changes := 0
				for _, r := range f.model.Rows() {
					same(t, "at the end", v.take(a, r.Incarnation, r.Epoch), m.take(a, r.Incarnation, r.Epoch))
					changes += len(r.Changes)
				}
				same(t, "stored changes", v.count(`SELECT count(*) FROM rove.agent_parts WHERE part > 0`), changes)
				same(t, "stray parts", v.count(`
					SELECT count(*) FROM rove.agent_parts p LEFT JOIN rove.agents a USING (incarnation)
					WHERE a.name IS NULL OR part = -1 AND state NOTNULL OR part = 0 AND image NOTNULL`), 0)
			})
		})
	}
}
