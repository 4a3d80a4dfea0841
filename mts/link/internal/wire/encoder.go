package wire

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/mts"
)

// Encoder writes the records of one direction of a connection into a buffer.
// The zero value is ready. It is not safe for concurrent use.
type Encoder struct {
	// BatchSize, if set, is where a batch is ended in place of 64 KiB. It must not be
	// over half of [MaxRecord].
	BatchSize int

	buf      []byte
	record   int // where the open record's batch begins, or 0
	unsplit  bool
	channels map[*mts.Channel]uint64
	numbered []*mts.Channel
	types    map[*codec.Type]uint64
	tables   int // their size
	shares   *written

	// The last frame stays open, so that the next can extend it.
	frame    int // where its fields begin, or 0
	channel  *mts.Channel
	receiver uint64
	next     uint64

	lastType        *codec.Type
	lastTypeID      uint64
	lastHeader      *mts.Header // which header has encoded
	payload, header []byte      // scratch
}

// Len returns the bytes that wait to be taken.
func (e *Encoder) Len() int { return len(e.buf) }

// Take returns the records so far, and goes on in spare.
func (e *Encoder) Take(spare []byte) []byte {
	e.closeRecord()
	records := e.buf
	e.buf = spare[:0]
	return records
}

// Heartbeat makes sure that there is a record to take, if only an empty one.
func (e *Encoder) Heartbeat() {
	if e.openRecord(); e.shares != nil && e.shares.forget() {
		e.closeFrame()
		e.buf = append(e.buf, tagForget, forgetPlain)
	}
}

// Reset starts both sides' tables afresh, which frees those of closed channels.
func (e *Encoder) Reset() {
	if e.tables > 0 {
		e.closeRecord()
		e.channels, e.numbered, e.types, e.tables, e.lastType = nil, nil, nil, 0, nil
		e.openRecord()
		e.buf = append(e.buf, tagReset, 1)
	}
}

// Frame adds a frame up to its first message whose encoding is [Large], and
// returns how many messages that is. The rest must go by [Whole].
func (e *Encoder) Frame(f *mts.Frame) int {
	if len(f.Envelopes) == 0 {
		e.openFrame(f, f.First)
		e.closeFrame()
	}
	for i, env := range f.Envelopes {
		if env.Size() >= Large && !e.unsplit {
			return i
		}
		t, payload := codec.Unseal(&env.Payload).Type, []byte(nil)
		known := e.known(env)
		if known.number != 0 {
			t = known.t
		} else if t != nil {
			t, payload = codec.Unseal(&env.Payload).Encode(&e.payload)
		}
		if h := env.Header(); h != e.lastHeader {
			if e.header, e.lastHeader = e.header[:0], h; !h.Empty() {
				e.header, _ = h.AppendBinary(e.header) // it makes its texts valid, and so cannot fail
			}
		}
		if len(payload)+len(e.header) >= Large && !e.unsplit { // its size was only that in memory
			e.payload, e.header, e.lastHeader = nil, nil, nil
			return i
		}
		if e.frame == 0 || e.channel != f.Channel || e.receiver != f.Receiver || e.next != env.Seq ||
			e.full() || t != e.lastType && t != nil && e.types[t] == 0 {
			e.prepare()
			e.typeID(t)
			e.openFrame(f, env.Seq)
		}
		if known.number == 0 && env.Share() != nil && e.shares != nil {
			known.number = e.shares.define(env.Share(), t, len(payload))
		}
		e.message(e.typeID(t), payload, known.number)
		e.next++
	}
	return len(f.Envelopes)
}

// known returns the zero reference unless the reader has the payload of env.
func (e *Encoder) known(env *mts.Envelope) reference {
	if env.Share() == nil || e.shares == nil && e.unsplit {
		return reference{}
	}
	if e.shares == nil {
		e.shares = new(written)
	}
	e.shares.used = true
	return e.shares.known[env.Share()]
}

func (e *Encoder) message(typeID uint64, payload []byte, shared uint64) {
	size := 1 + protowire.SizeVarint(typeID) + 1 + protowire.SizeBytes(len(payload))
	if len(e.header) > 0 {
		size += 1 + protowire.SizeBytes(len(e.header))
	}
	if shared != 0 {
		size += 1 + protowire.SizeVarint(shared)
	}
	b := appendVarint(e.buf, tagMessage, uint64(size))
	b = appendVarint(b, tagTypeID, typeID)
	b = appendBytes(b, tagPayload, payload)
	if len(e.header) > 0 {
		b = appendBytes(b, tagHeader, e.header)
	}
	if shared != 0 {
		b = appendVarint(b, tagShared, shared)
	}
	e.buf = b
}

