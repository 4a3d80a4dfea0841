package main

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/examples/internal/rig"
)

func TestMain(m *testing.M) {
	rig.BeNode(kinds...)
	goleak.VerifyTestMain(m)
}

func survive(t *testing.T, limit time.Duration, seed uint64) {
	t.Helper()
	var out strings.Builder
	err := run(t.Context(), &out, limit, seed)
	if t.Log(out.String()); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`injected kills [1-9]\d* freezes \d+ cuts [1-9]\d* moves [1-9]\d* durable moves [1-9]`).MatchString(out.String()) {
		t.Error("the run lacks a sort of fault")
	}
	if !regexp.MustCompile(`heard [1-9]\d* publications .* did [1-9]\d* jobs`).MatchString(out.String()) {
		t.Error("the run judged no topic, or no queue")
	}
}

func TestShortRunKeepsEveryPromise(t *testing.T) { survive(t, 6*time.Second, 1) }
