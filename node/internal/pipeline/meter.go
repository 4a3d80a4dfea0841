package pipeline

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/pipelinepb"
)

// meterTicks is how far back rates look.
const meterTicks = 5

// meter measures a stage since it came to its node.
type meter struct {
	busy    time.Duration // in the function, over all workers
	mean    time.Duration // of recent calls
	samples []sample
}

type sample struct {
	at    time.Time
	items uint64
	busy  time.Duration
}

func (m *meter) call(took time.Duration) {
	if m.busy += took; m.mean == 0 {
		m.mean = took
	}
	m.mean += (took - m.mean) / 8
}

func (m *meter) sample(now time.Time, items uint64) {
	m.samples = append(m.samples[max(len(m.samples)-meterTicks+1, 0):], sample{now, items, m.busy})
}

func (s *stage) Command(p hosting.Post, _ []byte, answer func([]byte, error)) {
	r := &pipelinepb.Report{
		Version: reportVersion, Node: p.Node(), Problem: s.Source.Problem, Forwarded: s.Out.Forwarded, Outstanding: uint64(len(s.Out.Queue)),
		Taken: s.Last, Waiting: uint64(len(s.Taken)), Items: s.Items, Failures: s.Failures + s.Out.Failures,
	}
	if s.env.Catalog[s.Spec.Step.Stage] == nil {
		r.Problem = s.lacking(p).Error()
	}
	if m := &s.meter; len(m.samples) > 0 && p.Now().After(m.samples[0].at) {
		first := m.samples[0]
		seconds := p.Now().Sub(first.at).Seconds()
		r.Rate = float64(s.Items-first.items) / seconds
		r.Busy = min((m.busy-first.busy).Seconds()/seconds/float64(max(s.Spec.Step.Workers, 1)), 1)
	}
	answer(proto.Marshal(r))
}
