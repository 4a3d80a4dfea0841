// Package taker takes work from queues for callers outside any agent.
//
// Each message is held by an agent of its own, which listens with a credit of 1 until
// it has one. A channel is acknowledged in order, so with one agent for many messages
// a slow one would keep the others from counting as done. The agent's name is the
// message's receipt, which is therefore good at any node.
package taker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/node/internal/host"
)

const (
	prefix = "taker-"
	// A node has so many takers, and they hold so many bytes or one message. What they
	// hold stays in the backlog of the queue's node, which has 48 MiB by default.
	maxTakers, maxHeld = 10_000, 32 << 20
	// A batch ends once it has batchBytes, has taken batchTime, or has waited nextWait for
	// work that the queue said it had.
	batchBytes          = 4 << 20
	batchTime, nextWait = time.Second, 250 * time.Millisecond
	// With less time than this left, a taker would leave just as its letter set out.
	leastWait = 100 * time.Millisecond
)

// Load is what the takers of one node amount to. The zero value is none.
type Load struct{ takers, bytes atomic.Int64 }

// Desk is a node as its takers' callers need it.
type Desk struct {
	Node  string
	Load  *Load
	Types *codec.Registry
	// Pin starts a taker, and Command reaches one on any node.
	Pin     func(name string, t *Taker) error
	Command func(ctx context.Context, name, kind string, request []byte) ([]byte, error)
	// Done is closed when the node has ended.
	Done <-chan struct{}
}

// Work is a message that has been taken.
type Work struct {
	Receipt, From, Type string
	Attempt             int
	// Asked says that its sender waits for a reply.
	Asked bool
	// Encrypted says that it may cross only links that encrypt.
	Encrypted bool
	// Message is nil if this node cannot read it, and Err then says why.
	Message any
	Err     error
}

// Take waits for work, and returns up to limit messages in the queue's order. Each
// fails unless it is settled or extended within lease. If ctx ends, the queue gets
// them back at no cost.
func (d Desk) Take(ctx context.Context, queue string, limit int, wait, lease time.Duration) (batch []Work, err error) {
	var end time.Time
	// A queue needs a moment to hear of a listener, even for a caller that will not wait.
	for bytes, patience := 0, max(wait, nextWait); len(batch) < limit && bytes < batchBytes && patience >= leastWait; patience = min(nextWait, time.Until(end)) {
		t := &Taker{load: d.Load, queue: queue, lease: lease, got: make(chan delivery, 1)}
		var l *hosting.Letter
		if l, err = d.await(ctx, t, patience); l == nil {
			break
		}
		if end.IsZero() {
			end = time.Now().Add(min(batchTime, lease/4))
		}
		if batch, bytes = append(batch, d.workOf(t.name, l)), bytes+len(l.Data); !l.More {
			break
		}
	}
	if ctx.Err() != nil {
		for _, w := range batch {
			_ = d.Settle(context.WithoutCancel(ctx), w.Receipt, Order{Verb: giveBack}) // or its lease runs out
		}
		return nil, context.Cause(ctx)
	}
	if len(batch) > 0 {
		return batch, nil
	}
	return nil, err
}

// await starts a taker, and returns its letter, or nil if none comes in time.
func (d Desk) await(ctx context.Context, t *Taker, patience time.Duration) (*hosting.Letter, error) {
	if d.Load.takers.Add(1) > maxTakers {
		d.Load.takers.Add(-1)
		return nil, fault.Full.New("node %s holds or waits for %d messages from queues, which is the limit", d.Node, maxTakers)
	}
	t.name = prefix + d.Node + "-" + strings.ToLower(rand.Text()[:20])
	if err := d.Pin(t.name, t); err != nil {
		d.Load.takers.Add(-1)
		return nil, err
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	var got delivery
	select {
	case got = <-t.got:
		return got.letter, got.err
	case <-d.Done:
		return nil, fault.Closed.New("node %s has shut down", d.Node)
	case <-timer.C:
	case <-ctx.Done():
	}
	if !t.dismiss() {
		got = <-t.got
	}
	return got.letter, got.err
}

func (d Desk) workOf(receipt string, l *hosting.Letter) Work {
	attempt, _ := strconv.Atoi(l.Attributes[hosting.AttemptAttribute]) // the first has none
	w := Work{Receipt: receipt, From: l.Caller, Type: l.Type, Attempt: max(attempt, 1), Asked: l.Request != 0, Encrypted: l.Encrypted}
	payload := codec.Encoded(d.Types.ByName(l.Type), l.Data)
	if w.Message, w.Err = payload.Value(); w.Err != nil {
		w.Message = nil
	}
	return w
}

// Verb is what is to become of a message that was taken.
type Verb string

// The verbs.
const (
	Finish   Verb = "finish"
	Fail     Verb = "fail"
	Extend   Verb = "extend"
	giveBack Verb = "give back"
)

// Order is a verb with what it needs.
type Order struct {
	Verb Verb
	// Lease is that of Extend, from now, and Cause that of Fail.
	Lease time.Duration
	Cause string
	// With a ReplyType, Finish first replies to the message's sender.
	ReplyType string
	Reply     json.RawMessage `json:",omitempty"`
}

var errSpent = fault.Stopped.New("the receipt is no longer good: it has been used, or its lease has run out")

// Settle carries out an order. After nil the outcome is on its way to the queue.
func (d Desk) Settle(ctx context.Context, receipt string, o Order) error {
	if !strings.HasPrefix(receipt, prefix) {
		return fault.Invalid.New("%.60q is not a receipt", receipt)
	}
	request, err := json.Marshal(o)
	if err == nil {
		_, err = d.Command(ctx, receipt, host.TapKind, request)
	}
	if errors.Is(err, fault.UnknownName) || errors.Is(err, fault.Stopped) {
		return errSpent
	}
	return err
}
