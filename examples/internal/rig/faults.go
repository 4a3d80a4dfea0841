package rig

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"
)

// Fault is something to do to a node for a while, and undo.
type Fault string

// The faults.
const (
	Kill   Fault = "kill"   // as kill -9 does
	Cut    Fault = "cut"    // its connections are reset and refused; gossip and the database stay
	Freeze Fault = "freeze" // with SIGSTOP; left out on Windows
)

var harms = map[Fault]struct {
	// Most last up to brief. One in five lasts up to long, which may get the node declared failed.
	brief, long time.Duration
	apply       func(s *Society, m *member, hold func()) error
}{
	Kill:   {300 * time.Millisecond, 8 * time.Second, kill},
	Cut:    {200 * time.Millisecond, 3 * time.Second, cut},
	Freeze: {600 * time.Millisecond, 10 * time.Second, freeze},
}

func kill(s *Society, m *member, hold func()) error {
	if s.AroundKill != nil {
		s.AroundKill(m.name, m.run.Load().kill)
	} else {
		m.run.Load().kill()
	}
	if s.Killed != nil {
		s.Killed()
	}
	hold()
	return s.startNode(m)
}

// cut closes every forwarder for a moment, since either node of a pair may have
// dialled, and keeps that of one node closed.
func cut(s *Society, m *member, hold func()) error {
	m.front.cut("")
	for _, other := range s.members {
		if other != m {
			other.front.cut(other.run.Load().link)
		}
	}
	hold()
	m.front.cut(m.run.Load().link)
	return nil
}

func freeze(_ *Society, m *member, hold func()) error {
	p := m.run.Load()
	if err := p.freeze(); err != nil {
		return err
	}
	hold()
	return p.thaw()
}

// Pause waits for d, or until ctx ends.
func Pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// Inject applies one fault after another until ctx ends, prints each, and returns
// how many there were of each sort. Every sort has its turn before any has another.
// The seed fixes their order, targets and lengths. After nil, the last is undone.
func (s *Society) Inject(ctx context.Context, out io.Writer, seed uint64, sorts ...Fault) (map[Fault]int, error) {
	sorts = slices.DeleteFunc(slices.Clone(sorts), func(f Fault) bool { return f == Freeze && !canFreeze })
	random, began, injected := rand.New(rand.NewPCG(seed, 0)), time.Now(), map[Fault]int{}
	for turn := 0; ; turn++ {
		Pause(ctx, time.Duration(random.Int64N(int64(600*time.Millisecond))))
		if err := s.Running(); err != nil || ctx.Err() != nil {
			return injected, err
		}
		if turn%len(sorts) == 0 {
			random.Shuffle(len(sorts), func(i, j int) { sorts[i], sorts[j] = sorts[j], sorts[i] })
		}
		f, m := sorts[turn%len(sorts)], s.members[random.IntN(len(s.members))]
		longest := harms[f].brief
		if random.IntN(5) == 0 {
			longest = harms[f].long
		}
		lasts := time.Duration(random.Int64N(int64(longest))).Round(time.Millisecond)
		fmt.Fprintf(out, "%6.1fs  %s %s for %v\n", time.Since(began).Seconds(), f, m.name, lasts)
		injected[f]++
		if err := harms[f].apply(s, m, func() { Pause(ctx, lasts) }); err != nil {
			return injected, err
		}
	}
}
