package main

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// chainStages is the length of a flow: five stages, with a call to another endpoint between each two.
const chainStages = 9

// baton is the message that goes down a chain.
type baton struct {
	Flow, Stage int
	Body        string
}

func (b baton) next() baton { return baton{b.Flow, b.Stage + 1, b.Body} }

// chain is a contestant that runs flows.
type chain interface {
	// begin returns once the flow's first message is committed.
	begin(b baton)
	// finish checks that so many flows have left nothing undone.
	finish(flows int)
}

// finishLine is told of each flow when its last stage has committed.
type finishLine []struct {
	crossed atomic.Bool
	done    chan struct{}
}

func newFinishLine(flows int) finishLine {
	line := make(finishLine, flows)
	for i := range line {
		line[i].done = make(chan struct{})
	}
	return line
}

func (l finishLine) cross(b baton) {
	if b.Stage != chainStages-1 || b.Body != body || l[b.Flow].crossed.Swap(true) {
		fail(fmt.Errorf("%+v has ended wrongly, or twice", b))
	}
	close(l[b.Flow].done)
}

// timeFlows has each sender begin a flow when its last has ended.
func timeFlows(a assignment) map[string]float64 {
	timed := max(1, a.count()/chainStages)
	warm := max(1, timed/10)
	line, times := newFinishLine(warm+timed), make([]time.Duration, warm+timed)
	var c chain
	if a.Trial.System == riverQueue {
		c = newRiverChain(a, line)
	} else {
		c = newRoveChain(a, line)
	}
	run := func(from, until int) time.Duration {
		runtime.GC()
		var taken atomic.Int64
		var senders sync.WaitGroup
		start := time.Now()
		for range min(a.Trial.Senders, until-from) {
			senders.Go(func() {
				for i := from + int(taken.Add(1)) - 1; i < until; i = from + int(taken.Add(1)) - 1 {
					began := time.Now()
					c.begin(baton{Flow: i, Body: body})
					<-line[i].done
					times[i] = time.Since(began)
				}
			})
		}
		senders.Wait()
		return time.Since(start)
	}
	run(0, warm)
	took := run(warm, warm+timed)
	c.finish(warm + timed)
	figures := percentiles(times[warm:])
	figures["rate"] = float64(timed*chainStages) / took.Seconds()
	return figures
}

func expect(what string, got, want int) {
	if got != want {
		fail(fmt.Errorf("there are %d %s in place of %d", got, what, want))
	}
}
