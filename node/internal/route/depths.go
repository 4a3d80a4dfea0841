package route

import (
	"context"
	"sync"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/internal/hosting"
)

// A reading is renewed after fresh, and one older than stale is not used.
const fresh, stale = 100 * time.Millisecond, time.Second

// depths is the load of the targets that are queues. A queue acknowledges at once, so
// the route has to ask what it holds. It asks only while it has mail.
type depths struct {
	// of is the last reading, and all that has been forwarded since it was asked for.
	of, since map[string]int
	read      time.Time
	asking    agent.ID
	// waiting says that the mail waits for the answer.
	waiting bool
}

// ready reports false until there is a reading to go by.
func (d *depths) ready(p hosting.Post, env *Env, targets []string) bool {
	now := p.Now()
	if age := now.Sub(d.read); age >= fresh && d.asking == 0 {
		d.read, d.since, d.waiting = now, map[string]int{}, age > stale
		var queues []string
		for _, name := range targets {
			if env.KindOf(name) == queue.Kind && reachable(p, name) {
				queues = append(queues, name)
			}
		}
		if len(queues) == 0 {
			d.of = nil
			return true
		}
		d.asking = agent.ID(p.Go(func(ctx context.Context) (any, error) { return readDepths(ctx, env, queues), nil }))
	}
	return d.asking == 0 || !d.waiting
}

func readDepths(ctx context.Context, env *Env, queues []string) map[string]int {
	ctx, cancel := context.WithTimeout(ctx, stale/2)
	defer cancel()
	depths := map[string]int{}
	var mu sync.Mutex
	var group sync.WaitGroup
	for _, name := range queues {
		group.Go(func() {
			depth, err := env.Depth(ctx, name)
			if err != nil {
				depth = 1 << 30 // one that does not answer is the last choice
			}
			mu.Lock()
			defer mu.Unlock()
			depths[name] = depth
		})
	}
	group.Wait()
	return depths
}

func (d *depths) take(r agent.Response) {
	if r.ID != d.asking {
		return
	}
	d.of, _ = r.Message.(map[string]int)
	for name := range d.of {
		d.of[name] += d.since[name]
	}
	d.asking = 0
}

func (d *depths) add(to string) {
	if _, isQueue := d.of[to]; isQueue {
		d.of[to]++
	}
	if d.asking != 0 {
		d.since[to]++
	}
}
