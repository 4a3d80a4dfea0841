package wire

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

var errMalformed = errors.New("malformed batch")

// fields steps through the fields of one protobuf message.
type fields struct {
	rest   []byte
	tag    uint64
	number uint64 // of a varint or a fixed64
	bytes  []byte // of a length-delimited field
	broken bool
}

func (f *fields) next() bool {
	if len(f.rest) == 0 {
		return false
	}
	// Most fields have a tag of one byte, and a number or a length of one.
	if rest := f.rest; len(rest) >= 2 && rest[0]|rest[1] < 0x80 {
		f.tag = uint64(rest[0])
		if n := int(rest[1]); f.tag&7 == varint {
			f.number, f.rest = uint64(n), rest[2:]
			return true
		} else if f.tag&7 == delimited && 2+n <= len(rest) {
			f.bytes, f.rest = rest[2:2+n:2+n], rest[2+n:]
			return true
		}
	}
	f.tag = f.varint()
	switch protowire.Type(f.tag & 7) {
	case protowire.VarintType:
		f.number = f.varint()
	case protowire.BytesType:
		f.bytes = f.take(f.varint())
	case protowire.Fixed64Type:
		f.number, _ = protowire.ConsumeFixed64(f.take(8))
	case protowire.Fixed32Type:
		f.take(4)
	default:
		f.broken = true
	}
	return !f.broken
}

func (f *fields) varint() uint64 {
	if len(f.rest) > 0 && f.rest[0] < 0x80 {
		v := f.rest[0]
		f.rest = f.rest[1:]
		return uint64(v)
	}
	v, n := protowire.ConsumeVarint(f.rest)
	if n < 0 {
		f.broken = true
		return 0
	}
	f.rest = f.rest[n:]
	return v
}

func (f *fields) take(n uint64) []byte {
	if n > uint64(len(f.rest)) {
		f.broken = true
		return nil
	}
	taken := f.rest[:n:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) err() error {
	if f.broken {
		return errMalformed
	}
	return nil
}
