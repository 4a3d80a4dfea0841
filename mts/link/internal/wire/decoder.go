package wire

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/mts"
)

// maxSeq keeps arithmetic on numbers from a peer clear of overflow.
const maxSeq = 1 << 62

// Decoder reads the batches of one direction of a connection, in order.
type Decoder struct {
	origin   string
	registry *codec.Registry
	in       mts.Inlet

	channels []*mts.Channel
	types    []*codec.Type
	tables   int
	owned    bool // the batch is never written again, so payloads may point into it

	shares, chunkedShares *window[*codec.Payload]

	chunks []byte
	total  int

	frame    mts.Frame
	messages []message
	spares   mts.Spares

	header     *mts.Header // the last
	headerText []byte
}

// message is one that has been read, and still points into its batch.
type message struct {
	t       *codec.Type
	payload []byte
	header  *mts.Header
	shared  *codec.Payload // in place of t and payload
	again   bool           // that came with an earlier message
}

// NewDecoder returns a decoder that passes what the node origin sends to in.
func NewDecoder(origin string, types *codec.Registry, in mts.Inlet) *Decoder {
	return &Decoder{origin: origin, registry: types, in: in, shares: new(window[*codec.Payload]), chunkedShares: new(window[*codec.Payload])}
}

// Decode reads one batch, which is a record without its length. It keeps no
// reference to it. After an error the connection is of no further use.
func (d *Decoder) Decode(batch []byte) (err error) {
	f := fields{rest: batch}
	for err == nil && f.next() {
		switch f.tag {
		case tagFrame:
			err = d.readFrame(f.bytes)
		case tagAck:
			err = d.readAck(f.bytes)
		case tagChannel:
			err = d.defineChannel(f.bytes)
		case tagType:
			err = d.defineType(f.bytes)
		case tagReset:
			d.channels, d.types, d.tables = nil, nil, 0
		case tagChunkTotal:
			if f.number > MaxChunked || d.total != 0 || d.owned {
				return fmt.Errorf("a chunked batch of %d bytes is out of place, or over the limit of %d", f.number, MaxChunked)
			}
			d.total = int(f.number)
		case tagForget:
			if f.number == forgetPlain {
				*d.shares = window[*codec.Payload]{}
			} else if !d.owned {
				*d.chunkedShares = window[*codec.Payload]{}
			}
		case tagChunk:
			err = d.readChunk(f.bytes)
		}
	}
	if err != nil {
		return err
	}
	return f.err()
}

func (d *Decoder) defineChannel(data []byte) error {
	ch, f := new(mts.Channel), fields{rest: data}
	for f.next() {
		switch f.tag {
		case tagFrom:
			ch.From = string(f.bytes)
		case tagIncarnation:
			ch.Incarnation = f.number
		case tagTo:
			ch.To = string(f.bytes)
		}
	}
	d.channels = append(d.channels, ch)
	return errors.Join(f.err(), d.charge(ch.From, names.MaxAgent, entrySize), d.charge(ch.To, names.MaxAgent, 0))
}

func (d *Decoder) defineType(name []byte) error {
	if err := d.charge(string(name), codec.MaxTypeName, entrySize); err != nil {
		return err
	}
	d.types = append(d.types, d.registry.ByName(string(name)))
	return nil
}

// charge checks a name that is about to enter a table.
func (d *Decoder) charge(name string, limit, extra int) error {
	if name == "" || len(name) > limit || !utf8.ValidString(name) {
		return fmt.Errorf("%.40q is not a name", name)
	}
	if d.tables += len(name) + extra; d.tables > 2*tableSize {
		return errors.New("too many names without a reset")
	}
	return nil
}

func (d *Decoder) channel(id uint64) (*mts.Channel, error) {
	if id >= uint64(len(d.channels)) {
		return nil, fmt.Errorf("channel %d was never defined", id)
	}
	return d.channels[id], nil
}

