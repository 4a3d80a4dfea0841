//go:build long

package main

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestLongRunKeepsEveryPromise(t *testing.T) { survive(t, 3*time.Minute, uint64(rand.Uint32())) }
