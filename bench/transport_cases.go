package main

// transportCases sets links, aspects and the single node against the trials that
// have none of them. A slow one does a fraction of the work, to take about as long.
func transportCases(remote, trip, flat, local, localTrip trial) (all []benchCase) {
	add := func(title, unit, name string, base trial, label string, t transport, fraction int) {
		subject := base
		subject.transport, subject.Count = t, base.Count/fraction
		all = append(all, benchCase{
			title: "MTS, " + title, unit: unit, subject: figure{subject, name}, against: figure{base, name}, againstLabel: label,
		})
	}
	for _, c := range []struct {
		title         string
		transport     transport
		stream, trips int // the fractions
	}{
		{"link tls", transport{Link: "tls", Secret: true}, 1, 2},
		{"link http", transport{Link: "http"}, 2, 10},
		{"link https", transport{Link: "https", Secret: true}, 2, 10},
		{"link grpc", transport{Link: "grpc"}, 2, 10},
		{"link database", transport{Link: "database"}, 10, 400},
		{"aspect signing", transport{Aspects: "signing", Secret: true}, 2, 10},
		{"aspect protection", transport{Aspects: "protection", Secret: true}, 1, 4},
		{"aspect checksum", transport{Aspects: "checksum"}, 1, 4},
		{"aspect compression", transport{Aspects: "compression"}, 1, 4},
		{"aspect statistics", transport{Aspects: "statistics"}, 2, 4},
		{"aspect agent-status", transport{Aspects: "agent-status"}, 2, 4},
		{"aspect message-trace", transport{Aspects: "message-trace"}, 5, 4},
	} {
		add(c.title+": one-way", "msg/s", "rate", remote, "tcp", c.transport, c.stream)
		if c.transport.Link == "tls" {
			all[len(all)-1].atLeast = new(0.7)
		}
		add(c.title+": round trip, p50", "µs", "p50", trip, "tcp", c.transport, c.trips)
	}
	// It acts only within a node.
	add("aspect serialization: local one-way", "msg/s", "rate", local, "no aspect", transport{Aspects: "serialization"}, 3)
	add("aspect serialization: local round trips", "trips/s", "rate", localTrip, "no aspect", transport{Aspects: "serialization"}, 2)

	unused := transport{Aspects: "sequence timeout multicast", Hookless: true}
	add("unused aspects: one-way", "msg/s", "rate", remote, "no aspect", unused, 1)
	add("unused aspects: local one-way", "msg/s", "rate", flat, "no aspect", unused, 1)
	add("statistics just removed: local one-way", "msg/s", "rate", flat, "no aspect", transport{Aspects: "statistics", Removed: true}, 1)

	single, nodes := transport{Single: true}, trial{System: rove, Work: "nodes", Count: 10}
	add("singlenode: local one-way", "msg/s", "rate", flat, "full", single, 1)
	add("singlenode: local round trips", "trips/s", "rate", localTrip, "full", single, 1)
	add("singlenode: start, p50", "ms", "start", nodes, "full", single, 1)
	add("singlenode: idle heap", "B", "heap", nodes, "full", single, 1)
	add("singlenode: idle goroutines", "", "goroutines", nodes, "full", single, 1)
	return all
}
