package stream

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/mts/link/wire"
	"github.com/rove-agents/rove/proto/linkpb"
)

const (
	handshakeTimeout = 5 * time.Second
	maxHello         = 4 << 10
)

// handshake returns the other side's hello, or closes the socket. The dialler
// gives the node that it expects, and the listener "".
func (l *link) handshake(socket net.Conn, expected string) (*linkpb.Hello, error) {
	stop := context.AfterFunc(l.ctx, func() { _ = socket.Close() })
	defer stop()
	_ = socket.SetDeadline(time.Now().Add(handshakeTimeout))
	theirs, err := l.greet(socket, expected)
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	_ = socket.SetDeadline(time.Time{})
	return theirs, nil
}

func (l *link) greet(socket io.ReadWriter, expected string) (*linkpb.Hello, error) {
	mine := &linkpb.Hello{Version: wire.Version, Society: l.env.Society, Node: l.env.Node, Run: l.env.Run, Peer: expected}
	if l.secret() != "" {
		mine.Nonce = []byte(rand.Text())
	}
	dialler := expected != ""
	if dialler {
		if err := writeRecord(socket, mine); err != nil {
			return nil, err
		}
	}
	theirs := new(linkpb.Hello)
	if err := readRecord(socket, theirs); err != nil {
		return nil, err
	}
	err := l.check(theirs, expected)
	if !dialler {
		if mine.Peer = theirs.GetNode(); err != nil {
			mine = &linkpb.Hello{Version: wire.Version, Refusal: err.Error()}
		}
		err = errors.Join(err, writeRecord(socket, mine))
	}
	if err == nil && l.secret() != "" {
		err = l.prove(socket, mine, theirs, dialler)
	}
	return theirs, err
}

func (l *link) check(theirs *linkpb.Hello, expected string) error {
	switch node := theirs.GetNode(); {
	case theirs.GetRefusal() != "":
		return fmt.Errorf("refused: %.300q", theirs.GetRefusal())
	case theirs.GetVersion() != wire.Version:
		return fmt.Errorf("link version %d is not known to a node with version %d; upgrade the older one", theirs.GetVersion(), wire.Version)
	case theirs.GetSociety() != l.env.Society:
		return fmt.Errorf("the node is not of society %.64q", theirs.GetSociety())
	case names.CheckNode(node) != nil || node == l.env.Node || expected != "" && node != expected:
		return fmt.Errorf("node %.64q was not expected here", node)
	case theirs.GetPeer() != l.env.Node:
		return fmt.Errorf("the node is not %.64q", theirs.GetPeer())
	case (len(theirs.GetNonce()) > 0) != (l.secret() != ""):
		return errors.New("only one of the two nodes has a secret")
	}
	return nil
}

// prove exchanges proofs of the secret. The dialler goes first, so a stranger
// who connects gets nothing to test guesses against.
func (l *link) prove(socket io.ReadWriter, mine, theirs *linkpb.Hello, dialler bool) error {
	send := func() error { return writeRecord(socket, &linkpb.Proof{Mac: l.mac(mine, theirs, dialler)}) }
	if dialler {
		if err := send(); err != nil {
			return err
		}
	}
	proof := new(linkpb.Proof)
	if err := readRecord(socket, proof); err != nil {
		return fmt.Errorf("no proof of the secret (do the two nodes have the same?): %w", err)
	}
	if !hmac.Equal(proof.GetMac(), l.mac(theirs, mine, !dialler)) {
		return errors.New("the two nodes have different secrets")
	}
	if dialler {
		return nil
	}
	return send()
}

func (l *link) mac(speaker, hearer *linkpb.Hello, dialler bool) []byte {
	mac := hmac.New(sha256.New, []byte(l.secret()))
	_, _ = fmt.Fprintf(mac, "rove link %t %q %d %x %q %x",
		dialler, speaker.GetNode(), speaker.GetRun(), speaker.GetNonce(), hearer.GetNode(), hearer.GetNonce())
	return mac.Sum(nil)
}

func writeRecord(w io.Writer, m proto.Message) error {
	record, err := proto.MarshalOptions{}.MarshalAppend(binary.BigEndian.AppendUint32(nil, uint32(proto.Size(m))), m)
	if err == nil {
		_, err = w.Write(record)
	}
	return err
}

func readRecord(r io.Reader, m proto.Message) error {
	var prefix [wire.PrefixSize]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if size > maxHello {
		return errors.New("the other side is not a Rove link")
	}
	record := make([]byte, size)
	if _, err := io.ReadFull(r, record); err != nil {
		return err
	}
	return proto.Unmarshal(record, m)
}

func (l *link) secret() string {
	if all := l.env.Secrets.All(); len(all) > 0 {
		return all[0]
	}
	return ""
}
