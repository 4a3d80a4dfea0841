package protect

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net"

	"github.com/rove-agents/rove/mts"
)

const tagSize = 16

type protectionSettings struct {
	// Required, the default, refuses a peer that lacks the aspect.
	Required *bool `json:"required"`
}

func newProtection(s protectionSettings, env mts.Env) (mts.Aspect, error) {
	if len(env.Secrets.All()) == 0 {
		return mts.Aspect{}, errors.New("it needs the society's secret; make one with keygen, and set secret in the file")
	}
	l := newLayer("protection", env, &env.Lanes.Compute)
	return l.aspect(mts.Stream{Name: l.name, Required: unlessFalse(s.Required), Wrap: func(next net.Conn, c mts.Connection) (net.Conn, error) {
		var p protection
		if err := p.out.init(c, c.Dialled); err != nil {
			return nil, err
		}
		if err := p.in.init(c, !c.Dialled); err != nil {
			return nil, err
		}
		return l.wrap(next, c, &p), nil
	}}), nil
}

// derive returns a key for one purpose and one direction of one connection.
func derive(c mts.Connection, purpose string, dialler bool) ([]byte, error) {
	if len(c.Key) == 0 {
		return nil, errors.New("the connection was made without a secret")
	}
	return hkdf.Key(sha256.New, c.Key, c.Session, fmt.Sprintf("rove %d %t %s", version, dialler, purpose), 32)
}

// protection ends each block with an AES-256-GMAC tag, whose nonce is the block's
// number. So a block is good only at its own place in its own stream.
type protection struct{ out, in gmac }

type gmac struct {
	aead  cipher.AEAD
	nonce [12]byte
	tag   [tagSize]byte
}

func (g *gmac) init(c mts.Connection, dialler bool) error {
	key, err := derive(c, "protection", dialler)
	if err != nil {
		return err
	}
	block, err := aes.NewCipher(key)
	if err == nil {
		g.aead, err = cipher.NewGCM(block)
	}
	return err
}

func (g *gmac) nonceOf(number uint64) []byte {
	binary.BigEndian.PutUint64(g.nonce[4:], number)
	return g.nonce[:]
}

func (p *protection) seal(header, data []byte, number uint64) []byte {
	block := setHeader(append(header, data...), tagSize)
	return append(block, p.out.aead.Seal(p.out.tag[:0], p.out.nonceOf(number), nil, block)...)
}

func (p *protection) open(block []byte, number uint64) ([]byte, error) {
	covered, tag, err := cutTrailer(block, tagSize)
	if err != nil {
		return nil, err
	}
	if _, err := p.in.aead.Open(nil, p.in.nonceOf(number), tag, covered); err != nil {
		return nil, errors.New("it was changed, or belongs elsewhere")
	}
	return covered[headerSize:], nil
}
