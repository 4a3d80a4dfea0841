package main

// The databases.
const (
	sqlite   = "SQLite"
	postgres = "PostgreSQL"
)

// durableWork is the trials that need a database.
var durableWork = map[string]func(assignment) map[string]float64{
	"commits": bareCommits, "durable stream": durableStream, "durable volleys": durableVolleys,
	"durable asks": durableAsks, "put away": putAway, "put away beside a tenth": putAwayBesideATenth,
}

func durableCases() (all []benchCase) {
	for _, db := range []string{sqlite, postgres} {
		commits := figure{trial{System: floor, Work: "commits", Database: db, Count: 3000}, "rate"}
		one := trial{System: rove, Work: "durable stream", Database: db, Remote: true, Senders: 1, Receivers: 1, Count: 1_000_000}
		many := trial{System: rove, Work: "durable stream", Database: db, Remote: true, Senders: 10, Receivers: 1000, Count: 500_000}
		volleys := trial{System: rove, Work: "durable volleys", Database: db, Remote: true, Senders: 1, Receivers: 1000, Count: 30_000}
		asks := trial{System: rove, Work: "durable asks", Database: db, Remote: true, Senders: 1, Receivers: 1, Count: 1000}
		away := trial{System: rove, Work: "put away beside a tenth", Database: db, Count: 200_000}

		rate := func(title string, t trial, atLeast *float64) benchCase {
			return benchCase{
				title: "Durable, " + db + ": " + title, unit: "msg/s", subject: figure{t, "rate"},
				against: commits, againstLabel: "a commit for each", atLeast: atLeast,
			}
		}
		all = append(all,
			rate("stream, 1 → 1", one, new(30.0)),
			rate("stream, 10 → 1,000", many, new(10.0)),
			rate("1,000 agents, one request each at a time", volleys, nil),
			benchCase{
				title: "Durable, " + db + ": ask, p50", unit: "µs", subject: figure{asks, "p50"},
				against: figure{asks, "commit and trip"}, againstLabel: "a commit + a round trip", atMost: new(2.0),
			},
		)
		for _, name := range []string{"heap", "growth"} {
			all = append(all, benchCase{
				title: "Put away, " + db + ": " + name + " with 200,000, one round", unit: "B", subject: figure{away, name},
				against: figure{away, name + " with a tenth"}, againstLabel: "rove, 20,000", atMost: new(1.5),
			})
		}
	}
	return all
}
