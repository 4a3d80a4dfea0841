package protect

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"errors"
	"fmt"
	"net"

	"github.com/rove-agents/rove/mts"
)

// maxChain bounds a node's certificates together.
const maxChain = 32 << 10

var errNotEd25519 = errors.New("the certificate's key is not Ed25519; make one with openssl genpkey -algorithm ed25519")

func ownKey(credentials mts.Credentials) (key ed25519.PrivateKey, chain []byte, err error) {
	certificate, err := credentials.Certificate()
	if err != nil {
		return nil, nil, err
	}
	key, ok := certificate.PrivateKey.(ed25519.PrivateKey)
	if !ok {
		return nil, nil, errNotEd25519
	}
	if chain = bytes.Join(certificate.Certificate, nil); len(chain) > maxChain {
		return nil, nil, fmt.Errorf("its certificates are larger than %d KiB", maxChain>>10)
	}
	return key, chain, nil
}

// signWithCertificates exchanges each node's chain, the dialler's first, as the
// first block that it signs.
func signWithCertificates(l *layer, next net.Conn, c mts.Connection, node string, credentials mts.Credentials) (net.Conn, error) {
	key, chain, err := ownKey(credentials)
	if err != nil {
		return nil, err
	}
	conn := l.wrap(next, c, &certified{signatures: newSignatures(c, node, key), credentials: credentials, peer: c.Peer})
	if c.Dialled {
		if _, err := conn.Write(chain); err != nil {
			return nil, err
		}
	}
	if _, err := conn.next(); err != nil {
		if c.Dialled && len(conn.raw) == 0 {
			err = fmt.Errorf("%s showed no certificate (does it trust this node's?): %w", c.Peer, err)
		}
		return nil, err
	}
	if !c.Dialled {
		if _, err := conn.Write(chain); err != nil {
			return nil, err
		}
	}
	return conn, nil
}

// certified takes the peer's key from its first block, and trusts it for as long
// as the trust store does.
type certified struct {
	*signatures
	credentials mts.Credentials
	peer        string
	chain       []*x509.Certificate
	changed     <-chan struct{}
}

func (c *certified) open(block []byte, number uint64) ([]byte, error) {
	var err error
	if number == 0 {
		err = c.meet(block)
	} else {
		select {
		case <-c.changed:
			err = c.verify()
		default:
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the signer's certificate: %w", err)
	}
	return c.signatures.open(block, number)
}

func (c *certified) meet(block []byte) error {
	covered, _, err := cutTrailer(block, ed25519.SignatureSize)
	if err != nil {
		return err
	}
	chain := covered[headerSize:]
	if len(chain) == 0 || len(chain) > maxChain {
		return fmt.Errorf("it is missing, or larger than %d KiB", maxChain>>10)
	}
	// Parsed certificates keep their bytes, and the block's are used again.
	if c.chain, err = x509.ParseCertificates(bytes.Clone(chain)); err != nil {
		return err
	}
	var ok bool
	if c.theirs, ok = c.chain[0].PublicKey.(ed25519.PublicKey); !ok {
		return errNotEd25519
	}
	return c.verify()
}

func (c *certified) verify() error {
	c.changed = c.credentials.Changed()
	return c.credentials.Verify(c.chain, c.peer)
}
