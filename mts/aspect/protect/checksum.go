package protect

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"net"

	"github.com/rove-agents/rove/mts"
)

type checksumSettings struct {
	// Required refuses a peer that lacks the aspect.
	Required bool `json:"required"`
}

func newChecksum(s checksumSettings, env mts.Env) (mts.Aspect, error) {
	l := newLayer("checksum", env, nil)
	return l.aspect(mts.Stream{Name: l.name, Required: s.Required, Wrap: func(next net.Conn, c mts.Connection) (net.Conn, error) {
		return l.wrap(next, c, checksum{}), nil
	}}), nil
}

// checksum ends each block with a CRC-32C. That starts from the block's number,
// so a whole block that is lost or repeated shows too.
type checksum struct{}

func (checksum) seal(header, data []byte, number uint64) []byte {
	block := setHeader(append(header, data...), crc32.Size)
	return binary.BigEndian.AppendUint32(block, crc32.Update(uint32(number), castagnoli, block))
}

func (checksum) open(block []byte, number uint64) ([]byte, error) {
	covered, sum, err := cutTrailer(block, crc32.Size)
	if err != nil {
		return nil, err
	}
	if binary.BigEndian.Uint32(sum) != crc32.Update(uint32(number), castagnoli, covered) {
		return nil, errors.New("its checksum is wrong")
	}
	return covered[headerSize:], nil
}
