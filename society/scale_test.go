package society_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/rove-agents/rove/society"
)

func crowdOf(n int) string {
	return withAgents(fmt.Sprintf("{name: w, kind: counter, count: %d, params: {Total: 1}}", n))
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestEditsGrowLinearly(t *testing.T) {
	perAgent := func(n int) uint64 {
		p := newPlace(t, "file")
		st := p.open(t, crowdOf(n))
		size := func() int64 {
			info, err := os.Stat(filepath.Join(p.Folder, "config.json"))
			check(t, err)
			return info.Size()
		}
		before := size()
		used := allocated(func() { edit(t, st, "patch agent w-7 {restart: true}") })
		if grown := size() - before; grown > 1000 {
			t.Errorf("one version of %d agents takes %d bytes", n, grown)
		}
		return used / uint64(n)
	}
	if few, many := perAgent(1000), perAgent(100_000); many > 2*few {
		t.Errorf("%d bytes an agent among 1000, but %d among 100,000", few, many)
	}
}

func BenchmarkStore(b *testing.B) {
	for _, kind := range kinds {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", kind, n), func(b *testing.B) {
				p := newPlace(b, kind)
				st, total := p.open(b, crowdOf(n)), 1
				b.Run("edit", func(b *testing.B) {
					for b.Loop() {
						total++
						edit(b, st, fmt.Sprintf("patch agent w-7 {params: {Total: %d}}", total))
					}
				})
				b.Run("diff", func(b *testing.B) {
					for b.Loop() {
						_, err := st.Apply(b.Context(), "s.yaml", []byte(crowdOf(n)), society.Request{DryRun: true})
						check(b, err)
					}
				})
				check(b, st.Close())
				b.Run("open", func(b *testing.B) {
					for b.Loop() {
						check(b, p.open(b, crowdOf(n)).Close())
					}
				})
			})
		}
	}
}
