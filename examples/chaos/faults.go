package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rove-agents/rove/examples/internal/rig"
)

// inject applies one fault after another until ctx ends, while agents move.
func inject(ctx context.Context, s *rig.Society, out io.Writer, seed uint64) error {
	ctx, cancel := context.WithCancel(ctx)
	var movers sync.WaitGroup
	var ordinary, durable moves
	movers.Go(func() { ordinary = moveAgents(ctx, s, ordinaryRoles, rand.New(rand.NewPCG(seed, 1))) })
	movers.Go(func() { durable = moveAgents(ctx, s, durableRoles, rand.New(rand.NewPCG(seed, 2))) })
	k, onDisk := &keeper{society: s}, 0
	movers.Go(func() { k.roam(ctx, rand.New(rand.NewPCG(seed, 3))) })
	movers.Go(func() { onDisk = moveDurableQueue(ctx, s, rand.New(rand.NewPCG(seed, 4))) })
	s.AroundKill = k.aroundKill
	injected, err := s.Inject(ctx, out, seed, rig.Kill, rig.Cut, rig.Freeze)
	cancel()
	movers.Wait()
	fmt.Fprintf(out, "injected kills %d freezes %d cuts %d moves %d durable moves %d, and %d moves that failed or were given up\n",
		injected[rig.Kill], injected[rig.Freeze], injected[rig.Cut], ordinary.done, durable.done, ordinary.failed+durable.failed)
	fmt.Fprintf(out, "sent the memory queue to a node %d times, and the durable one %d\n", k.moved, onDisk)
	return errors.Join(err, k.err)
}

// moveDurableQueue spares it nothing: it stays long enough to be killed with a node.
func moveDurableQueue(ctx context.Context, s *rig.Society, random *rand.Rand) (moved int) {
	for rig.Pause(ctx, time.Second); ctx.Err() == nil; rig.Pause(ctx, time.Second) {
		to := nodeNames[random.IntN(len(nodeNames))]
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		if s.Client(to).Move(attempt, durableQueue, to) == nil {
			moved++
		}
		cancel()
	}
	return moved
}

type moves struct{ done, failed int }

// moveAgents sends agents to other nodes until ctx ends, asking any node to see to it.
func moveAgents(ctx context.Context, s *rig.Society, roles []string, random *rand.Rand) (count moves) {
	anyNode := func() string { return nodeNames[random.IntN(len(nodeNames))] }
	last := map[string]string{}
	for ; ctx.Err() == nil; rig.Pause(ctx, 20*time.Millisecond) {
		home, to := anyNode(), anyNode()
		name := roles[random.IntN(len(roles))] + home
		if last[name] == to || last[name] == "" && to == home {
			continue
		}
		last[name] = to
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		if s.Client(anyNode()).Move(attempt, name, to) == nil {
			count.done++
		} else {
			count.failed++
		}
		cancel()
	}
	return count
}
