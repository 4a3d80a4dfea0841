package main

// The kinds of work on flows. A trial's Count is of stages, and its Senders are the flows in flight.
const (
	plainFlows    = "flows"
	txFlows       = "flows with Tx"
	volatileFlows = "non-persistent flows"
)

var flowWork = map[string]func(assignment) map[string]float64{
	plainFlows: timeFlows, txFlows: timeFlows, volatileFlows: timeFlows,
	"a commit for each stage": bareStages, "backlog": timeBacklog,
}

func flowCases() []benchCase {
	many := func(db string, stages int) trial {
		return trial{System: rove, Work: plainFlows, Database: db, Senders: 1000, Count: stages}
	}
	alone := func(db string) trial {
		return trial{System: rove, Work: plainFlows, Database: db, Senders: 1, Count: 900}
	}
	commits := trial{System: floor, Work: "a commit for each stage", Database: sqlite, Count: 4000}
	all := []benchCase{
		{
			title: "Flows, PostgreSQL: 1,000 in flight", unit: "stages/s", subject: figure{many(postgres, 45_000), "rate"},
			against: figure{many(postgres, 9000).on(riverQueue), "rate"}, againstLabel: riverQueue, atLeast: new(2.0),
		},
		{
			title: "Flows, PostgreSQL: one alone, p50", unit: "µs", subject: figure{alone(postgres), "p50"},
			against: figure{alone(postgres).on(riverQueue), "p50"}, againstLabel: riverQueue, atMost: new(0.5),
		},
		{
			title: "Flows, SQLite: 1,000 in flight", unit: "stages/s", subject: figure{many(sqlite, 45_000), "rate"},
			against: figure{commits, "rate"}, againstLabel: "a commit for each", atLeast: new(5.0),
		},
		{title: "Flows, SQLite: one alone, p50", unit: "µs", subject: figure{alone(sqlite), "p50"}},
	}
	for _, db := range []string{sqlite, postgres} {
		backlog := trial{System: rove, Work: "backlog", Database: db, Count: 1_000_000}
		withTx, apart, aloneApart := many(db, 2700), many(db, 18_000), alone(db)
		withTx.Work, withTx.Senders, apart.Remote, aloneApart.Remote = txFlows, 100, true, true
		all = append(all,
			benchCase{
				title: "Flows, " + db + ": behind them a backlog of 1,000,000", unit: "µs/stage", subject: figure{backlog, "time"},
				against: figure{backlog, "time without"}, againstLabel: "rove, with none", atMost: new(1.5),
			},
			benchCase{title: "Flows, " + db + ": every stage writes through Tx", unit: "stages/s", subject: figure{withTx, "rate"}},
			benchCase{title: "Flows, " + db + ": two nodes in turn", unit: "stages/s", subject: figure{apart, "rate"}},
			benchCase{title: "Flows, " + db + ": two nodes in turn, one alone, p50", unit: "µs", subject: figure{aloneApart, "p50"}},
		)
	}
	local, apart := many("", 180_000), many("", 90_000)
	local.Work, apart.Work, apart.Remote = volatileFlows, volatileFlows, true
	return append(all,
		benchCase{title: "Flows, non-persistent: 1,000 in flight", unit: "stages/s", subject: figure{local, "rate"}},
		benchCase{title: "Flows, non-persistent: two nodes in turn", unit: "stages/s", subject: figure{apart, "rate"}},
	)
}
