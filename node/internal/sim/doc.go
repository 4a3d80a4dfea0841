// Package sim is a seeded simulation of a society. It has only tests.
//
// Whole nodes (stations, channels, the wire format, white pages, moves and
// recovery, and durable agents) run on one goroutine and a virtual clock. The
// simulation stands in for sockets, disks, the database, the scheduler and
// memberlist's verdicts, and makes each misbehave. A seed fixes all of it, so a failure replays exactly:
//
//	go test ./node/internal/sim -timeout 0 -seeds 100000
//	go test ./node/internal/sim -seed 4711 -v
package sim
