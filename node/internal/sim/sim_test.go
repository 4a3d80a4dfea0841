package sim

import (
	"flag"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	seeds = flag.Uint64("seeds", 300, "how many seeds to run")
	first = flag.Uint64("first", 1, "the first of them")
	seed  = flag.Uint64("seed", 0, "replay this one seed, with a trace")
)

func (w *world) runSafely() (failure string) {
	defer func() {
		if r := recover(); r != nil {
			w.failf("panic: %v\n%s", r, debug.Stack())
			failure = w.failure
		}
	}()
	return w.run()
}

func TestPromisesHold(t *testing.T) {
	if *seed != 0 {
		if failure := newWorld(*seed, os.Stdout).runSafely(); failure != "" {
			t.Fatal(failure)
		}
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(2000)) // about 10 MB are live
	var next, failed atomic.Uint64
	var mu sync.Mutex
	totals := map[string]int{}
	var group sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() {
			for failed.Load() < 10 {
				n := next.Add(1) - 1
				if n >= *seeds {
					return
				}
				w := newWorld(*first+n, nil)
				if failure := w.runSafely(); failure != "" {
					failed.Add(1)
					t.Errorf("-seed %d: %s", *first+n, failure)
				}
				mu.Lock()
				for what, count := range w.counts {
					totals[what] += count
				}
				mu.Unlock()
			}
		})
	}
	group.Wait()
	for _, what := range slices.Sorted(maps.Keys(totals)) {
		t.Logf("%10d %s", totals[what], what)
	}
	for _, what := range []string{
		"moved", "crash", "partition", "freeze", "disk error", "drain done", "forget done", "stop done", "returned", "full",
		"database error", "database away", "row taken", "fenced", "appended", "put away", "panic", "repeal",
	} {
		if totals[what] == 0 && *seeds >= 300 && !t.Failed() {
			t.Errorf("no run had a %q, so the simulation no longer tests that", what)
		}
	}
}

// Each of these seeds has an order of faults that comes once in tens of thousands. A
// change to what the nodes do may turn it into an ordinary one.
func TestRareOrdersOfFaults(t *testing.T) {
	for seed, what := range map[uint64]string{
		13528: "a forgotten node's last commit has not reached its target",
		17069: "a source in doubt and a copy of lower rank could each yield to the other",
	} {
		if failure := newWorld(seed, nil).runSafely(); failure != "" {
			t.Errorf("-seed %d, in which %s: %s", seed, what, failure)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(30) {
		a, b := newWorld(seed, nil), newWorld(seed, nil)
		a.run()
		b.run()
		if a.digest.Sum64() != b.digest.Sum64() || !maps.Equal(a.counts, b.counts) {
			t.Errorf("seed %d ran two ways:\n%v\n%v", seed, a.counts, b.counts)
		}
	}
}
