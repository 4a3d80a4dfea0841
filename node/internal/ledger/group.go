package ledger

import (
	"fmt"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// Moves have consecutive numbers, come by the thousand, and each is written three
// times. So the file keeps the intents whose keys differ only in their last byte
// as one record: a row of that byte, a length and an encoding, in key order.

func sameGroup(a, b string) bool { return a[:len(a)-1] == b[:len(b)-1] }

// member is one intent in a group.
type member struct {
	last  byte // of its key
	value []byte
}

func members(key, stored []byte) (all []member, err error) {
	rest, err := unseal(key, stored)
	for len(rest) > 0 {
		value, n := protowire.ConsumeBytes(rest[1:])
		if n < 0 {
			return nil, fmt.Errorf("%w: record %.80q is cut short", errDamaged, key)
		}
		all, rest = append(all, member{rest[0], value}), rest[1+n:]
	}
	return all, err
}

// putGroup applies changes that are sorted, one for each key, and of one group.
func putGroup(bucket *bbolt.Bucket, changes []*Change) (err error) {
	key := []byte(changes[0].Key)
	key[len(key)-1] = 0
	var old []member
	if stored := bucket.Get(key); stored != nil {
		if old, err = members(key, stored); err != nil {
			return err
		}
	}
	var body, value []byte
	add := func(m member) {
		if body == nil {
			body = make([]byte, 0, (len(old)+len(changes))*(len(m.value)+8))
		}
		body = protowire.AppendBytes(append(body, m.last), m.value)
	}
	for _, change := range changes {
		last := change.Key[len(key)-1]
		for ; len(old) > 0 && old[0].last <= last; old = old[1:] {
			if old[0].last < last {
				add(old[0])
			}
		}
		if change.Record != nil {
			if value, err = (proto.MarshalOptions{}).MarshalAppend(value[:0], change.Record); err != nil {
				return err
			}
			add(member{last, value})
		}
	}
	for _, m := range old {
		add(m)
	}
	if body == nil {
		return bucket.Delete(key)
	}
	return bucket.Put(key, seal(key, body))
}

func (c *Contents) addGroup(key, stored []byte) error {
	all, err := members(key, stored)
	for i := 0; err == nil && i < len(all); i++ {
		err = c.add(Intents, key, all[i].value)
	}
	return err
}
