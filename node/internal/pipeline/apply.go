package pipeline

import (
	"context"
	"time"

	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/piping"
)

// A shift is how long workers are fed within one Work. Each ends with workers idle
// while the last call returns, so it lasts several calls; and a move waits for it.
const (
	minShift, maxShift = 25 * time.Millisecond, time.Second
	callsPerShift      = 16
	// lookAhead is how many items wait ready for the workers, beyond one for each.
	lookAhead = 64
)

// apply runs one shift. No call outlasts it, so none is cut short or repeated by a move.
func (s *stage) apply(p hosting.Post, d *piping.Definition) (again bool) {
	if !s.Out.pump(p) {
		return false
	}
	if len(s.Taken) == 0 {
		l := s.take(p, true)
		if l == nil {
			s.Out.pump(p)
			return false
		}
		s.Taken = append(s.Taken, l)
	}
	ctx, cancel := context.WithCancel(s.env.Context)
	defer cancel()
	if s.cancelled = s.cancelled && s.unwanted(); s.cancelled {
		cancel()
	}
	began := time.Now()
	c := &crew{
		size: max(s.Spec.Step.Workers, 1), ordered: s.Spec.Step.Ordered, news: make(chan struct{}, 1),
		until: began.Add(min(max(callsPerShift*s.meter.mean, minShift), maxShift)),
		do:    func(l *hosting.Letter) ([]*hosting.Letter, error) { return s.call(ctx, p, d, l) },
	}
	defer func() { s.Taken = c.dismiss() }()
	poll := time.NewTimer(maxShift)
	defer poll.Stop()
	c.add(s.Taken)
	for {
		finished, wanted, idle := c.collect(!s.Out.pump(p))
		if s.env.Context.Err() != nil { // calls may have failed for that, and their items will come again
			return false
		}
		for _, j := range finished {
			s.finish(p, j)
		}
		if s.feed(p, c, wanted) || len(finished) > 0 {
			continue
		}
		if idle {
			return true
		}
		if !s.cancelled && time.Since(began) > stuckAfter && s.unwanted() {
			s.cancelled = true
			cancel()
		}
		p.Acknowledge()
		poll.Reset(min(max(time.Since(began)/16, time.Millisecond), restBriefly)) // mail cannot interrupt Work
		select {
		case <-c.news:
		case <-poll.C:
		}
	}
}

func (s *stage) feed(p hosting.Post, c *crew, wanted int) (fed bool) {
	var taken []*hosting.Letter
	for len(taken) < wanted {
		l := s.take(p, false)
		if l == nil {
			break
		}
		taken = append(taken, l)
	}
	c.add(taken)
	return len(taken) > 0
}

// call runs on a worker.
func (s *stage) call(ctx context.Context, p hosting.Post, d *piping.Definition, l *hosting.Letter) ([]*hosting.Letter, error) {
	item, err := unpack(p, d, l)
	if err != nil {
		return nil, err
	}
	results, err := d.Apply(ctx, item)
	switch {
	case err != nil || len(results) == 0:
		return nil, err
	case d.Sort == piping.Filter:
		return []*hosting.Letter{l}, nil
	}
	letters := make([]*hosting.Letter, len(results))
	for i, result := range results {
		if letters[i], err = pack(p, result, l); err != nil {
			return nil, err
		}
	}
	return letters, nil
}

func (s *stage) finish(p hosting.Post, j *job) {
	s.Items++
	if s.meter.call(j.took); j.err != nil {
		s.fail(p, j.letter, j.err)
	} else {
		s.Out.add(p, j.results, j.letter.ID)
	}
}
