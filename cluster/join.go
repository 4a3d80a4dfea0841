package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rove-agents/rove/cluster/internal/wire"
)

const (
	// roundTime is the most that Start waits for addresses that do not answer.
	roundTime = time.Second
	// slowRounds is how many more of those it waits while one that has answered is met.
	// A node that started meanwhile would not know which agents run elsewhere.
	slowRounds = 4
	// stragglerTime is how much longer a round lasts once a meeting succeeded.
	stragglerTime = 250 * time.Millisecond
	// contestTime is how long Start waits for a silent rival to be found failed.
	contestTime = 20 * time.Second
	contestPoll = 250 * time.Millisecond
)

// outcome is how an attempt at an address ended.
type outcome struct {
	addr string
	err  error
}

func (c *Cluster) round(ctx context.Context, addrs []string) []outcome {
	return c.meetAll(ctx, addrs, roundTime, slowRounds)
}

// meetAll meets all addresses at once, and returns the outcomes that came in time.
// The other meetings carry on unwatched. The limit is renewed so many times while
// none has succeeded and one is under way.
func (c *Cluster) meetAll(ctx context.Context, addrs []string, limit time.Duration, renewals int) (outcomes []outcome) {
	ended := make(chan outcome, len(addrs))
	for _, addr := range addrs {
		c.spawn(func() { ended <- outcome{addr, c.meet(addr)} })
	}
	timeout := time.After(limit)
	var stragglers <-chan time.Time
	for len(outcomes) < len(addrs) {
		select {
		case o := <-ended:
			outcomes = append(outcomes, o)
			if o.err == nil && stragglers == nil {
				stragglers = time.After(stragglerTime)
			}
			continue
		case <-stragglers:
		case <-timeout:
			if renewals--; renewals >= 0 && stragglers == nil && c.calls.Load() > 0 {
				timeout = time.After(limit)
				continue
			}
		case <-ctx.Done():
		case <-c.ctx.Done():
		}
		break
	}
	return outcomes
}

// join meets the seeds, and then the members that they named, so that these all
// know of this node when Start returns.
func (c *Cluster) join(ctx context.Context, known []string) error {
	err := c.claimName(ctx)
	if err == nil {
		if len(c.table.peers()) == 0 {
			if refusal := verdict(c.round(ctx, known)); errors.Is(refusal, wire.ErrSecret) {
				c.log.Warn("starting alone: if the society's secret has changed, this node needs the new one", "err", refusal)
			}
		}
		var strangers []string
		for _, p := range c.table.peers() {
			if !p.met {
				strangers = append(strangers, p.addr.String())
			}
		}
		c.round(ctx, strangers)
		err = context.Cause(ctx)
	}
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx) // evicted
	}
	return err
}

// claimName repeats the round over the seeds while one lists a live rival. If
// the rival answers, the meeting with it evicts one of the two.
func (c *Cluster) claimName(ctx context.Context) error {
	giveUp := time.Now().Add(contestTime)
	var contest *contestedError
	for first := true; ctx.Err() == nil && c.ctx.Err() == nil && time.Now().Before(giveUp); first = false {
		err := verdict(c.round(ctx, c.seeds.all()))
		latest, contested := errors.AsType[*contestedError](err)
		if !contested && (first || ctx.Err() == nil) {
			return err
		}
		if contested {
			contest = latest
		}
		c.round(ctx, []string{contest.rival.addr.String()})
		if first && c.ctx.Err() == nil {
			c.log.Info("waiting for a silent node with this name to be found failed", "address", contest.rival.addr)
		}
		select {
		case <-time.After(contestPoll):
		case <-ctx.Done():
		case <-c.ctx.Done():
		}
	}
	if contest == nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("node %q: %w by the node at %s, which has not been found failed", contest.rival.name, ErrNameInUse, contest.rival.addr)
}

// verdict is nil if the round gives no cause to stop. A refusal counts only if
// nobody admitted us, since a stranger may have taken a dead seed's port.
func verdict(outcomes []outcome) error {
	var refusal error
	admitted := false
	for _, o := range outcomes {
		if _, contested := errors.AsType[*contestedError](o.err); contested {
			return o.err
		}
		if errors.Is(o.err, ErrRefused) {
			refusal = fmt.Errorf("join %s: %w", o.addr, o.err)
		}
		admitted = admitted || o.err == nil
	}
	if admitted {
		return nil
	}
	return refusal
}
