//go:build long

package main

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestLongRunBalances(t *testing.T) {
	balanceOnBothDatabases(t, 2*time.Minute, uint64(rand.Uint32()))
}
