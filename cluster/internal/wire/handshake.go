package wire

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/proto/gossippb"
)

// A stream begins:
//
//	caller    magic, Hello
//	answerer  magic, Hello
//	caller    sealed: Introduction
//	answerer  sealed: Introduction; or an empty frame if it could not unseal that
//
// The caller proves its key first, so that dialling a node yields no name,
// and nothing to test guesses of the secret against.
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
	// ErrSecret is one cause of ErrRefused.
	ErrSecret = fmt.Errorf("%w: its secret differs from this node's, or only one of them has a secret", ErrRefused)
)

// call is the caller's half of the handshake. An empty society matches any; the
// answerer's is returned.
func call(conn net.Conn, society string, k *keys, purpose Purpose) (*Stream, string, error) {
	ours := newHello()
	if err := writeHello(conn, ours); err != nil {
		return nil, "", err
	}
	theirs, err := readHello(conn)
	if err != nil {
		return nil, "", err
	}
	if err := compatible(theirs); err != nil {
		return nil, "", err
	}
	s := newStream(conn, k.streams[0], ours.GetNonce(), theirs.GetNonce())
	if err := s.SendProto(&gossippb.Introduction{Society: society, Purpose: uint32(purpose)}); err != nil {
		return nil, "", err
	}
	peer, err := s.receiveIntroduction(k)
	if err != nil {
		return nil, "", err
	}
	if names.CheckNode(peer.GetSociety()) != nil {
		return nil, "", errNotGossip
	}
	s.Peer = peer.GetId()
	return s, peer.GetSociety(), sameSociety(society, peer.GetSociety())
}

// answer is the other half.
func (p *Port) answer(conn net.Conn) (*Stream, Purpose, error) {
	theirs, err := readHello(conn)
	if err != nil {
		return nil, 0, err
	}
	ours := newHello()
	if err := writeHello(conn, ours); err != nil {
		return nil, 0, err
	}
	if err := compatible(theirs); err != nil {
		return nil, 0, err
	}
	k := p.keys()
	s := newStream(conn, k.streams[0], ours.GetNonce(), theirs.GetNonce())
	peer, err := s.receiveIntroduction(k)
	if errors.Is(err, ErrSecret) {
		_, _ = conn.Write(make([]byte, 4)) // a courtesy: the stream ends either way
	}
	if err != nil {
		return nil, 0, err
	}
	if err := sameSociety(p.cfg.Society, peer.GetSociety()); err != nil {
		_ = s.SendProto(&gossippb.Introduction{Society: p.cfg.Society}) // likewise
		return nil, 0, err
	}
	return s, Purpose(peer.GetPurpose()), s.SendProto(&gossippb.Introduction{Society: p.cfg.Society, Id: p.cfg.ID})
}

// receiveIntroduction reads the first frame, which settles the key of all that follow it.
func (s *Stream) receiveIntroduction(k *keys) (*gossippb.Introduction, error) {
	sealed, err := readFrame(s.Conn, maxShortFrame)
	if err != nil {
		return nil, err
	}
	plain, key := unseal(k.streams, sealed, s.in.next())
	if key == nil {
		return nil, ErrSecret
	}
	s.in.key = key
	peer := new(gossippb.Introduction)
	if proto.Unmarshal(plain, peer) != nil || peer.GetPurpose() > math.MaxUint8 {
		return nil, errNotGossip
	}
	return peer, nil
}

func compatible(theirs *gossippb.Hello) error {
	switch {
	case theirs.GetVersion() != Version:
		return fmt.Errorf("%w: it speaks gossip version %d, and this node version %d", ErrRefused, theirs.GetVersion(), Version)
	case len(theirs.GetNonce()) != nonceSize:
		return errNotGossip
	}
	return nil
}

func sameSociety(ours, theirs string) error {
	if ours != theirs && ours != "" && theirs != "" {
		return fmt.Errorf("%w: it belongs to society %.64q, and this node to %q", ErrRefused, theirs, ours)
	}
	return nil
}

func newHello() *gossippb.Hello {
	nonce := make([]byte, nonceSize)
	_, _ = rand.Read(nonce) // never fails
	return &gossippb.Hello{Version: Version, Nonce: nonce}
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
