package protect

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"sync"

	"github.com/rove-agents/rove/mts"
)

// A block is a header, and then what a [codec] made of the data. The header has
// the version in one byte, the size of the rest in three, and the CRC-32C of those
// four: with a damaged size, a reader would wait for bytes that never come.
const (
	version    = 1
	headerSize = 8
	maxData    = 192 << 10
	// maxAdded is the most by which a codec makes data longer.
	maxAdded = 64
	// largeBlock is where the work on a block moves to the compute lane.
	largeBlock = 16 << 10
	firstRead  = 4 << 10
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	buffers    = sync.Pool{New: func() any { return new([]byte) }}
	errHeader  = errors.New("its header is damaged")
)

// codec is one aspect's work on one connection. Its two methods run concurrently,
// and each is given the blocks of its direction in order, numbered from 0.
type codec interface {
	// seal appends to an empty header, and fills that in with [setHeader].
	seal(header, data []byte, number uint64) (block []byte)
	// open checks a block, and returns its data, which may be part of it.
	open(block []byte, number uint64) (data []byte, err error)
}

// setHeader completes the header of a block that is still to get a trailer of that size.
func setHeader(block []byte, trailer int) []byte {
	binary.BigEndian.PutUint32(block, version<<24|uint32(len(block)-headerSize+trailer))
	binary.BigEndian.PutUint32(block[4:], crc32.Checksum(block[:4], castagnoli))
	return block
}

func sizeOf(header []byte) (int, error) {
	size := int(binary.BigEndian.Uint32(header) & (1<<24 - 1))
	switch {
	case binary.BigEndian.Uint32(header[4:]) != crc32.Checksum(header[:4], castagnoli):
		return 0, errHeader
	case header[0] != version:
		return 0, fmt.Errorf("it has version %d, and this node knows %d; upgrade the older node", header[0], version)
	case size > maxData+maxAdded:
		return 0, fmt.Errorf("its %d bytes are over the limit of %d", size, maxData+maxAdded)
	}
	return headerSize + size, nil
}

// cutTrailer returns a block's header and body, and its trailer.
func cutTrailer(block []byte, size int) (covered, trailer []byte, err error) {
	if len(block) < headerSize+size {
		return nil, nil, errors.New("it has no trailer")
	}
	return block[:len(block)-size], block[len(block)-size:], nil
}

// blockConn carries a connection's bytes in blocks.
type blockConn struct {
	net.Conn
	layer *layer
	about mts.Connection
	codec codec

	sealed uint64

	opened uint64
	buffer []byte
	raw    []byte // the part of buffer that has been read and not opened
	data   []byte // checked, and not yet passed on
	failed error
}

func (l *layer) wrap(next net.Conn, about mts.Connection, c codec) *blockConn {
	return &blockConn{Conn: next, layer: l, about: about, codec: c}
}

func (c *blockConn) Write(p []byte) (n int, err error) {
	buffer, _ := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	// Equal parts leave room, so that the aspect below need not cut them again.
	for parts := (len(p) + maxData - 1) / maxData; parts > 0; parts-- {
		data := p[n : n+(len(p)-n)/parts]
		*buffer = c.seal(append((*buffer)[:0], make([]byte, headerSize)...), data)
		if _, err := c.Conn.Write(*buffer); err != nil {
			return n, err
		}
		n += len(data)
	}
	return n, nil
}

func (c *blockConn) seal(header, data []byte) []byte {
	var block []byte
	if lane := c.layer.lane; lane != nil && len(data) >= largeBlock {
		lane.Do(func() { block = c.codec.seal(header, data, c.sealed) })
	} else {
		block = c.codec.seal(header, data, c.sealed)
	}
	c.sealed++
	c.layer.written.add(len(data), len(block))
	return block
}

func (c *blockConn) Read(p []byte) (int, error) {
	for len(c.data) == 0 && len(p) > 0 {
		if c.failed != nil {
			return 0, c.failed
		}
		c.data, c.failed = c.next()
	}
	n := copy(p, c.data)
	c.data = c.data[n:]
	return n, nil
}

// next returns the data of a whole block, which is valid until the next call.
func (c *blockConn) next() ([]byte, error) {
	if err := c.fill(headerSize); err != nil {
		return nil, err
	}
	size, err := sizeOf(c.raw)
	if err != nil {
		return nil, c.refuse(err)
	}
	if err := c.fill(size); err != nil {
		return nil, err
	}
	var data []byte
	if lane := c.layer.lane; lane != nil && size >= largeBlock {
		lane.Do(func() { data, err = c.codec.open(c.raw[:size], c.opened) })
	} else {
		data, err = c.codec.open(c.raw[:size], c.opened)
	}
	if err != nil {
		return nil, c.refuse(err)
	}
	c.raw, c.opened = c.raw[size:], c.opened+1
	c.layer.read.add(len(data), size)
	return data, nil
}

func (c *blockConn) refuse(cause error) error {
	cause = fmt.Errorf("block %d: %w", c.opened, cause)
	c.layer.refuse(c.about, cause)
	return fmt.Errorf("%s refused %w", c.layer.name, cause)
}

// fill reads until raw has so many bytes. A link's stream has no last block, so
// an end is never reported as a clean one.
func (c *blockConn) fill(size int) error {
	if len(c.raw) >= size {
		return nil
	}
	if len(c.buffer) < size {
		c.buffer = make([]byte, min(max(2*size, firstRead), headerSize+maxData+maxAdded))
	}
	have := copy(c.buffer, c.raw)
	n, err := io.ReadAtLeast(c.Conn, c.buffer[have:], size-have)
	c.raw = c.buffer[:have+n]
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		if len(c.raw) > 0 {
			c.layer.truncated.Add(1)
		}
		return io.ErrUnexpectedEOF
	}
	return err
}
