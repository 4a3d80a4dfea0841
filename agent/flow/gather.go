package flow

import (
	"fmt"
	"time"

	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/proto/flowpb"
)

// Part is one request of a scatter.
type Part struct {
	// Name tells it from the others. By default it is To.
	Name    string
	To      string
	Message any
}

// Scatter calls up to 1,000 endpoints at once. The next stage, which must take a
// [Gathered], runs once: when all have replied, or after timeout. Later replies are dropped.
func (c *Context) Scatter(timeout time.Duration, parts ...Part) error {
	all := make([]flowing.Part, len(parts))
	for i, p := range parts {
		all[i] = flowing.Part(p)
	}
	return c.run().Scatter(timeout, all)
}

// Gathered is what came of a scatter whose replies are read as R.
type Gathered[R any] struct {
	// Replies is by the name of the part.
	Replies map[string]R
	// Missing names the parts that had not replied, in their order.
	Missing []string
}

type gatherer interface {
	gather(*flowpb.Gathering) error
}

func (g *Gathered[R]) gather(from *flowpb.Gathering) error {
	g.Replies = make(map[string]R, len(from.GetReplies()))
	for i, name := range from.GetNames() {
		value, ok := from.GetReplies()[uint32(i)]
		if !ok {
			g.Missing = append(g.Missing, name)
			continue
		}
		var reply R
		if err := flowing.Decode(value, &reply); err != nil {
			return fmt.Errorf("part %s: %w", name, err)
		}
		g.Replies[name] = reply
	}
	return nil
}
