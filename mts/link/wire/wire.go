// Package wire turns frames and acknowledgements into bytes and back, for a link that
// has no connections. One that has them needs only package stream.
//
// Each encoding stands alone, so a link may lose, repeat and reorder them. They
// are neither signed nor encrypted, and do not name their node or its society.
package wire

import (
	"errors"
	"fmt"

	"github.com/rove-agents/rove/internal/linking"
	"github.com/rove-agents/rove/mts"
	format "github.com/rove-agents/rove/mts/link/internal/wire"
)

// EncodeFrame returns a frame's bytes, and keeps nothing of it.
func EncodeFrame(f *mts.Frame) []byte { return append(format.Whole(f), format.Version) }

// EncodeAck returns an acknowledgement's bytes.
func EncodeAck(a mts.Ack) []byte {
	var e format.Encoder
	e.Ack(a)
	return append(e.Take(make([]byte, 0, 128))[format.PrefixSize:], format.Version)
}

// Decode passes to in what the node origin has encoded, and keeps no reference to
// data. It fails on bytes that are malformed or of another version, though it may
// have passed on the messages before the fault.
func Decode(env mts.Env, origin string, data []byte, in mts.Inlet) error {
	if len(data) == 0 {
		return errors.New("there is nothing to decode")
	}
	// The version comes last, where adding it seldom copies a large batch.
	batch, version := data[:len(data)-1], data[len(data)-1]
	if version != format.Version {
		return fmt.Errorf("link version %d is not known to a node with version %d; upgrade the older one", version, format.Version)
	}
	return format.NewDecoder(origin, linking.Types(env.Joint), in).Decode(batch)
}
