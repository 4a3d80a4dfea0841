package whitepages

import (
	"errors"
	"unique"

	"github.com/rove-agents/rove/proto/pagespb"
)

// Upper bounds on what the wire adds to the texts of a change and of a header.
const (
	changeBytes = 72
	headerBytes = 56
)

// packer fills one message with updates, and writes each class once.
type packer struct {
	// room is how many more bytes may be started on.
	room    int
	changes int
	target  *pagespb.Stamp // the last hand-off's, which the next may share
	classes []*pagespb.Class
	updates []*pagespb.Update
	indexOf map[unique.Handle[class]]uint32
}

// add packs the items of u from index first on, until the room is used up. It
// returns the index of the first that it left out.
func (p *packer) add(u *update, first int) (next int) {
	out := &pagespb.Update{Stamp: u.encode(), From: u.from, Opened: u.opened}
	p.updates = append(p.updates, out)
	for next = first; next < len(u.items) && p.room > 0; next++ {
		if it := u.items[next]; u.carries(it) {
			out.Changes = append(out.Changes, p.change(it))
		}
	}
	p.room -= headerBytes + len(u.node)
	return next
}

func (it *item) wireSize() int {
	if it.handOff != nil {
		return changeBytes + len(it.name) + headerBytes + len(it.handOff.target.node)
	}
	return changeBytes + len(it.name)
}

func (c class) wireSize() int { return headerBytes + len(c.kind) + len(c.spec) + len(c.interests) }

// fits reports whether a packer with that much room would take all of u.
func (u *update) fits(room int) bool {
	seen := map[unique.Handle[class]]bool{}
	for _, it := range u.items {
		if room <= 0 {
			return false
		}
		if !u.carries(it) {
			continue
		}
		if room -= it.wireSize(); !it.deleted && !seen[it.class] {
			seen[it.class] = true
			room -= it.class.Value().wireSize()
		}
	}
	return true
}

func (p *packer) change(it *item) *pagespb.Change {
	c := &pagespb.Change{
		Name: it.name, Version: it.version, Deleted: it.deleted, Repeal: it.repeal,
		Incarnation: it.incarnation, Epoch: it.epoch, Failovers: it.failovers, Lineage: it.lineage,
	}
	p.room -= it.wireSize()
	p.changes++
	if h := it.handOff; h != nil {
		if p.target == nil || decodeStamp(p.target) != h.target {
			p.target = h.target.encode()
		}
		c.Target, c.Move = p.target, h.move
	}
	if it.deleted {
		return c
	}
	index, known := p.indexOf[it.class]
	if !known {
		class := it.class.Value()
		index = uint32(len(p.classes))
		put(&p.indexOf, it.class, index)
		p.classes = append(p.classes, &pagespb.Class{Kind: class.kind, Spec: class.spec, Interests: class.interests})
		p.room -= class.wireSize()
	}
	c.Class = index
	return c
}

func decodeUpdates(classes []*pagespb.Class, in []*pagespb.Update) ([]update, error) {
	handles := make([]unique.Handle[class], len(classes))
	for i, c := range classes {
		if len(c.GetSpec())+len(c.GetInterests()) > MaxSpec {
			return nil, errors.New("a spec is too long")
		}
		handles[i] = unique.Make(class{c.GetKind(), c.GetSpec(), c.GetInterests()})
	}
	updates := make([]update, len(in))
	for i, u := range in {
		var err error
		if updates[i], err = decodeUpdate(handles, u); err != nil {
			return nil, err
		}
	}
	return updates, nil
}

func decodeUpdate(classes []unique.Handle[class], in *pagespb.Update) (update, error) {
	u := update{stamp: decodeStamp(in.GetStamp()), from: in.GetFrom(), opened: in.GetOpened()}
	if u.node == "" || u.version == 0 || u.from > u.version || u.opened > lastTime {
		return u, errors.New("an update has no valid node, versions or time")
	}
	u.items = make([]*item, len(in.GetChanges()))
	last := u.from
	for i, c := range in.GetChanges() {
		if c.GetVersion() <= last || c.GetVersion() > u.version {
			return u, errors.New("a change is out of order")
		}
		last = c.GetVersion()
		it := &item{
			name: c.GetName(), version: last, deleted: c.GetDeleted(), repeal: c.GetRepeal(),
			incarnation: c.GetIncarnation(), epoch: c.GetEpoch(), failovers: c.GetFailovers(), lineage: c.GetLineage(),
		}
		if it.repeal && (it.lineage == 0 || c.GetTarget() != nil) {
			return u, errors.New("a repeal has no lineage, or has a target")
		} else if c.GetTarget() != nil {
			it.handOff = &handOff{target: decodeStamp(c.GetTarget()), move: c.GetMove()}
		}
		if !it.deleted {
			if uint64(c.GetClass()) >= uint64(len(classes)) {
				return u, errors.New("a change names a class that is not there")
			}
			it.class = classes[c.GetClass()]
		}
		u.items[i] = it
	}
	return u, nil
}
