package whitepages

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/proto/pagespb"
)

// snapshot is all that one peer lacked at one moment. It copies no names and
// does not change with the sets, so a pull always comes to an end.
type snapshot struct {
	id uint64
	// run and pull say which request it answers.
	run, pull uint64
	updates   []update
	// starts holds where each page begins, as far as they have been served.
	starts  []position
	expires time.Time

	forgotten, departed *pagespb.Ledger
	unknown             []string
}

type position struct{ update, item int }

func (d *Directory) onPull(from string, run uint64, req *pagespb.Pull) {
	s := d.snapshots[from]
	if s != nil && s.run == run && req.GetId() < s.pull {
		return
	}
	if req.GetPage() == 0 && (s == nil || s.pull != req.GetId()) {
		delete(d.snapshots, from)
		s = d.takeSnapshot(run, req)
	}
	page := &pagespb.Page{Id: req.GetId(), Snapshot: req.GetSnapshot(), Page: req.GetPage()}
	if n := req.GetPage(); n > 0 && (s == nil || s.id != req.GetSnapshot() || uint64(n) >= uint64(len(s.starts))) {
		page.Expired = true
	} else {
		s.fill(page, d.pageBytes)
		if len(s.starts) > 1 && !d.keepSnapshot(from, s) {
			return // The peer asks again, or asks another.
		}
	}
	d.send(&pagespb.Message{Body: &pagespb.Message_Page{Page: page}}, from)
}

func (d *Directory) keepSnapshot(peer string, s *snapshot) bool {
	if d.snapshots[peer] == nil && len(d.snapshots) >= maxSnapshots {
		return false
	}
	s.expires = d.clock.Now().Add(snapshotTimeout)
	put(&d.snapshots, peer, s)
	d.keepTicking()
	return true
}

func (d *Directory) takeSnapshot(run uint64, req *pagespb.Pull) *snapshot {
	s := &snapshot{id: d.nextID(), run: run, pull: req.GetId(), starts: []position{{}}}
	theirs := make(map[string]stamp, min(len(req.GetHave()), len(d.sets)))
	for _, in := range req.GetHave() {
		have := decodeStamp(in)
		if d.sets[have.node] != nil {
			theirs[have.node] = have
		} else if d.beyondHorizon(have.node, 0) && len(s.unknown) < keptEndings {
			s.unknown = append(s.unknown, have.node)
		}
	}
	for node, set := range d.sets {
		switch have := theirs[node]; {
		case set.compare(have) <= 0:
		case set.run == have.run:
			s.updates = append(s.updates, set.since(have.version))
		default:
			s.updates = append(s.updates, set.since(0))
		}
	}
	slices.SortFunc(s.updates, func(a, b update) int { return strings.Compare(a.node, b.node) })
	if req.GetLedgerHash() != d.ledgerHash() || len(s.unknown) > 0 {
		s.forgotten, s.departed = d.forgotten.encode(), d.departed.encode()
	}
	return s
}

// fill writes the page whose number is set in page.
func (s *snapshot) fill(page *pagespb.Page, room int) {
	n := int(page.GetPage())
	page.Snapshot = s.id
	if n == 0 {
		page.Forgotten, page.Departed, page.Unknown = s.forgotten, s.departed, s.unknown
		room -= proto.Size(page)
	}
	at, p := s.starts[n], packer{room: room}
	for at.update < len(s.updates) && p.room > 0 {
		u := &s.updates[at.update]
		if at.item = p.add(u, at.item); at.item == len(u.items) {
			at = position{update: at.update + 1}
		}
	}
	page.Classes, page.Updates, page.More = p.classes, p.updates, at.update < len(s.updates)
	if page.More && n+1 == len(s.starts) {
		s.starts = append(s.starts, at)
	}
}
