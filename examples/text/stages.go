package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/rove-agents/rove/agent/pipeline"
)

// Line is the pipeline's item.
type Line struct {
	Number         int
	Original, Text string
	Trail          []string // the stages that have edited it
}

// The order of these two edits shows in the text.
var edits = map[string]func(string) string{
	"squeeze": func(text string) string { return strings.Join(strings.Fields(text), " ") },
	"clip":    func(text string) string { return fmt.Sprintf("%.40s", text) },
}

func editing(name string) pipeline.Stage {
	return pipeline.Map(name, func(_ context.Context, l Line) (Line, error) {
		l.Text, l.Trail = edits[name](l.Text), append(l.Trail, name)
		return l, nil
	})
}

// audit is the sink. Both nodes are in this process, so it can report from memory.
type audit struct {
	begun chan struct{}
	once  sync.Once

	mu     sync.Mutex
	passed int
	runs   []stretch
}

// stretch is consecutive lines with one trail.
type stretch struct {
	trail string
	lines int
}

func (a *audit) check(_ context.Context, l Line) error {
	defer a.once.Do(func() { close(a.begun) })
	want := l.Original
	for _, name := range l.Trail {
		want = edits[name](want)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if l.Number != a.passed || l.Text != want || !slices.Equal(slices.Sorted(slices.Values(l.Trail)), []string{"clip", "squeeze"}) {
		return fmt.Errorf("line %d came in place %d, as %q by way of %v", l.Number, a.passed, l.Text, l.Trail)
	}
	if trail := strings.Join(l.Trail, ", then "); len(a.runs) == 0 || a.runs[len(a.runs)-1].trail != trail {
		a.runs = append(a.runs, stretch{trail: trail})
	}
	a.passed++
	a.runs[len(a.runs)-1].lines++
	return nil
}

func (a *audit) report(out io.Writer, lines, files int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.passed != lines || len(a.runs) > 2 {
		return fmt.Errorf("%d of %d lines passed, in %d stretches", a.passed, lines, len(a.runs))
	}
	var text strings.Builder
	for _, r := range a.runs {
		fmt.Fprintf(&text, "%d lines: %s\n", r.lines, r.trail)
	}
	_, err := fmt.Fprintf(out, "%sall %d lines of %d files passed once, in order, and wholly through one arrangement\n", &text, lines, files)
	return err
}
