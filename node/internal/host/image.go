package host

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/proto/agentpb"
)

// An agent's image is all of it but its state: channels, timers and watches. A
// small one is written whole at each commit, which is then one update of one row.
// A large one gets its changes appended, and is written again only when they have
// made it several times its live size. So a commit costs what has changed.
const smallImage, imageSlack = 4 << 10, 3

// image is what a cell remembers of its row.
type image struct {
	state   []byte
	touched bool // a handler has run since that was saved
	size    int  // of the stored image with its changes
	changes int

	waits          []uint64 // that have begun, changed or ended since the last checkpoint
	watchesChanged bool
	// The last id in a checkpoint, and in one that is stored. A wait ends only after
	// that, so that its id means the same in a cell that does the work again.
	savedID, storedID uint64
}

// seed returns the row of a new agent. It has no state until a handler has run.
func (h *Host) seed(t *tenant) *vault.Row {
	first, _ := proto.Marshal(&agentpb.Snapshot{Version: snapshotVersion, Notices: []*agentpb.Notice{saveNotice(agent.Started{})}})
	return &vault.Row{
		Head:  vault.Head{Incarnation: max(1, h.cfg.Rand.Uint64()), Name: t.name, Kind: t.kind.Name, Spec: []byte(t.spec.encoded), Epoch: 1},
		Image: first,
	}
}

func (c *cell) checkpoint() (w vault.Write, cp *mts.Checkpoint, err error) {
	d := c.durable
	w = vault.Write{Incarnation: c.ep.Incarnation(), Epoch: d.epoch, Number: d.commits + 1, Fate: d.fate}
	if c.phase == lingering {
		w.State = []byte{}
	} else if d.touched {
		state, err := c.saveState()
		if err != nil {
			return w, nil, err
		}
		if !bytes.Equal(state, d.state) {
			w.State, d.state = state, state
		}
	}
	live := c.ep.Weight()
	if ws := c.waits; ws != nil {
		live += ws.bytes + ws.interests.bytes + waitSize*ws.watches.Len()
		if d.savedID = ws.lastID; w.Fate == vault.PutAway && len(ws.byDue) > 0 {
			w.WakeAt = ws.byDue[0].due
		}
	}
	w.Append = live > smallImage && d.size < imageSlack*live && w.Fate != vault.PutAway
	if cp, err = c.ep.Checkpoint(!w.Append); err != nil {
		return w, nil, err
	}
	if w.Data, err = proto.Marshal(c.saveImage(cp.Data, !w.Append)); err != nil {
		return w, nil, err
	}
	if w.Append {
		d.size, d.changes = d.size+len(w.Data)+waitSize, d.changes+1
	} else {
		w.Truncate = d.changes > 0
		d.size, d.changes = len(w.Data), 0
	}
	d.acquit()
	d.commits, d.touched, d.waits, d.watchesChanged = w.Number, false, nil, false
	return w, cp, nil
}

func (c *cell) saveImage(channels []byte, whole bool) *agentpb.Snapshot {
	d := c.durable
	s := &agentpb.Snapshot{
		Version: snapshotVersion, Endpoint: channels, Notices: saveNotices(c.notices),
		Node: c.h.cfg.Node, NextNode: cmp.Or(c.nextNode, d.wish), BoundFor: d.boundFor, KeepUntil: d.keepUntil,
	}
	ws := c.waits
	if ws == nil {
		return s
	}
	s.LastId = ws.lastID
	if s.SameWatches = !whole && !d.watchesChanged; !s.GetSameWatches() {
		s.Watches, s.Interests = ws.saveWatches(), ws.interests.encode()
	}
	if whole {
		s.Pending = c.saveWaits(0)
		return s
	}
	slices.Sort(d.waits)
	for _, id := range slices.Compact(d.waits) {
		if w := ws.pending.Get(id); w != nil {
			s.Pending = append(s.Pending, c.saveWait(w, 0))
		} else if id <= d.storedID {
			s.Over = append(s.Over, id)
		}
	}
	return s
}

func (c *cell) waitChanged(id uint64) {
	if c.durable != nil {
		c.durable.waits = append(c.durable.waits, id)
	}
}

func (c *cell) watchesChanged() {
	if c.durable != nil {
		c.durable.watchesChanged = true
	}
}

// mayEnd reports whether a wait that is over can be handed to the agent.
func (c *cell) mayEnd(w *wait) bool { return c.durable == nil || w.id <= c.durable.storedID }

// readImage applies a row's changes to its image.
func readImage(row *vault.Row) (s *agentpb.Snapshot, channels [][]byte, err error) {
	pending := map[uint64]*agentpb.Pending{}
	for _, data := range slices.Concat([][]byte{row.Image}, row.Changes) {
		next := new(agentpb.Snapshot)
		if err := proto.Unmarshal(data, next); err != nil {
			return nil, nil, fmt.Errorf("its row is damaged: %w", err)
		}
		if err := checkVersion(next); err != nil {
			return nil, nil, err
		}
		if next.GetSameWatches() {
			next.Watches, next.Interests = s.GetWatches(), s.GetInterests()
		}
		for _, id := range next.GetOver() {
			delete(pending, id)
		}
		for _, p := range next.GetPending() {
			pending[p.GetId()] = p
		}
		s, channels = next, append(channels, next.GetEndpoint())
	}
	s.Pending = slices.SortedFunc(maps.Values(pending), func(a, b *agentpb.Pending) int { return cmp.Compare(a.GetId(), b.GetId()) })
	return s, channels, nil
}

// reviveStored returns a value of the tenant's kind with the state of its row.
func (h *Host) reviveStored(t *tenant, state []byte) (any, error) {
	switch {
	case t.kind.New == nil:
		return nil, fault.UnknownKind.New("%s has no kind %q", h.cfg.Node, t.kind.Name)
	case len(state) == 0 && t.kind.State != nil:
		return instantiate(t)
	}
	return revive(t, state)
}

// resume makes a new, held cell the agent of a row. The value is nil, or has
// the row's state already.
func (c *cell) resume(row *vault.Row, value any) error {
	s, channels, err := readImage(row)
	if err = cmp.Or(row.Damage, err); err == nil && value == nil && !row.Ended {
		value, err = c.h.reviveStored(&c.tenant, row.State)
	}
	if err == nil {
		c.ep, err = c.h.transport.Resume(c.name, row.Incarnation, channels, c)
	}
	if err != nil || row.Ended {
		c.releaseValue(value)
	} else {
		c.become(value)
		c.restoreRest(s, 0)
	}
	if err != nil {
		return err
	}
	d, here := c.durable, c.h.cfg.Node
	d.epoch, d.commits, d.keepUntil = row.Epoch, row.Commits, max(d.keepUntil, s.GetKeepUntil())
	d.image = image{state: row.State, size: len(row.Image), changes: len(row.Changes), savedID: s.GetLastId(), storedID: s.GetLastId()}
	for _, change := range row.Changes {
		d.size += len(change) + waitSize
	}
	d.lastNode, d.moved = s.GetNode(), !row.Ended && s.GetNode() != here && (s.GetBoundFor() == here || s.GetNextNode() == here)
	if d.moved {
		c.notices = append(c.notices, agent.Moved{From: s.GetNode(), To: here})
	}
	if c.kind.Actor && !row.Ended && len(c.notices) == 0 {
		c.notices = []any{resumed{}}
	}
	if c.nextNode == here {
		c.nextNode = ""
	}
	return nil
}