// Ack adds an acknowledgement.
func (e *Encoder) Ack(a mts.Ack) {
	e.prepare()
	id := e.channelID(a.Channel)
	b := appendVarint(e.header[:0], tagChannelID, id)
	b = protowire.AppendFixed64(append(b, tagReceiver), a.Receiver)
	b = appendVarint(b, tagHandled, a.Handled)
	if a.Trouble != nil {
		trouble, _ := a.Trouble.AppendBinary(nil) // as for a header
		b = appendBytes(b, tagTrouble, trouble)
	}
	e.header, e.lastHeader, e.buf = b, nil, appendBytes(e.buf, tagAck, b)
}

func (e *Encoder) full() bool {
	limit := e.BatchSize
	if limit == 0 {
		limit = batchSize
	}
	return len(e.buf)-e.record >= limit && !e.unsplit
}

// prepare makes the buffer ready for a field of the batch.
func (e *Encoder) prepare() {
	e.closeFrame()
	if e.tables > tableSize {
		e.Reset()
	} else if e.full() {
		e.closeRecord()
	}
	e.openRecord()
}

func (e *Encoder) openRecord() {
	if e.record == 0 {
		e.buf = append(e.buf, 0, 0, 0, 0)
		e.record = len(e.buf)
	}
}

func (e *Encoder) closeRecord() {
	if e.closeFrame(); e.record != 0 {
		binary.BigEndian.PutUint32(e.buf[e.record-PrefixSize:], uint32(len(e.buf)-e.record))
		e.record = 0
	}
}

// lengthSize is the width of a frame's length, which is filled in afterwards
// as a varint with leading zeros.
const lengthSize = 5

func (e *Encoder) openFrame(f *mts.Frame, first uint64) {
	if len(f.Envelopes) == 0 {
		e.prepare()
	}
	id := e.channelID(f.Channel)
	b := e.buf
	b = append(b, tagFrame, 0, 0, 0, 0, 0)
	e.frame, e.channel, e.receiver, e.next = len(b), f.Channel, f.Receiver, first
	b = appendVarint(b, tagChannelID, id)
	b = protowire.AppendFixed64(append(b, tagReceiver), f.Receiver)
	b = appendVarint(b, tagLow, f.Low)
	e.buf = appendVarint(b, tagFirst, first)
}

func (e *Encoder) closeFrame() {
	if e.frame == 0 {
		return
	}
	n, b := len(e.buf)-e.frame, e.buf[e.frame-lengthSize:e.frame]
	b[0], b[1], b[2], b[3], b[4] = byte(n)|0x80, byte(n>>7)|0x80, byte(n>>14)|0x80, byte(n>>21)|0x80, byte(n>>28)
	e.frame, e.channel = 0, nil
}

func (e *Encoder) channelID(ch *mts.Channel) uint64 {
	if id := int(ch.Hint.Load()); id < len(e.numbered) && e.numbered[id] == ch {
		return uint64(id)
	}
	id, ok := e.channels[ch]
	if !ok {
		if e.channels == nil {
			e.channels = map[*mts.Channel]uint64{}
		}
		id = uint64(len(e.channels))
		e.channels[ch], e.numbered = id, append(e.numbered, ch)
		e.tables += entrySize + len(ch.From) + len(ch.To)
		b := appendVarint(e.buf, tagChannel, uint64(11+protowire.SizeBytes(len(ch.From))+protowire.SizeBytes(len(ch.To))))
		b = protowire.AppendString(append(b, tagFrom), ch.From)
		b = protowire.AppendFixed64(append(b, tagIncarnation), ch.Incarnation)
		e.buf = protowire.AppendString(append(b, tagTo), ch.To)
	}
	ch.Hint.Store(uint32(id))
	return id
}

func (e *Encoder) typeID(t *codec.Type) uint64 {
	if t == nil {
		return 0
	}
	if t != e.lastType {
		if e.lastType, e.lastTypeID = t, e.types[t]; e.lastTypeID == 0 {
			if e.types == nil {
				e.types = map[*codec.Type]uint64{}
			}
			e.lastTypeID = uint64(len(e.types) + 1)
			e.types[t] = e.lastTypeID
			e.tables += entrySize + len(t.Name)
			e.buf = protowire.AppendString(append(e.buf, tagType), t.Name)
		}
	}
	return e.lastTypeID
}
