package cluster

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"
)

// The pause between attempts at one address grows from firstPause to one of the
// other three.
const (
	firstPause = 50 * time.Millisecond
	// eagerPause is for seeds in their first eagerTime, while a society is
	// likely to be coming up.
	eagerPause = 400 * time.Millisecond
	// steadyPause bounds the time to rejoin after a partition.
	steadyPause = 3 * time.Second
	// refusedPause is for an address that belongs to strangers.
	refusedPause = 15 * time.Second
)

const (
	eagerTime = time.Minute
	// pausePerTarget keeps the rate of dials down when many nodes are away.
	pausePerTarget = 20 * time.Millisecond
	// visitInterval is the time between meetings with a random live member, which
	// make up for any gossip that was lost.
	visitInterval = 20 * time.Second
	// An address is reported once it has failed for complainAfter, and again
	// every complainEvery.
	complainAfter = 10 * time.Second
	complainEvery = 5 * time.Minute
)

// backoff yields growing pauses, with jitter.
type backoff struct{ pause time.Duration }

func (b *backoff) next(limit time.Duration) time.Duration {
	b.pause = min(max(firstPause, b.pause*3/2), limit)
	return jitter(b.pause)
}

// jitter returns between half of d and d.
func jitter(d time.Duration) time.Duration { return d/2 + rand.N(d/2) }

// attempt is the seeker's record of one address.
type attempt struct {
	backoff    backoff
	cause      time.Time // of the table's wish to meet; zero for a mere seed
	began      time.Time
	next       time.Time
	complained time.Time
	running    bool
}

// seeker holds the meetings that are due, one at a time for each address.
type seeker struct {
	*Cluster
	attempts map[string]*attempt
	ended    chan outcome
}

func (c *Cluster) seek() {
	s := seeker{c, map[string]*attempt{}, make(chan outcome)}
	timer := time.NewTimer(0)
	defer timer.Stop()
	visit := time.NewTicker(visitInterval + jitter(visitInterval/10))
	defer visit.Stop()
	for !c.table.ownState().left {
		timer.Reset(min(c.table.expire(), s.launch()))
		select {
		case <-timer.C:
		case <-c.table.changed:
		case o := <-s.ended:
			s.finish(o)
		case <-visit.C:
			if peers := c.table.peers(); len(peers) > 0 {
				c.table.revisit(peers[rand.N(len(peers))].id)
			}
		case <-c.ctx.Done():
			return
		}
	}
}

// launch begins the attempts that are due, and returns the time until the next.
func (s *seeker) launch() time.Duration {
	targets := s.table.unmet()
	for addr, id := range s.seeds.snapshot() {
		if _, listed := targets[addr]; !listed && !s.table.reaches(id, addr) {
			targets[addr] = time.Time{}
		}
	}
	for addr, a := range s.attempts {
		if _, wanted := targets[addr]; !wanted && !a.running {
			delete(s.attempts, addr)
		}
	}
	wait := time.Hour
	for addr, cause := range targets {
		a := s.attempts[addr]
		if a != nil && a.running {
			continue
		}
		if a == nil || !a.cause.Equal(cause) {
			a = &attempt{cause: cause, began: time.Now(), next: cause}
			s.attempts[addr] = a
		}
		if pause := time.Until(a.next); pause > 0 {
			wait = min(wait, pause)
			continue
		}
		a.running = true
		s.spawn(func() {
			select {
			case s.ended <- outcome{addr, s.meet(addr)}:
			case <-s.ctx.Done():
			}
		})
	}
	return wait
}

func (s *seeker) finish(o outcome) {
	a := s.attempts[o.addr]
	refused := errors.Is(o.err, ErrRefused)
	limit, level := steadyPause, slog.LevelInfo
	if refused {
		limit, level = refusedPause, slog.LevelWarn
	} else if a.cause.IsZero() && time.Since(a.began) < eagerTime {
		limit = eagerPause
	}
	a.running = false
	a.next = time.Now().Add(a.backoff.next(max(limit, pausePerTarget*time.Duration(len(s.attempts)))))

	notable := refused || o.err != nil && time.Since(a.began) >= complainAfter
	if notable && time.Since(a.complained) >= complainEvery && s.ctx.Err() == nil {
		a.complained = time.Now()
		s.log.Log(s.ctx, level, "cannot reach a node; still trying", "address", o.addr, "err", o.err)
	}
}
