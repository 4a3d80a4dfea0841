package flows

import (
	"context"
	"time"

	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/ring"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/proto/flowpb"
)

const (
	// A stage has in hand, beyond what its workers run, what they would finish in
	// lookAhead, up to maxAhead. So quick stages share commits, and slow ones leave
	// their backlog to other nodes.
	lookAhead, maxAhead = 25 * time.Millisecond, 1024
	// staleAfter is when a message that is still in hand is given back.
	staleAfter = time.Second
	// maxInHand is the longest body that waits in memory. A worker fetches any other.
	maxInHand = 16 << 10

	unmeasured time.Duration = -1
)

// A class is also a row's priority.
type class int16

const (
	ordinary class = iota
	interactive
)

func classOf(urgent bool) class {
	if urgent {
		return interactive
	}
	return ordinary
}

// stage is under the engine's lock, but for its first three fields.
type stage struct {
	name     string
	endpoint *endpoint
	step     flowing.Step

	// By class.
	claimed, volatile [2]ring.Ring[*job] // waiting for a worker
	running           [2]int
	rows              [2]int  // claimed or running, or about to be
	stocked           [2]bool // the database may have some that are ready

	turn                  bool // between claimed and volatile
	shared                int  // counts volatile messages, so that it keeps its share of them when it is busy
	pace                  time.Duration
	hooked                int
	handled, failed, dead uint64
}

// job is one message that this node has.
type job struct {
	stage *stage
	class class
	trace string
	// envelope is nil until a row is read, and body until it is fetched.
	envelope *flowpb.Envelope
	body     []byte
	since    time.Time
	failures int

	// These are for a row.
	lease    sqlqueue.Lease
	renewAt  time.Time
	crashes  int
	redriven bool
	// size is for any other: what it counts for in memory.
	size int

	// Under the engine's lock.
	cancel context.CancelFunc // while it runs
	lost   bool               // its lease has ended, or is being given back
}

func (j *job) isRow() bool { return j.lease.ID != 0 }

// queueOf returns the SQL queue of a stage.
func queueOf(stage string) string { return queuePrefix + stage }

const queuePrefix = "flow/"

func (s *stage) ahead() int {
	if s.pace == unmeasured {
		return 0
	}
	return int(min(maxAhead, time.Duration(s.endpoint.settings.Workers)*lookAhead/max(s.pace, 1)))
}

// room is how many more rows of a class the stage wants.
func (s *stage) room(c class) int {
	set := &s.endpoint.settings
	if c == interactive {
		return set.Workers + set.Reserved + s.ahead() - s.rows[interactive] - s.running[ordinary]
	}
	return set.Workers + s.ahead() - s.rows[ordinary] - max(0, s.rows[interactive]-set.Reserved)
}

// next takes a job that may run now, and counts it as running.
func (s *stage) next() *job {
	set := &s.endpoint.settings
	if s.running[ordinary]+s.running[interactive] >= set.Workers+set.Reserved {
		return nil
	}
	c := classOf(s.claimed[interactive].Len()+s.volatile[interactive].Len() > 0)
	from := &s.claimed[c]
	if s.turn = !s.turn; from.Len() == 0 || s.turn && s.volatile[c].Len() > 0 {
		from = &s.volatile[c]
	}
	if from.Len() == 0 || c == ordinary && s.running[ordinary] >= set.Workers {
		return nil
	}
	s.running[c]++
	j := from.Pop()
	if from.Len() == 0 {
		from.Shrink()
	}
	return j
}

func (s *stage) measure(took time.Duration) {
	if s.pace == unmeasured {
		s.pace = took
	}
	s.pace += (took - s.pace) / 8
}

// dispatch starts workers for what waits.
func (e *Engine) dispatch(s *stage) {
	for j := s.next(); j != nil; j = s.next() {
		ctx := e.begin(j)
		e.spawn(func() { e.work(ctx, j) })
	}
}

func (e *Engine) begin(j *job) (ctx context.Context) {
	ctx, j.cancel = context.WithCancel(e.ctx)
	if j.lost {
		j.cancel()
	}
	return ctx
}

// work runs a stage's jobs until none may run.
func (e *Engine) work(ctx context.Context, j *job) {
	s := j.stage
	defer func() {
		if j != nil { // a stage has ended its goroutine
			e.mu.Lock()
			defer e.mu.Unlock()
			e.dispatch(s)
		}
	}()
	for j != nil {
		e.attempt(ctx, j)
		e.mu.Lock()
		if j = nil; e.ctx.Err() == nil {
			if j = s.next(); j != nil {
				ctx = e.begin(j)
			}
		}
		e.mu.Unlock()
	}
}

// vacate frees a job's worker and its place in hand.
func (e *Engine) vacate(j *job, took time.Duration) {
	s := j.stage
	j.cancel()
	j.cancel = nil
	s.measure(took)
	if s.running[j.class]--; j.isRow() {
		s.rows[j.class]--
	}
	if s.stocked != [2]bool{} {
		e.desk.want(s)
	}
}

// giveBack returns to the database the rows that have waited for a worker since before a time.
func (e *Engine) giveBack(s *stage, before time.Time) (some bool) {
	for c := range s.claimed {
		for waiting := &s.claimed[c]; waiting.Len() > 0 && !(*waiting.At(0)).since.After(before); some = true {
			s.rows[c]--
			e.submit(&result{job: waiting.Pop(), fate: untried})
		}
	}
	return some
}
