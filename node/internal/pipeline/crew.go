package pipeline

import (
	"errors"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
)

// No call begins while results of maxKept bytes wait, as they do behind a slow item.
// letterSize is what one counts for beyond its data.
const maxKept, letterSize = 2 << 20, 128

var errExited = errors.New("its function ended its goroutine")

// job is one item's call.
type job struct {
	letter  *hosting.Letter
	results []*hosting.Letter
	err     error
	took    time.Duration
	bytes   int
	late    bool // it began after the shift's time
	done    bool
}

// crew is a stage's workers for one shift. They begin the jobs in order.
type crew struct {
	size    int
	ordered bool
	until   time.Time
	do      func(*hosting.Letter) ([]*hosting.Letter, error)
	news    chan struct{}
	group   sync.WaitGroup

	mu      sync.Mutex
	waiting []*hosting.Letter
	jobs    []*job // if ordered, those begun; otherwise those done
	workers int
	timely  int // calls under way that are not late
	kept    int
	closed  bool
}

func (c *crew) add(letters []*hosting.Letter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = append(c.waiting, letters...)
}

// collect returns the jobs whose results can go, how many more items would be welcome,
// and whether no worker is left. After stop, no further call begins.
func (c *crew) collect(stop bool) (finished []*job, wanted int, idle bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := 0
	for ; n < len(c.jobs) && c.jobs[n].done; n++ {
		c.kept -= c.jobs[n].bytes
	}
	finished, c.jobs = c.jobs[:n:n], c.jobs[n:]
	if c.closed = c.closed || stop; !c.closed {
		wanted = c.size + lookAhead - len(c.waiting)
	}
	for c.workers < c.size {
		j := c.begin()
		if j == nil {
			break
		}
		c.workers++
		c.group.Go(func() { c.work(j) })
	}
	return finished, wanted, c.workers == 0
}

// begin goes on past the shift's time for as long as a call from before keeps it from ending.
func (c *crew) begin() *job {
	if c.closed || len(c.waiting) == 0 || c.kept > maxKept {
		return nil
	}
	late := time.Now().After(c.until)
	if c.closed = late && c.timely == 0; c.closed {
		return nil
	}
	j := &job{letter: c.waiting[0], late: late, err: errExited}
	if c.waiting = c.waiting[1:]; !late {
		c.timely++
	}
	if c.ordered {
		c.jobs = append(c.jobs, j)
	}
	return j
}

func (c *crew) work(j *job) {
	var began time.Time
	defer func() {
		if j != nil {
			c.end(j, began, false)
		}
	}()
	for j != nil {
		began = time.Now()
		j.err = fault.Guard(func() (err error) {
			j.results, err = c.do(j.letter)
			return err
		})
		j = c.end(j, began, true)
	}
}

// end returns the worker's next job, or nil if it is to leave.
func (c *crew) end(j *job, began time.Time, more bool) (next *job) {
	j.took = time.Since(began)
	for _, l := range j.results {
		j.bytes += letterSize + len(l.Data)
	}
	c.mu.Lock()
	if j.done, c.kept = true, c.kept+j.bytes; !j.late {
		c.timely--
	}
	if !c.ordered {
		c.jobs = append(c.jobs, j)
	}
	if more {
		next = c.begin()
	}
	if next == nil {
		c.workers--
	}
	c.mu.Unlock()
	select {
	case c.news <- struct{}{}:
	default:
	}
	return next
}

// dismiss waits for the workers, and returns the items that none has begun.
func (c *crew) dismiss() []*hosting.Letter {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.group.Wait()
	return append([]*hosting.Letter(nil), c.waiting...)
}
