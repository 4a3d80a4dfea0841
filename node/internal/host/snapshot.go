package host

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

const (
	snapshotVersion = 1
	maxSnapshot     = 960 << 20
)

// What a hook of the agent's is taken to have returned if it calls runtime.Goexit.
var (
	errSnapshotExited = fault.Refused.New("its Snapshot ended its goroutine")
	errRestoreExited  = fault.Refused.New("its Restore ended its goroutine")
)

// pause holds the agent and returns all of it. After an error it runs on.
func (c *cell) pause() (*agentpb.Snapshot, error) {
	if c.phase != running {
		return nil, errGone
	}
	c.ep.Acknowledge()
	state, err := c.saveState()
	if err != nil {
		return nil, err
	}
	s := &agentpb.Snapshot{Version: snapshotVersion, State: state, NextNode: c.nextNode}
	s.Endpoint, err = c.ep.Freeze()
	size := len(state) + len(s.GetEndpoint())
	if c.waits != nil {
		size += c.waits.bytes
	}
	if size > maxSnapshot {
		err = fault.TooBig.New("with its mail and timers it has %d bytes, and a link carries up to %d", size, maxSnapshot)
	}
	if err != nil {
		c.ep.Thaw()
		return nil, err
	}
	c.phase = held
	s.Notices = saveNotices(c.notices)
	if ws := c.waits; ws != nil {
		s.LastId, s.Pending, s.Watches = ws.lastID, c.saveWaits(c.h.after(0)), ws.saveWatches()
		s.Interests = ws.interests.encode()
	}
	return s, nil
}

func saveNotices(notices []any) (saved []*agentpb.Notice) {
	for _, notice := range notices {
		if n := saveNotice(notice); n != nil {
			saved = append(saved, n)
		}
	}
	return saved
}

// saveWaits counts all times from one now, or timers that are close would change places.
func (c *cell) saveWaits(now int64) (saved []*agentpb.Pending) {
	for _, w := range slices.SortedFunc(slices.Values(c.waits.pending.Values()), func(a, b *wait) int { return cmp.Compare(a.id, b.id) }) {
		saved = append(saved, c.saveWait(w, now))
	}
	return saved
}

func (ws *waits) saveWatches() (saved []*agentpb.Watch) {
	for name, w := range ws.watches.All() {
		saved = append(saved, &agentpb.Watch{Name: validText(name), Incarnation: w.incarnation, Unreachable: w.unreachable, Durable: w.durable})
	}
	return saved
}

