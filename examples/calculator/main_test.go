package main

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type sharedLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *sharedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

// calculator runs the program, and fails the test if that leaves a file behind.
func calculator(t *testing.T, args string) (out, log string, err error) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("TMPDIR", dir)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var printed strings.Builder
	var logged sharedLog
	err = run(ctx, strings.Fields(args), &printed, &logged)
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("%s: it left %v: %v", args, left, err)
	}
	return printed.String(), logged.text.String(), err
}

func TestEachStageIsLoggedWithItsNode(t *testing.T) {
	out, log, err := calculator(t, "2 3 4 5 6")
	if err != nil || out != "-0.7999999999999998\n" {
		t.Errorf("it printed %q: %v", out, err)
	}
	want := []string{
		"node a runs formula", "node b runs multiply", "node a runs formula.stage1", "node b runs divide-and-add",
		"node a runs divide", "node b runs divide-and-add.stage1", "node a runs formula.stage2",
	}
	if got := regexp.MustCompile(`node \w+ runs [^,]+`).FindAllString(log, -1); !slices.Equal(slices.Compact(got), want) {
		t.Errorf("it logged:\n%s", log)
	}
}

func TestNegativeNumbersAreNotFlags(t *testing.T) {
	if out, _, err := calculator(t, "-2 3 -1 4 -1e1"); err != nil || out != "4.25\n" {
		t.Errorf("it printed %q: %v", out, err)
	}
}

func TestWhatCannotBeComputedIsExplained(t *testing.T) {
	for args, want := range map[string]string{
		"":                  "takes 5 numbers, and was given 0\nusage:",
		"1 2 3 4 5 6":       "was given 6",
		"1 2 three 4 5":     `C is "three", which is not a finite number`,
		"NaN 2 3 4 5":       `A is "NaN"`,
		"1 2 3 4 1e999":     `E is "1e999"`,
		"2 3 4 0 6":         "stage divide on node a: division by zero",
		"1e200 1e200 4 5 6": "stage multiply on node b: the result is too large",
	} {
		if out, _, err := calculator(t, args); out != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: it printed %q: %v", args, out, err)
		}
	}
}
