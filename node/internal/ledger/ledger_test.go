package ledger

import (
	"fmt"
	"testing"
	"time"

	"github.com/rove-agents/rove/proto/agentpb"
)

type opener func(now time.Time) (Ledger, *Contents, error)

// forEachStore gives test a way to open one store again and again.
func forEachStore(t *testing.T, test func(*testing.T, opener)) {
	t.Helper()
	t.Run("memory", func(t *testing.T) { test(t, NewDisk(7).Open) })
	t.Run("file", func(t *testing.T) { test(t, inFolder(t.TempDir())) })
}

func inFolder(dir string) opener {
	return func(now time.Time) (Ledger, *Contents, error) { return Open(dir, now) }
}

// run opens a ledger, applies the changes, closes it, and returns what it had held.
func run(t *testing.T, open opener, now time.Time, changes ...Change) *Contents {
	t.Helper()
	l, c, err := open(now)
	if err != nil {
		t.Fatal(err)
	}
	if err := l.Apply(changes); err != nil {
		t.Error(err)
	}
	if err := l.Close(); err != nil {
		t.Fatal(err)
	}
	return c
}

func tenant(name string, epoch uint64) Change {
	return Change{Tenants, name, &agentpb.Tenant{Name: name, Kind: "counter", Epoch: epoch}}
}

func tenants(c *Contents) (list string) {
	for _, r := range c.Tenants {
		list += fmt.Sprintf("%s:%d ", r.GetName(), r.GetEpoch())
	}
	return list
}

func TestChangesApplyInOrderAndOutliveTheRun(t *testing.T) {
	forEachStore(t, func(t *testing.T, open opener) {
		run(t, open, time.Now(), tenant("z", 1), tenant("b", 1), tenant("a", 1), tenant("z", 2), Change{Table: Tenants, Key: "b"},
			Change{Intents, "1", &agentpb.Intent{Move: 1}}, Change{Roster, "n", &agentpb.Member{Name: "n"}}, Change{Table: Roster, Key: "absent"})
		c := run(t, open, time.Now())
		if got := tenants(c); got != "a:1 z:2 " || len(c.Intents) != 1 || len(c.Roster) != 1 {
			t.Errorf("holds tenants %q, intents %v and roster %v", got, c.Intents, c.Roster)
		}
	})
}

func TestIntentsOfOneGroupChangeApart(t *testing.T) {
	intent := func(key string, move uint64) Change { return Change{Intents, key, &agentpb.Intent{Move: move}} }
	forEachStore(t, func(t *testing.T, open opener) {
		for _, step := range []struct {
			changes []Change
			want    string
		}{
			{[]Change{intent("ad", 4), intent("ab", 2), intent("ba", 9), intent("af", 6)}, "2 4 6 9 "},
			{[]Change{intent("ac", 3), intent("ad", 5), intent("aa", 1), {Table: Intents, Key: "ab"}}, "1 3 5 6 9 "},
			{[]Change{{Table: Intents, Key: "ba"}, intent("ag", 7), {Table: Intents, Key: "ag"}, {Table: Intents, Key: "ca"}}, "1 3 5 6 "},
		} {
			run(t, open, time.Now(), step.changes...)
			got := ""
			for _, i := range run(t, open, time.Now()).Intents {
				got += fmt.Sprint(i.GetMove(), " ")
			}
			if got != step.want {
				t.Errorf("holds %q, want %q", got, step.want)
			}
		}
	})
}

func TestAFailedWriteStoresNothing(t *testing.T) {
	forEachStore(t, func(t *testing.T, open opener) {
		l, _, err := open(time.Now())
		if err != nil {
			t.Fatal(err)
		}
		if l.Apply([]Change{tenant("a", 1), tenant("not UTF-8 \xff", 1)}) == nil {
			t.Error("stored a record that cannot be encoded")
		}
		if err := l.Close(); err != nil {
			t.Fatal(err)
		}
		if l.Apply([]Change{tenant("late", 1)}) == nil {
			t.Error("a closed ledger took a write")
		}
		if got := tenants(run(t, open, time.Now())); got != "" {
			t.Errorf("holds %q", got)
		}
	})
}

func TestRunsRiseWhenTheClockGoesBack(t *testing.T) {
	forEachStore(t, func(t *testing.T, open opener) {
		first := run(t, open, time.Now())
		for _, now := range []time.Time{time.Now().Add(-time.Hour), {}} {
			next := run(t, open, now)
			if next.ID != first.ID || next.LastRun != first.Run || next.Run != first.Run+1 {
				t.Errorf("at %v, %+v follows %+v", now, next, first)
			}
			first = next
		}
	})
}
