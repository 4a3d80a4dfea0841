package main

// messagingWork is the trials of topics, queues and pipelines.
var messagingWork = map[string]func(assignment) map[string]float64{
	"fan-out": fanOut, "matching": matching, "queue": throughQueue, "pipeline": slowPipeline,
}

// messagingCases sets them against protoactor-go's remote stream, or against themselves.
func messagingCases(remote trial) []benchCase {
	stream := func(title, unit string, t trial, atLeast *float64) benchCase {
		t.System, t.Remote, t.Senders = rove, true, 1
		return benchCase{
			title: title, unit: unit, subject: figure{t, "rate"},
			against: figure{remote.on(protoactor), "rate"}, againstLabel: "protoactor, 1 → 1", atLeast: atLeast,
		}
	}
	subscriptions := func(n int) figure { return figure{trial{System: rove, Work: "matching", Count: n}, "time"} }
	workers := func(n int) figure {
		return figure{trial{System: rove, Work: "pipeline", Receivers: n, Count: 1000 * n}, "rate"}
	}
	return []benchCase{
		stream("Topic: fan-out to 100 on another node", "copies/s", trial{Work: "fan-out", Receivers: 100, Count: 3_000_000}, new(2.0)),
		{
			title: "Topic: a fresh one among 100,000 subscriptions", unit: "ns", subject: subscriptions(100_000),
			against: subscriptions(10_000), againstLabel: "rove, 10,000", atMost: new(1.5),
		},
		stream("Queue: in memory, four consumers on another node", "msg/s", trial{Work: "queue", Receivers: 1, Count: 500_000}, new(0.5)),
		stream("Queue: on SQLite, four consumers on another node", "msg/s", trial{Work: "queue", Receivers: 1, Count: 50_000, Database: sqlite}, nil),
		{
			title: "Pipeline: a stage of 1 ms, eight workers", unit: "items/s", subject: workers(8),
			against: workers(1), againstLabel: "rove, one worker", atLeast: new(6.0),
		},
	}
}
