package database

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	// version is that of addresses and rows.
	version     = 1
	queuePrefix = "link/"
	headerSize  = 2 + len(mailbox{}) + 3*8

	maxData = 256 << 10 // in a row
	// A connection has at most window, and two rows more, on its way in each direction.
	// A row weighs rowWeight more than its data, so small ones are limited too.
	window, rowWeight = 4 << 20, 4 << 10
	// maxAge is the longest from a Write to its Read. With the 30 s for which a stream
	// may be stuck before that, no frame is held for a minute.
	maxAge = 25 * time.Second
)

// A mailbox identifies one link in one run of a node.
type mailbox [12]byte

func newMailbox() (m mailbox) {
	_, _ = rand.Read(m[:]) // it never fails
	return m
}

// String is the link's address.
func (m mailbox) String() string { return fmt.Sprintf("%d-%x", version, m[:]) }

func (mailbox) Network() string { return "database" }

func (m mailbox) queue() string { return queuePrefix + m.String() }

// sign is the queue in which one row shows that the link uses this database.
func (m mailbox) sign() string { return m.queue() + "/here" }

func parseAddress(address string) (m mailbox, err error) {
	number, digits, _ := strings.Cut(address, "-")
	if v, err := strconv.Atoi(number); err == nil && v > version {
		return m, fmt.Errorf("its database link has version %d, and this node's has %d; upgrade this node", v, version)
	}
	raw, _ := hex.DecodeString(digits) // what is wrong with them shows below
	if copy(m[:], raw); m.String() != address {
		return m, fmt.Errorf("%.64q is not the address of a database link", address)
	}
	return m, nil
}

const (
	opens  = 1 << iota // it is the dialler's first
	closes             // it is its sender's last
)

// A segment is the body of a row. Offsets are sums of weights, and let the receiver
// drop a row that was stored twice and notice one that is missing.
type segment struct {
	flags  byte
	from   mailbox
	conn   uint64
	offset uint64
	read   uint64 // the offset up to which its sender has read
	data   []byte

	expires time.Time // by this process's clock; the row has a time to live instead
}

func (s *segment) weight() uint64 {
	if len(s.data) == 0 {
		return 0
	}
	return uint64(len(s.data)) + rowWeight
}

func (s *segment) encode() []byte {
	b := append(make([]byte, 0, headerSize+len(s.data)), version, s.flags)
	b = append(b, s.from[:]...)
	for _, n := range []uint64{s.conn, s.offset, s.read} {
		b = binary.BigEndian.AppendUint64(b, n)
	}
	return append(b, s.data...)
}

func decodeSegment(b []byte) (s segment, err error) {
	switch {
	case len(b) > 0 && b[0] != version:
		return s, fmt.Errorf("it has version %d, and this node reads %d", b[0], version)
	case len(b) < headerSize || len(b) > headerSize+maxData || b[1] > opens|closes:
		return s, errors.New("it is malformed")
	}
	numbers, number := b[2+len(s.from):], binary.BigEndian.Uint64
	return segment{
		flags: b[1], from: mailbox(b[2:]), data: b[headerSize:],
		conn: number(numbers), offset: number(numbers[8:]), read: number(numbers[16:]),
	}, nil
}
