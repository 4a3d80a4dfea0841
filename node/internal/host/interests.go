package host

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/proto/agentpb"
	"github.com/rove-agents/rove/whitepages"
)

// An agent's interests are the groups that it has joined. They are part of its
// snapshot, and of its binding in the white pages: so they change hands with the
// name, and a move leaves no moment in which a sender would miss it.

const (
	// maxInterests bounds their encoding, in which each takes its name and interestSize.
	maxInterests = 240 << 10
	interestSize = 8
)

// interests is the cell's own copy.
type interests struct {
	groups  map[string]bool
	bytes   int
	changed bool // since the control agent was told
}

func (c *cell) Join(group string) error {
	if err := names.CheckAgent(group); err != nil {
		return fault.Invalid.New("join a group: %v", err)
	}
	in := &c.waiting().interests
	if in.groups[group] {
		return nil
	}
	if in.bytes+interestSize+len(group) > maxInterests {
		return fault.Full.New("%s is in %d groups, whose names take the limit of %d bytes", c.name, len(in.groups), maxInterests)
	}
	in.add(group)
	c.interestsChanged()
	return nil
}

func (in *interests) add(group string) {
	if in.groups == nil {
		in.groups = map[string]bool{}
	}
	in.groups[group] = true
	in.bytes += interestSize + len(group)
}

func (c *cell) Leave(group string) {
	if in := &c.waiting().interests; in.groups[group] {
		delete(in.groups, group)
		in.bytes -= interestSize + len(group)
		c.interestsChanged()
	}
}

func (c *cell) dropInterests() {
	if c.waits != nil && c.waits.interests.bytes > 0 {
		c.waits.interests.groups, c.waits.interests.bytes = nil, 0
		c.interestsChanged()
	}
}

func (c *cell) interestsChanged() {
	c.watchesChanged()
	if in := &c.waits.interests; !in.changed {
		in.changed = true
		c.post(c.publishInterests)
	}
}

func (c *cell) publishInterests() {
	in, h := &c.waiting().interests, c.h
	if !in.changed || c.phase == ended || c.phase == lingering {
		return
	}
	in.changed = false
	encoded := string(in.encode())
	h.do(func() {
		if c.published = encoded; h.cells.Get(c.name) == c {
			h.bind(c)
		}
	})
}

func (c *cell) Announce() (uint64, error) {
	c.publishInterests()
	return c.order(&agentpb.Order{Verb: agentpb.Order_ANNOUNCE})
}

func (in *interests) encode() []byte {
	encoded, _ := proto.Marshal(&agentpb.Interests{Groups: slices.Sorted(maps.Keys(in.groups))}) // names are valid text
	return encoded
}

func decodeInterests(encoded []byte) *agentpb.Interests {
	in := new(agentpb.Interests)
	if proto.Unmarshal(encoded, in) != nil {
		in.Reset()
	}
	return in
}

// restoreInterests is for a cell that the control agent has yet to install.
func (c *cell) restoreInterests(encoded []byte) {
	for _, group := range decodeInterests(encoded).GetGroups() {
		c.waiting().interests.add(group)
	}
	c.published = string(encoded)
}

// bind publishes a cell as the bearer of its name.
func (h *Host) bind(c *cell) {
	b := h.binding(&c.tenant, c.ep.Incarnation())
	b.Interests = c.published
	h.cfg.Pages.Bind(b)
}

// handedOff is the binding that an agent will have at the target of its move.
func (m *moveOut) handedOff(incarnation uint64, interests string) whitepages.Binding {
	b := m.next.binding(m.target, m.targetRun, incarnation)
	b.Interests = interests
	return b
}
