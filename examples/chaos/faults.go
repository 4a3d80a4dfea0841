package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"
)

// fault is something to do to a node for a while, and undo.
type fault struct {
	name string
	// Most last up to brief. One in five lasts up to long, which may get the node declared failed.
	brief, long time.Duration
	apply       func(s *society, m *member, hold func()) error
}

func faults() []fault {
	all := []fault{
		{"kill", 300 * time.Millisecond, 8 * time.Second, kill},
		{"cut", 200 * time.Millisecond, 3 * time.Second, cut},
	}
	if canFreeze {
		all = append(all, fault{"freeze", 600 * time.Millisecond, 10 * time.Second, freeze})
	}
	return all
}

func kill(s *society, m *member, hold func()) error {
	m.run.Load().kill()
	s.books.killed(time.Now())
	hold()
	return s.startNode(m)
}

// cut closes every forwarder for a moment, since either node of a pair may have
// dialled, and keeps that of one node closed.
func cut(s *society, m *member, hold func()) error {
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

func freeze(_ *society, m *member, hold func()) error {
	p := m.run.Load()
	if err := p.freeze(); err != nil {
		return err
	}
	hold()
	return p.thaw()
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// inject applies one fault after another until ctx ends, while agents move. Every
// sort of fault has its turn before any has another.
func inject(ctx context.Context, s *society, out io.Writer, seed uint64) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	var mover sync.WaitGroup
	var moved, failed int
	mover.Go(func() { moved, failed = moveAgents(ctx, s, rand.New(rand.NewPCG(seed, 1))) })

	random, began, all := rand.New(rand.NewPCG(seed, 0)), time.Now(), faults()
	injected := map[string]int{}
	for turn := 0; err == nil; turn++ {
		if pause(ctx, time.Duration(random.Int64N(int64(600*time.Millisecond)))); ctx.Err() != nil {
			break
		}
		if turn%len(all) == 0 {
			random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		}
		f, m := all[turn%len(all)], s.members[random.IntN(len(s.members))]
		longest := f.brief
		if random.IntN(5) == 0 {
			longest = f.long
		}
		lasts := time.Duration(random.Int64N(int64(longest))).Round(time.Millisecond)
		fmt.Fprintf(out, "%6.1fs  %s %s for %v\n", time.Since(began).Seconds(), f.name, m.name, lasts)
		injected[f.name]++
		if m.run.Load().running() {
			err = f.apply(s, m, func() { pause(ctx, lasts) })
		} else {
			err = fmt.Errorf("node %s ended by itself", m.name)
		}
	}
	cancel()
	mover.Wait()
	fmt.Fprintf(out, "injected kills %d freezes %d cuts %d moves %d, and %d moves that failed or were given up\n",
		injected["kill"], injected["freeze"], injected["cut"], moved, failed)
	return err
}

// moveAgents sends agents to other nodes until ctx ends, asking any node to see to it.
func moveAgents(ctx context.Context, s *society, random *rand.Rand) (moved, failed int) {
	anyNode := func() *member { return s.members[random.IntN(len(s.members))] }
	last := map[string]string{}
	for ; ctx.Err() == nil; pause(ctx, 20*time.Millisecond) {
		home, to := anyNode().name, anyNode().name
		name := []string{"sender-", "receiver-"}[random.IntN(2)] + home
		if last[name] == to || last[name] == "" && to == home {
			continue
		}
		last[name] = to
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		if anyNode().run.Load().client.Move(attempt, name, to) == nil {
			moved++
		} else {
			failed++
		}
		cancel()
	}
	return moved, failed
}
