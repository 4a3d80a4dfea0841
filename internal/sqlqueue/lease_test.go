package sqlqueue

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
)

func (r rig) add(owner string, items ...Item) []Lease {
	r.t.Helper()
	return write(r, func(tx *sqldb.Tx) ([]Lease, error) { return r.Add(tx, owner, items...) })
}

func TestAddedMessagesCanBeLeasedAtOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		kept := Item{Queue: "q", Body: []byte("a"), Key: "k", Lease: time.Hour}
		added := r.add("x", kept, kept, item("b"), Item{Queue: "q", Body: []byte("c"), Lease: time.Hour})
		equal(t, added[1].ID, 0)
		held := r.browse(Leased)
		equal(t, []any{bodies(held), held[0].ID, held[0].Owner, held[0].Attempts}, []any{"ac", added[0].ID, "x", 1})
		equal(t, r.browse(Ready)[0].Owner, "")
		equal(t, r.finish(added[0]), []bool{true})
		r.pass(time.Hour)
		equal(t, bodies(r.claim("y", 9)), "bc")
		equal(t, r.finish(added[3]), []bool{false})
	})
}

func TestEachOfManyMessagesKeepsItsOwnIDAndLease(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		items := make([]Item, 90)
		for i := range items {
			items[i] = Item{Queue: "q", Body: fmt.Append(nil, i), Tag: fmt.Sprint("t", i), Lease: time.Hour}
			if i >= 75 {
				items[i].Priority = -1
			}
		}
		added := r.add("x", items...)
		stored := r.browse(Leased)
		equal(t, len(stored), len(items))
		for i, m := range stored {
			equal(t, []any{m.ID, m.Body, m.Tag, m.Priority}, []any{added[i].ID, items[i].Body, items[i].Tag, items[i].Priority})
		}

		r.finish(added[10])
		write(r, func(tx *sqldb.Tx) ([]bool, error) { return r.Unclaim(tx, added[30]) })
		for _, part := range [][]Lease{added[:20], added[20:40]} {
			want := slices.Repeat([]bool{true}, 20)
			want[10] = false
			equal(t, r.finish(part...), want)
		}
		equal(t, r.finish(slices.Concat(added[40:60], added[61:])...), slices.Repeat([]bool{true}, 49))
		equal(t, bodies(r.browse(Ready))+" "+bodies(r.browse(Leased)), "30 60")
	})
}

func TestTakeLeavesOrdinaryMessagesAndLongBodies(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.put(item("a"), Item{Queue: "q", Body: []byte("bb"), Priority: 1}, Item{Queue: "q", Body: []byte("ccc"), Priority: 1})
		got := write(r, func(tx *sqldb.Tx) ([]Message, error) {
			return r.Take(tx, Claim{Queue: "q", Owner: "x", Limit: 9, Lease: time.Hour, Urgent: true, MaxBody: 2})
		})
		equal(t, []any{len(got), string(got[0].Body), got[1].Body == nil}, []any{2, "bb", true})
		for _, want := range [][]byte{[]byte("ccc"), nil} {
			found, err := r.Body(t.Context(), got[1].ID)
			check(t, err)
			equal(t, found, want)
			r.finish(got[1].Lease)
		}
	})
}

func TestSurveyAndHasten(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		const odd = `it's "odd"\`
		survey := func() map[string]Outlook {
			found, err := r.Survey(t.Context(), []string{"q", odd, "held", "empty"})
			check(t, err)
			for queue, o := range found {
				o.Wait = o.Wait.Round(time.Hour)
				found[queue] = o
			}
			return found
		}
		added := r.add("x", Item{Queue: "q", Delay: 2 * time.Hour}, Item{Queue: "held", Lease: time.Hour}, Item{Queue: odd}, Item{Queue: odd, Priority: 1})
		want := map[string]Outlook{"q": {Timed: true, Wait: 2 * time.Hour}, "held": {Timed: true, Wait: time.Hour}, odd: {Ready: true, Urgent: true}, "empty": {}}
		equal(t, survey(), want)
		for _, l := range added[:2] {
			write(r, func(tx *sqldb.Tx) (any, error) { return nil, r.Hasten(tx, l.ID) })
		}
		want["q"] = Outlook{Ready: true}
		equal(t, survey(), want)
	})
}

func TestFailuresAndCrashesAreCountedApart(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.put(item("a"))
		m := r.claim("x", 1)[0]
		release := func(tx *sqldb.Tx) (any, error) { return r.Release(tx, "x") }
		accuse := func(tx *sqldb.Tx) (any, error) { return r.Accuse(tx, m.Lease) }
		unclaim := func(tx *sqldb.Tx) (any, error) { return r.Unclaim(tx, m.Lease) }
		then := func(failures, crashes int, steps ...func(*sqldb.Tx) (any, error)) {
			t.Helper()
			for _, step := range steps {
				write(r, step)
			}
			r.pass(time.Hour)
			m = r.claim("x", 1)[0]
			equal(t, []int{m.Failures, m.Crashes}, []int{failures, crashes})
		}
		then(0, 1) // the lease runs out
		then(0, Suspect, release)
		then(0, Suspect, release)
		then(0, Suspect, unclaim)
		then(0, Suspect, accuse, unclaim)
		then(0, Suspect+1, accuse, release)
		then(1, 0, func(tx *sqldb.Tx) (any, error) { return r.Retry(tx, 0, "bad", m.Lease) })
		then(1, 1, release)
		then(0, 0,
			func(tx *sqldb.Tx) (any, error) { return r.Bury(tx, "bad", m.Lease) },
			func(tx *sqldb.Tx) (any, error) { return r.Redrive(tx, Selection{Queue: "q", Limit: 1}) })
	})
}

func TestReleaseOthersSparesOneOwnerAndOtherPrefixes(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		for i, owner := range []string{"a/1", "a/2", "a/é", "a", "ab/1"} {
			r.add(owner, Item{Queue: "q", Body: fmt.Append(nil, i), Lease: time.Hour})
		}
		equal(t, write(r, func(tx *sqldb.Tx) (int64, error) { return r.ReleaseOthers(tx, "a/", "a/2") }), 2)
		equal(t, bodies(r.browse(Ready))+" "+bodies(r.browse(Leased)), "02 134")
	})
}

func TestPassAddsOnlyIfItsLeaseHolds(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		pass := func(input Lease, want bool, items ...Item) []Lease {
			t.Helper()
			added, held, err := r.Pass(t.Context(), input, "x", items...)
			check(t, err)
			equal(t, held, want)
			return added
		}
		kept, keyed := Item{Queue: "q", Lease: time.Hour}, Item{Queue: "q", Body: []byte("k"), Key: "k"}
		first := pass(Lease{}, true, kept)[0]
		equal(t, pass(LeaseOf(first.ID, first.Turn()+1), false, item("x")), nil)
		next := pass(first, true, item("a"), kept, kept)
		for _, late := range []Item{item("x"), keyed} {
			equal(t, pass(first, false, late), nil)
		}
		equal(t, pass(next[1], true, keyed, keyed)[1].ID, 0)
		pass(next[2], true)
		pass(next[2], false)
		equal(t, bodies(r.browse(Ready)), "ak")
		equal(t, len(r.browse(Leased)), 0)
	})
}
