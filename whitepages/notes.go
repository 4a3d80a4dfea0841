package whitepages

import "github.com/rove-agents/rove/proto/pagespb"

// postbox gathers the notes between claimants and arbiters into one message for
// each receiver.
type postbox struct {
	postAlarm alarm
	// bundles is in the order of first use; bundleOf holds each node's last.
	bundles  []*bundle
	bundleOf map[string]*bundle
	// postNow says that the present call wrote a note that should not wait.
	postNow bool
	// batching says that the notes of the present call may wait for company.
	batching bool
}

type bundle struct {
	to    string
	notes []*pagespb.Note
	bytes int
}

// tell sends a note, to this node as to any other.
func (d *Directory) tell(to string, n *pagespb.Note) {
	if to == d.node {
		d.soon(func() { d.onNote(d.node, d.run, n) })
		return
	}
	b := d.bundleOf[to]
	if b == nil || b.bytes > pushBytes {
		b = &bundle{to: to}
		put(&d.bundleOf, to, b)
		d.bundles = append(d.bundles, b)
	}
	b.notes = append(b.notes, n)
	b.bytes += changeBytes + len(n.GetName()) + len(n.GetHolder())
	d.postNow = d.postNow || !d.batching
}

func (d *Directory) postUnlessBatching() {
	if d.postNow {
		d.post()
	} else if len(d.bundles) > 0 && d.postAlarm.timer == nil {
		d.arm(&d.postAlarm, batchDelay, (*Directory).post)
	}
	d.postNow, d.batching = false, false
}

func (d *Directory) post() {
	for _, b := range d.bundles {
		d.send(&pagespb.Message{Body: &pagespb.Message_Notes{Notes: &pagespb.Notes{Notes: b.notes}}}, b.to)
	}
	d.bundles = nil
	clear(d.bundleOf)
}

func (d *Directory) onNote(from string, run uint64, n *pagespb.Note) {
	r := request{name: n.GetName(), id: n.GetId(), by: stamp{from, run, n.GetVersion()}}
	switch n.GetStep() {
	case pagespb.Note_STEP_ASK:
		d.judge(r)
	case pagespb.Note_STEP_HOLD:
		d.onHold(r)
	case pagespb.Note_STEP_END:
		d.onEnd(r)
	case pagespb.Note_STEP_GRANT, pagespb.Note_STEP_GRANT_IN_DOUBT, pagespb.Note_STEP_REFUSE:
		d.onVerdict(from, n)
	case pagespb.Note_STEP_QUERY:
		d.onQuery(from, n)
	case pagespb.Note_STEP_UNSPECIFIED:
	}
}