// validText keeps a malformed name, which no agent or node can have, from making
// the snapshot unencodable.
func validText(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

func saveNotice(notice any) *agentpb.Notice {
	switch n := notice.(type) {
	case agent.Started:
		return &agentpb.Notice{Sort: agentpb.Notice_STARTED}
	case agent.Moved:
		return &agentpb.Notice{Sort: agentpb.Notice_MOVED, From: n.From, To: n.To}
	case agent.MoveFailed:
		return &agentpb.Notice{Sort: agentpb.Notice_MOVE_FAILED, To: validText(n.To), Fault: fault.Encode(n.Err)}
	case agent.Restarted:
		return &agentpb.Notice{Sort: agentpb.Notice_RESTARTED}
	}
	return nil
}

// restoreNotice returns nil for a sort that only a newer build knows.
func restoreNotice(n *agentpb.Notice) any {
	switch n.GetSort() {
	case agentpb.Notice_STARTED:
		return agent.Started{}
	case agentpb.Notice_MOVED:
		return agent.Moved{From: n.GetFrom(), To: n.GetTo()}
	case agentpb.Notice_MOVE_FAILED:
		return agent.MoveFailed{To: n.GetTo(), Err: fault.Decode(n.GetFault())}
	case agentpb.Notice_RESTARTED:
		return agent.Restarted{}
	}
	return nil
}

func (c *cell) saveWait(w *wait, now int64) *agentpb.Pending {
	saved := &agentpb.Pending{Id: w.id, Sort: w.sort, To: w.to, Marks: w.marks, Remaining: w.due - now}
	if w.gathering != nil {
		saved.Gathering = w.gathering.save(c.h.cfg.Types)
	}
	payload, err := w.payload, w.err
	if w.cancel != nil {
		err = fault.Interrupted.New("the agent moved before its background work ended")
	} else if w.result != nil {
		if payload, err = c.h.cfg.Types.Pack(w.result, false); err != nil {
			err = fault.Interrupted.New("the result of background work could not move with the agent: %v", err)
		}
		err = errors.Join(err, w.err)
	}
	if saved.Fault = fault.Encode(err); payload.Type != nil {
		saved.Letter = saveLetter(&payload)
	}
	return saved
}

func saveLetter(p *codec.Payload) *agentpb.Letter {
	t, data := p.Encode(new([]byte))
	return &agentpb.Letter{Type: t.Name, Payload: data}
}

func restoreLetter(l *agentpb.Letter, types *codec.Registry) codec.Payload {
	return codec.Encoded(types.ByName(l.GetType()), l.GetPayload())
}

func checkVersion(s *agentpb.Snapshot) error {
	if s.GetVersion() > snapshotVersion {
		return fault.Refused.New("the snapshot has version %d, and this build reads up to %d", s.GetVersion(), snapshotVersion)
	}
	return nil
}

// restore makes a new, held cell the agent of a snapshot.
func (c *cell) restore(s *agentpb.Snapshot) error {
	if err := checkVersion(s); err != nil {
		return err
	}
	value, err := revive(&c.tenant, s.GetState())
	if err == nil {
		c.ep, err = c.h.transport.Restore(s.GetEndpoint(), c)
	}
	if err != nil {
		c.releaseValue(value)
		return fault.Refused.New("%s cannot restore it: %v", c.h.cfg.Node, err)
	}
	c.become(value)
	c.restoreRest(s, c.h.after(0))
	return nil
}

// restoreRest restores what the agent has yet to be told, and what it waits for.
func (c *cell) restoreRest(s *agentpb.Snapshot, now int64) {
	c.nextNode, c.started = s.GetNextNode(), true
	for _, n := range s.GetNotices() {
		if notice := restoreNotice(n); notice != nil {
			c.notices = append(c.notices, notice)
		}
		c.started = c.started && n.GetSort() != agentpb.Notice_STARTED
	}
	if s.GetLastId() != 0 {
		c.waiting().lastID = s.GetLastId()
	}
	for _, p := range s.GetPending() {
		c.restoreWait(p, now)
	}
	c.restoreInterests(s.GetInterests())
	for _, w := range s.GetWatches() {
		c.waiting().watches.Put(w.GetName(), &watch{incarnation: w.GetIncarnation(), unreachable: w.GetUnreachable(), durable: w.GetDurable()})
	}
}

func (c *cell) restoreWait(p *agentpb.Pending, now int64) {
	w := &wait{id: p.GetId(), sort: p.GetSort(), index: -1, to: p.GetTo(), marks: p.GetMarks(), err: fault.Decode(p.GetFault())}
	if letter := p.GetLetter(); letter != nil || w.sort == agentpb.Pending_TIMER {
		w.payload = restoreLetter(letter, c.h.cfg.Types)
	}
	if w.sort == agentpb.Pending_WORK && w.payload.Type != nil {
		result, err := w.payload.Value()
		w.result, w.err = result, errors.Join(w.err, err)
	}
	if w.sort == agentpb.Pending_GATHER {
		w.gathering = restoreGathering(p.GetGathering(), c.h.cfg.Types)
	}
	c.waiting()
	if c.addWait(w); w.sort != agentpb.Pending_FLUSH {
		// Waits that are overdue keep their order.
		c.schedule(w, now+int64(min(max(time.Duration(p.GetRemaining()), -century), 2*century)))
	}
}
