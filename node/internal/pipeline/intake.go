package pipeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/internal/piping"
)

// A change waits for all items in the pipeline, and a sender's window holds minutes of a
// slow stage's work. So a head or a source lets in only what has left in the last one
// or two periods, beyond a floor that keeps every worker and batch supplied.
const (
	intakePeriod = time.Second
	perWorker    = 8
	perReceiver  = 256
	filterShare  = 8 // a filter is taken to keep at least one item of so many
	maxFloor     = 1 << 18
)

// intake counts the items that have left a pipeline lately.
type intake struct {
	since           time.Time
	recent, earlier int
}

func (in *intake) allows(now time.Time, inside, floor int) bool {
	if age := now.Sub(in.since); age >= 2*intakePeriod {
		*in = intake{since: now}
	} else if age >= intakePeriod {
		*in = intake{since: now, earlier: in.recent}
	}
	return inside < floor+in.recent+in.earlier
}

// floor returns how many items a pipeline needs inside to work at full speed.
func (c Catalog) floor(s pipeline.Settings) (items int) {
	if s.To != "" {
		items = perReceiver
	}
	for _, step := range slices.Backward(s.Stages) {
		switch c[step.Stage].Sort {
		case piping.Batch:
			items = (items + 2) * cmp.Or(step.Size, defaultSize)
		case piping.Filter:
			items *= filterShare
		default:
		}
		items = min(items+perWorker*max(step.Workers, 1), maxFloor)
	}
	return items
}
