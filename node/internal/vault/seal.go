package vault

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// A part is one stored value of a row. Its changes are numbered from 1.
type part int64

const (
	partSpec  part = -2
	partState part = -1
	partImage part = 0
	// partChange stands for any change in a checksum, since only the database knows its number.
	partChange part = 1
)

func (p part) String() string {
	switch p {
	case partSpec:
		return "spec"
	case partState:
		return "state"
	case partImage:
		return "image"
	}
	return fmt.Sprint("change ", int64(p))
}

// checksum also depends on the place, so that a value in the wrong one is noticed.
func checksum(incarnation uint64, p part, data []byte) uint32 {
	place := uint32(incarnation>>32) ^ uint32(incarnation) + uint32(min(p, partChange))
	return crc32.Update(place, crc32.MakeTable(crc32.Castagnoli), data)
}

// appendSealed appends data, and then its checksum.
func appendSealed(to []byte, incarnation uint64, p part, data []byte) []byte {
	return binary.BigEndian.AppendUint32(append(to, data...), checksum(incarnation, p, data))
}

func seal(incarnation uint64, p part, data []byte) []byte {
	return appendSealed(make([]byte, 0, len(data)+crc32.Size), incarnation, p, data)
}

// sealOrNull is an argument that is NULL if data is nil.
func sealOrNull(incarnation uint64, p part, data []byte) any {
	if data == nil {
		return nil
	}
	return seal(incarnation, p, data)
}

// unseal returns what was sealed or, with an error, what is there now.
func unseal(incarnation uint64, p part, sealed []byte) (data []byte, err error) {
	n := len(sealed) - crc32.Size
	if n < 0 {
		return nil, fmt.Errorf("its stored %v is missing", p)
	}
	if n > 0 {
		data = sealed[:n:n]
	}
	if binary.BigEndian.Uint32(sealed[n:]) != checksum(incarnation, p, data) {
		return data, fmt.Errorf("its stored %v does not match its checksum", p)
	}
	return data, nil
}

func (w *Write) dataPart() part {
	if w.Append {
		return partChange
	}
	return partImage
}

// arguments are those of the statements for one write: its values, and what its row must be.
func (w *Write) arguments() []any {
	return []any{
		sealOrNull(w.Incarnation, partState, w.State), seal(w.Incarnation, w.dataPart(), w.Data),
		int64(w.Incarnation), int64(w.Epoch), int64(w.Number - 1),
	}
}
