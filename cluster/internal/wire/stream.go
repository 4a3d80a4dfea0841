package wire

import (
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"google.golang.org/protobuf/proto"
)

// MaxFrame is the most that one frame carries: a message of 4 MiB and its
// addresses.
const MaxFrame = 4<<20 + 1024

// maxShortFrame bounds frames from a peer that has not yet proved its key.
const maxShortFrame = 1024

var errUnsealed = errors.New("a frame was not sealed with this society's key")

// Stream carries sealed frames. One that is altered, replayed or out of order
// fails Receive. The embedded connection is there for deadlines and Close.
type Stream struct {
	net.Conn
	// Peer is the id of the run that answered; empty on the answering side.
	Peer string

	in, out sequence
}

// sequence binds a frame to its stream, direction and position.
type sequence struct {
	key    cipher.AEAD
	nonces []byte // the sender's, then the receiver's
	count  uint64
}

func (s *sequence) next() []byte {
	s.count++
	return binary.BigEndian.AppendUint64(slices.Clip(s.nonces), s.count)
}

func newStream(conn net.Conn, key cipher.AEAD, ours, theirs []byte) *Stream {
	return &Stream{
		Conn: conn,
		in:   sequence{key: key, nonces: slices.Concat(theirs, ours)},
		out:  sequence{key: key, nonces: slices.Concat(ours, theirs)},
	}
}

// Send writes one frame. Success means that the network has taken it.
func (s *Stream) Send(payload []byte) error {
	if len(payload) > MaxFrame {
		return fmt.Errorf("a frame of %d bytes is over the limit of %d", len(payload), MaxFrame)
	}
	size := len(payload) + sealOverhead
	frame := binary.BigEndian.AppendUint32(make([]byte, 0, 4+size), uint32(size))
	_, err := s.Write(s.out.key.Seal(frame, nil, payload, s.out.next()))
	return err
}

// Receive returns the next frame, which the caller may keep.
func (s *Stream) Receive() ([]byte, error) {
	sealed, err := readFrame(s.Conn, MaxFrame+sealOverhead)
	if err != nil {
		return nil, err
	}
	payload, err := s.in.key.Open(sealed[:0], nil, sealed, s.in.next())
	if err != nil {
		return nil, errUnsealed
	}
	return payload, nil
}

// SendProto sends m as one frame.
func (s *Stream) SendProto(m proto.Message) error {
	payload, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	return s.Send(payload)
}

// ReceiveProto decodes the next frame into m.
func (s *Stream) ReceiveProto(m proto.Message) error {
	payload, err := s.Receive()
	if err != nil {
		return err
	}
	return proto.Unmarshal(payload, m)
}

// readFrame takes memory as bytes arrive, not as the length promises.
func readFrame(r io.Reader, limit int) ([]byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	claimed := binary.BigEndian.Uint32(header[:])
	if int64(claimed) > int64(limit) {
		return nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", claimed, limit)
	}
	var frame []byte
	for size := int(claimed); len(frame) < size; {
		have := len(frame)
		step := min(size-have, max(have, 16<<10))
		frame = slices.Grow(frame, step)[:have+step]
		if _, err := io.ReadFull(r, frame[have:]); err != nil {
			return nil, fmt.Errorf("a frame broke off: %w", err)
		}
	}
	return frame, nil
}
