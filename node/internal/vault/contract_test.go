package vault

import (
	"math"
	"testing"
)

func TestOpenAndClose(t *testing.T) {
	eachVault(t, func(t *testing.T, connect func() Vault) {
		v := connect()
		if _, err := v.Find("x"); err == nil {
			t.Error("Find works before Open")
		}
		id, err := v.Open()
		check(t, err)
		for _, other := range []Vault{v, open(t, connect())} {
			if again, err := other.Open(); err != nil || again != id || id == 0 {
				t.Errorf("the id was %d, and is %d, error %v", id, again, err)
			}
		}
		check(t, v.Close())
		check(t, v.Close())
		if _, err := v.Open(); err == nil {
			t.Error("Open works after Close")
		}
		if _, err := v.Commit(nil); err == nil {
			t.Error("Commit works after Close")
		}
	})
}

func TestWhoIsGranted(t *testing.T) {
	eachVault(t, func(t *testing.T, connect func() Vault) {
		v := open(t, connect())
		const key = math.MaxUint64
		first := Row{Head: Head{Incarnation: key, Kind: "k", Spec: text("p"), Epoch: 5}, State: text("s"), Image: text("i"), Changes: [][]byte{text("c")}}
		want := first
		want.Name, want.Owner = "x", a
		same(t, "a seed", v.claim(a, Claim{Name: "x", Seed: &first})[0], Claimed{true, want})
		for _, step := range []struct {
			what    string
			by      Owner
			claim   Claim
			granted bool
		}{
			{"another node", b, Claim{Name: "x", Spec: text("no")}, false},
			{"a rival seed", b, seed("x", 2), false},
			{"a wrong epoch", b, Claim{Incarnation: key, Epoch: 4}, false},
			{"only another seed", a, Claim{Name: "x", Seed: seed("x", 2).Seed, OnlySeed: true}, false},
			{"the seed again", a, Claim{Name: "x", Seed: &first, OnlySeed: true}, true},
			{"a later run", Owner{"a", 1 << 63}, Claim{Name: "x"}, true},
			{"an earlier run", a, Claim{Name: "x"}, false},
			{"the right epoch", b, Claim{Incarnation: key, Epoch: 7, Spec: text("new")}, true},
		} {
			result := Claimed{Row: Row{Head: want.Head}}
			if step.granted {
				want.Owner, want.Epoch = step.by, want.Epoch+1
				if step.claim.Spec != nil {
					want.Spec = step.claim.Spec
				}
				result = Claimed{true, want}
			}
			same(t, step.what, v.claim(step.by, step.claim)[0], result)
		}
		same(t, "no such rows", v.claim(a, Claim{Name: "y"}, Claim{Incarnation: 2}), make([]Claimed, 2))
	})
}

func TestCommitsCountOnceAndOnlyAtTheEpoch(t *testing.T) {
	eachVault(t, func(t *testing.T, connect func() Vault) {
		v := open(t, connect())
		v.claim(a, seeds(2)...)
		w := Write{Incarnation: 1, Epoch: 1, Number: 1, State: text("s"), Data: text("c1"), Append: true}
		v.store(w)
		w.State, w.Data = text("no"), text("no")
		v.store(w)
		w.Number = 3
		same(t, "a gap", v.commit(w), []bool{false})
		before := v.take(b, 1, 1)
		same(t, "state and changes", append(before.Changes, before.State), [][]byte{text("c1"), text("s")})

		for i, fenced := range []Write{{Append: true}, {Truncate: true}, {Fate: PutAway}, {Fate: End}, {Fate: Delete}, {}} {
			fenced.Incarnation, fenced.Epoch, fenced.Number, fenced.State = 1, 1, 2, text("no")
			same(t, "alone", v.commit(fenced), []bool{false})
			sound := Write{Incarnation: 2, Epoch: 1, Number: uint64(i + 1)}
			same(t, "with others", v.commit(sound, fenced, Write{Incarnation: 9, Epoch: 1, Number: 1}), []bool{true, false, false})
		}
		before.Epoch++
		same(t, "after the refusals", v.take(b, 1, 0), before)

		v.store(Write{Incarnation: 1, Epoch: 3, Number: 2, Data: text("i"), Truncate: true})
		before.Epoch, before.Commits, before.Image, before.Changes = 4, 2, text("i"), nil
		same(t, "truncated", v.take(b, 1, 0), before)
	})
}

