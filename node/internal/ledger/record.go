package ledger

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"google.golang.org/protobuf/proto"
)

var errDamaged = errors.New("it is damaged")

// A stored record is its protobuf encoding, and then a checksum of that and its
// key, since bbolt has none for its data.

func checksum(key, body []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, body)
}

func seal(key, body []byte) []byte { return binary.BigEndian.AppendUint32(body, checksum(key, body)) }

func unseal(key, value []byte) ([]byte, error) {
	end := len(value) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(value[end:]) != checksum(key, value[:end]) {
		return nil, fmt.Errorf("%w: record %.80q is missing or fails its checksum", errDamaged, key)
	}
	return value[:end], nil
}

func encode(key []byte, record proto.Message) ([]byte, error) {
	body, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, 0, 48), record)
	return seal(key, body), err
}

func decode(key, body []byte, record proto.Message) error {
	if err := proto.Unmarshal(body, record); err != nil {
		return fmt.Errorf("%w: record %.80q: %w", errDamaged, key, err)
	}
	return nil
}
