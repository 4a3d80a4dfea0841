package stream

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/mts/link/internal/wire"
	"github.com/rove-agents/rove/proto/linkpb"
)

const (
	maxHello = 16 << 10
	// sealedHello is the size to a multiple of which a sealed hello is padded, roughly.
	sealedHello = 512
)

var emptyRecord [wire.PrefixSize]byte

var errNotALink = refuse("the other side is not a Rove link of this type")

// write and read add each record to the transcript.
func (h *handshake) write(body []byte) error {
	if len(body) > maxHello {
		return refuse("the names of the stream aspects take more than %d bytes", maxHello)
	}
	record := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
	h.transcript.Write(record)
	_, err := h.top.Write(record)
	return err
}

func (h *handshake) read() ([]byte, error) {
	var prefix [wire.PrefixSize]byte
	if _, err := io.ReadFull(h.top, prefix[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if size > maxHello {
		return nil, errNotALink
	}
	body := make([]byte, size)
	_, err := io.ReadFull(h.top, body)
	h.transcript.Write(prefix[:])
	h.transcript.Write(body)
	return body, err
}

func (h *handshake) writeHello(hello *linkpb.Hello) error {
	if h.secret != "" {
		hello.Padding = make([]byte, 2*sealedHello-proto.Size(hello)%sealedHello)
	}
	body, err := proto.Marshal(hello)
	if err != nil {
		return err
	}
	if h.secret != "" {
		body = sealer(h.secret, h.transcript.Sum(nil)).Seal(nil, nil, body, nil)
	}
	return h.write(body)
}

// readHello takes as the connection's secret the one of these that opens it.
func (h *handshake) readHello(secrets []string) (*linkpb.Hello, error) {
	before := h.transcript.Sum(nil)
	body, err := h.read()
	if err != nil {
		return nil, err
	}
	opened := len(secrets) == 0
	for _, secret := range secrets {
		if plain, err := sealer(secret, before).Open(nil, nil, body, nil); err == nil {
			h.secret, body, opened = secret, plain, true
			break
		}
	}
	if !opened {
		if !h.dialled {
			_ = h.write(nil)
		}
		return nil, refuse("the two nodes have different secrets")
	}
	hello := new(linkpb.Hello)
	if proto.Unmarshal(body, hello) != nil {
		return nil, errNotALink
	}
	return hello, nil
}

// sealer is for one hello. The transcript has the nonces of both sides and grows with
// every record, so a hello can be neither replayed nor reflected.
func sealer(secret string, transcript []byte) cipher.AEAD {
	// Neither fails with a key of 32 bytes.
	block, _ := aes.NewCipher(derive(secret, transcript, "hello"))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

func derive(secret string, salt []byte, use string) []byte {
	key, _ := hkdf.Key(sha256.New, []byte(secret), salt, "rove link "+use, sha256.Size) // only a length can be refused
	return key
}