func (d *Decoder) readFrame(data []byte) (err error) {
	frame, f := &d.frame, fields{rest: data}
	*frame = mts.Frame{Origin: d.origin, Envelopes: frame.Envelopes[:0]}
	d.messages = d.messages[:0]
	var id uint64
	for err == nil && f.next() {
		switch f.tag {
		case tagMessage:
			err = d.readMessage(f.bytes)
		case tagChannelID:
			id = f.number
		case tagReceiver:
			frame.Receiver = f.number
		case tagLow:
			frame.Low = f.number
		case tagFirst:
			frame.First = f.number
		}
	}
	if err != nil {
		return err
	}
	if f.broken || frame.Low == 0 || frame.Low > frame.First || frame.First > maxSeq {
		return errMalformed
	}
	if frame.Channel, err = d.channel(id); err != nil {
		return err
	}
	d.fillEnvelopes()
	d.in.Deliver(frame)
	clear(frame.Envelopes)
	clear(d.messages)
	return nil
}

func (d *Decoder) readMessage(data []byte) error {
	if len(d.messages) == MaxMessages {
		return fmt.Errorf("a frame has more than %d messages", MaxMessages)
	}
	var m message
	var shared uint64
	f := fields{rest: data}
	for f.next() {
		switch f.tag {
		case tagTypeID:
			if f.number > uint64(len(d.types)) {
				return fmt.Errorf("type %d was never defined", f.number)
			} else if f.number > 0 {
				m.t = d.types[f.number-1]
			}
		case tagPayload:
			m.payload = f.bytes
		case tagShared:
			shared = f.number
		case tagHeader:
			if m.header = d.readHeader(f.bytes); m.header == nil {
				return errMalformed
			}
		}
	}
	if shared != 0 {
		if err := d.resolve(&m, shared); err != nil {
			return err
		}
	}
	d.messages = append(d.messages, m)
	return f.err()
}

// readHeader returns one header for a run of equal ones, and nil for a malformed one.
func (d *Decoder) readHeader(data []byte) *mts.Header {
	if d.header == nil || !bytes.Equal(data, d.headerText) {
		d.header, d.headerText = new(mts.Header), append(d.headerText[:0], data...)
		if d.header.UnmarshalBinary(data) != nil {
			d.header = nil
		}
	}
	return d.header
}

func (d *Decoder) fillEnvelopes() {
	for i := range d.messages {
		m := &d.messages[i]
		if !d.owned && m.shared == nil && len(m.payload) > codec.Small {
			m.payload = slices.Clone(m.payload)
		}
		p := codec.Encoded(m.t, m.payload)
		if m.shared != nil {
			p = *m.shared
		}
		var e *mts.Envelope
		if seq := d.frame.First + uint64(i); m.again {
			e = d.spares.ArrivedAgain(d.frame.Channel, seq, &p, m.header)
		} else {
			e = d.spares.Arrived(d.frame.Channel, seq, &p, m.header)
		}
		d.frame.Envelopes = append(d.frame.Envelopes, e)
	}
}

func (d *Decoder) readAck(data []byte) (err error) {
	var a mts.Ack
	var id uint64
	f := fields{rest: data}
	for f.next() {
		switch f.tag {
		case tagChannelID:
			id = f.number
		case tagReceiver:
			a.Receiver = f.number
		case tagHandled:
			a.Handled = f.number
		case tagTrouble:
			a.Trouble = new(mts.Trouble)
			if len(f.bytes) > MaxRecord || a.Trouble.UnmarshalBinary(f.bytes) != nil {
				return errMalformed
			}
		}
	}
	if f.broken {
		return errMalformed
	}
	if a.Channel, err = d.channel(id); err == nil {
		d.in.Acknowledged(a)
	}
	return err
}

// readChunk takes memory as the bytes arrive, whatever total was announced.
func (d *Decoder) readChunk(chunk []byte) error {
	size := len(d.chunks) + len(chunk)
	if size > d.total || d.owned {
		return errors.New("a chunk goes beyond the length of its batch")
	}
	if size > cap(d.chunks) {
		d.chunks = slices.Grow(d.chunks, min(d.total, 8*size)-len(d.chunks))
	}
	if d.chunks = append(d.chunks, chunk...); size < d.total {
		return nil
	}
	whole, batch := Decoder{origin: d.origin, registry: d.registry, in: d.in, owned: true, shares: d.chunkedShares}, d.chunks
	d.chunks, d.total = nil, 0
	return whole.Decode(batch)
}
