package wire

import (
	"encoding/binary"
	"slices"

	"github.com/rove-agents/rove/mts"
)

// Whole returns a frame of any size as a batch with tables of its own, to be
// sent by [AppendChunk] or over a link that has no connections.
func Whole(f *mts.Frame) []byte { return whole(f, nil) }

func whole(f *mts.Frame, shares *written) []byte {
	e, size := Encoder{unsplit: true, shares: shares}, 128+len(f.Channel.From)+len(f.Channel.To)
	for _, env := range f.Envelopes {
		if e.known(env).number == 0 {
			size += env.Size()
		}
	}
	e.buf = make([]byte, 0, size)
	if len(f.Envelopes) == 0 {
		e.Frame(f)
	}
	part := *f
	for part.Envelopes = range slices.Chunk(f.Envelopes, MaxMessages) {
		e.Frame(&part)
		e.closeFrame()
	}
	return e.Take(nil)[PrefixSize:]
}

// AppendChunk appends a record with up to size bytes of batch from offset on, and
// returns where the next piece begins.
func AppendChunk(buf, batch []byte, offset, size int) ([]byte, int) {
	start, end := len(buf)+PrefixSize, min(len(batch), offset+size)
	buf = append(buf, 0, 0, 0, 0)
	if offset == 0 {
		buf = appendVarint(buf, tagChunkTotal, uint64(len(batch)))
	}
	buf = appendBytes(buf, tagChunk, batch[offset:end])
	binary.BigEndian.PutUint32(buf[start-PrefixSize:], uint32(len(buf)-start))
	return buf, end
}

// Bulk makes the chunked batches of one direction of a connection, each of which
// must be sent whole before the next is made. The zero value is ready.
type Bulk struct{ shares written }

// Whole is like the function [Whole], but leaves out payloads that the reader has.
func (b *Bulk) Whole(f *mts.Frame) []byte { return whole(f, &b.shares) }

// Idle is called now and then between batches. It may append a record that lets
// the reader free what it remembers.
func (b *Bulk) Idle(buf []byte) []byte {
	if b.shares.forget() {
		return append(buf, 0, 0, 0, 2, tagForget, forgetChunked)
	}
	return buf
}
