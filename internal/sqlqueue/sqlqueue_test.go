package sqlqueue

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
)

func TestOrderAndTime(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		next := func() time.Duration {
			wait, ever, err := r.Next(t.Context(), "q")
			check(t, err)
			if !ever {
				return -1
			}
			return wait.Round(time.Hour)
		}
		equal(t, next(), -1)
		r.put(
			item("a"), Item{Queue: "q", Body: []byte("b"), Priority: -32768}, Item{Queue: "other"},
			Item{Queue: "q", Body: []byte("c"), Priority: 5}, Item{Queue: "q", Body: []byte("d"), TTL: 9 * time.Hour},
			Item{Queue: "q", Body: []byte("e"), Delay: 3 * time.Hour, Priority: 9}, Item{Queue: "q", Body: []byte("f"), TTL: time.Hour},
		)
		equal(t, next(), 0)
		r.pass(time.Hour)
		first, rest := r.claim("x", 2), r.claim("x", 9)
		equal(t, bodies(first)+" "+bodies(rest), "ca db")
		equal(t, rest[0].Age.Round(time.Hour), time.Hour)
		equal(t, rest[0].TTL.Round(time.Hour), 8*time.Hour)
		equal(t, r.finish(first[0].Lease, first[1].Lease, rest[0].Lease, rest[1].Lease), []bool{true, true, true, true})
		equal(t, next(), 2*time.Hour)
		r.pass(2 * time.Hour)
		equal(t, bodies(r.claim("x", 9)), "e")
		dead := r.browse(Dead)
		equal(t, bodies(dead)+" "+dead[0].Cause, "f "+CauseExpired)
	})
}

func TestAKeyOutlastsItsMessage(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		keyed := Item{Queue: "q", Body: []byte("a"), Key: "it's"}
		equal(t, r.put(keyed, keyed, Item{Queue: "other", Key: keyed.Key}), []bool{true, false, true})
		r.finish(r.claim("x", 9)[0].Lease)
		equal(t, r.put(keyed), []bool{false})
		equal(t, r.put(keyed, item("b")), []bool{false, true})
		r.pass(time.Hour)
		equal(t, r.put(keyed), []bool{true})
		equal(t, bodies(r.claim("x", 9)), "ba")
	})
}

func TestLeasesFence(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.put(item("a"), item("b"))
		old := r.claim("x", 2)
		equal(t, r.finish(r.browse(Leased)[0].Lease), []bool{false})
		equal(t, write(r, func(tx *sqldb.Tx) ([]bool, error) { return r.Extend(tx, 3*time.Hour, old[1].Lease) }), []bool{true})
		r.pass(time.Hour)
		taken := r.claim("y", 2)
		equal(t, []any{bodies(taken), taken[0].Attempts, taken[0].Cause}, []any{"a", 2, "the lease of x ran out"})

		late := old[0].Lease
		for _, settle := range []func(*sqldb.Tx) ([]bool, error){
			func(tx *sqldb.Tx) ([]bool, error) { return r.Finish(tx, late) },
			func(tx *sqldb.Tx) ([]bool, error) { return r.Extend(tx, time.Hour, late) },
			func(tx *sqldb.Tx) ([]bool, error) { return r.Retry(tx, 0, "", late) },
			func(tx *sqldb.Tx) ([]bool, error) { return r.Bury(tx, "", late) },
			func(tx *sqldb.Tx) ([]bool, error) { return r.Unclaim(tx, late) },
		} {
			equal(t, write(r, settle), []bool{false})
		}
		equal(t, write(r, func(tx *sqldb.Tx) (int64, error) { return r.Release(tx, "x") }), 1)
		equal(t, r.finish(old[1].Lease, late, taken[0].Lease, taken[0].Lease), []bool{false, false, true, false})
		equal(t, bodies(r.claim("y", 2)), "b")
	})
}

