package node

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/node/internal/flows"
	"github.com/rove-agents/rove/proto/flowpb"
)

// selectStage returns a selection from the stage that a queue's name stands for, or nil if it is an agent's.
func (n *Node) selectStage(ctx context.Context, name string, s QueueSelection) (*flows.Selection, error) {
	stage, certain := flows.StageOfQueue(name)
	switch {
	case !certain && !n.isStage(ctx, name):
		if s.Trace != "" {
			return nil, fault.Invalid.New("%.256s is no stage of a flow, and only their messages have trace ids", name)
		}
		return nil, nil
	case s.ID < 0 || s.Skip < 0 || s.Limit < 0:
		return nil, fault.Invalid.New("stage %.256s: an id, a skip or a limit cannot be negative", stage)
	case stage == "" || checkTrace("flow/"+stage) != nil:
		return nil, fault.Invalid.New("%.40q is no stage's name", stage)
	}
	return &flows.Selection{Stage: stage, Trace: s.Trace, Dead: s.Dead, ID: s.ID, Skip: s.Skip, Limit: s.Limit}, checkTrace(s.Trace)
}

func (n *Node) isStage(ctx context.Context, name string) bool {
	isQueue := func() bool {
		a, _ := n.Lookup(name)
		return a.Kind == queue.Kind
	}
	if isQueue() {
		return false
	}
	if !n.flows.Knows(ctx, name) {
		reports, _ := n.flowReports(ctx, "") // the name is then reported as unknown
		if !slices.ContainsFunc(stagesOf(reports, nil), func(s FlowStage) bool { return s.Name == name }) {
			return false
		}
	}
	// A queue may just have been declared elsewhere. A silent node must not keep the stage out of reach.
	ctx, cancel := context.WithTimeout(ctx, reportTime)
	defer cancel()
	_ = n.Sync(ctx)
	return !isQueue()
}

func (n *Node) browseStage(ctx context.Context, s flows.Selection) (page []QueuedMessage, more bool, err error) {
	rows, more, err := n.flows.Browse(ctx, s)
	for _, row := range rows {
		page = append(page, queuedOf(row))
	}
	return page, more, err
}

func queuedOf(row flows.Row) QueuedMessage {
	e := row.Envelope
	m := QueuedMessage{
		ID: row.ID, From: e.GetFrom(), Type: e.GetMessage().GetType(), Size: row.Size, Attributes: e.GetProperties(), Priority: int(row.Priority),
		Age: row.Age, Delay: row.Delay, Failures: row.Failures, Cause: row.Cause, Trace: row.Tag, Node: row.Node, State: shown(e.GetTo().GetState()),
	}
	if row.State == sqlqueue.Dead {
		m.Failures++ // a row counts only those that it has survived
	}
	if text := shown(e.GetMessage()); text != nil {
		m.Message = text
	}
	if e != nil {
		m.To = flowing.Describe(e.GetTo())
	}
	for _, frame := range slices.Backward(e.GetStack()) {
		m.Stack = append(m.Stack, flowing.Describe(frame))
	}
	return m
}

// shown returns nil for a value that is missing, too long, or cannot be read here.
func shown(v *flowpb.Value) json.RawMessage {
	if v == nil || len(v.GetData()) > flows.MaxShown {
		return nil
	}
	if text, err := flowing.JSON(v); err == nil && json.Valid(text) {
		return text
	}
	return nil
}
