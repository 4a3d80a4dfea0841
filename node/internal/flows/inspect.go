package flows

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/proto/flowpb"
)

// What is here reads the database without opening the engine, and finds nothing
// where no database has been created.

const (
	// MaxShown is the longest envelope that is read for a list, and the longest value that is shown.
	MaxShown = 256 << 10
	// maxListed is the most rows in a page, or of one flow.
	maxListed = 1000
	// A page ends after pageBytes of envelopes. Of one flow's, traceBytes are read.
	pageBytes, traceBytes = 1 << 20, 16 << 20
)

// Row is a stored message.
type Row struct {
	sqlqueue.Entry
	// Node has its lease or, if none has, is where it last failed.
	Stage, Node string
	// Envelope is nil if it is too long, or cannot be read.
	Envelope *flowpb.Envelope
}

// StageOfQueue cuts the prefix from the name of a stage's queue, and reports whether it is one.
func StageOfQueue(name string) (string, bool) { return strings.CutPrefix(name, queuePrefix) }

// Depths counts the stored messages. Each Queue is a stage's name.
func (e *Engine) Depths(ctx context.Context) ([]sqlqueue.Depth, error) {
	store, err := e.cfg.Database.Find(ctx)
	if store == nil {
		return nil, err
	}
	depths, err := store.Depths(ctx, queuePrefix)
	for i := range depths {
		depths[i].Queue, _ = StageOfQueue(depths[i].Queue)
	}
	return depths, err
}

// Knows reports whether this node has a stage, or the database a message for it.
func (e *Engine) Knows(ctx context.Context, stage string) bool {
	if e.stages[stage] != nil {
		return true
	}
	store, _ := e.cfg.Database.Find(ctx)
	if store == nil {
		return false
	}
	found, _ := store.List(ctx, sqlqueue.Selection{Queue: queueOf(stage), Limit: 1}, sqlqueue.Dead)
	return len(found) > 0
}

// Rows returns the stored messages of a flow and of those begun inside it, and whether there are more.
func (e *Engine) Rows(ctx context.Context, trace string) (rows []Row, more bool, err error) {
	store, err := e.cfg.Database.Find(ctx)
	if store == nil {
		return nil, false, err
	}
	found, err := store.Tagged(ctx, queuePrefix, trace, "|", maxListed+1)
	left := traceBytes
	for i := 0; i < min(len(found), maxListed) && err == nil; i++ {
		var row Row
		if row, err = readRow(ctx, store, found[i], left); found[i].Size <= left {
			left -= found[i].Size
		}
		rows = append(rows, row)
	}
	return rows, len(found) > maxListed, err
}

// readRow reads an entry's envelope, unless that has more than so many bytes.
func readRow(ctx context.Context, store *sqlqueue.Store, entry sqlqueue.Entry, most int) (row Row, err error) {
	body := entry.Body
	if entry.Body = nil; body == nil && entry.Size <= most {
		body, err = store.Body(ctx, entry.ID)
	}
	row = Row{Entry: entry}
	row.Stage, _ = StageOfQueue(entry.Queue)
	if envelope, damage := flowing.Parse(body); damage == nil {
		row.Envelope = envelope
	}
	if quoted, err := strconv.QuotedPrefix(strings.TrimPrefix(entry.Owner, "node ")); err == nil { // see runsOf
		row.Node, _ = strconv.Unquote(quoted)
	} else if _, rest, ok := strings.Cut(entry.Cause, " at stage "+row.Stage+" on node "); ok { // see Engine.failure
		row.Node, _, _ = strings.Cut(rest, ": ")
	}
	return row, err
}

// reportParked counts the volatile messages that no node serves, as stages without
// workers. It is called with the lock.
func (e *Engine) reportParked() (reports []*flowpb.StageReport) {
	byStage := map[string]*flowpb.StageReport{}
	for _, j := range e.memory.parked {
		name := flowing.Describe(j.envelope.GetTo())
		r := byStage[name]
		if r == nil {
			if len(reports) == maxReported {
				continue
			}
			r = &flowpb.StageReport{Name: name, Endpoint: j.envelope.GetTo().GetName()}
			byStage[name], reports = r, append(reports, r)
		}
		r.Waiting, r.Oldest = r.GetWaiting()+1, max(r.GetOldest(), int64(time.Since(j.since)))
	}
	return reports
}
