package wire

import "encoding/binary"

// memberlist believes what it reads. A state header of a few bytes makes it
// allocate a million entries, over 100 MB, or 20 MiB of user state, and a
// compressed message may swell to 40 MiB, level upon level. Anyone can derive
// the key of a society that has no secret, so the functions here pass only the
// shapes that Rove's own use of memberlist produces, with every promised byte
// present.

// memberlist's message types.
const (
	pingMsg         = 0
	indirectPingMsg = 1
	ackMsg          = 2
	suspectMsg      = 3
	aliveMsg        = 4
	deadMsg         = 5
	pushPullMsg     = 6
	compoundMsg     = 7
	nackMsg         = 11
	checksumMsg     = 12
	errorMsg        = 13
)

// minNodeState is less than the field names of one node's state take.
const minNodeState = 32

// inspectPacket reports whether a packet is safe for memberlist. It calls ping,
// if that is not nil, with the sequence number of each ping inside.
func inspectPacket(b []byte, ping func(seq uint32)) bool {
	if len(b) >= 5 && b[0] == checksumMsg {
		b = b[5:]
	}
	if len(b) < 2 || b[0] != compoundMsg {
		return inspectPart(b, ping)
	}
	count := int(b[1])
	if len(b) < 2+2*count {
		return false
	}
	sizes, rest := b[2:2+2*count], b[2+2*count:]
	for i := range count {
		size := int(binary.BigEndian.Uint16(sizes[2*i:]))
		if size > len(rest) {
			return false
		}
		part := rest[:size]
		rest = rest[size:]
		if !inspectPart(part, ping) {
			return false
		}
	}
	return true
}

func inspectPart(b []byte, ping func(seq uint32)) bool {
	if len(b) == 0 {
		return false
	}
	switch b[0] {
	case pingMsg, indirectPingMsg, ackMsg, suspectMsg, aliveMsg, deadMsg, nackMsg:
		r := packReader{rest: b[1:]}
		r.record(func(field []byte, n uint64) {
			if ping != nil && b[0] == pingMsg && string(field) == "SeqNo" {
				ping(uint32(n))
			}
		})
		return r.done()
	}
	return false
}

// inspectFrame reports whether a stream's frame is safe for memberlist.
func inspectFrame(b []byte) bool {
	if len(b) == 0 {
		return false
	}
	r := packReader{rest: b[1:]}
	switch b[0] {
	case pingMsg, ackMsg, errorMsg:
		r.record(nil)
	case pushPullMsg:
		var nodes uint64
		r.record(func(field []byte, n uint64) {
			switch name := string(field); {
			case name == "Nodes":
				nodes = n
			case name == "Join", name == "UserStateLen" && n == 0:
			default:
				r.bad = true
			}
		})
		if nodes > uint64(len(r.rest)/minNodeState) {
			return false
		}
		for range nodes {
			r.record(nil)
		}
	default:
		return false
	}
	return r.done()
}

// packReader walks the part of MessagePack that memberlist writes: small maps
// from names to unsigned numbers, booleans, strings and nil.
type packReader struct {
	rest []byte
	bad  bool
}

func (r *packReader) done() bool { return !r.bad && len(r.rest) == 0 }

// record reads a map, and shows visit each field with its value if that is a
// number, or else 0.
func (r *packReader) record(visit func(field []byte, n uint64)) {
	tag := r.number(1)
	r.bad = r.bad || tag&0xf0 != 0x80
	for range tag & 0x0f {
		field, _ := r.scalar()
		_, n := r.scalar()
		if r.bad = r.bad || len(field) == 0; !r.bad && visit != nil {
			visit(field, n)
		}
	}
}

func (r *packReader) scalar() (text []byte, n uint64) {
	switch tag := r.number(1); {
	case tag < 0x80: // a small number
		return nil, tag
	case tag&0xe0 == 0xa0: // a short string
		return r.take(tag & 0x1f), 0
	case tag == 0xc0, tag == 0xc2, tag == 0xc3: // nil, false, true
	case tag >= 0xcc && tag <= 0xce: // unsigned, of 1, 2 or 4 bytes
		return nil, r.number(1 << (tag - 0xcc))
	case tag == 0xd1, tag == 0xd2: // signed, of 2 or 4 bytes
		return nil, r.number(1 << (tag - 0xd0))
	case tag == 0xda: // a string of up to 64 KiB
		return r.take(r.number(2)), 0
	default:
		r.bad = true
	}
	return nil, 0
}

func (r *packReader) number(size uint64) (n uint64) {
	for _, b := range r.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *packReader) take(size uint64) []byte {
	if r.bad = r.bad || size > uint64(len(r.rest)); r.bad {
		return nil
	}
	taken := r.rest[:size]
	r.rest = r.rest[size:]
	return taken
}

// ackPacket is memberlist's answer to the ping with this sequence number.
func ackPacket(seq uint32) []byte {
	return binary.BigEndian.AppendUint32(append([]byte{ackMsg}, "\x81\xa5SeqNo\xce"...), seq)
}
