// Package wire reads and writes the batches that links carry.
//
// The format is the Batch of package linkpb. It is written and read field by
// field, because the generated code would allocate several objects for every
// message; a test holds the two to the same bytes' meaning.
package wire

import "google.golang.org/protobuf/encoding/protowire"

// Version is that of everything that crosses a link.
const Version = 1

const (
	// Large is the size from which a message must be sent in chunks.
	Large = 64 << 10
	// MaxRecord is the longest batch that is not sent in chunks.
	MaxRecord = 512 << 10
	// MaxChunked is the longest that is.
	MaxChunked = 1 << 30
	// MaxMessages is the most messages in one frame.
	MaxMessages = 1 << 16
	// PrefixSize is the length of the length that begins a record.
	PrefixSize = 4

	batchSize = 64 << 10 // from which a new batch begins
	// A connection's tables start afresh when their names, and entrySize for
	// each, come to tableSize. A reader allows twice that.
	tableSize = 32 << 20
	entrySize = 96
)

// Protobuf's wire types.
const varint, fixed64, delimited = 0, 1, 2

// The tags of linkpb's fields: number<<3 | wire type.
const (
	tagReset      = 1<<3 | varint
	tagChannel    = 2<<3 | delimited
	tagType       = 3<<3 | delimited
	tagFrame      = 4<<3 | delimited
	tagAck        = 5<<3 | delimited
	tagChunk      = 6<<3 | delimited
	tagChunkTotal = 7<<3 | varint
	tagForget     = 8<<3 | varint

	tagFrom        = 1<<3 | delimited
	tagIncarnation = 2<<3 | fixed64
	tagTo          = 3<<3 | delimited

	tagChannelID = 1<<3 | varint
	tagReceiver  = 2<<3 | fixed64
	tagLow       = 3<<3 | varint
	tagFirst     = 4<<3 | varint
	tagMessage   = 5<<3 | delimited
	tagHandled   = 3<<3 | varint
	tagTrouble   = 4<<3 | delimited

	tagTypeID  = 1<<3 | varint
	tagPayload = 2<<3 | delimited
	tagHeader  = 3<<3 | delimited
	tagShared  = 4<<3 | varint
)

func appendVarint(b []byte, tag byte, v uint64) []byte {
	if v < 0x80 {
		return append(b, tag, byte(v))
	}
	return protowire.AppendVarint(append(b, tag), v)
}

func appendBytes(b []byte, tag byte, v []byte) []byte {
	return append(appendVarint(b, tag, uint64(len(v))), v...)
}
