package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rove-agents/rove/cluster/internal/wire"
)

// Discover returns cfg.Society if that is set, and otherwise the society of the
// first seed that answers. It uses only Seeds, Secrets and Network, and does not
// join. It keeps trying until ctx ends, unless a seed refuses this node and no
// other answers within a second.
func Discover(ctx context.Context, cfg Config) (string, error) {
	if cfg.Society != "" {
		return cfg.Society, nil
	}
	if len(cfg.Seeds) == 0 {
		return "", errors.New("the society has no name, and there is no seed to learn it from")
	}
	if err := checkSeeds(cfg.Seeds); err != nil {
		return "", err
	}
	cfg = cfg.withDefaults()
	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	replies := make(chan reply)
	for _, seed := range cfg.Seeds {
		wg.Go(func() { keepAsking(ctx, cfg, seed, replies) })
	}
	failures := map[string]error{}
	for _, seed := range cfg.Seeds {
		failures[seed] = nil
	}
	var refusal error
	var patience <-chan time.Time
	for {
		select {
		case r := <-replies:
			if r.err == nil {
				return r.society, nil
			}
			failures[r.addr] = r.err
			if errors.Is(r.err, ErrRefused) && refusal == nil {
				refusal, patience = fmt.Errorf("join %s: %w", r.addr, r.err), time.After(roundTime)
			}
			if refusal != nil && !slices.Contains(slices.Collect(maps.Values(failures)), nil) {
				return "", refusal
			}
		case <-patience:
			return "", refusal
		case <-ctx.Done():
			if refusal != nil {
				return "", refusal
			}
			return "", fmt.Errorf("no seed told the society's name (%s): %w", describe(failures), context.Cause(ctx))
		}
	}
}

type reply struct {
	outcome
	society string
}

func keepAsking(ctx context.Context, cfg Config, seed string, replies chan<- reply) {
	var pause backoff
	for {
		society, err := ask(ctx, cfg, seed)
		if ctx.Err() != nil {
			return
		}
		select {
		case replies <- reply{outcome{seed, err}, society}:
		case <-ctx.Done():
		}
		select {
		case <-time.After(pause.next(eagerPause)):
		case <-ctx.Done():
			return
		}
	}
}

func ask(ctx context.Context, cfg Config, seed string) (society string, err error) {
	candidates, err := wire.Resolve(ctx, seed)
	for _, at := range candidates {
		if society, err = wire.Society(ctx, cfg.port(""), at); err == nil || errors.Is(err, ErrRefused) {
			break
		}
	}
	return society, err
}

func describe(failures map[string]error) string {
	var parts []string
	for _, seed := range slices.Sorted(maps.Keys(failures)) {
		cause := "no answer"
		if err := failures[seed]; err != nil {
			cause = err.Error()
		}
		parts = append(parts, seed+": "+cause)
	}
	return strings.Join(parts, "; ")
}
