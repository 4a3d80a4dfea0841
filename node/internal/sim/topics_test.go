package sim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rove-agents/rove/agent"
)

// news is published to all workers but those on demand, which would never be put away.
type news struct {
	Life, Number int // the number rises with each that is published in the world
	Padding      string
}

const newsTopic = "news"

func (a *worker) subscribe(ctx *agent.Context) {
	if slices.Contains(onDemand, ctx.Name()) {
		return
	}
	var options []agent.SubscribeOption
	if a.w.chance(30) {
		options = append(options, agent.KeepLatest(1+a.w.rand.IntN(4)))
	}
	if err := ctx.Subscribe(newsTopic, options...); err != nil {
		a.w.failf("%s cannot subscribe: %v", ctx.Name(), err)
	}
}

func (a *worker) publish(ctx *agent.Context) {
	w := a.w
	for range 1 + w.rand.IntN(5) {
		w.counts["published"]++
		m := news{a.Life, w.counts["published"], padding[:w.rand.IntN(2)*len(padding)]}
		if err := ctx.Publish(newsTopic, m); err != nil && !errors.Is(err, agent.ErrFull) && !errors.Is(err, agent.ErrUnreachable) {
			w.failf("%s cannot publish: %v", ctx.Name(), err)
		}
	}
}

// read checks "once, in order".
func (w *world) read(m news, by int) {
	pair := [2]int{-m.Life, by}
	if latest := w.books.latest[pair]; latest >= m.Number {
		w.failf("%s read news %d after %d", w.books.lives[by].name, m.Number, latest)
	}
	w.books.latest[pair] = m.Number
	w.counts["read"]++
}

// unsettledTopics wants every node to know just the running agents as subscribers.
func (w *world) unsettledTopics() string {
	for _, m := range w.machines {
		var want []string
		for _, e := range m.life.pages.List("") {
			if e.Incarnation != 0 && !slices.Contains(onDemand, e.Name) {
				want = append(want, e.Name)
			}
		}
		if got := m.life.host.Subscribers(newsTopic); !slices.Equal(got, want) {
			return fmt.Sprintf("%s has the subscribers %v, of the agents %v", m.name, got, want)
		}
	}
	return ""
}
