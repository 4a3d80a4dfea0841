package route

import (
	"maps"
	"strings"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
)

const (
	maxHops   = 16
	tickEvery = time.Second
)

// markWay stops a letter that would go round in a circle. That must be seen before the
// second lap: its failure there would wait behind the first, which is held for it.
// Ordinary agents pass no attributes on, so letters for them go unmarked.
func (r *Route) markWay(self string, l *hosting.Letter, targets []string) error {
	via, onward := l.Attributes[hosting.Via], false
	for _, to := range targets {
		if to == self || l.HasPassed(to) {
			return fault.Invalid.New("the message would go round in a circle: %s%s > %s", strings.ReplaceAll(via, "\n", " > "), self, to)
		}
		kind := r.env.KindOf(to)
		onward = onward || kind == "" || strings.HasPrefix(kind, "rove/")
	}
	if strings.Count(via, "\n") >= maxHops {
		return fault.Invalid.New("the message has passed %d routes, which is the limit", maxHops)
	}
	if onward {
		marked := map[string]string{}
		maps.Copy(marked, l.Attributes)
		marked[hosting.Via], l.Attributes = via+self+"\n", marked
	}
	return nil
}

// tick gives up on the targets that have been out of reach for too long. Each sender is
// acknowledged in order, so one letter that is stuck would in time stop all of its others.
func (r *Route) tick(p hosting.Post) {
	limit := int(r.plan.Patience / tickEvery)
	maps.DeleteFunc(r.Down, func(to string, ticks int) bool {
		return reachable(p, to) || r.Book.Outstanding(to) == 0 && (ticks <= limit || !r.plan.reaches(to))
	})
	for to := range r.Book.Outputs {
		if reachable(p, to) {
			continue
		}
		if r.Down[to]++; r.Down[to] > limit {
			p.GiveUp(to)
		}
	}
	if r.Ticking = len(r.Book.Outputs)+len(r.Down) > 0; r.Ticking {
		p.After(tickEvery, tickEvery)
	}
}
