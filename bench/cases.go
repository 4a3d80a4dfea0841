package main

import (
	"fmt"
	"slices"
)

// trial is one piece of work on one system.
type trial struct {
	System string
	Work   string
	Remote bool
	// For a stream: every sender sends to every receiver in turn.
	Senders, Receivers int
	Plain              bool // the message is a Go struct, not a protobuf
	Count              int
	Database           string // if the work needs one
	transport
}

func (t trial) String() string {
	return fmt.Sprintf("%s%s-%s-remote=%t-plain=%t-%dx%d-%d%s", t.System, t.Database, t.Work, t.Remote, t.Plain, t.Senders, t.Receivers, t.Count, t.suffix())
}

func (t trial) on(system string) trial {
	t.System = system
	return t
}

// The systems.
const (
	rove       = "rove"
	protoactor = "protoactor"
	pooled     = "protoactor, pooled"        // with a dispatcher that reuses a goroutine for each core
	serial     = "protoactor, one goroutine" // for all actors, so none may block
	riverQueue = "river"
	floor      = "floor"
)

// figure is one number that a trial yields.
type figure struct {
	trial
	name string
}

// benchCase is one row of the report.
type benchCase struct {
	title, unit string
	subject     figure
	// against is what the subject is divided by. Without it, the target is for
	// the subject itself.
	against      figure
	againstLabel string
	floor        figure
	// At most one of these is set.
	atLeast, atMost *float64
}

func cases() []benchCase {
	remote := trial{System: rove, Work: "stream", Remote: true, Senders: 1, Receivers: 1, Count: 1_000_000}
	many := trial{System: rove, Work: "stream", Remote: true, Senders: 100, Receivers: 1000, Count: 2_000_000}
	plain := remote
	plain.Plain = true
	local := trial{System: rove, Work: "stream", Senders: 1, Receivers: 1, Count: 3_000_000}
	flat := local
	flat.Plain = true
	trip := trial{System: rove, Work: "trips", Remote: true, Count: 20_000}
	localTrip := trial{System: rove, Work: "trips", Plain: true, Count: 300_000}
	idle := trial{System: rove, Work: "idle", Count: 1_000_000}
	join := trial{System: rove, Work: "join", Remote: true, Count: 1_000_000}

	versus := func(title, unit string, t trial, name, system string, atLeast, atMost *float64) benchCase {
		return benchCase{title, unit, figure{t, name}, figure{t.on(system), name}, system, figure{t.on(floor), name}, atLeast, atMost}
	}
	all := []benchCase{
		versus("Remote one-way, 1 → 1", "msg/s", remote, "rate", protoactor, new(2.0), nil),
		versus("Remote one-way, 100 → 1,000", "msg/s", many, "rate", protoactor, new(2.0), nil),
		versus("Remote round trip, p50", "µs", trip, "p50", protoactor, nil, new(0.4)),
		versus("Remote round trip, p99", "µs", trip, "p99", protoactor, nil, new(0.4)),
		{
			title: "Remote one-way, plain struct", unit: "msg/s", subject: figure{plain, "rate"},
			against: figure{remote, "rate"}, againstLabel: "rove, protobuf", atLeast: new(0.7),
		},
		versus("Local one-way, flat struct", "msg/s", flat, "rate", protoactor, new(1.0), nil),
		versus("Local one-way, protobuf", "msg/s", local, "rate", protoactor, nil, nil),
		versus("Local round trips", "trips/s", localTrip, "rate", pooled, new(0.5), nil),
		versus("Local round trips, against one goroutine", "trips/s", localTrip, "rate", serial, nil, nil),
		versus("Local round trips, default dispatcher", "trips/s", localTrip, "rate", protoactor, nil, nil),
		{title: "Heap for each of 1,000,000 idle agents", unit: "B", subject: figure{idle, "heap"}, atMost: new(2048.0)},
		{title: "Goroutines for each idle agent", subject: figure{idle, "goroutines"}, atMost: new(0.0001)},
		{
			title: "Pause while a 1 KB agent moves, p50", unit: "µs", subject: figure{trial{System: rove, Work: "pause", Remote: true, Count: 200}, "p50"},
			against: figure{trip.on(protoactor), "p50"}, againstLabel: "protoactor, round trip", atMost: new(4.0),
		},
		{
			title: "Drain of 10,000 agents", unit: "/s", subject: figure{trial{System: rove, Work: "drain", Remote: true, Count: 10_000}, "rate"},
			against: figure{remote.on(protoactor), "rate"}, againstLabel: "protoactor, 1 → 1", atLeast: new(1.0 / 25),
		},
	}
	for _, items := range []string{"agents", "channels", "queued"} {
		small, large := trial{System: rove, Work: items, Count: 10_000}, trial{System: rove, Work: items, Count: 100_000}
		for _, f := range [][3]string{{"time", "time for each message", "ns"}, {"heap", "heap for each", "B"}} {
			all = append(all, benchCase{
				title: "Growth to 100,000 " + items + ", " + f[1], unit: f[2], subject: figure{large, f[0]},
				against: figure{small, f[0]}, againstLabel: "rove, 10,000", atMost: new(1.5),
			})
		}
	}
	return append(slices.Concat(all, transportCases(remote, trip, flat, local, localTrip), durableCases(), messagingCases(remote), flowCases()),
		benchCase{title: "Joining node learns 1,000,000 names", unit: "ms", subject: figure{join, "time"}},
		benchCase{title: "Idle node with those names, CPU", unit: "% of a core", subject: figure{join, "cpu"}},
	)
}

// trialsOf returns the trials that the cases need, each once, like ones together.
func trialsOf(cases []benchCase) (trials []trial) {
	for _, c := range cases {
		for _, f := range []figure{c.subject, c.against, c.floor} {
			if f.name != "" && !slices.Contains(trials, f.trial) {
				trials = append(trials, f.trial)
			}
		}
	}
	return trials
}