func TestRetryBuryRedrivePurge(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.put(item("a"), Item{Queue: "q", Body: []byte("b"), Tag: "trace"}, item("c"), item("d"), Item{Queue: "r"})
		got := r.claim("x", 4)
		write(r, func(tx *sqldb.Tx) ([]bool, error) { return r.Retry(tx, time.Hour, "busy", got[0].Lease) })
		write(r, func(tx *sqldb.Tx) ([]bool, error) { return r.Bury(tx, "bad\x00\xff", got[1].Lease, got[2].Lease) })
		write(r, func(tx *sqldb.Tx) ([]bool, error) { return r.Unclaim(tx, got[3].Lease) })
		equal(t, r.browse(Dead)[0].Cause, "bad??")
		equal(t, r.browse(Ready)[0].Attempts, 0)

		r.pass(time.Hour)
		found, err := r.Depths(t.Context(), "q")
		check(t, err)
		for i := range found {
			found[i].Oldest = found[i].Oldest.Round(time.Hour)
		}
		equal(t, found, []Depth{{"q", Ready, 1, time.Hour}, {"q", Delayed, 1, time.Hour}, {"q", Dead, 2, time.Hour}})
		page, err := r.Browse(t.Context(), Selection{Queue: "q", State: Dead, Skip: 1, Limit: 5})
		check(t, err)
		equal(t, bodies(page), "c")

		equal(t, write(r, func(tx *sqldb.Tx) (int64, error) { return r.Redrive(tx, Selection{Queue: "q", Tag: "trace", Limit: 9}) }), 1)
		again := r.claim("x", 9)
		equal(t, []any{bodies(again), again[0].Attempts, again[0].Cause, again[1].Attempts}, []any{"abd", 2, "busy", 1})
		equal(t, r.finish(got[1].Lease), []bool{false})
		purge := Selection{Queue: "q", State: Leased, ID: again[1].ID, Limit: 9}
		equal(t, write(r, func(tx *sqldb.Tx) (int64, error) { return r.Purge(tx, purge) }), 1)
		equal(t, bodies(r.browse(Leased))+bodies(r.browse(Dead)), "adc")
	})
}

func TestFinishAndPutRollBackTogether(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.put(item("a"))
		input, output, failure := r.claim("x", 1)[0], Item{Queue: "q", Key: "k"}, errors.New("failure")
		err := r.db.Write(t.Context(), func(tx *sqldb.Tx) error {
			_, finishErr := r.Finish(tx, input.Lease)
			_, putErr := r.Put(tx, output)
			check(t, errors.Join(finishErr, putErr))
			return failure
		})
		equal(t, errors.Is(err, failure), true)
		equal(t, len(r.browse(Ready)), 0)
		equal(t, append(r.finish(input.Lease), r.put(output)...), []bool{true, true})
	})
}

func TestABackupHoldsTheQueues(t *testing.T) {
	r, restored := open(t, sqliteSource(t)), sqliteSource(t)
	keyed := Item{Queue: "q", Body: []byte("a"), Key: "k"}
	r.put(keyed)
	check(t, sqldb.Backup(t.Context(), r.source.File, r.source.File+".copy"))
	check(t, sqldb.Restore(t.Context(), r.source.File+".copy", restored))
	r = open(t, restored)
	equal(t, r.put(keyed, item("b")), []bool{false, true})
	equal(t, bodies(r.claim("x", 9)), "ab")
}

func TestBadInputIsRefusedBeforeTheDatabaseIsAsked(t *testing.T) {
	var s Store
	put := func(items ...Item) error { _, err := s.Put(nil, items...); return err }
	claim := func(c Claim) error { _, err := s.Claim(nil, c); return err }
	for want, err := range map[string]error{
		"the queue has no name": put(Item{}),
		"is not text":           put(Item{Queue: "q", Key: "\x00"}),
		"over the limit of 512": put(Item{Queue: strings.Repeat("q", MaxName+1)}),
		"negative":              put(Item{Queue: "q", TTL: -1}),
		"has a lease, and":      put(Item{Queue: "q", Lease: 1, Delay: 1}),
		"owner has no name":     put(Item{Queue: "q", Lease: 1}),
		"the owner has no name": claim(Claim{Queue: "q", Owner: "", Limit: 1, Lease: 1}),
		"not 0":                 claim(Claim{Queue: "q", Owner: "x", Limit: 0, Lease: 1}),
		"cannot last":           claim(Claim{Queue: "q", Owner: "x", Limit: 1, Lease: 0}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error does not say %q: %v", want, err)
		}
	}
}

func TestRecoveryChargesOnlyForASecondCrash(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.put(Item{Queue: "q", Body: []byte("abc")}, Item{Queue: "q", Body: []byte("d"), Delay: 2 * time.Hour, TTL: time.Hour})
		for _, want := range []int{1, 1, 2} {
			m := r.claim("x", 1)[0]
			write(r, func(tx *sqldb.Tx) (int64, error) { return r.Recover(tx, "x") })
			if m.Attempts != want || r.finish(LeaseOf(m.ID, m.Turn()))[0] {
				t.Fatalf("attempt %d, want %d and a lease that has ended", m.Attempts, want)
			}
		}
		if delay := r.browse(Delayed)[0].Delay; delay <= 0 || delay > time.Hour {
			t.Errorf("a delay of %v outlasts the message", delay)
		}
		counts, err := r.Tally(t.Context(), "q")
		check(t, err)
		if c := counts[Ready]; c.Messages != 1 || c.Bytes != 3 || c.Largest != 3 || counts[Delayed].Bytes != 1 {
			t.Errorf("%+v", counts)
		}
	})
}
