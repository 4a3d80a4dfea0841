// Package protect has the aspects that wrap the bytes of links' connections:
// "signing", "protection", "checksum", "compression" and "socket-control".
//
// The first four cut the bytes into blocks, and pass on nothing of a block until
// all of it has been checked. A block that fails ends its connection, and the
// channels send again on the next one whatever has not been acknowledged.
package protect

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rove-agents/rove/mts"
)

// Plugins returns the package's aspect types. The report of "socket-control" is a
// [SocketReport], that of "compression" a [CompressionReport], and the others' a [Report].
func Plugins() []mts.Plugin[mts.Aspect] {
	return []mts.Plugin[mts.Aspect]{
		mts.NewPlugin("signing", newSigning),
		mts.NewPlugin("protection", newProtection),
		mts.NewPlugin("checksum", newChecksum),
		mts.NewPlugin("compression", newCompression),
		mts.NewPlugin("socket-control", newSocketControl),
	}
}

// Report is what an aspect has counted since it was made, over all connections.
type Report struct {
	Written Flow `json:"written"`
	Read    Flow `json:"read"`
	// Refused counts the blocks that failed their check, and Truncated those whose
	// connection ended inside them.
	Refused   uint64 `json:"refused"`
	Truncated uint64 `json:"truncated"`
	// LastRefusal names the peer and the cause of the latest.
	LastRefusal string `json:"lastRefusal,omitempty"`
}

// Flow is the blocks of one direction. Bytes is what they held, and Wire what they took.
type Flow struct {
	Blocks uint64 `json:"blocks"`
	Bytes  uint64 `json:"bytes"`
	Wire   uint64 `json:"wire"`
}

// warnEvery keeps a bad network from filling the log.
const warnEvery = 10 * time.Second

// layer is what all connections of one aspect share.
type layer struct {
	name   string
	logger *slog.Logger
	// lane takes the work on large blocks, unless that is too little to be worth a wait.
	lane *mts.Lane

	written, read      flow
	refused, truncated atomic.Uint64
	lastRefusal        atomic.Pointer[string]
	warned             atomic.Int64
}

type flow struct{ blocks, bytes, wire atomic.Uint64 }

func (f *flow) add(bytes, wire int) {
	f.blocks.Add(1)
	f.bytes.Add(uint64(bytes))
	f.wire.Add(uint64(wire))
}

func (f *flow) report() Flow { return Flow{f.blocks.Load(), f.bytes.Load(), f.wire.Load()} }

func newLayer(name string, env mts.Env, lane *mts.Lane) *layer {
	l := &layer{name: name, logger: env.Logger, lane: lane}
	env.Metrics.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: "rove_blocks_refused_total", Help: "Blocks that failed a stream aspect's check.",
		ConstLabels: prometheus.Labels{"aspect": name},
	}, func() float64 { return float64(l.refused.Load()) }))
	return l
}

func (l *layer) aspect(stream mts.Stream) mts.Aspect {
	return mts.Aspect{Stream: &stream, Report: func() any { return l.report() }}
}

func (l *layer) refuse(c mts.Connection, cause error) {
	l.lastRefusal.Store(new(c.Peer + ": " + cause.Error()))
	l.refused.Add(1)
	if now, last := time.Now().UnixNano(), l.warned.Load(); now-last > int64(warnEvery) && l.warned.CompareAndSwap(last, now) {
		l.logger.Warn("refused a block and ended its connection", "peer", c.Peer, "link", c.Link, "error", cause)
	}
}

func (l *layer) report() Report {
	r := Report{Written: l.written.report(), Read: l.read.report(), Refused: l.refused.Load(), Truncated: l.truncated.Load()}
	if last := l.lastRefusal.Load(); last != nil {
		r.LastRefusal = *last
	}
	return r
}

// unlessFalse reads a setting that is true by default.
func unlessFalse(setting *bool) bool { return setting == nil || *setting }
