package vault

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
)

// BenchmarkAgainstBareUpdate takes turns, so that a busy machine slows both alike.
func BenchmarkAgainstBareUpdate(b *testing.B) {
	eachSource(b, func(b *testing.B, source sqldb.Source) {
		v := open(b, NewSQL(source))
		v.claim(a, seeds(2)...)
		db, value := v.sql().db, filled(100, 0)
		query := db.Expand(`UPDATE rove.agents SET state = $1 WHERE incarnation = 2`)
		var bare, commit []float64
		timed := func(times *[]float64, f func()) {
			start := time.Now()
			f()
			*times = append(*times, float64(time.Since(start)))
		}
		for number := uint64(1); b.Loop(); number++ {
			value[0]++ // SQLite would not write the same bytes again
			timed(&bare, func() {
				_, err := db.Exec(background, query, value)
				check(b, err)
			})
			timed(&commit, func() { v.store(Write{Incarnation: 1, Epoch: 1, Number: number, State: value, Data: value}) })
		}
		for unit, times := range map[string][]float64{"p50-ns/update": bare, "p50-ns/commit": commit} {
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2], unit)
		}
	})
}

func BenchmarkCommit(b *testing.B) {
	for _, rows := range []int{1, 2, 1000} {
		for _, data := range []string{"image", "append"} {
			b.Run(fmt.Sprint(rows, "/", data), func(b *testing.B) {
				eachSource(b, func(b *testing.B, source sqldb.Source) {
					v, value := open(b, NewSQL(source)), filled(100, 0)
					v.claim(a, seeds(rows)...)
					writes := make([]Write, rows)
					for number := uint64(1); b.Loop(); number++ {
						value[0]++
						for i := range writes {
							writes[i] = Write{Incarnation: uint64(i + 1), Epoch: 1, Number: number, State: value, Data: value, Append: data == "append"}
						}
						v.store(writes...)
					}
				})
			})
		}
	}
}

func BenchmarkClaim(b *testing.B) {
	for _, rows := range []int{1, 1000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			eachSource(b, func(b *testing.B, source sqldb.Source) {
				v, claims := open(b, NewSQL(source)), seeds(rows)
				v.claim(a, claims...)
				for b.Loop() {
					v.claim(a, claims...)
				}
			})
		})
	}
}

func BenchmarkSurvey(b *testing.B) {
	for _, rows := range []int{100, 200_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			eachSource(b, func(b *testing.B, source sqldb.Source) {
				v := open(b, NewSQL(source))
				v.claim(c) // an owner without rows is the costly one to look for
				v.claim(a, seeds(rows)...)
				for b.Loop() {
					v.survey(Query{Beat: a, Due: 1, Limit: 100})
				}
			})
		})
	}
}
