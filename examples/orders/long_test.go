//go:build long

package main

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"
)

var seed = flag.Uint64("seed", uint64(rand.Uint32()), "the seed of the orders and the kills")

func TestTenThousandOrdersEndOnce(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database string) {
		r := newTrial(t, database, *seed, 10_000)
		r.run(9500, 19)
		r.round(500, func(victim int) { // which stays dead
			killed, held := time.Now(), r.heldBy(victim)
			await(t, "the others to take over", func() bool { return r.heldBy(victim) == 0 })
			t.Logf("the others took over %d stages in %v", held, time.Since(killed).Round(time.Millisecond))
		})
		r.check()
	})
}
