package whitepages

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/proto/pagespb"
)

// format is the first byte of every message.
const format = 1

// lastTime bounds the times in a message, so that adding to one cannot wrap round.
const lastTime = 1 << 62

// Receive takes in a message that the directory on node from has sent. An
// error, which wraps [ErrFormat] or [ErrMalformed], means that no set was
// changed. The directory keeps no reference to msg.
func (d *Directory) Receive(from string, msg []byte) error {
	m, err := decode(msg)
	if err == nil {
		err = d.dispatch(from, m)
	}
	if err != nil {
		return fmt.Errorf("receive from %s: %w", from, err)
	}
	return nil
}

// incoming is a message with its updates checked and converted.
type incoming struct {
	*pagespb.Message
	updates []update
	bytes   int
}

func (d *Directory) dispatch(from string, m incoming) error {
	d.mu.Lock()
	defer d.unlock()
	if d.closed || from == d.node {
		return nil
	}
	switch body := m.GetBody().(type) {
	case *pagespb.Message_Push:
		d.onPush(from, m.updates, body.Push.GetForgotten())
	case *pagespb.Message_Probe:
		d.onProbe(from, body.Probe)
	case *pagespb.Message_Pull:
		d.onPull(from, m.GetRun(), body.Pull)
	case *pagespb.Message_Page:
		return d.onPage(from, m)
	case *pagespb.Message_Offer:
		d.onOffer(from, m.GetRun(), body.Offer)
	case *pagespb.Message_Ack:
		d.onAck(from, body.Ack)
	case *pagespb.Message_Notes:
		for _, n := range body.Notes.GetNotes() {
			d.onNote(from, m.GetRun(), n)
		}
	default:
		return fmt.Errorf("%w: it has no body that this build knows", ErrMalformed)
	}
	return nil
}

func encode(m *pagespb.Message) []byte {
	// These messages have no required fields and no text that is validated, so
	// marshalling cannot fail.
	msg, _ := proto.MarshalOptions{}.MarshalAppend([]byte{format}, m)
	return msg
}

func decode(msg []byte) (incoming, error) {
	m := incoming{Message: new(pagespb.Message), bytes: len(msg)}
	switch {
	case len(msg) == 0 || len(msg) > maxMessageBytes:
		return m, fmt.Errorf("%w: %d bytes is not between 1 and %d", ErrMalformed, len(msg), maxMessageBytes)
	case msg[0] > format:
		return m, fmt.Errorf("%w: format %d is newer than this build's %d; upgrade this node", ErrFormat, msg[0], format)
	case msg[0] < format:
		return m, fmt.Errorf("%w: format %d", ErrFormat, msg[0])
	}
	err := proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(msg[1:], m.Message)
	if push := m.GetPush(); err == nil && push != nil {
		m.updates, err = decodeUpdates(push.GetClasses(), push.GetUpdates())
		err = errors.Join(err, checkLedgers(&pagespb.Ledger{Endings: push.GetForgotten()}))
	}
	if page := m.GetPage(); err == nil && page != nil {
		m.updates, err = decodeUpdates(page.GetClasses(), page.GetUpdates())
		err = errors.Join(err, checkLedgers(page.GetForgotten(), page.GetDeparted()))
	}
	if err != nil {
		return m, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return m, nil
}

func checkLedgers(ledgers ...*pagespb.Ledger) error {
	for _, l := range ledgers {
		if l.GetHorizon() > lastTime || len(l.GetEndings()) > keptEndings {
			return errors.New("a ledger is out of bounds")
		}
		for _, e := range l.GetEndings() {
			if e.GetAt() > lastTime || e.GetStamp().GetVersion() == 0 {
				return errors.New("an ending has no valid time or version")
			}
		}
	}
	return nil
}

func (s stamp) encode() *pagespb.Stamp {
	return &pagespb.Stamp{Node: s.node, Run: s.run, Version: s.version}
}

func decodeStamp(s *pagespb.Stamp) stamp { return stamp{s.GetNode(), s.GetRun(), s.GetVersion()} }