func TestFates(t *testing.T) {
	eachVault(t, func(t *testing.T, connect func() Vault) {
		v := open(t, connect())
		v.claim(a, seeds(5)...)
		fates := []Write{{Fate: PutAway, WakeAt: 20}, {Fate: PutAway, WakeAt: 10}, {Fate: PutAway}, {Fate: End}, {Fate: Delete}}
		for i := range fates {
			fates[i].Incarnation, fates[i].Epoch, fates[i].Number = uint64(i+1), 1, 1
		}
		v.store(fates...)
		v.store(fates...)
		away := v.list(Owner{})
		same(t, "put away", len(away), 3)
		same(t, "due", v.survey(Query{Due: 21, Limit: 9}).Due, []Head{away[1], away[0]})
		same(t, "due sooner", v.survey(Query{Due: 20, Limit: 9}).Due, away[1:2])
		same(t, "the first due", v.survey(Query{Due: 21, Limit: 1}).Due, away[1:2])
		v.take(b, 2, 0)
		same(t, "due after a claim", v.survey(Query{Due: 21, Limit: 9}).Due, away[:1])

		ended := v.list(a)
		same(t, "ended", len(ended) == 1 && ended[0].Ended && v.find("agent-4") == nil, true)
		same(t, "its seed again", v.claim(a, seed("agent-4", 4))[0], Claimed{Row: Row{Head: ended[0]}})
		v.claim(a, seed("agent-4", 44))
		same(t, "its successor", v.find("agent-4").Incarnation, 44)
		same(t, "its sends", v.take(b, 4, 1).Ended, true)
	})
}

func TestOwnersAreThoseWithRows(t *testing.T) {
	eachVault(t, func(t *testing.T, connect func() Vault) {
		v := open(t, connect())
		same(t, "without rows", v.survey(Query{Beat: b, Side: Side{2, "a"}}), Survey{})
		v.claim(b, seed("x", 1))
		v.claim(a, seed("y", 2))
		same(t, "with rows", v.survey(Query{}).Owners, []Presence{{Owner: a}, {Owner: b, Side: Side{2, "a"}}})
		v.take(c, 2, 1)
		same(t, "after a fail-over", v.survey(Query{Beat: b, Side: Side{1, "b"}}).Owners, []Presence{{Owner: b, Side: Side{1, "b"}}, {Owner: c}})
	})
}

func TestBytesAreCopied(t *testing.T) {
	eachVault(t, func(t *testing.T, connect func() Vault) {
		v := open(t, connect())
		buffer := text("good")
		v.claim(a, Claim{Name: "x", Seed: &Row{Head{Incarnation: 1, Epoch: 1, Spec: buffer}, nil, buffer, [][]byte{buffer}, nil}})
		v.store(Write{Incarnation: 1, Epoch: 1, Number: 1, State: buffer, Data: buffer, Append: true})
		clear(buffer)
		for range 2 {
			r := v.take(a, 1, 0)
			for _, value := range append(r.Changes, r.Spec, r.State, r.Image) {
				same(t, "a value", string(value), "good")
				clear(value)
			}
		}
	})
}

func TestMisuseIsRefused(t *testing.T) {
	eachVault(t, func(t *testing.T, connect func() Vault) {
		v := open(t, connect())
		for _, claim := range []Claim{seed("x", 0), seed("a\x00", 1), {Name: "x", Seed: &Row{Head: Head{Incarnation: 1}}}} {
			if _, err := v.Claim(a, []Claim{claim}); err == nil {
				t.Errorf("%+v is accepted", claim)
			}
		}
		if _, err := v.Claim(Owner{}, seeds(1)); err == nil {
			t.Error("nobody can claim")
		}
		for _, writes := range [][]Write{{{Append: true, Truncate: true}}, {{Fate: 9}}, {{Incarnation: 1}, {Incarnation: 1}}} {
			if _, err := v.Commit(writes); err == nil {
				t.Errorf("%+v is accepted", writes)
			}
		}
		same(t, "a name that cannot be", v.find("\xff\x00"), nil)
	})
}
