package wire

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/proto/gossippb"
)

// A stream begins:
//
//	caller    magic, Hello
//	answerer  magic, Hello
//	caller    sealed: its Purpose
//	answerer  sealed: its id; or an empty frame if it could not unseal that
//
// The caller proves its key first, so that dialling a node yields nothing to
// test guesses of the secret against.
const (
	magic     = "ROVEGOSP"
	nonceSize = 16
)

// Purpose says which part of a node a stream or packet is for.
type Purpose byte

// The purposes.
const (
	ForNothing    Purpose = iota // the handshake is all that the caller wants
	ForMemberlist                // probes and memberlist's state
	ForMeeting                   // greetings and profiles
	ForMessages                  // the layers above membership
)

// ErrRefused marks the errors of a handshake between two nodes that cannot be
// in one society.
var ErrRefused = errors.New("refused")

var (
	errNotGossip = errors.New("it is not the gossip port of a Rove node")
	errSecret    = fmt.Errorf("%w: its secret differs from this node's, or only one of them has a secret", ErrRefused)
)

// call is the caller's half of the handshake. An empty society matches any; the
// answerer's is returned.
func call(conn net.Conn, society, secret string, purpose Purpose) (*Stream, string, error) {
	ours := newHello(society)
	if err := writeHello(conn, ours); err != nil {
		return nil, "", err
	}
	theirs, err := readHello(conn)
	if err != nil {
		return nil, "", err
	}
	if err := compatible(ours, theirs); err != nil {
		return nil, "", err
	}
	if names.CheckNode(theirs.GetSociety()) != nil {
		return nil, "", errNotGossip
	}
	key, err := newKey(theirs.GetSociety(), secret)
	if err != nil {
		return nil, "", err
	}
	s := newStream(conn, key, ours.GetNonce(), theirs.GetNonce())
	if err := s.Send([]byte{byte(purpose)}); err != nil {
		return nil, "", err
	}
	id, err := s.receive(maxShortFrame)
	if errors.Is(err, errUnsealed) {
		err = errSecret
	}
	s.Peer = string(id)
	return s, theirs.GetSociety(), err
}

// answer is the other half.
func (p *Port) answer(conn net.Conn) (*Stream, Purpose, error) {
	theirs, err := readHello(conn)
	if err != nil {
		return nil, 0, err
	}
	ours := newHello(p.cfg.Society)
	if err := writeHello(conn, ours); err != nil {
		return nil, 0, err
	}
	if err := compatible(ours, theirs); err != nil {
		return nil, 0, err
	}
	s := newStream(conn, p.key, ours.GetNonce(), theirs.GetNonce())
	purpose, err := s.receive(maxShortFrame)
	switch {
	case errors.Is(err, errUnsealed):
		_, _ = conn.Write(make([]byte, 4)) // a courtesy: the stream ends either way
		return nil, 0, errSecret
	case err != nil:
		return nil, 0, err
	case len(purpose) != 1:
		return nil, 0, errNotGossip
	}
	return s, Purpose(purpose[0]), s.Send([]byte(p.cfg.ID))
}

func compatible(ours, theirs *gossippb.Hello) error {
	switch a, b := ours.GetSociety(), theirs.GetSociety(); {
	case theirs.GetVersion() != ours.GetVersion():
		return fmt.Errorf("%w: it speaks gossip version %d, and this node version %d", ErrRefused, theirs.GetVersion(), ours.GetVersion())
	case a != b && a != "" && b != "":
		return fmt.Errorf("%w: it belongs to society %.64q, and this node to %q", ErrRefused, b, a)
	case len(theirs.GetNonce()) != nonceSize:
		return errNotGossip
	}
	return nil
}

func newHello(society string) *gossippb.Hello {
	nonce := make([]byte, nonceSize)
	_, _ = rand.Read(nonce) // never fails
	return &gossippb.Hello{Version: Version, Society: society, Nonce: nonce}
}

func writeHello(w io.Writer, h *gossippb.Hello) error {
	body, err := proto.Marshal(h)
	if err != nil {
		return err
	}
	_, err = w.Write(append(binary.BigEndian.AppendUint32([]byte(magic), uint32(len(body))), body...))
	return err
}

func readHello(r io.Reader) (*gossippb.Hello, error) {
	var start [len(magic)]byte
	if _, err := io.ReadFull(r, start[:]); err != nil {
		return nil, fmt.Errorf("it did not answer as a gossip port does: %w", err)
	}
	if string(start[:]) != magic {
		return nil, errNotGossip
	}
	body, err := readFrame(r, maxShortFrame)
	if err != nil {
		return nil, err
	}
	h := new(gossippb.Hello)
	if proto.Unmarshal(body, h) != nil {
		return nil, errNotGossip
	}
	return h, nil
}
