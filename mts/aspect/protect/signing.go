package protect

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net"

	"github.com/rove-agents/rove/mts"
)

type signingSettings struct {
	// Required, the default, refuses a peer that lacks the aspect.
	Required *bool `json:"required"`
	// KeyStore has the node's Ed25519 certificate, and TrustStore vouches for its peers'.
	KeyStore   string `json:"keystore"`
	TrustStore string `json:"truststore"`
}

func (s signingSettings) Check() error {
	if (s.KeyStore == "") != (s.TrustStore == "") {
		return errors.New("it needs both a keystore and a truststore, or neither and the society's secret")
	}
	return nil
}

func newSigning(s signingSettings, env mts.Env) (mts.Aspect, error) {
	l := newLayer("signing", env, &env.Lanes.Compute)
	stream := mts.Stream{Name: l.name, Required: unlessFalse(s.Required)}
	switch {
	case s.KeyStore != "":
		credentials, err := env.Credentials(s.KeyStore, s.TrustStore)
		if err != nil {
			return mts.Aspect{}, err
		}
		if _, _, err := ownKey(credentials); err != nil {
			return mts.Aspect{}, fmt.Errorf("key store %s: %w", s.KeyStore, err)
		}
		stream.Name += "+certificates"
		stream.Wrap = func(next net.Conn, c mts.Connection) (net.Conn, error) {
			return signWithCertificates(l, next, c, env.Node, credentials)
		}
	case len(env.Secrets.All()) == 0:
		return mts.Aspect{}, errors.New("it needs the society's secret, or a keystore and a truststore")
	default:
		stream.Wrap = func(next net.Conn, c mts.Connection) (net.Conn, error) { return signWithSecret(l, next, c, env.Node) }
	}
	return l.aspect(stream), nil
}

// signWithSecret derives both nodes' keys from the connection's, which they share
// even while a rotation has them prefer different secrets.
func signWithSecret(l *layer, next net.Conn, c mts.Connection, node string) (net.Conn, error) {
	mine, err := derive(c, "signing "+node, c.Dialled)
	if err != nil {
		return nil, err
	}
	theirs, err := derive(c, "signing "+c.Peer, !c.Dialled)
	if err != nil {
		return nil, err
	}
	s := newSignatures(c, node, ed25519.NewKeyFromSeed(mine))
	s.theirs, _ = ed25519.NewKeyFromSeed(theirs).Public().(ed25519.PublicKey)
	return l.wrap(next, c, s), nil
}

// signatures ends each block with an Ed25519 signature of a [statement] about it.
type signatures struct {
	mine    ed25519.PrivateKey
	theirs  ed25519.PublicKey
	out, in statement
}

func newSignatures(c mts.Connection, node string, key ed25519.PrivateKey) *signatures {
	return &signatures{mine: key, out: newStatement(c, c.Dialled, node, c.Peer), in: newStatement(c, !c.Dialled, c.Peer, node)}
}

// statement is the session, the direction and the two nodes, and then a block's
// number and digest. Ed25519 would read the block itself twice, with a slower hash.
type statement []byte

func newStatement(c mts.Connection, dialler bool, from, to string) statement {
	text := fmt.Appendf(nil, "rove signing %d %x %t %q %q ", version, c.Session, dialler, from, to)
	return append(text, make([]byte, 8+sha256.Size)...)
}

func (s statement) about(block []byte, number uint64) []byte {
	digest, end := sha256.Sum256(block), s[len(s)-8-sha256.Size:]
	binary.BigEndian.PutUint64(end, number)
	copy(end[8:], digest[:])
	return s
}

func (s *signatures) seal(header, data []byte, number uint64) []byte {
	block := setHeader(append(header, data...), ed25519.SignatureSize)
	return append(block, ed25519.Sign(s.mine, s.out.about(block, number))...)
}

func (s *signatures) open(block []byte, number uint64) ([]byte, error) {
	covered, signature, err := cutTrailer(block, ed25519.SignatureSize)
	if err != nil {
		return nil, err
	}
	if !ed25519.Verify(s.theirs, s.in.about(covered, number), signature) {
		return nil, errors.New("its signature is wrong")
	}
	return covered[headerSize:], nil
}
