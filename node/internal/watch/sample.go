package watch

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/node/internal/host"
)

const (
	maxRanked = 10
	maxMoves  = 20
	// fresh is how long a count of the agents serves all who ask, since it visits each.
	fresh = 500 * time.Millisecond
)

// sample is one node's part of an overview.
type sample struct {
	Load       NodeLoad    `json:"load"`
	Busiest    []AgentLoad `json:"busiest"`
	Backlogged []AgentLoad `json:"backlogged"`
}

type sampler struct {
	mu    sync.Mutex
	taken time.Time
	last  sample
}

func (o *Observer) sample(ctx context.Context, _ struct{}) (sample, error) {
	a, err := await(ctx, o, func(done func(host.Activity)) { o.cfg.Host.Activity(maxMoves, done) })
	if err != nil {
		return sample{}, err
	}
	s := o.count()
	l := &s.Load
	l.OpenMoves, l.Moves = a.OpenMoves, []OpenMove{}
	for _, m := range a.Moves {
		l.Moves = append(l.Moves, OpenMove(m))
	}
	if !a.DrainBegan.IsZero() {
		l.Drain = &DrainProgress{a.DrainBegan, a.DrainMoved, a.DrainLeft}
	}
	l.Database = textOf(a.Database)
	return s, nil
}

// count returns the transport's part of a sample, whose slices must not be changed.
func (o *Observer) count() sample {
	o.sampler.mu.Lock()
	defer o.sampler.mu.Unlock()
	last, now := o.sampler.last, time.Now()
	if now.Sub(last.Load.Time) < fresh {
		return last
	}
	var s sample
	t, seconds := o.cfg.Host.Transport(), max(now.Sub(o.sampler.taken), time.Millisecond).Seconds()
	load := t.Load(func(name string, handled uint64, lately, waiting int) {
		if lately+waiting == 0 || strings.HasPrefix(name, names.System) {
			return
		}
		a := AgentLoad{Name: name, Node: o.cfg.Node, Rate: float64(lately) / seconds, Handled: handled, Backlog: waiting}
		if lately > 0 {
			s.Busiest = keepBest(s.Busiest, a, maxRanked, byRate)
		}
		if waiting > 0 {
			s.Backlogged = keepBest(s.Backlogged, a, maxRanked, byBacklog)
		}
	})
	for _, ranked := range [][]AgentLoad{s.Busiest, s.Backlogged} {
		for i := range ranked {
			e, _ := o.cfg.Pages.Lookup(ranked[i].Name)
			ranked[i].Kind = e.Kind
		}
	}
	l := &s.Load
	*l = NodeLoad{
		Name: o.cfg.Node, Agents: o.cfg.Pages.Count(o.cfg.Node), Time: now, Run: strconv.FormatUint(o.cfg.Run, 10),
		Handled: max(load.Handled, last.Load.Handled), Queues: StationQueues(load.Queues), Traffic: []Traffic{},
	}
	l.Outbound, l.Inbound = t.Held()
	l.DeadLetters, _ = t.LastDeadLetter()
	for _, to := range load.Traffic {
		l.Sent += to.Messages
		l.Traffic = append(l.Traffic, Traffic{to.Node, to.Messages, to.Bytes})
	}
	o.sampler.taken, o.sampler.last = now, s
	return s
}

// keepBest adds an item to a sorted list, and keeps its first limit.
func keepBest[T any](list []T, item T, limit int, compare func(a, b T) int) []T {
	if len(list) == limit {
		if compare(item, list[limit-1]) >= 0 {
			return list
		}
		list = list[:limit-1]
	}
	at, _ := slices.BinarySearchFunc(list, item, compare)
	return slices.Insert(list, at, item)
}

// maxText bounds an error's text, in characters.
const maxText = 300

func textOf(err error) string {
	if err == nil {
		return ""
	}
	if text := []rune(err.Error()); len(text) > maxText {
		return string(text[:maxText]) + "…"
	}
	return err.Error()
}
