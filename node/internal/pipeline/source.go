package pipeline

import (
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/piping"
	"github.com/rove-agents/rove/proto/pipelinepb"
)

// How long a source rests when it has nothing, and after an error.
const restBriefly, restLong = 50 * time.Millisecond, time.Second

// reading is the state of a source. Its head keeps a copy of the last position whose
// items have all left the pipeline, for its next generation or incarnation.
type reading struct {
	At mark
	// Begun is set once it has been given a position, and Halted by a flush, whose
	// ticket is Flush until the head has the last mark.
	Begun, Halted bool
	Flush         *hosting.Ticket
	Resting       bool
	Marking       bool // a mark is on its way to the head
	Problem       string
}

func (s *stage) read(p hosting.Post, d *piping.Definition) (again bool) {
	r := &s.Source
	s.obey(p)
	room := s.Out.pump(p) && s.Out.admits(p, s.Spec.Floor)
	if s.Out.Passed != nil && !r.Marking {
		if _, err := p.Forward(s.Spec.Pipeline, signal(pipelinepb.Signal_MARK, *s.Out.Passed)); err == nil {
			s.Out.Passed, r.Marking = nil, true
		}
	}
	if r.Flush != nil && len(s.Out.Queue) == 0 && s.Out.Passed == nil && !r.Marking {
		p.Settle(*r.Flush, nil)
		r.Flush = nil
	}
	if !room || !r.Begun || r.Halted || r.Resting || r.At.Ended {
		return false
	}
	p.Acknowledge() // the function may take its time
	switch got, err := s.readOnce(p, d); {
	case s.env.Context.Err() != nil:
		return false
	case err != nil:
		s.complain(p, err)
		r.Resting = true
		p.After(restLong, wake)
	default:
		r.Problem = ""
		s.emit(p, got)
	}
	return true
}

func (s *stage) obey(p hosting.Post) {
	r := &s.Source
	for l := p.Peek(); l != nil; l = p.Peek() {
		switch verb, at := signalOf(l); {
		case l.From != s.Spec.Pipeline:
			p.Done(fault.Refused.New("%s is a source, and takes no items", p.Name()))
		case verb == pipelinepb.Signal_FLUSH:
			r.Halted, r.Flush = true, new(p.Hold())
			s.flush()
		case verb == pipelinepb.Signal_RUN && !r.Begun:
			r.Begun, r.At = true, at
			p.Done(nil)
		default:
			p.Done(nil)
		}
	}
}

// readOnce has a goroutine of its own, which the function may end.
func (s *stage) readOnce(p hosting.Post, d *piping.Definition) (got piping.Reading, err error) {
	began := p.Now()
	err = errExited
	var group sync.WaitGroup
	group.Go(func() {
		err = fault.Guard(func() (err error) {
			got, err = d.Read(s.env.Context, s.Source.At.Position)
			return err
		})
	})
	group.Wait()
	s.meter.call(p.Now().Sub(began))
	return got, err
}

func (s *stage) emit(p hosting.Post, got piping.Reading) {
	r := &s.Source
	for _, item := range got.Items {
		var l *hosting.Letter
		if err := fault.Guard(func() (err error) { l, err = pack(p, item, &hosting.Letter{Caller: s.Spec.Pipeline}); return err }); err != nil {
			s.complain(p, err)
		} else {
			s.Out.Queue = append(s.Out.Queue, output{Letter: l})
		}
	}
	s.Items += uint64(len(got.Items))
	if got.Ended {
		s.flush()
	} else if r.Resting = len(got.Items) == 0; r.Resting {
		p.After(restBriefly, wake)
	}
	if !got.Ended && string(got.Position) == string(r.At.Position) {
		return
	}
	r.At = mark{got.Position, got.Ended}
	s.Out.note(r.At)
}

func (s *stage) complain(p hosting.Post, err error) {
	if s.Failures++; err.Error() != s.Source.Problem {
		s.Source.Problem = err.Error()
		p.Logger().Warn("a source failed", "error", err)
	}
}
